"""Options and messages that several verbs share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_pred.core.errors import InputError
from edge_pred.data.bag_files import is_bag
from edge_pred.data.reading import Reading
from edge_pred.runtime.predictor import Predictor

Tracks = Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")]
TrainingTracks = Annotated[
    list[Path],
    typer.Argument(help="Recordings, folders of them, or one folder with train/ and val/."),
]
Validation = Annotated[
    list[Path] | None,
    typer.Option(help="Validation data. By default the last fifth of each recording."),
]
Model = Annotated[str, typer.Option(help="A shipped model's name, or an exported folder.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A shipped model's name, or an exported folder. Repeatable."),
]
Backend = Annotated[str, typer.Option(help="auto, tensorrt or onnxruntime.")]
Precision = Annotated[str, typer.Option(help="auto, int8, fp16 or fp32.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads for the network.")]
# By field of Reading: its option's type, name and help.
READING_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "fps": (float, "--fps", "The frame rate of files that count frames."),
    "odometry": (Path, "--odometry", "The folder of JRDB's odometry files."),
    "topic": (str, "--topic", "A bag's tracker topic, if it has several."),
    "tf_topic": (str, "--tf-topic", "A bag's TF topic, if it has several."),
    "odometry_topic": (str, "--odometry-topic", "A bag's odometry topic, if it has several."),
    "frame": (str, "--frame", "A bag's fixed frame. By default its odometry frame."),
    "labels": (list[str], "--label", "A label that means a person in a bag. Repeatable."),
    "min_score": (float, "--min-score", "Leave out a bag's detections that score less."),
}


def reads_recordings(verb: Callable[..., None]) -> Callable[..., None]:
    """Give a verb the options for reading recordings, which it takes as one `reading`."""
    own = [one for one in inspect.signature(verb).parameters.values() if one.name != "reading"]
    for name, (kind, flag, text) in READING_OPTIONS.items():
        option = typer.Option(flag, help=text, rich_help_panel="Reading recordings")
        hint = Annotated[kind | None, option]  # type: ignore[valid-type]
        own.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        )

    @wraps(verb)
    def with_reading(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in READING_OPTIONS}
        given["labels"] = tuple(given["labels"]) if given["labels"] else None
        verb(**arguments, reading=Reading(**{k: v for k, v in given.items() if v is not None}))

    with_reading.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {one.name: one.annotation for one in own}
    return with_reading


def say(message: str) -> None:
    """Remarks go to standard error, and leave standard output to results."""
    typer.echo(message, err=True)


def say_backend(predictor: Predictor) -> None:
    if predictor.manifest.graph_sha256:
        say(f"{predictor.manifest.model} runs on {predictor.backend} in {predictor.precision}.")


def say_counts(predictor: Predictor) -> None:
    counts = {name: count for name, count in vars(predictor.counts).items() if count}
    if counts:
        say(
            "Input faults: "
            + ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items())
        )


def refuse_to_overwrite(out: Path, recording_names: list[str]) -> None:
    # A run's name is its file's, then "#" and a number.
    inputs = [Path(part) for name in recording_names for part in (name, name.rpartition("#")[0])]
    # A bag's name may be its folder's.
    inputs += [file for path in inputs if path.is_dir() for file in path.iterdir() if is_bag(file)]
    if out.exists() and any(path.is_file() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input. Choose another name for the output.")
