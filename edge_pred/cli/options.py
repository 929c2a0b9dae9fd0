"""Options and messages that several verbs share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.data.reading import Reading
from edge_pred.data.recording import Recording
from edge_pred.runtime.predictor import Predictor
from edge_pred.site.venue_file import read_venues
from edge_pred.site.venues import Venues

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
VenueFile = Annotated[
    Path | None, typer.Option("--venues", help="The site's venue file, from `edge-pred venues`.")
]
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
    counts = [f"{n} {name.replace('_', ' ')}" for name, n in vars(predictor.counts).items() if n]
    if counts:
        say(f"Input faults: {', '.join(counts)}")


def venues_and_reading(path: Path | None, reading: Reading) -> tuple[Venues | None, Reading]:
    """Bags are read in the venues' frame."""
    if path is None:
        return None, reading
    protect(path)
    venues = read_venues(path)
    return venues, in_frame_of(venues, reading)


def in_frame_of(venues: Venues, reading: Reading) -> Reading:
    if reading.frame not in (None, venues.frame):
        raise InputError(f"--frame is {reading.frame!r}, but the venues are in {venues.frame!r}")
    return replace(reading, frame=venues.frame)


def warn_if_far(venues: Venues | None, recordings: Sequence[Recording]) -> None:
    points = [one.sightings.points for one in recordings]
    if venues and (warning := venues.far_from(np.concatenate(points))):
        say(f"warning: {warning}")


def numbers(texts: Sequence[str], flag: str) -> list[float]:
    try:
        return [float(part) for text in texts for part in text.split(",")]
    except ValueError:
        given = " ".join(texts)
        raise InputError(f"{flag} takes numbers with commas between, not {given!r}") from None
