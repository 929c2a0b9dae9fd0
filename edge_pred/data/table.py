"""The plain table: `time` or `frame`, `id`, `x`, `y`, and optionally the robot's pose."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.core.types import PersonId
from edge_pred.data.clock import unit_of
from edge_pred.data.columns import (
    POSE,
    SECONDS,
    UNITS,
    Column,
    find_columns,
    is_in_degrees,
    names_the_world,
    parse_mapping,
)
from edge_pred.data.poses import check_poses
from edge_pred.data.reading import Reading
from edge_pred.data.recording import Recording, seen_from_robot
from edge_pred.data.rows import Rows, each_word, read_rows, recording_of
from edge_pred.data.text import Text, split
from edge_pred.data.units import DEGREES, PROJECT

SEPARATORS = ",;\t| "
HEADER_WITHIN_LINES = 100
FORMULA = r"\s*[=+\-@']|[\t\r]"


def with_header(text: Text, mapping: Sequence[str] = ()) -> Text:
    """Under the line and separator that name the most of our columns, if any names enough."""
    best, most = text, (0, True)
    for number, line in enumerate(islice(text.lines(), HEADER_WITHIN_LINES), 1):
        # A unit in brackets belongs to the name before it, also where spaces separate.
        bare = re.sub(r"(?<! ) +(?=[(\[])", "", line.lstrip("#%")[: csv.field_size_limit()]).lower()
        for separator in SEPARATORS:
            names = [cell.strip() for cell in next(split([bare], separator))]
            found = find_columns(names, mapping)
            # A title may well have two of the other usual names as words.
            is_enough = len(found) > 2 or sum(some[0].rank < 2 for some in found.values()) == 2
            # A comment that lists the columns gives way to a real header that names as many.
            if is_enough and (rank := (len(found), not line.startswith(("#", "%")))) > most:
                best = text._replace(header_line=number, separator=separator, names=names)
                most = rank
    return best


def is_complete(text: Text, mapping: Sequence[str]) -> bool:
    """By our own names or the user's. Data sets with formats of their own have the usual ones."""
    names = {name for name, some in find_columns(text.names, mapping).items() if some[0].rank < 2}
    return {"id", "x", "y"} <= names and bool({"time", "frame"} & names)


def read_table(text: Text, reading: Reading) -> Recording:
    found = find_columns(text.names, reading.columns)
    columns = _wanted_columns(text, found, reading)
    scales = {name: UNITS[name][one.unit] for name, one in columns.items() if one.unit}
    counts = [n for n in columns if n == "frame" or (n != "robot_yaw" and scales.get(n, 1) < 1)]
    cells = {name: one.cell for name, one in columns.items()}
    if "time" in cells:
        cells |= {name: found[name][0].cell for name in ("date", "nanosec") if name in found}
        cells = {
            name: cell for name, cell in cells.items() if name == "time" or cell != cells["time"]
        }
    rows = read_rows(text, cells, may_be_missing=("x", "y", "nanosec"), counts=counts)
    if not len(rows["id"]):
        raise InputError(f"{text.path} has a header but no rows with people")
    if len(found["id"]) > 1 and columns["id"].rank and pd.Index(rows["id"]).is_unique:
        raise InputError(
            f"{text.path}: the column {cells['id']} differs in every row. Name the people's with "
            f"--column, as in --column id={found['id'][1].cell}"
        )
    assumed = _to_seconds(rows, scales.pop("time", None)) if "time" in rows else ""
    rows |= {name: rows[name] * scale for name, scale in scales.items()}
    rows["id"] = each_word(rows["id"], lambda person: re.sub(rf"^'(?={FORMULA})", "", person))
    recording = replace(
        recording_of(text.path, rows, reading.fps or 1.0),
        states_metres={"x", "y"} <= scales.keys(),
        assumed=assumed,
    )
    if (poses := recording.robot_poses) is None:
        return recording
    xy_frame = reading.xy_frame or ("world" if names_the_world(columns["x"]) else None)
    check_poses(recording, xy_frame, "robot_yaw" in scales, columns["robot_x"].rank < 2)
    in_world = replace(recording, robot_poses=None)
    return seen_from_robot(in_world, in_world.stamps_s, poses) if xy_frame == "world" else recording


