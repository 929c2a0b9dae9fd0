"""`edge-pred simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_pred.artifacts.manifest import VENUE_GRAPH
from edge_pred.cli import options, venue_options
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.data.reading import Reading
from edge_pred.runtime.predictor import Predictor
from edge_pred.site.venue_file import read_venues

TRACKS, ANIMATION, SERIES, CHART = FILES = ("tracks.csv", "crowd.gif", "flow.csv", "flow.png")


@options.reads_recordings
def simulate(
    venue_file: Annotated[Path, typer.Option("--venues", help="The site, with at least one exit.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    tracks: Annotated[
        Path | None, typer.Argument(help="A recording whose first people to start with.")
    ] = None,
    start: Annotated[float, typer.Option(help="How many seconds into the recording.")] = 0.4,
    rate: Annotated[
        list[str] | None,
        typer.Option(help="Arrivals a second: one figure for every entrance, or one each: 1,0.5"),
    ] = None,
    duration: Annotated[float, typer.Option(help="For how many seconds people arrive.")] = 60,
    limit: Annotated[float, typer.Option(help="Seconds for the last to leave, at most.")] = 600,
    seed: Annotated[int, typer.Option(min=0, help="Repeats a run.")] = 0,
    uncorrected: Annotated[
        bool, typer.Option("--uncorrected", help="Steer only: no gaps kept, no bodies, no walls.")
    ] = False,
    model: options.Model = VENUE_GRAPH,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the results in that folder.")
    ] = False,
    *,
    reading: Reading,
) -> None:
    """Roll a crowd forward until it has left, and write its tracks, an animation and its flows."""
    from edge_pred.data.read import read_recording
    from edge_pred.data.table import write_table
    from edge_pred.evaluation import crowd_measures as measures
    from edge_pred.plots.venues import series_picture
    from edge_pred.simulation import report, run
    from edge_pred.simulation.rules import STEP_S

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out takes a folder")
    for path in (out / name for name in FILES):
        options.refuse_to_overwrite(path, [str(one) for one in (tracks, venue_file) if one])
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another folder, or add --overwrite.")
    venues, recording = read_venues(venue_file), None
    if tracks:
        recording = read_recording(tracks, venue_options.in_frame_of(venues, reading))
        venue_options.warn_if_far(venues, [recording])
    rates_s = venue_options.numbers(rate or [], "--rate")
    scenario = run.Scenario(
        venues, recording, start, rates_s, duration, limit, seed, not uncorrected
    )
    predictor = Predictor.load(
        model, backend, precision, threads=threads, keep_s=0, repair_ids=False
    )
    options.say_backend(predictor)
    outcome = run.simulate(predictor, scenario)

    crowd = outcome.tracks
    series = measures.over_time(crowd, venues, STEP_S)
    files = {
        ANIMATION: report.animation(crowd, venues),
        SERIES: report.series_csv(series, venues),
        CHART: series_picture(series, venues),
    }
    write_table(out / TRACKS, crowd)
    write_together({out / name: content for name, content in files.items()})
    typer.echo(report.series_table(series, venues))
    typer.echo(
        f"\n{len(crowd.ids) - outcome.inside:,} of {len(crowd.ids):,} people left, in "
        f"{crowd.stamps_s[-1]:g} s. {measures.collision_rate(crowd):.3%} of pair-steps collide, "
        f"and {outcome.wall_crossings:,} steps cross a wall."
    )
    if len(venues.of_type("bottleneck")) and not venues.walls:
        options.say(
            "warning: a bottleneck holds nobody back without walls, so these flows are too high. "
            f"Add its walls to {venue_file}."
        )
    if outcome.inside or outcome.outside:
        options.say(
            f"warning: at the --limit, {outcome.inside:,} people had not left, and "
            f"{outcome.outside:,} still waited for room in an entrance."
        )
    options.say(f"Wrote {', '.join(FILES)} in {out}")
