"""One link of the TF tree over the last seconds, and the signs that it has two publishers."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from edge_pred.core.errors import InputError
from edge_pred.core.settings import STAMP_TOLERANCE_S
from edge_pred.ros.intake import rigid
from edge_pred.ros.intake.rigid import Position, Rigid
from edge_pred.tracking.continuity import MAX_LATE_S

MEMORY_S = 10.0
MAX_SAMPLES = 10_000
# Over a longer gap the way between two samples is unknown, unless they hardly differ.
MAX_GAP_S, STILL_M, STILL_RAD = 0.75, 0.1, 0.05
# A turn counts by how far it moves someone who stands this far away.
LEVER_M = 3.0
SAME_M = 0.03
# Odometry's jitter is less. Between slow samples, a robot may also really turn back.
STRAY_M, MAX_ACCELERATION_M_S2 = 0.2, 3.0
# Most samples lie this nearly in line with their neighbours, which is quick to tell.
IN_LINE = 0.002
# A glitch or a restart is one sign. A second publisher keeps giving them.
SIGNS, SIGNS_WITHIN_S, SETTLES_S = 3, 7.0, 1.0
TRAVEL_S, TRAVEL_STEPS, JUMPS = 5.0, 25, 2


class NoTransformError(InputError):
    """The message says which link is missing, late or disputed."""


@dataclass
class Dispute:
    """Its times are the listener's, since two publishers need not share a clock."""

    cause: str = ""
    since_s: float = math.inf
    until_s: float = -math.inf
    signs_s: list[float] = field(default_factory=list)

    def note(self, now_s: float, cause: str) -> None:
        recent_s = [at_s for at_s in self.signs_s if 0 <= now_s - at_s <= SIGNS_WITHIN_S]
        self.signs_s = signs_s = [*recent_s[1 - SIGNS :], now_s]
        if len(signs_s) == SIGNS:
            if not self.holds(now_s):
                self.since_s = signs_s[0]
            self.cause = f"{cause}. Only one node may publish it"
            # It outlasts the pauses of a slow publisher.
            self.until_s = now_s + SETTLES_S + now_s - signs_s[0]

    def holds(self, now_s: float) -> bool:
        return self.since_s <= now_s < self.until_s


