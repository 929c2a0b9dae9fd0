"""KITTI tracking text, in the column order that JRDB's toolkit uses for 3D tracks."""

from edge_pred.core.errors import InputError
from edge_pred.data.recording import Recording
from edge_pred.data.rows import read_rows, recording_of, stacked
from edge_pred.data.text import Text

JRDB_FPS = 15.0
PEOPLE = "pedestrian|person|person_sitting"
# Camera axes: x right, y down, z forward.
BOX = {"right": 10, "down": 11, "forward": 12, "size 1": 13, "size 3": 15}
LARGEST_PERSON_M = 3.0


def read_kitti(text: Text, fps: float | None) -> Recording:
    """Positions are relative to the robot, and the format has no pose to align them with."""
    rows = read_rows(text, {"frame": 0, "id": 1, "kind": 2} | BOX, PEOPLE, BOX)

    def like_sizes(*names: str) -> bool:
        metres = stacked(rows, *names)
        return ((metres > 0) & (metres < LARGEST_PERSON_M)).all(axis=1).sum() > 0.9 * len(metres)

    if like_sizes("right", "down", "forward") and not like_sizes("size 1", "size 3"):
        raise InputError(
            f"{text.path} has each box's size before its position, as the KITTI car benchmark "
            "does. This reader takes JRDB's order, position first. Convert it to a plain table."
        )
    rows |= {"x": rows["forward"], "y": -rows["right"]}
    return recording_of(text.path, rows, fps or JRDB_FPS)
