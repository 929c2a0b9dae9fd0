"""A recording's health: refused if its forecasts would mostly be degraded, and else told."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording
from edge_pred.tracking.reasons import Cause, Reason
from edge_pred.tracking.tracker import Tracker

# Stretches from all over a long recording are enough to tell.
STRETCHES, STAMPS_A_STRETCH = 5, 150
LEAST_DEGRADED, MAX_DEGRADED_SHARE = 3, 0.5


def require_sound(recordings: Iterable[Recording], sampling: Sampling) -> None:
    for recording in recordings:
        _require_sound(recording, sampling)


def _require_sound(recording: Recording, sampling: Sampling) -> None:
    first_rows = np.append(np.unique(recording.stamps_s, return_index=True)[1], len(recording))
    stamps, reasons = len(first_rows) - 1, Counter[str]()
    length = stamps if stamps <= STRETCHES * STAMPS_A_STRETCH else STAMPS_A_STRETCH
    for start in np.unique(np.linspace(0, stamps - length, STRETCHES).astype(int)):
        tracker = Tracker(sampling, Tracking())
        stretch = recording[np.arange(first_rows[start], first_rows[start + length])]
        for measurements in stretch.measurements():
            tracker.update(measurements)
            reason = tracker.health.reason(measurements.stamp_s)
            # Rows with no position are left out, and take nothing from the others.
            is_harmless = reason == Reason(Cause.BAD_POSITIONS) and tracker.health.is_sound
            reasons["" if is_harmless else str(reason or "")] += 1
    sound = reasons.pop("", 0)
    share = reasons.total() / (sound + reasons.total())
    if reasons.total() >= LEAST_DEGRADED and share > MAX_DEGRADED_SHARE:
        raise InputError(
            f"{recording.name} would give degraded forecasts {share:.0%} of the time: "
            f"{reasons.most_common(1)[0][0]}"
        )


def told_of_degraded(
    forecasts: Iterable[Forecast], say: Callable[[str], None]
) -> Iterator[Forecast]:
    """Passes them on. Silence is no fault here, since a recording holds no empty messages."""
    degraded, first = 0, None
    for forecast in forecasts:
        if forecast.cause not in (None, Cause.STALE):
            degraded, first = degraded + 1, first or forecast
        yield forecast
    if first:
        say(
            f"warning: {degraded:,} ticks were degraded, from {first.stamp_s:.1f} s: {first.reason}"
        )
