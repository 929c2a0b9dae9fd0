"""What a path does at a wall: it steps round it, or else slides along it, or else stops short.

Points are in a `WallGrid`'s cells, and a line is a path with the present position before it.
"""

from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.site.wall_grid import Faces, Hits, WallGrid

# A path goes this far to the side, over this distance, if the way on is then clear for this far.
SIDESTEP_M, SIDESTEP_OVER_M, CLEAR_AHEAD_M = 0.4, 1.5, 1.2
# A sliding path keeps this far from the wall. One that starts closer leaves at this slope.
STANDOFF_M, LEAVING_SLOPE = 0.2, 0.3
SLIDES = 2


class Doors(NamedTuple):
    """For each line, a disc in which there is no wall for it alone."""

    centres: Points
    radii: Floats

    def rows(self, rows: Indices) -> "Doors":
        return Doors(self.centres[rows], self.radii[rows])


class Steps(NamedTuple):
    """Each line's first step that meets a wall."""

    numbers: Indices
    starts: Points
    headings: Points  # unit
    hits: Points


def deflect(grid: WallGrid, lines: Points, doors: Doors) -> Indices:
    """Change (lines, points) in place, so that none meets a wall. Returns the rows that changed."""
    hits = _first_hits(grid, lines, doors)
    changed = rows = hits.lines
    for turn in range(SLIDES):
        if not len(rows):
            break
        blocked, own = lines[rows], doors.rows(rows)
        steps = _blocked_steps(blocked, hits)
        faces = grid.faces(hits.cells, steps.headings)
        moved = _slid(blocked, steps, faces, grid.cells_per_m)
        if not turn and len(ends := faces.is_end.nonzero()[0]):
            at_ends, middles = Steps(*(column[ends] for column in steps)), faces.middles[ends]
            asides, is_clear = _ways_round(grid, at_ends, middles, own.rows(ends))
            shares = _sidestep_shares(blocked[ends], at_ends.starts, grid.cells_per_m)
            moved[ends[is_clear]] = (blocked[ends] + shares * asides[:, None])[is_clear]
        lines[rows], hits = moved, _first_hits(grid, moved, own)
        rows = rows[hits.lines]
    if len(rows):
        lines[rows] = _stopped(grid, lines[rows], hits)
    return changed


def stop_short(grid: WallGrid, lines: Points, doors: Doors) -> Indices:
    """As `deflect`, but they only stop."""
    hits = _first_hits(grid, lines, doors)
    if len(hits.lines):
        lines[hits.lines] = _stopped(grid, lines[hits.lines], hits)
    return hits.lines


def _first_hits(grid: WallGrid, lines: Points, doors: Doors) -> Hits:
    hits = grid.hits(lines)
    if len(hits.lines) and doors.radii.any():
        centres, radii = doors.rows(hits.lines)
        hits = hits.rows(np.abs(hits.cells - centres) >= radii)
    return hits.firsts()


def _blocked_steps(lines: Points, hits: Hits) -> Steps:
    each = np.arange(len(lines))
    starts = lines[each, hits.steps]
    headings = np.exp(1j * np.angle(lines[each, hits.steps + 1] - starts))
    return Steps(hits.steps, starts, headings, hits.points)


def _slid(lines: Points, steps: Steps, faces: Faces, cells_per_m: float) -> Points:
    """Without the part of their motion that goes into the wall."""
    is_behind = ((steps.starts - steps.headings - faces.middles) * faces.normals.conj()).real < 0
    normals = np.where(is_behind, -faces.normals, faces.normals)[:, None]
    heights = ((lines - steps.hits[:, None]) * normals.conj()).real
    leaving = np.maximum(heights[:, :1], 0) + LEAVING_SLOPE * np.abs(lines - lines[:, :1])
    lifts = np.maximum(np.minimum(leaving, STANDOFF_M * cells_per_m) - heights, 0)
    # A path that comes round a corner was behind the wall's line before it met the wall.
    lifts *= (heights >= 0) | (np.arange(lines.shape[1]) > steps.numbers[:, None])
    lifts[:, 0] = 0
    return lines + lifts * normals


def _ways_round(grid: WallGrid, steps: Steps, middles: Points, doors: Doors) -> tuple[Points, Mask]:
    """Sidesteps away from the wall's middle, or else to the right, and whether they get past."""
    metres = steps.headings * grid.cells_per_m
    is_on_right = ((middles - steps.hits) * metres.conj()).imag < -1e-6
    asides = np.where(is_on_right, 1j, -1j) * SIDESTEP_M * metres
    beside = steps.hits + asides
    probes = np.column_stack([steps.starts, beside, beside + CLEAR_AHEAD_M * metres])
    return asides, np.bincount(_first_hits(grid, probes, doors).lines, None, len(probes)) == 0


def _sidestep_shares(lines: Points, done_at: Points, cells_per_m: float) -> Floats:
    until = np.abs(done_at - lines[:, 0])[:, None]
    over = np.minimum(until, SIDESTEP_OVER_M * cells_per_m)
    gone = np.maximum.accumulate(np.abs(lines - lines[:, :1]), axis=1) - (until - over)
    # Nobody leaps: someone who is at the wall already goes aside no faster than ahead.
    return (gone / np.maximum(over, SIDESTEP_M * cells_per_m)).clip(0, 1)


def _stopped(grid: WallGrid, lines: Points, hits: Hits) -> Points:
    numbers, starts, headings, points = _blocked_steps(lines, hits)
    room = np.maximum(np.abs(points - starts) - STANDOFF_M * grid.cells_per_m, 0)
    is_after = np.arange(lines.shape[1]) > numbers[:, None]
    return np.where(is_after, (starts + headings * room)[:, None], lines)
