"""A generated crowd round a driving robot, with its forecasts in RViz.

It has a namespace of its own, which a real robot's node on the same network ignores.
"""

from launch.actions import OpaqueFunction

from edge_pred_ros import launching
from launch import LaunchContext, LaunchDescription

NAMESPACE = "edge_pred_demo"
ARGUMENTS = {
    "people": ("24", "The crowd's size"),
    "rviz": ("true", "Start RViz too, if it is installed"),
}


def nodes(context: LaunchContext) -> list:
    launching.refuse_unknown(__file__, ARGUMENTS)
    given = context.launch_configurations
    crowd = {"people": launching.typed(given, "people", int)}
    chosen = launching.chosen_parameters(given)
    started = [
        *launching.supervised("crowd", namespace=NAMESPACE, parameters=[crowd]),
        *launching.supervised(
            "predictor", namespace=NAMESPACE, parameters=[chosen] if chosen else None
        ),
    ]
    if launching.typed(given, "rviz", bool):
        started.append(launching.rviz(namespace=NAMESPACE))
    return started


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*launching.declare(ARGUMENTS), OpaqueFunction(function=nodes)])
