"""Every cost on the same drives, and the results as tables and as a file."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats, Points
from edge_pred.offline.driving.comparison import TIME, Compared, compare
from edge_pred.offline.driving.costs import KALMAN, RISK, UNSEEN, Arm
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.drive import Outcome, Run, outcomes
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.driving.scene import Scene
from edge_pred.offline.evaluation.tables import markdown_table
from edge_pred.predictor import Predictor

FORMAT_VERSION = 1
# Each field's title, factor and decimals.
COLUMNS = {
    "time_s": ("time, s", 1, 1),
    "collision": ("collisions, %", 100, 1),
    "foreseeable_collision": ("tracked for 1 s, %", 100, 1),
    "near_miss": ("near misses, %", 100, 1),
    "frozen_s": ("frozen, s", 1, 2),
    "jerk_m_s3": ("jerk, m/s³", 1, 2),
    "timeout": ("timeouts, %", 100, 1),
}
PAIRED = ("collision", "near_miss", "frozen_s", "jerk_m_s3")
# People in 100 drives, which are counted among walls only.
CONTACTS = {
    "drove_into": ("drove into", 100, 1),
    "drove_into_just_seen": ("drove into, just seen", 100, 1),
    "walked_into": ("walked into by", 100, 1),
    "walked_into_just_seen": ("walked into by, just seen", 100, 1),
}
SHOWN_AMONG_WALLS = ("time_s", "collision", *CONTACTS, "frozen_s", "timeout")
PAIRED_AMONG_WALLS = ("drove_into", "drove_into_just_seen", "walked_into", "collision")
FORMATS = COLUMNS | CONTACTS
EQUAL_WITHIN_S = 0.05


@dataclass(frozen=True)
class Trial:
    arms: Mapping[str, Arm]
    robot: Robot
    reacting: bool
    crossings: Sequence[Crossing]
    outcomes: Mapping[str, Floats]  # by arm: (drives, weights, fields of Outcome)

    @classmethod
    def run(
        cls,
        scenes: Iterable[tuple[int, Scene]],
        arms: Mapping[str, Arm],
        robot: Robot,
        predictor: Predictor,
        reacting: bool = False,
    ) -> "Trial":
        """The scenes come in any order, each with its place among the drives."""
        runs = [Run(arm.cost, weight) for arm in arms.values() for weight in arm.weights]
        by_index = {
            index: (one.crossing, outcomes(one, runs, robot, predictor, reacting))
            for index, one in scenes
        }
        done = [by_index[index] for index in sorted(by_index)]
        ends = np.cumsum([len(arm.weights) for arm in arms.values()])
        by_arm = np.split(np.array([found for _, found in done]), ends[:-1], axis=1)
        crossings = [crossing for crossing, _ in done]
        return cls(arms, robot, reacting, crossings, dict(zip(arms, by_arm, strict=True)))

    @classmethod
    def joined(cls, trials: Sequence["Trial"]) -> "Trial":
        """Of the same arms, at several sites."""
        first, crossings = trials[0], [crossing for one in trials for crossing in one.crossings]
        by_arm = {name: np.vstack([one.outcomes[name] for one in trials]) for name in first.arms}
        return cls(first.arms, first.robot, first.reacting, crossings, by_arm)

    @property
    def building(self) -> Building | None:
        route = self.crossings[0].route
        return route.building if route else None

    @property
    def paired(self) -> Sequence[str]:
        """The fields by which the arms are compared."""
        return PAIRED_AMONG_WALLS if self.building else PAIRED

    @property
    def ours(self) -> str:
        """The arm that the others are compared with."""
        return UNSEEN if UNSEEN in self.arms else RISK

    @cached_property
    def compared(self) -> dict[str, Compared]:
        return compare(self.outcomes, self.crossings, reference=self.ours, pacer=KALMAN)

    @property
    def time_s(self) -> float:
        return self.compared[KALMAN].mean.time_s

    def nearest_weight(self, name: str) -> int:
        """The index of the weight at which this arm's time is nearest to the common one."""
        return int(np.abs(self.outcomes[name][..., TIME].mean(axis=0) - self.time_s).argmin())

    def report(self) -> str:
        people = "who react" if self.reacting else "replayed"
        parts = [f"{len(self.crossings):,} drives, with people {people}.", self._means_table()]
        if building := self.building:
            parts[0] += (
                f" The robot sees {math.degrees(building.view.fov_rad):.0f}° and "
                f"{building.view.range_m:g} m among walls, {building.lag_s:g} s late. Those whom "
                "it drove into, or was walked into by, are people in 100 drives."
            )
        off = [
            n for n, c in self.compared.items() if abs(c.mean.time_s - self.time_s) > EQUAL_WITHIN_S
        ]
        if off:
            parts.append(
                f"At every weight, {' and '.join(off)} took another time than the Kalman filter, "
                "and so cannot be compared fairly. More drives may settle that."
            )
        if np.isnan(self.compared[self.ours].low.collision):
            return "\n\n".join([*parts, "These drives meet too few crowds to give intervals."])
        return "\n\n".join([*parts, self._paired_table()])

    def as_json(self) -> dict[str, object]:
        kept = [name for name in Outcome._fields if self.building or name not in CONTACTS]

        def fields(outcome: Outcome) -> dict[str, float | None]:
            found = outcome._asdict()
            return {name: None if np.isnan(found[name]) else found[name] for name in kept}

        costs = {
            name: {key: fields(one) for key, one in self.compared[name]._asdict().items()}
            | {
                "weights": arm.weights,
                "by_drive": {
                    field: self.outcomes[name][..., Outcome._fields.index(field)].round(3).tolist()
                    for field in kept
                },
            }
            for name, arm in self.arms.items()
        }
        drives = [
            {
                "recording": one.recording.short_name,
                "start_s": one.start_s,
                "start_m": [one.start_m.real, one.start_m.imag],
                "goal_m": [one.goal_m.real, one.goal_m.imag],
            }
            | ({"route_m": _thinned(one.route.points_m)} if one.route else {})
            for one in self.crossings
        ]
        settings = {"robot": asdict(self.robot), "reacting": self.reacting}
        if self.building:
            settings |= {"view": asdict(self.building.view), "lag_s": self.building.lag_s}
        return {"format_version": FORMAT_VERSION, **settings, "costs": costs, "drives": drives}

    def _means_table(self) -> str:
        shown = SHOWN_AMONG_WALLS if self.building else tuple(COLUMNS)
        rows: list[list[object]] = [
            [name, *(_text(found.mean, field) for field in shown)]
            for name, found in self.compared.items()
        ]
        return markdown_table(rows, ["cost", *(FORMATS[field][0] for field in shown)], 1)

    def _paired_table(self) -> str:
        rows: list[list[object]] = []
        for name, (mean, low, high) in self.compared.items():
            more = Outcome(*np.subtract(mean, self.compared[self.ours].mean))
            texts = [[_text(one, field, "+") for one in (more, low, high)] for field in self.paired]
            if name != self.ours:
                rows.append([name, *("{} ({} to {})".format(*three) for three in texts)])
        headers = [
            f"more than {self.ours} (95% interval)",
            *(FORMATS[field][0] for field in self.paired),
        ]
        return markdown_table(rows, headers, text_columns=1)


def _thinned(route_m: Points) -> list[list[float]]:
    kept: list[list[float]] = as_xy(np.append(route_m[:-1:5], route_m[-1])).round(2).tolist()
    return kept


def _text(outcome: Outcome, field: str, sign: str = "") -> str:
    _, factor, decimals = FORMATS[field]
    return f"{getattr(outcome, field) * factor:{sign}.{decimals}f}"
