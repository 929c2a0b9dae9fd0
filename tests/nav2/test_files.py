"""The two configurations, which must differ only where the two releases do."""

from pathlib import Path

import yaml

CONFIG = Path(__file__).parents[2] / "ros2_ws/src/edge_pred_ros/config"
JAZZY, HUMBLE = (
    yaml.safe_load((CONFIG / name).read_text())
    for name in ("nav2_mppi.yaml", "nav2_mppi_humble.yaml")
)
HUMBLES_NODES = "amcl map_server controller_server planner_server smoother_server behavior_server"
HUMBLES_NODES += " bt_navigator waypoint_follower velocity_smoother local_costmap global_costmap"


def settings(document):
    return {
        (node, key, str(value))
        for node, section in document.items()
        for key, value in section.get(node, section)["ros__parameters"].items()
    }


def test_a_tuning_reaches_both():
    assert {(node, key) for node, key, _ in settings(JAZZY) - settings(HUMBLE)} == {
        *(("collision_monitor", key) for key in ("cmd_vel_in_topic", "cmd_vel_out_topic", "ahead")),
        ("docking_server", "dock"),
        ("docking_server", "dock_plugins"),
        ("global_costmap", "initial_transform_timeout"),
        ("map_server", "yaml_filename"),
    }


def test_the_launch_argument_sets_every_nodes_clock():
    """Humble replaces the keys that it finds. On Jazzy, a key would win over the argument."""
    humbles, jazzys = (
        {node for node, key, _ in settings(one) if key == "use_sim_time"} for one in (HUMBLE, JAZZY)
    )
    assert humbles == set(HUMBLE) >= set(HUMBLES_NODES.split()) and not jazzys
