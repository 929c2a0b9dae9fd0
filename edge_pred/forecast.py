"""What a tick returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from edge_pred.core.kernels import kernel_array
from edge_pred.core.settings import PERSON_RADIUS_M, ROBOT_RADIUS_M
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Indices, Mask, PersonId
from edge_pred.planning.bodies import Bodies, are_people, bodies_of
from edge_pred.planning.floor import SPREAD, VX, courses_at, hold_courses
from edge_pred.planning.outlines import ALL_DISCS, shapes_of
from edge_pred.planning.plans import checked_plans, checked_radius, checked_times
from edge_pred.planning.risk import path_spreads_m, paths_at, touch_chance
from edge_pred.tracking.people import People
from edge_pred.tracking.reasons import Cause
from edge_pred.uncertainty.radii import COVERAGE_LEVEL
from edge_pred.unseen.field import Field, Surroundings, UnseenGrid

STAGES = ("observe", "encode", "network", "decode")
# Spreads and covariances take their size from the radius at this probability.
SIZING_PROBABILITY = 0.9
LEAST_PERSON_RADIUS_M = 0.05


@dataclass(frozen=True, eq=False)
class Forecast:
    """Where people will be, in the fixed frame. Later ticks never change its arrays."""

    ids: list[PersonId]
    # (people, modes, steps, 2), metres. Mode 0 has the least expected error; the others follow
    # by falling probability.
    paths: Floats = field(repr=False)
    probabilities: Floats = field(repr=False)  # (people, modes), each row summing to 1
    stamp_s: float  # NaN only if nothing was observed yet and no time was given
    times_s: Floats = field(repr=False)  # (steps,), offsets from stamp_s
    age_s: Floats = field(repr=False)  # (people,), since each person was seen
    backend: str
    precision: str
    latency_ms: float
    stage_ms: dict[str, float] = field(repr=False)  # "observe" is since the previous forecast
    dropped_samples: int  # non-finite or impossible positions since the previous forecast
    reason: str  # why people may be missing or wrong; empty if there is no sign of that
    cause: Cause | None = field(repr=False)  # of that reason
    _people: People = field(repr=False)
    _surroundings: Surroundings = field(repr=False)
    # Where the paths start, if a wall may have kept that from `positions`.
    _starts: Floats | None = field(repr=False)
    _known_courses: Floats | None = field(repr=False)  # if the tick has needed them
    # Worked out only when asked for, since many callers never ask.
    _radius_m: Callable[[float], Floats] = field(repr=False)
    # (people, steps): how far a guess has moved a newcomer's path 0. It widens no path's risk.
    _guessed_m: Floats | None = field(default=None, repr=False)

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.reason else "ok"

    def radius(self, probability: float = 0.9) -> Floats:
        """(people, steps): within how many metres of `paths[:, 0]` the person will be."""
        radii_m = self._radius_m(probability)
        if self._guessed_m is not None:
            radii_m += self._guessed_m
        if probability > COVERAGE_LEVEL:
            times_s, _, paths = self._paths_from_now()
            hold_courses(
                radii_m, float(probability), times_s, paths, self._courses, self._people.courses
            )
        return radii_m

    @property
    def positions(self) -> Floats:
        """(people, 2), metres: where each is at `stamp_s`, however long ago they were seen."""
        return self._courses[: len(self.ids), :VX].copy()

    @property
    def velocities(self) -> Floats:
        """(people, 2), m/s: what each track shows, whatever the paths go on to do."""
        return self._courses[: len(self.ids), VX:SPREAD].copy()

    @property
    def courses(self) -> Floats:
        """(courses, 6): x, y, vx, vy, a spread in metres and its growth in m/s, at `stamp_s`.

        Each person's own comes first, in order. Any more are other readings of a doubted sample,
        or the way that earlier newcomers went.
        """
        return self._courses.copy()

    @property
    def course_owners(self) -> Indices:
        """(courses,): the row of each one's person."""
        return self._people.courses["owner"].copy()

    @property
    def is_person(self) -> Mask:
        """(people,): False for those whom a label or a size shows to be something else."""
        return are_people(self._people)

    @cached_property
    def bodies(self) -> Bodies:
        """Those whom `risk` scores as boxes, with their sizes and the headings they may take."""
        return bodies_of(self._people, self._courses, *self._paths_from_now(), self.age_s)

    @property
    def spreads_m(self) -> Floats:
        """(people, steps): how far beyond contact each path's risk reaches."""
        return self._spreads_m.copy()

    @property
    def covariances(self) -> Floats:
        """(people, steps, 2, 2), m², round `paths[:, 0]`: the paths' shape, the radius's size."""
        paths, weights = as_points(self.paths), self.probabilities[:, None]
        off_m = paths - paths[:, :1]
        # The mean of z² holds xx - yy and 2 xy, and that of |z|² holds xx + yy.
        total_m2 = (weights @ (off_m.real**2 + off_m.imag**2))[:, 0] + self.spreads_m**2
        stretch = (weights @ off_m**2)[:, 0] / total_m2
        radii_m = self._sizing_radii_m + (0.0 if self._guessed_m is None else self._guessed_m)
        variances_m2 = radii_m**2 / (-2 * math.log(1 - SIZING_PROBABILITY))
        shapes = np.stack([1 + stretch.real, stretch.imag, stretch.imag, 1 - stretch.real], -1)
        return (shapes * variances_m2[..., None]).reshape(*stretch.shape, 2, 2)

    def at(self, times_s: ArrayLike) -> Floats:
        """(people, modes, times, 2): the paths at any offsets from 0 to the horizon."""
        return paths_at(checked_times(times_s, self.times_s[-1]), *self._paths_from_now())

    def risk(
        self,
        plans: ArrayLike,
        times_s: ArrayLike,
        robot_radius_m: float = ROBOT_RADIUS_M,
        *,
        person_radius_m: float = PERSON_RADIUS_M,
    ) -> Floats:
        """(..., times): the chance of touching anyone at each step of (..., times, 2) plans.

        It has a floor wherever someone's course meets a plan, there or since the step before.
        With nobody there it is 0, which means safe only while `status` is "ok".
        """
        xy, times_s = self._checked_plans(plans, times_s)
        robot_m, person_m = _checked_radii(robot_radius_m, person_radius_m)
        if not (self.ids and xy.size):
            return np.zeros(xy.shape[:-1])
        rows = xy.reshape(-1, len(times_s), 2)
        return self.touch_chance(rows, times_s, robot_m, person_m).reshape(xy.shape[:-1])

    def unseen_risk(
        self,
        plans: ArrayLike,
        times_s: ArrayLike,
        robot_radius_m: float = ROBOT_RADIUS_M,
        *,
        person_radius_m: float = PERSON_RADIUS_M,
    ) -> Floats:
        """As `risk`, for people who are in no forecast: the hidden, and those who just left view.

        It needs the robot's pose to know what is hidden, and a map to know where the doors are.
        """
        xy, times_s = self._checked_plans(plans, times_s)
        contact_m = sum(_checked_radii(robot_radius_m, person_radius_m))
        if not xy.size:
            return np.zeros(xy.shape[:-1])
        rows = as_points(xy).reshape(-1, len(times_s))
        return self._unseen.along(rows, times_s, contact_m).reshape(xy.shape[:-1])

    def unseen_grid(
        self, robot_radius_m: float = ROBOT_RADIUS_M, *, person_radius_m: float = PERSON_RADIUS_M
    ) -> UnseenGrid:
        """`unseen_risk` at each cell of a square round the robot, and each step of the horizon."""
        return self._unseen.grid(sum(_checked_radii(robot_radius_m, person_radius_m)))

    def touch_chance(
        self,
        places: Floats,
        times_s: Floats,
        robot_m: float,
        person_m: float,
        standing_s: float = 0.0,
    ) -> Floats:
        """`risk` without its checks, for the grid: see `planning.risk.touch_chance`."""
        steps_s, starts, paths = self._paths_from_now()
        probabilities: Floats = kernel_array(self.probabilities, np.float64)
        everyone, shapes = (starts, paths, probabilities, self._spreads_m, self._courses), ALL_DISCS
        if self._people.sizes_m is not None and len(self.bodies.owners):
            shapes = shapes_of(self.bodies, len(paths), self.course_owners, person_m)
        contact_m = robot_m + person_m
        return touch_chance(places, times_s, steps_s, *everyone, contact_m, standing_s, shapes)

    def _checked_plans(self, plans: ArrayLike, times_s: ArrayLike) -> tuple[Floats, Floats]:
        times_s = checked_times(times_s, self.times_s[-1])
        return checked_plans(plans, len(times_s)), times_s

    @cached_property
    def _unseen(self) -> Field:
        return Field(self._surroundings, self._people, self.stamp_s, float(self.times_s[-1]))

    @cached_property
    def _courses(self) -> Floats:
        known = self._known_courses
        return courses_at(self._people.courses, self.stamp_s) if known is None else known

    @cached_property
    def _spreads_m(self) -> Floats:
        """Kept, since a planner may ask for `risk` many times."""
        return path_spreads_m(self._sizing_radii_m, self.paths.shape[1])

    @cached_property
    def _sizing_radii_m(self) -> Floats:
        return self._radius_m(SIZING_PROBABILITY)

    def _paths_from_now(self) -> tuple[Floats, Floats, Floats]:
        starts = self.positions if self._starts is None else self._starts
        arrays = self.times_s, starts, self.paths
        times_s, starts, paths = (kernel_array(one, np.float64) for one in arrays)
        return times_s, starts, paths


def _checked_radii(robot_m: float, person_m: float) -> tuple[float, float]:
    return (
        checked_radius(robot_m, "robot_radius_m", 0),
        checked_radius(person_m, "person_radius_m", LEAST_PERSON_RADIUS_M),
    )
