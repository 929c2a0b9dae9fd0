"""Venue files: YAML that `edge-pred venues` writes, and that people correct by hand."""

import cmath
import math
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.core.validation import between, explain, one_of
from edge_pred.core.yaml_text import errors_naming, plain_yaml
from edge_pred.venues import venues as site
from edge_pred.venues.venues import TYPES, Venue, Venues

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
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
        raise InputError(f"{path} is not a venue file; `edge-pred venues` writes one")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 1 MB for a venue file")
    with errors_naming(path):
        return _venues(path.read_bytes())


def _venues(content: bytes) -> Venues:
    values, lines = plain_yaml(content, _describe)
    if values is None:
        raise InputError("line 1: a venue file needs `venues:`, a list of {type, x, y, radius}")
    try:
        stored = VenueDocument.model_validate(values)
    except ValidationError as error:
        place, message = explain(error, _describe)
        raise InputError(f"line {lines.get(place) or lines[place[:-1]]}: {message}") from None
    walls: Any = stored.walls or []
    if sum(len(wall) - 1 for wall in walls) > site.MAX_WALL_SEGMENTS:
        limit = f"the limit is {site.MAX_WALL_SEGMENTS:,} wall segments"
        raise InputError(f"line {lines['walls',]}: {limit}")
    return Venues.of([one.venue() for one in stored.venues or []], walls, stored.frame)


def _describe(place: tuple) -> tuple[str, list[str]]:
    if len(place) == 1 or not isinstance(place[1], int):
        return str(place[-1]), list(VenueDocument.model_fields)
    entry = f"{place[0].removesuffix('s')} {place[1] + 1}"
    parts = [f"point {part + 1}" if isinstance(part, int) else part for part in place[2:3]]
    return ": ".join([entry, *parts]), list(VenueEntry.model_fields)
