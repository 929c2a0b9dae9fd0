"""`edge-pred eval`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, DEFAULT_MODEL, VENUE_GRAPH
from edge_pred.cli import options, venue_options
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_whole
from edge_pred.data.reading import Reading
from edge_pred.runtime.predictor import Predictor

RESULT_FORMAT_VERSION = 1


@options.reads_recordings
def evaluate(
    tracks: options.Tracks,
    models: options.Models = None,
    out: Annotated[Path | None, typer.Option(help="Also write the scores as JSON.")] = None,
    whole_history: Annotated[
        bool, typer.Option("--whole-history", help="Only gap-free windows, as ETH/UCY is scored.")
    ] = False,
    stress: Annotated[
        bool, typer.Option("--stress", help="Also score under tracker faults, and plot that.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="The stress plot. By default --out's name, or stress.png.")
    ] = None,
    venue_file: venue_options.VenueFile = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    *,
    reading: Reading,
) -> None:
    """Score models on recordings by motion class, beside constant velocity."""
    from edge_pred.data.read import read_recordings
    from edge_pred.discovery.venues import venues_if_any
    from edge_pred.evaluation.crowd_scores import Tally, crowd_table
    from edge_pred.evaluation.protocol import baseline_for, score
    from edge_pred.evaluation.tables import odds_table, score_table

    plot = _plot_path(plot, out) if stress or plot else None
    venues, reading = venue_options.venues_and_reading(venue_file, reading)
    recordings = read_recordings(tracks, reading)
    venue_options.warn_if_far(venues, recordings)
    for written in filter(None, (out, plot)):
        options.refuse_to_overwrite(written, [str(venue_file), *(one.name for one in recordings)])
    if breaks := sum(
        len(set(one.pieces.tolist())) - len(one.sightings.last_rows()) for one in recordings
    ):
        options.say(f"Tracks or the robot jump impossibly {breaks} times. No window spans a jump.")
    predictors = {
        model: Predictor.load(model, backend, precision, threads=threads)
        for model in models or [VENUE_GRAPH if venue_file else DEFAULT_MODEL]
    }
    sampling, *others = (predictor.manifest.sampling for predictor in predictors.values())
    if any(other.timing != sampling.timing for other in others):
        raise InputError("these models differ in history, horizon or period; score them separately")
    predictors.setdefault(CONSTANT_VELOCITY, baseline_for(sampling))
    # Venues found in the scored tracks would give the answer away, so they only serve to measure.
    sites = {one.name: venues if venue_file else venues_if_any(one) for one in recordings}
    scores, paths, crowds, results = {}, {}, {}, {}
    for model, predictor in predictors.items():
        options.say_backend(predictor)
        if predictor.manifest.sampling.venues:
            predictor.set_venues(venues)
        tally = Tally(sites, sampling.period_s)
        progress = tqdm(recordings, model, disable=None, leave=False)
        scores[model], paths[model] = (
            score(predictor, progress, whole_history, tally),
            predictor.manifest.paths,
        )
        crowds[model] = tally.score()
        results[model] = {
            "backend": predictor.backend,
            "precision": predictor.precision,
            "paths": paths[model],
            "scores": {motion: asdict(result) for motion, result in scores[model].items()},
            "crowd": crowds[model].as_json(),
        }
    typer.echo(score_table(scores, paths))
    for table in filter(None, (odds_table(scores), crowd_table(crowds))):
        typer.echo(f"\n{table}")
    more = {}
    if plot:
        from edge_pred.evaluation.stress_report import StressReport

        report = StressReport.measure(predictors, recordings, whole_history)
        typer.echo(f"\n{report.tables()}")
        report.write_plot(plot)
        options.say(f"Wrote {plot}.")
        more["stress"] = report.as_json()
    if out:
        names = [recording.short_name for recording in recordings]
        stored = {"format_version": RESULT_FORMAT_VERSION, "recordings": names, "models": results}
        write_whole(out, (json.dumps(stored | more, indent=1) + "\n").encode())


def _plot_path(plot: Path | None, out: Path | None) -> Path:
    """Checked first, because the stress test takes minutes."""
    from edge_pred.evaluation.overview import picture_type

    plot = plot or (out.with_suffix(".png") if out and out.suffix else Path("stress.png"))
    picture_type(plot)
    if plot.is_dir() or (out and plot.resolve() == out.resolve()):
        raise InputError(f"{plot} is a folder, or is --out too. Give --plot another name.")
    return plot
