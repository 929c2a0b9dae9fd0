"""The whole of Nav2, the node and the brake, launched as the docs say, and a trip to a goal."""

import cmath
import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.qos import qos_profile_action_status_default

from edge_pred.offline.driving.drive import DRIVING_INTO_M_S
from tests.nav2.indoors import Indoors, write_map
from tests.nav2.robot import Robot
from tests.nav2.world import PERSON_RADIUS_M, ROBOT_RADIUS_M, pose

ACTION = "navigate_to_pose/_action"
ENDED = (GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED)
# The localisation's lifecycle manager says so, and then the navigation's.
ACTIVE = "Managed nodes are active"


@dataclass
class Trip:
    time_s: float
    arrived: bool
    aborted: bool
    # How many people it touched, and how many of those while it moved towards them.
    touched: int
    drove_into: int
    # The least between the robot's edge and anyone's, and any wall.
    gap_m: float
    wall_gap_m: float
    recoveries: int


class Bringup(Robot):
    def __init__(self, parameters, building, place, yaw_rad=0.0, **arguments):
        """`arguments` are for bringup_launch.py."""
        has_node = parameters.has_predictor
        world = partial(Indoors, building=building, place=place, yaw_rad=yaw_rad)
        topic = "edge_pred/cmd_vel" if has_node else "cmd_vel"
        super().__init__(parameters, has_node, topic, world)
        self._arguments, self._statuses, node = arguments, {}, self.node
        # As RViz does it. An action's client would be sent feedback at 100 Hz.
        self._goals = node.create_publisher(PoseStamped, "goal_pose", 1)
        self._initial_poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        latched = qos_profile_action_status_default
        node.create_subscription(GoalStatusArray, f"{ACTION}/status", self._told, latched)

    def _start(self):
        stack, world, view = self.stack, self.world, self.world.building.view
        files = {"params_file": stack.write("nav2", self._parameters)}
        files["map"] = write_map(world.building.map, stack.folder)
        stack.launch("nav2_bringup", "bringup_launch.py", **files, **self._arguments)
        if self._has_predictor:
            stack.launch_predictor(view_range_m=view.range_m, view_fov_rad=view.fov_rad)
        self.until_logged(ACTIVE)
        self.until(self._initial_poses.get_subscription_count)
        initial = PoseWithCovarianceStamped()
        initial.header.frame_id, initial.pose.pose = "map", pose(world.place, world.yaw_rad)
        while "Setting pose" not in stack.log:
            self._initial_poses.publish(initial)
            self.wait(0.5)
        self.until_logged(ACTIVE, times=2)
        self.until(self._goals.get_subscription_count)
        self.until(lambda: not self._has_predictor or self.speed_limit == 0)

    def _told(self, message):
        self._statuses |= {
            bytes(one.goal_info.goal_id.uuid): one.status for one in message.status_list
        }

    def go_to(self, goal, yaw_rad=0.0, timeout_s=40.0):
        world, known, logged = self.world, len(self._statuses), len(self.stack.log)
        message, start_s, steps = PoseStamped(pose=pose(goal, yaw_rad)), world.time_s, []
        message.header.frame_id = "map"
        self._goals.publish(message)

        def status():
            return [*self._statuses.values()][-1] if len(self._statuses) > known else None

        while status() not in ENDED and world.time_s - start_s < timeout_s:
            world.step()
            steps.append((world.time_s, world.place, cmath.rect(world.speed_m_s, world.yaw_rad)))
        time_s, ending = world.time_s - start_s, status()
        if ending not in ENDED:
            self.call(CancelGoal, f"{ACTION}/cancel_goal")
        self.until(lambda: world.speed_m_s == world.turn_rad_s == 0)

        self.steps = times_s, path, velocities = np.transpose(steps)
        offsets = np.array([world.cast.people(one) for one in times_s.real], complex).T - path
        gaps_m = np.nan_to_num(np.abs(offsets), nan=np.inf) - ROBOT_RADIUS_M - PERSON_RADIUS_M
        touched = np.flatnonzero((gaps_m < 0).any(axis=1))
        first = (gaps_m[touched] < 0).argmax(axis=1)
        towards_m_s = (velocities[first] * np.exp(-1j * np.angle(offsets[touched, first]))).real
        return Trip(
            time_s,
            arrived=ending == GoalStatus.STATUS_SUCCEEDED,
            aborted=ending == GoalStatus.STATUS_ABORTED,
            touched=len(touched),
            drove_into=int((towards_m_s > DRIVING_INTO_M_S).sum()),
            gap_m=float(gaps_m.min(initial=np.inf)),
            wall_gap_m=float(world.building.room_m(path, 2.0).min()) - ROBOT_RADIUS_M,
            recoveries=len(re.findall("Running (spin|wait|backup)", self.stack.log[logged:])),
        )
