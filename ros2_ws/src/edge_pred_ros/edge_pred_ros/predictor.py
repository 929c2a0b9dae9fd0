"""The node: a tick on the robot's clock, and a watchdog on a clock that never stops."""

import time
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time

from edge_pred.core.settings import TICK_S
from edge_pred.serving.health import TickTimes, health
from edge_pred.serving.outcome import Outcome, Status
from edge_pred.serving.parameters import Parameters
from edge_pred.serving.start import start
from edge_pred_ros.inputs import Inputs
from edge_pred_ros.outputs import Outputs
from edge_pred_ros.running import run

WATCH_S, LOOK_S, DIAGNOSE_S, CLOCK_STOPPED_S = 0.25, 1.0, 1.0, 1.0
FIRST_LOG_S, LOG_AGAIN_S = 2.0, 10.0
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
# Time for the last messages to leave.
FAREWELL_S = 0.1


class PredictorNode(Node):
    def __init__(self) -> None:
        super().__init__("edge_pred", automatically_declare_parameters_from_overrides=True)
        parameters = self._read_parameters()
        self._service, self._builds = start(parameters)
        self._times = TickTimes()
        self._outputs = Outputs(self, parameters)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._inputs = Inputs(self, self._service, self._times, lambda: _seconds(self._now()))
        # These are by the steady clock. The first look waits until other nodes have been found.
        self._advanced_s = self._diagnosed_s = started_s = time.monotonic()
        self._looked_s = started_s + WATCH_S
        self._may_warn_s, self._has_warned = started_s + FIRST_LOG_S, False
        self._clock_ns, self._status = 0, Status.NO_INPUT
        self.create_timer(TICK_S, self._tick)
        self.create_timer(WATCH_S, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))
        predictor = self._service.predictor
        self.get_logger().info(
            f"Ready: {parameters.model} on {predictor.backend} in {predictor.precision}."
        )

    def destroy_node(self) -> None:
        self._publish_silence("the node has stopped")
        time.sleep(FAREWELL_S)
        if self._builds:
            self._builds.stop()
        self._service.predictor.close()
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

    def _tick(self) -> None:
        with self._times.timing(ends_tick=True):
            now = self._now()
            outcome = self._service.tick(_seconds(now), self._inputs.problem)
            self._outputs.publish(outcome, now)
        self._report(outcome, now)

    def _watch(self) -> None:
        steady_s, clock_ns = time.monotonic(), self._now().nanoseconds
        if clock_ns != self._clock_ns:
            self._clock_ns, self._advanced_s = clock_ns, steady_s
        elif steady_s - self._advanced_s > CLOCK_STOPPED_S:
            state = "is paused" if clock_ns else "has not been published"
            self._publish_silence(f"use_sim_time is true, but /clock {state}")
        if steady_s - self._looked_s > (WATCH_S if self._status else LOOK_S) - WATCH_S / 2:
            self._looked_s = steady_s
            self._inputs.look()

    def _publish_silence(self, reason: str) -> None:
        now = self._now()
        outcome = self._service.without_input(_seconds(now), reason)
        self._outputs.publish(outcome, now)
        self._report(outcome, now)

    def _report(self, outcome: Outcome, now: Time) -> None:
        steady_s, changed = time.monotonic(), outcome.status != self._status
        if not changed and steady_s - self._diagnosed_s < DIAGNOSE_S - TICK_S / 2:
            return
        self._diagnosed_s, self._status = steady_s, outcome.status
        found = health(self._service, outcome, self._times, self._builds)
        inputs = {"topic": self._inputs.topic, "tf_topic": self._inputs.tf_topic}
        status = DiagnosticStatus(
            level=bytes([found.level]),
            name=f"{self.get_fully_qualified_name().lstrip('/')}: forecasts",
            message=found.message,
            hardware_id=self._service.predictor.backend,
            values=[KeyValue(key=k, value=v) for k, v in (inputs | found.values).items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = now.to_msg()
        self._diagnostics.publish(message)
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
    run(PredictorNode)
