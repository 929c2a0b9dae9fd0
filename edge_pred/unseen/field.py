"""The chance of touching someone untracked, in blocks of cells, and along plans."""

import cmath
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.kernels import kernel, leaf, length
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats1, Floats2, Floats32, Indices1, Points1, Points2, Singles3
from edge_pred.memory.traffic import CELL_M, Tiles, window
from edge_pred.tracking.people import People
from edge_pred.unseen.flow import SIDE, STEP_S, hidden_per_m2
from edge_pred.unseen.sight import Sight, sight_from
from edge_pred.unseen.sightings import Sightings, spread_m, walks_for_s
from edge_pred.unseen.view import View
from edge_pred.walls.grid import WallGrid
from edge_pred.walls.walls import PlacedWalls

# A block answers for its middle. Its margin holds those who may walk into that.
CORE = 24
MARGIN = (SIDE - CORE) // 2
# That is 94,000 m², at about 0.3 ms a block. A few are kept, since planners ask many times.
MAX_BLOCKS, KEPT_BLOCKS = 1024, 16
# Someone who steps into view is not tracked at once. A silence counts too, up to a limit.
NOTICED_AFTER_S, LONGEST_LATE_S = 0.2, 4.0
SIGHT_REACH_M = 30.0
# A newer track within this distance of someone's course, and two deviations, is them again.
SAME_PERSON_M = 0.5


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
    def _sight(self) -> Sight:
        known, positions = self._known, self._people.points_world[:, -1].copy()
        return sight_from(known.robot, known.view, known.walls, positions, SIGHT_REACH_M)

    @cached_property
    def _departed(self) -> Sightings:
        sightings, people = self._known.sightings, self._people
        tracked, positions = np.sort(people.tracks), people.points_world[:, -1].copy()
        return _departed(sightings, tracked, people.tracks, positions, self._known.seen_s)

    def _first_centre(self, column: int, row: int) -> complex:
        cell = complex(*self._first_cell) + CORE * complex(column, row)
        return self._known.tiles_frame[0] + self._turn * CELL_M * cell

    def _block(self, column: int, row: int, contact_m: float) -> Floats32:
        if (risk := self._blocks.get((column, row, contact_m))) is not None:
            return risk
        known, (first_column, first_row) = self._known, self._first_cell
        counts = window(known.tiles, first_column + CORE * column, first_row + CORE * row, SIDE)
        silent_s = self._now_s - known.seen_s if known.robot else 0.0
        late_steps = round(min(NOTICED_AFTER_S + max(silent_s, 0.0), LONGEST_LATE_S) / STEP_S)
        placed = self._first_centre(column, row), self._turn, *known.walls
        risk = hidden_per_m2(
            counts, *placed, self._sight, late_steps, self._steps, contact_m
        ).reshape(-1, SIDE, SIDE)
        _to_chances(risk, *placed, self._departed, self._now_s, contact_m)
        if len(self._blocks) < KEPT_BLOCKS:
            self._blocks[column, row, contact_m] = risk
        return risk


@kernel
def _departed(
    sightings: Sightings, rising: Indices1, tracks: Indices1, positions: Points1, seen_s: float
) -> Sightings:
    """Those who are in no forecast, under their own track or a newer one."""
    departed, count, at = sightings.copy(), 0, 0
    for one in sightings:
        while at < len(rising) and rising[at] < one.track:
            at += 1
        if at < len(rising) and rising[at] == one.track:
            continue
        age_s, is_back = seen_s - one.seen_s, False
        expected, within_m = one.point + one.velocity_m_s * age_s, 2 * spread_m(one, age_s)
        for row in range(len(tracks) if len(rising) and rising[-1] > one.newest_track else 0):
            is_near = length(positions[row] - expected) < SAME_PERSON_M + within_m
            is_back |= is_near and tracks[row] > one.newest_track
        departed[count] = one
        count += not is_back
    return departed[:count]


@kernel
def _to_chances(
    risk: Singles3,
    first_centre: complex,
    turn: complex,
    grid: WallGrid,
    corner: complex,
    to_cells: complex,
    departed: Sightings,
    now_s: float,
    contact_m: float,
) -> None:
    """From people a m², in place. Those who have just left the view are added one by one."""
    flat, area_m2 = risk.reshape(-1), np.float32(math.pi * contact_m**2)
    for cell in range(len(flat)):
        # People come in groups, so this is a little under the Poisson's 1 - exp(-expected).
        expected = flat[cell] * area_m2
        flat[cell] = expected / (np.float32(1) + expected)
    for one in departed:
        age_s = max(now_s - one.seen_s, 0.0)
        walks_s = walks_for_s(one, age_s + len(risk) * STEP_S, grid, corner, to_cells)
        for step in range(len(risk)):
            since_s = age_s + step * STEP_S
            centre = one.point + one.velocity_m_s * min(since_s, walks_s)
            cell_at = (centre - first_centre) * turn.conjugate() * (1 / CELL_M)
            _add_person(risk[step], cell_at, one.chance, spread_m(one, since_s), contact_m)


@leaf
def _add_person(
    risk: Floats32, at: complex, chance: float, deviation_m: float, contact_m: float
) -> None:
    """A disc blurred by a Gaussian, taken as a plateau of the same height and volume."""
    peak = 1 - math.exp(-(contact_m**2) / (2 * deviation_m**2))
    middle = contact_m / math.sqrt(peak) / CELL_M
    edge = min(max(1.5 * deviation_m / CELL_M, 0.5), middle)
    for row in _near(at.imag, middle + edge):
        for column in _near(at.real, middle + edge):
            inside = (middle + edge - length(complex(column, row) - at)) / (2 * edge)
            touch = chance * peak * min(max(inside, 0.0), 1.0)
            risk[row, column] += touch * (1 - risk[row, column])


@leaf
def _near(at: float, reach: float) -> range:
    return range(math.ceil(max(at - reach, 0.0)), math.floor(min(at + reach, SIDE - 1.0)) + 1)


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
