"""The closed loop: each cost's trade of time for safety, and one drive side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from PIL import Image

from edge_pred.core.settings import PERSON_RADIUS_M, TICK_S
from edge_pred.core.transforms import Pose, as_points, as_xy, composed
from edge_pred.core.types import Points
from edge_pred.offline.driving.comparison import TIME
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.drive import Outcome
from edge_pred.offline.driving.film import Frame
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.driving.trial import CONTACTS, FORMATS, Trial
from edge_pred.offline.plots.animation import BEST, OTHERS, PAST, STATUS
from edge_pred.offline.plots.files import gif, picture
from edge_pred.offline.plots.occupancy import draw_map

ROBOT, PERSON, HIT = "#222222", "#9aa4af", STATUS["degraded"]
TRAIL_TICKS, LAST_FRAMES = 12, 12
MARGIN_M, WALLS_MARGIN_M = 0.9, 3.0
SIGHT = "#fff1b8"
ROUTES_SHOWN = 60


def trade_off_picture(trial: Trial) -> bytes:
    figure = Figure(figsize=(12, 8.4 if trial.building else 3.6), layout="constrained")
    above: Any = figure
    if trial.building:
        rows = figure.add_gridspec(2, height_ratios=(3, 4))
        above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        _draw_routes(below.subplots(), trial.crossings)
    panels = above.subplots(1, len(trial.paired), sharex=True)
    for axes, field in zip(panels, trial.paired, strict=True):
        title, factor, _ = FORMATS[field]
        title += ", in 100 drives" * (field in CONTACTS)
        for name, outcomes in trial.outcomes.items():
            means = outcomes.mean(axis=0)
            means = means[means[:, TIME].argsort()]
            axes.plot(
                means[:, TIME], factor * means[:, Outcome._fields.index(field)], "o-", label=name
            )
        axes.axvline(trial.time_s, color="grey", linestyle=":", label="the table's time")
        axes.set(title=title, xlabel="mean time to goal, s", ylim=0)
        axes.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return picture(figure)


def _draw_routes(axes: Axes, crossings: Sequence[Crossing]) -> None:
    """The first's building, with its routes, and the view from halfway along the first."""
    routes = list(dict.fromkeys(one.route for one in crossings if one.route))
    building, first_m = routes[0].building, routes[0].points_m
    lines_m = [as_xy(one.points_m) for one in routes if one.building is building][:ROUTES_SHOWN]
    at_m, next_m = first_m[len(first_m) // 2 :][:2]
    pose = Pose(at_m.real, at_m.imag, float(np.angle(next_m - at_m)))
    axes.add_patch(Polygon(as_xy(building.outline_m(pose, first_m[:0])), color=SIGHT))
    axes.add_collection(LineCollection(lines_m, colors=BEST, linewidths=1))
    axes.plot(*pose[:2], "o", color=ROBOT)
    points_m, margin_m = np.vstack(lines_m), 2 * WALLS_MARGIN_M
    x_m, y_m = np.array([points_m.min(axis=0) - margin_m, points_m.max(axis=0) + margin_m]).T
    axes.set(xlim=x_m, ylim=y_m, aspect="equal", xlabel="x, m", ylabel="y, m")
    axes.set_title("routes, and the view from one")
    draw_map(axes, building.map)


def side_by_side(films: Mapping[str, Sequence[Frame]], crossing: Crossing, robot: Robot) -> bytes:
    """On an open floor, turned so that each robot drives from left to right."""
    route = crossing.route
    figure = Figure(figsize=(8.8, 4.8 if route else 3.9), dpi=100)
    panels = figure.subplots(1, len(films))
    figure.subplots_adjust(0.01, 0.08, 0.99, 0.92, wspace=0.02)
    views = [
        _View(axes, title, frames, crossing, robot)
        for axes, (title, frames) in zip(panels, films.items(), strict=True)
    ]
    ways_m = np.concatenate([view.way_m for view in views])
    margin_m = WALLS_MARGIN_M if route else MARGIN_M
    low, high = as_xy(ways_m).min(axis=0) - margin_m, as_xy(ways_m).max(axis=0) + margin_m
    box = panels[0].bbox.size
    half_m = ((high - low) / box).max() * box / 2
    x_m, y_m = np.array([(low + high) / 2 - half_m, (low + high) / 2 + half_m]).T
    for axes in panels:
        axes.set(xlim=x_m, ylim=y_m, xticks=[], yticks=[])
        if route:
            shift, occupancy = (
                Pose(-crossing.start_m.real, -crossing.start_m.imag, 0),
                route.building.map,
            )
            draw_map(axes, replace(occupancy, origin=composed(shift, occupancy.origin)))

    def draw(tick: int) -> None:
        for view in views:
            view.draw(tick)

    ticks = range(max(map(len, films.values())) + LAST_FRAMES)
    return gif(figure, map(draw, ticks), 128, Image.Quantize.MAXCOVERAGE)


class _View:
    def __init__(
        self, axes: Axes, title: str, frames: Sequence[Frame], crossing: Crossing, robot: Robot
    ) -> None:
        self._axes, self._frames, self._robot = axes, frames, robot
        self._start_m, ahead_m = crossing.start_m, crossing.goal_m - crossing.start_m
        self._route = crossing.route
        self._turn = 1 if self._route else abs(ahead_m) / ahead_m
        self.way_m = self._turned(np.array([one.robot_m for one in frames]))
        self._people_m = self._turned(np.array([one.people_m for one in frames]))
        self._touching = np.abs(self._people_m - self.way_m[:, None]) < robot.contact_m
        axes.set_title(title, fontsize=12, weight="bold")
        goal_m = ahead_m if self._route else complex(abs(ahead_m))
        axes.plot(goal_m.real, goal_m.imag, "*", color=STATUS["ok"], markersize=18)
        if self._route:
            axes.plot(*as_xy(self._turned(self._route.points_m)).T, ":", color=PERSON, linewidth=1)

    def draw(self, tick: int) -> None:
        has_ended, tick = tick >= len(self._frames), min(tick, len(self._frames) - 1)
        frame, at_m, people_m = self._frames[tick], self.way_m[tick], self._people_m[tick]
        if frame.forecast and not has_ended:
            paths_m = self._turned(as_points(frame.forecast.paths))
            colours = np.repeat(to_rgba_array(OTHERS), frame.forecast.probabilities.size, axis=0)
            colours[:, 3] = np.minimum(3 * frame.forecast.probabilities.ravel(), 0.7)
            self._lines(paths_m.reshape(-1, paths_m.shape[2]), colors=colours, linewidths=0.8)
            self._lines(paths_m[:, 0], colors=BEST, linewidths=1.3)
        self._lines(self._people_m[max(tick - TRAIL_TICKS, 0) : tick + 1].T, colors=PERSON)
        self._discs(people_m[np.isfinite(people_m)], PERSON_RADIUS_M, PERSON)
        if self._route:
            self._draw_sight(self._route.building, frame)
        self._discs(people_m[self._touching[tick]], PERSON_RADIUS_M, HIT)
        self._lines(self.way_m[None, : tick + 1], colors=PAST, linewidths=1.5)
        if not has_ended:
            self._lines(self._turned(frame.plan_m)[None], colors=STATUS["ok"], linestyles="--")
        self._discs(np.array([at_m]), self._robot.radius_m, ROBOT)
        nose_m = self._robot.radius_m * np.exp(1j * frame.yaw_rad) * self._turn
        self._lines(np.array([[at_m, at_m + nose_m]]), colors="white", zorder=4)

        touching = self._touching[: tick + 1].any(axis=1)
        hits_m = self.way_m[np.flatnonzero(np.diff(touching.astype(int), prepend=0) > 0)]
        self._axes.plot(hits_m.real, hits_m.imag, "X", color=HIT, markersize=13, zorder=5)
        count = f"{len(hits_m) or 'no'} collision{'' if len(hits_m) == 1 else 's'}"
        style: dict[str, Any] = {"transform": self._axes.transAxes, "ha": "center", "va": "top"}
        colour = HIT if len(hits_m) else PAST
        self._axes.text(0.5, -0.025, f"{tick * TICK_S:.1f} s, {count}", color=colour, **style)

    def _draw_sight(self, building: Building, frame: Frame) -> None:
        """People whom the robot cannot see are hollow."""
        pose = Pose(frame.robot_m.real, frame.robot_m.imag, frame.yaw_rad)
        people_m = frame.people_m[np.isfinite(frame.people_m)]
        outline_m = as_xy(self._turned(building.outline_m(pose, people_m)))
        self._axes.add_artist(Polygon(outline_m, color="gold", alpha=0.25, linewidth=0))
        unseen_m = self._turned(people_m[~building.sees(pose, people_m)])
        self._discs(unseen_m, 0.65 * PERSON_RADIUS_M, "white")

    def _turned(self, points_m: Points) -> Points:
        return (points_m - self._start_m) * self._turn

    def _lines(self, lines_m: Points, **style: Any) -> None:
        self._axes.add_collection(LineCollection(list(as_xy(lines_m)), **style), autolim=False)

    def _discs(self, centres_m: Points, radius_m: float, colour: str) -> None:
        discs = [Circle((at.real, at.imag), radius_m) for at in centres_m.tolist()]
        self._axes.add_collection(PatchCollection(discs, color=colour, zorder=3), autolim=False)
