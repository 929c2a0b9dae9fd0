"""The node: ticks that follow the tracker, and a watchdog on a clock that never stops."""

import time
from dataclasses import asdict
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time

from edge_pred import EdgePredError
from edge_pred.core.settings import TICK_S
from edge_pred.ros.outputs.topics import NODE_NAME
from edge_pred.ros.serving.diagnostics import TickTimes, diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult
from edge_pred.ros.serving.start import start
from edge_pred_ros.inputs import Inputs
from edge_pred_ros.outputs import Outputs
from edge_pred_ros.running import run

WATCH_S, LOOK_S, DIAGNOSE_S, CLOCK_STOPPED_S = 0.25, 1.0, 1.0, 1.0
SHORTEST_WAIT_S = 0.001
FIRST_LOG_S, LOG_AGAIN_S = 2.0, 10.0
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
# Time for the last messages to leave.
FAREWELL_S = 0.1


class PredictorNode(Node):
    def __init__(self) -> None:
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True)
        parameters = self._read_parameters()
        self._service, self._builds = start(parameters)
        self._times = TickTimes()
        self._outputs = Outputs(self, parameters)
        self._inputs = Inputs(self, self._service, self._wake, lambda: _seconds(self._now()))
        # These are by the steady clock. The first look waits until other nodes have been found.
        self._advanced_s = self._diagnosed_s = started_s = time.monotonic()
        self._looked_s = started_s + WATCH_S
        self._may_warn_s, self._has_warned = started_s + FIRST_LOG_S, False
        self._clock_ns, self._status = 0, Status.NO_INPUT
        self._timer = self.create_timer(TICK_S, self._wake)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._watchdog = self.create_timer(WATCH_S, self._watch, clock=steady)
        predictor = self._service.predictor
        self.get_logger().info(
            f"Ready: {parameters.model} on {predictor.backend} in {predictor.precision}."
        )

    def destroy_node(self) -> None:
        self._publish_silence("the node has stopped")
        time.sleep(FAREWELL_S)
        if self._builds:
            self._builds.stop()
        self._service.close()
        super().destroy_node()

    def _read_parameters(self) -> Parameters:
        given = {
            name: parameter.value
            for name, parameter in self.get_parameters_by_prefix("").items()
            if not name.startswith(ROS_PARAMETERS)
        }
        parameters = Parameters.of(given)
        for name, value in asdict(parameters).items():
            if name not in given:
                self.declare_parameter(name, list(value) if isinstance(value, tuple) else value)
        self.add_on_set_parameters_callback(_refuse_changes)
        return parameters

    def _now(self) -> Time:
        return self.get_clock().now()

    def _wake(self) -> None:
        """Every message and the timer come this way."""
        started_s, service = time.perf_counter(), self._service
        self._inputs.take_queued()
        now = self._now()
        # A simulated clock reads zero until it is published.
        if not now.nanoseconds:
            return
        is_due = service.is_due(_seconds(now))
        if is_due:
            result = service.tick(_seconds(now), self._inputs.problem)
            self._outputs.publish(result, now.nanoseconds)
        self._times.add(time.perf_counter() - started_s, ends_tick=is_due)
        if is_due:
            self._watchdog.reset()
            # Straight after a forecast, these delay no message.
            self._report(result, now)
            self._look()
        wait_s = max(service.pacing.deadline_s - _seconds(self._now()), SHORTEST_WAIT_S)
        self._timer.timer_period_ns = round(wait_s * 1e9)
        self._timer.reset()

    def _watch(self) -> None:
        """It runs only while no ticks do."""
        steady_s, clock_ns = time.monotonic(), self._now().nanoseconds
        self._inputs.take_queued()
        if clock_ns != self._clock_ns:
            self._clock_ns, self._advanced_s = clock_ns, steady_s
        elif steady_s - self._advanced_s > CLOCK_STOPPED_S:
            state = "is paused" if clock_ns else "has not been published"
            self._publish_silence(f"use_sim_time is true, but /clock {state}")
        self._look()

    def _look(self) -> None:
        steady_s = time.monotonic()
        if steady_s - self._looked_s > (WATCH_S if self._status else LOOK_S) - TICK_S / 2:
            self._looked_s = steady_s
            self._inputs.look()

    def _publish_silence(self, reason: str) -> None:
        now, result = self._now(), self._service.without_input(reason)
        self._outputs.publish(result, now.nanoseconds)
        self._report(result, now)

    def _report(self, result: TickResult, now: Time) -> None:
        steady_s, changed = time.monotonic(), result.status != self._status
        if not changed and steady_s - self._diagnosed_s < DIAGNOSE_S - TICK_S / 2:
            return
        self._diagnosed_s, self._status = steady_s, result.status
        found = diagnostics(self._service, result, self._times, self._builds)
        inputs = {"topic": self._inputs.topic, "tf_topic": self._inputs.tf_topic}
        self._outputs.diagnose(found._replace(values=inputs | found.values), now.nanoseconds)
        if found.level and steady_s >= self._may_warn_s:
            self._may_warn_s, self._has_warned = steady_s + LOG_AGAIN_S, True
            self.get_logger().warning(f"{found.values['status']}: {found.message}")
        elif self._has_warned and not found.level:
            self._has_warned = False
            self.get_logger().info("The status is OK.")


def _seconds(stamp: Time) -> float:
    return stamp.nanoseconds / 1e9


def _refuse_changes(changes: list[Any]) -> SetParametersResult:
    ours = [change.name for change in changes if not change.name.startswith(ROS_PARAMETERS)]
    reason = f"{', '.join(ours)} is read at start-up only" if ours else ""
    return SetParametersResult(successful=not ours, reason=reason)


def main() -> None:
    run(PredictorNode, EdgePredError)
