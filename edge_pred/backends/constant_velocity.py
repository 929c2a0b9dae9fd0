"""The baseline: everyone keeps their velocity."""

import numpy as np

from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    CONSTANT_VELOCITY_OPEN,
    PATHS,
    PROBABILITIES,
    ExportedModel,
    Manifest,
    shipped_models,
)
from edge_pred.core.kernels import kernel, kernel_array
from edge_pred.core.settings import BATCH_SIZES, Sampling
from edge_pred.core.types import Singles2, Singles4
from edge_pred.features.inputs import TRACKS, Tensors, input_shapes
from edge_pred.features.straight_line import fit_line
from edge_pred.uncertainty.radii import Radii

FITTED_SAMPLES = 4


def constant_velocity_manifest(sampling: Sampling, radii: Radii | None) -> Manifest:
    return Manifest(CONSTANT_VELOCITY, None, sampling, input_shapes(sampling), paths=1, radii=radii)


def shipped_baseline(
    sampling: Sampling, name: str = CONSTANT_VELOCITY_OPEN
) -> ExportedModel | None:
    """None if its radii are for another timing, or a user has removed the shipped models."""
    model = ExportedModel.open(name) if name in shipped_models() else None
    return model if model and model.manifest.sampling.timing == sampling.timing else None


def last_resort_radii(manifest: Manifest) -> Radii | None:
    """The radii for when constant velocity answers in a model's place."""
    if manifest.graph_sha256 is None:
        return manifest.radii
    baseline = shipped_baseline(manifest.sampling)
    # Only a model that is non-commercial already may fall back on radii that are.
    if manifest.terms and manifest.terms.restricting:
        baseline = shipped_baseline(manifest.sampling, CONSTANT_VELOCITY) or baseline
    return baseline.manifest.radii if baseline else manifest.radii


class ConstantVelocityBackend:
    """Also any model's last resort: it fills that model's paths with copies, of probability 0."""

    name = CONSTANT_VELOCITY
    precision = "fp32"
    max_people = BATCH_SIZES[-1]

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def run(self, inputs: Tensors) -> Tensors:
        """A least-squares velocity, continued from the last position."""
        sampling, tracks = self._manifest.sampling, kernel_array(inputs[TRACKS], np.float32)
        outputs = _continued(tracks, self._manifest.paths, sampling.future_steps, sampling.period_s)
        return dict(zip((PATHS, PROBABILITIES), outputs, strict=True))

    def close(self) -> None:
        """It holds nothing."""


@kernel
def _continued(
    tracks: Singles4, modes: int, steps: int, period_s: float
) -> tuple[Singles4, Singles2]:
    paths = np.empty((len(tracks), modes, steps, 2), np.float32)
    probabilities = np.zeros((len(tracks), modes), np.float32)
    for person in range(len(tracks)):
        velocity_m_s, _ = fit_line(tracks[person, 0], FITTED_SAMPLES, period_s)
        probabilities[person, 0] = 1
        for mode in range(modes):
            for step in range(steps):
                point = velocity_m_s * period_s * (step + 1)
                paths[person, mode, step, 0], paths[person, mode, step, 1] = point.real, point.imag
    return paths, probabilities
