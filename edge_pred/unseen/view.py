"""What a tracker can see of the floor round its robot."""

import math
from dataclasses import dataclass
from typing import Annotated

from edge_pred.core.validation import between, validated

MAX_RANGE_M = 1000.0
# It may be typed with a few decimals, and rounded up.
FULL_TURN_RAD = 6.3


@validated
@dataclass(frozen=True)
class View:
    """From the robot's centre. `yaw_rad` turns its middle to the left of straight ahead."""

    range_m: Annotated[float, between(0.1, MAX_RANGE_M)] = MAX_RANGE_M
    fov_rad: Annotated[float, between(0.01, FULL_TURN_RAD)] = math.tau
    yaw_rad: Annotated[float, between(-FULL_TURN_RAD, FULL_TURN_RAD)] = 0.0


ALL_ROUND = View()
