"""The site's traffic that is hidden now, carried forward: a PHD filter's undetected intensity.

The traffic in each cell and direction is taken to be steady. What changes is the share of it that
is not tracked now: all of it where the robot cannot see, and then wherever that walks to. Arrays
are over a square block of cells, row after row, so that each step is one plain loop.
"""

import math

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf
from edge_pred.core.types import Floats2, Floats32, Indices1, Points1, Singles3
from edge_pred.memory.traffic import APPEARED, CELL_M, DIRECTIONS, STANDING, WATCHED_S
from edge_pred.unseen.sight import Sight, sees
from edge_pred.walls.grid import PlacedWalls, in_cells, is_wall
from edge_pred.walls.rays import MISS, cast

SIDE, STEP_S = 40, 0.2
CELLS = SIDE * SIDE
# The first and the last cell that has neighbours all round.
FIRST, END = SIDE + 1, CELLS - SIDE - 1
# From a cell to its neighbour in each direction.
OFFSETS = (1, SIDE + 1, SIDE, SIDE - 1, -1, -SIDE - 1, -SIDE, -SIDE + 1)
# The share of a cell's walkers who leave it in a step. They then average 1.3 m/s, and the fastest
# do 2 m/s. Those who turn by 45° count this much beside those who come straight on.
LEAVING, TURNING = 0.75, 0.1
# Until a block has been watched for about this many m² s, it is taken to hold so many people a m².
PRIOR_PER_M2, PRIOR_M2_S, STANDING_SHARE = 0.02, 200.0, 0.15
# A cell is like the rest of its block until it has been watched for about this long.
LIKE_BLOCK_S = 15.0
# However long nobody has come, somebody can.
LEAST_PER_M2 = 0.002
# One pass of the blur spreads like a disc of this radius.
BLUR_M = 0.65
ONE, THIRD = np.float32(1), np.float32(1 / 3)


@kernel
def hidden_chances(
    counts: Singles3,
    first_centre: complex,
    turn: complex,
    walls: PlacedWalls,
    eyes: Points1,
    ranges_m: Floats2,
    sight_steps: Indices1,
    steps: int,
    contact_m: float,
) -> Floats32:
    """(steps, rows, columns): that someone untracked is within `contact_m` of a cell's centre.

    The robot's sights come oldest first, each at its step, which is before step 0.
    """
    links = _links(first_centre, turn, walls)
    per_m2, appearing = _steady(counts.reshape(-1, CELLS), links[2])
    gains = _gains(per_m2, links)
    shares, hidden = np.ones((2, STANDING + 1, CELLS), np.float32), np.empty(CELLS, np.float32)
    found, scratch, sight = np.empty((steps, CELLS), np.float32), np.zeros(CELLS, np.float32), 0
    for step in range(sight_steps[0], steps):
        now, then = shares[step & 1], shares[~step & 1]
        while sight < len(eyes) and sight_steps[sight] <= step:
            _mark_hidden(first_centre, turn, Sight(eyes[sight], ranges_m[sight]), hidden)
            _keep_hidden(now, hidden)
            _keep_hidden(then, hidden)
            sight += 1
        if step >= 0:
            _sum(per_m2, now, found[step])
            for _ in range(max(round((contact_m / BLUR_M) ** 2), 1)):
                _blur(found[step], scratch, links[0], 1)
                _blur(scratch, found[step], links[1], SIDE)
            _to_chances(found[step], math.pi * contact_m**2)
        for way in range(DIRECTIONS):
            _walk(now, gains[way], appearing, way, then[way])
    return found.reshape(steps, SIDE, SIDE)


@leaf
def _mark_hidden(first_centre: complex, turn: complex, sight: Sight, hidden: Floats32) -> None:
    for row in range(SIDE):
        for column in range(SIDE):
            centre = first_centre + turn * complex(column * CELL_M, row * CELL_M)
            hidden[row * SIDE + column] = not sees(sight, centre)


@leaf
def _keep_hidden(shares: Floats32, hidden: Floats32) -> None:
    for way in range(len(shares)):
        for cell in range(CELLS):
            shares[way, cell] *= hidden[cell]


@inner
def _links(first_centre: complex, turn: complex, walls: PlacedWalls) -> Floats32:
    """As 1 or 0: whether each cell is open to the next column, to the next row, and at all."""
    links = np.empty((3, CELLS), np.float32)
    grid, across = walls.grid, turn * walls.to_cells * CELL_M
    for row in range(SIDE):
        for column in range(SIDE):
            cell, centre = row * SIDE + column, first_centre + turn * CELL_M * complex(column, row)
            on_map = in_cells(walls, centre)
            links[2, cell] = is_free = not is_wall(grid, on_map, False)
            for axis in range(2):
                is_inside = is_free and (row if axis else column) < SIDE - 1
                end = on_map + (across * 1j if axis else across)
                links[axis, cell] = is_inside and cast(grid, on_map, end, False).strip == MISS
    return links


