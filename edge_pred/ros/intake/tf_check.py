"""Whether the transforms that place people and the robot can be believed. No others are judged."""

import math
from contextlib import suppress
from typing import NamedTuple

from edge_pred.ros.intake.adapters import ORIGIN, frame_name
from edge_pred.ros.intake.clocks import ClockCheck, Fault
from edge_pred.ros.intake.frames import WORLD_FRAMES, Frames, Route, is_odometry
from edge_pred.ros.intake.links import TRAVEL_S, Link, NoTransformError
from edge_pred.ros.intake.rigid import Position

# How far a frame may travel with the robot in it. Where odometry is live, the robot may really
# stand, and its localiser be settling.
RIDDEN_M, RIDDEN_WITH_ODOMETRY_M = 0.25, 1.0


class _InUse(NamedTuple):
    """Only `all` has static links."""

    all: list[Link]
    live: list[Link]
    people: list[Link]  # those that place them
    robot: list[Link]
    timed: list[Link]  # those whose stamps say when they held
    above: list[Link]  # those that move the fixed frame and the robot alike


class TfCheck:
    def __init__(self, frames: Frames, fixed_frame: str, robot_frame: str, is_recorded: bool):
        self.fault: Fault | None = None
        self.misplaces_people = self.misplaces_robot = False
        self.site_frame = ""  # its links are inspected too, so that `frames` refuses disputed ones
        self.trusts_stamps = False  # the user knows that the clocks agree
        self.steadier_frame = ""  # the one to use, if the fixed frame rides on the robot
        self._frames, self._fixed, self._robot = frames, fixed_frame, robot_frame
        self._is_recorded, self._body = is_recorded, robot_frame
        self._sensors: set[str] = set()
        self._in_use, self._changes = _InUse([], [], [], [], [], []), -1
        self.restart_clock()

    @property
    def warnings(self) -> list[str]:
        """Of conflicts that tf2's rules settle, and of disputes that misplace only the site."""
        frames, links = self._frames, self._links().all
        settled = [frames.overruled[one.child] for one in links if one.child in frames.overruled]
        disputed = [one.dispute.cause for one in links if one.dispute.holds(frames.now_s)]
        return settled + ([] if self.fault else disputed)

    def restart_clock(self) -> None:
        self._clocks = ClockCheck(self._is_recorded)
        self._ridden: Link | None = None
        self._ridden_until_s = -math.inf

    def hear(self, now_s: float) -> None:
        """After transforms have arrived."""
        self._frames.now_s = now_s
        self._clocks.hear(self._links().timed, now_s)

    def arrived(self, sensors: set[str], stamp_s: float, now_s: float) -> None:
        """A tracker's message has, with people in these frames."""
        if sensors and sensors != self._sensors:
            self._sensors, self._changes = sensors, -1
        if not self.trusts_stamps:
            self._clocks.judge(self._links().timed, stamp_s, now_s)

    def judge(self, now_s: float) -> None:
        """Before detections are placed."""
        self._frames.now_s, used, clocks = now_s, self._links(), self._clocks
        for link in used.live:
            link.inspect(now_s, self._body_in)
        self.fault, self.steadier_frame = None, ""
        for link in used.people + used.robot:
            if link.dispute.holds(now_s):
                return self._blame(link, Fault(link.dispute.cause, link.dispute.since_s, True))
        may_ride = used.above and not (used.robot and used.robot[0].has_moved)
        if may_ride and (ridden := self._ridden_link(now_s)):
            option = "--frame" if self._is_recorded else "fixed_frame"
            cause = (
                f"{self._fixed!r} is no fixed frame: it moves with the robot, by {ridden}. "
                f"Set {option} to {ridden.parent!r}"
            )
            self.fault, self.steadier_frame = Fault(cause, -math.inf, True), ridden.parent
            self.misplaces_people = self.misplaces_robot = True
            return None
        return self._blame(clocks.link, clocks.fault)

    def _blame(self, link: Link | None, fault: Fault | None) -> None:
        self.fault, is_certain = fault, fault is not None and fault.is_certain
        self.misplaces_people = is_certain and link in self._in_use.people
        self.misplaces_robot = is_certain and link in self._in_use.robot

    def _ridden_link(self, now_s: float) -> Link | None:
        """The link that has the robot's motion, if the robot has never moved in the fixed frame."""
        used = self._in_use
        if self._ridden not in used.above or now_s > self._ridden_until_s:
            self._ridden = None
        if any(link.has_moved for link in used.robot):
            self._ridden = None
        elif not self._ridden or used.robot:
            for link in used.above:
                if link.has_travelled(RIDDEN_WITH_ODOMETRY_M if used.robot else RIDDEN_M):
                    self._ridden = link
                    self._ridden_until_s = now_s + TRAVEL_S if used.robot else math.inf
                    break
        return self._ridden

    def _links(self) -> _InUse:
        if self._changes != self._frames.changes:
            self._in_use, self._changes = self._found_links(), self._frames.changes
        return self._in_use

    def _found_links(self) -> _InUse:
        frames, fixed = self._frames, self._fixed
        # The robot's frame may have any name, but a sensor rides on it.
        sensors = sorted(map(frame_name, self._sensors))
        carried = (one for one in sensors if not WORLD_FRAMES.fullmatch(one))
        is_known = self._route(fixed, self._robot) is not None
        self._body = body = self._robot if is_known else next(carried, self._robot)
        people = [link for sensor in sensors for link in self._way(fixed, sensor)]
        robot = self._way(fixed, body)
        site = self._way(self.site_frame, fixed) if self.site_frame else []
        above: list[Link] = []
        with suppress(NoTransformError):
            frames.route(fixed, body)
            above = frames.ancestry(fixed)
        timed = [link for link in _live(people + robot) if not self._is_a_localisers(link)]
        every = list(dict.fromkeys(people + robot + site))
        return _InUse(every, _live(every), _live(people), _live(robot), timed, _live(above))

    def _way(self, target: str, source: str) -> list[Link]:
        """Where there is none, the links that lead elsewhere: one may have a second parent."""
        if (route := self._route(target, source)) is not None:
            return [link for link, _ in route]
        with suppress(NoTransformError):
            return [
                link
                for link in self._frames.ancestry(source)
                if link.dispute.signs_s or link.child in self._frames.overruled
            ]
        return []

    def _route(self, target: str, source: str) -> Route | None:
        with suppress(NoTransformError):
            return self._frames.route(target, source)
        return None

    def _is_a_localisers(self, link: Link) -> bool:
        """One that only corrects another's motion. Localisers date theirs ahead on purpose."""
        if (below := self._route(link.child, self._body)) is None:
            return is_odometry(link.child)
        return not is_odometry(link.parent) and any(up and one.stamps_s for one, up in below)

    def _body_in(self, frame: str) -> Position:
        with suppress(NoTransformError):
            x_m, y_m, z_m, *_ = self._frames.transform(frame, self._body, None)
            return x_m, y_m, z_m
        return ORIGIN


def _live(links: list[Link]) -> list[Link]:
    return [link for link in dict.fromkeys(links) if link.stamps_s]
