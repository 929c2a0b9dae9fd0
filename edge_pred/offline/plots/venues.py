"""A site from above: its density, flow and venues."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke
from PIL import Image

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import as_xy, world_from_robot
from edge_pred.core.types import Points
from edge_pred.offline.discovery.maps import CELL_M, Maps
from edge_pred.offline.discovery.venues import Survey
from edge_pred.offline.plots.files import picture
from edge_pred.offline.plots.occupancy import draw_map
from edge_pred.venues.venues import TYPES, Venues
from edge_pred.walls.occupancy import OccupancyMap

COLOURS = dict(
    zip(TYPES, ("#009e4f", "#d7191c", "#e69f00", "#c02bc9", "#1646d8", "#00a8c0"), strict=True)
)
HALO = [withStroke(linewidth=3.2, foreground="white")]
NUMBER_STYLE: dict[str, Any] = {"va": "center", "weight": "bold", "size": 8, "path_effects": HALO}
IN_METRES = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
ARROW_STYLE: dict[str, Any] = {"color": "#222222", "headwidth": 5, **IN_METRES}
ARROWS_ACROSS, ARROW_PASSAGES = 45, 3


def read_background(path: Path, metres_per_pixel: float | None, extent_m: list[float]) -> dict:
    """As `imshow` takes it. The extent is x at its left and right, then y at its bottom and top."""
    if (metres_per_pixel is None) == (not extent_m):
        raise InputError("say where --image lies, with --metres-per-pixel or --image-extent")
    try:
        image = Image.open(path).convert("RGB")
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {error}") from None
    if metres_per_pixel is not None:
        extent_m = [0, image.width * metres_per_pixel, image.height * metres_per_pixel, 0]
    sized = len(extent_m) == 4 and extent_m[0] != extent_m[1] and extent_m[2] != extent_m[3]
    if not (sized and np.isfinite(extent_m).all()):
        raise InputError(f"--image needs a size in metres: left,right,bottom,top, not {extent_m}")
    image.thumbnail((1600, 1600))
    return {"X": image, "extent": tuple(extent_m)}


def draw_site(
    axes: Axes, venues: Venues, points: Points, occupancy: OccupancyMap | None = None
) -> list[Line2D]:
    """Venues, numbered as in their file, and walls, framed with `points`. Returns a legend."""
    for number, one in enumerate(venues, 1):
        xy, colour = (one.centre.real, one.centre.imag), COLOURS[one.type]
        # An entrance and an exit often share a door, and both must show.
        dashes, side = ("--", "left") if one.type == "exit" else ("-", "right")
        axes.add_patch(Circle(xy, one.radius_m, fill=False, ec=colour, lw=1.8, ls=dashes, zorder=3))
        axes.text(*xy, f" {number} ", color=colour, ha=side, **NUMBER_STYLE)
    for wall in venues.walls:
        axes.plot(wall.real, wall.imag, color="black", linewidth=2)
    reach = venues.radii_m * (1 + 1j)
    framed = as_xy(np.concatenate([points, venues.centres + reach, venues.centres - reach]))
    (left_m, low_m), (right_m, high_m) = framed.min(axis=0) - 1, framed.max(axis=0) + 1
    axes.set(xlim=(left_m, right_m), ylim=(low_m, high_m), aspect="equal")
    axes.set(xlabel=f"x in {venues.frame}, m".replace("$", ""), ylabel="y, m")
    shown = [name for name in TYPES if len(venues.of_type(name))]
    keys = [
        Line2D([], [], color=COLOURS[name], marker="o", mfc="none", ms=9, ls="", label=name)
        for name in shown
    ]
    return [*keys, draw_map(axes, occupancy)] if occupancy else keys


def survey_picture(
    found: Survey, title: str, background: dict | None, occupancy: OccupancyMap | None = None
) -> bytes:
    figure = Figure(figsize=(10, 9), dpi=120, layout="compressed")
    axes, maps, pose = figure.subplots(), found.maps, found.walks.pose
    axes.set_title(title, parse_math=False)
    if background:
        axes.imshow(**background, alpha=0.55)
    square = CELL_M / 2 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    corners = as_xy(world_from_robot(maps.centres[:, None] + square, pose))
    scale = LogNorm(maps.density_m2.min(), maps.density_m2.max() * 1.01)
    cells = PolyCollection(
        list(corners), array=maps.density_m2, cmap="YlOrBr", norm=scale, alpha=0.7, linewidths=0
    )
    figure.colorbar(axes.add_collection(cells), label="mean density, people/m²", shrink=0.6)
    centres = world_from_robot(maps.centres, pose)
    _draw_flow(axes, maps, centres, np.exp(1j * pose.yaw_rad))
    keys = draw_site(axes, found.venues, centres, occupancy)
    keys.append(Line2D([], [], color="#222222", marker="$\u2192$", ms=11, ls="", label="flow"))
    if background and background["extent"][2] > background["extent"][3]:
        axes.invert_yaxis()
    figure.legend(handles=keys, loc="outside lower center", ncol=len(keys), frameon=False)
    return picture(figure, cropped=True, verb="venues")


def _draw_flow(axes: Axes, maps: Maps, centres: Points, turn: complex) -> None:
    """An arrow where people go one way, and a double one where they go both."""
    spacing_m = max(np.ptp(as_xy(centres), axis=0).max() / ARROWS_ACROSS, CELL_M)
    clear = np.flatnonzero((maps.passages >= ARROW_PASSAGES) & (np.abs(maps.doubled) > 0.4))
    rows = clear[np.unique(as_xy(centres[clear] / spacing_m).round(), return_index=True, axis=0)[1]]
    axis = np.exp(0.5j * np.angle(maps.doubled[rows]))
    for way in (axis, -axis):
        used = (maps.flow[rows] * way.conj()).real > -0.5
        arrows = way[used] * turn * spacing_m * 0.48
        if used.any():
            starts = as_xy(centres[rows[used]])
            axes.quiver(*starts.T, *as_xy(arrows).T, width=spacing_m * 0.05, **ARROW_STYLE)
