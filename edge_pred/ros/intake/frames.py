"""The TF tree and odometry over the last seconds. Nothing is extrapolated, and nothing assumed."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.core.transforms import Pose
from edge_pred.ros.intake import rigid
from edge_pred.ros.intake.adapters import frame_name, seconds
from edge_pred.ros.intake.links import Link, NoTransformError
from edge_pred.ros.intake.rigid import IDENTITY, Position, Rigid

# Some trackers add a frame for each id, so the frames that were updated longest ago give way.
MAX_MOVING_FRAMES, MAX_STATIC_FRAMES, MAX_RIVALS = 500, 5000, 16
# A static link may take the place of a live one that has been silent for this long.
ENDED_S = 2.0
LISTED_FRAMES, REMEMBERED_ROUTES = 8, 256
# Trackers on a plane put people at the height of the robot's own frame.
RAISED_M = 0.05
# By REP 105's names, with or without a robot's prefix.
ODOMETRY_FRAMES, MAP_FRAMES = r"(.*[/_])?odom(etry|_combined)?", r"(.*/)?(map|world)"
WORLD_FRAMES = re.compile(f"{ODOMETRY_FRAMES}|{MAP_FRAMES}")
LIVE_WINS = "{} is also {}, with another value. The live one is used. Remove the static one"

Route = list[tuple[Link, bool]]  # from the source on; True where it goes from child to parent


class Frames:
    """As in tf2, a frame has one parent, and a live link wins over a static one.

    Odometry links two frames only if TF does not move them: the two often come from different
    filters.
    """

    def __init__(self) -> None:
        self.now_s = 0.0  # the listener's clock, as last told
        self.changes = 0  # how often a link has come or gone
        self.overruled: dict[str, str] = {}  # by child frame: which of its links is not used
        self._static: dict[str, Link] = {}
        self._rivals: dict[str, Link] = {}  # static links that lost to one with another parent
        self._moving: dict[str, Link] = {}
        self._odometry: Link | None = None
        self._mounts: dict[str, dict[str, Position]] = {}
        self._routes: dict[tuple[str, str], Route] = {}

    def add_tf(self, message: Any, static: bool) -> int:
        """Returns how many of the transforms were unusable."""
        unusable = 0
        for one in message.transforms:
            parent, child = frame_name(one.header.frame_id), frame_name(one.child_frame_id)
            sample = _sample(one.transform.translation, one.transform.rotation)
            if sample is None or not (parent and child) or parent == child:
                unusable += 1
            elif static:
                self._add_static(parent, child, sample)
            else:
                self._add_live(parent, child, seconds(one.header.stamp), sample)
        return unusable

    def add_odometry(self, message: Any, robot_frame: str) -> int:
        parent = frame_name(message.header.frame_id)
        child = frame_name(message.child_frame_id) or robot_frame
        sample = _sample(message.pose.pose.position, message.pose.pose.orientation)
        if sample is None or parent in ("", child):
            return 1
        if not self._odometry or (self._odometry.parent, self._odometry.child) != (parent, child):
            self._odometry = self._successor(self._odometry, parent, child)
        self._odometry.add(seconds(message.header.stamp), sample, self.now_s)
        return 0

    def forget_moving(self, after_s: float = -math.inf) -> None:
        """Those links that reach past a time. Others have started again already."""
        self._moving = {k: link for k, link in self._moving.items() if link.stamps_s[-1] <= after_s}
        if self._odometry and self._odometry.stamps_s[-1] > after_s:
            self._odometry = None
        self._changed()

    def forget_tf(self) -> None:
        self._static, self._moving, self._mounts, self.overruled = {}, {}, {}, {}
        self._rivals = {}
        self._changed()

    def names(self) -> set[str]:
        return {name for link in self._links() for name in (link.parent, link.child)}

    def transform(self, target: str, source: str, stamp_s: float | None) -> Rigid:
        """`target_from_source` at a time, or else by each link's newest sample."""
        result = IDENTITY
        for link, upwards in self.route(target, source):
            if link.dispute.cause and link.dispute.holds(self.now_s):
                raise NoTransformError(link.dispute.cause)
            step = link.at(stamp_s) if upwards else rigid.inverse(link.at(stamp_s))
            result = step if result is IDENTITY else rigid.composed(step, result)
        return result

    def pose(self, target: str, source: str, stamp_s: float | None) -> Pose:
        """Where `source` is in `target`, seen from above."""
        return rigid.as_pose(self.transform(target, source, stamp_s))

    def newest_stamp_s(self, target: str, source: str) -> float:
        """Up to when the transform is known; infinite if it is static."""
        newest_s = math.inf
        for link, _ in self.route(target, source):
            if link.stamps_s and link.stamps_s[-1] < newest_s:
                newest_s = link.stamps_s[-1]
        return newest_s

    def carrier(self, target: str, source: str) -> str | None:
        """The frame that moves `source` through `target`, which for a sensor is the robot's."""
        route = self.route(target, source)
        return next((link.child for link, up in route if up and link.stamps_s), None)

    def between(self, target: str, source: str) -> list[str]:
        """The frames on the way from `source` to `target`, without `source` itself."""
        return [link.parent if up else link.child for link, up in self.route(target, source)]

    def mounts(self, robot_frame: str) -> dict[str, Position]:
        """The frames that are fixed on the robot above its own, and their origins in it."""
        if robot_frame not in self._mounts:
            children: dict[str, list[Link]] = {}
            for link in self._static.values():
                children.setdefault(link.parent, []).append(link)
            found = [(robot_frame, IDENTITY)]
            for name, place in found:
                links = children.pop(name, [])
                found += [(link.child, rigid.composed(place, link.samples[0])) for link in links]
            raised = {name: (x, y, z) for name, (x, y, z, *_) in found if z > RAISED_M}
            self._mounts[robot_frame] = raised
        return self._mounts[robot_frame]

    def route(self, target: str, source: str) -> Route:
        if (route := self._routes.get((target, source))) is None:
            if len(self._routes) >= REMEMBERED_ROUTES:
                self._routes.clear()
            route = self._routes[target, source] = self._found_route(target, source)
        return route

    def ancestry(self, frame: str, without: Link | None = None) -> list[Link]:
        """TF's links from a frame up to its tree's root."""
        links: dict[str, Link] = {}
        while (link := self._static.get(frame) or self._moving.get(frame)) and link is not without:
            if frame in links:
                raise NoTransformError(f"the TF tree has a loop through {frame!r}")
            links[frame], frame = link, link.parent
        return list(links.values())

    def _add_static(self, parent: str, child: str, sample: Rigid) -> None:
        old, live = self._static.get(child), self._moving.get(child)
        if live and (live.has_moved or not live.agrees_with(parent, sample)):
            if self.now_s - live.stamps_s[-1] <= ENDED_S:
                self._overrule(child, LIVE_WINS.format(live, _on_tf_static(live, parent)))
                return
            del self._moving[child]
            self.overruled.pop(child, None)
        self._static.pop(child, None)
        self._static[child] = link = Link(parent, child, [sample])
        if old and not old.agrees_with(parent, sample):
            twice = f"{link} is also {_on_tf_static(link, old.parent)}, with another value"
            self._overrule(child, f"{twice}. The later one is used")
            if old.parent != parent and len(self._rivals) < MAX_RIVALS:
                self._rivals[child] = old
        if len(self._static) > MAX_STATIC_FRAMES:
            del self._static[next(iter(self._static))]
        self._prefer_carried()
        self._mounts = {}
        self._changed()

    def _add_live(self, parent: str, child: str, stamp_s: float, sample: Rigid) -> None:
        link = self._moving.pop(child, None)
        if not link or link.parent != parent:
            link = self._successor(link, parent, child)
        link.add(stamp_s, sample, self.now_s)
        self._moving[child] = link
        if self._rivals and len(link.stamps_s) == 1:
            self._prefer_carried()
        if len(self._moving) > MAX_MOVING_FRAMES:
            del self._moving[next(iter(self._moving))]
        # While they agree the static one serves, since nothing has to wait for it.
        if (static := self._static.get(child)) and not static.agrees_with(parent, sample):
            del self._static[child]
            self._overrule(child, LIVE_WINS.format(link, _on_tf_static(link, static.parent)))
            self._mounts = {}
            self._changed()

    def _prefer_carried(self) -> None:
        """Of a frame's two static parents, the one that a live link moves.

        A leftover from `odom` to `base_link` would otherwise cut off a live `base_footprint`.
        """
        for child, rival in list(self._rivals.items()):
            used = self._static.get(child)
            if used and self._live_above(used) < self._live_above(rival):
                self._static[child], self._rivals[child], self._mounts = rival, used, {}
                twice = f"{rival} is also {_on_tf_static(rival, used.parent)}"
                self._overrule(child, f"{twice}. That one would pin it, and is not used. Remove it")
                self._changed()

    def _live_above(self, link: Link) -> set[Link]:
        with suppress(NoTransformError):
            return {one for one in self.ancestry(link.parent) if one.stamps_s}
        return set()

    def _successor(self, old: Link | None, parent: str, child: str) -> Link:
        link = Link(parent, child)
        if old:
            link.dispute = old.dispute
            both = " and ".join(sorted(map(str, (old, link))))
            link.dispute.note(self.now_s, f"a frame has two parents: {both} take turns")
        self._changed()
        return link

    def _overrule(self, child: str, warning: str) -> None:
        if len(self.overruled) < MAX_STATIC_FRAMES:
            self.overruled[child] = warning

    def _changed(self) -> None:
        self._routes.clear()
        self.changes += 1

    def _links(self) -> list[Link]:
        return [*self._static.values(), *self._moving.values(), *filter(None, [self._odometry])]

    def _found_route(self, target: str, source: str) -> Route:
        cut = self._leftover()
        if (route := self._tf_route(target, source, cut)) is not None:
            return route
        if link := self._odometry:
            for near, far in ((link.child, link.parent), (link.parent, link.child)):
                before, after = self._tf_route(near, source, cut), self._tf_route(target, far, cut)
                if before is not None and after is not None:
                    if cut:
                        where = "on /tf_static, beside the odometry topic"
                        self._overrule(link.child, LIVE_WINS.format(link, where))
                    return [*before, (link, near == link.child), *after]
        roots = sorted(self.names() - {link.child for link in self._links()})
        known = f"the TF trees start at {', '.join(roots[:LISTED_FRAMES])}"
        raise NoTransformError(
            f"no transform links {source!r} to {target!r}: "
            + (known if roots else "no TF or odometry has arrived")
        )

    def _leftover(self) -> Link | None:
        """The static link that pins the robot to the odometry's frame, if TF moves neither."""
        if not (odometry := self._odometry):
            return None
        links = self.ancestry(odometry.child)
        if any(link.child in self._moving for link in links):
            return None
        return next((link for link in links if link.parent == odometry.parent), None)

    def _tf_route(self, target: str, source: str, without: Link | None) -> Route | None:
        up, down = self.ancestry(source, without), self.ancestry(target, without)
        if (up[-1].parent if up else source) != (down[-1].parent if down else target):
            return None
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return [(link, True) for link in up] + [(link, False) for link in reversed(down)]


def _on_tf_static(link: Link, parent: str) -> str:
    return "on /tf_static" + (f", to {parent!r}" if parent != link.parent else "")


@lru_cache
def is_odometry(frame: str) -> bool:
    return bool(re.fullmatch(ODOMETRY_FRAMES, frame, re.IGNORECASE))


def _sample(position: Any, rotation: Any) -> Rigid | None:
    x_m, y_m, z_m = position.x, position.y, position.z
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    norm = math.hypot(x, y, z, w)
    if not (math.hypot(x_m, y_m, z_m) <= MAX_COORDINATE_M and abs(norm - 1) < 0.1):
        return None
    return x_m, y_m, z_m, x / norm, y / norm, z / norm, w / norm
