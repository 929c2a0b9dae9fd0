"""What a jump of the robot's pose says about all that was learned before it."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import NOWHERE, Pose, composed, inverse
from edge_pred.core.types import Indices
from edge_pred.tracking.continuity import RELOCALISED_M, apart_m

# A pose is taken to have been wrong for this long before a jump, unless more is known.
SLIP_KEYFRAMES = round(60 / KEYFRAME_S)
# Anything older is settled, so that no jump costs a day's learning.
OPEN_KEYFRAMES = round(30 * 60 / KEYFRAME_S)
# A localiser that is this far out may never have been right.
LOST_M = 2.0
# A jump returns to an earlier pose if it misses it by this share of its length, or by this much.
RETURN_SHARE, SAME_M = 1 / 3, 0.3
MAX_JUMPS, MAX_SLIPS = 32, 128


class Correction(NamedTuple):
    """The robot in the site's frame, before and after."""

    old: Pose
    new: Pose

    @classmethod
    def of_site(cls, old: Pose, new: Pose, robot: Pose) -> "Correction":
        """From two poses of the site, in the same frame as the robot's."""
        return cls(composed(inverse(old), robot), composed(inverse(new), robot))

    @classmethod
    def of_robot(cls, old: Pose, new: Pose, site: Pose) -> "Correction":
        """From two poses of the robot, in the same frame as the site's."""
        return cls(composed(inverse(site), old), composed(inverse(site), new))

    @property
    def is_jump(self) -> bool:
        return apart_m(*self) > RELOCALISED_M

    @property
    def shift(self) -> Pose:
        return composed(self.new, inverse(self.old))


class Verdict(NamedTuple):
    """Of what was learned after `settled_keyframe`, only the `suspects` are hidden."""

    settled_keyframe: int
    suspects: Indices  # keyframes
    shift: Pose | None = None  # that moves all of it, since the frame itself has moved


class _Belief(NamedTuple):
    suspects: Indices
    found_keyframe: int  # when the localiser last began anew
    shift: Pose = NOWHERE  # of all the restarts that were followed


class _Jump(NamedTuple):
    keyframe: int
    shift: Pose
    before: _Belief
    is_restart: bool
    undid: int  # how many of the jumps just before it


