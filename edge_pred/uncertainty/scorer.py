"""The forecast scorer: past forecasts against their future, for the coverage and for the radii."""

import math
from typing import Annotated

import numpy as np

from edge_pred.core.kernels import kernel, length
from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.core.types import (
    Floats,
    Floats1,
    Floats2,
    Floats3,
    Indices1,
    Layout,
    Points,
    Points1,
    Points2,
    Singles2,
    Singles4,
    record_type,
)
from edge_pred.features.encoding import Encoded
from edge_pred.features.series import at_step
from edge_pred.localisation.keyframes import BRIDGED_PERIODS
from edge_pred.tracking.events import Events
from edge_pred.tracking.people import People
from edge_pred.tracking.tracker import Tracker
from edge_pred.uncertainty.forecast_radii import NO_SHIFTS, Inference, scaled_m
from edge_pred.uncertainty.manoeuvres import by_kind, scale_of
from edge_pred.uncertainty.online import OnlineCalibration
from edge_pred.uncertainty.quantiles import SCORE, Scores
from edge_pred.uncertainty.radii import COVERAGE_LEVEL, Radii, at_level, shown_steps
from edge_pred.uncertainty.scale import empty_history

# Forecasts closer in time than this say much the same.
EVERY_S = 0.5 - STAMP_TOLERANCE_S
# The first few errors, all of near steps, say too little of a site.
WARM_UP_ROUNDS = 8
# The coverage is of about this many of the latest errors.
MEMORY_ERRORS = 1000
# One step of one person's forecast, with its `Scale`. Its knot says which of the scored steps.
PENDING = record_type(
    track=int,
    knot=int,
    kind=int,
    own=float,
    if_steady=float,
    made_s=float,
    due_s=float,
    radius_m=float,
    point_world=complex,  # on the network's path
    shift_m=complex,  # how far the walls moved it
)
Pending = Annotated[np.ndarray, Layout(PENDING, 1)]


class ForecastScorer:
    """It works in rounds of the tracker's time, so that frequent forecasts cost no more."""

    def __init__(self, stored: Radii, sampling: Sampling, adapt: bool) -> None:
        self.radii = by_kind(stored)  # replaced and never changed, since forecasts hold on to it
        self._sampling = sampling
        # The first step is scored too: its error is the tracker's noise, more than the site's.
        self._steps = np.unique([0, *shown_steps(sampling.future_steps)])
        self._calibration = OnlineCalibration(self.radii, self._steps) if adapt else None
        self._scored, self._inside = np.zeros(len(self._steps)), np.zeros(len(self._steps))
        self._pending = np.empty(0, PENDING)
        self._rounds, self._round_s, self._wants_forecast = 0, -math.inf, False

    @property
    def coverage(self) -> dict[float, float]:
        steps = shown_steps(self._sampling.future_steps)
        shares = self._inside / np.where(self._scored, self._scored, np.nan)
        times_s, shares = (
            self._sampling.future_offsets_s[steps],
            shares[self._steps.searchsorted(steps)],
        )
        return dict(zip(times_s.tolist(), shares.tolist(), strict=True))

    def observed(self, tracker: Tracker, events: Events) -> None:
        """Some observations start a round, which scores all that is due."""
        if events.was_reset or not events.is_sound:
            # What comes next is no fair judge of the forecasts that wait.
            self._pending = np.empty(0, PENDING)
            self._round_s, self._wants_forecast = -math.inf, False
        elif tracker.newest_stamp_s - self._round_s >= EVERY_S:
            self._round_s, self._wants_forecast = tracker.newest_stamp_s, True
            self._rounds += 1
            if len(self._pending):
                self._score(tracker)

    def forecast(
        self,
        people: People,
        encoded: Encoded,
        inference: Inference,
        age_steps: Floats,
        shifts_m: Points | None,
        told_errors_m_s: Floats | None = None,
    ) -> None:
        """After each sound forecast. The first of each round is kept, to be scored."""
        if self._wants_forecast:
            self._wants_forecast, seen_s = False, people.last_seen_s
            if told_errors_m_s is not None:
                # The error of a back-filled history says nothing of a real one's.
                seen_s = np.where(told_errors_m_s, -math.inf, seen_s)
            self._pending = _with_forecast(
                self._pending,
                self._steps,
                self._round_s - EVERY_S,
                self.radii.levels,
                self.radii.unit_radii_m,
                people.tracks,
                seen_s,
                encoded.origins_world,
                encoded.headings_world,
                *inference,
                age_steps,
                NO_SHIFTS if shifts_m is None else shifts_m,
            )

    def _score(self, tracker: Tracker) -> None:
        # Waiting for this long also lets outliers be judged, and late messages arrive.
        gap_s = max(self._sampling.max_gap_s, BRIDGED_PERIODS * tracker.health.cadence.period_s)
        first_seen_s = tracker.first_seen_s(self._pending["track"])
        self._pending, due, tracks, due_s = _waiting_and_due(
            self._pending, first_seen_s, self._round_s - tracker.kept_s, self._round_s - gap_s
        )
        scores = _scores(due, tracker.resample(tracks, due_s, gap_s), self._scored, self._inside)
        if self._calibration and len(scores):
            radii = self._calibration.update(scores, tracker)
            if self._rounds > WARM_UP_ROUNDS:
                self.radii = radii


