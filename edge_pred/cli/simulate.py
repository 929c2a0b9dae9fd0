"""`edge-pred simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY_OPEN
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.cli.own_files import note_table
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.venues.venues import FAR_M

TRACKS, ANIMATION, SERIES, CHART = FILES = ("tracks.csv", "crowd.gif", "flow.csv", "flow.png")


def simulate(
    runtime: options.Runtime,
    reading: options.Reading,
    venue_file: Annotated[
        Path,
        typer.Option("--venues", help="The site's venue file, which must have at least one exit."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    tracks: Annotated[
        Path | None,
        typer.Argument(
            help="A recording. The people who are in it at --start become the first crowd."
        ),
    ] = None,
    map_file: options.MapFile = None,
    start: Annotated[
        float, typer.Option(help="How many seconds into the recording the simulation starts.")
    ] = 0.4,
    rate: Annotated[
        list[str] | None,
        typer.Option(
            help="How many people arrive a second at each entrance: one number for all, or a "
            "list such as 1,0.5."
        ),
    ] = None,
    duration: Annotated[float, typer.Option(help="For how many seconds people arrive.")] = 60,
    limit: Annotated[
        float,
        typer.Option(
            help="Stop this many seconds after the last arrival, even if people have not left."
        ),
    ] = 600,
    seed: Annotated[
        int, typer.Option(min=0, help="The random seed. The same seed repeats a run.")
    ] = 0,
    uncorrected: Annotated[
        bool,
        typer.Option(
            "--uncorrected", help="Turn off the rules that keep people apart and out of walls."
        ),
    ] = False,
    # The rules give the flow, so the open baseline serves as well as the venue graph.
    model: options.Model = CONSTANT_VELOCITY_OPEN,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the results in that folder.")
    ] = False,
) -> None:
    """Simulate a crowd until it has left the site, and write its tracks, animation and flows."""
    from edge_pred.offline.data.read import read_recording
    from edge_pred.offline.data.table import write_table
    from edge_pred.offline.evaluation import crowd_measures as measures
    from edge_pred.offline.evaluation.tables import series_table
    from edge_pred.offline.plots.crowd import crowd_animation, series_picture
    from edge_pred.offline.simulation import run
    from edge_pred.offline.simulation.rules import BODY_M, STEP_S

    if not tracks:
        options.warn_idle(["start"], "without TRACKS")
    elif not rate:
        options.warn_idle(["duration"], "without --rate")
    check_folder(out, *FILES)
    for path in (out / name for name in FILES):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another folder, or add --overwrite.")
    venues, reading = options.read_site(venue_file, reading)
    occupancy, reading = options.read_site_map(map_file, reading)
    if occupancy and occupancy.far_from(venues.centres, FAR_M):
        raise InputError(
            f"{map_file} is far from every venue. Are both in one frame, and in metres?"
        )
    recording = read_recording(tracks, reading) if tracks else None
    if recording is not None:
        options.warn_of_misfit(venues, recording.sightings.points)
    entrances = venues.centres[venues.of_type("entrance")]
    options.warn_of_misfit(occupancy, recording.sightings.points if recording else entrances)
    rates_s = options.numbers(rate or [], "--rate")
    scenario = run.Scenario(
        venues, recording, start, rates_s, duration, limit, seed, not uncorrected, occupancy
    )
    simulated = run.simulate(runtime.load(model, keep_s=0, repair_ids=False), scenario)

    crowd = simulated.tracks
    series = measures.over_time(crowd, venues, STEP_S)
    files = {
        out / ANIMATION: crowd_animation(crowd, venues, STEP_S, BODY_M, occupancy),
        out / SERIES: series.csv(venues),
        out / CHART: series_picture(series, venues),
    }
    write_table(out / TRACKS, crowd)
    note_table(out / TRACKS)
    write_together(files)
    typer.echo(series_table(series, venues))
    typer.echo(
        f"\n{len(crowd.ids) - simulated.inside:,} of {len(crowd.ids):,} people left, "
        f"in {crowd.stamps_s[-1]:g} s. Over all steps, "
        f"{measures.collision_rate(crowd):.3%} of the pairs of people collide, and "
        f"{simulated.wall_crossings:,} steps cross a wall."
    )
    if len(venues.of_type("bottleneck")) and not (venues.walls or occupancy):
        options.say(
            "warning: a bottleneck holds nobody back without walls, so these flows are too high. "
            f"Add its walls to {venue_file}, or give a --map."
        )
    if simulated.inside or simulated.outside:
        options.say(
            f"warning: at the --limit, {simulated.inside:,} people had not left, and "
            f"{simulated.outside:,} still waited for room in an entrance."
        )
    options.say(f"Wrote {', '.join(FILES)} in {out}")
