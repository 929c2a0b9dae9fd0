"""The source of the ROS packages, which a wheel carries so that a robot needs no clone."""

from pathlib import Path

_IN_WHEEL, _IN_CHECKOUT = Path(__file__).with_name("src"), Path(__file__).parents[2] / "ros2_ws/src"
SOURCE = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
