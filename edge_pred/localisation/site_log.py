"""The keyframes of one frame of reference, and which of them were taken under a wrong pose."""

from edge_pred.core.transforms import Pose
from edge_pred.localisation.keyframes import KeyframeClock
from edge_pred.localisation.relocalisations import Correction, Relocalisations, Verdict
from edge_pred.tracking.continuity import is_at_origin
from edge_pred.tracking.events import Events


class SiteLog:
    """`is_anchored` says that the caller has told where the site is: by a file, a map or a pose.

    Otherwise the frame may be odometry's, and what was learned follows the robot through a restart.
    """

    def __init__(self, first_keyframe: int, is_anchored: bool) -> None:
        self.clock, self.is_anchored = KeyframeClock(first_keyframe), is_anchored
        self._relocalisations = Relocalisations(first_keyframe)
        self._has_seen_pose = False

    def observed(self, events: Events, site_in_world: Pose) -> Verdict | None:
        has_seen_pose, self._has_seen_pose = self._has_seen_pose, True
        if not (events.pose_jump and has_seen_pose):
            return None
        jump = Correction.of_robot(*events.pose_jump, site_in_world)
        is_restart = not self.is_anchored and is_at_origin(events.pose_jump[1])
        return self._relocalisations.jumped(jump, self.clock.number, is_restart)

    def corrected(self, correction: Correction | None) -> Verdict | None:
        """Of any size. None is a jump of which nothing more is known."""
        if verdict := self._relocalisations.corrected(correction, self.clock.number):
            self.clock.interrupt()
        return verdict

    def left(self, since: int) -> Verdict:
        """The robot is on another floor, and may have been from this keyframe."""
        return self._relocalisations.left(since, self.clock.number)

    def resume(self, in_new_frame: bool = False) -> None:
        """The site's place was unknown, so what the pose did meanwhile misplaced nothing."""
        self._has_seen_pose = False
        self._relocalisations.resume(self.clock.number, in_new_frame)
        # Tracks keep their place in the world when it joins the site, and so can go on.
        if not in_new_frame:
            self.clock.interrupt()
