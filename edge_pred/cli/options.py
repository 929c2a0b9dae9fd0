"""Options and messages that several verbs share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_pred.artifacts.licence_file import LICENCE_FILE
from edge_pred.artifacts.manifest import MANIFEST_FILE, SITE_MEMORY_OPEN, ExportedModel, Manifest
from edge_pred.cli.parsing import idle
from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.core.types import Points
from edge_pred.offline.data.reading import Reading as Reading
from edge_pred.predictor import Predictor
from edge_pred.unseen.view import MAX_RANGE_M, View
from edge_pred.venues.file import read_venues
from edge_pred.venues.venues import DEFAULT_FRAME, FAR_M, Venues
from edge_pred.walls.fit import on_walls
from edge_pred.walls.map_file import read_map
from edge_pred.walls.occupancy import OccupancyMap

Tracks = Annotated[
    list[Path], typer.Argument(help="Recordings (bags or track files), or folders of them.")
]
TrainingTracks = Annotated[
    list[Path],
    typer.Argument(help="Recordings, folders of them, or one folder with train/ and val/."),
]
Validation = Annotated[
    list[Path] | None,
    typer.Option(
        help="Recordings to validate on. By default, the last fifth of each recording is held out."
    ),
]
Model = Annotated[str, typer.Option(help="A shipped model's name, or an exported folder.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A shipped model's name, or an exported folder. Repeatable."),
]
Threads = Annotated[int | None, typer.Option(min=1, help="How many CPU threads run the network.")]
VenueFile = Annotated[
    Path | None, typer.Option("--venues", help="The site's venue file, from `edge-pred venues`.")
]
MapFile = Annotated[
    Path | None, typer.Option("--map", help="A Nav2 map's YAML file, in the tracks' frame.")
]
# By field of Reading: its option's type, name and help.
READING_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "fps": (
        float,
        "--fps",
        "The frame rate in Hz, for files that have frame numbers and no times.",
    ),
    "columns": (
        list[str],
        "--column",
        "Say which column of a table has which meaning, as in id=who. Repeatable.",
    ),
    "xy_frame": (
        str,
        "--xy-frame",
        "For a table that has the robot's pose: are x and y in the robot frame or "
        "the world frame? Give robot or world.",
    ),
    "odometry": (Path, "--odometry", "The folder of JRDB's odometry files."),
    "topic": (str, "--topic", "The topic with the tracked people, if the bag has several."),
    "fields": (
        list[str],
        "--field",
        "Describe a tracker's own message type by its fields, as in id=track_id. Repeatable.",
    ),
    "tf_topic": (str, "--tf-topic", "The TF topic to use, if the bag has several."),
    "odometry_topic": (
        str,
        "--odometry-topic",
        "The odometry topic to use, if the bag has several.",
    ),
    "frame": (
        str,
        "--frame",
        "The fixed frame to transform a bag's people into. By default, its odometry frame.",
    ),
    "labels": (
        list[str],
        "--label",
        "A class label that counts as a person, in a table or a bag. Repeatable.",
    ),
    "min_score": (float, "--min-score", "Ignore a bag's detections whose score is below this."),
    "trust_stamps": (
        bool,
        "--trust-stamps",
        "Trust a bag's header stamps, even if the messages were recorded long after them.",
    ),
}


@dataclass(frozen=True)
class Runtime:
    backend: Annotated[
        str,
        typer.Option(
            help="What runs the network: tensorrt, onnxruntime (the CPU), or auto, which "
            "prefers TensorRT."
        ),
    ] = "auto"
    precision: Annotated[
        str, typer.Option(help="The network's precision: int8, fp16, fp32 or auto.")
    ] = "auto"
    threads: Threads = None

    def load(self, model: str | ExportedModel, **more: Any) -> Predictor:
        loaded = Predictor.load(model, **vars(self), **more)
        if loaded.manifest.graph_sha256:
            say(f"{loaded.manifest.model} runs on {loaded.backend} in {loaded.precision}.")
        else:
            warn_idle(vars(self), f"on {loaded.manifest.model}, which has no network")
        if (terms := loaded.manifest.terms) and terms.restricting:
            say(f"{loaded.manifest.model} is {terms.summary()}.")
        return loaded


@dataclass(frozen=True)
class Viewing:
    view_range: Annotated[float, typer.Option(help="How far the tracker sees, in m.")] = MAX_RANGE_M
    view_fov: Annotated[float, typer.Option(help="Its field of view, in degrees.")] = 360.0
    view_yaw: Annotated[float, typer.Option(help="The view's middle, in degrees left.")] = 0.0

    def __post_init__(self) -> None:
        require_within("--view-range", self.view_range, 1, MAX_RANGE_M, "m")
        require_within("--view-fov", self.view_fov, 10, 360, "degrees")
        require_within("--view-yaw", self.view_yaw, -180, 180, "degrees")

    @property
    def view(self) -> View:
        return View(self.view_range, math.radians(self.view_fov), math.radians(self.view_yaw))


def require_within(option: str, value: float | None, least: float, most: float, unit: str) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{option} must be from {least:g} to {most:g} {unit}, not {value:g}")


def _reading_option(name: str, kind: Any, flag: str, text: str) -> Parameter:
    option = typer.Option(flag, help=text, rich_help_panel="Reading recordings")
    hint = Annotated[kind | None, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=hint)


GROUPS = {
    Runtime: list(signature(Runtime).parameters.values()),
    Viewing: list(signature(Viewing).parameters.values()),
    Reading: [_reading_option(name, *option) for name, option in READING_OPTIONS.items()],
}


def with_groups(verb: Callable[..., None]) -> Callable[..., None]:
    """A verb takes one of GROUPS whole, and the user gives its fields as options."""
    own = signature(verb).parameters.values()
    groups = {one.name: one.annotation for one in own if one.annotation in list(GROUPS)}
    shown = [one for one in own if one.name not in groups]
    shown += [option for kind in groups.values() for option in GROUPS[kind]]

    @wraps(verb)
    def run(**arguments: Any) -> None:
        for name, kind in groups.items():
            given = {option.name: arguments.pop(option.name) for option in GROUPS[kind]}
            given |= {k: tuple(v) or None for k, v in given.items() if isinstance(v, list | tuple)}
            arguments[name] = kind(**{k: v for k, v in given.items() if v is not None})
        reading, has_tracks = arguments.get("reading"), bool(arguments.get("tracks"))
        if reading and not has_tracks:
            warn_idle(READING_OPTIONS, "without TRACKS")
        verb(**arguments)
        # Only now, since a verb may read several sets of recordings.
        if reading and has_tracks:
            warn_idle(reading.unused(), "on these recordings")

    run.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in shown}
    return run


def say(message: str) -> None:
    """Remarks go to standard error, and leave standard output to results."""
    typer.echo(message, err=True)


def warn_idle(names: Iterable[str], circumstance: str) -> None:
    """Not an error, so that a script may give the same options in every case."""
    if cause := idle(names, circumstance):
        say(f"warning: {cause}.")


def say_terms(folder: Path, earlier_name: str) -> None:
    """Of a model that has just been written."""
    manifest = Manifest.read(folder / MANIFEST_FILE)
    assert manifest.terms is not None
    say(f"Licence: {manifest.terms.summary()}. See {folder / LICENCE_FILE}.")
    if earlier_name == SITE_MEMORY_OPEN != manifest.model:
        say(f"Its data does not all allow commercial use, so it is now called {manifest.model}.")


def say_counts(predictor: Predictor) -> None:
    counts = [f"{n} {name.replace('_', ' ')}" for name, n in vars(predictor.counts).items() if n]
    if counts:
        say(f"Input faults: {', '.join(counts)}")


def read_site(path: Path, reading: Reading) -> tuple[Venues, Reading]:
    """Bags are read in the venues' frame."""
    protect(path)
    venues = read_venues(path)
    if reading.frame not in (None, venues.frame):
        raise InputError(f"--frame is {reading.frame!r}, but the venues are in {venues.frame!r}")
    return venues, replace(reading, frame=venues.frame)


def read_site_map(path: Path | None, reading: Reading) -> tuple[OccupancyMap | None, Reading]:
    """A map's file names no frame. Bags are read in `map`, unless another frame is given."""
    if path is None:
        return None, reading
    frame = reading.frame or DEFAULT_FRAME
    return replace(read_map(path), frame=frame), replace(reading, frame=frame)


def warn_of_misfit(
    known: Venues | OccupancyMap | None, points: Points, far_m: float = FAR_M
) -> None:
    """Do the venues or the map lie where these people were?"""
    warning = known.far_from(points, far_m) if known else None
    if isinstance(known, OccupancyMap):
        warning = warning or on_walls(known, points)
    if warning:
        say(f"warning: {warning}")


def numbers(texts: Sequence[str], flag: str) -> list[float]:
    try:
        return [float(part) for text in texts for part in text.split(",")]
    except ValueError:
        given = " ".join(texts)
        raise InputError(f"{flag} takes numbers with commas between, not {given!r}") from None
