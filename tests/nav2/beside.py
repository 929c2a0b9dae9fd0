"""A walker beside the path of a base that ignores its commands, under made-up forecasts."""

from contextlib import contextmanager

import numpy as np

from tests.nav2.forecasts import Forecasts
from tests.nav2.marks import Marks
from tests.nav2.robot import Robot
from tests.nav2.world import Cast

# The costmap's updates, 0.1 s apart, within which marks must be back.
SOON = 5


class Scene:
    def __init__(self, robot):
        self.robot, self.world, self.placed = robot, robot.world, robot.frame()
        self.marks, self.forecasts = Marks(robot), Forecasts(robot)
        self.world.stage(Cast(lambda time_s: [self.walker(time_s)[0]]))

    def walker(self, time_s=None):
        arm = 0.6 * np.exp(1j * (self.world.time_s if time_s is None else time_s))
        return self.placed(1 + 2.5j + arm), self.placed(1j * arm) - self.placed(0)

    def send(self, **changes):
        self.forecasts.send(*self.walker(), **changes)

    def update(self, send):
        """How many of the walker's cells are lethal after the next update."""
        send()
        updates = self.marks.updates
        self.robot.until(lambda: self.marks.updates > updates)
        return self.marks.near(self.walker()[0])

    def hides(self, send=None):
        return any(self.update(send or self.send) == 0 for _ in range(60))

    def shows(self, send=None, after=SOON):
        counts = [self.update(send or self.send) for _ in range(after + 20)]
        return all(counts[after:])

    def drive(self):
        self.robot.follow(self.placed(0), self.placed(8))


@contextmanager
def scene_with(parameters, drive=True):
    parameters.of("controller_server")["progress_checker"] = {"movement_time_allowance": 1e4}
    with Robot(parameters, predictor=False, command_topic="ignored") as robot:
        scene = Scene(robot)
        if drive:
            scene.drive()
        yield scene
        assert robot.is_following, robot.stack.log
