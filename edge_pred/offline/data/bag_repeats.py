"""Keeping a frozen tracker's repeats exact in a recording, whose poses have no roll or pitch."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_pred.core.transforms import robot_from_world, world_from_robot
from edge_pred.tracking.observation import Measurements

# How far the robot's rocking may shift someone, as long as it has not driven anywhere.
ROCKING_M = 0.05


def with_level_repeats(run: Iterable[Measurements]) -> Iterator[Measurements]:
    """A message that a sensor on the robot repeats keeps its first places in the robot's frame."""
    first: Measurements | None = None
    first_given, first_rows = b"", np.empty(0, np.intp)
    for one in run:
        if one.points_sensor is None or not one.robot_pose:
            yield one
            continue
        rows = one.points_sensor.argsort()
        given = one.points_sensor[rows].tobytes()
        if not (first and first.robot_pose and given == first_given):
            first, first_given, first_rows = one, given, rows
            yield one
            continue
        was = first.points_world[first_rows[rows.argsort()]]
        carried = world_from_robot(robot_from_world(was, first.robot_pose), one.robot_pose)
        off_m, moved_m = (np.abs(one.points_world - points).max() for points in (carried, was))
        # Else the tracker's frame is a fixed one, where the repeat shows already.
        is_carried = moved_m > 0 and off_m < moved_m + ROCKING_M
        yield one._replace(points_world=carried) if is_carried else one
