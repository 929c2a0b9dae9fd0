"""`edge-pred bench`."""

from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.cli import options
from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_PEOPLE_PER_OBSERVATION
from edge_pred.runtime.predictor import Predictor


def bench(
    models: options.Models = None,
    people: Annotated[
        list[str] | None,
        typer.Option(help="Crowd sizes, such as 8,32. By default eight, from 1 to 256."),
    ] = None,
    ticks: Annotated[int, typer.Option(min=1, help="Ticks for each size, ten a second.")] = 50,
    out: Annotated[Path | None, typer.Option(help="Also write the results as JSON.")] = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
) -> None:
    """Time whole ticks, from `observe` to world-frame paths, paced at 10 Hz."""
    from edge_pred.evaluation.tables import latency_table
    from edge_pred.evaluation.timing import CROWD_SIZES, Stopwatch, save_results

    sizes = [_size(text) for text in ",".join(people).split(",")] if people else CROWD_SIZES
    rows = []
    for model in models or [DEFAULT_MODEL]:
        with Predictor.load(model, backend, precision, threads=threads) as predictor:
            options.say_backend(predictor)
            for size in tqdm(sizes, model, disable=None, leave=False):
                rows.append(Stopwatch(predictor).time_crowd(size, ticks))
    typer.echo(latency_table(rows))
    if out:
        save_results(out, rows, threads)


def _size(text: str) -> int:
    if not (text.strip().isdecimal() and 1 <= int(text) <= MAX_PEOPLE_PER_OBSERVATION):
        raise InputError(f"--people takes 1 to {MAX_PEOPLE_PER_OBSERVATION:,}, not {text!r}")
    return int(text)
