"""What a tracker can see of the floor round its robot."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from edge_pred.core.validation import between, validated

MAX_RANGE_M = 1000.0
# It may be typed with a few decimals, and rounded up.
FULL_TURN_RAD = 6.3


def _unknown_as(default: float) -> BeforeValidator:
    """An endless range is as good as the default too."""
    unknown = ("nan", "inf") if default == MAX_RANGE_M else ("nan",)
    return BeforeValidator(lambda one: default if str(one) in unknown else one)


@validated
@dataclass(frozen=True)
class View:
    """From the robot's centre. `yaw_rad` turns its middle to the left. NaN gives the default."""

    range_m: Annotated[float, between(0.1, MAX_RANGE_M), _unknown_as(MAX_RANGE_M)] = MAX_RANGE_M
    fov_rad: Annotated[float, between(0.01, FULL_TURN_RAD), _unknown_as(math.tau)] = math.tau
    yaw_rad: Annotated[float, between(-FULL_TURN_RAD, FULL_TURN_RAD), _unknown_as(0.0)] = 0.0


ALL_ROUND = View()
