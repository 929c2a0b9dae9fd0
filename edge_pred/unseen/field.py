"""The chance of touching someone untracked, in blocks of cells, and along plans."""

import cmath
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.kernels import kernel, leaf
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats1, Floats2, Floats32, Indices1, Points1, Points2, Singles3
from edge_pred.memory.traffic import CELL_M, Tiles, window
from edge_pred.tracking.people import People
from edge_pred.unseen.counting import COUNTED_WITHIN_M
from edge_pred.unseen.departed import add_departed, departed_of
from edge_pred.unseen.flow import SIDE, STEP_S, hidden_chances
from edge_pred.unseen.sight import Sight, sight_from
from edge_pred.unseen.sightings import Sightings
from edge_pred.unseen.view import View
from edge_pred.walls.grid import PlacedWalls

# A block answers for its middle. Its margin holds those who may walk into that.
CORE = 24
MARGIN = (SIDE - CORE) // 2
# That is 94,000 m², at about 0.3 ms a block. A few are kept, since planners ask many times.
MAX_BLOCKS, KEPT_BLOCKS = 1024, 16
# Someone who steps into view is not tracked at once. A silence counts too, up to a limit.
NOTICED_AFTER_S, LONGEST_LATE_S = 0.2, 4.0
SIGHT_REACH_M = 30.0


class UnseenGrid(NamedTuple):
    """The chance that a robot at a cell's centre touches someone who is not tracked now."""

    risk: Floats32  # (steps, rows, columns). Step k is k * step_s after the forecast's stamp.
    origin: Pose  # the first cell's centre, and the direction in which columns count
    cell_m: float
    step_s: float


class Surroundings(NamedTuple):
    """All that is known of untracked people at a tick. It is cheap to keep."""

    robot: Pose | None
    seen_s: float  # the newest observation's stamp
    view: View
    earlier: tuple[tuple[float, Sight], ...]  # sights, oldest first, with their stamps
    walls: PlacedWalls
    tiles: Tiles
    tiles_frame: tuple[complex, complex]  # a point of theirs is origin + turn * point
    sightings: Sightings


