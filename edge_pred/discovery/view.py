"""Where a sensor's view ends. Tracks start and end there although there is no door."""

import numpy as np

from edge_pred.core.transforms import as_points, robot_from_world
from edge_pred.core.types import Floats, Mask, Points
from edge_pred.data.recording import Recording

EDGE_SHARE, EDGE_M = 0.15, 1.0
BLIND_FROM_RAD = 0.6
RIM_SHARE, RIM_SECTORS = 0.08, 18


def at_edge_of_view(recording: Recording, points_world: Points, stamps_s: Floats) -> Mask:
    if recording.robot_poses is None:
        return _on_a_common_rim(points_world, recording.sightings.points)
    seen = as_points(recording.xy)
    seen = seen[np.isfinite(seen)]
    rows = recording.stamps_s.searchsorted(stamps_s).clip(max=len(recording) - 1)
    points = robot_from_world(points_world, recording.robot_poses[rows])
    range_m = np.quantile(np.abs(seen), 0.995)
    at_edge = np.abs(points) >= range_m - max(EDGE_SHARE * range_m, EDGE_M)
    # A camera also has sides: those of the widest sector in which nobody was ever seen.
    bearings_rad = np.sort(np.angle(seen))
    blind_rad = np.diff(bearings_rad, append=bearings_rad[0] + 2 * np.pi)
    if blind_rad.max() >= BLIND_FROM_RAD:
        for side_rad in bearings_rad[blind_rad.argmax()] + np.array([0, blind_rad.max()]):
            along = points * np.exp(-1j * side_rad)
            at_edge |= (along.real > 0) & (np.abs(along.imag) <= EDGE_M)
    return at_edge


def _on_a_common_rim(ends: Points, seen: Points) -> Mask:
    """With no pose, a sensor's range shows as a circle that holds every track, and ends most."""
    nowhere = np.zeros(len(ends), bool)
    if len(ends) < RIM_SECTORS:
        return nowhere
    ends, seen = ends - ends.mean(), seen - ends.mean()
    terms = np.column_stack([2 * ends.real, 2 * ends.imag, np.ones(len(ends))])
    x_m, y_m, _ = np.linalg.lstsq(terms, np.abs(ends) ** 2, rcond=None)[0]
    ends, seen = ends - complex(x_m, y_m), seen - complex(x_m, y_m)
    on_rim = np.abs(ends) >= (1 - RIM_SHARE) * np.quantile(np.abs(seen), 0.999)
    if on_rim.mean() < 0.7:
        return nowhere
    # Doors at the two ends of a corridor lie on a circle too, but not all round it.
    bearings_rad = np.sort(np.angle(ends[on_rim]))
    gaps_rad = np.diff(bearings_rad, append=bearings_rad[0] + 2 * np.pi)
    all_round = gaps_rad[gaps_rad <= 2 * np.pi / RIM_SECTORS].sum() >= np.pi
    return on_rim if all_round else nowhere
