# mypy: disable-error-code="import-not-found, import-untyped, attr-defined"
"""What the launch files share. It runs in ROS's own Python, which may not have edge-pred."""

import difflib
import signal
import sys
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node

from edge_pred_ros import STARTED

PACKAGE = "edge_pred_ros"
SHARE = Path(get_package_share_directory(PACKAGE))
DEFAULTS_FILE = SHARE / "config" / "predictor.yaml"
DEFAULTS = yaml.safe_load(DEFAULTS_FILE.read_bytes())["/**"]["ros__parameters"]
LAUNCHS_OWN = ("emulate_tty", "sigterm_timeout", "sigkill_timeout", "launch-prefix")
# With none, launch would respawn before it hears that the start has failed.
RESPAWN_DELAY_S = 0.1
KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


def declare(others: dict[str, tuple[str, str]]) -> list[DeclareLaunchArgument]:
    """An argument for each of the node's parameters, and others with their default and meaning."""
    parameters = {
        name: ("", f"Empty keeps the parameter file's value, by default {default!r}")
        for name, default in DEFAULTS.items()
    }
    return [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in (parameters | others).items()
    ]


def refuse_unknown(file: str, others: dict[str, Any]) -> None:
    """launch ignores a misspelt argument, and all but the last of a repeated one.

    An including file's arguments are not ours to judge.
    """
    started = [Path(word) for word in sys.argv if ":=" not in word]
    if not (
        any(path.name == Path(file).name for path in started)
        and any(PACKAGE in path.parts for path in started)
    ):
        return
    known = [*DEFAULTS, *others]
    names = [word.partition(":=")[0] for word in sys.argv if ":=" in word]
    for name in names:
        if (times := names.count(name)) > 1:
            raise ValueError(f"{name} is given {times} times, but takes one value")
        if name not in (*known, *LAUNCHS_OWN):
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else "--show-args lists them."
            raise ValueError(f"{name} is an unknown argument. {hint}")


def typed(given: dict[str, str], name: str, kind: type) -> Any:
    """Arguments are text, and the node takes no text for a number."""
    text = given[name]
    try:
        if kind is bool:
            return {"true": True, "false": False}[text.lower()]
        return kind(text) if kind in KINDS else text
    except (KeyError, ValueError):
        raise ValueError(f"{name} must be {KINDS[kind]}, not {text!r}") from None


def chosen_parameters(given: dict[str, str]) -> dict[str, Any]:
    return {name: typed(given, name, type(DEFAULTS[name])) for name in DEFAULTS if given[name]}


def supervised(program: str, **settings: Any) -> list[Any]:
    """A node that is respawned once it has run. If it never starts, the launch fails."""
    has_started = False

    def hear(output: Any) -> None:
        nonlocal has_started
        has_started = has_started or STARTED.encode() in output.text

    def judge(ending: Any, context: Any) -> None:
        was_killed = ending.returncode in (0, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)
        if not (has_started or was_killed or context.is_shutdown):
            # Only an exception gives `ros2 launch` an exit status.
            raise RuntimeError(f"the {program} could not start. Its last lines say why")

    node = Node(
        package=PACKAGE,
        executable=program,
        output="screen",
        respawn=True,
        respawn_delay=RESPAWN_DELAY_S,
        on_exit=judge,
        **settings,
    )
    return [RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=hear)), node]


def rviz(*arguments: str, **settings: Any) -> Any:
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:
        return LogInfo(msg="RViz is not installed, so the nodes run without it.")
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(SHARE / "rviz" / "forecasts.rviz"), *arguments],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
        **settings,
    )
