"""The plain table: `time` or `frame`, `id`, `x`, `y`, and optionally the robot's pose."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.core.types import PersonId
from edge_pred.offline.data.classes import people_of
from edge_pred.offline.data.clock import UNIX_S, packed_unit, unit_of
from edge_pred.offline.data.columns import (
    METRES,
    PACKED,
    POSE,
    SECONDS,
    UNITS,
    Column,
    find_columns,
    is_in_degrees,
    names_the_world,
    parse_mapping,
)
from edge_pred.offline.data.intake_log import NobodyError
from edge_pred.offline.data.poses import check_poses
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording, seen_from_robot
from edge_pred.offline.data.rows import CLASS, Rows, each_word, read_rows, recording_of, stacked
from edge_pred.offline.data.text import Text, split
from edge_pred.offline.data.units import DEGREES, PROJECT
from edge_pred.offline.data.unnamed_pose import check_for_pose

SEPARATORS = ",;\t| "
HEADER_WITHIN_LINES = 100
JUDGED_LINES = 50_000
# From a child to a tall adult, by their centres or their heads.
HEIGHTS_M = 1.0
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
            found.pop("class", None)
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
    packed = PACKED.fullmatch(columns["time"].unit) if "time" in columns else None
    scales = {n: UNITS[n][one.unit] for n, one in columns.items() if one.unit in UNITS[n]}
    counts = [n for n in columns if n == "frame" or (n != "robot_yaw" and scales.get(n, 1) < 1)]
    cells = {name: one.cell for name, one in columns.items()}
    if "time" in cells:
        cells |= {name: found[name][0].cell for name in ("date", "nanosec") if name in found}
        cells = {
            name: cell for name, cell in cells.items() if name == "time" or cell != cells["time"]
        }
    # A column that the user has named is the only one.
    classes = [one.cell for one in found.get("class", []) if found["class"][0].rank or not one.rank]
    cells |= {CLASS + cell: cell for cell in classes}
    digits = len(packed[1] or "") if packed else None
    rows = read_rows(text, cells, "", ("x", "y", "nanosec"), counts, digits)
    if not len(rows["id"]):
        raise NobodyError(f"{text.path} has a header but no rows with people")
    _check_ground_plane(text, columns["y"])
    if len(found["id"]) > 1 and columns["id"].rank and pd.Index(rows["id"]).is_unique:
        raise InputError(
            f"{text.path}: the column {cells['id']} differs in every row. Name the people's with "
            f"--column, as in --column id={found['id'][1].cell}"
        )
    assumed = _to_seconds(text, cells, rows, scales.pop("time", None)) if "time" in rows else ""
    rows |= {name: rows[name] * scale for name, scale in scales.items()}
    rows["id"] = each_word(rows["id"], lambda person: re.sub(rf"^'(?={FORMULA})", "", person))
    if "frame" in rows:
        rows["time"] = rows["frame"] / (reading.frame_rate() or 1.0)
    labelled = {cell: rows.pop(CLASS + cell) for cell in classes}
    rows, chosen = people_of(text.path, rows, labelled, reading.labels)
    recording = replace(
        recording_of(text.path, rows, reading.fps or 1.0),
        states_metres={"x", "y"} <= scales.keys(),
        assumed=f"{assumed} Also, {chosen}" if assumed and chosen else assumed or chosen,
    )
    xy_frame = _xy_frame(columns["x"], reading)
    reading.used.update(("columns", "labels", "xy_frame"))
    if recording.robot_poses is None and xy_frame != "world":
        check_for_pose(text, rows, cells.values())
    if (poses := recording.robot_poses) is None:
        return recording
    check_poses(recording, xy_frame, "robot_yaw" in scales, columns["robot_x"].rank < 2)
    in_world = replace(recording, robot_poses=None)
    return seen_from_robot(in_world, in_world.stamps_s, poses) if xy_frame == "world" else recording


def _xy_frame(x: Column, reading: Reading) -> str | None:
    return reading.xy_frame or ("world" if names_the_world(x) else None)


def _check_ground_plane(text: Text, y: Column) -> None:
    """A camera's y points down, and people's height changes little."""
    z_cell = "z".join(y.cell.rsplit("y", 1))
    if not y.rank or z_cell == y.cell or z_cell not in text.names:
        return
    start = text._replace(content="\n".join(islice(text.lines(), JUDGED_LINES)))
    try:
        # Read as x, where a value may be missing.
        found = stacked(read_rows(start, {"x": z_cell, "y": y.cell}), "x", "y")
    except InputError:
        return  # It is no coordinate.
    if not len(found := found[np.isfinite(found).all(axis=1)]):
        return
    z_m, y_m = np.ptp(np.quantile(found, [0.1, 0.9], axis=0), axis=0) * METRES[y.unit or "m"]
    if z_m > max(HEIGHTS_M, 2 * y_m):
        raise InputError(
            f"{text.path}: {z_cell} spans {z_m:.1f} m and {y.cell} only {y_m:.1f} m, as in a "
            f"camera's axes, where y points down. For a camera that stood still and level, give "
            f"--column 'y={z_cell}'; else transform the positions first. If {z_cell} is the "
            f"height, give --column 'y={y.cell}'."
        )


def _to_seconds(text: Text, cells: dict[str, str], rows: Rows, scale: float | None) -> str:
    """Returns what was assumed, if anything."""
    if rows.pop("date", None) is not None:
        return ""
    if not scale and (packed := packed_unit(rows["time"])):
        raise InputError(
            f"{text.path}: {cells['time']} looks like a time of day with no colons, in which 59 s "
            f"is followed by 100. If it is, give --column 'time ({packed})={cells['time']}'. If "
            "not, give its unit there, such as (s)."
        )
    unit = "s" if scale else unit_of(rows["time"], rows["id"])
    rows["time"] = rows["time"] * (scale or SECONDS[unit])
    if "nanosec" in rows and not (rows["time"] % 1).any() and (rows["nanosec"] < 1e9).all():
        rows["time"] = rows["time"] + rows["nanosec"] * 1e-9
    if unit != "s":
        return f"the time is too large for seconds, and was read as {unit}."
    if scale or (rows["time"] % 1).any() or rows["time"].min() > UNIX_S[0]:
        return ""
    return (
        "the times are whole numbers, and were read as seconds. If they count frames, give "
        "--column frame=NAME and --fps."
    )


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
    # Under other names than ours, one column of a pose may be anything.
    is_ours = [ranks.get(name, 2) < 2 for name in POSE]
    has_pose = any(is_ours) or ranks.keys() >= {*POSE[:2]}
    if "x" in found and _xy_frame(found["x"][0], reading) == "world":
        has_pose = all(is_ours)  # Positions in the world need none.
    wanted = [clock, "id", "x", "y", *(POSE if has_pose else ())]
    positions = [found[name][0] for name in wanted[2:6] if name in found]
    if any(map(is_in_degrees, positions)) or ("degrees" in found and "x" not in found):
        raise InputError(f"{header} gives positions as {DEGREES}. {PROJECT}")
    missing = [name for name in wanted if name not in found]
    if missing and missing[0] in POSE:
        raise InputError(
            f"{header} has a part of the robot's pose, but no column {', '.join(missing)}. Name it "
            f"with --column {missing[0]}=NAME; a quaternion must become a yaw first. If x and y "
            "are in a fixed frame, --xy-frame world reads them without the pose."
        )
    if missing:
        raise InputError(
            f"{header} has no column {', '.join(missing)}. A table needs time (or frame), id, x "
            f"and y. If it has another name, give --column {missing[0]}=NAME."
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
        is_packed = name == "time" and PACKED.fullmatch(first.unit)
        if first.unit and first.unit not in UNITS[name] and not is_packed:
            raise InputError(
                f"{header}'s {name} is in {first.unit!r}. Use seconds, metres and radians."
            )
    return {name: found[name][0] for name in wanted}


def write_table(path: Path, recording: Recording) -> None:
    """Write a recording as a plain table, with every digit."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(_lines(recording))


