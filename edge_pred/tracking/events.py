"""What an observation has changed, for whatever learns from the tracks."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_pred.core.transforms import Pose
from edge_pred.core.types import PersonId


class Events(NamedTuple):
    ids: Sequence[PersonId]  # of its usable rows, with a name for each that had none
    was_reset: bool  # All tracks have started again since the observation before.
    pose_jump: tuple[Pose, Pose] | None  # the robot before and after, if that was the cause
    is_sound: bool  # No fault taints everyone. A track with one of its own is unseen to learners.
    here: Pose | None  # the robot, or else someone who was seen
