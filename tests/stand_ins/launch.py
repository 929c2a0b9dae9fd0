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
    condition: bool = True


def nodes_of(path, **given):
    values = {}
    module = SimpleNamespace(
        LaunchContext=object,
        LaunchDescription=list,
        DeclareLaunchArgument=lambda name, **described: values.setdefault(
            name, given.pop(name, DeclareLaunchArgument(name, **described).default_value)
        ),
        OpaqueFunction=OpaqueFunction,
        Node=Node,
        LaunchConfiguration=values.__getitem__,
        IfCondition={"true": True, "false": False}.__getitem__,
    )
    names = ("launch", "launch.actions", "launch.conditions", "launch.substitutions")
    with patch.dict(sys.modules, dict.fromkeys((*names, "launch_ros.actions"), module)):
        actions = runpy.run_path(str(path))["generate_launch_description"]()
    assert not given, f"undeclared arguments: {given}"
    for action in filter(lambda one: isinstance(one, OpaqueFunction), list(actions)):
        actions += action.function(SimpleNamespace(launch_configurations=values))
    return [action for action in actions if isinstance(action, Node) and action.condition]
