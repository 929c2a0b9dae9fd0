"""The node's parameters, their defaults and their limits."""

import difflib
from dataclasses import dataclass, fields
from typing import Any

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.core.errors import InputError
from edge_pred.core.settings import Tracking
from edge_pred.intake.placement import ROBOT_FRAME
from edge_pred.intake.selection import PEOPLE_LABELS

RANGES = {
    "min_score": (0, 1),
    "transform_wait_s": (0, 1),
    "input_timeout_s": (0.2, 10),
    "keep_s": (0.2, 10),
    "threads": (0, 256),
    "build_memory_mb": (100, 1_000_000),
    "radius_probability": (0.1, 0.99),
    "grid_size_m": (1, 200),
    "grid_resolution_m": (0.02, 1),
    # Nav2 reads 100 as lethal, and from 99 on as nearly so.
    "grid_max_cost": (1, 95),
    "grid_half_life_s": (0.1, 100),
    "person_radius_m": (0.05, 2),
    # Nav2 reads a limit of 0 as no limit.
    "cautious_speed_percent": (1, 100),
}
MAX_GRID_SIDE_CELLS = 1000
KINDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class Parameters:
    """config/predictor.yaml says what each one means."""

    tracker_topic: str = ""
    labels: tuple[str, ...] = PEOPLE_LABELS
    min_score: float = 0.0
    fixed_frame: str = "odom"
    robot_frame: str = ROBOT_FRAME
    odometry_topic: str = "odom"
    transform_wait_s: float = 0.75
    input_timeout_s: float = 1.0
    keep_s: float = Tracking.keep_s
    model: str = DEFAULT_MODEL
    venues: str = ""
    backend: str = "auto"
    precision: str = "auto"
    threads: int = 0
    build_engines: bool = True
    build_memory_mb: int = 3000
    radius_probability: float = 0.9
    grid_size_m: float = 16.0
    grid_resolution_m: float = 0.1
    grid_max_cost: int = 70
    grid_half_life_s: float = 2.0
    person_radius_m: float = 0.3
    cautious_speed_percent: float = 30.0

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value, kind = field.name, getattr(self, field.name), type(field.default)
            if kind in KINDS and type(value) not in (kind, int if kind is float else kind):
                raise InputError(f"{name} must be {KINDS[kind]}, not {value!r}")
            if name in RANGES and not RANGES[name][0] <= value <= RANGES[name][1]:
                low, high = RANGES[name]
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}")
        for name in ("fixed_frame", "robot_frame", "model"):
            if not getattr(self, name).strip("/ "):
                raise InputError(f"{name} must not be empty")
        if not any(self.labels):
            raise InputError('labels must not be empty; ["*"] takes every detection')
        if self.grid_size_m / self.grid_resolution_m > MAX_GRID_SIDE_CELLS:
            raise InputError(
                f"grid_size_m over grid_resolution_m must be at most {MAX_GRID_SIDE_CELLS} cells"
            )

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Parameters":
        names = [field.name for field in fields(cls)]
        for name in sorted(given.keys() - names):
            close = difflib.get_close_matches(name.lower(), names, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"They are {', '.join(names)}."
            raise InputError(f"no parameter is called {name!r}. {hint}")
        # YAML reads the label 0 as a number, and a launch argument gives a list as text.
        labels = given.get("labels", cls.labels)
        if isinstance(labels, str | int | float):
            labels = str(labels).split(",")
        given = given | {"labels": tuple(str(label).strip("[]'\" ") for label in labels or ())}
        return cls(**given)
