"""Messages in, one forecast a tick out, and an honest status with it."""

import math
from collections import Counter
from contextlib import suppress

import numpy as np

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY
from edge_pred.core.errors import EdgePredError, InputError
from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import Pose
from edge_pred.intake.adapters import Detections, frame_name
from edge_pred.intake.frames import Frames, NoTransformError
from edge_pred.intake.stream import Intake, Placed
from edge_pred.runtime.predictor import Predictor
from edge_pred.serving.outcome import Outcome, Status
from edge_pred.serving.parameters import Parameters
from edge_pred.site.venues import Venues
from edge_pred.tracking.history import MAX_LATE_S

# These two stay under MAX_LATE_S together, beyond which the predictor refuses to look back.
MAX_AHEAD_S, CLOCK_STEP_S = 0.5, 0.25
STALE_S, LONG_WAIT_S, BAD_POSITIONS_S = 0.5, 0.25, 0.35
FAULT_LASTS_S = 1.0
BAD_POSITIONS = "positions keep being (0, 0, 0), not finite or impossible. Are these 3D boxes?"
# The message's float32 has steps of 1.6 cm from here on.
MAX_PUBLISHED_M = 2.0**17


class Service:
    """Every `now_s` is the robot's clock. Call it from one thread."""

    def __init__(
        self, parameters: Parameters, predictor: Predictor, venues: Venues | None = None
    ) -> None:
        self._venues = venues
        self.parameters, self.predictor, self.frames = parameters, predictor, Frames()
        self.intake = Intake(
            self.frames,
            parameters.fixed_frame,
            parameters.labels,
            parameters.min_score,
            parameters.transform_wait_s,
            parameters.robot_frame,
        )
        self.events: Counter[str] = Counter()
        self.input_age_s = math.inf  # of the newest usable message, at the last tick
        self.stamp_offset_s = math.nan  # the last message's stamp, less the clock
        self.transform_hint = ""  # what the node knows about where TF is
        self._timeout_s = min(parameters.input_timeout_s, parameters.keep_s)
        self._clock_s, self._ticked_s = -math.inf, math.inf
        self._bad_positions, self._all_placed_s = 0, math.inf
        self._forget()

    @property
    def counts(self) -> Counter[str]:
        """Dropped samples by cause, and other events, since the start."""
        dropped = Counter({f"dropped_{cause}": n for cause, n in self.intake.dropped.items()})
        return dropped + self.events + Counter(vars(self.predictor.counts))

    def add_detections(self, detections: Detections, now_s: float) -> None:
        self._follow_clock(now_s)
        self.stamp_offset_s = offset_s = detections.stamp_s - now_s
        try:
            if not -self._timeout_s <= offset_s <= MAX_AHEAD_S:
                self.intake.dropped["wrong_stamp"] += len(detections.found)
                raise InputError(_offset_text(detections.stamp_s, offset_s))
            self.intake.add(detections, now_s)
        except InputError as error:
            self.fault(str(error), now_s)
        self._observe(now_s)
        self._watch_positions(now_s)

    def fault(self, reason: str, now_s: float) -> None:
        """Something was lost, which degrades the status for a while."""
        self._fault, self._fault_until_s = reason, now_s + FAULT_LASTS_S

    def tick(self, now_s: float, topic_problem: str = "") -> Outcome:
        self._follow_clock(now_s)
        self.events["missed_ticks"] += max(
            round((now_s - min(self._ticked_s, now_s)) / TICK_S) - 1, 0
        )
        self._ticked_s = now_s
        self._observe(now_s)
        self.input_age_s = now_s - self._newest_s
        loss = self._loss(now_s) or topic_problem
        if self.input_age_s > self._timeout_s:
            heard = f"the tracker has been silent for {self.input_age_s:.1f} s"
            never = "no message from the tracker yet"
            return self.without_input(
                now_s, loss or (never if math.isinf(self._newest_s) else heard)
            )
        unplaced_venues = self._place_venues()
        try:
            forecast = self.predictor.predict(now_s)
            radii_m = forecast.radius(self.parameters.radius_probability)
        except EdgePredError as error:
            return self.without_input(now_s, f"the forecast failed: {error}")
        reason = loss or self._weakness(forecast.backend) or unplaced_venues
        return Outcome(
            now_s,
            Status.DEGRADED if reason else Status.OK,
            reason,
            forecast.times_s,
            forecast.paths,
            forecast.probabilities,
            radii_m,
            forecast.age_s,
            [str(person) for person in forecast.ids],
            self._robot_pose(),
        )

    def without_input(self, now_s: float, reason: str) -> Outcome:
        manifest = self.predictor.manifest
        times_s = manifest.sampling.future_offsets_s
        return Outcome.without_input(now_s, reason, times_s, manifest.paths)

    def unmatched_labels(self) -> str:
        """Empty unless every detection so far has been left out for its label."""
        selection = self.intake.selection
        if selection.has_seen_people or not selection.other_labels:
            return ""
        seen, wanted = (
            ", ".join(sorted(labels)) for labels in (selection.other_labels, self.parameters.labels)
        )
        return f"no people so far: the labels seen are {seen}, and the parameter labels is {wanted}"

    def _forget(self) -> None:
        self.events.update(vars(self.predictor.counts))
        self.predictor.reset()
        self._newest_s, self._ticked_s = -math.inf, math.inf
        self._posed: tuple[float, Pose] | None = None
        self._fault, self._fault_until_s = "", -math.inf

    def _follow_clock(self, now_s: float) -> None:
        if now_s < self._clock_s - CLOCK_STEP_S:
            self._forget()
            self.intake.forget(now_s + CLOCK_STEP_S)
            self.events["resets_by_time"] += 1
            self._clock_s = now_s
        self._clock_s = max(self._clock_s, now_s)

    def _observe(self, now_s: float) -> None:
        lost = self.intake.dropped["no_transform"]
        for placed in self.intake.place(now_s):
            try:
                self._check(placed, now_s)
                self.predictor.observe(placed.stamp_s, placed.ids, placed.xy_fixed)
                self._newest_s = max(self._newest_s, placed.stamp_s)
            except InputError as error:
                self.intake.dropped["refused"] += len(placed.ids)
                self.fault(str(error), now_s)
        if self.intake.dropped["no_transform"] > lost:
            self.fault(self._missing_transform(), now_s)

    def _check(self, placed: Placed, now_s: float) -> None:
        if placed.stamp_s < self._newest_s - MAX_LATE_S:
            raise InputError(f"a message came over {MAX_LATE_S:g} s after a newer one")
        if len(placed.ids) and np.abs(placed.xy_fixed).max(axis=1).min() > MAX_PUBLISHED_M:
            raise InputError(
                f"people are over {MAX_PUBLISHED_M / 1e3:.0f} km from the origin of "
                f"{self.intake.fixed_frame}. Set fixed_frame to a local frame"
            )
        if (pose := placed.robot_pose) is None or (self._posed and placed.stamp_s < self._posed[0]):
            return
        if self._posed and self.predictor.tracking.pose_jumped(
            self._posed[1], pose, placed.stamp_s - self._posed[0]
        ):
            self._forget()
            self.events["resets_by_pose"] += 1
            self.fault("the robot's pose jumped, so all histories start again", now_s)
        self._posed = (placed.stamp_s, pose)

    def _watch_positions(self, now_s: float) -> None:
        """One bad sample harms nobody, but a run of them hides a person, often the nearest."""
        dropped = self.intake.dropped
        bad = dropped["non_finite"] + dropped["at_origin"] + self.predictor.counts.dropped
        was_bad, self._bad_positions = bad > self._bad_positions, bad
        if not was_bad:
            self._all_placed_s = now_s
        self._all_placed_s = min(self._all_placed_s, now_s)
        if now_s - self._all_placed_s > BAD_POSITIONS_S:
            self.fault(BAD_POSITIONS, now_s)

    def _missing_transform(self) -> str:
        return ". ".join(filter(None, [self.intake.missing_transform, self.transform_hint]))

    def _loss(self, now_s: float) -> str:
        """Why people may be missing from the forecast."""
        if now_s < self._fault_until_s:
            return self._fault
        since_s = self.intake.waiting_since_s
        is_long = since_s is not None and now_s - since_s > LONG_WAIT_S
        return self._missing_transform() if is_long else ""

    def _weakness(self, backend: str) -> str:
        if self.input_age_s > STALE_S:
            return f"the newest input is {self.input_age_s:.1f} s old"
        if backend == CONSTANT_VELOCITY != self.predictor.manifest.model:
            return "the network failed, and constant velocity answered"
        return self.unmatched_labels() if self.intake.selection.may_hide_people else ""

    def _place_venues(self) -> str:
        """Odometry drifts, so they move at every tick. Returns why they could not."""
        if self._venues is None:
            return ""
        try:
            pose = self.frames.pose(self.intake.fixed_frame, frame_name(self._venues.frame), None)
        except NoTransformError as error:
            self.predictor.set_venues(None)
            return f"the venues are left out, since {error}"
        self.predictor.set_venues(self._venues.moved(pose))
        return ""

    def _robot_pose(self) -> Pose | None:
        with suppress(NoTransformError):
            return self.frames.pose(self.intake.fixed_frame, self.intake.robot_frame, None)
        return self._posed[1] if self._posed else None


def _offset_text(stamp_s: float, offset_s: float) -> str:
    side = "ahead of" if offset_s > 0 else "behind"
    offset = f"{abs(offset_s):.3f} s {side} the node's clock"
    if not stamp_s:
        return f"the tracker's stamps are zero, {offset}. It must stamp its messages"
    return f"the tracker's stamps are {offset}. Synchronise the clocks, or check use_sim_time"
