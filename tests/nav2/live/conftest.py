import os

import pytest


@pytest.fixture(autouse=True)
def on_loopback():
    assert os.environ["ROS_LOCALHOST_ONLY"] == "1", "run these through `make test-nav2`"
