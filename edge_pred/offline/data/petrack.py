"""PeTrack text: `id frame x y z`, under comments that state the rate and the unit."""

import re

from edge_pred.core.errors import InputError
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.rows import read_rows, recording_of
from edge_pred.offline.data.text import Text

COLUMNS = {"id": 0, "frame": 1, "x": 2, "y": 3}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
SIGNS = re.compile(r"petrack|persid|framerate\s*:|\bid\s+frame\s+x/", re.IGNORECASE)


def read_petrack(text: Text, comments: str, reading: Reading) -> Recording:
    stated = re.search(r"framerate\s*:\s*(\d+(?:[.,]\d+)?)", comments, re.IGNORECASE)
    fps = (stated and float(stated[1].replace(",", "."))) or reading.frame_rate()
    if not fps:
        raise InputError(f"{text.path} does not state its frame rate. Give it with --fps.")
    unit = re.search(r"\bx/(\w+)|\bin (cm|mm|m)\b", comments.lower())
    unit_name = (unit[1] or unit[2]) if unit else "m"
    if unit_name not in METRES:
        raise InputError(f"{text.path} is in {unit_name!r}. Export it in m or cm.")
    if len(text.names) < len(COLUMNS):
        raise InputError(f"{text.path}, line {text.header_line + 1}: expected id, frame, x and y")
    rows = read_rows(text, COLUMNS)
    rows |= {axis: rows[axis] * METRES[unit_name] for axis in "xy"}
    return recording_of(text.path, rows, fps)
