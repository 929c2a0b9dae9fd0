"""The ATC shopping centre, thinned to 1 Hz: `time,id,x,y,speed,angle`, in metres."""

import numpy as np

from edge_pred.artifacts.credits import ATC
from edge_pred.core.transforms import as_xy
from edge_pred.offline.data.origins import in_format_of
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.rows import number, read_rows, recording_of
from edge_pred.offline.data.text import Text

COLUMNS, WIDTH = {"time": 0, "id": 1, "x": 2, "y": 3}, 6
# From October 2012 to November 2013. Six numbers alone could be anything.
RECORDED_UNIX_S = 1.35e9, 1.39e9
LONGEST_GAP_S = 1.5


def is_atc(first_row: list[str]) -> bool:
    first_s, last_s = RECORDED_UNIX_S
    return len(first_row) == WIDTH and first_s < (number(first_row[0]) or 0) < last_s


def read_atc(text: Text) -> Recording:
    """Each person has a phase of their own, so all are sampled again at whole seconds."""
    recording = recording_of(text.path, read_rows(text, COLUMNS))
    table = recording.sightings
    seconds = np.unique(np.column_stack([np.ceil(table.stamps_s), table.tracks]), axis=0)
    tracks = seconds[:, 1].astype(np.int64)
    samples = table.resample(tracks, seconds[:, :1], LONGEST_GAP_S)
    seen = samples.valid[:, 0]
    ids = [recording.ids[track] for track in tracks[seen]]
    rows = seconds[seen, 0], ids, as_xy(samples.points[seen, 0])
    return in_format_of(ATC, Recording.from_rows(recording.name, *rows))
