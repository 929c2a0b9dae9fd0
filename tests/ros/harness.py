"""The installed node in a process of its own, and a robot that talks to it over DDS."""

import itertools
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from edge_pred_msgs.msg import Forecast
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from edge_pred_ros.decoding import message_class
from tests.messages import encoded

PREFIX = Path(get_package_prefix("edge_pred_ros"))
SHARE = PREFIX / "share" / "edge_pred_ros"
PATIENCE_S = 30.0
RELIABLE = QoSProfile(depth=200)
BEST_EFFORT = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_numbers = itertools.count()


def paths_of(forecast):
    shape = (len(forecast.ids), forecast.modes, len(forecast.times_s), 2)
    return np.array(forecast.paths).reshape(shape)


class Robot:
    """Each has a namespace of its own. Topics without a slash in front are inside it."""

    def __init__(self, check_fields=True, on_forecast=None):
        if not rclpy.ok():
            rclpy.init()
        self.namespace = f"/robot_{os.getpid()}_{next(_numbers)}"
        self.node = rclpy.create_node("robot", namespace=self.namespace)
        self.heard = defaultdict(lambda: deque(maxlen=1000))
        self.diagnostics, self.processes, self._publishers = {}, [], {}
        self._check_fields = check_fields
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._log.touch()
        hear = on_forecast or (lambda message: self.forecasts.append(message))
        self.node.create_subscription(Forecast, "edge_pred/forecast", hear, RELIABLE)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnosed, RELIABLE)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def start(self, *arguments, program="predictor", namespace=True, source=None, **parameters):
        """As from a fresh shell: the workspace is sourced, but no virtual environment is active.

        `source` is another checkout, whose node and library then run instead.
        """
        command = [PREFIX / "lib" / "edge_pred_ros" / program, "--ros-args", *arguments]
        command += ["-r", f"__ns:={self.namespace}"] * namespace
        command += [word for pair in parameters.items() for word in ("-p", "{}:={}".format(*pair))]
        if not source:
            return self.run(command)
        folders = (source, source / "ros2_ws/src/edge_pred_ros", os.environ["PYTHONPATH"])
        return self.run(command, PYTHONPATH=os.pathsep.join(map(str, folders)))

    def run(self, command, **variables):
        environment = os.environ | {"PATH": os.defpath, "EDGE_PRED_ENGINES": self._folder.name}
        environment |= {"ROS_PYTHON_CHECK_FIELDS": str(int(self._check_fields)), **variables}
        with self._log.open("a") as log:
            process = subprocess.Popen(command, cwd="/", env=environment, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    @property
    def log(self):
        return self._log.read_text()

    @property
    def forecasts(self):
        return self.heard["edge_pred/forecast"]

    def listen(self, kind, topic, qos=RELIABLE):
        kind = message_class(kind) if isinstance(kind, str) else kind
        self.node.create_subscription(kind, topic, lambda one: self.heard[topic].append(one), qos)
        return self.heard[topic]

    def advertise(self, topic, type_name, qos=RELIABLE):
        if topic not in self._publishers:
            qos = LATCHED if topic.endswith("tf_static") else qos
            self._publishers[topic] = self.node.create_publisher(
                message_class(type_name), topic, qos
            )
        return self._publishers[topic]

    def withdraw(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def publish(self, topic, message):
        """`message` is one of tests.messages, or bytes for a topic that is advertised."""
        if not isinstance(message, bytes):
            self.advertise(topic, message.__msgtype__)
            message = encoded(message)
        self._publishers[topic].publish(message)

    def connected(self):
        self.until(lambda: all(one.get_subscription_count() for one in self._publishers.values()))

    def until(self, condition, meanwhile=lambda: None, period_s=0.05):
        """Returns what made the condition true."""
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            last = self.forecasts and (self.forecasts[-1].status, self.forecasts[-1].reason)
            assert time.monotonic() < deadline_s, (last, self.diagnostics, self.log)
            meanwhile()
            time.sleep(period_s)
        return result

    def forecast(self, condition, meanwhile=lambda: None):
        """The first from now on that meets the condition."""
        self.forecasts.clear()
        return self.until(lambda: next(filter(condition, list(self.forecasts)), None), meanwhile)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(PATIENCE_S)
            finally:
                process.kill()
        self._open = False
        self._thread.join()
        self.node.destroy_node()
        self._folder.cleanup()

    def _spin(self):
        while self._open:
            self._executor.spin_once(0.1)

    def _diagnosed(self, message):
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            self.diagnostics = values | {"level": ord(status.level), "message": status.message}
