"""The place and velocity that a track plainly shows: a line, with one bend if it clearly has one.

The Kalman filter has one bandwidth, so it is both noisier on a straight and later after a start.
"""

import math
from typing import NamedTuple

from edge_pred.core.kernels import leaf, squared
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.core.types import Record
from edge_pred.tracking.kalman import START_SPEED_M_S
from edge_pred.tracking.resample import first_from
from edge_pred.tracking.table import Table

FIT_OVER_S = 1.0 + STAMP_TOLERANCE_S
# A noisy tracker's line is longer, to bring its velocity's error down to this. Else a slow walker's
# direction is in doubt. Between slower samples, a longer line would hide real turns.
WANTED_ERROR_M_S, LONGEST_FIT_S, SLOW_PERIOD_S = 0.02, 2.0 + STAMP_TOLERANCE_S, 0.35
# Since a later bend, the samples say more of the noise than of the velocity.
NEWEST_BEND_S = 0.18
# It bounds the work for a quick tracker.
KNOTS_APART_S = 0.06
# A bend must explain this many variances of the noise, which chance does once in 100,000 times.
BEND_VARIANCES = 25.0
# A bend that explains this many variances less than another has 1/e of its weight. It is twice what
# the noise alone would give, since nobody bends exactly so.
LIKELY_VARIANCES = 4.0
# An acceleration soon ends, which the newest samples cannot show yet. So it is read a little early.
ACCELERATION_LAG_S = 0.03
# A slow tracker's filter takes noise for changes of course, so at least this much is assumed.
SWAY_M_S = 0.1


class Fit(NamedTuple):
    since_s: float  # its oldest sample
    seen_s: float  # and its newest
    point: complex  # then
    velocity_m_s: complex
    error_m_s: float  # the velocity's deviation on each axis


class Line(NamedTuple):
    """Least squares, against time from the newest sample."""

    samples: int
    mean_s: float
    spread_s2: float  # the sum of squares round that
    point: complex
    velocity_m_s: complex
    misfit_m2: float  # the sum of its squared residuals


class Bend(NamedTuple):
    """A term beside the line, or the weighted mean of several."""

    explained_m2: float  # the squared error that the best of them explains
    weight: float  # of all, where that one has 1
    # What it adds to the point, to the velocity, and to its variance for each unit of the noise's.
    moved_m: complex
    turned_m_s: complex
    error_per_s2: float


NO_BEND = Bend(0.0, 1.0, 0j, 0j, 0.0)


