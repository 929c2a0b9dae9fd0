"""Settings of the input path, and its limits."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.types import Floats

BATCH_SIZES = (8, 16, 32, 64, 128)
PRECISIONS = ("fp16", "fp32", "int8")  # the one most likely to serve comes first
TICK_S = 0.1
# What is learned of a site is sampled in keyframes this far apart. Memory files depend on it.
KEYFRAME_S = 0.4
# Times this close count as equal, so that rounding in a stamp never decides a rule.
STAMP_TOLERANCE_S = 1e-3
# Added to a threshold, in its unit. Trackers round to a grid, on which a round threshold is hit
# exactly, and floating-point noise would decide.
EPSILON = 3e-4
# Unix time in milliseconds is 1e12, so this catches stamps in the wrong unit.
MAX_STAMP_S = 1e11
# Larger than any map frame on Earth.
MAX_COORDINATE_M = 1e8
# Speeds are judged over at least this long: between stamps 1 ms apart, 2 cm of noise is 20 m/s.
SHORTEST_JUDGED_S = 1 / 30
MAX_PEOPLE_PER_OBSERVATION = 10_000
MAX_REMEMBERED_IDS = 100_000
# The robot touches someone whose centre is within its own radius and this.
PERSON_RADIUS_M = ROBOT_RADIUS_M = 0.3
# Two people whose centres are closer than this collide.
COLLISION_M = 0.3


def require_positive(settings: Any, *names: str) -> None:
    """Check the named fields of a dataclass, or all of them."""
    for name in names or [field.name for field in fields(settings)]:
        value = getattr(settings, name)
        if not (isinstance(value, Real) and math.isfinite(value) and float(value) > 0):
            raise InputError(f"{name} must be a finite number above 0, not {value!r}")


@dataclass(frozen=True)
class Sampling:
    """What a model sees and predicts. It is fixed by the weights, and stored with them."""

    period_s: float = 0.2
    history_steps: int = 10
    future_steps: int = 20
    neighbours: int = 4
    max_gap_s: float = 0.5
    venues: int = 0  # slots after the neighbours'; a model that has any looks all round
    pieces: int = 0  # of earlier tracks, from the site's memory
    robots: int = 0  # 1 if the model reads the robot's own track
    varied_pieces: bool = False  # whether recall favours the ways that it has not yet shown

    def __post_init__(self) -> None:
        require_positive(
            self, "period_s", "history_steps", "future_steps", "neighbours", "max_gap_s"
        )

    @property
    def timing(self) -> tuple[float, int, int, float]:
        """Models that agree in this are scored on the same windows."""
        return (self.period_s, self.history_steps, self.future_steps, self.max_gap_s)

    @property
    def history_s(self) -> float:
        return (self.history_steps - 1) * self.period_s

    @property
    def history_offsets_s(self) -> Floats:
        """Oldest first, ending at 0."""
        return np.arange(1 - self.history_steps, 1, dtype=np.float64) * self.period_s

    @property
    def future_offsets_s(self) -> Floats:
        return (np.arange(1, self.future_steps + 1, dtype=np.float64) * self.period_s).round(9)


@dataclass(frozen=True)
class Tracking:
    """How observations are believed and remembered."""

    keep_s: float = 1.0
    max_speed_m_s: float = 15.0
    max_robot_speed_m_s: float = 15.0
    max_robot_turn_rad_s: float = 10.0
    repair_ids: bool = True

    def __post_init__(self) -> None:
        require_positive(self, "max_speed_m_s", "max_robot_speed_m_s", "max_robot_turn_rad_s")
        if not (isinstance(self.keep_s, Real) and 0 <= self.keep_s <= 10):
            raise InputError(f"keep_s must be from 0 to 10 seconds, not {self.keep_s!r}")
        if not isinstance(self.repair_ids, bool):
            raise InputError(f"repair_ids must be True or False, not {self.repair_ids!r}")
