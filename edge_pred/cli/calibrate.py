"""`edge-pred calibrate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.cli import options
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.core.manifest import (
    CHECKPOINT_FILE,
    DEFAULT_MODEL,
    GRAPH_FILE,
    MANIFEST_FILE,
    ExportedModel,
)
from edge_pred.core.ranges import RANGES_FILE
from edge_pred.data.reading import Reading

VALIDATION_SAMPLES = 512
# Ranges that cost more than this on their own validation data would mislead a planner.
MAX_COST, ALLOWANCE_M = 0.05, 0.02


@options.reads_recordings
def calibrate(
    tracks: options.TrainingTracks,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the model with its ranges. By default runs/MODEL-int8."),
    ] = None,
    model: options.Model = DEFAULT_MODEL,
    val: options.Validation = None,
    samples: Annotated[int, typer.Option(min=200, max=20_000, help="How many to take.")] = 1024,
    report: Annotated[
        Path | None, typer.Option(help="Another folder for the sample list and the report.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Measure INT8 ranges on recordings, leaving the sensitive layers in floating point."""
    from edge_pred.calibration import report as reports
    from edge_pred.calibration.samples import balanced_samples
    from edge_pred.calibration.search import compare_methods
    from edge_pred.data.read import read_recordings
    from edge_pred.data.splits import hold_out, split_folders

    exported = ExportedModel.open(model)
    manifest, sampling = exported.manifest, exported.manifest.sampling
    if manifest.graph_sha256 is None:
        raise InputError(f"{model} has no network, so there is nothing to calibrate")
    out = out or Path("runs", f"{manifest.model}-int8")
    copies = {
        out / name: (exported.folder / name).read_bytes()
        for name in (MANIFEST_FILE, GRAPH_FILE, CHECKPOINT_FILE)
        if (exported.folder / name).is_file()
    }
    if any(path.exists() and path.read_bytes() != content for path, content in copies.items()):
        raise InputError(f"{out} holds another model. Choose another folder.")
    main, held_out = (read_recordings(paths, reading) for paths in split_folders(tracks, val))
    if not held_out:
        main, held_out = hold_out(main, sampling)
    taken = balanced_samples(main, sampling, samples, "calibration")
    checked = balanced_samples(held_out, sampling, VALIDATION_SAMPLES, "validation")

    trials = compare_methods(exported, taken.with_runners(), checked.with_runners())
    ranges = trials[0].ranges
    scores = reports.scores_by_precision(replace(exported, given_ranges=ranges), held_out)
    text = reports.report(exported, taken, trials, held_out, scores)
    typer.echo(text)
    full_m, int8_m = (scores[precision]["all"].ade_m for precision in ("fp32", "int8"))
    if int8_m > max(full_m * (1 + MAX_COST), full_m + ALLOWANCE_M):
        raise InputError(
            f"INT8 raises the ADE from {full_m:.3f} to {int8_m:.3f} m, so no ranges were written. "
            "Use FP16, or calibrate on more varied tracks."
        )
    notes = {
        RANGES_FILE: ranges.to_bytes(),
        "samples.csv": taken.as_csv(),
        "report.md": text.encode(),
    }
    noted = {(report or out) / name: content for name, content in notes.items()}
    write_together(copies | noted | {out / RANGES_FILE: ranges.to_bytes()})
    options.say(f"Wrote {out}. Build its engines with `edge-pred build {out}`.")