@dataclass(eq=False)
class Link:
    """Where one frame is in its parent. A static link has one sample and no stamps."""

    parent: str
    child: str
    samples: list[Rigid] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)
    dispute: Dispute = field(default_factory=Dispute)
    has_moved: bool = False  # as far as `inspect` has seen
    _first: Rigid | None = None
    _unseen_s: float = math.inf  # the oldest stamp that has come since `inspect`
    _strays_s: set[float] = field(default_factory=set)

    def add(self, stamp_s: float, sample: Rigid, now_s: float) -> None:
        stamps_s, samples = self.stamps_s, self.samples
        if stamps_s and (back_s := stamps_s[-1] - stamp_s) > MAX_LATE_S:
            self.dispute.note(now_s, f"{self} comes from two clocks, {back_s:.3g} s apart")
            del stamps_s[:], samples[:]
        if not stamps_s or stamp_s > stamps_s[-1]:
            stamps_s.append(stamp_s)
            samples.append(sample)
        else:
            # As in tf2, samples of one stamp all stay unless they are equal, and the later wins.
            at = bisect_right(stamps_s, stamp_s)
            if (stamps_s[at - 1], samples[at - 1]) != (stamp_s, sample):
                stamps_s.insert(at, stamp_s)
                samples.insert(at, sample)
        if stamp_s < self._unseen_s:
            self._unseen_s = stamp_s
        # Two always stay, so that a slow link can still be interpolated.
        oldest_s = stamps_s[-1] - MEMORY_S
        while len(stamps_s) > 2 and (stamps_s[0] < oldest_s or len(stamps_s) > MAX_SAMPLES):
            del stamps_s[0], samples[0]

    def at(self, stamp_s: float | None) -> Rigid:
        stamps_s = self.stamps_s
        if stamp_s is None or not stamps_s:
            return self.samples[-1]
        after = bisect_right(stamps_s, stamp_s)
        if not 0 < after < len(stamps_s):
            end = min(after, len(stamps_s) - 1)
            if abs(off_s := stamp_s - stamps_s[end]) <= STAMP_TOLERANCE_S:
                return self.samples[end]
            side = "ends {:.3g} s before" if off_s > 0 else "starts {:.3g} s after"
            why = ", as if stopped or on another clock" if abs(off_s) > MAX_LATE_S else ""
            raise NoTransformError(f"{self} {side.format(abs(off_s))} the detections' stamp{why}")
        start, stop = self.samples[after - 1 : after + 1]
        gap_s = stamps_s[after] - stamps_s[after - 1]
        lag_s = stamp_s - stamps_s[after - 1]
        if gap_s > MAX_GAP_S and min(lag_s, gap_s - lag_s) > STAMP_TOLERANCE_S:
            turned_rad = rigid.angle_rad(start, stop)
            if math.dist(start[:3], stop[:3]) > STILL_M or turned_rad > STILL_RAD:
                raise NoTransformError(f"{self} has a gap of {gap_s:.3g} s")
        return rigid.between(start, stop, lag_s / gap_s)

    def agrees_with(self, parent: str, sample: Rigid) -> bool:
        return parent == self.parent and _apart_m(self.samples[-1], sample) <= SAME_M

    def inspect(self, now_s: float, robot_in: Callable[[str], Position]) -> None:
        """Look among the new samples for those that leave the others' way and come back.

        That is measured at the robot: far from its origin, a localiser's least turn moves the
        odometry frame by metres, and the robot not at all.
        """
        stamps_s, samples, dist = self.stamps_s, self.samples, math.dist
        first, self._unseen_s = bisect_left(stamps_s, self._unseen_s), math.inf
        if first == len(samples):
            return
        if not self.has_moved:
            self._first = self._first or samples[0]
            self.has_moved = _apart_m(self._first, samples[-1]) > SAME_M
        robot_m = None
        for row in range(max(first - 1, 1), len(samples) - 1):
            before, one, after = samples[row - 1], samples[row], samples[row + 1]
            if dist(before, one) + dist(one, after) - dist(before, after) > IN_LINE:
                robot_m = robot_m or robot_in(self.child)
                if stamps_s[row] not in self._strays_s and (size := self._stray(row, robot_m)):
                    self._strays_s = {s for s in self._strays_s if s > stamps_s[row] - MAX_LATE_S}
                    self._strays_s.add(stamps_s[row])
                    self.dispute.note(now_s, f"{self} jumps back and forth by {size}")

    def has_travelled(self, least_m: float) -> bool:
        """Lately, and step by step, as a vehicle does. Jumps and jitter do not count."""
        first = bisect_left(self.stamps_s, self.stamps_s[-1] - TRAVEL_S)
        if (net_m := _apart_m(self.samples[first], self.samples[-1])) <= least_m:
            return False
        stride = 1 + (len(self.samples) - first) // TRAVEL_STEPS
        way = [*self.samples[first:-1:stride], self.samples[-1]]
        steps_m = sorted(_apart_m(one, other) for one, other in pairwise(way))
        return net_m - sum(steps_m[-JUMPS:]) > least_m

    def _stray(self, row: int, robot_m: Position) -> str:
        """By how much a sample is off its neighbours' way. Empty if the robot can have moved so."""
        before_s, at_s, after_s = self.stamps_s[row - 1 : row + 2]
        limit_m = STRAY_M + MAX_ACCELERATION_M_S2 * min(at_s - before_s, after_s - at_s) ** 2 / 2
        three = self.samples[row - 1 : row + 2]
        places = [rigid.applied(one, robot_m) for one in three]
        if (off_m := _there_and_back(math.dist, *places)) > limit_m:
            return f"{off_m:.2g} m"
        off_rad = _there_and_back(rigid.angle_rad, *three)
        return f"{math.degrees(off_rad):.0f} degrees" if off_rad * LEVER_M > limit_m else ""

    def __str__(self) -> str:
        return f"the transform from {self.child!r} to {self.parent!r}"


def _apart_m(one: Rigid, other: Rigid) -> float:
    return max(math.dist(one[:3], other[:3]), LEVER_M * rigid.angle_rad(one, other))


def _there_and_back(apart: Callable[[Rigid, Rigid], float], *three: Rigid) -> float:
    """Zero for a single jump, after which the samples stay where they are."""
    before, one, after = three
    there, back, past = apart(before, one), apart(one, after), apart(before, after)
    return (there + back - past) / 2 if min(there, back) > past else 0.0
