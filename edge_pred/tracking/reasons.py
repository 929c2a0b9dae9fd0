"""Why a forecast is degraded. Code branches on the cause, and only people read its text."""

from enum import Enum
from typing import NamedTuple

_SUSPECTS = (
    "Do two people or cameras share an id? Are positions in metres, not millimetres or "
    "centimetres, and yaw in radians, not degrees?"
)


class Cause(Enum):
    NOTHING_OBSERVED = "nothing has been observed yet. Call observe() or step() first"
    STALE = "the newest input is {:.1f} s old. Is the tracker still running?"
    TOO_SLOW = (
        "observations come {:.3g} s apart, and a tracker must report at 1 Hz or more. Is stamp_s "
        "in seconds?"
    )
    TIME_WENT_BACK = (
        "time went back, so all track histories were cleared. Did a bag loop, or a clock jump?"
    )
    POSE_JUMPED = (
        "the robot's pose jumped, so all track histories were cleared. If that keeps "
        "happening, check that the pose is in metres, and its yaw in radians, not degrees"
    )
    BAD_POSITIONS = (
        "positions keep being (0, 0, 0) or not finite. Does the tracker give 3D positions, and "
        "not only image boxes?"
    )
    IMPOSSIBLE_SPEEDS = f"someone keeps jumping at impossible speeds, and is dropped. {_SUSPECTS}"
    SHARED_ID = f"id {{!r}} keeps jumping between places. {_SUSPECTS}"
    FROZEN = (
        "the tracker seems frozen: it repeats the same positions with new stamps. Does its sensor "
        "still deliver?"
    )
    NEVER_LINKED = (
        "nobody is seen twice, so nobody's speed is known. Does the tracker keep its ids? Are "
        "positions in metres, not millimetres or centimetres?"
    )
    TOO_SMALL = (
        "everyone is within a few centimetres of {}. Are positions in metres, not kilometres or "
        "degrees of latitude and longitude?"
    )
    YAW_IN_DEGREES = (
        "the robot's yaw seems to be in degrees, since only then does it match the direction of "
        "travel. Give radians"
    )
    SPINNING = "the robot's yaw keeps changing by over a whole turn. Is it in degrees? Give radians"
    NETWORK_FAILED = (
        "the network failed, and constant velocity answered. See the log for the cause, and run "
        "`edge-pred doctor`"
    )


class Reason(NamedTuple):
    cause: Cause
    detail: object = None  # the time, id or place that its text names

    def __str__(self) -> str:
        return self.cause.value.format(self.detail)
