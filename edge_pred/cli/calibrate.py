"""`edge-pred calibrate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.artifacts.checkpoint_notes import CheckpointFile, same_checkpoint
from edge_pred.artifacts.licence_file import LICENCE_FILE, licence_file
from edge_pred.artifacts.manifest import (
    CHECKPOINT_FILE,
    DEFAULT_MODEL,
    GRAPH_FILE,
    MANIFEST_FILE,
    ExportedModel,
    Manifest,
    name_under,
)
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.artifacts.terms import Terms
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together

SAMPLES_FILE, REPORT_FILE = "samples.csv", "report.md"


def calibrate(
    reading: options.Reading,
    tracks: options.TrainingTracks,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the calibrated model. By default runs/MODEL-int8."),
    ] = None,
    model: options.Model = DEFAULT_MODEL,
    val: options.Validation = None,
    samples: Annotated[
        int,
        typer.Option(
            min=200, max=20_000, help="How many samples from the recordings calibrate INT8."
        ),
    ] = 1024,
    report: Annotated[
        Path | None,
        typer.Option(help="The folder for the report and the list of samples. By default, --out."),
    ] = None,
    keep_radii: Annotated[
        bool,
        typer.Option(
            "--keep-radii", help="Calibrate only INT8, and keep the model's uncertainty radii."
        ),
    ] = False,
) -> None:
    """Fit a model's uncertainty radii and INT8 ranges to your recordings, as a new model folder."""
    from edge_pred.backends.selection import has_shipped_weights
    from edge_pred.offline.calibration.radii import refitted
    from edge_pred.offline.calibration.report import radii_report
    from edge_pred.offline.data.inheritance import terms_in, terms_of_model
    from edge_pred.offline.data.origins import terms_of_recordings
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.soundness import require_sound
    from edge_pred.offline.data.splits import hold_out, split_folders
    from edge_pred.offline.evaluation.coverage import residuals_and_people

    exported = ExportedModel.open(model)
    manifest = exported.manifest
    if manifest.graph_sha256 is None and keep_radii:
        raise InputError(f"{model} has no network, so it has only radii to calibrate")
    if manifest.graph_sha256 is None:
        options.warn_idle(["samples"], f"on {model}, which has no network")
    if out:
        _check_folders(out, report or out)
    main, held_out = (read_recordings(paths, reading) for paths in split_folders(tracks, val))
    terms = terms_of_model(manifest, exported.folder) | terms_of_recordings([*main, *held_out])
    # The data can change the model's name, and so the default folder's.
    out = out or Path("runs", f"{name_under(manifest.model, terms)}-int8")
    _check_folders(out, report := report or out)
    files = _copies(exported, out)
    require_sound([*main, *held_out], manifest.sampling)
    unseen = held_out
    if not held_out:
        whole, (main, held_out) = main, hold_out(main, manifest.sampling)
        # The shipped weights never learned from a user's tracks.
        unseen = whole if has_shipped_weights(exported) else held_out

    sections = []
    # Untrained weights get no radii, which would make them pass for a model to rely on.
    if manifest.radii and not keep_radii:
        residuals, people = residuals_and_people(exported, unseen)
        radii, kept = refitted(manifest.radii, residuals, people)
        sections.append(radii_report(manifest, radii, kept, residuals, unseen))
        manifest = replace(manifest, radii=radii)
    if manifest.graph_sha256 is not None:
        try:
            from edge_pred.offline.calibration.ranges import calibrate_ranges

            ranges, taken, text = calibrate_ranges(exported, main, held_out, samples)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            if not sections:
                raise
            text = f"# INT8\n\nNo new ranges: {str(error).rstrip('.')}. Any earlier ones stay.\n"
            if (out / RANGES_FILE).exists():
                terms |= terms_in(out)
            elif exported.has_ranges():
                files[out / RANGES_FILE] = (exported.folder / RANGES_FILE).read_bytes()
        else:
            files[out / RANGES_FILE] = files[report / RANGES_FILE] = ranges.to_bytes()
            files[report / SAMPLES_FILE] = taken.as_csv()
        sections.insert(0, text)
    typer.echo("\n".join(sections))
    files[report / REPORT_FILE] = "\n".join(sections).encode()
    manifest = replace(manifest, model=name_under(manifest.model, terms), terms=terms)
    files |= _stamped_checkpoint(exported.folder, out, terms)
    write_together(files | {out / MANIFEST_FILE: manifest.to_bytes()} | licence_file(out, terms))
    build = f" Build its engines with `edge-pred build {out}`." if manifest.graph_sha256 else ""
    options.say(f"Wrote {out}.{build}")
    options.say_terms(out, exported.manifest.model)


def _check_folders(out: Path, report: Path) -> None:
    check_folder(out, MANIFEST_FILE, GRAPH_FILE, CHECKPOINT_FILE, RANGES_FILE, LICENCE_FILE)
    check_folder(report, RANGES_FILE, SAMPLES_FILE, REPORT_FILE)


def _stamped_checkpoint(folder: Path, out: Path, terms: Terms) -> dict[Path, bytes]:
    """In its own folder it stays as it is, if its notes already lead to these terms."""
    from edge_pred.offline.data.inheritance import terms_of_notes

    checkpoint = CheckpointFile.read(folder / CHECKPOINT_FILE)
    if not checkpoint or (
        out.resolve() == folder.resolve() and terms_of_notes(checkpoint.notes) == terms
    ):
        return {}
    return {
        out / CHECKPOINT_FILE: checkpoint.stamped(
            name_under(checkpoint.stored["model"], terms), terms
        )
    }


def _copies(model: ExportedModel, out: Path) -> dict[Path, bytes]:
    """The graph and the weights, which calibration leaves. They may replace only themselves."""
    own = {
        out / name: path.read_bytes() if (path := model.folder / name).is_file() else None
        for name in (GRAPH_FILE, CHECKPOINT_FILE)
    }
    graph, checkpoint = own
    other = graph.exists() and graph.read_bytes() != own[graph]
    other |= checkpoint.exists() and not same_checkpoint(checkpoint, model.folder / CHECKPOINT_FILE)
    if not other and (out / MANIFEST_FILE).exists():
        other = Manifest.read(out / MANIFEST_FILE).graph_sha256 != model.manifest.graph_sha256
    if other:
        raise InputError(f"{out} holds another model. Choose another folder.")
    return {path: content for path, content in own.items() if content is not None}
