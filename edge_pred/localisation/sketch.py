"""A coarse copy of a map, and whether two of them can show the same floor."""

import cmath
import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_pred.core.transforms import Pose, as_points, robot_from_world, world_from_robot
from edge_pred.core.types import Floats, Mask, Points

# A square has no wall if it is OPEN. If it is also known to be free and has walls all round, it is
# a ROOM. A wall that appears anywhere else may just not have been mapped before.
UNKNOWN, OPEN, ROOM, WALL = range(4)
BLOCK_M, LEAST_BLOCK_M, MAX_BLOCKS = 0.25, 0.1, 2**22
# Two maps of one wall are this near, once they have been laid over each other.
SAME_WALL_M = 0.5
ASIDE_M = np.linspace(-SAME_WALL_M, SAME_WALL_M, 5)
# A loop closure moves a map by up to this much, and turns it about its middle.
SHIFTS_M, TURNS_RAD = np.linspace(-1, 1, 9), np.radians(np.linspace(-3, 3, 13))
# What has changed is a wall if it is most of a straight run of this length. Doors, pallets and
# furniture are shorter. They come and go on any floor, and so count for less.
RUN_M, RUN_SAMPLES, RUN_DIRECTIONS, FURNITURE_WEIGHT = 3.0, 13, 16, 0.25
LEAST_STANDING_SHARE, LEAST_CHANGED_SHARE = 0.75, 0.5
# Floors that share a shell and a core still differ in this share of their walls, and this length.
OTHER_FLOOR_SHARE, OTHER_FLOOR_M = 0.08, 4.0
# So many samples of the walls bound the time, however large a map is.
MAX_SAMPLES, FEW_SAMPLES = 4000, 200


class Sketch(NamedTuple):
    origin: Pose  # of the outer corner of square (0, 0), in the site's frame
    block_m: float
    blocks: NDArray[np.uint8]  # rows are y, and columns x

    @property
    def digest(self) -> bytes:
        layout = np.array([*self.origin, self.block_m, *self.blocks.shape], "<f8")
        return hashlib.sha256(layout.tobytes() + self.blocks.tobytes()).digest()

    def at(self, layer: Mask, points: Points) -> Mask:
        """A layer of the blocks' shape, at points of the site. It is False beyond them."""
        cells, (height, width) = robot_from_world(points, self.origin) / self.block_m, layer.shape
        inside = (
            (cells.real >= 0) & (cells.real < width) & (cells.imag >= 0) & (cells.imag < height)
        )
        cells = cells * inside
        return np.asarray(layer[cells.imag.astype(int), cells.real.astype(int)] & inside)

    def moved(self, middle: complex, turn_rad: float, shift_m: complex) -> "Sketch":
        x_m, y_m, yaw_rad = self.origin
        corner = middle + shift_m + (complex(x_m, y_m) - middle) * cmath.rect(1, turn_rad)
        return self._replace(origin=Pose(corner.real, corner.imag, yaw_rad + turn_rad))


class Likeness(NamedTuple):
    """Of a new map to an old one."""

    is_contradicted: bool
    known_share: float  # of the new one's walls, that the old one has
    kept_share: float  # of the old one's walls, that the new one has or shows to be gone


class Outline(NamedTuple):
    """A sketch made ready for comparing. It must have a wall."""

    sketch: Sketch
    walls: Mask
    near_walls: Mask
    points: Points  # samples of the walls' faces, in no order
    lengths_m: Floats  # of wall that each stands for

    @classmethod
    def of(cls, sketch: Sketch) -> "Outline":
        walls = sketch.blocks == WALL
        faces = walls & _grown(~np.pad(walls, 1), 1)[1:-1, 1:-1]
        every = np.flatnonzero(faces)
        taken = np.random.default_rng(0).choice(every, min(len(every), MAX_SAMPLES), replace=False)
        y, x = np.divmod(taken, walls.shape[1])
        # A thick wall is no longer than a thin one.
        padded, across = np.pad(faces, 2), np.arange(5)
        around = padded[y[:, None, None] + across[:, None], x[:, None, None] + across].sum((1, 2))
        lengths_m = np.minimum(5 / around, 1) * sketch.block_m * len(every) / max(len(taken), 1)
        middles = as_points((np.column_stack([x, y]) + 0.5) * sketch.block_m)
        reach = max(round(SAME_WALL_M / sketch.block_m), 1)
        return cls(
            sketch, walls, _grown(walls, reach), world_from_robot(middles, sketch.origin), lengths_m
        )