def _to_seconds(rows: Rows, scale: float | None) -> str:
    """Returns what was assumed, if anything."""
    if rows.pop("date", None) is not None:
        return ""
    unit = "s" if scale else unit_of(rows["time"], rows["id"])
    rows["time"] = rows["time"] * (scale or SECONDS[unit])
    if "nanosec" in rows and not (rows["time"] % 1).any() and (rows["nanosec"] < 1e9).all():
        rows["time"] = rows["time"] + rows["nanosec"] * 1e-9
    return "" if unit == "s" else f"the time is too large for seconds, and was read as {unit}."


def _wanted_columns(
    text: Text, found: dict[str, list[Column]], reading: Reading
) -> dict[str, Column]:
    path, header = text.path, f"{text.path}, line {text.header_line}: the header"
    if {"stamp_s", "mode", "probability"} <= set(text.names):
        raise InputError(f"{path} holds forecasts, not tracks. Keep it out of the tracks' folder.")
    for pair in reading.columns:
        if not any(some[0].rank == 0 for some in find_columns(text.names, [pair]).values()):
            theirs = parse_mapping(pair)[1]
            raise InputError(f"{header} has no column {theirs}, only {', '.join(text.names)}")
    if "time" not in found and "nanosec" in found:
        found = found | {"time": found["nanosec"]}
    elif not found.keys() & {"time", "frame"} and "date" in found:
        found = found | {"time": found["date"]}
    ranks = {name: some[0].rank for name, some in found.items()}
    by_frame = "time" not in ranks or (reading.fps and ranks.get("frame", 2) < ranks["time"])
    clock = "frame" if "frame" in ranks and by_frame else "time"
    # Under other names than ours, a part of a pose may be anything.
    has_pose = ranks.keys() >= {*POSE} or any(ranks.get(name, 2) < 2 for name in POSE)
    wanted = [clock, "id", "x", "y", *(POSE if has_pose else ())]
    positions = [found[name][0] for name in wanted[2:6] if name in found]
    if any(map(is_in_degrees, positions)) or ("degrees" in found and "x" not in found):
        raise InputError(f"{header} gives positions as {DEGREES}. {PROJECT}")
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"{header} has no column {', '.join(missing)}. A table needs time (or frame), id, x "
            "and y, and either all or none of robot_x, robot_y and robot_yaw. If it has another "
            f"name, give --column {missing[0]}=NAME."
        )
    if clock == "frame" and reading.fps is None:
        raise InputError(f"{path} counts frames, not seconds. Give their rate with --fps.")
    for name in wanted:
        first, *others = found[name]
        if others and others[0].rank == first.rank:
            raise InputError(
                f"{header} has more than one column {name}: {first.cell} and {others[0].cell}. "
                f"Choose with --column {name}=NAME."
            )
        if first.unit and first.unit not in UNITS[name]:
            raise InputError(
                f"{header}'s {name} is in {first.unit!r}. Use seconds, metres and radians."
            )
    return {name: found[name][0] for name in wanted}


def write_table(path: Path, recording: Recording) -> None:
    """Write a recording as a plain table, with every digit."""
    names, numbers = ["time", "id", "x", "y"], recording.xy
    if recording.robot_poses is not None:
        names, numbers = [*names, *POSE], np.hstack([numbers, recording.robot_poses])
    ids = [text_cell(person) for person in recording.ids]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(names) + "\n")
        for stamp_s, track, row in zip(recording.stamps_s, recording.tracks, numbers, strict=True):
            file.write(",".join(map(str, [float(stamp_s), ids[track], *row.tolist()])) + "\n")


def text_cell(person: PersonId) -> str:
    """An id as a CSV cell that a spreadsheet shows as text."""
    text = str(person)
    # A spreadsheet would run these as formulas. Ids that already start with the guarding
    # apostrophe get one too, so that no two ids become the same.
    if re.match(FORMULA, text) and not re.fullmatch(r"-\d+", text):
        text = "'" + text
    # Quotes also keep an id in one cell where a spreadsheet splits at semicolons or tabs.
    return text if re.fullmatch(r"[\w:.'-]+", text) else '"' + text.replace('"', '""') + '"'
