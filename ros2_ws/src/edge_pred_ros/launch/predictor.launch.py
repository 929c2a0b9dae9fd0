"""Forecasts for a tracker's topic, and the brake that stops the base when they end."""

from pathlib import Path

from launch.actions import OpaqueFunction

from edge_pred_ros import launching
from launch import LaunchContext, LaunchDescription

ARGUMENTS = {
    # Not `params_file`, which Nav2's launch files would share with this one.
    "predictor_file": (str(launching.DEFAULTS_FILE), "The parameter file"),
    "namespace": ("", "The robot's namespace"),
    "use_sim_time": ("", "true for a simulator, or for `ros2 bag play --clock`"),
    "rviz": ("false", "true starts RViz too"),
    "cmd_vel_in": ("", "The commands that the brake passes on, by default cmd_vel"),
    "cmd_vel_out": ("", "Where it passes them, by default edge_pred/cmd_vel"),
}


def nodes(context: LaunchContext) -> list:
    launching.refuse_unknown(__file__, ARGUMENTS)
    given = context.launch_configurations
    # launch would only warn, and start the node with its defaults.
    if not (file := Path(given["predictor_file"]).expanduser()).is_file():
        raise ValueError(f"predictor_file: {file} does not exist")
    clock = {}
    if given["use_sim_time"]:
        clock["use_sim_time"] = launching.typed(given, "use_sim_time", bool)
    chosen, space = launching.chosen_parameters(given), given["namespace"] or None
    topics = {"cmd_vel": given["cmd_vel_in"], "edge_pred/cmd_vel": given["cmd_vel_out"]}
    started = [
        *launching.supervised(
            "predictor", namespace=space, parameters=[str(file), *filter(None, [chosen | clock])]
        ),
        *launching.supervised(
            "brake",
            namespace=space,
            parameters=[str(file), *filter(None, [clock])],  # The file may set use_sim_time.
            remappings=[(ours, theirs) for ours, theirs in topics.items() if theirs],
        ),
    ]
    if launching.typed(given, "rviz", bool):
        frame = ["-f", given["fixed_frame"]] if given["fixed_frame"] else []
        started.append(
            launching.rviz(*frame, namespace=space, parameters=[clock] if clock else None)
        )
    return started


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*launching.declare(ARGUMENTS), OpaqueFunction(function=nodes)])
