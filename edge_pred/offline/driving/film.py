"""One drive again, kept tick by tick for drawing."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Points
from edge_pred.forecast import Forecast
from edge_pred.offline.driving.costs import PRESENT
from edge_pred.offline.driving.drive import Outcome, Run, drive
from edge_pred.offline.driving.perception import Perception
from edge_pred.offline.driving.planner import Robots
from edge_pred.offline.driving.scene import Replayed, Scene
from edge_pred.offline.driving.trial import Trial
from edge_pred.predictor import Predictor

COLLISION = Outcome._fields.index("collision")


class Frame(NamedTuple):
    robot_m: complex
    yaw_rad: float
    plan_m: Points
    people_m: Points  # NaN where absent
    forecast: Forecast | None


def telling_drive(trial: Trial) -> int:
    """The first in which just one of the filmed robots collides, whichever that is."""
    without, with_risk = (
        trial.outcomes[name][:, trial.nearest_weight(name), COLLISION]
        for name in (PRESENT, trial.ours)
    )
    return int(np.argmax(without != with_risk))


def film(trial: Trial, scene: Scene, name: str, predictor: Predictor) -> list[Frame]:
    arm, frames = trial.arms[name], []

    def keep(robots: Robots, crowd: Replayed, perception: Perception, tick: int) -> None:
        robot = complex(robots.places_m[0]), float(robots.yaws_rad[0]), robots.plans_m()[0]
        forecast = perception.forecast if name == trial.ours else None
        frames.append(Frame(*robot, crowd.places_m(tick), forecast))

    run = Run(arm.cost, arm.weights[trial.nearest_weight(name)])
    drive(scene, [run], trial.robot, predictor, trial.reacting, keep)
    return frames
