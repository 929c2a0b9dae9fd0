"""Forecasts for RViz and Foxglove. Markers are dear, so one of each shape serves everyone."""

import numpy as np

from edge_pred.core.transforms import as_points
from edge_pred.core.types import Indices, Points
from edge_pred.forecast import Forecast
from edge_pred.planning.outlines import DISC_AT_RAD
from edge_pred.ros.outputs.encoding import Content, ros_time
from edge_pred.ros.serving.result import TickResult

MAX_PEOPLE = 128
OTHER_PATHS, PATH_KNOTS, OTHER_KNOTS = 2, 8, 4
CIRCLE, RING = (np.exp(2j * np.pi * np.linspace(0, 1, knots)) for knots in (13, 17))
# The ring, pushed out to a square of side 1.
BOX = RING / (2 * np.maximum(abs(RING.real), abs(RING.imag)))
# They vanish by themselves if the node dies.
LIFETIME = ros_time(500_000_000)
BLUE, GREY, RED, WHITE = (0.1, 0.6, 1.0), (0.8, 0.8, 0.8), (1.0, 0.3, 0.2), (1.0, 1.0, 1.0)
ID_HEIGHT_M, STATUS_HEIGHT_M = 0.6, 1.5
# As visualization_msgs/Marker numbers them.
LINES, SPHERES, TEXT = 5, 7, 9
ADD, DELETE = 0, 2
# RViz warns of a scale that the marker's type does not use.
SCALED_AXES = {LINES: (1, 0, 0), SPHERES: (1, 1, 1), TEXT: (0, 0, 1)}


def _style(name: str, kind: int, size_m: float, *rgba: float) -> Content:
    scale = [size_m * axis for axis in SCALED_AXES[kind]]
    return {"ns": name, "type": kind, "scale": scale, "color": rgba, "lifetime": LIFETIME}


PEOPLE = _style("people", SPHERES, 0.4, *BLUE, 1.0)
PATH = _style("path", LINES, 0.08, *BLUE, 1.0)
OTHERS = _style("other paths", LINES, 0.03, *BLUE, 0.5)
RADIUS = _style("radius", LINES, 0.02, *GREY, 0.4)
BODIES = _style("bodies", LINES, 0.05, *BLUE, 1.0)
STATUS = _style("status", TEXT, 0.5, *RED, 1.0)
ID = _style("ids", TEXT, 0.3, *WHITE, 1.0)


class Markers:
    def __init__(self) -> None:
        self._shown_ids = 0

    def of(self, result: TickResult, header: Content) -> Content:
        forecast = result.forecast
        robot = complex(*result.robot_pose[:2]) if result.robot_pose else 0j
        paths = as_points(forecast.at([0, *forecast.times_s]))
        rows = np.abs(paths[:, 0, 0] - robot).argsort()[:MAX_PEOPLE]
        paths, steps = paths[rows], paths.shape[2]
        best, others = (np.linspace(0, steps - 1, n).astype(int) for n in (PATH_KNOTS, OTHER_KNOTS))
        shapes = (
            (PEOPLE, paths[:, 0, 0]),
            (PATH, _segments(paths[:, 0, best])),
            (OTHERS, _segments(paths[:, 1 : 1 + OTHER_PATHS, others])),
            (RADIUS, _segments(paths[:, 0, -1:] + result.radii_m[rows, -1:] * CIRCLE)),
            (BODIES, _segments(_boxes(forecast, rows))),
        )
        markers = [style | _shape(points) for style, points in shapes]
        status = _text(result.status.name, robot, STATUS_HEIGHT_M)
        markers.append(STATUS | status | {"action": ADD if result.status else DELETE})
        markers += [
            ID | _text(str(forecast.ids[row]), place, ID_HEIGHT_M) | {"id": number}
            for number, (row, place) in enumerate(zip(rows, paths[:, 0, 0].tolist(), strict=True))
        ]
        gone, self._shown_ids = range(len(rows), self._shown_ids), len(rows)
        markers += [ID | {"id": number, "action": DELETE} for number in gone]
        return {"markers": [marker | {"header": header} for marker in markers]}


def _shape(points: Points) -> Content:
    xyz = np.column_stack([points.real, points.imag, np.zeros(len(points))])
    return {"action": ADD if len(points) else DELETE, "pose": (0, 0, 0, 0, 0, 0, 1), "points": xyz}


def _text(text: str, place: complex, height_m: float) -> Content:
    return {"text": text, "pose": (place.real, place.imag, height_m, 0, 0, 0, 1)}


def _boxes(forecast: Forecast, rows: Indices) -> Points:
    """(bodies, knots): where each is now. One that may lie any way is the circle that holds it."""
    owners, sizes_m, headings = forecast.bodies
    shown = np.isin(owners, rows)
    (lengths_m, widths_m), (middles_rad, swings_rad) = sizes_m[shown].T, headings[shown, -1, 0].T
    boxes = np.outer(lengths_m, BOX.real) + 1j * np.outer(widths_m, BOX.imag)
    rings = np.outer(np.hypot(lengths_m, widths_m) / 2, RING)
    shapes = np.where(swings_rad[:, None] < DISC_AT_RAD, boxes, rings)
    centres = as_points(forecast.positions)[owners[shown], None]
    return centres + shapes * np.exp(1j * middles_rad[:, None])


def _segments(lines: Points) -> Points:
    return np.stack([lines[..., :-1], lines[..., 1:]], axis=-1).ravel()
