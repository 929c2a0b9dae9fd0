"""A file also holds a reserve, and so may have more pieces in a cell, or more cells, than fit."""

import numpy as np

from edge_pred.core.types import Indices, Mask
from edge_pred.memory.cells import SLOTS, STAYS_M, code_of
from edge_pred.memory.format import HOUR_KEYFRAMES
from edge_pred.memory.insertion import STAYING_SLOTS
from edge_pred.memory.ordering import ranks_within
from edge_pred.memory.pieces import (
    BEFORE,
    PIECES_AT_ONCE,
    TRACK_SPACING,
    TRAVERSAL_KEYFRAMES,
    Pieces,
)


def fitting(pieces: Pieces, max_cells: int) -> Mask:
    """Which of them a memory starts with. The others start in its reserve."""
    cells, counts = _cells_and_counts(pieces)
    fits = np.ones(len(cells), bool)
    if len(rows := np.flatnonzero((counts > SLOTS)[cells])):
        fits[rows] = _turns(pieces, rows, cells[rows]) < SLOTS
    if len(counts) > max_cells:
        # The newest places are those that a wrong pose may have made.
        oldest = np.zeros(len(counts), np.int64)
        np.maximum.at(oldest, cells, pieces.age_keyframes)
        fits &= (ranks_within(0 * oldest, -oldest) < max_cells)[cells]
    return fits


def age_earlier_runs(pieces: Pieces, now: int, max_cells: int) -> None:
    """Where this run has crowded the loaded pieces, make those an hour older, in place.

    A file's ages are whole hours, and the next run could otherwise not tell which came first.
    """
    cells, counts = _cells_and_counts(pieces)
    is_loaded = pieces.age_keyframes > now
    is_crowded = (counts > SLOTS) & (np.bincount(cells[~is_loaded], minlength=len(counts)) > 0)
    is_crowded |= len(counts) > max_cells and not is_loaded.all()
    pieces.age_keyframes[is_loaded & is_crowded[cells]] += HOUR_KEYFRAMES


def _cells_and_counts(pieces: Pieces) -> tuple[Indices, Indices]:
    """Each piece's cell, counted from 0, and how many each cell has."""
    codes = code_of(pieces.points)
    distinct, counts = np.unique(codes, return_counts=True)
    return distinct.searchsorted(codes), counts


def _turns(pieces: Pieces, rows: Indices, cells: Indices) -> Indices:
    """Each traversal gets a slot before any gets two. Only one is recalled, so little is missed."""
    traversals = pieces.traversals[rows].astype(np.int64)
    lots = traversals * TRACK_SPACING % 2**32
    rounds = ranks_within(cells * 2**32 + traversals // TRAVERSAL_KEYFRAMES, lots)
    blocks = np.split(rows, range(PIECES_AT_ONCE, len(rows), PIECES_AT_ONCE))
    leaves = np.concatenate(
        [(np.abs(pieces.offsets_m[block, BEFORE:]) >= STAYS_M).any(axis=1) for block in blocks]
    )
    is_over_share = ~leaves & (ranks_within(2 * cells + leaves, rounds, lots) >= STAYING_SLOTS)
    return ranks_within(cells, is_over_share, rounds, lots)
