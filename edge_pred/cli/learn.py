"""`edge-pred learn`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.cli import options
from edge_pred.cli.guard import checked_picture
from edge_pred.cli.site import SiteFiles, in_frame_of
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable, protect, write_whole
from edge_pred.core.settings import Sampling
from edge_pred.memory.cells import MAX_CELLS
from edge_pred.memory.file import (
    StoredMemory,
    check_replaceable,
    files_in,
    is_memory_file,
    memory_path,
    read_memory,
    write_memory,
)
from edge_pred.memory.grid import Memory
from edge_pred.memory.survey import Survey
from edge_pred.offline.data.recording import Recording
from edge_pred.site.fleet import Source, frame_of, merged
from edge_pred.site.floors import sketch_to_store
from edge_pred.unseen.view import View
from edge_pred.venues.venues import DEFAULT_FRAME
from edge_pred.walls.map_file import read_map
from edge_pred.walls.occupancy import OccupancyMap

NOTHING = (
    "found nothing to learn: it needs a person who is tracked for 1.5 s, while the forecasts would "
    "not be degraded. Does the tracker keep its ids?"
)
_progress = partial(tqdm, disable=None, leave=False)


def learn(
    reading: options.Reading,
    viewing: options.Viewing,
    tracks: Annotated[
        list[Path] | None,
        typer.Argument(help="Recordings and memory files of one floor, or folders of them."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The memory file to write.")] = None,
    # Not a Path, which would be guarded as an input: it may be OUT too.
    memory_file: Annotated[
        str | None,
        typer.Option("--memory", metavar="PATH", help="A memory file to add to. It may be OUT."),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="The PNG to write. By default OUT with .png added.")
    ] = None,
    map_file: options.MapFile = None,
    draw: Annotated[
        Path | None, typer.Option(help="Learn nothing, and only draw this memory file.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT, and lose what it has learned.")
    ] = False,
) -> None:
    """Learn where people go at a site, or merge memory files. A bag is read in the map frame."""
    if draw and not (tracks or out or memory_file or overwrite):
        _draw(memory_path(draw), picture, map_file)
    elif tracks and out and not draw:
        start = memory_path(memory_file) if memory_file is not None else None
        _learn(tracks, reading, viewing.view, memory_path(out), start, picture, map_file, overwrite)
    else:
        raise InputError("give TRACKS and --out FILE to learn, or only --draw FILE to draw one")


def _draw(file: Path, picture: Path | None, map_file: Path | None) -> None:
    from edge_pred.offline.plots.memory import memory_picture

    survey, occupancy = Survey.of(read_memory(file)), read_map(map_file) if map_file else None
    picture = _picture_for(file, picture)
    if not len(survey.points):
        raise InputError(f"{file} has learned nothing yet, so there is nothing to draw")
    options.warn_of_misfit(occupancy, survey.points, far_m=0)
    write_whole(picture, memory_picture(survey, file.name, occupancy))
    typer.echo(survey.summary)
    options.say(f"Wrote {picture}")


def _learn(
    tracks: list[Path],
    reading: options.Reading,
    view: View,
    out: Path,
    start_file: Path | None,
    picture: Path | None,
    map_file: Path | None,
    overwrite: bool,
) -> None:
    from edge_pred.offline.plots.memory import memory_picture

    files = {path: _memory_files(path) for path in tracks}
    start = read_memory(start_file) if start_file else None
    if start_file and start_file.resolve() != out.resolve():
        protect(start_file)
    if any(file.resolve() == out.resolve() for some in files.values() for file in some):
        raise InputError(
            f"{out} is an input. Choose another name for the output, or add to it by naming it "
            "only with --memory and --out."
        )
    occupancy = read_map(map_file) if map_file else None
    check_writable(out)
    picture = _picture_for(out, picture)
    only_over = None if overwrite else {start.digest if start else b""}
    check_replaceable(out, only_over, f"add to it with --memory {out}, or add --overwrite")
    if any(files.values()):
        sources = [Source.of(str(start_file), start)] if start else []
        sources += [Source.of_file(file) for some in files.values() for file in some]
        others = [path for path, some in files.items() if not some]
        stored, news = _merged(sources, others, reading, view, occupancy)
    else:
        stored, news = _added(start, tracks, reading, view, occupancy)
    survey = Survey.of(stored)
    drawn = memory_picture(survey, out.name, occupancy)
    write_memory(out, stored, only_over)
    write_whole(picture, drawn)

    typer.echo(survey.summary + news)
    if survey.cells >= MAX_CELLS:
        options.say("warning: The memory covers all that it can, so some places have given way.")
    options.say(f"Wrote {out} and {picture}")


def _memory_files(path: Path) -> list[Path]:
    """None of a folder that holds recordings, since their own memory is often kept there."""
    from edge_pred.offline.data.read import track_files

    if not path.is_dir():
        return [path] if is_memory_file(path) else []
    with suppress(InputError):
        track_files(path)
        return []
    for file in (files := files_in(path)):
        protect(file)
    return files


def _added(
    start: StoredMemory | None,
    tracks: list[Path],
    reading: options.Reading,
    view: View,
    occupancy: OccupancyMap | None,
) -> tuple[StoredMemory, str]:
    """As a robot would learn, from one recording after another."""
    from edge_pred.ros.intake.frames import is_odometry

    sketch, is_named = sketch_to_store(start, occupancy), bool(reading.frame)
    reading = in_frame_of(start, reading) if start else reading
    recordings, frame = _recordings(tracks, reading, is_named)
    SiteFiles(reading, None, start, occupancy).warn_if_far(recordings)
    # Where several sources must agree on the frame, a jump of the pose cannot have moved it.
    is_anchored = bool(start or occupancy or recordings[1:]) or not is_odometry(frame)
    shown = _progress(recordings, "Learning")
    stored, added = _learned(shown, frame, start, view, occupancy, is_anchored)
    if not added:
        raise InputError(NOTHING)
    if not (reading.frame or recordings[0].frame):
        options.say(f"The tracks name no frame, so it is called {frame!r}; --frame names it.")
    elif is_odometry(frame) and recordings[0].frame:
        options.say(f"warning: {frame!r} starts anew at each boot, and the memory is then wrong.")
    return stored._replace(sketch=sketch), f"; {added:,} are new" if start else ""


def _merged(
    files: list[Source],
    tracks: list[Path],
    reading: options.Reading,
    view: View,
    occupancy: OccupancyMap | None,
) -> tuple[StoredMemory, str]:
    """Each recording makes a memory of its own, so that no order matters."""
    from edge_pred.ros.intake.frames import is_odometry

    frame, sources = frame_of(files), list(files)
    if reading.frame not in (None, frame):
        raise InputError(f"--frame is {reading.frame!r}, but {files[0].name} is in {frame!r}")
    if is_odometry(frame) and (files[1:] or tracks) and not reading.frame:
        raise InputError(
            f"{files[0].name} is in {frame!r}, which starts anew at each boot, so it has no place "
            f"among the others. If they do share that frame, say so with --frame {frame}."
        )
    if tracks:
        recordings, _ = _recordings(tracks, replace(reading, frame=frame), bool(reading.frame))
        SiteFiles(reading, None, None, occupancy).warn_if_far(recordings)
        for recording in _progress(recordings, "Learning"):
            stored, added = _learned([recording], frame, None, view, occupancy, is_anchored=True)
            if not added:
                options.say(f"warning: {recording.name}: {NOTHING}")
            sources.append(Source.of(recording.name, stored))
    stored = merged(sources, occupancy, partial(_progress, desc="Merging"))
    if not len(stored.pieces.points):
        raise InputError("found nothing to merge, since every memory is empty")
    return stored, f"; merged from {len(sources):,}" if sources[1:] else ""


def _recordings(
    tracks: list[Path], reading: options.Reading, is_named: bool
) -> tuple[list[Recording], str]:
    """With their frame. `is_named` says that the user has vouched for it."""
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.site_learning import refuse_restarted_odometry, shared_frame
    from edge_pred.offline.data.soundness import require_sound

    # Odometry restarts at every boot, so a memory in its frame would be wrong tomorrow.
    recordings = read_recordings(tracks, replace(reading, frame=reading.frame or DEFAULT_FRAME))
    frame = shared_frame(recordings, reading.frame)
    if not is_named:
        refuse_restarted_odometry(recordings)
    require_sound(recordings, Sampling())
    return recordings, frame


def _learned(
    recordings: Iterable[Recording],
    frame: str,
    start: StoredMemory | None,
    view: View,
    occupancy: OccupancyMap | None,
    is_anchored: bool,
) -> tuple[StoredMemory, int]:
    """With the count of its new pieces."""
    from edge_pred.offline.data.site_learning import learn_from

    memory = Memory.of(start.pieces, start.grid_in_site, start.traffic) if start else Memory()
    learn_from(recordings, memory, is_anchored, view, occupancy)
    pieces, traffic = memory.pieces(), memory.traffic_in_site
    stored = StoredMemory(frame, memory.grid_in_site, pieces, traffic=traffic).as_child_of(start)
    return stored, int((pieces.age_keyframes <= memory.keyframe).sum())


def _picture_for(file: Path, picture: Path | None) -> Path:
    if picture and picture.suffix.lower() != ".png":
        raise InputError(f"--picture must end in .png; got {picture}")
    given = memory_path(picture) if picture else None
    return checked_picture(given, file.with_name(file.name + ".png"), "learn", file)
