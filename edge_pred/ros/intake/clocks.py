"""Whether the tracker and the links that move its sensor stamp by one clock.

A slow message and a slow clock look alike. So an offset that a delay could explain is only a doubt,
and keeps the people.
"""

import math
from typing import NamedTuple

from edge_pred.ros.intake.links import Link
from edge_pred.tracking.continuity import MAX_LATE_S

# Gazebo's /clock steps by 0.1 s, so that sound stamps lead it by as much.
AHEAD_S = 0.125
IN_STEP_S = 0.05
# Below this, people who are a little misplaced serve a planner better than none. A bag looks the
# same if its recorder's clock is behind by its tracker's delay.
FAR_AHEAD_S = 0.4
# Odometry is this late at most, or these of its periods: a lidar's must wait for its sweep.
LINK_LATE_S, LINK_LATE_PERIODS = 0.25, 3
# The half second that a tracker may take, and its message's way.
TRACKER_LATE_S = 0.52
PERIOD_SAMPLES = 20
# How long stamps must stay ahead or behind, after sound ones and from the start. Queues pass.
AHEAD_LASTS_S, BEHIND_LASTS_S = (0.25, 0.0), (5.0, 1.0)
MENDED_S = 0.5
ADVICE = "Synchronise the machines' clocks, or check use_sim_time"


class Fault(NamedTuple):
    cause: str
    since_s: float  # by the listener's clock
    is_certain: bool  # or else the positions may still be right


class _Offset(NamedTuple):
    cause: str
    is_certain: bool
    lasts_s: tuple[float, float]


class ClockCheck:
    """A node's clock is the robot's. A recorder's may be any, so it is only a witness."""

    def __init__(self, is_recorded: bool) -> None:
        self.fault: Fault | None = None
        self.link: Link | None = None  # the one that the fault was seen on
        self._is_recorded = is_recorded
        self._listener = "the recorder's clock" if is_recorded else "the node's clock"
        option = "give --trust-stamps" if is_recorded else "set trust_stamps"
        self._advice = f"{ADVICE}. If they do agree, {option}"
        self._newest_s: dict[str, float] = {}  # by the link's child frame
        self._tracker_s = -math.inf
        # Each link's freshest stamp since the tracker's last message, less the listener's clock.
        self._leads_s: dict[str, float] = {}
        self._was_sound = False  # the clocks have agreed, and none has gone back since
        self._since_s, self._seen_s = math.inf, -math.inf

    def hear(self, links: list[Link], now_s: float) -> None:
        """The sooner after their messages, the better their delay is known."""
        for link in links:
            name, newest_s = link.child, link.stamps_s[-1]
            if newest_s != (before_s := self._newest_s.get(name, -math.inf)):
                if newest_s < before_s - MAX_LATE_S:
                    self._was_sound, self._leads_s[name] = False, -math.inf
                self._newest_s[name] = newest_s
                self._leads_s[name] = max(newest_s - now_s, self._leads_s.get(name, -math.inf))

    def judge(self, links: list[Link], stamp_s: float, now_s: float) -> None:
        """As a tracker's message arrives."""
        self.hear(links, now_s)
        self._was_sound &= stamp_s > self._tracker_s - MAX_LATE_S
        leads_s, self._leads_s, self._tracker_s = self._leads_s, {}, stamp_s
        if len(self._newest_s) > len(links):
            self._newest_s = {link.child: link.stamps_s[-1] for link in links}
        offset, seen_on, is_silent = None, None, False
        for link in links:
            # One that never moves is right at any time, and many are dated ahead to spare a wait.
            if not link.has_moved:
                continue
            seen_on, lead_s = link, leads_s.get(link.child)
            if lead_s is None:
                is_silent = True
            elif offset := self._offset(link, lead_s, stamp_s, now_s):
                break
        if not offset and not self._is_recorded and stamp_s - now_s > AHEAD_S:
            offset = _Offset(self._tracker_ahead(stamp_s - now_s), False, AHEAD_LASTS_S)
        if offset:
            self._since_s, self._seen_s = min(self._since_s, now_s), now_s
            if self.fault or now_s - self._since_s >= offset.lasts_s[not self._was_sound]:
                self.fault = Fault(
                    f"{offset.cause}. {self._advice}", self._since_s, offset.is_certain
                )
                self.link = seen_on
        elif not is_silent or now_s - self._seen_s > MAX_LATE_S:
            self._was_sound |= seen_on is not None
            if not self.fault or now_s - self._seen_s > MENDED_S:
                self.fault, self.link, self._since_s = None, None, math.inf

    def _offset(self, link: Link, lead_s: float, stamp_s: float, now_s: float) -> _Offset | None:
        age_s = now_s - stamp_s
        is_witness = not self._is_recorded or -IN_STEP_S <= age_s <= MAX_LATE_S
        if is_witness and lead_s + min(age_s, 0) > AHEAD_S:
            cause = f"{link} is stamped {lead_s:.3g} s ahead of {self._listener}"
            return _Offset(cause, lead_s > FAR_AHEAD_S, AHEAD_LASTS_S)
        if abs(lead_s) <= AHEAD_S < -age_s - max(lead_s, 0):
            return _Offset(self._tracker_ahead(-age_s), -age_s > FAR_AHEAD_S, AHEAD_LASTS_S)
        late_s = age_s if abs(lead_s) <= IN_STEP_S else link.stamps_s[-1] - stamp_s
        if late_s > TRACKER_LATE_S:
            cause = f"the tracker's stamps are {late_s:.3g} s behind those of {link}"
            # The node has a parameter for how old they may be.
            return self._behind(cause, self._is_recorded and late_s > MAX_LATE_S)
        late_s, behind = -lead_s, self._listener
        # What the link shares with the tracker may be the recorder's own error.
        if self._is_recorded and not (is_witness and age_s < late_s):
            late_s, behind = late_s - age_s, "the tracker's"
        if late_s > LINK_LATE_S and late_s > LINK_LATE_PERIODS * _period_s(link):
            cause = f"{link} is stamped {late_s:.3g} s behind {behind}"
            return self._behind(cause, late_s > MAX_LATE_S)
        return None

    def _tracker_ahead(self, lead_s: float) -> str:
        return f"the tracker's stamps are {lead_s:.3g} s ahead of {self._listener}"

    def _behind(self, cause: str, is_far: bool) -> _Offset:
        """Stamps that fall behind without going back are those of a queue that grows."""
        is_certain = is_far and not self._was_sound
        unless = "" if is_certain else ". Unless they really come so late, people are misplaced"
        return _Offset(cause + unless, is_certain, BEHIND_LASTS_S)


def _period_s(link: Link) -> float:
    stamps_s = link.stamps_s[-PERIOD_SAMPLES:]
    return (stamps_s[-1] - stamps_s[0]) / max(len(stamps_s) - 1, 1)