def likeness(old: Outline, new: Outline) -> Likeness:
    found = _compared(old, new)
    return _compared(_laid_over(old, new), new) if found.is_contradicted else found


def _compared(old: Outline, new: Outline) -> Likeness:
    gone = _changes(old, new, new.sketch.blocks != UNKNOWN)
    come = _changes(new, old, rooms := old.sketch.blocks == ROOM)
    # An old map that rules out no wall must not outweigh the new one with all that they share.
    judged_m = gone.judged_m + come.judged_m * bool(rooms.any())
    return Likeness(
        gone.changed_m + come.changed_m > max(OTHER_FLOOR_SHARE * judged_m, OTHER_FLOOR_M),
        come.shared_m / float(new.lengths_m.sum()),
        gone.judged_m / float(old.lengths_m.sum()),
    )


class _Changes(NamedTuple):
    shared_m: float
    judged_m: float
    changed_m: float


def _changes(one: Outline, other: Outline, is_clear: Mask) -> _Changes:
    """How one's walls fare in the other, which rules out a wall where it `is_clear`."""
    rules_out = is_clear & ~other.near_walls
    is_shared, is_changed = (
        other.sketch.at(of, one.points) for of in (other.near_walls, rules_out)
    )
    some = np.flatnonzero(is_changed)[:FEW_SAMPLES]
    weights = np.where(_are_in_runs(one.points[some], one, other, is_clear), 1, FURNITURE_WEIGHT)
    weight = np.average(weights, weights=one.lengths_m[some]) if len(some) else 0.0
    return _Changes(
        float(one.lengths_m[is_shared].sum()),
        float(one.lengths_m[is_shared | is_changed].sum()),
        float(one.lengths_m[is_changed].sum() * weight),
    )


def _are_in_runs(points: Points, one: Outline, other: Outline, is_clear: Mask) -> Mask:
    """Whether each is in the middle or at an end of a straight wall that the other mostly lacks.

    Only a wall that runs along it is the same one. Racks that cross it come near most of it too.
    """
    turns_rad = np.pi * np.arange(RUN_DIRECTIONS) / RUN_DIRECTIONS + one.sketch.origin.yaw_rad
    along_m = np.add.outer([-RUN_M, -RUN_M / 2, 0], np.linspace(0, RUN_M, RUN_SAMPLES))
    directions = np.exp(1j * turns_rad)
    runs = points[:, None, None, None] + directions[:, None, None] * along_m
    stands = one.sketch.at(one.walls, runs)
    chosen = rows, turns, _ = np.nonzero(stands.mean(axis=-1) >= LEAST_STANDING_SHARE)
    runs, aside_m = runs[chosen], 1j * directions[turns, None] * ASIDE_M[:, None, None]
    is_judged = stands[chosen] & other.sketch.at(is_clear, runs)
    lacks = is_judged & ~other.sketch.at(other.walls, runs + aside_m)
    is_changed = lacks.mean(axis=-1).min(axis=0) >= LEAST_CHANGED_SHARE
    return np.isin(np.arange(len(points)), rows[is_changed])


def _laid_over(old: Outline, new: Outline) -> Outline:
    """The old one, moved as a loop closure could, to where most of its walls are the new one's."""
    middle, shifts_m = complex(old.points.mean()), np.add.outer(SHIFTS_M, 1j * SHIFTS_M).ravel()
    offsets_m, shifts_m = (
        old.points[:FEW_SAMPLES] - middle,
        shifts_m[np.abs(shifts_m).argsort()],
    )
    best = (-1, 0.0, 0j)
    for turn_rad in sorted(TURNS_RAD.tolist(), key=abs):
        points = middle + offsets_m * cmath.rect(1, turn_rad) + shifts_m[:, None]
        hits = new.sketch.at(new.walls, points).sum(axis=1)
        if hits.max() > best[0]:
            best = (hits.max(), turn_rad, complex(shifts_m[hits.argmax()]))
    _, turn_rad, shift_m = best
    points = middle + shift_m + (old.points - middle) * cmath.rect(1, turn_rad)
    return old._replace(sketch=old.sketch.moved(middle, turn_rad, shift_m), points=points)


def _grown(mask: Mask, reach: int) -> Mask:
    grown = mask.copy()
    for view in (grown, grown.T):
        for _ in range(reach):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return grown
