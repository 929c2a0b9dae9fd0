"""One crossing in closed loop, and how it went."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.driving.costs import Cost, Kalman, Obstacles, Question
from edge_pred.offline.driving.indoors.lookout import Lookout
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.planner import Robots
from edge_pred.offline.driving.robot import GOAL_WITHIN_M, NEAR_MISS_M, Robot
from edge_pred.offline.driving.scene import WARM_UP_TICKS, Replayed, Scene
from edge_pred.predictor import Predictor

FROZEN_SHARE_OF_SPEED = 0.1
KNOWN_TICKS = 10
CLOSEST_UP_TO_M = 2.0
# The robot drives into someone if it moves towards them this fast as they first touch.
DRIVING_INTO_M_S = 0.1
# Someone is only just seen unless they were reported between these many ticks before that.
KNOWN_FROM_TICKS, JUST_SEEN_TICKS = 45, 15

Watcher = Callable[[Robots, Replayed, Perception, int], None]


class Run(NamedTuple):
    cost: Cost
    weight: float

    @property
    def reads_forecast(self) -> bool:
        return not isinstance(self.cost, Obstacles | Kalman)


class Outcome(NamedTuple):
    time_s: float
    collision: float
    # With someone whom the recording had held for a second. No forecast can know of the others.
    foreseeable_collision: float
    near_miss: float  # collisions too
    frozen_s: float
    jerk_m_s3: float  # root mean square
    timeout: float
    closest_m: float  # between the two bodies, and at most `CLOSEST_UP_TO_M`
    # Among walls only: how many people it touched, each judged by their first contact.
    drove_into: float = 0.0
    drove_into_just_seen: float = 0.0
    walked_into: float = 0.0
    walked_into_just_seen: float = 0.0


def outcomes(
    scene: Scene, runs: Sequence[Run], robot: Robot, predictor: Predictor, reacting: bool
) -> Floats:
    """(runs, fields of Outcome). Runs share a drive unless what they perceive depends on them."""
    reads_robot = bool(predictor.manifest.sampling.robots)
    each_own = reacting or scene.crossing.route is not None
    alone = [
        row for row, run in enumerate(runs) if each_own or (reads_robot and run.reads_forecast)
    ]
    shared = [row for row in range(len(runs)) if row not in alone]
    found = np.empty((len(runs), len(Outcome._fields)))
    for rows in filter(None, [shared, *([row] for row in alone)]):
        found[rows] = drive(scene, [runs[row] for row in rows], robot, predictor, reacting)
    return found


def drive(
    scene: Scene,
    runs: Sequence[Run],
    robot: Robot,
    predictor: Predictor,
    reacting: bool = False,
    watch: Watcher | None = None,
) -> list[Outcome]:
    """A collision does not end a drive.

    People react to the first run's robot, and the predictor rides on the first that reads it.
    """
    crowd = Replayed(scene)
    if reacting:
        # Its library is an extra.
        from edge_pred.offline.driving.reacting import Reacting

        crowd = Reacting(scene, robot.contact_m)
    robots = Robots(scene.crossing, robot, len(runs))
    perception = Perception(predictor, scene.memory)
    rider = next((row for row, run in enumerate(runs) if run.reads_forecast), 0)
    route = scene.crossing.route
    lookout = Lookout(route.building, scene) if route else None
    ask = partial(Question, perception, robot, route.building if route else None)

    def look(tick: int) -> None:
        messages, pose, lag_s = crowd.messages(tick), _pose(robots, rider), 0.0
        if lookout:
            (messages, pose), lag_s = lookout.step(tick, messages, pose), lookout.lag_s
        perception.advance((tick - WARM_UP_TICKS) * TICK_S, messages, pose, lag_s)

    for tick in range(WARM_UP_TICKS):
        look(tick)
    driving, ticks = np.arange(len(runs)), np.zeros(len(runs), np.int64)
    places_m, people_m = [robots.places_m.copy()], [crowd.places_m(WARM_UP_TICKS)]
    for tick in range(WARM_UP_TICKS, len(scene.messages) - 1):
        look(tick)
        if watch:
            watch(robots, crowd, perception, tick)
        crowd.react(tick, complex(robots.places_m[0]), complex(robots.velocities_m_s[0]))
        robots.step(driving, partial(_costs, runs, driving, robots, ask))
        places_m.append(robots.places_m.copy())
        people_m.append(crowd.places_m(tick + 1))
        ticks[driving] += 1
        driving = driving[np.abs(robots.places_m[driving] - scene.crossing.goal_m) > GOAL_WITHIN_M]
        if not len(driving):
            break
    paths_m, people = np.array(places_m).T, np.array(people_m).T
    reported = lookout.reported if lookout else None
    return [
        judged(scene, robot, paths_m[row, : end + 1], people[:, : end + 1], reported)
        for row, end in enumerate(ticks)
    ]


def _pose(robots: Robots, row: int) -> Pose:
    place_m = complex(robots.places_m[row])
    return Pose(place_m.real, place_m.imag, float(robots.yaws_rad[row]))


def _costs(
    runs: Sequence[Run],
    driving: Indices,
    robots: Robots,
    ask: Callable[[Points, Points], Question],
    points: Points,
) -> Floats:
    costs, by_cost = np.empty(points.shape[:2]), dict[Cost, list[int]]()
    for row, run in enumerate(driving):
        by_cost.setdefault(runs[run].cost, []).append(row)
    for cost, rows in by_cost.items():
        costs[rows] = cost(ask(robots.places_m[driving[rows]], points[rows]))
    return costs * np.array([runs[run].weight for run in driving])[:, None]


def judged(
    scene: Scene, robot: Robot, path_m: Points, people_m: Points, reported: Mask | None = None
) -> Outcome:
    """From the robot's (ticks,) and the people's (people, ticks) places, since its start.

    `reported` is a lookout's, whose ticks count from the warm-up's start.
    """
    gaps_m = np.abs(people_m - path_m) - robot.contact_m
    earlier = scene.places[:, WARM_UP_TICKS - KNOWN_TICKS :][:, : len(path_m)]
    velocities_m_s = np.diff(path_m, prepend=path_m[0]) / TICK_S
    frozen = np.abs(velocities_m_s[1:]) < FROZEN_SHARE_OF_SPEED * robot.speed_m_s
    outcome = Outcome(
        time_s=(len(path_m) - 1) * TICK_S,
        collision=float((gaps_m < 0).any()),
        foreseeable_collision=float(((gaps_m < 0) & np.isfinite(earlier)).any()),
        near_miss=float((gaps_m < NEAR_MISS_M).any()),
        # Setting off is not freezing.
        frozen_s=frozen[1:].sum() * TICK_S,
        jerk_m_s3=np.sqrt(np.mean(np.abs(np.diff(velocities_m_s, 2)) ** 2)) / TICK_S**2,
        timeout=abs(path_m[-1] - scene.crossing.goal_m) > GOAL_WITHIN_M,
        closest_m=np.fmin.reduce(gaps_m, None, initial=CLOSEST_UP_TO_M),
    )
    if reported is None:
        return outcome
    counts = Counter[str]()
    for person in np.flatnonzero((gaps_m < 0).any(axis=1)):
        tick = int((gaps_m[person] < 0).argmax())
        towards = direction(people_m[person, tick] - path_m[tick])
        drove = (velocities_m_s[tick] * towards.conjugate()).real > DRIVING_INTO_M_S
        kind, now = "drove_into" if drove else "walked_into", WARM_UP_TICKS + tick
        was_known = reported[
            person, max(now - KNOWN_FROM_TICKS, 0) : now - JUST_SEEN_TICKS + 1
        ].any()
        counts.update([kind] if was_known else [kind, f"{kind}_just_seen"])
    return outcome._replace(**counts)
