import os
import signal

import pytest

from tests.ros.harness import Robot

# Under nohup, the nodes would inherit its deafness to a hang-up. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture
def robot():
    assert os.environ["ROS_LOCALHOST_ONLY"] == "1", "run these through `make test-ros`"
    with Robot() as robot:
        yield robot
        assert "Traceback" not in robot.log
