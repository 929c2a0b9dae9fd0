"""Forecasts for RViz, in a few markers, since each marker and each point is dear in rclpy."""

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from edge_pred.core.transforms import as_points
from edge_pred.core.types import Indices, Points
from edge_pred.forecast import Forecast
from edge_pred.planning.outlines import DISC_AT_RAD
from edge_pred.ros.serving.result import TickResult

MAX_PEOPLE = 128
OTHER_PATHS, PATH_KNOTS, OTHER_KNOTS, CIRCLE_KNOTS = 2, 8, 4, 13
RING = np.exp(2j * np.pi * np.linspace(0, 1, 17))
# The ring, pushed out to a square of side 1.
BOX = RING / (2 * np.maximum(abs(RING.real), abs(RING.imag)))
# They vanish by themselves if the node dies.
LIFETIME = Duration(nanosec=500_000_000)
BLUE, GREY, RED = (0.1, 0.6, 1.0), (0.8, 0.8, 0.8), (1.0, 0.3, 0.2)


class Markers:
    def __init__(self) -> None:
        # Filling a point again is several times quicker than making one.
        self._points: dict[str, list[Point]] = {}

    def of(self, result: TickResult, header: Header) -> MarkerArray:
        robot = complex(*result.robot_pose[:2]) if result.robot_pose else 0j
        paths = as_points(result.forecast.at([0, *result.forecast.times_s]))
        rows = np.abs(paths[:, 0, 0] - robot).argsort()[:MAX_PEOPLE]
        paths, steps = paths[rows], paths.shape[2]
        best, others = (np.linspace(0, steps - 1, n).astype(int) for n in (PATH_KNOTS, OTHER_KNOTS))
        circle = np.exp(2j * np.pi * np.linspace(0, 1, CIRCLE_KNOTS))
        circles = paths[:, 0, -1:] + result.radii_m[rows, -1:] * circle
        shapes = (
            ("people", Marker.SPHERE_LIST, paths[:, 0, 0], 0.4, BLUE, 1.0),
            ("path", Marker.LINE_LIST, _segments(paths[:, 0, best]), 0.08, BLUE, 1.0),
            (
                "other paths",
                Marker.LINE_LIST,
                _segments(paths[:, 1 : 1 + OTHER_PATHS, others]),
                0.03,
                BLUE,
                0.5,
            ),
            ("radius", Marker.LINE_LIST, _segments(circles), 0.02, GREY, 0.4),
            ("bodies", Marker.LINE_LIST, _segments(_boxes(result.forecast, rows)), 0.05, BLUE, 1.0),
        )
        markers = []
        for name, kind, points, size_m, colour, alpha in shapes:
            markers.append(_marker(header, name, kind, size_m, (*colour, alpha), len(points) > 0))
            markers[-1].points = self._filled(name, points)
        status = _marker(
            header, "status", Marker.TEXT_VIEW_FACING, 0.5, (*RED, 1.0), bool(result.status)
        )
        status.text = result.status.name
        status.pose.position = Point(x=robot.real, y=robot.imag, z=1.5)
        return MarkerArray(markers=[*markers, status])

    def _filled(self, name: str, points: Points) -> list[Point]:
        kept = self._points.setdefault(name, [])
        kept += [Point() for _ in range(len(points) - len(kept))]
        # NumPy's own numbers would arrive as rubbish.
        for point, value in zip(kept, points.tolist(), strict=False):
            point.x, point.y = value.real, value.imag
        return kept[: len(points)]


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


def _marker(
    header: Header, name: str, kind: int, size_m: float, rgba: tuple[float, ...], shown: bool
) -> Marker:
    marker = Marker(header=header, ns=name, type=kind, lifetime=LIFETIME)
    marker.action = Marker.ADD if shown else Marker.DELETE
    marker.color = ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
    # RViz warns of a scale that the marker's type does not use.
    for axis in {Marker.LINE_LIST: "x", Marker.TEXT_VIEW_FACING: "z"}.get(kind, "xyz"):
        setattr(marker.scale, axis, size_m)
    marker.pose.orientation.w = 1.0
    return marker
