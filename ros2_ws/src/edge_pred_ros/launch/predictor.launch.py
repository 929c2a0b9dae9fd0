"""Forecasts for a tracker's topic. An argument left empty keeps the parameter file's value."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

SHARE = Path(get_package_share_directory("edge_pred_ros"))
PARAMETERS = {
    "tracker_topic": "The tracker's topic, if there are several",
    "labels": "The labels that mean a person, with commas between",
    "fixed_frame": "The frame of the forecasts",
    "odometry_topic": "Odometry, for a robot whose pose is not in TF",
    "model": "A shipped model's name, or an exported folder",
    "venues": "A venue file, for venue-graph",
}
# Not `params_file`, which Nav2's launch files would share with this one.
OTHERS = {
    "predictor_file": (str(SHARE / "config" / "predictor.yaml"), "The parameter file"),
    "namespace": ("", "The robot's namespace"),
    "use_sim_time": ("", "true for a simulator, or for `ros2 bag play --clock`"),
    "rviz": ("false", "true starts RViz too"),
}


def flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false"):
        raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    return given[name].lower() == "true"


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # launch would only warn, and start the node with its defaults.
    if not (file := Path(given["predictor_file"]).expanduser()).is_file():
        raise ValueError(f"predictor_file: {file} does not exist")
    clock = {"use_sim_time": flag(given, "use_sim_time")} if given["use_sim_time"] else {}
    chosen = {name: given[name] for name in PARAMETERS if given[name]}
    space = given["namespace"] or None
    started = [
        Node(
            package="edge_pred_ros",
            executable="predictor",
            namespace=space,
            parameters=[str(file), *filter(None, [chosen | clock])],
            output="screen",
        )
    ]
    if flag(given, "rviz"):
        frame = ["-f", given["fixed_frame"]] if given["fixed_frame"] else []
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=space,
                parameters=[clock] if clock else None,
                arguments=["-d", str(SHARE / "rviz" / "forecasts.rviz"), *frame],
                remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
            )
        )
    return started


def generate_launch_description() -> LaunchDescription:
    arguments = {name: ("", text) for name, text in PARAMETERS.items()} | OTHERS
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
