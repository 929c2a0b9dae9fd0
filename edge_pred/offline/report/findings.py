"""All that the page tells, found in one replay of each recording."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, Manifest
from edge_pred.core.transforms import as_points
from edge_pred.forecast import Forecast
from edge_pred.memory.file import StoredMemory
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.windows import Due
from edge_pred.offline.evaluation.horizons import (
    MOVING_M_S,
    Errors,
    Horizons,
    HorizonScore,
    horizon_scores,
)
from edge_pred.offline.evaluation.protocol import baseline_for
from edge_pred.offline.report.faults import SAME_WITHIN_S, FaultLog, clock_steps, jumps, late_spells
from edge_pred.offline.report.health import Health
from edge_pred.offline.report.moments import LISTED, Moment, shortlist
from edge_pred.offline.report.passes import close_passes, foreseen
from edge_pred.predictor import Predictor
from edge_pred.tracking.reasons import Cause


@dataclass
class Findings:
    health: Health
    model: str  # its name among the scores
    manifest: Manifest
    nobody: list[str] = field(default_factory=list)  # why some recordings gave no people
    learned_from: list[str] = field(default_factory=list)  # the recordings that --memory holds
    warnings: list[str] = field(default_factory=list)
    scores: dict[str, list[HorizonScore]] = field(default_factory=dict)
    walkers: int = 0  # the ids that were scored at the middle horizon while they moved
    passes: list[Moment] = field(default_factory=list)
    faults: list[Moment] = field(default_factory=list)
    misses: list[Moment] = field(default_factory=list)
    spells: list[list[tuple[float, float, Cause]]] = field(default_factory=list)  # by recording
    counts: Counter[str] = field(default_factory=Counter)
    memory: StoredMemory | None = None  # as the largest recording left it

    @property
    def largest(self) -> int:
        """Which recording the pictures of the site are of, since each may have its own frame."""
        return int(np.argmax([len(one) for one in self.health.recordings]))

    @property
    def degraded_s(self) -> dict[Cause, float]:
        """By cause, the longest first."""
        totals_s: dict[Cause, float] = {}
        for from_s, to_s, cause in (one for own in self.spells for one in own):
            totals_s[cause] = totals_s.get(cause, 0) + to_s - from_s
        return dict(sorted(totals_s.items(), key=lambda pair: -pair[1]))

    def replay(self, predictor: Predictor, recordings: Iterable[Recording]) -> None:
        """`recordings` are the health's, in order."""
        sampling, parts = predictor.manifest.sampling, dict[str, list[Errors]]()
        straight = baseline_for(sampling)
        for recording in recordings:
            horizons = Horizons(recording, sampling)
            found = {self.model: self._watched(recording, horizons, predictor)}
            if self.model != CONSTANT_VELOCITY:
                found[CONSTANT_VELOCITY] = horizons.of_predictor(straight)
            for name, errors in (found | horizons.of_baselines()).items():
                parts.setdefault(name, []).append(errors)
            middle = len(horizons.times_s) // 2
            moving = horizons.moved_m[:, middle] >= MOVING_M_S * horizons.times_s[middle]
            self.walkers += len(np.unique(horizons.windows.tracks[moving]))
        self.scores = {name: horizon_scores(own, horizons.times_s) for name, own in parts.items()}

    def _watched(self, recording: Recording, horizons: Horizons, predictor: Predictor) -> Errors:
        # More passes than are listed, since some may turn out to be a frozen tracker's.
        passes = shortlist(close_passes(recording), 4 * LISTED)
        before = self.health.recordings[len(self.spells) - 1] if self.spells else None
        faults = shortlist(
            [*late_spells(recording), *clock_steps(before, recording), *jumps(recording)]
        )
        waiting = deque(sorted([*passes, *faults], key=lambda one: one.shown_s))
        log = FaultLog(recording)

        def watch(forecast: Forecast, scored: tuple[Due, Errors] | None) -> None:
            log.add(forecast, predictor.counts)
            for one in waiting:
                one.forecast = forecast
            while waiting and waiting[0].shown_s <= forecast.stamp_s:
                waiting.popleft()
            if scored:
                self._note_miss(recording, horizons.times_s, forecast, *scored)

        errors = horizons.of_predictor(predictor, watch)
        log.end()
        for one in passes:
            one.text += foreseen(one) if predictor.manifest.radii else ""
            _doubt_if_frozen(one, log.spells)
        self.passes = shortlist([*self.passes, *passes])
        self.faults = shortlist([*self.faults, *faults, *log.moments])
        self.counts += Counter(vars(predictor.counts))
        if predictor.manifest.sampling.pieces and len(self.spells) == self.largest:
            self.memory = predictor.remembered(recording.frame)
        self.spells.append(log.spells)
        return errors

    def _note_miss(
        self,
        recording: Recording,
        times_s: np.ndarray,
        forecast: Forecast,
        due: Due,
        errors: Errors,
    ) -> None:
        """By how far outside the radius, since a planner is hurt where the forecast was sure."""
        beyond_m = np.nan_to_num(errors.off_m - np.nan_to_num(errors.radii_m))
        row, column = cell = np.unravel_index(beyond_m.argmax(), beyond_m.shape)
        if beyond_m[cell] <= (self.misses[-1].rank[0] if len(self.misses) == LISTED else 0):
            return
        person, time_s = recording.ids[due.tracks[row]], float(times_s[column])
        places = np.append(due.now_world[row], due.future_world[row])
        if person not in forecast.ids:
            text = "There was no forecast of them, since their positions had been dropped."
        else:
            places = np.append(places, as_points(forecast.paths[forecast.ids.index(person), 0]))
            text = f"They went {errors.moved_m[cell]:.1f} m in that time."
            if not np.isnan(radius_m := errors.radii_m[cell]):
                text += f" The 90% radius was {radius_m:.1f} m."
        text += " The forecast was marked as degraded." if forecast.cause else ""
        title = f"Id {person} ended {errors.off_m[cell]:.1f} m from the {time_s:g} s forecast"
        span_s, places = (forecast.stamp_s, forecast.stamp_s + time_s), places[~np.isnan(places)]
        rank = (float(beyond_m[cell]),)
        miss = Moment(recording, rank, *span_s, title, text, span_s[0], person, places, forecast)
        self.misses = shortlist([*self.misses, miss])


def _doubt_if_frozen(moment: Moment, spells: Sequence[tuple[float, float, Cause]]) -> None:
    """A robot drives through the people whom a frozen tracker has left behind."""
    for from_s, to_s, cause in spells:
        if cause is Cause.FROZEN and from_s - SAME_WITHIN_S / 2 <= moment.from_s <= to_s:
            moment.rank = (-1, *moment.rank[1:])
            moment.text += " The tracker was frozen then, so they may have been elsewhere."
            return
