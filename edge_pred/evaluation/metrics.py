"""Displacement errors and the quality of probabilities, by motion class."""

from dataclasses import dataclass, replace

import numpy as np

from edge_pred.core.types import Floats

# By the displacement from now to the end of the horizon, in metres. Fast people also move.
MOTION_CLASSES = {
    "all": (0, np.inf),
    "stationary": (0, 1),
    "moving": (1, np.inf),
    "fast": (6, np.inf),
}
COVERAGE_LEVEL = 0.9
LIKELIEST_COUNTS = (1, 3, 6, 20)
# Keeps the likelihood finite where a backend gives a path no chance at all.
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class OddsScore:
    """The event that a path's probability speaks of is its being the closest, by ADE."""

    best_of_likeliest_m: dict[int, tuple[float, float]]  # ADE and FDE, by the number of paths
    brier: float  # equal odds score 1 - 1 / paths
    surprise_nats: float  # the negative log-likelihood; equal odds score ln(paths)


@dataclass(frozen=True)
class Score:
    """Means over windows, in metres. The best path's ADE and FDE take their minima separately."""

    windows: int
    ade_m: float
    fde_m: float
    min_ade_m: float
    min_fde_m: float
    coverage: float | None  # the share of true positions inside radius(0.9)
    # Paths can be jagged at a good ADE, so their mean acceleration stands beside the real one.
    acceleration_m_s2: float
    true_acceleration_m_s2: float
    odds: OddsScore | None = None  # None for one path

    @property
    def one_path_text(self) -> str:
        return f"{self.ade_m:.3f} / {self.fde_m:.3f}"

    @property
    def best_path_text(self) -> str:
        return f"{self.min_ade_m:.3f} / {self.min_fde_m:.3f}"


def displacement_errors(off_m: Floats) -> Floats:
    """(windows, 4): path 0's ADE and FDE, then the best, from (windows, modes, steps) errors."""
    mean_m, final_m = off_m.mean(axis=2), off_m[:, :, -1]
    return np.column_stack([mean_m[:, 0], final_m[:, 0], mean_m.min(axis=1), final_m.min(axis=1)])


def window_errors(
    paths: Floats,
    future: Floats,
    period_s: float,
    radius_m: Floats | None = None,
    probabilities: Floats | None = None,
) -> Floats:
    """A row for each window, in the order of Score's fields, from (windows, modes, steps, 2)."""
    off_m = np.linalg.norm(paths - future[:, None], axis=-1)
    inside = np.full(len(paths), np.nan) if radius_m is None else (off_m[:, 0] <= radius_m).mean(1)
    bends_m = [np.linalg.norm(np.diff(xy, 2, axis=2), axis=-1) for xy in (paths, future[:, None])]
    columns = [displacement_errors(off_m), inside]
    columns += [bend_m.mean(axis=(1, 2)) / period_s**2 for bend_m in bends_m]
    if probabilities is not None and paths.shape[1] > 1:
        columns += _odds_errors(off_m, probabilities)
    return np.column_stack(columns)


def _odds_errors(off_m: Floats, probabilities: Floats) -> list[Floats]:
    each = np.arange(len(off_m))
    closest = probabilities[each, off_m.mean(axis=2).argmin(axis=1)]
    ranked_m = off_m[each[:, None], (-probabilities).argsort(axis=1, kind="stable")]
    return [
        (probabilities**2).sum(axis=1) - 2 * closest + 1,
        -np.log(np.maximum(closest, LEAST_PROBABILITY)),
        *(displacement_errors(ranked_m[:, :count])[:, 2:] for count in LIKELIEST_COUNTS),
    ]


def scores_by_class(errors: Floats, displacement_m: Floats) -> dict[str, Score]:
    """Classes with no windows are left out."""
    scores = {}
    for name, (low_m, high_m) in MOTION_CLASSES.items():
        chosen = errors[(displacement_m >= low_m) & (displacement_m < high_m)]
        if len(chosen):
            means = chosen.mean(axis=0).tolist()
            found = Score(len(chosen), *means[:7])
            if means[7:]:
                brier, surprise_nats, *best_m = means[7:]
                pairs_m = zip(best_m[::2], best_m[1::2], strict=True)
                by_count = dict(zip(LIKELIEST_COUNTS, pairs_m, strict=True))
                found = replace(found, odds=OddsScore(by_count, brier, surprise_nats))
            scores[name] = replace(found, coverage=None) if np.isnan(chosen[0, 4]) else found
    return scores
