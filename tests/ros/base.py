"""A base with no command timeout, under a planner that never stops asking for 1 m/s."""

import time

from geometry_msgs.msg import Twist, TwistStamped

from tests.messages import VISION, tracks
from tests.ros.harness import RELIABLE

# Twice the longest wait of the brake, or of twist_mux.
STAYS_S = 1.0


class Base:
    def __init__(
        self,
        robot,
        topic="edge_pred/cmd_vel",
        kind=Twist,
        sent=Twist,
        qos=RELIABLE,
        source="cmd_vel",
    ):
        self._robot, self.commands = robot, robot.listen(kind, topic)
        self._planner = robot.node.create_publisher(sent, source, qos)
        self.is_tracking = True

    @property
    def speeds_m_s(self):
        return [getattr(one, "twist", one).linear.x for one in list(self.commands)]

    def drive(self, speed_m_s=1.0, publisher=None):
        publisher, twist = publisher or self._planner, Twist()
        twist.linear.x = speed_m_s
        publisher.publish(twist if publisher.msg_type is Twist else TwistStamped(twist=twist))
        self.track()

    def track(self):
        if self.is_tracking:
            self._robot.publish("tracks", tracks(VISION, time.time(), "odom", {1: (3.0, 1.0)}))

    def reaches(self, speed_m_s, meanwhile=None):
        self.commands.clear()
        self._robot.until(lambda: self.speeds_m_s[-1:] == [speed_m_s], meanwhile or self.drive)

    def keeps_going(self):
        """No zero of an earlier stop is still on its way."""
        self.commands.clear()
        self._robot.until(lambda: self.speeds_m_s[-10:] == [1] * 10, self.drive)

    def comes_to_rest(self):
        """And stays there, although the planner goes on."""
        self.reaches(0)
        self.commands.clear()
        end_s = time.monotonic() + STAYS_S
        self._robot.until(lambda: time.monotonic() > end_s, self.drive)
        assert not any(self.speeds_m_s)
