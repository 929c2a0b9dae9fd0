"""Where the robot was at any time of a recording, and what its tracker saw from there."""

import math
from dataclasses import replace

import numpy as np

from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.sightings import Sightings
from edge_pred.offline.data.timeline import Timeline
from edge_pred.offline.data.windows import max_gap_s
from edge_pred.unseen.view import View

# The view holds this share of the sightings. One that a few ghosts had widened would hide risk.
VIEW_SHARE, LEAST_VIEWED = 0.96, 200
LEAST_FOV_RAD, ALL_ROUND_RAD = 0.1, math.radians(290)


def with_robot(recording: Recording) -> Recording:
    """Where positions are relative to a robot whose motion is not given, it stands at 0."""
    if not recording.robot_at_origin:
        return recording
    stamps_s = recording.timeline.messages_s
    robot = np.column_stack([stamps_s, np.zeros((len(stamps_s), 3))])
    return replace(recording, logged=Timeline(stamps_s, robot))


def robot_points(recording: Recording, stamps_s: Floats) -> Points:
    """NaN where its pose is unknown."""
    return _sampled(recording, as_points(recording.timeline.robot[:, 1:3].copy()), stamps_s)


def seen_from_robot(recording: Recording) -> Points:
    """Each of `sightings` in the robot's frame, or NaN."""
    table, headings = recording.sightings, np.exp(1j * recording.timeline.robot[:, 3])
    yaws_rad = np.angle(_sampled(recording, headings, table.stamps_s))
    return (table.points - robot_points(recording, table.stamps_s)) * np.exp(-1j * yaws_rad)


def measured_view(points_robot: Points) -> View | None:
    """The least that the tracker sees, since people may not have been everywhere."""
    if len(points := points_robot[~np.isnan(points_robot)]) < LEAST_VIEWED:
        return None
    range_m = float(np.quantile(np.abs(points), VIEW_SHARE).clip(1, View().range_m))
    starts_rad, held = np.sort(np.angle(points)), int(VIEW_SHARE * len(points))
    arcs_rad = np.append(starts_rad, starts_rad + math.tau)[held:][: len(points)] - starts_rad
    start_rad, fov_rad = float(starts_rad[arcs_rad.argmin()]), float(arcs_rad.min())
    if fov_rad > ALL_ROUND_RAD:
        return View(range_m)
    return View(
        range_m, max(fov_rad, LEAST_FOV_RAD), math.remainder(start_rad + fov_rad / 2, math.tau)
    )


def _sampled(recording: Recording, values: Points, stamps_s: Floats) -> Points:
    track = Sightings.of(np.zeros(len(values), np.int64), recording.timeline.robot[:, 0], values)
    found = track.resample(np.zeros(1, np.int64), stamps_s[None], max_gap_s(recording, Sampling()))
    return np.where(found.valid[0], found.points[0], np.nan)