@inner
def _steady(counts: Floats32, is_free: Floats32) -> tuple[Floats32, Floats32]:
    """People a m² in each direction and standing, and the share of walkers who appear in a step."""
    watched_s, totals = counts[WATCHED_S], np.zeros(CELLS, np.float32)
    for way in range(DIRECTIONS):
        for cell in range(CELLS):
            totals[cell] += counts[way, cell]
    walking_s = standing_s = watched_m2_s = 0.0
    for cell in range(CELLS):
        walking_s, standing_s = walking_s + totals[cell], standing_s + counts[STANDING, cell]
        watched_m2_s += watched_s[cell] * CELL_M**2
    prior_s, all_m2_s = PRIOR_PER_M2 * PRIOR_M2_S, watched_m2_s + PRIOR_M2_S
    walking = (walking_s + (1 - STANDING_SHARE) * prior_s) / all_m2_s
    standing = (standing_s + STANDING_SHARE * prior_s) / all_m2_s

    per_m2, appearing = np.empty((STANDING + 1, CELLS), np.float32), np.empty(CELLS, np.float32)
    like_m2_s, scales = LIKE_BLOCK_S * CELL_M**2, np.empty(CELLS, np.float32)
    for cell in range(CELLS):
        scales[cell] = is_free[cell] / (watched_s[cell] * CELL_M**2 + like_m2_s)
        appeared = counts[APPEARED, cell] * STEP_S / (totals[cell] + walking * like_m2_s)
        appearing[cell] = min(appeared, 1.0)
    for way in range(STANDING + 1):
        usual_s = np.float32((standing if way == STANDING else walking / DIRECTIONS) * like_m2_s)
        least = np.float32(LEAST_PER_M2 / (STANDING + 1))
        for cell in range(CELLS):
            per_m2[way, cell] = max((counts[way, cell] + usual_s) * scales[cell], least)
    return per_m2, appearing


@inner
def _gains(per_m2: Floats32, links: Floats32) -> Floats32:
    """(directions, 3, cells): the share that comes in a step from behind, the right and the left.

    So where most people come out of a door and turn, most of the corridor's traffic is theirs.
    """
    gains, turning = np.zeros((DIRECTIONS, 3, CELLS), np.float32), np.float32(TURNING)
    for way in range(DIRECTIONS):
        back = -OFFSETS[way]
        rows = (back + SIDE + 1) // SIDE - 1
        columns = back - rows * SIDE
        # A diagonal is open if a step along x and then one along y are.
        by_x, skips_x = links[0, FIRST + min(columns, 0) :], columns == 0
        by_y, skips_y = links[1, FIRST + columns + min(rows, 0) * SIDE :], rows == 0
        leaving = np.float32(LEAVING / math.hypot(rows, columns))
        behind, own = per_m2[way, FIRST + back :], gains[way]
        right, left = per_m2[(way - 1) % DIRECTIONS, FIRST:], per_m2[(way + 1) % DIRECTIONS, FIRST:]
        of_behind, of_right, of_left = own[0, FIRST:], own[1, FIRST:], own[2, FIRST:]
        for at in range(END - FIRST):
            is_open = (ONE if skips_x else by_x[at]) * (ONE if skips_y else by_y[at])
            straight = behind[at] * is_open
            scale = leaving / (straight + turning * (right[at] + left[at]))
            of_behind[at] = straight * scale
            of_right[at], of_left[at] = turning * right[at] * scale, turning * left[at] * scale
        # The block's sides keep their share, for all that lies beyond them.
        for row in range(SIDE):
            for source in range(3):
                own[source, row * SIDE] = own[source, row * SIDE + SIDE - 1] = 0
    return gains


@leaf
def _walk(now: Floats32, gains: Floats32, appearing: Floats32, way: int, then: Floats32) -> None:
    own, behind = now[way, FIRST:], now[way, FIRST - OFFSETS[way] :]
    right, left = now[(way - 1) % DIRECTIONS, FIRST:], now[(way + 1) % DIRECTIONS, FIRST:]
    of_behind, of_right, of_left = gains[0, FIRST:], gains[1, FIRST:], gains[2, FIRST:]
    appearing, then = appearing[FIRST:], then[FIRST:]
    for at in range(END - FIRST):
        share = own[at]
        share += (
            of_behind[at] * (behind[at] - share)
            + of_right[at] * (right[at] - share)
            + of_left[at] * (left[at] - share)
        )
        then[at] = share + appearing[at] * (ONE - share)


@leaf
def _sum(per_m2: Floats32, shares: Floats32, total: Floats32) -> None:
    for cell in range(CELLS):
        own = np.float32(0)
        for way in range(STANDING + 1):
            own += per_m2[way, cell] * shares[way, cell]
        total[cell] = own


@leaf
def _blur(values: Floats32, blurred: Floats32, links: Floats32, offset: int) -> None:
    """The mean of three cells along an axis. Nothing passes through a wall."""
    own, after, ahead, out = values[offset:], values[2 * offset :], links[offset:], blurred[offset:]
    for at in range(CELLS - 2 * offset):
        gained = links[at] * (values[at] - own[at]) + ahead[at] * (after[at] - own[at])
        out[at] = own[at] + THIRD * gained
    for at in range(offset):
        blurred[at], blurred[CELLS - 1 - at] = values[at], values[CELLS - 1 - at]


@leaf
def _to_chances(per_m2: Floats32, area_m2: float) -> None:
    """People come in groups, so this is a little under the Poisson's 1 - exp(-expected)."""
    for cell in range(CELLS):
        expected = per_m2[cell] * np.float32(area_m2)
        per_m2[cell] = expected / (ONE + expected)
