import gc

import pytest

from tests.serving.robot import Robot


@pytest.fixture(autouse=True)
def collect_again():
    usual = gc.get_threshold()
    yield
    gc.unfreeze()
    gc.set_threshold(*usual)


@pytest.fixture
def robots():
    """Starts a service on a robot, with these parameters."""
    started = []

    def start(**parameters):
        started.append(Robot(**parameters))
        return started[-1]

    yield start
    for robot in started:
        robot.service.close()
