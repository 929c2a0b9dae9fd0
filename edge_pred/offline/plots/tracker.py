"""A tracker's health: its messages over time, its ids, its view, and where people appear."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.plots.animation import BEST, ROBOT, STATUS, TRUTH
from edge_pred.offline.plots.files import picture
from edge_pred.offline.plots.labels import drawable
from edge_pred.offline.plots.occupancy import draw_map
from edge_pred.walls.occupancy import OccupancyMap

BINS, MAX_DOTS, MARGIN_M, LEAST_SIDE_M = 400, 20_000, 1.0, 6.0


def timeline_picture(
    messages_s: Floats, rows_s: Floats, late: Floats, degraded_s: Sequence[tuple[float, float]]
) -> bytes:
    """Times count from the start. `rows_s` has each sighting's, and `late` (time, lag) rows."""
    figure = Figure(figsize=(10, 4.6 if len(late) else 3.4), dpi=110, layout="constrained")
    end_s = max([messages_s[-1], 1, *(to_s for _, to_s in degraded_s)])
    edges_s = np.linspace(0, end_s, BINS + 1)
    stamps_s, people = np.unique(rows_s, return_counts=True)
    series = [
        ("people\nat once", stamps_s, people),
        ("time between\nmessages, s", messages_s[1:], np.diff(messages_s)),
        *([("lag, s", *late.T)] if len(late) else []),
    ]
    for axes, (name, times_s, values) in zip(
        figure.subplots(len(series), sharex=True), series, strict=True
    ):
        # The largest in each bin, so that one bad second shows in an hour.
        highest = np.full(BINS, -np.inf)
        np.maximum.at(highest, (edges_s.searchsorted(times_s) - 1).clip(0, BINS - 1), values)
        known = np.isfinite(highest)
        axes.vlines(edges_s[:-1][known] + edges_s[1] / 2, 0, highest[known], color=BEST, lw=1.9)
        for from_s, to_s in degraded_s[:BINS]:
            axes.axvspan(from_s, to_s, color=STATUS["degraded"], alpha=0.35, lw=2, zorder=0)
        axes.set(ylabel=name, xlim=(0, end_s), ylim=(0, 1.1 * highest.max(initial=0) or 1))
    axes.set_xlabel("seconds from the start" + ("; red while degraded" if degraded_s else ""))
    figure.align_ylabels()
    return picture(figure)


def ids_and_view_picture(lifetimes_s: Floats, round_robot: Points) -> bytes:
    figure = Figure(figsize=(10, 3.8), dpi=110, layout="constrained")
    ids, *view = figure.subplots(1, 2 if len(round_robot) else 1, squeeze=False)[0]
    longest_s = max(float(np.quantile(lifetimes_s, 0.95)), 5)
    ids.hist(np.minimum(lifetimes_s, longest_s), np.linspace(0, longest_s, 41), color=BEST)
    ids.set(title="How long ids last", xlabel="seconds; the last bar has all longer", ylabel="ids")
    for axes in view:
        reach_m = max(1.1 * float(np.quantile(np.abs(round_robot), 0.99)), 2)
        shown = round_robot[:: len(round_robot) // MAX_DOTS + 1]
        alpha = float(np.clip(20 / len(shown) ** 0.5, 0.1, 0.8))
        axes.plot(shown.real, shown.imag, ".", color=BEST, ms=2.5, mew=0, alpha=alpha)
        axes.plot(0, 0, ">", color=ROBOT, ms=9)
        axes.set(xlim=(-reach_m, reach_m), ylim=(-reach_m, reach_m), aspect="equal")
        axes.set(title="People, seen from the robot", xlabel="ahead, m", ylabel="left, m")
    return picture(figure)


def arrivals_picture(
    arrivals: Points,
    are_sudden: np.ndarray,
    sudden_m: float,
    tracks: Points,
    robot: Points,
    frame: str | None,
    occupancy: OccupancyMap | None,
) -> bytes:
    tracks, robot = (one[:: len(one) // MAX_DOTS + 1] for one in (tracks, robot))
    # Percentiles, so that one stray detection does not shrink the site to a dot.
    corners = np.vstack(
        [np.percentile(as_xy(tracks.copy()), [0.1, 99.9], axis=0), as_xy(robot.copy())]
    )
    low_m, high_m = corners.min(axis=0) - MARGIN_M, corners.max(axis=0) + MARGIN_M
    sides_m = np.maximum(high_m - low_m, max(LEAST_SIDE_M, (high_m - low_m).max() / 4))
    x_m, y_m = ((low_m + high_m)[:, None] + sides_m[:, None] * [-1, 1]) / 2
    height = float(np.clip(9 * sides_m[1] / sides_m[0], 2, 6.5)) + 1
    figure = Figure(figsize=(10, height), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=x_m, ylim=y_m, aspect="equal", ylabel="y, m")
    axes.set_xlabel(drawable(f"x in {frame}, m" if frame else "x, m"), parse_math=False)
    axes.ticklabel_format(useOffset=False, style="plain")
    layers = (
        (tracks, "#cccccc", 2, "people's tracks"),
        (robot, ROBOT, 2 if len(np.unique(robot)) > 1 else 12, "the robot"),
        (arrivals[~are_sudden], BEST, 7, "someone appears"),
        (arrivals[are_sudden], TRUTH, 11, f"within {sudden_m:g} m of the robot"),
    )
    keys = [
        axes.plot(points.real, points.imag, ".", color=colour, ms=size, mew=0, label=label)[0]
        for points, colour, size, label in layers
        if len(points)
    ]
    keys += [draw_map(axes, occupancy)] if occupancy else []
    legend = figure.legend(handles=keys, loc="outside lower center", ncol=len(keys), frameon=False)
    for key in legend.get_lines():
        key.set_markersize(10)
    return picture(figure)
