"""Nav2's real servers and the installed node, each in a process of its own."""

import signal
import subprocess
import tempfile
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_directory

CONFIG = Path(get_package_share_directory("edge_pred_ros"), "config")
FOLLOW_PATH = "controller_server.FollowPath"
LOCAL = "local_costmap"
# At the shipped robot's speed, and with the weights of Nav2's examples.
CONTROLLERS = {
    "pursuit": {
        "plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController",
        "desired_linear_vel": 1.0,
    },
    "dwb": {
        "plugin": "dwb_core::DWBLocalPlanner",
        "max_vel_x": 1.0,
        "max_speed_xy": 1.0,
        "max_vel_theta": 1.9,
        "acc_lim_x": 2.5,
        "decel_lim_x": -2.5,
        "acc_lim_theta": 3.2,
        "decel_lim_theta": -3.2,
        "critics": [
            "RotateToGoal",
            "Oscillation",
            "BaseObstacle",
            "GoalAlign",
            "PathAlign",
            "PathDist",
            "GoalDist",
        ],
        "RotateToGoal": {"scale": 32.0},
        "BaseObstacle": {"scale": 0.02},
        "GoalAlign": {"scale": 24.0, "forward_point_distance": 0.1},
        "PathAlign": {"scale": 32.0, "forward_point_distance": 0.1},
        "PathDist": {"scale": 32.0},
        "GoalDist": {"scale": 24.0},
    },
}


class Parameters(dict):
    """The shipped file, with some of it changed."""

    def __init__(self):
        super().__init__(yaml.safe_load((CONFIG / "nav2_mppi.yaml").read_text()))

    def of(self, path):
        """The section at `path`, such as "controller_server.FollowPath"."""
        node, *keys = path.split(".")
        section = self[node].get(node, self[node])["ros__parameters"]
        for key in keys:
            section = section[key]
        return section

    def without_critic(self):
        self.of(FOLLOW_PATH)["critics"].remove("ForecastCritic")
        return self

    def stock(self):
        self.of(LOCAL)["plugins"].remove("walker_layer")
        del self.of("controller_server")["speed_limit_topic"]
        return self.without_critic()

    def with_controller(self, name):
        self.of("controller_server")["FollowPath"] = CONTROLLERS[name]
        return self

    def with_grid(self):
        grid = yaml.safe_load((CONFIG / "nav2.yaml").read_text())
        for node, values in grid.items():
            self.of(node).update(values.get(node, values)["ros__parameters"])
        return self


class Stack:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._log, self.processes = Path(self._folder.name, "log"), {}
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()

    def start_server(self, package, name, parameters, *arguments):
        path = Path(self._folder.name, f"{name}.yaml")
        path.write_text(yaml.safe_dump(dict(parameters)))
        self.start(package, name, "--params-file", path, *arguments)

    def start_predictor(self):
        # Every ROS has PoseArray, so no tracker's package is needed.
        settings = ("tracker_topic:=people", "backend:=onnxruntime", "threads:=1")
        self.start(
            "edge_pred_ros", "predictor", *(word for one in settings for word in ("-p", one))
        )

    def start(self, package, name, *arguments):
        program = Path(get_package_prefix(package), "lib", package, name)
        with self._log.open("a") as log:
            command = [program, "--ros-args", *arguments]
            self.processes[name] = subprocess.Popen(command, cwd="/", stdout=log, stderr=log)

    def close(self):
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(30)
            finally:
                process.kill()
        self._folder.cleanup()