class Field:
    """One forecast's. Blocks are laid from the robot, so no plan's answer depends on another's."""

    def __init__(self, known: Surroundings, people: People, now_s: float, horizon_s: float) -> None:
        self._known, self._people, self._now_s = known, people, now_s
        self._steps = math.ceil(horizon_s / STEP_S - 1e-6) + 1
        self._blocks: dict[tuple[int, int, float], Floats32] = {}
        origin, self._turn = known.tiles_frame
        robot = known.robot
        middle = complex(*robot[:2]) if robot else origin
        if not robot and len(people.ids):
            middle = complex(people.points_world[:, -1].mean())
        cell = (middle - origin) * self._turn.conjugate() / CELL_M
        # Of the block round the robot.
        self._first_cell = round(cell.real) - SIDE // 2, round(cell.imag) - SIDE // 2

    def grid(self, contact_m: float) -> UnseenGrid:
        centre = self._first_centre(0, 0)
        origin = Pose(centre.real, centre.imag, cmath.phase(self._turn))
        return UnseenGrid(self._block(0, 0, contact_m).copy(), origin, CELL_M, STEP_S)

    def along(self, plans: Points2, times_s: Floats1, contact_m: float) -> Floats2:
        chances = np.empty(plans.shape)
        frame = self._first_centre(0, 0), self._turn.conjugate() / CELL_M
        steps = (times_s / STEP_S).clip(0, self._steps - 1)
        beyond = _read(self._block(0, 0, contact_m), *frame, plans, steps, chances)
        if not len(beyond):
            return chances
        points, steps = plans.ravel()[beyond], steps[beyond % len(steps)]
        cells = (points - frame[0]) * frame[1] - MARGIN * (1 + 1j)
        keys = np.floor(cells.real / CORE) + 1j * np.floor(cells.imag / CORE)
        order = keys.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        if len(groups) > MAX_BLOCKS:
            raise InputError(
                f"the plans are spread over more than {MAX_BLOCKS * (CORE * CELL_M) ** 2:,.0f} m², "
                "which is the limit for unseen_risk. Are they in metres, in the forecast's frame?"
            )
        for rows in groups:
            key = int(keys[rows[0]].real), int(keys[rows[0]].imag)
            found, centre = np.empty((1, len(rows))), self._first_centre(*key)
            _read(
                self._block(*key, contact_m),
                centre,
                frame[1],
                points[None, rows],
                steps[rows],
                found,
            )
            chances.ravel()[beyond[rows]] = found[0]
        return chances

    @cached_property
    def _sights(self) -> tuple[Points1, Floats2, Indices1]:
        """As `hidden_chances` takes them."""
        known, positions = self._known, self._people.points_world[:, -1].copy()
        newest = sight_from(known.robot, known.view, known.walls, positions, SIGHT_REACH_M)
        recent = [one for one in known.earlier if known.seen_s - one[0] <= LONGEST_LATE_S]
        stamps_s, sights = zip(*recent, (known.seen_s, newest), strict=True)
        ages_s = [min(self._now_s - one, LONGEST_LATE_S) if known.robot else 0 for one in stamps_s]
        steps = [-round((NOTICED_AFTER_S + max(one, 0)) / STEP_S) for one in ages_s]
        ranges_m = np.array([one.ranges_m for one in sights])
        np.minimum(ranges_m[:-1], COUNTED_WITHIN_M, out=ranges_m[:-1])
        return np.array([one.eye for one in sights]), ranges_m, np.array(steps)

    @cached_property
    def _departed(self) -> Sightings:
        known, tracks = self._known, self._people.tracks
        tracked = np.sort(tracks), tracks, self._people.points_world[:, -1].copy()
        return departed_of(known.sightings, *tracked, known.seen_s, self._now_s)

    def _first_centre(self, column: int, row: int) -> complex:
        cell = complex(*self._first_cell) + CORE * complex(column, row)
        return self._known.tiles_frame[0] + self._turn * CELL_M * cell

    def _block(self, column: int, row: int, contact_m: float) -> Floats32:
        if (risk := self._blocks.get((column, row, contact_m))) is not None:
            return risk
        known, (first_column, first_row) = self._known, self._first_cell
        counts = window(known.tiles, first_column + CORE * column, first_row + CORE * row, SIDE)
        placed = self._first_centre(column, row), self._turn, known.walls
        risk = hidden_chances(counts, *placed, *self._sights, self._steps, contact_m)
        if len(self._departed):
            add_departed(risk, *placed, self._departed, self._now_s, contact_m)
        if len(self._blocks) < KEPT_BLOCKS:
            self._blocks[column, row, contact_m] = risk
        return risk


@kernel
def _read(
    risk: Singles3,
    first_centre: complex,
    to_cells: complex,
    plans: Points2,
    steps: Floats1,
    chances: Floats2,
) -> Indices1:
    """Fills in `chances`. Returns the flat indices of the points beyond the block's middle."""
    flat, beyond, count = risk.reshape(-1), np.empty(plans.size, np.int64), 0
    for plan in range(len(plans)):
        for time in range(len(steps)):
            at = (plans[plan, time] - first_centre) * to_cells
            if not (MARGIN <= at.real < MARGIN + CORE and MARGIN <= at.imag < MARGIN + CORE):
                beyond[count], count = plan * len(steps) + time, count + 1
                # Rounding may leave a point just outside its own block's middle.
                at = complex(min(max(at.real, 0), SIDE - 2), min(max(at.imag, 0), SIDE - 2))
            step, column, row = int(steps[time]), int(at.real), int(at.imag)
            cell = (step * SIDE + row) * SIDE + column
            right, up, later = at.real - column, at.imag - row, steps[time] - step
            chance = _between(flat, cell, right, up)
            if later > 1e-6:
                chance += later * (_between(flat, cell + SIDE * SIDE, right, up) - chance)
            chances[plan, time] = chance
    return beyond[:count]


@leaf
def _between(flat: Floats32, cell: int, right: float, up: float) -> float:
    low_left, low_right = flat[np.uintp(cell)], flat[np.uintp(cell + 1)]
    high_left, high_right = flat[np.uintp(cell + SIDE)], flat[np.uintp(cell + SIDE + 1)]
    low, high = (
        low_left + right * (low_right - low_left),
        high_left + right * (high_right - high_left),
    )
    return float(low + up * (high - low))
