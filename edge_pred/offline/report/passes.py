"""The closest passes between the robot and a person, centre to centre."""

from collections.abc import Iterator

import numpy as np

from edge_pred.core.settings import TICK_S, Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.robot import robot_points
from edge_pred.offline.data.windows import max_gap_s
from edge_pred.offline.report.moments import Moment

# The picture is from this long before, when a planner still had time to act.
BEFORE_S, LASTS_S, SPEED_OVER_S = 2.0, 1.0, 0.6
CANDIDATES = 200


def close_passes(recording: Recording) -> Iterator[Moment]:
    """One for each unbroken stretch of a track. A lone sighting may be a ghost, and is none."""
    table, gap_s = recording.sightings, max_gap_s(recording, Sampling())
    robot, stamps_s = robot_points(recording, table.stamps_s), table.stamps_s
    apart_m = table.points - robot
    linked = (np.diff(recording.pieces) == 0) & (np.diff(stamps_s) <= gap_s)
    stretches = np.append(0, np.cumsum(~linked))
    rows = np.flatnonzero(linked & ~np.isnan(np.diff(apart_m)))
    # Between two sightings too, or a slow tracker would miss the closest point.
    steps_m = apart_m[rows + 1] - apart_m[rows]
    shares = (-(apart_m[rows] * steps_m.conj()).real / (np.abs(steps_m) ** 2 + 1e-12)).clip(0, 1)
    nearest_m = np.abs(apart_m[rows] + shares * steps_m)
    order = nearest_m.argsort(kind="stable")
    closest = order[np.sort(np.unique(stretches[rows[order]], return_index=True)[1])]
    for at in closest[:CANDIDATES].tolist():
        row = rows[at]
        stamp_s = float(stamps_s[row] + shares[at] * (stamps_s[row + 1] - stamps_s[row]))
        own = np.arange(*stretches.searchsorted([stretches[row], stretches[row] + 1]))
        is_then = (np.abs(stamps_s[own] - stamp_s) <= SPEED_OVER_S / 2) & ~np.isnan(robot[own])
        ends = np.union1d(own[is_then], [row, row + 1])[[0, -1]]
        person_m_s, robot_m_s = (
            abs(np.diff(points[ends])[0] / np.diff(stamps_s[ends])[0])
            for points in (table.points, robot)
        )
        tracked_s = stamp_s - stamps_s[own[0]]
        shown_s = min(max(stamp_s - BEFORE_S, stamps_s[own[1]]), stamp_s)
        shown = own[(stamps_s[own] >= shown_s) & (stamps_s[own] <= stamp_s + LASTS_S)]
        places = np.concatenate([table.points[shown], robot[shown], robot[row : row + 1]])
        person = recording.ids[table.tracks[row]]
        yield Moment(
            recording,
            rank=(0, -float(nearest_m[at])),
            from_s=stamp_s,
            to_s=stamp_s + LASTS_S,
            title=f"Id {person} came within {nearest_m[at]:.2f} m",
            text=f"The robot moved at {robot_m_s:.1f} m/s, and the person at {person_m_s:.1f} m/s. "
            f"They had been tracked for {tracked_s:.1f} s.",
            shown_s=float(shown_s),
            person=person,
            places=places[~np.isnan(places)],
            is_at_robot=True,
        )


def foreseen(moment: Moment) -> str:
    """What the pictured forecast made of the way that the robot then took."""
    forecast = moment.forecast
    assert forecast
    times_s = np.arange(0, forecast.times_s[-1], TICK_S)
    way = robot_points(moment.recording, forecast.stamp_s + times_s)
    known = ~np.isnan(way) & (forecast.stamp_s + times_s <= moment.to_s)
    if not known.any() or (ahead_s := moment.from_s - forecast.stamp_s) < TICK_S:
        return ""
    risk = forecast.risk(as_xy(way[known]), times_s[known]).max()
    return f" The forecast {ahead_s:.1f} s before put the risk of touching anyone at {risk:.0%}."
