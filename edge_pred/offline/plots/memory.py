"""A site's memory from above: its routes by direction, where people stand, and its traffic."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Floats, Indices, Points
from edge_pred.memory.cells import SECTORS
from edge_pred.memory.survey import Survey
from edge_pred.offline.plots.files import picture
from edge_pred.offline.plots.occupancy import draw_map
from edge_pred.offline.plots.traffic import draw_traffic
from edge_pred.walls.occupancy import OccupancyMap

MAX_LINES, MARGIN_M, LEAST_SIDE_M = 30_000, 1.0, 6.0
SQUARES_ACROSS, LEAST_SQUARE_M = 30, 0.6
# A direction gets an arrow if this many of a square's pieces take it, and this share of them.
ARROW_PIECES, ARROW_SHARE = 3, 0.25
ARROW_STYLE: dict[str, Any] = {
    "angles": "xy",
    "scale_units": "xy",
    "scale": 1,
    "units": "xy",
    "zorder": 3,
    "headwidth": 3.5,
    "headlength": 3.5,
    "headaxislength": 3.2,
    "edgecolor": "#222222",
    "linewidth": 0.5,
}
STANDING_STYLE: dict[str, Any] = {"color": "#111111", "alpha": 0.6, "linewidth": 0, "zorder": 4}


def memory_picture(survey: Survey, title: str, occupancy: OccupancyMap | None = None) -> bytes:
    ends = as_xy(np.concatenate([survey.points, survey.points + survey.ahead_m[:, -1]]))
    low_m, high_m = ends.min(axis=0) - MARGIN_M, ends.max(axis=0) + MARGIN_M
    # A long corridor gets some width too.
    sides_m = np.maximum(high_m - low_m, max(LEAST_SIDE_M, (high_m - low_m).max() / 4))
    x_m, y_m = ((low_m + high_m)[:, None] + sides_m[:, None] * [-1, 1]) / 2
    height = float(np.clip(8.2 * sides_m[1] / sides_m[0], 2, 8)) + 1.3
    panels = 1 + bool(survey.traffic)
    figure = Figure(figsize=(10, height * panels), dpi=120, layout="compressed")
    axes, *below = figure.subplots(panels, squeeze=False)[:, 0]
    axes.set_title(f"{title}\n{survey.summary}", parse_math=False, size=11)
    for one in (axes, *below):
        one.set(xlim=x_m, ylim=y_m, aspect="equal", ylabel="y, m")
        one.set_xlabel(f"x in {survey.frame}, m", parse_math=False)
        one.ticklabel_format(useOffset=False, style="plain")
    square_m = max(sides_m.max() / SQUARES_ACROSS, LEAST_SQUARE_M)

    keys: list[Artist] = [
        Line2D([], [], color="#888888", lw=1, label="2 s of a walk"),
        Line2D([], [], color="#888888", marker="$\u2192$", ms=12, ls="", label="a common way"),
        Line2D([], [], marker="o", mew=0, label="standing, larger for more", **STANDING_STYLE),
    ]
    if (walks := ~survey.stands).any():
        _draw_walks(axes, survey.points[walks], survey.ahead_m[walks])
        _draw_arrows(axes, survey.points[walks], survey.ahead_m[walks, -1], square_m)
    if survey.stands.any():
        _draw_standing(axes, survey.points[survey.stands], square_m)
    if occupancy:
        keys.append(draw_map(axes, occupancy))
    for one in below:
        keys.append(draw_traffic(one, survey.traffic))
        if occupancy:
            draw_map(one, occupancy)
    _draw_compass(axes.inset_axes((1.02, 0, 0.14, 1)))
    figure.legend(handles=keys, loc="outside lower center", ncol=len(keys), frameon=False)
    return picture(figure, cropped=True, verb="learn")


def direction_colours(moved_m: Points) -> Floats:
    """Opposite ways have opposite hues. Yellow is darkened, to show on white."""
    hues = np.angle(moved_m) / (2 * np.pi) % 1
    return hsv_to_rgb(np.column_stack([hues, np.full((len(hues), 2), (0.9, 0.85))]))


def _draw_walks(axes: Axes, points: Points, ahead_m: Points) -> None:
    # Shuffled, so that no direction lies on top of the others.
    rows = np.random.default_rng(0).permutation(len(points))[:MAX_LINES]
    lines = as_xy(points[rows, None] + ahead_m[rows])
    alpha = float(np.clip(12 / len(rows) ** 0.5, 0.2, 0.7))
    colours = direction_colours(ahead_m[rows, -1])
    axes.add_collection(LineCollection(list(lines), colors=colours, linewidths=0.8, alpha=alpha))


def _draw_arrows(axes: Axes, points: Points, moved_m: Points, square_m: float) -> None:
    squares, ways = _squares(points, square_m), moved_m / np.abs(moved_m)
    # Sectors are laid round each square's main axis, so that their edges do not split a route.
    axes_rad = np.angle(_means(squares, ways**2)) / 2
    sectors = np.rint((np.angle(ways) - axes_rad[squares]) * SECTORS / (2 * np.pi)) % SECTORS
    _, first, groups, counts = np.unique(
        squares * SECTORS + sectors, return_index=True, return_inverse=True, return_counts=True
    )
    common = counts >= np.maximum(ARROW_PIECES, ARROW_SHARE * np.bincount(squares)[squares[first]])
    if not common.any():
        return
    starts, ways = _means(squares, points)[squares[first[common]]], _means(groups, ways)[common]
    arrows = (*as_xy(starts).T, *as_xy(ways * square_m * 0.55).T)
    axes.quiver(*arrows, color=direction_colours(ways), width=square_m * 0.08, **ARROW_STYLE)


def _draw_standing(axes: Axes, points: Points, square_m: float) -> None:
    spots = _squares(points, square_m / 2)
    counts = np.bincount(spots)
    # Against the typical spot too, so that standing all over a large site does not hide its routes.
    areas = 110 * counts / max(counts.max(), 10 * np.median(counts), 10)
    middles = _means(spots, points)
    axes.scatter(middles.real, middles.imag, areas, **STANDING_STYLE)


def _draw_compass(axes: Axes) -> None:
    ways: Points = np.exp(2j * np.pi * np.arange(SECTORS) / SECTORS).astype(np.complex128)
    arrows = (*as_xy(ways * 0.2).T, *as_xy(ways * 0.8).T)
    axes.quiver(*arrows, color=direction_colours(ways), width=0.11, **ARROW_STYLE)
    axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal")
    axes.set_title("direction", size=10)
    axes.set_axis_off()


def _squares(points: Points, side_m: float) -> Indices:
    return np.unique((points / side_m).round(), return_inverse=True)[1]


def _means(groups: Indices, points: Points) -> Points:
    sums = np.column_stack([np.bincount(groups, part) for part in (points.real, points.imag)])
    return as_points(sums / np.bincount(groups)[:, None])
