"""The tick. The robot, replay, training, `learn` and `drive` all run this one pipeline."""

from functools import partial
from time import perf_counter

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, Manifest
from edge_pred.backends.constant_velocity import last_resort_radii
from edge_pred.backends.failover import Failover
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.features.decoding import decode
from edge_pred.features.encoding import Encoded, encode
from edge_pred.features.inputs import TRACKS
from edge_pred.features.newcomers import guess_ways
from edge_pred.features.runners import straighten
from edge_pred.forecast import Forecast
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.grid import Memory
from edge_pred.planning.floor import VX, courses_at
from edge_pred.site.site import Site
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.people import People
from edge_pred.tracking.reasons import Cause, Reason
from edge_pred.tracking.tracker import Tracker
from edge_pred.uncertainty.forecast_radii import radius_m
from edge_pred.uncertainty.manoeuvres import by_kind
from edge_pred.uncertainty.scorer import ForecastScorer
from edge_pred.unseen.view import ALL_ROUND, View
from edge_pred.unseen.watch import Watch


class Pipeline:
    """It takes checked input from one thread. With no `model` it goes as far as `encode`."""

    def __init__(
        self,
        sampling: Sampling,
        tracking: Tracking,
        adapt: bool = True,
        memory: StoredMemory | None = None,
        model: Manifest | None = None,
        view: View = ALL_ROUND,
    ) -> None:
        self._view, self._adapts = view, adapt
        self._sampling, self._tracking, self._model = sampling, tracking, model
        self._times_s = sampling.future_offsets_s
        spare_radii = last_resort_radii(model) if model else None
        self._last_resort_radii = spare_radii and by_kind(spare_radii)
        self.site = Site(sampling, memory, adapt, partial(_new_scorer, model, sampling, adapt))
        self._forget_people()

    @property
    def scorer(self) -> ForecastScorer | None:
        """Each floor has its own, since the errors depend on what is known of it."""
        return self.site.floors.current.scorer

    def _forget_people(self) -> None:
        sampling, model = self._sampling, self._model
        self.tracker = Tracker(sampling, self._tracking, warns=model is not None)
        self._watch, self._dropped_reported = Watch(self._view), 0

    def observe(self, measurements: Measurements) -> None:
        events = self.tracker.update(measurements)
        self.site.observed(self.tracker, events)
        if self._watch.is_due(self.tracker, events):
            learner = self.site.usable_memory if self._adapts and events.is_sound else None
            self._watch.look(self.tracker, self.site.placed_walls, learner)
        if scorer := self.scorer:
            scorer.observed(self.tracker, events)

    def encode(self, now_s: float) -> tuple[People, Encoded]:
        """From the positions alone, which is what networks learn from."""
        people = self.tracker.people(now_s)
        return people, self._encoded(people)

    def _encoded(self, people: People) -> Encoded:
        return encode(people, self._sampling, self.site.venues, self.site.usable_memory)

    def forecast(
        self, now_s: float, network: Failover, started_s: float, observing_s: float
    ) -> Forecast:
        """Its latency counts from `started_s`, and its first stage has taken `observing_s`."""
        observed_s, period_s, site = perf_counter(), self._sampling.period_s, self.site
        people = self.tracker.people(now_s)
        moving, told_errors_m_s = self.tracker.with_velocities(people)
        encoded = self._encoded(moving)
        if site.venues:
            site.venue_misfit.judge(site.venues, encoded.origins_world)
        encoded_s = perf_counter()
        paths_own, probabilities_own, backend = network.run(encoded.inputs)
        ran_s = perf_counter()
        if backend.name != CONSTANT_VELOCITY:
            straighten(paths_own, encoded.inputs[TRACKS], period_s)
        paths, probabilities, age_s, age_steps = decode(
            paths_own,
            probabilities_own,
            encoded.origins_world,
            encoded.headings_world,
            people.last_seen_s,
            now_s,
            period_s,
        )
        courses = starts = shifts_m = guessed_m = None
        memory = site.usable_memory
        if guesses := guess_ways(moving, memory, paths, probabilities, now_s, period_s):
            people = people._replace(courses=guesses.courses)
        if site.pose and site.walls.has_map:
            courses = courses_at(people.courses, now_s)
            positions = courses[: len(paths), :VX].copy()
            starts, shifts_m = site.walls.keep_out(people, positions, paths, site.pose)
        if guesses:
            guessed_m = guesses.widening_m(paths, shifts_m)

        scorer, reason = self.scorer, self.tracker.health.reason(now_s)
        radii = scorer.radii if scorer else None
        if has_failed := backend.name == CONSTANT_VELOCITY != network.manifest.model:
            radii, reason = self._last_resort_radii, reason or Reason(Cause.NETWORK_FAILED)
        inference = (encoded.inputs[TRACKS], paths_own, probabilities_own, period_s)
        if scorer and not has_failed and (not reason or self.tracker.health.is_sound_at(now_s)):
            scorer.forecast(people, encoded, inference, age_steps, shifts_m, told_errors_m_s)
        reported, self._dropped_reported = self._dropped_reported, self.tracker.dropped
        ended_s = perf_counter()
        return Forecast(
            ids=people.ids,
            paths=paths,
            probabilities=probabilities,
            stamp_s=now_s,
            times_s=self._times_s.copy(),
            age_s=age_s,
            backend=backend.name,
            precision=backend.precision,
            latency_ms=(ended_s - started_s) * 1e3,
            stage_ms={
                "observe": observing_s * 1e3,
                "encode": (encoded_s - observed_s) * 1e3,
                "network": (ran_s - encoded_s) * 1e3,
                "decode": (ended_s - ran_s) * 1e3,
            },
            dropped_samples=self._dropped_reported - reported,
            reason=str(reason or ""),
            cause=reason.cause if reason else None,
            _radius_m=partial(
                radius_m, radii, inference, age_steps, people.doubts_m, shifts_m, told_errors_m_s
            ),
            _people=people,
            _surroundings=self._watch.surroundings(self.tracker, site.placed_walls, memory),
            _starts=starts,
            _known_courses=courses,
            _guessed_m=guessed_m,
        )

    def reset(self, memory: Memory | None = None) -> None:
        """Forget all that was learned. The site goes on from `memory`, or else as it was loaded."""
        self._forget_people()
        self.site.reset(memory)


def _new_scorer(model: Manifest | None, sampling: Sampling, adapt: bool) -> ForecastScorer | None:
    return ForecastScorer(model.radii, sampling, adapt) if model and model.radii else None
