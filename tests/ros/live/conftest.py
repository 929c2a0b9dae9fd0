import os

import pytest

from tests.ros.harness import Robot


@pytest.fixture
def robot():
    assert os.environ["ROS_LOCALHOST_ONLY"] == "1", "run these through `make test-ros`"
    with Robot() as robot:
        yield robot
        assert "Traceback" not in robot.log
