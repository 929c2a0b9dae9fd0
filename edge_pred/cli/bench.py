"""`edge-pred bench`."""

from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.cli import options
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable
from edge_pred.core.settings import MAX_PEOPLE_PER_OBSERVATION


def bench(
    runtime: options.Runtime,
    models: options.Models = None,
    people: Annotated[
        list[str] | None,
        typer.Option(
            help="The crowd sizes to time, such as 8,32. By default, eight sizes from 1 to "
            "256 people."
        ),
    ] = None,
    ticks: Annotated[
        int, typer.Option(min=1, help="How many ticks to time for each crowd size, at 10 Hz.")
    ] = 50,
    out: Annotated[
        Path | None, typer.Option(help="Also write the results to this JSON file.")
    ] = None,
) -> None:
    """Measure the time from a tracker's message to its forecast, on generated crowds at 10 Hz."""
    from edge_pred.offline.evaluation.tables import latency_table
    from edge_pred.offline.evaluation.timing import CROWD_SIZES, save_results, time_crowd

    check_writable(*filter(None, [out]))
    sizes = [_size(text) for text in ",".join(people).split(",")] if people else CROWD_SIZES
    rows = []
    for model in models or [DEFAULT_MODEL]:
        with runtime.load(model) as predictor:
            progress = tqdm(sizes, model, disable=None, leave=False)
            rows += [time_crowd(predictor, size, ticks) for size in progress]
    typer.echo(latency_table(rows))
    if out:
        save_results(out, rows, runtime.threads)


def _size(text: str) -> int:
    if not (text.strip().isdecimal() and 1 <= int(text) <= MAX_PEOPLE_PER_OBSERVATION):
        raise InputError(
            f"--people takes crowd sizes from 1 to {MAX_PEOPLE_PER_OBSERVATION:,}, not {text!r}"
        )
    return int(text)
