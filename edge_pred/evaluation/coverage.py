"""Measuring path 0's residuals for the radii, and how many of them the radii cover."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_pred.artifacts.difficulty import GROUPS, Difficulty
from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.artifacts.radii import Residuals
from edge_pred.core.settings import Sampling
from edge_pred.core.types import Floats, Floats32, Mask
from edge_pred.data.examples import Examples, examples
from edge_pred.data.recording import Recording
from edge_pred.evaluation.metrics import MOTION_CLASSES
from edge_pred.evaluation.tables import markdown_table
from edge_pred.runtime.backend import run_people
from edge_pred.runtime.selection import Request, choose_backends


class Coverage(NamedTuple):
    """By step, of everyone who was seen at that step. NaN where nobody was."""

    everyone: Floats
    walking: Floats  # at the time of the forecast
    moving: Floats  # by the protocol's class, which is only known afterwards
    one_sample: Floats
    area_m2: Floats
    fixed_area_m2: Floats  # of one radius for all, with the same coverage


def residuals_of(
    paths: Floats32, probabilities: Floats32, held_out: Examples, sampling: Sampling
) -> Residuals:
    off_m, travelled_m = (
        np.where(held_out.known, np.linalg.norm(offsets, axis=-1), np.nan).astype(np.float64)
        for offsets in (paths[:, 0] - held_out.future, held_out.future)
    )
    difficulty = Difficulty.of(held_out.tracks, paths, probabilities, sampling.period_s)
    return Residuals(off_m, travelled_m, *difficulty)


def measure_residuals(model: ExportedModel, recordings: Sequence[Recording]) -> Residuals:
    """In FP32 on the CPU, for every sighting that has any future."""
    manifest, sampling = model.manifest, model.manifest.sampling
    (backend,) = choose_backends(model, Request("onnxruntime", "fp32")).backends
    parts = [
        residuals_of(*run_people(backend, manifest, chunk.inputs), chunk, sampling)
        for recording in recordings
        for chunk in examples(recording.unbroken(), sampling).chunks()
    ]
    return Residuals.joined(parts)


def coverage(residuals: Residuals, radius_m: Floats) -> Coverage:
    known, inside = np.isfinite(residuals.errors_m), residuals.errors_m <= radius_m

    def mean(values: Floats | Mask, people: Mask | bool = True) -> Floats:
        counted = known & np.reshape(people, (-1, 1))
        with np.errstate(invalid="ignore"):
            return (values * counted).sum(axis=0) / counted.sum(axis=0)

    everyone = mean(inside)
    fixed_m = [
        np.quantile(errors_m[seen], share) if seen.any() else np.nan
        for errors_m, seen, share in zip(residuals.errors_m.T, known.T, everyone, strict=True)
    ]
    return Coverage(
        everyone,
        mean(inside, residuals.groups == GROUPS.index("walking")),
        mean(inside, residuals.travelled_m[:, -1] >= MOTION_CLASSES["moving"][0]),
        mean(inside, residuals.groups == GROUPS.index("one sample")),
        mean(np.pi * radius_m**2),
        np.pi * np.square(fixed_m),
    )


def shown_steps(sampling: Sampling) -> Sequence[int]:
    """A quarter, a half and the whole of the horizon."""
    return [max(sampling.future_steps // part - 1, 0) for part in (4, 2, 1)]


def coverage_table(found: dict[str, Coverage], sampling: Sampling) -> str:
    steps = shown_steps(sampling)

    def shares(values: Floats) -> str:
        return " / ".join("-" if np.isnan(share) else f"{share:.1%}" for share in values[steps])

    rows: list[list[object]] = [
        [name, *map(shares, one[:4]), f"{one.area_m2[-1]:.1f} / {one.fixed_area_m2[-1]:.1f}"]
        for name, one in found.items()
    ]
    at = " / ".join(f"{time_s:g}" for time_s in sampling.future_offsets_s[steps])
    people = ["everyone", "walking now", "moving", "seen once"]
    return markdown_table(rows, [f"At {at} s", *people, "m² at the end: ours / fixed"], 1)
