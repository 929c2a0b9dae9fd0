"""The content of edge_pred_msgs' messages, whose files say what each field means."""

import numpy as np

from edge_pred.ros.outputs.encoding import Content
from edge_pred.ros.serving.result import TickResult


def forecast_message(result: TickResult, header: Content, radius_probability: float) -> Content:
    forecast = result.forecast
    return {
        "header": header,
        "status": result.status,
        "reason": result.reason,
        "ids": [*map(str, forecast.ids)],
        "ages_s": forecast.age_s,
        "times_s": forecast.times_s,
        "modes": forecast.paths.shape[1],
        "paths": forecast.paths,
        "probabilities": forecast.probabilities,
        "radius_probability": radius_probability,
        "radii_m": result.radii_m,
    }


def state_message(result: TickResult, header: Content) -> Content:
    forecast = result.forecast
    message = {"header": header, "status": result.status, "times_s": forecast.times_s}
    if not forecast.ids:
        return message
    return message | {
        "ids": [*map(str, forecast.ids)],
        "positions": forecast.positions,
        "velocities": forecast.velocities,
        "covariances": forecast.covariances,
        "spreads_m": forecast.spreads_m,
        "course_owners": forecast.course_owners,
        "courses": forecast.courses,
        "things": np.flatnonzero(~forecast.is_person),
        "body_owners": forecast.bodies.owners,
        "body_sizes_m": forecast.bodies.sizes_m,
        "body_headings": forecast.bodies.headings,
    }
