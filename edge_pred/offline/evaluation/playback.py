"""One stretch of a recording, played to a predictor that has met what came before."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S
from edge_pred.core.types import Floats
from edge_pred.forecast import Forecast
from edge_pred.offline.data.clock import UNIX_S
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule, replay
from edge_pred.predictor import Predictor
from edge_pred.tracking.observation import DetailedObservation, Observation

# By then everyone has left the forecast, also for the slowest tracker.
FORGOTTEN_S = 4.0


@dataclass(frozen=True)
class Playback:
    recording: Recording
    ticks_s: Floats  # on the recording's clock

    @classmethod
    def of(cls, recording: Recording, from_s: float, seconds: float) -> "Playback":
        """The ticks are `predict`'s, and go on through a silence, up to the recording's end."""
        first_s, last_s = recording.timeline.span_s
        if not first_s - TICK_S < from_s < last_s + TICK_S:
            raise InputError(
                f"{recording.name} lasts {last_s - first_s:.1f} s, from the stamp "
                f"{stamp_text(first_s)} to {stamp_text(last_s)}, so it has nothing at "
                f"{stamp_text(from_s)}"
            )
        anchor_s = recording.stamps_s[0]
        end = math.ceil((last_s - anchor_s - STAMP_TOLERANCE_S) / TICK_S)
        start = min(round((from_s - anchor_s) / TICK_S), end)
        numbers = np.arange(start, min(start + round(seconds / TICK_S), end + 1))
        return cls(recording, anchor_s + numbers * TICK_S)

    def forecasts(self, predictor: Predictor, warm_up_s: float) -> Iterator[Forecast]:
        """Warms the predictor at once. Each item then costs one tick of the predictor alone."""
        recording, messages_s = self.recording, self.recording.timeline.messages_s
        # With the message before, so that a silence that goes on has its age.
        before = messages_s.searchsorted(self.ticks_s[0] - warm_up_s, "right") - 1
        from_s, to_s = messages_s[max(before, 0)], self.ticks_s[-1] + TICK_S
        messages_s = messages_s[(messages_s >= from_s) & (messages_s < to_s)]
        seen = recording[slice(*recording.stamps_s.searchsorted([from_s, to_s]))]
        nobody = [
            Observation(stamp_s, [], np.empty((0, 2)))
            for stamp_s in np.setdiff1d(messages_s, seen.stamps_s).tolist()
        ]
        # The radii learn from forecasts, so those are made too.
        warm_s = self.ticks_s[0] - TICK_S * np.arange(round(warm_up_s / TICK_S), 0, -1)
        heard_s = np.append(-np.inf, messages_s)[messages_s.searchsorted(warm_s + TICK_S)]
        warm_s = warm_s[warm_s - heard_s < FORGOTTEN_S]
        observations = merge(seen.whole_observations(), nobody, key=attrgetter("stamp_s"))

        def observe(one: Observation | DetailedObservation) -> None:
            # With nobody to place, a missing pose is no mistake for `observe` to warn of.
            if one.ids:
                predictor.observe(*one)
            else:
                predictor.update(Observation(one.stamp_s, [], one.xy).in_world())

        schedule = Schedule(messages_s - STAMP_TOLERANCE_S, np.append(warm_s, self.ticks_s))
        stops_s = replay(observations, observe, schedule)
        forecasts = map(predictor.predict, stops_s)
        for _ in warm_s:
            next(forecasts)
        return forecasts


class Spell(NamedTuple):
    """Ticks in a row that were degraded for one cause."""

    from_s: float
    to_s: float
    reason: str  # the last tick's


def degraded_spells(forecasts: Sequence[Forecast]) -> list[Spell]:
    by_cause = groupby(forecasts, attrgetter("cause"))
    runs = [list(run) for cause, run in by_cause if cause]
    return [Spell(run[0].stamp_s, run[-1].stamp_s, run[-1].reason) for run in runs]


def stamp_text(stamp_s: float) -> str:
    """With its date and time, if it is Unix time."""
    text = f"{round(stamp_s, 2) + 0.0:.2f}"
    if not UNIX_S[0] < stamp_s < UNIX_S[1]:
        return text
    moment = datetime.fromtimestamp(round(stamp_s, 2), timezone.utc)
    return f"{text} ({moment:%Y-%m-%d %H:%M:%S}.{text[-2:]} UTC)"
