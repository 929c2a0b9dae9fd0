"""A bed as a tracker reports it, and where its edges really are."""

import numpy as np

from edge_pred.core.transforms import as_xy

BED_M, AT_M, NOW_S = (2.2, 1.0), 31 - 17j, 100.0


def gaps_m(points, centre, heading_rad, size_m=BED_M):
    """From points to the box; 0 inside it."""
    own = (points - centre) * np.exp(-1j * heading_rad)
    return np.hypot(
        (abs(own.real) - size_m[0] / 2).clip(0), (abs(own.imag) - size_m[1] / 2).clip(0)
    )


def pose_at(times_s, velocity=0j, heading_rad=0.0, turn_rad_s=0.0):
    """Of something that is at `AT_M` at time 0, and whose velocity turns with it."""
    turned_rad = turn_rad_s * times_s
    chord = times_s * np.sinc(turned_rad / (2 * np.pi)) * np.exp(0.5j * turned_rad)
    return AT_M + velocity * chord, heading_rad + turned_rad


def forecast_of(predictor, size_m=BED_M, has_heading=True, others=(), **motion):
    """`others` stand at those offsets from it, and have no sizes."""
    predictor.reset()
    for time_s in np.arange(-15, 1) / 10:
        place, heading_rad = pose_at(time_s, **motion)
        xy, unknown = as_xy(np.array([*np.add(AT_M, others), place])), [np.nan] * len(others)
        sizes = size_m and [*zip(unknown, unknown, strict=True), size_m]
        headings = [*unknown, heading_rad] if size_m and has_heading else None
        predictor.observe(NOW_S + time_s, range(len(xy)), xy, sizes=sizes, headings=headings)
    return predictor.predict(NOW_S)
