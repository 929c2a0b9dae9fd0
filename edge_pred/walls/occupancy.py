"""A site's map: a grid of cells, some of which are occupied."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.core.transforms import Pose, robot_from_world, world_from_robot
from edge_pred.core.types import Mask, Points

# A square of 630 m in cells of 5 cm.
MAX_CELLS = 160_000_000
MIN_RESOLUTION_M, MAX_RESOLUTION_M = 0.001, 100.0
# Where Nav2's map saver draws the line, since some SLAM systems publish probabilities.
FREE_TO_PERCENT, OCCUPIED_FROM_PERCENT = 25, 65
# Map savers round a yaw of nothing to less than this.
UNTURNED_RAD = 1e-6

logger = logging.getLogger("edge_pred")


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """Neither free nor unknown cells are walls. But only a free one can contradict another map."""

    frame: str
    resolution_m: float
    origin: Pose  # of the outer corner of cell (0, 0), in the frame
    occupied: Mask  # rows are y, and columns x
    unknown: Mask | None = None  # cells that are neither occupied nor free, if the map tells

    def __post_init__(self) -> None:
        cells, resolution_m = self.occupied, self.resolution_m
        if not (isinstance(cells, np.ndarray) and cells.dtype == bool and cells.ndim == 2):
            raise InputError("a map's `occupied` must be a two-dimensional array of booleans")
        if self.unknown is not None and np.shape(self.unknown) != cells.shape:
            raise InputError("a map's `unknown` must have the shape of its `occupied`, or be None")
        check_size(cells.shape[1], cells.shape[0])
        if not (
            _is_within(resolution_m, MAX_RESOLUTION_M) and resolution_m > MIN_RESOLUTION_M * 0.99
        ):
            raise InputError(
                f"a map's resolution must be from {MIN_RESOLUTION_M:g} to {MAX_RESOLUTION_M:g} "
                f"metres a cell, not {resolution_m!r}"
            )
        object.__setattr__(self, "origin", checked_pose(self.origin, "a map's origin"))
        object.__setattr__(self, "resolution_m", float(resolution_m))

    @classmethod
    def from_grid(
        cls,
        frame: str,
        resolution_m: float,
        origin: Pose,
        width: int,
        height: int,
        data: ArrayLike,
    ) -> "OccupancyMap":
        """From a nav_msgs/OccupancyGrid's fields: percentages, row by row, and -1 for unknown.

        The origin's yaw is ignored, as in Nav2. The constructor takes a map that is turned.
        """
        check_size(width, height)
        values = np.frombuffer(data, np.int8) if isinstance(data, bytes) else np.asarray(data)
        if values.shape not in ((width * height,), (height, width)):
            raise InputError(f"a map of {width} by {height} cells has {values.size:,} values")
        if values.dtype.kind not in "iu":
            raise InputError(f"a map's values must be whole numbers, not {values.dtype}")
        occupied = values >= OCCUPIED_FROM_PERCENT
        occupied &= values <= 100  # -1 is 255 in an unsigned array
        unknown = ((values < 0) | (values > FREE_TO_PERCENT)) & ~occupied
        x_m, y_m, yaw_rad = checked_pose(origin, "a map's origin")
        warn_of_turn(yaw_rad)
        cells = (one.reshape(height, width) for one in (occupied, unknown))
        return cls(frame, resolution_m, Pose(x_m, y_m, 0.0), *cells)

    @cached_property
    def corners(self) -> Points:
        """In its frame, anticlockwise from the origin."""
        height, width = self.occupied.shape
        return self.frame_from_cells(np.array([0, width, width + 1j * height, 1j * height]))

    def cells_from_frame(self, points: Points) -> Points:
        """Column + i row, with fractions. A cell reaches from its own numbers to the next."""
        return robot_from_world(points, self.origin) / self.resolution_m

    def frame_from_cells(self, cells: Points) -> Points:
        return world_from_robot(cells * self.resolution_m, self.origin)

    def far_from(self, points: Points, far_m: float = 0.0) -> str | None:
        """A warning, if none of the points is on the map or within `far_m` of it."""
        if not len(points):
            return None
        cells, (height, width) = self.cells_from_frame(points), self.occupied.shape
        nearest = cells.real.clip(0, width) + 1j * cells.imag.clip(0, height)
        if (apart_m := np.abs(cells - nearest).min() * self.resolution_m) <= far_m:
            return None
        return (
            f"The map is far from every track: its edge is {apart_m:,.1f} m away. "
            f"Are the tracks in the map's frame, {self.frame!r}, and are both in metres?"
        )


def warn_of_turn(turn_rad: float, source: str = "The map") -> bool:
    """AMCL and Nav2's static layer take only an origin's position, and our walls must be theirs."""
    if is_turned := not abs(turn_rad) <= UNTURNED_RAD:
        logger.warning(
            "%s has an origin that is turned by %.3g rad. That yaw is ignored, as AMCL and Nav2's "
            "costmaps ignore it, although RViz draws the map turned.",
            source,
            turn_rad,
        )
    return is_turned


def check_size(width: int, height: int) -> None:
    if not all(isinstance(side, Integral) and side > 0 for side in (width, height)):
        raise InputError(f"a map needs a width and a height in cells, not {width!r} by {height!r}")
    if int(width) * int(height) > MAX_CELLS:
        raise InputError(
            f"a map of {width:,} by {height:,} cells is over the limit of {MAX_CELLS:,}. "
            "Crop it, or use larger cells."
        )


def checked_pose(given: object, name: str) -> Pose:
    parts = tuple(given) if isinstance(given, tuple | list | np.ndarray) else ()
    if not (len(parts) == 3 and all(_is_within(part, MAX_COORDINATE_M) for part in parts)):
        raise InputError(f"{name} must be three finite numbers, x, y and yaw, not {given!r}")
    return Pose(*map(float, parts))


def _is_within(value: object, limit: float) -> bool:
    return isinstance(value, Real) and math.fabs(value) <= limit
