"""`edge-pred demo`."""

from itertools import islice, tee
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.core.settings import TICK_S

# Histories are full after this long, and the horizon's truth is there to draw.
LEAD_S, TAIL_S = 3.0, 4.0


def demo(
    runtime: options.Runtime,
    reading: options.Reading,
    tracks: Annotated[
        Path | None, typer.Argument(help="A recording. By default, a generated crowd.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("edge-pred-demo"),
    model: options.Model = DEFAULT_MODEL,
    seconds: Annotated[int, typer.Option(min=1, max=120, help="How long to play.")] = 10,
    start: Annotated[int, typer.Option(min=0, help="Seconds of the recording to skip.")] = 0,
    people: Annotated[int, typer.Option(min=1, max=256, help="The generated crowd's size.")] = 24,
) -> None:
    """Play a crowd to the predictor in real time; write an animation and a latency table."""
    from edge_pred.data.generated import generated_crowd
    from edge_pred.data.read import read_recording
    from edge_pred.data.replay import Schedule
    from edge_pred.data.soundness import require_sound
    from edge_pred.evaluation.protocol import replayed_forecasts
    from edge_pred.evaluation.tables import latency_table
    from edge_pred.evaluation.timing import time_ticks
    from edge_pred.plots.animation import forecast_animation

    gif_path, table_path = out / "demo.gif", out / "latency.md"
    check_folder(out, gif_path.name, table_path.name)
    if tracks is None:
        recording = generated_crowd(people, LEAD_S + start + seconds + TAIL_S, missed_share=0.05)
    else:
        recording = read_recording(tracks, reading)
    first_s, last_s = recording.stamps_s[[0, -1]]
    from_s = first_s + start + (LEAD_S if tracks is None else 0)
    if from_s > last_s:
        raise InputError(f"--start is {start} s, but the recording lasts {last_s - first_s:.1f} s")
    predictor = runtime.load(model)
    require_sound([recording], predictor.manifest.sampling)

    for observation in recording[recording.stamps_s < from_s].observations():
        predictor.observe(*observation)
    rest = recording[recording.stamps_s >= from_s]
    schedule = Schedule.ticks(rest.stamps_s, predictor.tracking.keep_s)
    shown_s = schedule.stops_s[: round(seconds / TICK_S)]
    # Listed first, so that a tick's time is the predictor's alone.
    observations = list(rest[rest.stamps_s < shown_s[-1] + TICK_S].observations())
    timed, kept = tee(replayed_forecasts(predictor, observations, schedule))
    progress = tqdm(shown_s, "Playing", disable=None, leave=False)
    table = latency_table([time_ticks(predictor, timed, progress)])
    options.say_counts(predictor)
    typer.echo(table)
    forecasts = list(islice(kept, len(shown_s)))
    animation = forecast_animation(recording, forecasts, predictor.manifest.model)
    write_together({gif_path: animation, table_path: f"{table}\n".encode()})
    options.say(f"Wrote {gif_path} and {table_path}")
