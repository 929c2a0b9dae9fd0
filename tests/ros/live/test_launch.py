"""The installed launch files name the programs, which then run for real."""

import os
import signal
import time
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from edge_pred.ros.serving.parameters import Parameters
from tests.messages import VISION, detection, tracks
from tests.ros.base import Base
from tests.ros.harness import SHARE, paths_of
from tests.stand_ins.launch import nodes_of

DEMO, PREDICTOR = (SHARE / "launch" / f"{name}.launch.py" for name in ("demo", "predictor"))


@pytest.fixture
def has_rviz(tmp_path, monkeypatch):
    for name in ("rviz2", "ament_index/resource_index/packages"):
        (tmp_path / "share" / name).mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/rviz2").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)


def start(robot, node):
    files = [
        word for p in node.parameters or [] if isinstance(p, str) for word in ("--params-file", p)
    ]
    values = {k: v for p in node.parameters or [] if isinstance(p, dict) for k, v in p.items()}
    remaps = [word for pair in node.remappings or [] for word in ("-r", ":=".join(pair))]
    return robot.start(*files, *remaps, program=node.executable, **values)


def test_the_demos_crowd_is_forecast_to_walk(robot, has_rviz):
    *ours, rviz = nodes_of(DEMO, people="12")
    assert {node.namespace for node in [*ours, rviz]} == {"edge_pred_demo"}
    for node in ours:
        start(robot, node)

    def walking(forecast):
        paths = paths_of(forecast)[:, 0]
        return (np.linalg.norm(paths[:, -1] - paths[:, 0], axis=-1) > 2).sum() >= 8

    assert len(robot.forecast(walking).ids) == pytest.approx(12, abs=3)
    displays = yaml.safe_load(Path(rviz.arguments[1]).read_text())["Visualization Manager"][
        "Displays"
    ]
    topics = [display["Topic"]["Value"] for display in displays if "Topic" in display]
    assert len(topics) == 3
    robot.until(lambda: all(robot.node.count_publishers(topic) for topic in topics))


def test_arguments_override_the_parameter_file_and_empty_ones_do_not(robot, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    fixed_frame: map\n    labels: [nobody]\n")
    node, _ = nodes_of(PREDICTOR, predictor_file=str(file), labels="15", use_sim_time="False")
    start(robot, node)
    boxes = [detection(VISION, 3, (1, 1), label="15")]
    found = robot.forecast(
        lambda one: one.ids,
        lambda: robot.publish("tracks", tracks(VISION, time.time(), "map", boxes)),
    )
    assert (found.ids, found.header.frame_id) == (["3"], "map")


def test_the_brake_is_launched_with_the_node_and_on_the_topics_given(robot):
    base = Base(robot, "cmd_vel", source="planned")
    nodes = nodes_of(
        PREDICTOR, cmd_vel_in="planned", cmd_vel_out="cmd_vel", model="constant-velocity"
    )
    node, _ = (start(robot, one) for one in nodes)
    base.reaches(1)
    node.kill()
    base.reaches(0)


@pytest.mark.parametrize("file", [DEMO, PREDICTOR])
def test_every_parameter_is_an_argument_of_its_own_type(file):
    files = {"venues": "on", "memory": "1.5", "map": "null", "fields": "id=track_id"}
    wanted = Parameters(tracker_topic="7", backend="tensorrt", build_engines=False, **files)
    given = {k: ",".join(v) if k == "labels" else str(v) for k, v in asdict(wanted).items()}
    (node,) = (one for one in nodes_of(file, **given) if one.executable == "predictor")
    assert node.parameters[-1].keys() == given.keys()
    assert Parameters.of(node.parameters[-1]) == wanted


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"predictor_file": "absent.yaml"}, "predictor_file"),
        ({"bakend": "tensorrt"}, "Did you mean backend"),
        ({"keep_s": "1,5"}, "keep_s must be a number"),
        ({"build_engines": "never"}, "build_engines must be true or false"),
    ],
)
def test_a_bad_argument_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        nodes_of(PREDICTOR, **given)


def test_an_argument_that_is_given_twice_is_refused():
    with pytest.raises(ValueError, match="map is given 2 times"):
        nodes_of(PREDICTOR, "map:=b.yaml", map="a.yaml")


@pytest.mark.parametrize("file", [DEMO, PREDICTOR])
def test_rviz_starts_only_where_it_is_installed(file, request):
    assert [one.package for one in nodes_of(file, rviz="true")] == ["edge_pred_ros"] * 2
    request.getfixturevalue("has_rviz")
    assert nodes_of(file, rviz="true")[-1].package == "rviz2"


def test_a_bad_start_fails_the_launch_and_a_crash_is_respawned(robot):
    def end(node, status):
        node.on_exit(SimpleNamespace(returncode=status), SimpleNamespace(is_shutdown=False))

    node, brake = nodes_of(PREDICTOR, model="runs/nope")
    status = start(robot, node).wait(30)
    node.on_stdout(SimpleNamespace(text=robot.log.encode()))
    for bad in (status, -signal.SIGABRT):
        with pytest.raises(RuntimeError, match="predictor could not start"):
            end(node, bad)
    end(node, -signal.SIGKILL)
    start(robot, brake)
    robot.until(lambda: "Braking" in robot.log)
    brake.on_stdout(SimpleNamespace(text=robot.log.encode()))
    end(brake, 1)
    assert node.respawn and brake.respawn
