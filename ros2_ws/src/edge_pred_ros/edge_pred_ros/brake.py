"""The brake: zero velocity for the base while the forecast node says stop, or says nothing.

It is a process of its own, so that it outlives that node. It does not import the library,
which would slow its respawn.
"""

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from edge_pred_ros.running import run

STOP, ZEROS = "edge_pred/stop", "edge_pred/brake"
COMMANDS_IN, COMMANDS_OUT = "cmd_vel", "edge_pred/cmd_vel"
KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
# Forecasts are up to 0.2 s apart.
SILENCE_S = 0.5
PERIOD_S, LOOK_S, WARN_AGAIN_S = 0.05, 0.1, 30.0
FAREWELL_ZEROS = 3


class Outlet:
    """Publishes in the type that its subscriber takes. One in another type would go unheard."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic, self.name = node, topic, node.resolve_topic_name(topic)
        self.publisher: Any = None
        self.is_heard = False

    def look(self) -> None:
        found = self._node.get_subscriptions_info_by_topic(self._topic)
        kinds = [KINDS[one.topic_type] for one in found if one.topic_type in KINDS]
        self.is_heard = bool(kinds)
        if kinds and not (self.publisher and self.publisher.msg_type in kinds):
            if self.publisher:
                self._node.destroy_publisher(self.publisher)
            self.publisher = self._node.create_publisher(kinds[0], self._topic, 1)

    def send(self, command: Twist | TwistStamped) -> None:
        if not self.publisher:
            return
        if isinstance(command, TwistStamped) and self.publisher.msg_type is Twist:
            command = command.twist
        elif isinstance(command, Twist) and self.publisher.msg_type is TwistStamped:
            command = TwistStamped(twist=command)
            # Bases ignore a command whose stamp is old.
            command.header.stamp = self._node.get_clock().now().to_msg()
        self.publisher.publish(command)


class Inlet:
    """Subscribes in the type that is published, and reliably if its publishers allow that."""

    def __init__(self, node: Node, topic: str, hear: Callable[[Any], None]) -> None:
        self._node, self._topic, self.name = node, topic, node.resolve_topic_name(topic)
        self._hear = hear
        self._form: tuple[Any, bool] | None = None
        self._subscription: Any = None

    def look(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._topic)
        if not (found := [one for one in found if one.topic_type in KINDS]):
            return
        kinds = [KINDS[one.topic_type] for one in found]
        kind = self._form[0] if self._form and self._form[0] in kinds else kinds[0]
        lossy = any(one.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for one in found)
        if (kind, lossy) != self._form:
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            policy = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
            qos, self._form = QoSProfile(depth=1, reliability=policy), (kind, lossy)
            self._subscription = self._node.create_subscription(kind, self._topic, self._hear, qos)


class BrakeNode(Node):
    def __init__(self) -> None:
        super().__init__("edge_pred_brake")
        self._commands = Inlet(self, COMMANDS_IN, self._pass_on)
        self._base, self._mux = Outlet(self, COMMANDS_OUT), Outlet(self, ZEROS)
        if self._commands.name == self._base.name:
            raise ValueError(
                f"cmd_vel_in and cmd_vel_out are both {self._base.name}. The base must hear its "
                "commands through the brake alone"
            )
        self._is_simulated = self.get_parameter("use_sim_time").value
        self._cleared_s = self._warned_s = -math.inf
        self._has_passed_on = self._was_on = False
        self.create_subscription(Bool, STOP, self._hear_stop, 1)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(PERIOD_S, self._hold, clock=steady)
        self.create_timer(LOOK_S, self._look, clock=steady)

    def destroy_node(self) -> None:
        for _ in range(FAREWELL_ZEROS):
            self._base.send(Twist())
            self._mux.send(Twist())
            time.sleep(PERIOD_S)
        super().destroy_node()

    def _now_s(self) -> float:
        """Forecasts come as slowly as a simulator runs."""
        return self.get_clock().now().nanoseconds / 1e9 if self._is_simulated else time.monotonic()

    def _is_on(self) -> bool:
        return abs(self._now_s() - self._cleared_s) > SILENCE_S

    def _hear_stop(self, stop: Bool) -> None:
        self._cleared_s = -math.inf if stop.data else self._now_s()
        # The stop may end before the timer sees it, and twist_mux's lock drops commands meanwhile.
        if stop.data:
            self._hold()

    def _pass_on(self, command: Twist | TwistStamped) -> None:
        if self._is_on():
            # This may be the planner's last command, and the brake may let go before its timer.
            self._hold()
        else:
            self._base.send(command)
            self._has_passed_on = True
        if time.monotonic() - self._warned_s > WARN_AGAIN_S and (fault := self._wiring_fault()):
            self._warned_s = time.monotonic()
            self.get_logger().warning(f"{fault}, so the brake may not stop the base.")

    def _hold(self) -> None:
        is_on = self._is_on()
        # After a respawn, the base may still follow a command whose end was never passed on.
        if is_on or not self._has_passed_on:
            self._base.send(Twist())
        if is_on:
            self._mux.send(Twist())
        if is_on != self._was_on:
            self._was_on = is_on
            self.get_logger().info("Braking: there are no forecasts." if is_on else "Released.")

    def _look(self) -> None:
        for end in (self._base, self._mux, self._commands):
            end.look()

    def _wiring_fault(self) -> str:
        if not (self._base.is_heard or self._mux.is_heard):
            return f"Nothing subscribes to {self._base.name} or {self._mux.name}"
        if self.count_publishers(self._base.name) > 1:
            return f"Another node publishes on {self._base.name}"
        return ""


def main() -> None:
    run(BrakeNode, ValueError)
