"""What one tick of the node has to say."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats


class Status(IntEnum):
    OK = 0  # with no ids, nobody is there
    DEGRADED = 1  # people may be missing, or their forecasts worse than usual
    NO_INPUT = 2  # nothing is known


@dataclass(frozen=True)
class Outcome:
    """The arrays are a `Forecast`'s, and hold nobody without input."""

    stamp_s: float
    status: Status
    reason: str
    times_s: Floats
    paths: Floats
    probabilities: Floats
    radii_m: Floats
    age_s: Floats
    ids: list[str] = field(default_factory=list)
    robot_pose: Pose | None = None

    @classmethod
    def without_input(cls, stamp_s: float, reason: str, times_s: Floats, modes: int) -> "Outcome":
        shapes = ((0, modes, len(times_s), 2), (0, modes), (0, len(times_s)), (0,))
        paths, probabilities, radii_m, age_s = map(np.empty, shapes)
        return cls(stamp_s, Status.NO_INPUT, reason, times_s, paths, probabilities, radii_m, age_s)

    @property
    def paths_from_now(self) -> Floats:
        """With one more step in front: path 0, continued back to the stamp."""
        now = 2 * self.paths[:, :1, :1] - self.paths[:, :1, 1:2]
        return np.concatenate([now.repeat(self.paths.shape[1], axis=1), self.paths], axis=2)
