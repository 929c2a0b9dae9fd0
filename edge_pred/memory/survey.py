"""What a stored memory shows, in its site's frame."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.transforms import NOWHERE, as_xy, world_from_robot
from edge_pred.core.types import Mask, Points
from edge_pred.memory.cells import CELL_M
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.pieces import BEFORE
from edge_pred.memory.traffic import Tiles

# Up to 2 s after a piece's anchor, which is short enough to have one direction.
AHEAD, STANDS_M_KEYFRAME = 5, 0.12


class Survey(NamedTuple):
    """One row a piece."""

    frame: str
    points: Points
    ahead_m: np.ndarray  # (pieces, AHEAD + 1) from the point; the last seen is repeated
    stands: Mask
    cells: int  # that hold any
    traffic: Tiles

    @classmethod
    def of(cls, stored: StoredMemory) -> "Survey":
        pieces, grid = stored.pieces, stored.grid_in_site or NOWHERE
        ahead_m = pieces.offsets_m[:, BEFORE : BEFORE + AHEAD + 1]
        ahead_m = ahead_m * np.complex64(np.exp(1j * grid.yaw_rad))
        keyframes = np.ones(len(ahead_m))
        for step in range(1, AHEAD + 1):
            unseen = np.isnan(ahead_m[:, step])
            ahead_m[unseen, step], keyframes[~unseen] = ahead_m[unseen, step - 1], step
        stands = np.abs(ahead_m[:, -1]) < STANDS_M_KEYFRAME * keyframes
        cells = np.unique(np.floor(as_xy(pieces.points) / CELL_M).view(complex))
        points = world_from_robot(pieces.points, grid)
        return cls(stored.frame, points, ahead_m, stands, len(cells), stored.traffic)

    @property
    def summary(self) -> str:
        pieces, standing = len(self.points), int(self.stands.sum())
        return (
            f"{pieces:,} pieces of tracks over {self.cells * CELL_M**2:,.0f} m² in {self.frame!r}: "
            f"{pieces - standing:,} of walking and {standing:,} of standing"
        )
