"""A generated crowd round a driving robot, with its forecasts in RViz.

It has a namespace of its own, which a real robot's node on the same network ignores.
"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

SHARE = Path(get_package_share_directory("edge_pred_ros"))


def generate_launch_description() -> LaunchDescription:
    ours = {"package": "edge_pred_ros", "namespace": "edge_pred_demo", "output": "screen"}
    return LaunchDescription(
        [
            DeclareLaunchArgument("people", default_value="24", description="The crowd's size"),
            DeclareLaunchArgument("rviz", default_value="true", description="Start RViz too"),
            Node(
                executable="crowd", parameters=[{"people": LaunchConfiguration("people")}], **ours
            ),
            Node(executable="predictor", **ours),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace="edge_pred_demo",
                arguments=["-d", str(SHARE / "rviz" / "forecasts.rviz")],
                remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
