"""Paper B's metrics of a forecast, each beside the value of what really followed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Points
from edge_pred.data.recording import Recording
from edge_pred.evaluation.crowd_measures import along_paths, collisions
from edge_pred.evaluation.tables import markdown_table
from edge_pred.site.venues import Venues


class Compared(NamedTuple):
    forecast: float
    recorded: float
    error: float  # the mean absolute difference, taken before any averaging


@dataclass(frozen=True)
class CrowdScore:
    """A metric is None where there was nothing to measure: no pair of people, or no venue."""

    collision_rate: Compared | None
    density_m2: Compared | None
    flow_s: Compared | None
    speed_m_s: Compared | None
    path_m: Compared | None

    def as_json(self) -> dict[str, object]:
        return {name: value and value._asdict() for name, value in vars(self).items()}


TITLES = {
    "collision_rate": ("collisions, % of pair-steps", 100, 3),
    "density_m2": ("venue density, people/m²", 1, 4),
    "flow_s": ("venue flow, people/s", 1, 4),
    "speed_m_s": ("velocity, m/s", 1, 3),
    "path_m": ("path length, m", 1, 3),
}


class Tally:
    """Watches `protocol.score`, and measures at each recording's venues, found by its name."""

    def __init__(self, venues: dict[str, Venues | None], period_s: float) -> None:
        self._venues, self._period_s = venues, period_s
        self._sums = {name: np.zeros(4) for name in TITLES}

    def __call__(self, recording: Recording, forecast: Points, recorded: Points) -> None:
        """Both are (people, steps) paths that start at the people's positions now."""
        both = (forecast, recorded)
        steps = np.tile(np.arange(forecast.shape[1] - 1), len(forecast))
        (ours, pairs), (real, _) = (collisions(paths[:, 1:].ravel(), steps) for paths in both)
        self._sums["collision_rate"] += [ours, real, abs(ours - real), pairs]
        ours_m, real_m = (np.abs(np.diff(paths)) for paths in both)
        self._add("speed_m_s", ours_m / self._period_s, real_m / self._period_s)
        self._add("path_m", ours_m.sum(axis=1), real_m.sum(axis=1))
        if venues := self._venues.get(recording.name):
            density_m2, flow_s = zip(
                *(along_paths(p, venues, self._period_s) for p in both), strict=True
            )
            self._add("density_m2", *density_m2)
            self._add("flow_s", *flow_s)

    def _add(self, name: str, ours: Floats, real: Floats) -> None:
        self._sums[name] += [ours.sum(), real.sum(), np.abs(ours - real).sum(), ours.size]

    def score(self) -> CrowdScore:
        return CrowdScore(
            **{
                name: Compared(*(sums[:3] / sums[3]).tolist()) if sums[3] else None
                for name, sums in self._sums.items()
            }
        )


def crowd_table(scores: dict[str, CrowdScore]) -> str:
    rows: list[list[object]] = [
        [title, model, *(f"{value * factor:.{decimals}f}" for value in compared)]
        for name, (title, factor, decimals) in TITLES.items()
        for model, score in scores.items()
        if (compared := getattr(score, name))
    ]
    return markdown_table(rows, ["metric", "model", "forecast", "recorded", "mean error"], 2)
