"""`edge-pred eval`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from edge_pred.artifacts.edition import IS_OPEN_EDITION
from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    DEFAULT_MODEL,
    VENUE_GRAPH,
    ExportedModel,
)
from edge_pred.cli import options
from edge_pred.cli.guard import checked_picture
from edge_pred.cli.site import MemoryFile, SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable, write_whole
from edge_pred.predictor import Predictor

RESULT_FORMAT_VERSION = 1
WITHOUT_FILE = "{} without the file"
PANEL = "Failing a CI job"
LIMITS = "SECONDS=LIMIT"


def _limit(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=PANEL)


def evaluate(
    runtime: options.Runtime,
    reading: options.Reading,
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
    venue_file: options.VenueFile = None,
    memory_file: MemoryFile = None,
    map_file: options.MapFile = None,
    max_ade: Annotated[str | None, _limit("Fail if the ADE is larger.", "METRES")] = None,
    max_fde: Annotated[str | None, _limit("Fail if the FDE is larger.", "METRES")] = None,
    max_error: Annotated[
        list[str] | None,
        _limit("Fail if the mean error that far ahead is larger, as in 2=0.5. Repeatable.", LIMITS),
    ] = None,
    min_coverage: Annotated[
        list[str] | None,
        _limit("Fail if a smaller share is in the radius, as in 4=0.85. Repeatable.", LIMITS),
    ] = None,
    min_scored: Annotated[
        list[str] | None,
        _limit("Fail if a smaller share could be scored, as in 2=0.4. Repeatable.", LIMITS),
    ] = None,
) -> None:
    """Score models on recordings by horizon and by motion class, beside the baselines."""
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.soundness import require_sound
    from edge_pred.offline.discovery.venues import venues_if_any
    from edge_pred.offline.evaluation.crowd_measures import CrowdMetrics
    from edge_pred.offline.evaluation.horizons import horizons_s, scores_by_horizon
    from edge_pred.offline.evaluation.protocol import baseline_for, score
    from edge_pred.offline.evaluation.tables import (
        crowd_table,
        horizon_table,
        probability_table,
        score_table,
    )
    from edge_pred.offline.evaluation.thresholds import parse_thresholds

    if stress or plot:
        from edge_pred.offline.plots.files import picture_type

        # Checked first, because the stress test takes minutes.
        default = out.with_suffix(".png") if out and out.suffix else Path("stress.png")
        plot = checked_picture(plot, default, "eval", out)
        kind = picture_type(plot)
    check_writable(*filter(None, [out]))
    site = SiteFiles.read(reading, venue_file, memory_file, map_file)
    venues, recordings = site.venues, read_recordings(tracks, site.reading)
    site.warn_if_far(recordings)
    if breaks := sum(one.pieces[-1] + 1 - len(one.sightings.last_rows()) for one in recordings):
        options.say(f"Tracks or the robot jump impossibly {breaks} times. No window spans a jump.")
    for_files = [VENUE_GRAPH] if venue_file and not IS_OPEN_EDITION else []
    if venue_file and not (models or for_files):
        options.say(f"The open install has no {VENUE_GRAPH}, so the venues only serve to measure.")
    for_files += [DEFAULT_MODEL] if memory_file else []
    models = models or for_files or [DEFAULT_MODEL]
    predictors = _loaded(models, runtime, site)
    learned_from = site.warn_if_learned(recordings)
    sampling, *others = (predictor.manifest.sampling for predictor in predictors.values())
    if any(other.timing != sampling.timing for other in others):
        raise InputError("these models differ in history, horizon or period; score them separately")
    times_s = horizons_s(sampling).tolist()
    thresholds = [
        *parse_thresholds("--max-ade", "ade_m", [] if max_ade is None else [max_ade]),
        *parse_thresholds("--max-fde", "fde_m", [] if max_fde is None else [max_fde]),
        *parse_thresholds("--max-error", "error_m", max_error or [], times_s),
        *parse_thresholds("--min-coverage", "coverage", min_coverage or [], times_s),
        *parse_thresholds("--min-scored", "scored_share", min_scored or [], times_s),
    ]
    require_sound(recordings, sampling)
    predictors.setdefault(CONSTANT_VELOCITY, baseline_for(sampling))
    # Venues found in the scored tracks would give the answer away, so they only serve to measure.
    sites = {one.name: venues if venue_file else venues_if_any(one) for one in recordings}
    for predictor in predictors.values():
        if predictor.manifest.sampling.venues:
            predictor.set_venues(venues)
    # First, since short tracks have these scores even where the protocol finds no window.
    by_horizon = scores_by_horizon(predictors, tqdm(recordings, disable=None, leave=False))
    typer.echo(f"{horizon_table(by_horizon)}\n")
    scores, paths, crowds, results = {}, {}, {}, {}
    for model, predictor in predictors.items():
        crowd = CrowdMetrics(sites, sampling.period_s)
        progress = tqdm(recordings, model, disable=None, leave=False)
        scores[model] = score(predictor, progress, whole_history, crowd)
        paths[model], crowds[model] = predictor.manifest.paths, crowd.score()
        results[model] = {
            "backend": predictor.backend,
            "precision": predictor.precision,
            "paths": paths[model],
            "scores": {motion: result.as_json() for motion, result in scores[model].items()},
            "crowd": {name: one and one._asdict() for name, one in crowds[model].items()},
        }
    typer.echo(score_table(scores, paths))
    for table in filter(None, (probability_table(scores), crowd_table(crowds))):
        typer.echo(f"\n{table}")
    if learned_from:
        typer.echo(f"\nNo fair score: the memory was learned from {', '.join(learned_from)}.")
    names = [recording.short_name for recording in recordings]
    stored = {"format_version": RESULT_FORMAT_VERSION, "recordings": names, "models": results}
    stored |= site.as_json(learned_from)
    stored["horizons"] = {name: [one._asdict() for one in own] for name, own in by_horizon.items()}
    failures = [
        f"{model}: {failure}"
        for model in dict.fromkeys(models)
        for threshold in thresholds
        if (failure := threshold.failure(scores[model]["all"], by_horizon[model]))
    ]
    if thresholds and learned_from:
        failures.append("the memory was learned from a scored recording, so no score is fair")
    if thresholds:
        stored["failures"] = failures
    if plot:
        from edge_pred.offline.evaluation.stress_report import StressReport
        from edge_pred.offline.plots.stress import stress_picture

        report = StressReport(predictors, recordings, whole_history)
        typer.echo(f"\n{report.error_table()}\n\n{report.behaviour_table()}")
        write_whole(plot, stress_picture(report, kind))
        options.say(f"Wrote {plot}.")
        stored["stress"] = report.as_json()
    if out:
        write_whole(out, (json.dumps(stored, indent=1) + "\n").encode())
    if thresholds:
        options.say("\n".join(f"failed: {one}." for one in failures) or "Every threshold is met.")
    if failures:
        raise typer.Exit(1)


def _loaded(models: list[str], runtime: options.Runtime, site: SiteFiles) -> dict[str, Predictor]:
    """By their rows' names. A model that takes the memory file is also scored without it."""
    opened = {model: ExportedModel.open(model) for model in models}
    if site.memory and not any(one.manifest.sampling.pieces for one in opened.values()):
        raise InputError(
            f"--memory needs a model with a memory, such as {DEFAULT_MODEL}; "
            f"there is none in {', '.join(opened)}"
        )
    predictors = {}
    for model, exported in opened.items():
        memory = site.memory if exported.manifest.sampling.pieces else None
        predictors[model] = runtime.load(exported, memory=memory, map=site.map)
        if memory:
            bare = Predictor.load(exported, **vars(runtime), map=site.map)
            predictors[WITHOUT_FILE.format(model)] = bare
    return predictors
