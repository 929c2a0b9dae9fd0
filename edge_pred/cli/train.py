"""`edge-pred train` and `edge-pred export`, which need PyTorch."""

import contextlib
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.artifacts.checkpoint_notes import same_checkpoint
from edge_pred.artifacts.licence_file import LICENCE_FILE
from edge_pred.artifacts.manifest import (
    CHECKPOINT_FILE,
    CONSTANT_VELOCITY,
    CONSTANT_VELOCITY_OPEN,
    DEFAULT_MODEL,
    GRAPH_FILE,
    MANIFEST_FILE,
    MEMORY_MODELS,
    Manifest,
    name_under,
)
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.artifacts.terms import Terms
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.core.errors import InputError, ModelError

MODEL_FILES = (CHECKPOINT_FILE, MANIFEST_FILE, GRAPH_FILE)
TIMING_SETTINGS = ("period_s", "history_steps", "future_steps")
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model in that folder.")]


def train(
    context: typer.Context,
    reading: options.Reading,
    tracks: options.TrainingTracks,
    out: Annotated[
        Path | None, typer.Option(help="The model folder to write. By default runs/MODEL.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help=f"The network to train. By default {DEFAULT_MODEL}; or spu-bert, led, "
            "spu-bert-single, led-single, venue-graph, constant-velocity or "
            "anchor-network."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(help="The network's size: edge, as shipped, or paper, as published."),
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this shipped model or folder.")
    ] = None,
    val: options.Validation = None,
    extra: Annotated[
        list[Path] | None,
        typer.Option(
            help="More recordings to train on, such as labelled tracks. A tracker's noise is "
            "added to them."
        ),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(help="A TOML file of settings. Options override it.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="How many training steps to take, after any pre-training.")
    ] = None,
    pretraining_steps: Annotated[
        int | None,
        typer.Option(
            help="How many pre-training steps to take: of LED's denoiser, or of SPU-BERT on "
            "masked trajectories."
        ),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="The batch size, summed over all training processes.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The peak learning rate of the schedule.")
    ] = None,
    mixed_precision: Annotated[
        bool | None, typer.Option(help="Run the encoders in bfloat16 while training.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(help="The random seed. The same seed repeats a run on the same machine."),
    ] = None,
    device: Annotated[str, typer.Option(help="Where to train: cpu, cuda or auto.")] = "auto",
    threads: options.Threads = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Throw away an unfinished run instead of resuming it.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train or fine-tune a model, keep its best weights on validation data, and export them."""
    from edge_pred.offline.data.inheritance import terms_in
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.settings_file import read_settings
    from edge_pred.offline.data.soundness import require_sound
    from edge_pred.offline.data.splits import split_folders
    from edge_pred.offline.training import run
    from edge_pred.offline.training.checkpoint import Checkpoint, checkpoint_path
    from edge_pred.offline.training.export import checkpoint_terms
    from edge_pred.offline.training.processes import joined
    from edge_pred.offline.training.settings import Settings, resolve_settings

    given = read_settings(settings) if settings else {}
    # An option that has the name of a setting overrides it.
    flags = {field.name: context.params.get(field.name) for field in fields(Settings)}
    given |= {name: value for name, value in flags.items() if value is not None}
    if given.get("model") == CONSTANT_VELOCITY_OPEN:
        given["model"] = CONSTANT_VELOCITY
    trained, inherited = None, Terms()
    if start_from:
        trained, path = Checkpoint.open(start_from), checkpoint_path(start_from)
        inherited = checkpoint_terms(trained)
        if path.name == CHECKPOINT_FILE:
            inherited |= terms_in(path.parent)
        # One network has both names, and a run can change which.
        if {given.get("model"), trained.model} == {*MEMORY_MODELS}:
            options.warn_idle(["model"], "beside --from, since the name follows the licence")
            del given["model"]
    resolved = resolve_settings(given, run.weights_settings(trained) if trained else None)
    if resolved.model == CONSTANT_VELOCITY:
        options.warn_idle(["extra"], f"on {CONSTANT_VELOCITY}, which has no network")
        if idle := sorted(given.keys() - {"model", *TIMING_SETTINGS}):
            options.say(f"warning: {CONSTANT_VELOCITY} has no use for {', '.join(idle)}.")
    if out:
        _check_run_folder(out, overwrite)
    tracks, val = split_folders(tracks, val)
    sources = run.Sources(*(read_recordings(p or [], reading) for p in (tracks, extra, val)))
    terms = inherited | sources.terms()
    if not out:
        out = Path("runs", name_under(resolved.model, terms))
        _check_run_folder(out, overwrite)
    require_sound([*sources.train, *sources.extra, *sources.val], resolved.sampling)
    with joined(device, threads) as processes:
        if processes.is_main and terms.restricting and resolved.model != CONSTANT_VELOCITY:
            options.say(f"This model will be {terms.summary()}.")
        run.train(resolved, sources, out, processes, trained, restart, inherited)
        if processes.is_main:
            options.say_terms(out, resolved.model)


def export(
    source: Annotated[
        str, typer.Argument(help="A checkpoint, its folder, or a shipped model's name.")
    ],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    untrained: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET",
            help="Export the edge or paper size with random weights, only to time it.",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a checkpoint as ONNX with a manifest, for `Predictor.load` and `edge-pred build`."""
    from edge_pred.offline.training.checkpoint import Checkpoint, checkpoint_path
    from edge_pred.offline.training.export import export

    earlier = None
    if untrained:
        checkpoint = Checkpoint.untrained(source, untrained)
    else:
        checkpoint, there = Checkpoint.open(source), out / CHECKPOINT_FILE
        # Exporting a checkpoint again, beside itself or a copy of itself, loses nothing.
        overwrite |= same_checkpoint(there, checkpoint_path(source))
        # A damaged manifest is what this command is run to replace.
        with contextlib.suppress(ModelError, OSError):
            earlier = Manifest.read(checkpoint_path(source).with_name(MANIFEST_FILE))
    _check_free(out, overwrite)
    manifest = export(checkpoint, out, earlier)
    options.say(f"Wrote {out}: {manifest.flops_per_person / 1e9:.4f} GFLOP a person.")
    options.say_terms(out, checkpoint.model)


def _check_run_folder(out: Path, overwrite: bool) -> None:
    from edge_pred.offline.plots.curves import CURVE_FILES
    from edge_pred.offline.training.progress import PROGRESS_FILE
    from edge_pred.offline.training.run import UNFINISHED_FOLDER

    _check_free(out, overwrite, "settings.toml", *CURVE_FILES)
    check_folder(work := out / UNFINISHED_FOLDER, PROGRESS_FILE)
    # A run that has begun owns that whole folder, and must resume.
    if not (work / PROGRESS_FILE).exists():
        check_folder(work, CHECKPOINT_FILE, *CURVE_FILES)


def _check_free(out: Path, overwrite: bool, *more_files: str) -> None:
    check_folder(out, *MODEL_FILES, RANGES_FILE, LICENCE_FILE, *more_files)
    if not overwrite and any((out / name).exists() for name in MODEL_FILES):
        raise InputError(f"{out} already holds a model. Choose another folder, or add --overwrite.")
