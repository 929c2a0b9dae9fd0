"""Forecasts as an animated GIF, seen from above."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from PIL import Image

from edge_pred.core.forecast import Forecast
from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S, Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats
from edge_pred.data.recording import Recording
from edge_pred.plots.files import gif

PAST, BEST, OTHERS, TRUTH, ROBOT = "#333333", "#0b5cad", "#4fa3e8", "#e07000", "#b01c3a"
TRAIL_S = 2.0
MARGIN_M = 2.0
ROBOT_OUTLINE = np.array([(1, 0), (-0.7, 0.65), (-0.35, 0), (-0.7, -0.65), (1, 0)])


def forecast_animation(recording: Recording, forecasts: Sequence[Forecast], model: str) -> bytes:
    figure = Figure(figsize=(6.4, 6.8), dpi=100)
    axes = figure.add_axes((0.11, 0.14, 0.86, 0.81))
    _lay_out(axes, recording, forecasts)
    track_of = {person: track for track, person in enumerate(recording.ids)}

    def draw(forecast: Forecast) -> None:
        tracks = np.array([track_of[person] for person in forecast.ids], np.int64)
        elapsed_s = forecast.stamp_s - recording.stamps_s[0]
        title = f"{model}: {elapsed_s:.1f} s, {len(tracks)} people, on {forecast.backend}"
        axes.text(0.5, 1.02, title, ha="center", transform=axes.transAxes, parse_math=False)
        _draw_people(axes, recording, forecast, tracks)
        _draw_robot(axes, recording, forecast.stamp_s)

    return gif(figure, map(draw, forecasts), 128, Image.Quantize.MAXCOVERAGE)


def _lay_out(axes: Axes, recording: Recording, forecasts: Sequence[Forecast]) -> None:
    shown = [forecast.paths[:, 0, 0] for forecast in forecasts]
    if recording.robot_poses is not None:
        from_s, to_s = forecasts[0].stamp_s - TICK_S, forecasts[-1].stamp_s + TICK_S
        during = (recording.stamps_s >= from_s) & (recording.stamps_s <= to_s)
        shown.append(recording.robot_poses[during, :2])
    xy = np.concatenate(shown)
    # Percentiles, so that one stray detection does not shrink the crowd to a dot.
    low, high = np.percentile(xy, [0.5, 99.5], axis=0) if len(xy) else np.zeros((2, 2))
    (x_m, y_m), half_m = (low + high) / 2, (high - low).max() / 2 + MARGIN_M
    axes.set(xlim=(x_m - half_m, x_m + half_m), ylim=(y_m - half_m, y_m + half_m), aspect="equal")
    axes.set(xlabel="x, m", ylabel="y, m")
    axes.grid(color="#eeeeee")
    keys = [
        Line2D([], [], color=PAST, marker="o", markersize=4, label="tracked"),
        Line2D([], [], color=BEST, linewidth=2, label="forecast"),
        Line2D([], [], color=OTHERS, linewidth=1, label="other paths"),
        Line2D([], [], color=TRUTH, linestyle=":", label="what followed"),
    ]
    if forecasts[0].paths.shape[1] == 1:
        del keys[2]
    if recording.robot_poses is not None:
        outline = MarkerStyle(ROBOT_OUTLINE)
        keys.append(Line2D([], [], color=ROBOT, marker=outline, ms=12, ls="", label="robot"))
    axes.figure.legend(
        handles=keys, loc="lower center", ncol=len(keys), frameon=False, columnspacing=1.0
    )


def _draw_people(axes: Axes, recording: Recording, forecast: Forecast, tracks: np.ndarray) -> None:
    last_seen_s = forecast.stamp_s - forecast.age_s

    def recorded(offsets_s: Floats) -> Floats:
        samples = recording.sightings.resample(
            tracks, last_seen_s[:, None] + offsets_s, Sampling.max_gap_s
        )
        return np.where(samples.valid[..., None], as_xy(samples.points), np.nan)

    past = recorded(np.linspace(-TRAIL_S, 0, 11))
    followed = recorded(np.append(0, forecast.times_s))
    others = forecast.paths[:, 1:].reshape(-1, *forecast.paths.shape[2:])
    colours = np.repeat(to_rgba_array(OTHERS), len(others), axis=0)
    colours[:, 3] = np.clip(0.1 + 4 * forecast.probabilities[:, 1:].ravel(), 0, 0.8)
    for lines in (
        LineCollection(list(others), colors=colours, linewidths=0.8),
        LineCollection(list(forecast.paths[:, 0]), colors=BEST, linewidths=2),
        LineCollection(list(followed), colors=TRUTH, linewidths=1.5, linestyles=":"),
        LineCollection(list(past), colors=PAST, linewidths=1),
    ):
        axes.add_collection(lines, autolim=False)
    axes.plot(*past[:, -1].T, "o", color=PAST, markersize=4)


def _draw_robot(axes: Axes, recording: Recording, stamp_s: float) -> None:
    if recording.robot_poses is not None:
        row = max(int(recording.stamps_s.searchsorted(stamp_s + STAMP_TOLERANCE_S)) - 1, 0)
        x_m, y_m, yaw_rad = recording.robot_poses[row]
        marker = MarkerStyle(ROBOT_OUTLINE, transform=Affine2D().rotate(yaw_rad))
        axes.plot(x_m, y_m, marker=marker, markersize=18, color=ROBOT)
