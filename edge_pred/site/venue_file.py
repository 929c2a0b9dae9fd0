"""Venue files: YAML that `edge-pred venues` writes, and that people correct by hand."""

import cmath
import math
import re
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.core.validation import between, explain, one_of
from edge_pred.site import venues as site
from edge_pred.site.venues import TYPES, Venue, Venues

FORMAT_VERSION = 1
# Aliases can make a small file stand for any number of values.
MAX_FILE_BYTES, MAX_VALUES = 1_000_000, 100_000
# YAML takes a word processor's quotes for part of the text.
QUOTES = "\"'\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
HEADER = f"""\
# Correct this file freely. Lengths are in metres. The types are
# {", ".join(TYPES)}.
# axis_deg, the line of the main flow from +x, may be left out. For `edge-pred simulate`, add
# walls:
#   - [[0, 0], [4, 0], [4, 3]]
"""


def _readable(version: float) -> float:
    if version > FORMAT_VERSION:
        raise ValueError(f"{version:g} is from a newer release. Upgrade edge-pred.")
    return version


def _pair(point: Any) -> Any:
    is_named = isinstance(point, dict) and point.keys() == {"x", "y"}
    return [point["x"], point["y"]] if is_named else point


def _polyline(points: list[list[float]]) -> list[complex]:
    if len(set(map(tuple, points))) < 2:
        raise ValueError("needs two different points or more")
    return [complex(*point) for point in points]


Number = Annotated[float, between(-MAX_COORDINATE_M, MAX_COORDINATE_M)]
Point = Annotated[list[Number], Field(min_length=2, max_length=2), BeforeValidator(_pair)]


class VenueEntry(BaseModel, extra="forbid", allow_inf_nan=False, defer_build=True):
    type: Annotated[str, AfterValidator(lambda word: word.lower()), one_of(TYPES)]
    x: Number
    y: Number
    radius: Annotated[float, Field(gt=0, le=site.MAX_RADIUS_M)]
    axis_deg: Number = math.nan
    name: Any = None
    note: Any = None

    def venue(self) -> Venue:
        axis = 0j if math.isnan(self.axis_deg) else cmath.rect(1, math.radians(self.axis_deg))
        return Venue(self.type, complex(self.x, self.y), self.radius, axis)


class VenueDocument(BaseModel, extra="forbid", allow_inf_nan=False, defer_build=True):
    format_version: Annotated[float, AfterValidator(_readable)] = FORMAT_VERSION
    frame: Annotated[str, Field(min_length=1)] = site.DEFAULT_FRAME
    venues: Annotated[list[VenueEntry], Field(max_length=site.MAX_VENUES)] | None
    walls: list[Annotated[list[Point], AfterValidator(_polyline)]] | None = None


def venue_text(venues: Venues) -> str:
    entries = []
    for one in venues:
        lengths_m = {"x": one.centre.real, "y": one.centre.imag, "radius": one.radius_m}
        entry = {"type": one.type} | {name: round(m, 3) + 0.0 for name, m in lengths_m.items()}
        axis = {"axis_deg": round(math.degrees(cmath.phase(one.axis)), 1) % 180}
        entries.append(entry | {name: round(deg, 1) for name, deg in axis.items() if one.axis})
    stored = {"format_version": FORMAT_VERSION, "frame": venues.frame, "venues": entries}
    if venues.walls:
        stored["walls"] = [[[p.real, p.imag] for p in wall.tolist()] for wall in venues.walls]
    return HEADER + yaml.safe_dump(stored, sort_keys=False, default_flow_style=None, width=200)


def read_venues(path: str | Path) -> Venues:
    """Names and types may be in any case. Every fault is reported with its line."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is no venue file; `edge-pred venues` writes one")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB for a venue file")
    import ftfy  # late, since `import edge_pred` should not wait for it

    try:
        return _venues(ftfy.guess_bytes(path.read_bytes())[0])
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def _venues(text: str) -> Venues:
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r"[^#\"']*[\t\xa0]", line):
            raise InputError(f"line {number}: has a tab or a no-break space. Use plain spaces.")
    # Nodes keep their lines and their spelling, and nothing is ever constructed from a tag.
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        raise InputError("line 1: a venue file needs `venues:`, a list of {type, x, y, radius}")
    lines: dict[tuple, int] = {(): 1}
    try:
        stored = VenueDocument.model_validate(_plain(root, (), lines))
    except ValidationError as error:
        place, message = explain(error, _describe)
        raise InputError(f"line {lines.get(place) or lines[place[:-1]]}: {message}") from None
    walls: Any = stored.walls or []
    if sum(len(wall) - 1 for wall in walls) > site.MAX_WALL_SEGMENTS:
        limit = f"the limit is {site.MAX_WALL_SEGMENTS:,} wall segments"
        raise InputError(f"line {lines['walls',]}: {limit}")
    return Venues.of([one.venue() for one in stored.venues or []], walls, stored.frame)


def _plain(node: yaml.Node, place: tuple, lines: dict[tuple, int]) -> Any:
    """Dicts, lists and text. `lines` gains the line of each value, by its place."""
    line = lines.setdefault(place, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES:
        raise InputError(f"line {line}: the limit is {MAX_VALUES:,} values")
    if isinstance(node, yaml.SequenceNode):
        items = [item for item in node.value if not item.tag.endswith(":null")]
        return [_plain(item, (*place, number), lines) for number, item in enumerate(items)]
    if isinstance(node, yaml.ScalarNode):
        text = node.value.strip().strip(f" {QUOTES}").replace("\u2212", "-")
        return None if node.tag.endswith(":null") else text
    given = {}
    for key, value in node.value:
        name = key.value.strip(QUOTES).lower() if isinstance(key, yaml.ScalarNode) else "?"
        line = lines[(*place, name)] = key.start_mark.line + 1
        if name in given or name.isdecimal():
            cause = "is given twice" if name in given else "follows a decimal comma; write a point"
            raise InputError(f"line {line}: {_describe((*place, name))[0]} {cause}")
        given[name] = _plain(value, (*place, name), lines)
    return given


def _describe(place: tuple) -> tuple[str, list[str]]:
    if len(place) == 1 or not isinstance(place[1], int):
        return str(place[-1]), list(VenueDocument.model_fields)
    entry = f"{place[0].removesuffix('s')} {place[1] + 1}"
    parts = [f"point {part + 1}" if isinstance(part, int) else part for part in place[2:3]]
    return ": ".join([entry, *parts]), list(VenueEntry.model_fields)
