"""Online conformal calibration: radii that follow the errors met at this site.

Anyone may raise a quantile tracker without limit. But each person has an account of how far they
have lowered it, which has a limit, so that nobody outvotes the rest.

People are counted by their tracks, so one who returns counts again. Radii that one erratic person
has grown come down only as others pass.
"""

import math
from typing import NamedTuple

import numpy as np

from edge_pred.core.kernels import inner, kernel, leaf
from edge_pred.core.types import Floats1, Floats3, Indices1, Indices2, Singles4
from edge_pred.tracking.tracker import Tracker
from edge_pred.uncertainty.manoeuvres import STEADY
from edge_pred.uncertainty.quantiles import Quantiles, Scores, moves_of
from edge_pred.uncertainty.radii import Radii, rising
from edge_pred.uncertainty.scale import ONE_SAMPLE, WALKING

# Of n walkers, each may lower a log factor by 1 / n, with n held within these. Fewer than the
# first shrink no radius below the stored one, and no number shrinks it below this share of that.
FEW_WALKERS, MANY_WALKERS, LEAST_FACTOR = 4, 20, 0.4
# A person's own n rises by one for so many errors, so whoever paces for long ends with no say.
ERRORS_PER_VISIT = 20
# The account of all who pass for walkers but never walked steadily, as seated people's noise does.
SHARED = 0


class Accounts(NamedTuple):
    lowered: Singles4  # (accounts, kinds, knots, levels), on balance
    steady_errors: Indices2  # (accounts, knots)
    walkers: Indices1  # (knots,): how many people have had such errors, also those who have left


class OnlineCalibration:
    def __init__(self, stored: Radii, steps: Indices1) -> None:
        self._quantiles = Quantiles.of(stored, steps)
        self._account_of: dict[int, int] = {}
        self._accounts = self._empty_accounts(1, np.zeros(len(steps), np.int64))

    def update(self, scores: Scores, tracker: Tracker) -> Radii:
        """The radii by kind, after these errors."""
        if len(self._account_of) + len(scores) >= len(self._accounts.lowered):
            self._make_room(len(scores), tracker)
        known = self._account_of
        owners = [known.setdefault(track, len(known) + 1) for track in scores["track"].tolist()]
        table_m = _updated_m(self._quantiles, self._accounts, np.array(owners, np.int64), scores)
        return Radii(self._quantiles.levels, table_m)

    def _make_room(self, more: int, tracker: Tracker) -> None:
        """Close the accounts of tracks that have ended."""
        tracks = np.array([*self._account_of], np.int64)
        is_alive = np.isfinite(tracker.first_seen_s(tracks))
        self._account_of = {track: row for row, track in enumerate(tracks[is_alive].tolist(), 1)}
        old, kept = self._accounts, np.append(True, is_alive).nonzero()[0]
        self._accounts = self._empty_accounts(2 * len(kept) + more, old.walkers)
        self._accounts.lowered[: len(kept)] = old.lowered[kept]
        self._accounts.steady_errors[: len(kept)] = old.steady_errors[kept]

    def _empty_accounts(self, count: int, walkers: Indices1) -> Accounts:
        lowered = np.zeros((count, *self._quantiles.log_factors.shape), np.float32)
        return Accounts(lowered, np.zeros((count, len(walkers)), np.int64), walkers)


@kernel
def _updated_m(
    quantiles: Quantiles, accounts: Accounts, owners: Indices1, scores: Scores
) -> Floats3:
    counts = np.zeros(quantiles.log_factors.shape[:2], np.int64)
    for row, score in enumerate(scores):
        counts[score.kind, score.knot] += 1
        if score.kind == STEADY:
            accounts.walkers[score.knot] += not accounts.steady_errors[owners[row], score.knot]
            accounts.steady_errors[owners[row], score.knot] += 1
    moves, log_factors = moves_of(quantiles, scores), quantiles.log_factors
    raised, shared = np.zeros(log_factors.shape), np.zeros(log_factors.shape[1:])
    for row, score in enumerate(scores):
        if score.kind == WALKING and not accounts.steady_errors[owners[row]].any():
            owners[row] = SHARED
        for level, move in enumerate(moves[row]):
            if owners[row] == SHARED:
                shared[score.knot, level] += move
            else:
                raised[score.kind, score.knot, level] += max(move, 0.0)
    for row, score in enumerate(scores):
        if owners[row] != SHARED:
            cell = score.kind, score.knot
            is_alone = counts[cell] == 1
            _move(log_factors[cell], moves[row], accounts, owners[row], cell, raised, is_alone)
    for knot in range(len(shared)):
        cell = WALKING, knot
        _move(log_factors[cell], shared[knot], accounts, SHARED, cell, raised, False)
    flat = log_factors.ravel()
    for one, log_factor in enumerate(flat):
        flat[one] = max(log_factor, math.log(LEAST_FACTOR))
    return _table_m(quantiles, accounts.walkers)


@leaf
def _move(
    log_factors: Floats1,
    move: Floats1,
    accounts: Accounts,
    owner: int,
    cell: tuple[int, int],
    raised: Floats3,
    is_alone: bool,
) -> None:
    """As far as the owner's account allows. `raised` is by everyone, in this update."""
    kind, knot = cell
    lowered = accounts.lowered[owner, kind, knot]
    visits = accounts.steady_errors[owner, knot] / ERRORS_PER_VISIT
    limit = 1 / (min(max(accounts.walkers[knot], FEW_WALKERS), MANY_WALKERS) + visits)
    for level in range(len(move)):
        # Some of what others raise is credited. Else chance alone would take everyone in a crowd
        # to the limit, and the radii would cover too much.
        by_others = max(raised[kind, knot, level] - max(move[level], 0.0), 0.0)
        own = lowered[level] - min(max(lowered[level], 0.0), by_others / (FEW_WALKERS + visits))
        # What is past the limit is paid back, but not by a whole crowd at once.
        granted = max(move[level], own - limit if is_alone else min(own - limit, 0.0))
        lowered[level] = own - granted
        log_factors[level] += granted


@inner
def _table_m(quantiles: Quantiles, walkers: Indices1) -> Floats3:
    """(kinds, levels, steps), rising with the level and the step."""
    steps, table_m = quantiles.steps, quantiles.stored_m.copy()
    for kind, level in np.ndindex(table_m.shape[:2]):
        before, before_step = 0.0, -1
        for knot, knot_step in enumerate(steps):
            factor = math.exp(quantiles.log_factors[kind, knot, level])
            # A later step's first errors come seconds later, so it grows with the one before.
            if not quantiles.squares[kind, knot, level]:
                factor = max(factor, before)
            # Someone who stands, or has just appeared, may walk off however quiet it has been.
            if kind < WALKING or walkers[knot] < FEW_WALKERS:
                factor = max(factor, 1.0)
            for step in range(before_step + 1, knot_step + 1):
                left = (knot_step - step) / (knot_step - before_step)
                table_m[kind, level, step] *= factor + left * (before - factor)
            before, before_step = factor, knot_step
    for level, step in np.ndindex(table_m.shape[1:]):
        radii_m = table_m[:, level, step]
        # Someone who has just appeared may be any walker.
        radii_m[ONE_SAMPLE] = max(radii_m[ONE_SAMPLE], radii_m[WALKING], radii_m[STEADY])
        for kind in range(len(radii_m)):
            radii_m[kind] = max(radii_m[kind], table_m[kind, max(level - 1, 0), step])
    return rising(table_m)
