"""A map's YAML file, as Nav2's map server takes it. Its yaml-cpp allows more than PyYAML does."""

import logging
import re
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from edge_pred.core.errors import InputError
from edge_pred.core.types import Mask
from edge_pred.core.validation import explain, one_of
from edge_pred.core.yaml_text import QUOTES, decoded, tidied
from edge_pred.walls.occupancy import FREE_TO_PERCENT, OCCUPIED_FROM_PERCENT

MODES = ("trinary", "scale", "raw")
# Directives, tabs, control characters, and what only PyYAML takes for the end of a line.
AS_SPACE = re.compile(r"(?m)^%.*|(?<=:)\xa0|[\0-\t\v\f\x0e-\x1f\x7f-\x9f\u2028\u2029]")

logger = logging.getLogger("edge_pred")


def _as_truth(text: Any) -> Any:
    """Any whole number serves, also in hexadecimal. Words are left to pydantic."""
    with suppress(ValueError, TypeError):
        return bool(int(text, 16 if "x" in text.lower() else 10))
    return text


def _as_float(text: Any) -> Any:
    return re.sub(r"(?i)\.(?=inf|nan)", "", text) if isinstance(text, str) else text


Number = Annotated[float, BeforeValidator(_as_float)]


class MapDocument(BaseModel, defer_build=True):
    image: Annotated[str, Field(min_length=1)]
    resolution: Number
    origin: Annotated[list[Number], Field(min_length=3, max_length=3)]
    negate: Annotated[bool, BeforeValidator(_as_truth)]
    occupied_thresh: Number
    free_thresh: Number
    mode: Annotated[str, AfterValidator(lambda word: word.lower()), one_of(MODES)] = MODES[0]

    def occupied_shades(self) -> Mask:
        """For each of the 256 shades of grey, in single precision as in Jazzy's map server."""
        shades = np.arange(256, dtype=np.float32)
        if self.mode == "raw":
            return (shades >= OCCUPIED_FROM_PERCENT) & (shades <= 100)
        occupancy = shades / 255 if self.negate else 1 - shades / 255
        least = self.occupied_thresh
        if self.mode == "scale" and least > self.free_thresh:
            least -= (least - self.free_thresh) / 200  # what rounds to 100%
        return (occupancy >= np.float32(least)) & ~(occupancy <= np.float32(self.free_thresh))

    def known_shades(self) -> Mask:
        """Savers write unknown cells as 205, which their own free_thresh of 0.25 reads as free."""
        shades = np.arange(256)
        if self.mode == "raw":
            return self.occupied_shades() | (shades <= FREE_TO_PERCENT)
        occupancy = shades / 255 if self.negate else 1 - shades / 255
        return self.occupied_shades() | ((occupancy <= self.free_thresh) & (shades != 205))


NAMES = list(MapDocument.model_fields)
# An entry under another name, with the lines that continue it.
FOREIGN = re.compile(rf"(?mi)^(?![\s#-]|[{QUOTES}]?({'|'.join(NAMES)})\b).+(\n[ -].*)*")


def map_document(content: bytes, file_name: str) -> MapDocument:
    """Other names are ignored whatever they hold, since fleet tools add their own."""
    root = _first_document(AS_SPACE.sub(" ", re.sub(r"\r\n?", "\n", decoded(content))))
    if not isinstance(root, yaml.MappingNode):
        raise InputError("line 1: a map's file needs `image:`, `resolution:`, `origin:` and more")
    entries = [(key, value) for key, value in root.value if isinstance(key, yaml.ScalarNode)]
    values, lines = dict[str, Any](), dict[str, int]()
    # Nav2 takes a name's first exact spelling. Another spelling serves where it would fail.
    for key, node in sorted(entries, key=lambda entry: entry[0].value not in NAMES):
        if (name := tidied(key.value).lower()) not in NAMES:
            continue
        value, line = _plain(node, name), key.start_mark.line + 1
        if name not in values and (key.value == name or name != "mode"):
            values[name], lines[name] = value, line
        elif value != values.get(name):
            cause = f"line {lines[name]} gives {name}" if name in values else f"it is not `{name}`"
            logger.warning("%s: line %d is ignored, as in Nav2, since %s.", file_name, line, cause)
    try:
        return MapDocument.model_validate(values)
    except ValidationError as error:
        place, message = explain(error, lambda place: (str(place[0]), NAMES))
        raise InputError(f"line {lines.get(place[0], 1)}: {message}") from None


def _first_document(text: str) -> yaml.Node | None:
    """Nodes keep their lines and their spelling, and nothing is ever constructed from a tag."""
    # The whole text goes first, since another entry may hold an anchor.
    with suppress(yaml.YAMLError):
        return next(yaml.compose_all(text, yaml.SafeLoader), None)
    own = FOREIGN.sub(lambda entry: "\n" * entry[0].count("\n"), text)
    return next(yaml.compose_all(own, yaml.SafeLoader), None)


def _plain(node: yaml.Node, name: str) -> Any:
    """Text, or a list of it. Nothing deeper is walked, so an alias cannot multiply."""
    if isinstance(node, yaml.SequenceNode):
        return [tidied(one.value) if isinstance(one, yaml.ScalarNode) else {} for one in node.value]
    if not isinstance(node, yaml.ScalarNode):
        return {}
    if name == "image":
        return node.value if node.style else node.value.strip(QUOTES)
    return tidied(node.value)
