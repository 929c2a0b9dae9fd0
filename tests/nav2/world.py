"""A simulated base, laser and people tracker, in real time. Places are complex, in metres."""

import array
import cmath
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Pose, PoseArray, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

ROBOT_RADIUS_M = PERSON_RADIUS_M = 0.3
# As the shipped velocity_smoother has them.
ACCELERATION_M_S2, TURN_ACCELERATION_RAD_S2 = 2.5, 3.2
STEP_S, STEPS_PER_SCAN, COMMAND_TIMEOUT_S = 0.025, 4, 1.0
BEAMS, RANGE_M = 720, 12.0
TRACKER_LATENCY_S, TRACKER_NOISE_M = 0.05, 0.03
ANGLES_RAD = np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)


@dataclass
class Cast:
    # From the world's `time_s` to everyone's place; NaN where they are absent.
    people: Callable = lambda time_s: []
    # The (place, radius) of things that the tracker does not report.
    posts: tuple = ()
    is_tracked: bool = True
    is_scanned: bool = True

    def places(self, time_s):
        places = np.array(self.people(time_s), complex)
        return places[np.isfinite(places)]


def stamp(stamp_s):
    return Time(nanoseconds=round(stamp_s * 1e9)).to_msg()


def pose(place, yaw_rad=0.0):
    one = Pose()
    one.position.x, one.position.y = float(place.real), float(place.imag)
    one.orientation.z, one.orientation.w = math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)
    return one


def transform(stamp_s, parent, child, place, yaw_rad):
    one = TransformStamped(child_frame_id=child)
    one.header.stamp, one.header.frame_id = stamp(stamp_s), parent
    one.transform.translation.x, one.transform.translation.y = float(place.real), float(place.imag)
    one.transform.rotation.z = math.sin(yaw_rad / 2)
    one.transform.rotation.w = math.cos(yaw_rad / 2)
    return TFMessage(transforms=[one])


class World:
    def __init__(self, node, command_topic="cmd_vel"):
        # Away from the origin and the axes, so that a wrong frame shows.
        self.place, self.yaw_rad, self.speed_m_s, self.turn_rad_s = 12 - 7j, 0.6, 0.0, 0.0
        self.commands, self._command, self._commanded_s = 0, Twist(), 0.0
        self.tf = node.create_publisher(TFMessage, "tf", 10)
        self._odometry = node.create_publisher(Odometry, "odom", 1)
        self._scan = node.create_publisher(LaserScan, "scan", 1)
        self._people = node.create_publisher(PoseArray, "people", 1)
        node.create_subscription(Twist, command_topic, self._commanded, 1)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.has_laser, self._steps, self._now_s = True, 0, time.time()
        self.range_m = RANGE_M
        self.stage(Cast())

    def stage(self, cast, time_s=0.0, seed=0):
        """The cast's time is now `time_s`."""
        self.cast, self._zero_s, self._rng = cast, self._now_s - time_s, np.random.default_rng(seed)

    @property
    def time_s(self):
        return self._now_s - self._zero_s

    def step(self):
        while (left_s := self._now_s + STEP_S - time.time()) > 0:
            self._executor.spin_once(left_s)
        self._executor.spin_once(0)
        before_s, self._now_s = self._now_s, time.time()
        self._move(self._now_s - before_s)
        self._publish_pose()
        self._steps += 1
        if self._steps % STEPS_PER_SCAN == 0 and self.has_laser:
            self._publish_scan()
        if self._steps % STEPS_PER_SCAN == 2 and self.cast.is_tracked:
            self._publish_people()

    def _commanded(self, command):
        self.commands, self._command, self._commanded_s = self.commands + 1, command, time.time()

    def _move(self, for_s):
        command = self._command if self._now_s - self._commanded_s < COMMAND_TIMEOUT_S else Twist()
        most_m_s, most_rad_s = ACCELERATION_M_S2 * for_s, TURN_ACCELERATION_RAD_S2 * for_s
        self.speed_m_s += min(max(command.linear.x - self.speed_m_s, -most_m_s), most_m_s)
        self.turn_rad_s += min(max(command.angular.z - self.turn_rad_s, -most_rad_s), most_rad_s)
        self.yaw_rad += self.turn_rad_s * for_s
        self.place += cmath.rect(self.speed_m_s * for_s, self.yaw_rad)

    def _in_odom(self):
        return self.place, self.yaw_rad

    def _publish_pose(self):
        self.tf.publish(transform(self._now_s, "odom", "base_link", *self._in_odom()))
        message = Odometry(child_frame_id="base_link")
        message.header.stamp, message.header.frame_id = stamp(self._now_s), "odom"
        message.pose.pose = pose(*self._in_odom())
        message.twist.twist.linear.x, message.twist.twist.angular.z = (
            self.speed_m_s,
            self.turn_rad_s,
        )
        self._odometry.publish(message)

    def _ranges_m(self):
        people = self.cast.places(self.time_s) if self.cast.is_scanned else []
        discs = [*((place, PERSON_RADIUS_M) for place in people), *self.cast.posts]
        places, radii_m = np.array(discs, complex).reshape(-1, 2).T[..., None]
        seen = (places - self.place) * np.exp(-1j * (ANGLES_RAD + self.yaw_rad))
        depth_m2 = radii_m.real**2 - seen.imag**2
        hits_m = seen.real - np.sqrt(depth_m2.clip(0))
        return np.where((depth_m2 > 0) & (hits_m > 0), hits_m, np.inf).min(axis=0, initial=np.inf)

    def _publish_scan(self):
        ranges_m = self._ranges_m()
        ranges_m[ranges_m > self.range_m] = np.inf
        message = LaserScan(angle_min=-math.pi, angle_max=float(ANGLES_RAD[-1]))
        message.range_max = self.range_m
        message.header.stamp, message.header.frame_id = stamp(self._now_s), "base_link"
        message.angle_increment = 2 * math.pi / BEAMS
        message.ranges = array.array("f", ranges_m + self._rng.normal(0, 0.01, BEAMS))
        self._scan.publish(message)

    def _publish_people(self):
        places = self.cast.places(self.time_s - TRACKER_LATENCY_S)
        places = places + self._rng.normal(0, TRACKER_NOISE_M, (len(places), 2)) @ [1, 1j]
        message = PoseArray(poses=[pose(place) for place in places])
        message.header.stamp, message.header.frame_id = (
            stamp(self._now_s - TRACKER_LATENCY_S),
            "odom",
        )
        self._people.publish(message)
