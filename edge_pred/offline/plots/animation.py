"""Forecasts as an animated GIF, seen from above, with ids, radii and the status."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from PIL import Image

from edge_pred.core.settings import TICK_S, Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Mask, PersonId, Points
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.playback import degraded_spells, stamp_text
from edge_pred.offline.plots.files import gif, picture
from edge_pred.offline.plots.labels import FONT, Placement, drawable
from edge_pred.offline.plots.occupancy import draw_map
from edge_pred.tracking.reasons import Cause
from edge_pred.uncertainty.radii import shown_steps
from edge_pred.walls.occupancy import OccupancyMap

PAST, BEST, OTHERS, TRUTH, ROBOT = "#333333", "#0b5cad", "#4fa3e8", "#e07000", "#b01c3a"
STATUS = {"ok": "#1a7f37", "degraded": "#cf222e"}
TRAIL_S = 2.0
MARGIN_M = 2.0
ROBOT_OUTLINE = np.array([(1, 0), (-0.7, 0.65), (-0.35, 0), (-0.7, -0.65), (1, 0)])
DPI, LABEL_PT, DOT_PT = 100, 8, 5
# Someone is hidden once they are missed for longer than these, or than the tracker's period.
HIDDEN_S, HIDDEN_PERIODS = 0.25, 1.5
REASON_LETTERS, REASON_LINES = 88, 3
LEFT, WIDTH = 0.11, 0.86


class Scene:
    """What never changes is laid out once, and `draw` adds one forecast to it.

    `probability` is the radii's, if the model has any. `within_m` is round the robot's way.
    `places`, if there are any, are shown instead.
    """

    def __init__(
        self,
        recording: Recording,
        forecasts: Sequence[Forecast],
        model: str,
        labels: Mapping[PersonId, str],
        probability: float | None,
        within_m: float | None = None,
        occupancy: OccupancyMap | None = None,
        places: Points | None = None,
    ) -> None:
        self._recording, self._model, self._labels = recording, drawable(model), labels
        self._probability, self._first_s = probability, recording.timeline.span_s[0]
        self._forecasts = forecasts
        self._track_of = {person: track for track, person in enumerate(recording.ids)}
        self.figure = Figure(figsize=(6.4, 7.8), dpi=DPI)
        self._axes = self.figure.add_axes((LEFT, 0.175, WIDTH, WIDTH * 6.4 / 7.8))
        self._strip = self.figure.add_axes((LEFT, 0.1, WIDTH, 0.014))
        self._lay_out(forecasts, within_m, places)
        self._lay_out_strip(forecasts)
        self._add_legend(forecasts[0], [draw_map(self._axes, occupancy)] if occupancy else [])
        limits_px = self._axes.bbox.get_points()
        self._placement = Placement(LABEL_PT * DPI / 72, DOT_PT * DPI / 72, limits_px)

    def animation(self) -> bytes:
        return gif(self.figure, map(self.draw, self._forecasts), 128, Image.Quantize.MAXCOVERAGE)

    def still(self, ringed: PersonId | None) -> bytes:
        """The first forecast as a PNG file, with a ring round one person."""
        forecast = self._forecasts[0]
        self.draw(forecast)
        if ringed in forecast.ids:
            xy = self._drawn_xy[forecast.ids.index(ringed)]
            self._axes.plot(*xy, "o", ms=24, mfc="none", mec=TRUTH, mew=2.5, zorder=2.3)
        self._strip.set_visible(False)
        self.figure.legends[0].set_bbox_to_anchor((0.5, 0.04))
        return picture(self.figure)

    def draw(self, forecast: Forecast) -> None:
        robot_xy = self._draw_robot(forecast.stamp_s)
        people_xy = self._drawn_xy = self._draw_people(forecast)
        if self._probability:
            self._draw_radii(forecast, self._probability)
        centre = np.mean(self._axes.viewLim.get_points(), axis=0) if robot_xy is None else robot_xy
        apart_m = np.hypot(*(people_xy - centre).T)
        order = np.argsort(apart_m, kind="stable")
        labels = [self._labels[forecast.ids[row]] for row in order]
        facts = [f"{len(labels)} {'person' if len(labels) == 1 else 'people'}"]
        if unplaced := self._draw_labels(labels, people_xy[order], robot_xy):
            facts[0] += f" ({unplaced} unlabelled)"
        if robot_xy is not None and labels:
            seen = " last seen" if self._are_hidden(forecast)[order[0]] else ""
            facts.append(f"nearest: {labels[0]}{seen} at {apart_m.min():.2f} m")
        self._draw_heading(forecast, [*facts, f"{self._model}, {forecast.backend}"])

    def _lay_out(
        self, forecasts: Sequence[Forecast], within_m: float | None, places: Points | None
    ) -> None:
        known = (_robot_at(self._recording, one.stamp_s) for one in forecasts)
        corners = [pose[:2] for pose, _ in filter(None, known)]
        xy = np.concatenate([forecast.paths[:, 0, 0] for forecast in forecasts])
        if len(xy) and not (within_m and corners):
            # Percentiles, so that one stray detection does not shrink the crowd to a dot.
            corners += list(np.percentile(xy, [0.5, 99.5], axis=0))
        if places is not None and len(places):
            corners, within_m = list(as_xy(places)), MARGIN_M
        corners = corners or [as_xy(self._recording.sightings.points[:1])[0]]
        low, high = np.min(corners, axis=0), np.max(corners, axis=0)
        (x_m, y_m), half_m = (low + high) / 2, (high - low).max() / 2 + (within_m or MARGIN_M)
        self._axes.set(xlim=(x_m - half_m, x_m + half_m), ylim=(y_m - half_m, y_m + half_m))
        frame = drawable(f" in {self._recording.frame}" if self._recording.frame else "")
        self._axes.set_xlabel(f"x{frame}, m", labelpad=1, parse_math=False)
        self._axes.set_ylabel("y, m", labelpad=1)
        self._axes.grid(color="#eeeeee")

    def _lay_out_strip(self, forecasts: Sequence[Forecast]) -> None:
        """The status over the whole stretch."""
        from_s, to_s = (forecasts[n].stamp_s - self._first_s for n in (0, -1))
        self._strip.set(xlim=(from_s, to_s + TICK_S), ylim=(0, 1), yticks=[])
        self._strip.set_facecolor("#b7dfc2")
        self._strip.xaxis.set_major_formatter("{x:.10g} s")
        self._strip.locator_params(axis="x", nbins=7, steps=[1, 2, 5, 10])
        self._strip.tick_params(labelsize=8, length=2, pad=1)
        self._strip.set_ylabel("status", fontsize=8, rotation=0, ha="right", va="center")
        spans_s = [
            (one.from_s - self._first_s, one.to_s - one.from_s + TICK_S)
            for one in degraded_spells(forecasts)
        ]
        self._strip.broken_barh(spans_s, (0, 1), color=STATUS["degraded"], linewidth=0)

    def _add_legend(self, forecast: Forecast, more: list[Line2D]) -> None:
        dot: dict[str, Any] = {"color": PAST, "marker": "o", "markersize": DOT_PT}
        keys = [
            Line2D([], [], **dot, label="tracked"),
            Line2D([], [], **dot, markerfacecolor="white", label="last seen"),
            Line2D([], [], color=BEST, linewidth=2, label="forecast"),
            Line2D([], [], color=TRUTH, linestyle=":", label="what followed"),
        ]
        if forecast.paths.shape[1] > 1:
            keys.append(Line2D([], [], color=OTHERS, linewidth=1, label="other paths"))
        if self._probability:
            times = ", ".join(f"{s:g}" for s in forecast.times_s[_steps(forecast)])
            label = f"{100 * self._probability:g}% radius at {times} s"
            keys.append(
                Line2D([], [], color=OTHERS, marker="o", ms=11, mfc="#e8f0f9", ls="", label=label)
            )
        if len(self._recording.timeline.robot):
            outline = MarkerStyle(ROBOT_OUTLINE)
            keys.append(Line2D([], [], color=ROBOT, marker=outline, ms=12, ls="", label="robot"))
        self.figure.legend(
            handles=[*keys, *more],
            loc="lower center",
            ncol=4,
            frameon=False,
            columnspacing=1.0,
            fontsize=9,
        )

    def _draw_heading(self, forecast: Forecast, facts: list[str]) -> None:
        def write(x: float, y: float, text: str, **style: Any) -> None:
            self.figure.text(x, y, text, parse_math=False, family=FONT, va="top", **style)

        offset_s, colour = forecast.stamp_s - self._first_s, STATUS[forecast.status]
        clock = f"{round(offset_s, 1) + 0.0:.1f} s"
        if self._first_s:
            clock += f", stamp {stamp_text(forecast.stamp_s)}"
        write(0.02, 0.99, clock, fontsize=9, weight="bold")
        write(0.98, 0.99, forecast.status.upper(), size=10, weight="bold", color=colour, ha="right")
        write(0.02, 0.967, "; ".join(facts), fontsize=8)
        reason = forecast.reason
        for person in forecast.ids if forecast.cause is Cause.SHARED_ID else ():
            reason = reason.replace(f"id {person!r} ", f"id {self._labels[person]} ", 1)
        lines = textwrap.wrap(drawable(reason), REASON_LETTERS, max_lines=REASON_LINES)
        write(0.02, 0.945, "\n".join(lines), fontsize=8, color=colour)
        self._strip.plot([offset_s + TICK_S / 2] * 2, [-0.4, 1.4], color="black", clip_on=False)

    def _draw_people(self, forecast: Forecast) -> Floats:
        """Returns where each was last seen."""
        recording, last_seen_s = self._recording, forecast.stamp_s - forecast.age_s
        tracks = np.array([self._track_of[person] for person in forecast.ids], np.int64)
        gap_s = max(Sampling.max_gap_s, HIDDEN_PERIODS * recording.interval_s)

        def recorded(offsets_s: Floats) -> Floats:
            samples = recording.sightings.resample(tracks, last_seen_s[:, None] + offsets_s, gap_s)
            return np.where(samples.valid[..., None], as_xy(samples.points), np.nan)

        past = recorded(np.linspace(-TRAIL_S, 0, 11))
        followed = recorded(np.append(0, forecast.times_s))
        others = forecast.paths[:, 1:].reshape(-1, *forecast.paths.shape[2:])
        colours = np.repeat(to_rgba_array(OTHERS), len(others), axis=0)
        colours[:, 3] = np.clip(0.05 + 3 * forecast.probabilities[:, 1:].ravel(), 0, 0.7)
        for lines in (
            LineCollection(list(others), colors=colours, linewidths=0.7),
            LineCollection(list(forecast.paths[:, 0]), colors=BEST, linewidths=2),
            LineCollection(list(followed), colors=TRUTH, linewidths=1.5, linestyles=":"),
            LineCollection(list(past), colors=PAST, linewidths=1),
        ):
            self._axes.add_collection(lines, autolim=False)
        # An id that has just been given another's history has no sighting of its own then.
        xy = np.where(np.isnan(past[:, -1]), forecast.paths[:, 0, 0], past[:, -1])
        hidden = self._are_hidden(forecast)
        # A forecast starts from now, which for them is some way on.
        links = np.stack([xy, forecast.paths[:, 0, 0]], axis=1)[hidden]
        self._axes.add_collection(LineCollection(list(links), colors=BEST, lw=0.7), autolim=False)
        for rows, fill in ((~hidden, PAST), (hidden, "white")):
            self._axes.plot(*xy[rows].T, "o", color=PAST, mfc=fill, ms=DOT_PT, zorder=2.2)
        return xy

    def _are_hidden(self, forecast: Forecast) -> Mask:
        return forecast.age_s > max(HIDDEN_S, HIDDEN_PERIODS * self._recording.interval_s)

    def _draw_radii(self, forecast: Forecast, probability: float) -> None:
        steps = _steps(forecast)
        sizes_m = 2 * forecast.radius(probability)[:, steps].ravel()
        discs = EllipseCollection(
            sizes_m, sizes_m, 0, units="xy", offset_transform=self._axes.transData
        )
        discs.set(offsets=forecast.paths[:, 0, steps].reshape(-1, 2), linewidth=0.6, zorder=0)
        discs.set(facecolor=to_rgba_array(BEST, 0.035), edgecolor=to_rgba_array(BEST, 0.25))
        self._axes.add_collection(discs, autolim=False)

    def _draw_robot(self, stamp_s: float) -> Floats | None:
        """Returns where it is, if that is known now."""
        if not (known := _robot_at(self._recording, stamp_s)):
            return None
        (pose, is_current), samples = known, self._recording.timeline.robot
        trail = samples[slice(*samples[:, 0].searchsorted([stamp_s - TRAIL_S, stamp_s]))]
        self._axes.plot(*trail[:, 1:3].T, color=ROBOT, linewidth=1)
        marker = MarkerStyle(ROBOT_OUTLINE, transform=Affine2D().rotate(pose[2]))
        fill = ROBOT if is_current else "white"
        self._axes.plot(*pose[:2], marker=marker, markersize=18, color=ROBOT, mfc=fill, zorder=2.1)
        return pose[:2] if is_current else None

    def _draw_labels(self, labels: list[str], people_xy: Floats, robot_xy: Floats | None) -> int:
        """Returns how many people in view had no room for theirs."""
        axes, (low, high) = self._axes, self._axes.viewLim.get_points()
        rows = np.flatnonzero(((people_xy >= low) & (people_xy <= high)).all(axis=1))
        people_px = axes.transData.transform(people_xy[rows])
        robot_px = None if robot_xy is None else axes.transData.transform(robot_xy)
        placed = self._placement.centres_px([labels[row] for row in rows], people_px, robot_px)
        backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.3}
        style: dict[str, Any] = {"family": FONT, "fontsize": LABEL_PT, "bbox": backing}
        for label, centre_px in placed.items():
            x_m, y_m = axes.transData.inverted().transform(centre_px)
            axes.text(x_m, y_m, label, ha="center", va="center", parse_math=False, **style)
        return len(rows) - len(placed)


def _steps(forecast: Forecast) -> list[int]:
    return sorted(set(shown_steps(len(forecast.times_s))))


def _robot_at(recording: Recording, stamp_s: float) -> tuple[Floats, bool] | None:
    """Its pose, and whether that is of this time, and not just the last one known."""
    samples = recording.timeline.robot
    if not (after := int(samples[:, 0].searchsorted(stamp_s + TICK_S / 2))):
        return None
    (from_s, *pose), (to_s, *later) = samples[after - 1], samples[min(after, len(samples) - 1)]
    gap_s = max(Sampling.max_gap_s, HIDDEN_PERIODS * recording.interval_s)
    if not 0 < to_s - from_s <= gap_s:
        return np.array(pose), stamp_s - from_s <= HIDDEN_S
    step = np.subtract(later, pose)
    step[2] = np.angle(np.exp(1j * step[2]))
    return pose + step * (stamp_s - from_s) / (to_s - from_s), True
