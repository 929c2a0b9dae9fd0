"""What a robot saw on its earlier passes: the drives' routes in turn, at its top speed."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import Pose
from edge_pred.localisation.keyframes import MAX_PAUSE_S
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.indoors.free_space import at_m
from edge_pred.offline.driving.indoors.lookout import Lookout
from edge_pred.offline.driving.indoors.route import Route
from edge_pred.offline.driving.scene import WARM_UP_TICKS, Scene
from edge_pred.tracking.observation import Measurements


def passes(crossings: Sequence[Crossing], noise_m: float | None) -> Iterator[list[Measurements]]:
    """One after the other, from the start of the crossings' recording to its end."""
    stamps_s = crossings[0].recording.stamps_s
    from_s = float(stamps_s[0])
    for number, crossing in enumerate(cycle(crossings)):
        if from_s > stamps_s[-1]:
            return
        # A long pause ages the memory no more than a short one, so it is skipped.
        if (next_s := float(stamps_s[stamps_s.searchsorted(from_s)])) - from_s > MAX_PAUSE_S:
            from_s = next_s
        assert crossing.route
        yield list(_seen_on(Scene.of(crossing._replace(start_s=from_s, seed=number), noise_m)))
        from_s += crossing.route.length_s


def poses_along(route: Route) -> list[Pose]:
    """At each tick."""
    times_s = np.arange(0, route.length_s, TICK_S)
    places_m = at_m(route.points_m, times_s * route.robot.speed_m_s)
    yaws_rad = np.angle(np.gradient(places_m)).tolist()
    return [
        Pose(at.real, at.imag, yaw) for at, yaw in zip(places_m.tolist(), yaws_rad, strict=True)
    ]


def _seen_on(scene: Scene) -> Iterator[Measurements]:
    route, start_s = scene.crossing.route, scene.crossing.start_s
    assert route
    lookout = Lookout(route.building, scene)
    for tick, now in enumerate(poses_along(route)):
        sent, pose = lookout.step(tick, scene.messages[WARM_UP_TICKS + tick], now)
        for stamp_s, ids, points in sent:
            yield Measurements(start_s + stamp_s, ids.tolist(), points, pose)
