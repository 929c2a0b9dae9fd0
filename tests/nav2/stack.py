"""Nav2's real servers and the installed node, each in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_directory

CONFIG = Path(get_package_share_directory("edge_pred_ros"), "config")
NAME = "nav2_mppi_humble.yaml" if os.environ.get("ROS_DISTRO") == "humble" else "nav2_mppi.yaml"
# Every ROS has PoseArray, so no tracker's package is needed.
PREDICTOR = {"tracker_topic": "people", "backend": "onnxruntime", "threads": 1}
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
        super().__init__(yaml.safe_load((CONFIG / NAME).read_text()))

    @property
    def has_predictor(self):
        return "speed_limit_topic" in self.of("controller_server")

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
        self.folder = Path(self._folder.name)
        self._log, self.processes = self.folder / "log", {}
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def has_failed(self):
        """A process that a test has killed does not count."""
        return any((process.poll() or 0) > 0 for process in self.processes.values())

    def write(self, name, parameters):
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(dict(parameters)))
        return path

    def start_predictor(self):
        words = (word for name, value in PREDICTOR.items() for word in ("-p", f"{name}:={value}"))
        self.start("edge_pred_ros", "predictor", *words)

    def launch_predictor(self, **arguments):
        self.launch("edge_pred_ros", "predictor.launch.py", **PREDICTOR, **arguments)

    def start(self, package, name, *arguments):
        program = Path(get_package_prefix(package), "lib", package, name)
        self._run(name, [program, "--ros-args", *arguments])

    def launch(self, package, file, **arguments):
        path = Path(get_package_share_directory(package), "launch", file)
        words = [f"{name}:={value}" for name, value in arguments.items()]
        self._run(file, [sys.executable, Path(__file__).with_name("launch_file.py"), path, *words])

    def _run(self, name, command):
        with self._log.open("a") as log:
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
