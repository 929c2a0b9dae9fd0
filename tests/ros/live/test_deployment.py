"""The manual's steps, from the open wheel to forecasts, in a workspace outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.docs.pages import ROOT, blocks
from tests.messages import VISION, tracks

STEP = "edge-pred ros-packages"


def shell(script, home):
    environment = os.environ | {"HOME": str(home)}
    command = ["bash", "-ec", script]
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)


@pytest.fixture
def home(tmp_path):
    """The wheel is installed, and takes its dependencies and ROS from the tests' environment."""
    wheel = next(WheelBuilder(str(ROOT / "editions/open")).build(directory=str(tmp_path)))
    venv = tmp_path / "edge-pred-env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", venv / "bin/python", "install"]
    subprocess.run([*pip, "--no-deps", "--no-compile", wheel], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return tmp_path


def test_the_node_forecasts_after_plain_colcon_build_and_names_the_step_if_not(robot, home):
    install, build = blocks("ros.md", "sh")[:2]
    done = shell(install.splitlines()[-1], home)
    assert done.returncode == 0, done.stderr
    # They take half a minute to build, and are sourced already.
    source = home / "ros_ws/src/edge_pred"
    (source / "edge_pred_msgs/COLCON_IGNORE").touch()
    (source / "edge_pred_nav2/COLCON_IGNORE").touch()
    done = shell(build, home)
    assert done.returncode == 0, done.stdout + done.stderr

    launch = ["bash", "-c", 'source ~/ros_ws/install/setup.bash && exec "$@"', "--"]
    program = home / "ros_ws/install/edge_pred_ros/lib/edge_pred_ros/predictor"
    node = robot.run([*launch, program, "--ros-args", "-r", f"__ns:={robot.namespace}"], HOME=home)
    found = robot.forecast(
        lambda one: one.ids,
        lambda: robot.publish("tracks", tracks(VISION, time.time(), "odom", {4: (3.0, 1.0)})),
    )
    assert found.ids == ["4"]
    assert Path(f"/proc/{node.pid}/cmdline").read_text().startswith(str(home / "edge-pred-env"))

    (library,) = home.glob("edge-pred-env/lib/*/site-packages/edge_pred")
    (library / "__init__.py").write_text("__version__ = '99.0'")
    another_release = shell(str(program), home)
    shutil.rmtree(library)
    no_library = shell(str(program), home)
    python = home / "edge-pred-env/bin/python"
    no_build = shell(f"cd ros_ws; colcon build --cmake-args -DEDGE_PRED_PYTHON={python}", home)
    shutil.rmtree(home / "edge-pred-env")
    for done in (another_release, no_library, no_build, shell(str(program), home)):
        said = " ".join((done.stdout + done.stderr).split())
        assert done.returncode and STEP in said and "Traceback" not in said, said