@kernel
def _with_forecast(
    pending: Pending,
    steps: Indices1,
    seen_after_s: float,
    levels: Floats1,
    table_m: Floats3,
    tracks: Indices1,
    last_seen_s: Floats1,
    origins_world: Points1,
    headings_world: Points1,
    inputs: Singles4,
    paths: Singles4,
    probabilities: Singles2,
    period_s: float,
    age_steps: Floats1,
    shifts_m: Points2,
) -> Pending:
    unit_m, history = at_level(levels, table_m, COVERAGE_LEVEL), empty_history(inputs, period_s)
    queue, count = np.empty(len(pending) + len(steps) * len(tracks), PENDING), len(pending)
    for row in range(count):
        queue[row] = pending[row]
    for row, made_s in enumerate(last_seen_s):
        if made_s <= seen_after_s:
            continue
        scale = scale_of(history, inputs[row, 0], paths[row], probabilities[row])
        for knot, step in enumerate(steps):
            new, own = queue[count], complex(paths[row, 0, step, 0], paths[row, 0, step, 1])
            new.track, new.kind, new.knot = tracks[row], scale.kind, knot
            new.made_s, new.due_s = made_s, made_s + (step + 1) * period_s
            new.own, new.if_steady = scale.own, scale.if_steady
            new.radius_m = scaled_m(unit_m, scale, step)
            new.point_world = origins_world[row] + own * headings_world[row]
            # Steps count from the last sighting here, and from the forecast's stamp there.
            new.shift_m = at_step(shifts_m[row], step + 1 - age_steps[row]) if len(shifts_m) else 0
            count += 1
    return queue[:count]


@kernel
def _waiting_and_due(
    pending: Pending, first_seen_s: Floats1, kept_from_s: float, until_s: float
) -> tuple[Pending, Pending, Indices1, Floats2]:
    """Those that wait are moved up in place. The due also come as the tracker is asked for them."""
    due, tracks = np.empty(len(pending), PENDING), np.empty(len(pending), np.int64)
    due_s, waiting, count = np.empty((len(pending), 1)), 0, 0
    for row, one in enumerate(pending):
        # A track that has lost its past has ended, or restarted as somebody else's.
        if first_seen_s[row] > max(one.made_s, kept_from_s):
            continue
        if one.due_s <= until_s + STAMP_TOLERANCE_S:
            due[count], tracks[count], due_s[count, 0] = one, one.track, one.due_s
            count += 1
        else:
            pending[waiting] = one
            waiting += 1
    return pending[:waiting], due[:count], tracks[:count], due_s[:count]


@kernel
def _scores(due: Pending, truth_world: Points2, scored: Floats1, inside: Floats1) -> Scores:
    """Of those who were seen. They are also added to the fading (knots,) counts.

    The radii learn from the network's own errors, since the walls' shift is added to them. The
    counts are of what users were given.
    """
    scores, count, new = np.empty(len(due), SCORE), 0, np.zeros((2, len(scored)))
    for row, one in enumerate(due):
        miss_m = truth_world[row, 0] - one.point_world
        if not math.isnan(miss_m.real):
            score = scores[count]
            score.track, score.kind, score.knot = one.track, one.kind, one.knot
            score.error_m, score.own, score.if_steady = length(miss_m), one.own, one.if_steady
            new[0, one.knot] += 1
            new[1, one.knot] += length(miss_m - one.shift_m) <= one.radius_m + length(one.shift_m)
            count += 1
    for knot in range(len(scored)):
        kept = math.exp(-new[0, knot] / MEMORY_ERRORS)
        scored[knot] = scored[knot] * kept + new[0, knot]
        inside[knot] = inside[knot] * kept + new[1, knot]
    return scores[:count]
