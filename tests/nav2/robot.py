"""The simulated robot under the real controller_server, and one drive of it."""

import cmath
import time
from dataclasses import dataclass

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import FollowPath
from nav2_msgs.msg import SpeedLimit
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter

from tests.nav2.stack import Stack
from tests.nav2.world import PERSON_RADIUS_M, ROBOT_RADIUS_M, World, pose

PATIENCE_S, GOAL_WITHIN_M, PATH_STEP_M = 120.0, 0.25, 0.05


@dataclass
class Drive:
    # The least gap between the robot's edge and anyone's or anything's. Below 0 they collided.
    gap_m: float = np.inf
    # The robot's speed at that moment.
    speed_m_s: float = 0.0
    # The furthest from the straight path.
    detour_m: float = 0.0
    time_s: float = 0.0
    arrived: bool = False
    commands: int = 0


class Robot:
    def __init__(self, parameters, predictor=True, command_topic="cmd_vel", world=World):
        if not rclpy.ok():
            rclpy.init()
        self.node, self.stack = rclpy.create_node("world"), Stack()
        self.world, self._clients, self._goal = world(self.node, command_topic), {}, None
        self._follow_path = ActionClient(self.node, FollowPath, "follow_path")
        self._parameters, self._has_predictor = parameters, predictor
        # The node's smallest message that tells its status. 0 is no limit, which means OK.
        self.speed_limit = None
        self.node.create_subscription(SpeedLimit, "edge_pred/speed_limit", self._limited, 1)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stack.close()
        self._follow_path.destroy()
        self.node.destroy_node()

    def _start(self):
        path = self.stack.write("nav2", self._parameters)
        self.stack.start("nav2_controller", "controller_server", "--params-file", path)
        if self._has_predictor:
            self.stack.start_predictor()
        for change in ("configure", "activate"):
            assert self.change_state(change), self.stack.log
        self.until(self._follow_path.server_is_ready)
        self.until(lambda: not self._has_predictor or self.speed_limit == 0)

    def _limited(self, message):
        self.speed_limit = message.speed_limit

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s and not self.stack.has_failed, self.stack.log
            self.world.step()

    def until_logged(self, text, times=1):
        self.until(lambda: self.stack.log.count(text) >= times)

    def wait(self, for_s):
        end_s = time.monotonic() + for_s
        self.until(lambda: time.monotonic() > end_s)

    def call(self, kind, name, **request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.until(self._clients[name].service_is_ready)
            # An answer is lost if the server has not yet found the client.
            self.wait(0.3)
        answer = self._clients[name].call_async(kind.Request(**request))
        self.until(answer.done)
        return answer.result()

    def change_state(self, change):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{change.upper()}"))
        return self.call(
            ChangeState, "controller_server/change_state", transition=transition
        ).success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        self.call(SetParameters, "controller_server/set_parameters", parameters=parameters)

    def frame(self):
        """From places as the robot sees them now, with x ahead, to the fixed frame."""
        origin, heading = self.world.place, cmath.rect(1, self.world.yaw_rad)
        return lambda places: origin + heading * np.asarray(places)

    def follow(self, start, goal):
        """Along the straight path, from its point nearest to the robot."""
        places = np.linspace(start, goal, round(abs(goal - start) / PATH_STEP_M) + 1)
        request = FollowPath.Goal()
        request.path.header.frame_id = "odom"
        for place in places[np.abs(places[:-1] - self.world.place).argmin() :]:
            one = PoseStamped(
                header=request.path.header, pose=pose(place, cmath.phase(goal - start))
            )
            request.path.poses.append(one)
        self._goal, self._result = self._follow_path.send_goal_async(request), None

    @property
    def is_following(self):
        if self._goal.done() and self._result is None:
            self._result = self._goal.result().get_result_async()
        return self._result is None or not self._result.done()

    def stop(self):
        self.until(self._goal.done)
        if self.is_following:
            self._goal.result().cancel_goal_async()
        self.until(lambda: not self.is_following)
        self.until(lambda: self.world.speed_m_s == self.world.turn_rad_s == 0)

    def drive(self, goal, timeout_s=25.0, meanwhile=lambda: None):
        """If the controller gives up it is asked again, as Nav2's behaviour tree would."""
        world, drive = self.world, Drive()
        start, start_s, commands = world.place, world.time_s, world.commands
        self.follow(start, goal)
        while not drive.arrived and drive.time_s < timeout_s:
            world.step()
            meanwhile()
            if not self.is_following:
                self.follow(start, goal)
            gaps_m = [*np.abs(world.cast.places(world.time_s) - world.place) - PERSON_RADIUS_M]
            gaps_m += [abs(place - world.place) - radius_m for place, radius_m in world.cast.posts]
            if (gap_m := min(gaps_m, default=np.inf) - ROBOT_RADIUS_M) < drive.gap_m:
                drive.gap_m, drive.speed_m_s = float(gap_m), world.speed_m_s
            aside_m = ((world.place - start) / (goal - start)).imag * abs(goal - start)
            drive.detour_m = max(drive.detour_m, float(abs(aside_m)))
            drive.time_s = world.time_s - start_s
            drive.arrived = bool(abs(world.place - goal) < GOAL_WITHIN_M)
        drive.commands = world.commands - commands
        self.stop()
        return drive
