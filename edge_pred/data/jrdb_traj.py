"""JRDB's labels as JRDB-Traj writes them: `frame,id,x,y` and eight more values, with no header."""

from edge_pred.data.kitti import JRDB_FPS
from edge_pred.data.recording import Recording
from edge_pred.data.rows import read_rows, recording_of
from edge_pred.data.text import Text

COLUMNS = {"frame": 0, "id": 1, "x": 2, "y": 3}


def read_jrdb_traj(text: Text, fps: float | None) -> Recording:
    return recording_of(text.path, read_rows(text, COLUMNS), fps or JRDB_FPS)
