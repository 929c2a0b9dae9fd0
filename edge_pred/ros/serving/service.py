"""Messages in, one forecast a tick out, and an honest status with it."""

import math
from collections import Counter
from contextlib import suppress

import numpy as np

from edge_pred.core.errors import EdgePredError, InputError
from edge_pred.core.transforms import Pose
from edge_pred.predictor import Predictor
from edge_pred.ros.intake.adapters import Detections, frame_name
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.placement import Intake
from edge_pred.ros.intake.selection import Selection
from edge_pred.ros.serving.hysteresis import Hysteresis
from edge_pred.ros.serving.pacing import Pacing
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult
from edge_pred.ros.serving.site import ServedSite, SiteFiles
from edge_pred.tracking.continuity import MAX_LATE_S
from edge_pred.tracking.health import FAULT_LASTS_S
from edge_pred.tracking.observation import Measurements

# These two stay under MAX_LATE_S together, beyond which the predictor refuses to look back.
MAX_AHEAD_S, CLOCK_STEP_S = 0.5, 0.25
LONG_WAIT_S = 0.25
# The message's float32 has steps of 1.6 cm from here on.
MAX_PUBLISHED_M = 2.0**17


class Service:
    """Every `now_s` is the robot's clock. Call it from one thread."""

    def __init__(
        self, parameters: Parameters, predictor: Predictor, files: SiteFiles | None = None
    ) -> None:
        self.parameters, self.predictor = parameters, predictor
        selection = Selection(parameters.labels, parameters.min_score)
        self.intake = Intake(
            selection, parameters.fixed_frame, parameters.transform_wait_s, parameters.robot_frame
        )
        self.frames = self.intake.frames
        self.intake.tf.site_frame = frame_name(parameters.site_frame)
        self.intake.tf.trusts_stamps = parameters.trust_stamps
        self.missed_ticks = 0
        self.input_age_s = math.inf  # of the newest usable message, at the last tick
        self.stamp_offset_s = math.nan  # the last message's stamp, less the clock
        self.transform_hint = ""  # what the node knows about where TF is
        self._timeout_s = min(parameters.input_timeout_s, parameters.keep_s)
        predictor.reset()
        self._nobody = predictor.predict()
        self.site = ServedSite(parameters, predictor, self.intake, files or SiteFiles())
        self._start_clock(-math.inf)

    @property
    def counts(self) -> Counter[str]:
        """Dropped samples by cause, and other events, since the start."""
        dropped = Counter({f"dropped_{cause}": n for cause, n in self.intake.dropped.items()})
        return dropped + Counter(vars(self.predictor.counts) | {"missed_ticks": self.missed_ticks})

    def add_detections(self, detections: Detections, now_s: float) -> None:
        self._follow_clock(now_s)
        self.stamp_offset_s = offset_s = detections.stamp_s - now_s
        try:
            if not -self._timeout_s <= offset_s <= MAX_AHEAD_S:
                self.intake.dropped["wrong_stamp"] += len(detections.found)
                raise InputError(_offset_text(detections.stamp_s, offset_s))
            self.intake.add(detections, now_s)
            self._heard_s = now_s
        except InputError as error:
            self.fault(str(error), now_s)
        self._observe(now_s)

    def fault(self, reason: str, now_s: float) -> None:
        """A message was lost, which degrades the status for a while."""
        lasts_s = self.predictor.cadence.stretched_s(FAULT_LASTS_S)
        self._fault, self._fault_until_s = reason, now_s + lasts_s

    def is_due(self, now_s: float) -> bool:
        """Ask after any message, and at `pacing.deadline_s`. If it is, call `tick`."""
        self._follow_clock(now_s)
        self.intake.tf.hear(now_s)
        self._observe(now_s)
        return self.pacing.is_due(now_s)

    def tick(self, now_s: float, topic_problem: str = "") -> TickResult:
        self._follow_clock(now_s)
        self._observe(now_s)
        self.missed_ticks += self.pacing.served(now_s)
        self.input_age_s = now_s - self._newest_s
        self.site.place(now_s, self._newest_s)
        result = self._result(now_s, topic_problem)
        self.site.ticked(now_s)
        status, reason = self._hysteresis.settled(result.status, result.reason, now_s)
        if status is Status.NO_INPUT:
            return self.without_input(reason)
        return TickResult(status, reason, *result[2:])

    def close(self) -> None:
        """Save what is left to save, and free the predictor."""
        self.site.close()
        self.predictor.close()

    def without_input(self, reason: str) -> TickResult:
        radii_m = np.empty((0, len(self._nobody.times_s)))
        return TickResult(Status.NO_INPUT, reason, self._nobody, radii_m)

    def unmatched_labels(self) -> str:
        """Empty unless every detection so far has been left out for its label."""
        selection = self.intake.selection
        if selection.has_seen_people or not selection.other_labels:
            return ""
        seen, wanted = (
            ", ".join(sorted(labels)) for labels in (selection.other_labels, self.parameters.labels)
        )
        return f"no people so far: the labels seen are {seen}, and the parameter labels is {wanted}"

    def _result(self, now_s: float, topic_problem: str) -> TickResult:
        loss = self._loss(now_s) or topic_problem
        if math.isinf(self.input_age_s):
            return self.without_input(loss or "no message from the tracker yet")
        if self.input_age_s > self.predictor.cadence.stretched_s(self._timeout_s):
            silence = f"the tracker has been silent for {self.input_age_s:.1f} s"
            return self.without_input(loss or silence)
        unplaced = self.site.before_forecast()
        try:
            forecast = self.predictor.predict(now_s)
            radii_m = forecast.radius(self.parameters.radius_probability)
        except EdgePredError as error:
            return self.without_input(f"the forecast failed: {error}")
        labels = self.unmatched_labels() if self.intake.selection.may_hide_people else ""
        reason = loss or forecast.reason or labels or unplaced
        status = Status.DEGRADED if reason else Status.OK
        return TickResult(status, reason, forecast, radii_m, self._robot_pose())

    def _start_clock(self, now_s: float) -> None:
        self._clock_s, self._newest_s, self.pacing = now_s, -math.inf, Pacing()
        self._fault, self._fault_until_s = "", -math.inf
        self._heard_s = -math.inf  # TF is judged only as the tracker's messages come
        self._last_pose: Pose | None = None
        self._hysteresis = Hysteresis()

    def _follow_clock(self, now_s: float) -> None:
        if now_s < self._clock_s - CLOCK_STEP_S:
            self.intake.forget(now_s + CLOCK_STEP_S)
            self.predictor.restart_clock()
            self.site.frame.restart_clock()
            self._start_clock(now_s)
        self._clock_s = self.frames.now_s = max(self._clock_s, now_s)

    def _observe(self, now_s: float) -> None:
        if self.intake.waiting_since_s is None:
            return
        lost = self.intake.dropped["no_transform"]
        for _, measurements in self.intake.place(now_s):
            try:
                self._check(measurements)
                self.site.place(now_s, self._newest_s)
                self.predictor.update(measurements)
            except InputError as error:
                self.intake.dropped["refused"] += len(measurements.ids)
                self.fault(str(error), now_s)
                continue
            self._newest_s = max(self._newest_s, measurements.stamp_s)
            self._last_pose = measurements.robot_pose or self._last_pose
            self.pacing.placed(now_s)
        if self.intake.dropped["no_transform"] > lost:
            self.fault(self._missing_transform(), now_s)

    def _check(self, measurements: Measurements) -> None:
        # The clock has not gone back, so such a message is late, and no new start.
        if measurements.stamp_s < self._newest_s - MAX_LATE_S:
            raise InputError(f"a message came over {MAX_LATE_S:g} s after a newer one")
        points = measurements.points_world.tolist()
        if points and all(max(abs(one.real), abs(one.imag)) > MAX_PUBLISHED_M for one in points):
            raise InputError(
                f"people are over {MAX_PUBLISHED_M / 1e3:.0f} km from the origin of "
                f"{self.intake.fixed_frame}. Set fixed_frame to a local frame"
            )

    def _missing_transform(self) -> str:
        return ". ".join(filter(None, [self.intake.missing_transform, self.transform_hint]))

    def _loss(self, now_s: float) -> str:
        """Why messages are not reaching the predictor, or may be misplaced."""
        fault, silent_s = self.intake.tf.fault, now_s - self._heard_s
        if fault and silent_s <= self.predictor.cadence.stretched_s(self._timeout_s):
            return fault.cause
        if now_s < self._fault_until_s:
            return self._fault
        since_s = self.intake.waiting_since_s
        is_long = since_s is not None and now_s - since_s > LONG_WAIT_S
        return self._missing_transform() if is_long else ""

    def _robot_pose(self) -> Pose | None:
        with suppress(NoTransformError):
            return self.frames.pose(self.intake.fixed_frame, self.intake.robot_frame, None)
        return self._last_pose


def _offset_text(stamp_s: float, offset_s: float) -> str:
    side = "ahead of" if offset_s > 0 else "behind"
    offset = f"{abs(offset_s):.3f} s {side} the node's clock"
    if not stamp_s:
        return f"the tracker's stamps are zero, {offset}. It must stamp its messages"
    return f"the tracker's stamps are {offset}. Synchronise the clocks, or check use_sim_time"
