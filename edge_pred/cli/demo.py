"""`edge-pred demo`."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import islice, tee
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.cli.predict import check_radius_probability
from edge_pred.cli.site import MemoryFile, SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.uncertainty.radii import COVERAGE_LEVEL

# Histories are full after this long, and the horizon's truth is there to draw.
LEAD_S, TAIL_S = 3.0, 4.0
MAX_WITHIN_M = 1000
FILES = ("demo.gif", "latency.md", "ids.csv")


def demo(
    runtime: options.Runtime,
    reading: options.Reading,
    tracks: Annotated[
        Path | None, typer.Argument(help="A recording. By default, a generated crowd.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("edge-pred-demo"),
    model: options.Model = DEFAULT_MODEL,
    map_file: options.MapFile = None,
    memory_file: MemoryFile = None,
    seconds: Annotated[int, typer.Option(min=1, max=120, help="How long to play.")] = 10,
    start: Annotated[
        float | None,
        typer.Option(min=0, help="Seconds to skip. By default, those before anyone is seen."),
    ] = None,
    start_stamp: Annotated[
        str | None,
        typer.Option(help="Or start at this stamp: in seconds, or as in 2026-03-14T12:00:00Z."),
    ] = None,
    warm_up: Annotated[
        int, typer.Option(min=3, max=86_400, help="Seconds before the start to replay unseen.")
    ] = 300,
    within: Annotated[
        float | None, typer.Option(help="Show only this many metres round the robot's way.")
    ] = None,
    radius_probability: Annotated[
        float | None, typer.Option(help=f"That of the radii. By default {COVERAGE_LEVEL}.")
    ] = None,
    people: Annotated[int, typer.Option(min=1, max=256, help="The generated crowd's size.")] = 24,
) -> None:
    """Play a crowd, or an incident from a bag, in real time; draw ids, radii and the status."""
    from edge_pred.offline.data.generated import generated_crowd
    from edge_pred.offline.data.read import read_recording
    from edge_pred.offline.data.table import text_cell
    from edge_pred.offline.evaluation.playback import Playback, degraded_spells, stamp_text
    from edge_pred.offline.evaluation.tables import latency_table
    from edge_pred.offline.evaluation.timing import time_ticks
    from edge_pred.offline.plots.animation import Scene
    from edge_pred.offline.plots.labels import short_labels

    check_folder(out, *FILES)
    if tracks:
        options.warn_idle(["people"], "on a recording")
    if start is not None and not math.isfinite(start):
        raise InputError(f"--start must be a finite number of seconds, not {start}")
    if within is not None and not 0 < within <= MAX_WITHIN_M:
        raise InputError(f"--within must be above 0 and at most {MAX_WITHIN_M} m, not {within:g}")
    if start_stamp is not None and (start is not None or tracks is None):
        raise InputError("--start-stamp needs a recording, and takes the place of --start")
    from_s = None if start_stamp is None else _stamp_s(start_stamp)
    if map_file and tracks is None:
        raise InputError("--map needs a recording, since the generated crowd knows no walls")
    if memory_file and tracks is None:
        raise InputError("--memory needs a recording, since the generated crowd is at no site")
    site = SiteFiles.read(reading, memory_file=memory_file, map_file=map_file)
    predictor = runtime.load(model, memory=site.memory, map=site.map)
    if radius_probability is not None:
        check_radius_probability(radius_probability, predictor.manifest)
    elif predictor.manifest.radii:
        radius_probability = COVERAGE_LEVEL
    if tracks is None:
        start = LEAD_S + (start or 0)
        recording = generated_crowd(people, start + seconds + TAIL_S, missed_share=0.05)
    else:
        recording = read_recording(tracks, site.reading)
        # The predictor itself warns of a map that does not fit.
        replace(site, map=None).warn_if_far([recording])
        site.warn_if_learned([recording])
    if within and not len(recording.timeline.robot):
        raise InputError(f"--within needs the robot's pose, and {recording.name} has none")
    first_s, last_s = recording.timeline.span_s
    if start is not None and start > last_s - first_s:
        raise InputError(
            f"--start is {start:g} s, but the recording lasts {last_s - first_s:.1f} s"
        )
    if from_s is None:
        from_s = recording.stamps_s[0] if start is None else first_s + start

    playback = Playback.of(recording, from_s, seconds)
    timed, kept = tee(playback.forecasts(predictor, warm_up))
    progress = tqdm(playback.ticks_s, "Playing", disable=None, leave=False)
    table = latency_table([time_ticks(predictor, timed, progress)])
    forecasts = list(islice(kept, len(playback.ticks_s)))
    options.say_counts(predictor)
    typer.echo(table)
    for spell in degraded_spells(forecasts):
        options.say(
            f"Degraded from {max(spell.from_s - first_s, 0):.1f} to {spell.to_s - first_s:.1f} s, "
            f"from the stamp {stamp_text(spell.from_s)}: {spell.reason}"
        )
    labels = short_labels(person for forecast in forecasts for person in forecast.ids)
    ids = "".join(f"{text_cell(label)},{text_cell(person)}\n" for person, label in labels.items())
    scene = Scene(
        recording,
        forecasts,
        predictor.manifest.model,
        labels,
        radius_probability,
        within,
        site.map,
    )
    contents = scene.animation(), f"{table}\n".encode(), f"label,id\n{ids}".encode()
    write_together({out / name: content for name, content in zip(FILES, contents, strict=True)})
    options.say(f"Wrote {', '.join(str(out / name) for name in FILES)}")


def _stamp_s(text: str) -> float:
    """Spelled as in a table."""
    from edge_pred.offline.data.clock import dated_s, split_clock
    from edge_pred.offline.data.rows import number

    date, stamp_s = split_clock(text)
    with suppress(InputError):
        if math.isfinite(stamp_s):
            return float(dated_s("", np.array([date]), np.array([stamp_s]), np.zeros(1))[0])
    if (seconds := number(text)) is None or not math.isfinite(seconds):
        raise InputError(
            "--start-stamp takes seconds, or a date and time as in 2026-03-14T12:00:00+01:00; "
            f"not {text!r}"
        )
    return seconds
