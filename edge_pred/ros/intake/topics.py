"""Finding the tracker's topic and TF's among those of a running system or a bag."""

from collections.abc import Callable, Collection, Mapping
from pathlib import PurePosixPath

from edge_pred.core.errors import InputError
from edge_pred.ros.intake.advice import Wording, may_be_tracks
from edge_pred.ros.intake.cdr import Layout
from edge_pred.ros.intake.reader import Plan, top_of
from edge_pred.ros.intake.roles import ITEMS
from edge_pred.ros.intake.trackers import FIRST_CHOICE, ONLY_IF_NAMED, SECOND_CHOICE, TRACKERS

TF_TYPE, ODOMETRY_TYPE = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
LISTED_TOPICS, EXPLAINED_TOPICS = 30, 3
# Their paths, clouds and markers are lists of places too, so such a topic must be named.
COMMON_PACKAGES = ("geometry", "nav", "nav2", "sensor", "std", "tf2", "visualization", "edge_pred")
# The node publishes this too, and must never be led to listen to itself.
PREDICTIONS_TYPE = "autoware_perception_msgs/msg/PredictedObjects"


def tracker_topic(
    types: Mapping[str, str],
    asked: str | None,
    fields: Mapping[str, str],
    layout_of: Callable[[str], Layout],
    wording: Wording,
) -> str:
    """`types` and `layout_of` are by topic."""
    there = f"The topics are: {_listed(types, types)}"
    if asked:
        if asked not in types:
            raise InputError(f"nothing is published on {asked}. {there}")
        try:
            Plan(asked, types[asked], layout_of(asked), fields, wording)
        except InputError as error:
            raise InputError(f"{error}\n{there}" if _is_common(types[asked]) else error) from None
        return asked
    ranks = {topic: TRACKERS[kind].rank for topic, kind in types.items() if kind in TRACKERS}
    first, second = ([t for t in ranks if ranks[t] == one] for one in (FIRST_CHOICE, SECOND_CHOICE))
    trackers, refusals = first or second, list[str]()
    if ITEMS in fields or not trackers:
        trackers, refusals = _fitting(types, fields, layout_of, wording)
    if len(trackers) == 1:
        return trackers[0]
    if trackers:
        listed = _listed(types, trackers)
        raise InputError(
            f"several topics have a tracker's type: {listed}. Choose with {wording.topic}"
        )
    cause = "no topic has those fields" if fields else "no topic has a tracker's type that is known"
    if refusals:
        raise InputError("\n".join([f"{cause}.", *refusals[:EXPLAINED_TOPICS]]))
    known = ", ".join(kind for kind, one in TRACKERS.items() if one.rank != ONLY_IF_NAMED)
    raise InputError(
        f"{cause}. {there}. The known types are {known}. For a geometry_msgs/msg/PoseArray, "
        f"name the topic with {wording.topic}. For any other type, also describe it with "
        f"{wording.fields}"
    )


def _fitting(
    types: Mapping[str, str],
    fields: Mapping[str, str],
    layout_of: Callable[[str], Layout],
    wording: Wording,
) -> tuple[list[str], list[str]]:
    """The topics that the fields fit, and why they do not fit others that look like a tracker's."""
    fitting, refusals, unknown = [], [], []
    for topic, kind in sorted(types.items()):
        if _is_common(kind):
            continue
        try:
            layout = layout_of(topic)
            top = top_of(kind, layout)
            is_likely = fields.get(ITEMS) in top.children() or may_be_tracks(top)
        except InputError as error:
            unknown.append(f"{topic} cannot be read: {error}")
            continue
        try:
            Plan(topic, kind, layout, fields, wording)
            fitting.append(topic)
        except InputError as error:
            refusals += [str(error)] if is_likely else []
    return fitting, refusals or (unknown if fields else [])


def _is_common(kind: str) -> bool:
    package = kind.partition("/")[0].removesuffix("_msgs")
    return package in COMMON_PACKAGES or kind == PREDICTIONS_TYPE


def _listed(types: Mapping[str, str], topics: Collection[str]) -> str:
    usable_first = sorted(topics, key=lambda topic: (types[topic] not in TRACKERS, topic))
    shown = [f"{topic} ({types[topic]})" for topic in usable_first[:LISTED_TOPICS]]
    if len(topics) > len(shown):
        shown.append(f"and {len(topics) - len(shown)} more")
    return ", ".join(shown) or "none"


def nearest_topic(name: str, topics: Collection[str], inside: str) -> str | None:
    """Of `/robot/camera/tf`, `/robot/tf` and `/tf`, the first that exists, for a topic `inside`.

    Another robot's TF has the same frame names, so one in another namespace is never taken.
    """
    nearest_first = (str(folder / name) for folder in PurePosixPath(inside).parents)
    return next((topic for topic in nearest_first if topic in topics), None)
