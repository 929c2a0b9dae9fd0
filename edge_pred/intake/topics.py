"""Finding the tracker's topic and TF's among those of a running system or a bag."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from edge_pred.core.errors import InputError
from edge_pred.intake.adapters import ADAPTERS

TF_TYPE, ODOMETRY_TYPE = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"


def tracker_topic(types: Mapping[str, str], asked: str | None, option: str) -> str:
    """`types` is by topic, and `option` is how the user names one."""
    trackers = sorted(topic for topic, kind in types.items() if kind in ADAPTERS)
    listed = ", ".join(f"{topic} ({types[topic]})" for topic in trackers)
    known = f"The known types are {', '.join(ADAPTERS)}"
    if asked in trackers:
        return str(asked)
    if asked and asked in types:
        raise InputError(f"{asked} has the type {types[asked]}. {known}")
    if asked:
        raise InputError(f"nothing is published on {asked}. Trackers' topics: {listed or 'none'}")
    if not trackers:
        raise InputError(f"no topic has a tracker's type. {known}")
    if len(trackers) > 1:
        raise InputError(f"several topics have a tracker's type: {listed}. Choose with {option}")
    return trackers[0]


def nearest_topic(name: str, topics: Collection[str], inside: str) -> str | None:
    """Of `/robot/camera/tf`, `/robot/tf` and `/tf`, the first that exists, for a topic `inside`.

    Another robot's TF has the same frame names, so one in another namespace is never taken.
    """
    nearest_first = (str(folder / name) for folder in PurePosixPath(inside).parents)
    return next((topic for topic in nearest_first if topic in topics), None)