class Relocalisations:
    """Suspects are only hidden, since the next jump may show that this one was the fault.

    Times are the numbers of keyframes.
    """

    def __init__(self, first_keyframe: int) -> None:
        self._first_keyframe = first_keyframe
        self._belief = _Belief(np.zeros(0, np.int64), first_keyframe)
        self._jumps: deque[_Jump] = deque(maxlen=MAX_JUMPS)
        # The small corrections since the last jump: their sum, and when it left each earlier sum.
        self._slips: deque[tuple[int, Pose]] = deque(maxlen=MAX_SLIPS)
        self._slip, self._noted_slip, self._begun_keyframe = NOWHERE, NOWHERE, first_keyframe

    def corrected(self, correction: Correction | None, now: int) -> Verdict | None:
        """Of any size. None is a jump of which nothing more is known."""
        if correction is None:
            return self._believe(_suspecting(self._belief, self._slip_keyframe(now), now), now)
        if correction.is_jump:
            return self.jumped(correction, now, is_restart=False)
        self._slip = composed(correction.shift, self._slip)
        noted = composed(self._noted_slip, composed(inverse(self._slip), correction.new))
        if apart_m(noted, correction.new) > SAME_M:
            self._slips.append((now, self._noted_slip))
            self._noted_slip = self._slip
        return None

    def resume(self, now: int, in_new_frame: bool = False) -> None:
        """With `in_new_frame`, all that was learned has just been placed, and is as sure."""
        if now - self._belief.found_keyframe > OPEN_KEYFRAMES:
            self._belief = self._belief._replace(found_keyframe=now)
        if in_new_frame:
            self._jumps.clear()
        self._begin(self._begun_keyframe if in_new_frame else now)

    def left(self, since: int, now: int) -> Verdict:
        """The robot has been on another floor from `since`, or from a jump just before that."""
        belief, last = self._belief, self._jumps[-1] if self._jumps else None
        near = [one for one in self._jumps if one.keyframe > since]
        if not near and last and not last.undid and since - last.keyframe <= SLIP_KEYFRAMES:
            near = [last]
        if near:
            # It put the robot on that floor, and says nothing of what was learned on this one.
            belief, since = (
                near[0].before._replace(shift=belief.shift),
                min(since, near[0].keyframe),
            )
        verdict = self._believe(_suspecting(belief, since, now), now)
        # Nor does the jump that will bring it back.
        self._belief = self._belief._replace(found_keyframe=now)
        self._jumps.clear()
        return verdict

    def jumped(self, jump: Correction, now: int, is_restart: bool) -> Verdict:
        belief, is_lost = self._belief, apart_m(*jump) > LOST_M
        self._settle(now)
        undid = self._undid(jump, now)
        if undid and is_restart and self._jumps[-undid].is_restart:
            undid = 0
        if undid:
            undone = self._jumps[-undid]
            # An excursion, so what its first jump hid was sound.
            belief = _suspecting(undone.before, undone.keyframe, now)
            is_restart = False
        elif is_restart:
            belief = belief._replace(shift=composed(jump.shift, belief.shift))
        elif (left_keyframe := self._slipped_keyframe(jump, now)) is not None:
            belief = _suspecting(belief, min(left_keyframe, self._slip_keyframe(now)), now)
        elif is_lost:
            is_new = now - belief.found_keyframe <= OPEN_KEYFRAMES
            after = belief.found_keyframe if is_new else self._slip_keyframe(now)
            belief = _suspecting(belief, after, now)._replace(found_keyframe=now)
        else:
            belief = _suspecting(belief, self._slip_keyframe(now), now)
        self._jumps.append(_Jump(now, jump.shift, self._belief, is_restart, undid))
        return self._believe(belief, now)

    def _settle(self, now: int) -> None:
        """An excursion is over for good once the pose has stayed back for longer than it lasted."""
        jumps = self._jumps
        while jumps and 0 < (undid := jumps[-1].undid) < len(jumps):
            if now - jumps[-1].keyframe <= jumps[-1].keyframe - jumps[-1 - undid].keyframe:
                return
            for _ in range(undid + 1):
                jumps.pop()

    def _undid(self, jump: Correction, now: int) -> int:
        """How many jumps ago the pose was as it is again, or 0."""
        recent = [one for one in reversed(self._jumps) if now - one.keyframe <= OPEN_KEYFRAMES]
        poses = [jump.old]
        for one in recent:
            poses.append(composed(inverse(one.shift), poses[-1]))
        found = _returned_to(poses[1:], jump)
        return 0 if found is None else found + 1

    def _slipped_keyframe(self, jump: Correction, now: int) -> int | None:
        """When small corrections took the pose away from where the jump has put it back."""
        recent = [one for one in reversed(self._slips) if now - one[0] <= OPEN_KEYFRAMES]
        unslipped = composed(inverse(self._slip), jump.old)
        found = _returned_to([composed(slip, unslipped) for _, slip in recent], jump)
        return None if found is None else recent[found][0]

    def _slip_keyframe(self, now: int) -> int:
        return max(now - SLIP_KEYFRAMES, self._begun_keyframe)

    def _believe(self, belief: _Belief, now: int) -> Verdict:
        settled_keyframe, old = max(now - OPEN_KEYFRAMES, self._first_keyframe), self._belief.shift
        suspects = belief.suspects[belief.suspects > settled_keyframe]
        self._belief = belief._replace(suspects=suspects)
        self._begin(now)
        shift = None if belief.shift == old else composed(belief.shift, inverse(old))
        return Verdict(settled_keyframe, suspects, shift)

    def _begin(self, now: int) -> None:
        self._begun_keyframe, self._slip, self._noted_slip = now, NOWHERE, NOWHERE
        self._slips.clear()


def _suspecting(belief: _Belief, after_keyframe: int, now: int) -> _Belief:
    return belief._replace(suspects=np.union1d(belief.suspects, np.arange(after_keyframe, now) + 1))


def _returned_to(poses: Sequence[Pose], jump: Correction) -> int | None:
    """The first of these that the jump lands on about as well as on any."""
    misses_m = [apart_m(pose, jump.new) for pose in poses]
    most_m = min(max(RETURN_SHARE * apart_m(*jump), SAME_M), min(misses_m, default=0) + SAME_M)
    return next((at for at, miss_m in enumerate(misses_m) if miss_m <= most_m), None)
