"""The installed launch files name the programs, which then run for real."""

import time
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.messages import VISION, detection, tracks
from tests.ros.harness import SHARE, paths_of
from tests.stand_ins.launch import nodes_of


def start(robot, node):
    files = [
        word for p in node.parameters or [] if isinstance(p, str) for word in ("--params-file", p)
    ]
    values = {k: v for p in node.parameters or [] if isinstance(p, dict) for k, v in p.items()}
    robot.start(*files, program=node.executable, **values)


def test_the_demos_crowd_is_forecast_to_walk(robot):
    *ours, rviz = nodes_of(SHARE / "launch" / "demo.launch.py", people="12")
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
    assert len(topics) == 2
    robot.until(lambda: all(robot.node.count_publishers(topic) for topic in topics))


def test_arguments_override_the_parameter_file_and_empty_ones_do_not(robot, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    fixed_frame: map\n    labels: [nobody]\n")
    launch = SHARE / "launch" / "predictor.launch.py"
    (node,) = nodes_of(launch, predictor_file=str(file), labels="15", use_sim_time="False")
    start(robot, node)
    boxes = [detection(VISION, 3, (1, 1), label="15")]
    found = robot.forecast(
        lambda one: one.ids,
        lambda: robot.publish("tracks", tracks(VISION, time.time(), "map", boxes)),
    )
    assert (found.ids, found.header.frame_id) == (["3"], "map")
    assert nodes_of(launch, rviz="true")[-1].package == "rviz2"
    with pytest.raises(ValueError, match="predictor_file"):
        nodes_of(launch, predictor_file="absent.yaml")
