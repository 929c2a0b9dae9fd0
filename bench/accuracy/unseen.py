"""How often `unseen_risk`'s steps really touch someone who was not tracked.

A robot keeps to its route at its top speed, and its plan is the next 4 s of that.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bench.figures import Measure
from edge_pred import Predictor
from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import as_points
from edge_pred.offline.driving.crossings import WARM_UP_S, Crossing
from edge_pred.offline.driving.indoors.lookout import Lookout
from edge_pred.offline.driving.indoors.patrol import poses_along
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.planner import TIMES_S
from edge_pred.offline.driving.scene import WARM_UP_TICKS, Scene

EVERY_TICKS, AHEAD_TICKS = 4, (TIMES_S / TICK_S).round().astype(int)
RISK, TOUCHED = Measure("mean unseen_risk", ".2%"), Measure("steps that touched", ".2%")
RATIO = Measure("their ratio", ".2f", share=0.3, margin=0.1, best=1)
RISKIEST = Measure("touches in the riskiest fifth", ".0%", margin=0.05, best=1)


def spread_in_time(crossings: Sequence[Crossing]) -> list[Crossing]:
    """The same routes at even intervals, and so aimed at nobody."""
    stamps_s, longest_s = crossings[0].recording.stamps_s, max(one.length_s for one in crossings)
    starts_s = np.linspace(stamps_s[0] + WARM_UP_S, stamps_s[-1] - longest_s, len(crossings))
    return [
        one._replace(start_s=start_s)
        for one, start_s in zip(crossings, starts_s.tolist(), strict=True)
    ]


def steps(scene: Scene, predictor: Predictor) -> Iterator[np.ndarray]:
    """For each plan: its steps' risk, and whether they touched someone untracked."""
    route = scene.crossing.route
    assert route
    poses, lookout = poses_along(route), Lookout(route.building, scene)
    perception, way = Perception(predictor, scene.memory), np.array(poses)[:, :2]
    kept_ticks = round((predictor.tracking.keep_s - lookout.lag_s) / TICK_S)
    for tick in range(WARM_UP_TICKS + len(poses) - AHEAD_TICKS[-1]):
        gone = tick - WARM_UP_TICKS
        messages, pose = lookout.step(tick, scene.messages[tick], poses[max(gone, 0)])
        perception.advance(gone * TICK_S, messages, pose, lookout.lag_s)
        if gone >= 0 and gone % EVERY_TICKS == 0:
            plan = way[gone + AHEAD_TICKS]
            is_untracked = ~lookout.reported[:, tick - kept_ticks : tick + 1].any(axis=1)
            apart_m = np.abs(scene.places[is_untracked][:, tick + AHEAD_TICKS] - as_points(plan))
            touched = (apart_m < route.robot.contact_m).any(axis=0)
            yield np.array([perception.forecast.unseen_risk(plan, TIMES_S), touched])


def honesty(scenes: Iterable[tuple[int, Scene]], predictor: Predictor) -> dict[Measure, float]:
    risk, touched = np.hstack([one for _, scene in scenes for one in steps(scene, predictor)])
    return {
        RISK: risk.mean(),
        TOUCHED: touched.mean(),
        RATIO: risk.mean() / touched.mean(),
        RISKIEST: touched[risk >= np.quantile(risk, 0.8)].sum() / touched.sum(),
    }
