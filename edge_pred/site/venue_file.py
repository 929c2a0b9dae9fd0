"""Venue files: YAML that `edge-pred venues` writes, and that people correct by hand."""

import cmath
import difflib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ftfy
import yaml

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.site.venues import (
    DEFAULT_FRAME,
    MAX_RADIUS_M,
    MAX_VENUES,
    MAX_WALL_SEGMENTS,
    TYPES,
    Venue,
    Venues,
)

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
SECTIONS = ("format_version", "frame", "venues", "walls")
REQUIRED, OPTIONAL = ("type", "x", "y", "radius"), ("axis_deg", "name", "note")
HEADER = f"""\
# Correct this file freely. Lengths are in metres. The types are
# {", ".join(TYPES)}.
# axis_deg, the line of the main flow from +x, may be left out. For `edge-pred simulate`, add
# walls:
#   - [[0, 0], [4, 0], [4, 3]]
"""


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
    text, _ = ftfy.guess_bytes(path.read_bytes())
    try:
        # Nodes keep their lines and their spelling, and nothing is ever constructed from a tag.
        return _venues(yaml.compose(text.expandtabs(2).replace("\xa0", " "), yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def _venues(root: Any) -> Venues:
    if not isinstance(root, yaml.MappingNode):
        raise InputError("line 1: a venue file needs `venues:`, a list of {type, x, y, radius}")
    sections = _fields(root, "the file", SECTIONS, required=("venues",))
    version = sections.get("format_version")
    if version and _number(version, "format_version") > FORMAT_VERSION:
        raise _fault(version, "this format is from a newer release. Upgrade edge-pred.")
    frame = _word(sections["frame"], "frame") if "frame" in sections else DEFAULT_FRAME
    entries = _items(sections["venues"], "venues")
    if len(entries) > MAX_VENUES:
        raise _fault(sections["venues"], f"{len(entries):,} venues; the limit is {MAX_VENUES:,}")
    walls = _items(sections["walls"], "walls") if "walls" in sections else []
    if sum(len(_items(wall, "a wall")) - 1 for wall in walls) > MAX_WALL_SEGMENTS:
        raise _fault(sections["walls"], f"the limit is {MAX_WALL_SEGMENTS:,} wall segments")
    return Venues.of(
        [_venue(entry, f"venue {number}") for number, entry in enumerate(entries, 1)],
        [_wall(wall, f"wall {number}") for number, wall in enumerate(walls, 1)],
        frame,
    )


def _venue(node: Any, what: str) -> Venue:
    given = _fields(node, what, REQUIRED + OPTIONAL, REQUIRED)
    kind = _word(given["type"], f"{what}'s type")
    if kind.lower() not in TYPES:
        raise _fault(node, f"{what} has the unknown type {kind!r}. {_hint(kind, TYPES)}")
    what = f"{what} ({kind})"
    x_m, y_m, radius_m = (_number(given[name], f"{what}: {name}") for name in REQUIRED[1:])
    if not 0 < radius_m <= MAX_RADIUS_M:
        limits = f"above 0 and at most {MAX_RADIUS_M:,.0f} m"
        raise _fault(given["radius"], f"{what}: radius must be {limits}, not {radius_m:g}")
    axis = 0j
    if "axis_deg" in given:
        axis = cmath.rect(1, math.radians(_number(given["axis_deg"], f"{what}: axis_deg")))
    return Venue(kind.lower(), complex(x_m, y_m), radius_m, axis)


def _wall(node: Any, what: str) -> list[complex]:
    corners = []
    for point in _items(node, what):
        pair = point.value
        if isinstance(point, yaml.MappingNode):
            given = _fields(point, f"a point of {what}", ("x", "y"), ("x", "y"))
            pair = [given["x"], given["y"]]
        if not (isinstance(pair, list) and len(pair) == 2):
            raise _fault(point, f"{what} must be a list of points, as in [[0, 0], [4, 0.5]]")
        corners.append(complex(*(_number(value, f"{what}: a coordinate") for value in pair)))
    if len(set(corners)) < 2:
        raise _fault(node, f"{what} needs two different points or more")
    return corners


def _fields(node: Any, what: str, known: Sequence[str], required: Sequence[str]) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        raise _fault(node, f"{what} must give {', '.join(required)}, each as `name: value`")
    given = {}
    for key, value in node.value:
        name = _word(key, f"a name in {what}").lower()
        if name.isdecimal():
            raise _fault(key, f"{what} has a decimal comma before {name}; write a point")
        if name not in known:
            raise _fault(key, f"{what} has the unknown field {name!r}. {_hint(name, known)}")
        if name in given:
            raise _fault(key, f"{what} gives {name} twice")
        given[name] = value
    if missing := [name for name in required if name not in given]:
        raise _fault(node, f"{what} is missing {' and '.join(missing)}")
    return given


def _items(node: Any, what: str) -> list[Any]:
    if node.tag.endswith(":null"):
        return []
    if not isinstance(node, yaml.SequenceNode):
        raise _fault(node, f"{what} must be a list, with `- ` before each entry")
    return [item for item in node.value if not item.tag.endswith(":null")]


def _word(node: Any, what: str) -> str:
    if not (isinstance(node, yaml.ScalarNode) and node.value.strip()):
        raise _fault(node, f"{what} must be one value, and not be empty")
    return ftfy.fixes.uncurl_quotes(node.value).strip(" \"'")


def _number(node: Any, what: str) -> float:
    text = _word(node, what)
    try:
        value = float(text.replace("\u2212", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE_M:
        raise _fault(node, f"{what} must be a plain number such as 1.5, not {text!r}")
    return value


def _hint(word: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return "".join(f"Did you mean {one}? " for one in close) + f"Choose from {', '.join(known)}."


def _fault(node: Any, message: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1}: {message}")
