"""A site's memory from recordings, through the robot's own input path and with no network."""

import math
from collections.abc import Iterable, Sequence

from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.core.transforms import NOWHERE
from edge_pred.localisation.keyframes import MAX_PAUSE_S, keyframes_in
from edge_pred.memory.grid import Memory
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.robot import measured_view, seen_from_robot
from edge_pred.pipeline import Pipeline
from edge_pred.unseen.view import ALL_ROUND, View
from edge_pred.venues.venues import DEFAULT_FRAME
from edge_pred.walls.occupancy import OccupancyMap

# Odometry begins at the origin, wherever the robot is.
AT_ORIGIN_M, AT_ORIGIN_RAD = 0.1, 0.05
ADVICE = "If they do share one frame, name it with --frame."


def shared_frame(recordings: Sequence[Recording], named: str | None) -> str:
    """The frame that all are in. `named` is the user's word for those that state none."""
    frames = {
        one.frame or named or (DEFAULT_FRAME if one.robot_poses is None else "odom"): one.name
        for one in recordings
    }
    if len(frames) > 1:
        (frame, name), (other, other_name), *_ = frames.items()
        raise InputError(
            f"the recordings are in different frames: {name} in {frame!r}, and {other_name} in "
            f"{other!r}. {ADVICE}"
        )
    return next(iter(frames))


def refuse_restarted_odometry(recordings: Sequence[Recording]) -> None:
    restarted = [one.name for one in recordings if not one.frame and _starts_at_origin(one)]
    if len(restarted) > 1:
        raise InputError(
            f"the robot starts at the origin in both {restarted[0]} and {restarted[1]}, so each "
            f"seems to be in an odometry frame of its own. {ADVICE}"
        )


def learn_from(
    recordings: Iterable[Recording],
    memory: Memory,
    is_anchored: bool,
    view: View,
    occupancy: OccupancyMap | None,
) -> None:
    """Their clocks do not matter: each follows the one before, after a pause."""
    for recording in recordings:
        pipeline = Pipeline(Sampling(), Tracking(), view=_view_of(recording, view))
        if is_anchored:
            pipeline.site.place(NOWHERE)
        pipeline.site.take_map(occupancy)
        pipeline.reset(memory)
        for measurements in recording.measurements():
            pipeline.observe(measurements)
        # Track numbers start again, and the pause keeps their passes apart.
        memory.keyframe += keyframes_in(MAX_PAUSE_S)


def _view_of(recording: Recording, given: View) -> View:
    """Taken to see all round, a camera would find the floor behind it empty."""
    if given != ALL_ROUND or not len(recording.timeline.robot):
        return given
    return measured_view(seen_from_robot(recording)) or given


def _starts_at_origin(recording: Recording) -> bool:
    if recording.robot_poses is None:
        return False
    x_m, y_m, yaw_rad = recording.robot_poses[0]
    return bool(math.hypot(x_m, y_m) < AT_ORIGIN_M and abs(yaw_rad) < AT_ORIGIN_RAD)