@leaf
def fit_course(table: Table, track: Record) -> Fit:
    """The track must have a sample."""
    stamps_s, last = table.stamps_s, track.end - 1
    first = first_from(stamps_s, track.first, max(last - 1, 0), stamps_s[last] - FIT_OVER_S)
    period_s = (stamps_s[last] - stamps_s[first]) / max(last - first, 1)
    noise_m2 = max(track.noise_m2, (SWAY_M_S * period_s) ** 2)
    if period_s < SLOW_PERIOD_S:
        span_s = min((12 * noise_m2 * period_s / WANTED_ERROR_M_S**2) ** (1 / 3), LONGEST_FIT_S)
        first = first_from(stamps_s, track.first, first, stamps_s[last] - span_s)
    while True:
        line = _line(table, first, last, noise_m2)
        # Most tracks are straight, and leave a bend too little to explain.
        may_bend = line.samples > 2 and line.misfit_m2 > BEND_VARIANCES * noise_m2
        bend = _likely_bend(table, first, last, line, noise_m2) if may_bend else NO_BEND
        # Twice what noise leaves. More shows a second bend, which a shorter line leaves out.
        allowed_m2 = (4 * line.samples + BEND_VARIANCES) * noise_m2
        left_m2 = line.misfit_m2 - bend.explained_m2
        if line.samples <= 3 or left_m2 <= allowed_m2:
            break
        first += max(line.samples // 3, 1)
    # A young track's filter has not learned all of its noise yet, but what is left shows it.
    clear_m2 = BEND_VARIANCES * max(noise_m2, left_m2 / (2 * max(line.samples - 3, 1)))
    # It fades in, so that a velocity does not leap as a bend becomes clear.
    share = 1 - (clear_m2 / max(bend.explained_m2, clear_m2)) ** 3
    return Fit(
        stamps_s[first],
        stamps_s[last],
        line.point + share * bend.moved_m,
        line.velocity_m_s + share * bend.turned_m_s,
        math.sqrt(noise_m2 * (1 / line.spread_s2 + share**2 * bend.error_per_s2)),
    )


@leaf
def _line(table: Table, first: int, last: int, noise_m2: float) -> Line:
    sum_s, sum_s2, sum_m, sum_m2, sum_m_s, count = 0.0, 0.0, 0j, 0.0, 0j, last + 1 - first
    for sample in range(first, last):
        at_s = table.stamps_s[sample] - table.stamps_s[last]
        off_m = table.points[sample] - table.points[last]
        sum_s, sum_s2 = sum_s + at_s, sum_s2 + at_s * at_s
        sum_m, sum_m2, sum_m_s = sum_m + off_m, sum_m2 + squared(off_m), sum_m_s + off_m * at_s
    mean_s = sum_s / count
    # The prior keeps noise between two close stamps from passing for a great speed.
    spread_s2 = max(sum_s2 - mean_s * sum_s, noise_m2 / START_SPEED_M_S**2)
    velocity_m_s = (sum_m_s - mean_s * sum_m) * (1 / spread_s2)
    point = table.points[last] + sum_m * (1 / count) - velocity_m_s * mean_s
    misfit_m2 = sum_m2 - squared(sum_m) / count - squared(velocity_m_s) * spread_s2
    return Line(count, mean_s, spread_s2, point, velocity_m_s, misfit_m2)


@leaf
def _likely_bend(table: Table, first: int, last: int, line: Line, noise_m2: float) -> Bend:
    """The mean of a corner at each sample, and an even acceleration from there, by likelihood.

    Several fit about as well, and the best alone would be the noise's choice.
    """
    mean, next_s = NO_BEND, -NEWEST_BEND_S
    # Over the samples after the knot, the sums of t^n, and of their residuals times t^n.
    t0 = t1 = t2 = t3 = t4 = 0.0
    r0 = r1 = r2 = 0j
    for knot in range(last, first - 1, -1):
        k = table.stamps_s[knot] - table.stamps_s[last]
        if k <= next_s:
            next_s = k - KNOTS_APART_S
            # The same sums of h^n, where h = t - k.
            h1, h2 = t1 - k * t0, t2 - k * (2 * t1 - k * t0)
            h3 = t3 - k * (3 * t2 - k * (3 * t1 - k * t0))
            h4 = t4 - k * (4 * t3 - k * (6 * t2 - k * (4 * t1 - k * t0)))
            if knot > first:
                corner = _bend(line, h1, h2 + k * h1, h2, r1 - k * r0, -k, 1.0)
                mean = _mean_bend(mean, corner, noise_m2)
            # With few samples it fits as a corner does, and claims twice the change.
            if t0 > 2:
                along_m, slope = r2 - k * (2 * r1 - k * r0), -2 * (k + ACCELERATION_LAG_S)
                curve = _bend(line, h2, h3 + k * h2, h4, along_m, k * k, slope)
                mean = _mean_bend(mean, curve, noise_m2)
        residual_m = table.points[knot] - line.point - line.velocity_m_s * k
        t0, t1, t2, t3, t4 = t0 + 1, t1 + k, t2 + k * k, t3 + k * k * k, t4 + k * k * k * k
        r0, r1, r2 = r0 + residual_m, r1 + residual_m * k, r2 + residual_m * (k * k)
    return mean


@leaf
def _mean_bend(one: Bend, other: Bend, noise_m2: float) -> Bend:
    best, rest = (one, other) if one.explained_m2 >= other.explained_m2 else (other, one)
    behind = (best.explained_m2 - rest.explained_m2) / (LIKELY_VARIANCES * noise_m2)
    weight = rest.weight * math.exp(-behind)
    share = weight / (best.weight + weight)
    return Bend(
        best.explained_m2,
        best.weight + weight,
        best.moved_m + share * (rest.moved_m - best.moved_m),
        best.turned_m_s + share * (rest.turned_m_s - best.turned_m_s),
        best.error_per_s2 + share * (rest.error_per_s2 - best.error_per_s2),
    )


@leaf
def _bend(
    line: Line,
    total: float,
    by_time: float,
    by_itself: float,
    by_residual: complex,
    value: float,
    slope: float,
) -> Bend:
    """From its sums over the samples, and its newest value and slope."""
    mean, moment = total / line.samples, by_time - line.mean_s * total
    trend = moment / line.spread_s2
    inverse = 1 / max(by_itself - mean * total - trend * moment, 1e-9)
    size = by_residual * inverse
    return Bend(
        squared(by_residual) * inverse,
        1.0,
        size * (value - mean + trend * line.mean_s),
        size * (slope - trend),
        (slope - trend) ** 2 * inverse,
    )
