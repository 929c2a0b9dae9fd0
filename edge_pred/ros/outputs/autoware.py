"""Forecasts as autoware_perception_msgs/PredictedObjects."""

import hashlib
import math
import re

import numpy as np

from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Points
from edge_pred.forecast import Forecast
from edge_pred.planning.bodies import MIDDLE, SWING
from edge_pred.planning.outlines import DISC_AT_RAD
from edge_pred.ros.outputs.encoding import Content, ros_time

UNKNOWN, PEDESTRIAN = 0, 7
BOX, CYLINDER = 0, 1
# Forecasts are flat, but Autoware's shapes must have a height.
HEIGHT_M = 1.7


def predicted_objects(forecast: Forecast, header: Content, person_radius_m: float) -> Content:
    """Each path starts at the header's stamp. A twist is in its object's own frame."""
    if not forecast.ids:
        return {"header": header}
    paths = as_points(forecast.at([0, *forecast.times_s]))
    velocities = as_points(forecast.velocities)
    steps = np.diff(paths, axis=2, prepend=paths[:, :, :1] - velocities[:, None, None])
    yaws_rad = np.angle(steps)
    shapes = [_cylinder(2 * person_radius_m)] * len(paths)
    for row, (length_m, width_m), headings in zip(*forecast.bodies, strict=True):
        # The course's heading, now. One that may lie any way is the cylinder that holds it.
        if headings[-1, 0, SWING] < DISC_AT_RAD:
            shapes[row] = {"type": BOX, "dimensions": (length_m, width_m, HEIGHT_M)}
            yaws_rad[row] = headings[:-1, :, MIDDLE]
        else:
            shapes[row] = _cylinder(math.hypot(length_m, width_m))
    poses, twists = _poses(paths, yaws_rad), velocities * np.exp(-1j * yaws_rad[:, 0, 0])
    time_step = ros_time(round(forecast.times_s[0] * 1e9))
    labels = np.where(forecast.is_person, PEDESTRIAN, UNKNOWN).tolist()
    objects = [
        {
            "object_id": {"uuid": _uuid(str(person))},
            "existence_probability": 1.0,
            "classification": [{"label": labels[row], "probability": 1.0}],
            "kinematics": {
                "initial_pose_with_covariance": {"pose": poses[row, 0, 0]},
                "initial_twist_with_covariance": {"twist": (twist.real, twist.imag, 0, 0, 0, 0)},
                "predicted_paths": [
                    {"path": path, "time_step": time_step, "confidence": chance}
                    for path, chance in zip(poses[row], forecast.probabilities[row], strict=True)
                ],
            },
            "shape": shapes[row],
        }
        for row, (person, twist) in enumerate(zip(forecast.ids, twists.tolist(), strict=True))
    ]
    return {"header": header, "objects": objects}


def _cylinder(diameter_m: float) -> Content:
    return {"type": CYLINDER, "dimensions": (diameter_m, diameter_m, HEIGHT_M)}


def _poses(places: Points, yaws_rad: Floats) -> Floats:
    poses = np.zeros((*places.shape, 7))
    poses[..., 0], poses[..., 1] = places.real, places.imag
    poses[..., 5], poses[..., 6] = np.sin(yaws_rad / 2), np.cos(yaws_rad / 2)
    return poses


def _uuid(person: str) -> list[int]:
    """An Autoware tracker gets its own back. Any other id always gives the same one."""
    if re.fullmatch("[0-9a-f]{32}", person):
        return [*bytes.fromhex(person)]
    return [*hashlib.blake2b(person.encode(errors="replace"), digest_size=16).digest()]
