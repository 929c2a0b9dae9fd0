"""A stand-in for `launch` and `launch_ros`, which have no wheels: it lists a file's nodes."""

import runpy
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch


@dataclass
class DeclareLaunchArgument:
    name: str
    default_value: str
    description: str


@dataclass
class OpaqueFunction:
    function: object


@dataclass
class Node:
    package: str
    executable: str
    namespace: str | None = None
    parameters: list | None = None
    arguments: list | None = None
    remappings: list | None = None
    output: str = "log"
    respawn: bool = False
    respawn_delay: float | None = None
    on_exit: object = None


def hear_output(target_action, on_stdout):
    target_action.on_stdout = on_stdout


def nodes_of(path, *more_words, **given):
    values = {}
    module = SimpleNamespace(
        LaunchContext=object,
        LaunchDescription=list,
        DeclareLaunchArgument=lambda name, **described: values.setdefault(
            name, given.get(name, DeclareLaunchArgument(name, **described).default_value)
        ),
        OpaqueFunction=OpaqueFunction,
        Node=Node,
        LogInfo=lambda msg: None,
        RegisterEventHandler=lambda handler: None,
        OnProcessIO=hear_output,
    )
    names = ("launch", "launch.actions", "launch.event_handlers", "launch_ros.actions")
    command = ["ros2", "launch", str(path), *map(":=".join, given.items()), *more_words]
    with patch.dict(sys.modules, dict.fromkeys(names, module)), patch("sys.argv", command):
        import edge_pred_ros

        try:
            actions = runpy.run_path(str(path))["generate_launch_description"]()
        finally:
            vars(edge_pred_ros).pop("launching", None)  # It holds this call's stand-ins.
        for action in filter(lambda one: isinstance(one, OpaqueFunction), list(actions)):
            actions += action.function(SimpleNamespace(launch_configurations=values))
    return [action for action in actions if isinstance(action, Node)]
