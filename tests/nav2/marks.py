"""What the local costmap holds, as it publishes it after each update."""

import numpy as np
from nav2_msgs.msg import Costmap
from rclpy.qos import DurabilityPolicy, QoSProfile

from tests.nav2.stack import LOCAL, Parameters

LETHAL = 254


def watched():
    parameters = Parameters()
    parameters.of(LOCAL)["publish_frequency"] = 20.0
    return parameters


class Marks:
    def __init__(self, robot):
        self._robot, self.updates = robot, 0
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        robot.node.create_subscription(Costmap, "local_costmap/costmap_raw", self._heard, latched)
        robot.until(lambda: self.updates)

    def _heard(self, message):
        about, self.costs = message.metadata, np.array(message.data)
        rows, columns = np.divmod(np.flatnonzero(self.costs == LETHAL), about.size_x)
        corner = complex(about.origin.position.x, about.origin.position.y)
        self._lethal = corner + (columns + 0.5 + 1j * (rows + 0.5)) * about.resolution
        self.updates += 1

    def near(self, place, within_m=0.4):
        return int((np.abs(self._lethal - place) <= within_m).sum())