def is_table_of(path: Path, recording: Recording) -> bool:
    """Whether `write_table` would leave the file as it is."""
    with path.open("rb") as file:
        return all(file.read(len(line)) == line for line in _lines(recording)) and not file.read(1)


def _lines(recording: Recording) -> Iterator[bytes]:
    names, numbers = ["time", "id", "x", "y"], recording.xy
    if recording.robot_poses is not None:
        names, numbers = [*names, *POSE], np.hstack([numbers, recording.robot_poses])
    ids = [text_cell(person) for person in recording.ids]
    yield (",".join(names) + "\n").encode()
    for stamp_s, track, row in zip(recording.stamps_s, recording.tracks, numbers, strict=True):
        yield (",".join(map(str, [float(stamp_s), ids[track], *row.tolist()])) + "\n").encode()


def text_cell(person: PersonId) -> str:
    """An id as a CSV cell that a spreadsheet shows as text."""
    text = str(person)
    # A spreadsheet would run these as formulas. Ids that already start with the guarding
    # apostrophe get one too, so that no two ids become the same.
    if re.match(FORMULA, text) and not re.fullmatch(r"-\d+", text):
        text = "'" + text
    # Quotes also keep an id in one cell where a spreadsheet splits at semicolons or tabs.
    return text if re.fullmatch(r"[\w:.'-]+", text) else '"' + text.replace('"', '""') + '"'
