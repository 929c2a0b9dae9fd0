"""Refusing a table whose people and robot poses fit each other clearly better in another way."""

import math
from dataclasses import replace

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Points
from edge_pred.offline.data.recording import SPEED_OVER_S, Recording

JUDGED_ROWS = 50_000
STANDING_OVER_S = 1.2
STILL_M_S, WALKING_M_S, RUNNING_M_S = 0.05, 0.25, 2.5
CLEARLY = 0.75
DRIVING_M_S, ENOUGH_STEPS = 0.1, 5
PER_DEGREE = np.array([1, 1, math.pi / 180])


def check_poses(
    recording: Recording, xy_frame: str | None, is_yaw_stated: bool, has_our_names: bool
) -> None:
    """`recording` has the table's own x and y, in whichever frame they are.

    Only beside our own names for the pose are they in the robot's frame by convention.
    """
    if (poses := recording.robot_poses) is None:
        return
    # Whole tracks, from all over the recording.
    sample = recording[recording.tracks % (len(recording) // JUDGED_ROWS + 1) == 0]
    assert sample.robot_poses is not None
    in_world = unrest(replace(sample, robot_poses=None))
    as_given = in_degrees = in_world
    if xy_frame != "world":
        as_given = in_degrees = unrest(sample)
        if not is_yaw_stated:
            in_degrees = unrest(replace(sample, robot_poses=sample.robot_poses * PER_DEGREE))
    causes = []
    if not is_yaw_stated and _is_in_degrees(recording, as_given, in_degrees):
        causes.append(
            f"robot_yaw reaches {np.abs(poses[:, 2]).max():g}, and looks like degrees. Name the "
            "column `robot_yaw (deg)`, or `robot_yaw (rad)` if it is not."
        )
    # Both may calm the crowd. Both are named then, unless one is clearly the better.
    if xy_frame is None and in_world < CLEARLY * as_given and CLEARLY * in_world < in_degrees:
        causes = causes if CLEARLY * in_degrees < in_world else []
        causes.append(
            "x and y were read as relative to the robot, but people move less if they are "
            "read as world coordinates. Say which they are, with --xy-frame world or "
            "--xy-frame robot."
        )
    is_open = xy_frame is None and not has_our_names and poses.any()
    if not causes and is_open and as_given >= CLEARLY * in_world:
        causes.append(
            "the table has the robot's pose, so x and y may be relative to the robot or in "
            "the world frame. Say which they are, with --xy-frame world or --xy-frame robot."
        )
    if causes:
        raise InputError(f"{recording.name}: {' Or else '.join(causes)}")


def _is_in_degrees(recording: Recording, unrest_in_rad: float, unrest_in_deg: float) -> bool:
    assert recording.robot_poses is not None
    yaws, steers_in = recording.robot_poses[:, 2], _steers_in(recording)
    is_within_a_turn = np.abs(yaws).max() <= math.tau + 1e-3
    wraps = is_within_a_turn and (np.abs(np.diff(yaws)) > 0.9 * math.tau).any()
    if wraps or steers_in == "rad" or unrest_in_rad < CLEARLY * unrest_in_deg:
        return False
    # Radians may run past a full turn too, but then something must speak for them.
    margin = CLEARLY if is_within_a_turn else 1 + 1e-6
    return steers_in == "deg" or unrest_in_deg < margin * unrest_in_rad


def unrest(recording: Recording) -> float:
    """How far people are from standing, or walking steadily. A wrong frame adds robot motion."""
    speeds_m_s = np.abs(_velocities_m_s(recording, STANDING_OVER_S, 1))
    # Any walking pace is as likely as another, or whoever goes the robot's way would count.
    paces_m_s = np.minimum(speeds_m_s, WALKING_M_S) * np.sqrt(
        np.maximum(speeds_m_s / RUNNING_M_S, 1)
    )
    changes_m_s = np.abs(np.diff(_velocities_m_s(recording, SPEED_OVER_S, 2)))
    return _typical(paces_m_s) * _typical(changes_m_s)


def _velocities_m_s(recording: Recording, over_s: float, steps: int) -> Points:
    """(N, steps), one after another, from each sighting whose track lasts that long."""
    table, gap_s = recording.sightings, 2 * max(SPEED_OVER_S, recording.interval_s)
    if not len(table):
        return np.empty((0, steps), np.complex128)
    rows = slice(None, None, len(table) // JUDGED_ROWS + 1)
    stamps_s = table.stamps_s[rows, None] + over_s * np.arange(steps + 1)
    found = table.resample(table.tracks[rows], stamps_s, gap_s)
    return np.diff(found.points[found.valid.all(axis=1)]) / over_s


def _typical(speeds_m_s: Floats) -> float:
    """A geometric mean, in which those who stand count most, and a tracker's jumps little."""
    return math.exp(np.log(speeds_m_s + STILL_M_S).mean()) if len(speeds_m_s) else 1.0


def _steers_in(recording: Recording) -> str:
    """The unit in which the yaw points along the robot's way, if just one does."""
    assert recording.robot_poses is not None
    rows = np.unique(recording.stamps_s // SPEED_OVER_S, return_index=True)[1]
    poses = recording.robot_poses[rows]
    steps_m, yaws = np.diff(as_points(poses[:, :2])), poses[:, 2]
    driving = np.abs(steps_m) > DRIVING_M_S * np.diff(recording.stamps_s[rows])
    if driving.sum() < ENOUGH_STEPS:
        return ""

    def sideways(scale: float) -> float:
        headings = np.exp(1j * scale * yaws)
        off_rad = np.angle(steps_m * (headings[1:] + headings[:-1]).conj())
        return float(np.abs(np.sin(off_rad[driving])).mean())

    # A base that can move sideways may well drive along x, which any small yaw in degrees does too.
    in_rad, in_deg, along_x = sideways(1), sideways(math.pi / 180), sideways(0)
    if in_deg < 0.3 * min(in_rad, along_x) and in_rad > 0.02:
        return "deg"
    return "rad" if in_rad < 0.3 * in_deg else ""
