"""A whole training run: from recordings to a model folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from tqdm import tqdm

from edge_pred.artifacts.checkpoint_notes import TERMS_KEY
from edge_pred.artifacts.licence_file import licence_file
from edge_pred.artifacts.manifest import (
    CHECKPOINT_FILE,
    CONSTANT_VELOCITY,
    GRAPH_FILE,
    MANIFEST_FILE,
    ExportedModel,
)
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.artifacts.terms import Terms
from edge_pred.backends.constant_velocity import constant_velocity_manifest
from edge_pred.core.files import write_together, write_whole
from edge_pred.legacy.runs import as_begun, network_as_begun
from edge_pred.offline.data.origins import terms_of_recordings
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.splits import hold_out
from edge_pred.offline.evaluation.coverage import measure_residuals
from edge_pred.offline.plots.curves import CURVE_FILES, write_curves
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.dataset import Dataset
from edge_pred.offline.training.export import checkpoint_terms, export, with_terms
from edge_pred.offline.training.fit import Trainer
from edge_pred.offline.training.processes import Processes
from edge_pred.offline.training.progress import PROGRESS_FILE, Progress
from edge_pred.offline.training.settings import Settings
from edge_pred.offline.training.stages import FORECASTING
from edge_pred.offline.training.validation import describe
from edge_pred.uncertainty.radii import Radii

# Work in progress stays apart, so that a run that fails never damages a model in its folder.
UNFINISHED_FOLDER = "unfinished"


@dataclass(frozen=True)
class Sources:
    train: Sequence[Recording]
    extra: Sequence[Recording] = ()
    val: Sequence[Recording] = ()  # if empty, the end of each training recording is held out

    def names(self) -> dict[str, list[str]]:
        return {use: [one.short_name for one in group] for use, group in vars(self).items()}

    def terms(self) -> Terms:
        """Validation data counts, since it chooses the weights and gives the radii."""
        return terms_of_recordings([*self.train, *self.extra, *self.val])

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for use, group in vars(self).items():
            for table in (recording.sightings for recording in group):
                rows = np.column_stack([table.tracks, table.stamps_s]).astype(np.float64)
                digest.update(use.encode() + rows.tobytes() + table.points.tobytes())
        return digest.hexdigest()


def weights_settings(start: Checkpoint) -> dict[str, Any]:
    """The settings that trained weights fix."""
    names = ("period_s", "history_steps", "future_steps")
    timing = {name: getattr(start.network.sampling, name) for name in names}
    return {"model": start.model, "preset": start.preset, **timing}


def train(
    settings: Settings,
    sources: Sources,
    folder: Path,
    processes: Processes,
    trained: Checkpoint | None = None,
    restart: bool = False,
    inherited: Terms | None = None,
) -> None:
    """Train, or resume, or fine-tune `trained`; then export the best weights into `folder`.

    `inherited` adds to the terms of the data and of `trained`, as its folder's may.
    """
    work = folder / UNFINISHED_FOLDER
    fresh = restart or not processes.is_main
    begun = None if fresh else as_begun(work, settings, trained)
    settings, trained = processes.broadcast(begun) or (settings, trained)
    notes: dict[str, Any] = {"settings": asdict(settings), "data": sources.names()}
    run = {**asdict(settings), "data": sources.sha256(), "starting weights": None}
    if settings.model == CONSTANT_VELOCITY:
        if processes.is_main:
            _fit_constant_velocity(settings, [*sources.train, *sources.val], folder)
        return
    terms = sources.terms() | (inherited or Terms())
    if not sources.val:
        early, late = hold_out(sources.train, settings.sampling)
        sources = replace(sources, train=early, val=late)
    if trained:
        terms |= checkpoint_terms(trained)
        notes["fine_tuned_from"] = trained.training
        run["starting weights"] = trained.sha256()
    notes[TERMS_KEY] = terms.as_json()
    start = trained or Checkpoint.untrained(
        settings.model, settings.preset, settings.seed, settings.sampling
    )
    start = replace(start.changed(**settings.architecture_changes), training=notes)

    progress = processes.broadcast(Progress(run) if fresh else Progress.open(work, run))
    start = start if trained else network_as_begun(start, progress)
    sampling, draws = start.network.sampling, settings.steps * settings.batch_size
    data = Dataset.prepare(
        sources.train, sources.extra, sources.val, sampling, draws, settings.seed
    )
    if processes.is_main:
        work.mkdir(parents=True, exist_ok=True)
        if progress.step:
            tqdm.write(f"Resuming after step {progress.step} of stage {progress.stage + 1}.")
    Trainer(start, data, settings, processes, work, progress).fit()
    if not processes.is_main:
        return

    # A resumed run's best weights may have been saved under other terms, or none.
    best = with_terms(Checkpoint.open(work), terms)
    export(best, folder)
    write_curves(folder, progress.curves)
    given = {name: value for name, value in asdict(settings).items() if value is not None}
    write_whole(folder / "settings.toml", tomli_w.dumps(given).encode())
    for name in (PROGRESS_FILE, CHECKPOINT_FILE, *CURVE_FILES):
        (work / name).unlink(missing_ok=True)
    if not any(work.iterdir()):
        work.rmdir()
    scored = {row["step"]: row for row in progress.curves if row["stage"] == FORECASTING}
    step = best.training["step"]
    compared = {"before": 0, "after": step} if 0 in scored else {f"step {step}": step}
    for label, at in compared.items():
        tqdm.write(f"Held out, {label}: {describe(scored[at], best.network.paths)}")
    if step == 0:
        tqdm.write("No step beat the starting weights, so they are kept, with new radii.")
    tqdm.write(f"Wrote {folder}")


def _fit_constant_velocity(settings: Settings, tracks: Sequence[Recording], folder: Path) -> None:
    """The baseline has nothing to learn but its radii, so all tracks are held out from it."""
    manifest = constant_velocity_manifest(settings.sampling, radii=None)
    radii = Radii.fit(measure_residuals(ExportedModel(str(folder), folder, manifest, b""), tracks))
    terms = terms_of_recordings(tracks)
    manifest = replace(manifest, radii=radii, terms=terms)
    write_together({folder / MANIFEST_FILE: manifest.to_bytes()} | licence_file(folder, terms))
    for replaced in (GRAPH_FILE, CHECKPOINT_FILE, RANGES_FILE):
        (folder / replaced).unlink(missing_ok=True)
    tqdm.write(f"Wrote {folder}")
