"""`edge-pred ros-packages`."""

import importlib
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.cli.guard import check_folder
from edge_pred.cli.options import say
from edge_pred.core.kernels import load_kernels
from edge_pred.ros.packages import write_packages


def ros_packages(
    folder: Annotated[Path, typer.Argument(help="Your colcon workspace's src folder.")],
) -> None:
    """Put the ROS 2 packages' source into a workspace, ready for `colcon build`."""
    own = folder / "edge_pred"
    check_folder(own)
    say(f"Wrote {', '.join(write_packages(own))} to {own}")
    # So that the node's first start does not wait for the compiler.
    for module in ("serving.start", "outputs.topics"):
        importlib.import_module(f"edge_pred.ros.{module}")
    load_kernels()
    say("Now source ROS, and run `colcon build` in the workspace.")
