"""The plain table: `time` or `frame`, `id`, `x`, `y`, and optionally the robot's pose."""

import csv
import math
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.core.types import PersonId
from edge_pred.data.recording import Recording
from edge_pred.data.rows import each_word, read_rows, recording_of
from edge_pred.data.text import Text, split

SEPARATORS = ",;\t| "
HEADER_WITHIN_LINES = 100
FORMULA = r"\s*[=+\-@']|[\t\r]"
POSE = ("robot_x", "robot_y", "robot_yaw")
METRES = {"": 1.0, "m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001}
UNITS = {
    "time": {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "frame": {"": 1.0},
    "id": {"": 1.0},
    "x": METRES,
    "y": METRES,
    "robot_x": METRES,
    "robot_y": METRES,
    "robot_yaw": {"": 1.0, "rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180},
}
# A known name, then perhaps a unit: "X (cm)", "time [s]", "Robot Yaw_deg".
COLUMN = re.compile(
    r"(time|frame|id|x|y|robot[ _.-]?(?:x|y|yaw))"
    r"(?:\s*[(\[](.*)[)\]]|[ _/](m|cm|mm|s|sec|ms|us|ns|rad|deg))?"
)


def with_header(text: Text) -> Text:
    """Under the line and separator that name the most of our columns, if any names two."""
    best, most = text, (1, True)
    for number, line in enumerate(islice(text.lines(), HEADER_WITHIN_LINES), 1):
        # A unit in brackets belongs to the name before it, also where spaces separate.
        bare = re.sub(r"(?<! ) +(?=[(\[])", "", line.lstrip("#%")[: csv.field_size_limit()]).lower()
        for separator in SEPARATORS:
            names = [cell.strip() for cell in next(split([bare], separator))]
            headed = text._replace(header_line=number, separator=separator, names=names)
            # A comment that lists the columns gives way to a real header that names as many.
            if (rank := (len(_columns(headed)), not line.startswith(("#", "%")))) > most:
                best, most = headed, rank
    return best


def is_complete(text: Text) -> bool:
    names = _columns(text).keys()
    return {"id", "x", "y"} <= names and bool({"time", "frame"} & names)


def _columns(text: Text) -> dict[str, list[re.Match]]:
    """The header's cells for each of our columns that it names."""
    found: dict[str, list[re.Match]] = {}
    for cell in filter(None, map(COLUMN.fullmatch, text.names)):
        found.setdefault(re.sub(r"robot[ _.-]?", "robot_", cell[1]), []).append(cell)
    return found


def read_table(text: Text, fps: float | None) -> Recording:
    cells, place = _wanted_columns(text, fps), f"{text.path}, line {text.header_line}"
    units = {name: (cell[2] or cell[3] or "").strip() for name, cell in cells.items()}
    for name, unit in units.items():
        if unit not in UNITS[name]:
            raise InputError(f"{place}: {name} is in {unit!r}. Use seconds, metres and radians.")
    scales = {name: UNITS[name][unit] for name, unit in units.items() if unit}
    counts = [n for n in cells if n == "frame" or (n != "robot_yaw" and scales.get(n, 1) < 1)]
    rows = read_rows(text, {name: cell[0] for name, cell in cells.items()}, counts=counts)
    if not len(rows["id"]):
        raise InputError(f"{text.path} has a header but no rows with people")
    rows |= {name: rows[name] * scale for name, scale in scales.items()}
    rows["id"] = each_word(rows["id"], lambda person: re.sub(rf"^'(?={FORMULA})", "", person))
    recording = recording_of(text.path, rows, fps or 1.0)
    if "robot_yaw" not in scales:
        _refuse_degrees(recording)
    return recording


def _refuse_degrees(recording: Recording) -> None:
    """Radians may run past a full turn too, but read as degrees they would not calm the crowd."""
    poses = recording.robot_poses
    if poses is None or np.abs(poses[:, 2]).max() <= math.tau + 1e-3:
        return
    in_degrees = replace(recording, robot_poses=poses * [1, 1, math.pi / 180])
    if (
        np.ptp(poses[:, 2]) == 0
        or in_degrees.speeds_m_s().sum() < 0.7 * recording.speeds_m_s().sum()
    ):
        raise InputError(
            f"{recording.name}: robot_yaw reaches {np.abs(poses[:, 2]).max():g}, and looks like "
            "degrees. Name the column `robot_yaw (deg)`, or `robot_yaw (rad)` if it is not."
        )


def _wanted_columns(text: Text, fps: float | None) -> dict[str, re.Match]:
    path, found = text.path, _columns(text)
    clock = "frame" if "frame" in found and "time" not in found else "time"
    wanted = [clock, "id", "x", "y", *(POSE if found.keys() & POSE else ())]
    header = f"{path}, line {text.header_line}: the header"
    if {"stamp_s", "mode", "probability"} <= set(text.names):
        raise InputError(f"{path} holds forecasts, not tracks. Keep it out of the tracks' folder.")
    if missing := [name for name in wanted if name not in found]:
        raise InputError(
            f"{header} has no column {', '.join(missing)}. A table needs time (or "
            "frame), id, x and y, and either all or none of robot_x, robot_y and robot_yaw."
        )
    if clock == "frame" and fps is None:
        raise InputError(f"{path} counts frames, not seconds. Give their rate with --fps.")
    if repeated := [name for name in wanted if len(found[name]) > 1]:
        raise InputError(f"{header} has more than one column {repeated[0]}")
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
