"""Where the site's frame is, by TF, and when TF cannot be believed about that."""

import math
from contextlib import suppress
from typing import NamedTuple

from edge_pred.core.settings import STAMP_TOLERANCE_S, Tracking
from edge_pred.core.transforms import Pose, composed, inverse
from edge_pred.localisation.relocalisations import Correction
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.frames import is_odometry
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.placement import Intake
from edge_pred.tracking.continuity import has_jumped

# Localisers publish several times a second. Without one, the site would drift with odometry.
SILENT_S = 5.0
# A localiser that an odometry jump has thrown off may have to wait for its operator.
UNCORRECTED_S = 300.0


class _Reading(NamedTuple):
    """Both poses are in the odometry frame."""

    stamp_s: float
    localised_s: float
    robot: Pose
    site: Pose


class SiteFrame:
    """It watches odometry and the localiser apart, since either can jump."""

    def __init__(self, name: str, intake: Intake, tracking: Tracking) -> None:
        self.name, self._intake, self._tracking = frame_name(name), intake, tracking
        self.restart_clock()

    def restart_clock(self) -> None:
        self._last: _Reading | None = None
        # After an odometry jump: where the site must be if the robot has stayed, and since when.
        self._expected: Pose | None = None
        self._jumped_s = -math.inf
        # Tracks from before this stamp are on the other side of a jump.
        self._settled_s = -math.inf

    def follow(self, now_s: float) -> Correction | None:
        """Read TF. Returns a correction that moves the tracks, and so leaves `pose` alone."""
        with suppress(NoTransformError):
            return self._follow(now_s)
        return None

    def pose(self, now_s: float, observed_s: float) -> Pose:
        """In the fixed frame, for histories that reach up to `observed_s`."""
        frames, fixed = self._intake.frames, self._intake.fixed_frame
        pose = frames.pose(fixed, self.name, None)
        if (silent_s := now_s - frames.newest_stamp_s(fixed, self.name)) > SILENT_S:
            raise NoTransformError(
                f"the transform from {self.name!r} to {fixed!r} is {silent_s:.0f} s old. "
                "Is the localiser running?"
            )
        if self._expected:
            raise NoTransformError("odometry has jumped, and the localiser has not corrected that")
        if observed_s < self._settled_s - STAMP_TOLERANCE_S:
            raise NoTransformError("the robot's pose has just been corrected")
        return pose

    def _follow(self, now_s: float) -> Correction | None:
        frames, fixed, robot = (
            self._intake.frames,
            self._intake.fixed_frame,
            self._intake.robot_frame,
        )
        between = frames.between(self.name, robot)
        # Above a frame that is fixed on the robot, the link is odometry and no localiser's.
        moved_in = (one for one in between if is_odometry(one) and frames.carrier(one, robot))
        odometry = next(moved_in, fixed)
        # With no localiser, nothing will correct a jump, and the predictor judges it by itself.
        if (localised_s := frames.newest_stamp_s(odometry, self.name)) == math.inf:
            return None
        poses = (frames.pose(odometry, one, None) for one in (robot, self.name))
        new = _Reading(frames.newest_stamp_s(odometry, robot), localised_s, *poses)
        old, self._last = self._last or new, new
        if self._has_jumped(old, new):
            jump = composed(new.robot, inverse(old.robot))
            self._expected = composed(jump, self._expected or old.site)
            self._jumped_s, self._settled_s = now_s, max(self._settled_s, new.stamp_s)
        moves_tracks = fixed != odometry and old.site != new.site
        if not (moves_tracks or self._expected):
            return None
        correction = Correction.of_site(old.site, new.site, new.robot)
        # Localisers date their transforms ahead, so the tracks jump later.
        if moves_tracks and correction.is_jump:
            self._settled_s = max(self._settled_s, min(localised_s, now_s + SILENT_S))
        if not self._expected:
            # After a silence it mends odometry's drift, during which the site learned nothing.
            was_silent = localised_s - old.localised_s > SILENT_S
            return None if was_silent else correction
        is_as_expected = not Correction.of_site(self._expected, new.site, new.robot).is_jump
        if correction.is_jump or is_as_expected or now_s - self._jumped_s > UNCORRECTED_S:
            self._expected = None
        return None

    def _has_jumped(self, old: _Reading, new: _Reading) -> bool:
        if old.robot == new.robot:
            return False
        elapsed_s = abs(new.stamp_s - old.stamp_s)
        return has_jumped(old.robot, new.robot, elapsed_s, self._tracking, odometry_paused=True)
