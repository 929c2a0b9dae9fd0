"""`edge-pred predict`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL, VENUE_GRAPH, ExportedModel, Manifest
from edge_pred.cli import options
from edge_pred.cli.parsing import refuse_idle
from edge_pred.cli.site import MemoryFile, SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable
from edge_pred.offline.data.bag_files import is_bag
from edge_pred.site_files import usable_venues


def predict(
    runtime: options.Runtime,
    reading: options.Reading,
    viewing: options.Viewing,
    tracks: Annotated[Path, typer.Argument(help="A recording.")],
    out: Annotated[
        Path,
        typer.Option(help="A CSV file, or FILE.mcap for the node's topics with TF and the map."),
    ],
    model: Annotated[
        str | None, typer.Option(help=f"A shipped model or a folder. By default {DEFAULT_MODEL}.")
    ] = None,
    venue_file: options.VenueFile = None,
    memory_file: MemoryFile = None,
    map_file: options.MapFile = None,
    modes: Annotated[int, typer.Option(min=1, help="How many paths to write a person.")] = 1,
    radius_probability: Annotated[
        float | None,
        typer.Option(help="Add the column radius_m, which holds a person this often, as in 0.9."),
    ] = None,
    start: Annotated[
        float | None, typer.Option(min=0, help="For an MCAP file: seconds to leave out.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="For an MCAP file: how long a stretch to write.")
    ] = None,
) -> None:
    """Replay a recording at 10 Hz, and write every tick's forecasts."""
    from edge_pred.offline.data.read import read_recording
    from edge_pred.offline.data.replay import Schedule
    from edge_pred.offline.data.soundness import require_sound, told_of_degraded
    from edge_pred.offline.evaluation.forecast_table import write_forecasts
    from edge_pred.offline.evaluation.protocol import replayed_forecasts

    check_writable(out)
    if is_mcap := out.suffix.lower() == ".mcap":
        from edge_pred.cli.replay import node_parameters, write_replay

        if is_bag(tracks) and out.resolve().parent == tracks.resolve():
            raise InputError(f"{out} would become part of the bag. Choose another folder.")
        options.warn_idle(["modes"], "on an MCAP file, which has every path")
        parameters = node_parameters(reading, viewing.view, memory_file, radius_probability)
        radius_probability = parameters.radius_probability
    else:
        refuse_idle(["start", "seconds"], "on a CSV file")
        options.warn_idle(vars(viewing), "on a CSV file")
    site = SiteFiles.read(reading, venue_file, memory_file, map_file)
    model = model or (VENUE_GRAPH if venue_file else DEFAULT_MODEL)
    exported = ExportedModel.open(model)
    if radius_probability is not None:
        check_radius_probability(radius_probability, exported.manifest)
    recording = read_recording(tracks, site.reading)
    if recording.robot_poses is None and recording.frame is None:
        options.say("The recording has no robot pose, so its frame is taken to stand still.")
    if is_mcap:
        predictor = runtime.load(exported, memory=site.memory, view=parameters.view)
        usable_venues(site.venues, predictor.manifest)
        site.warn_if_far([recording])
        site.warn_if_learned([recording])
        write_replay(out, recording, reading, site, predictor, parameters, (start, seconds))
        return
    predictor = runtime.load(exported, venues=site.venues, memory=site.memory, map=site.map)
    # The predictor itself warns of venues and maps that do not fit.
    replace(site, venues=None, map=None).warn_if_far([recording])
    site.warn_if_learned([recording])
    if modes > predictor.manifest.paths:
        raise InputError(f"--modes is {modes}, but {model} gives {predictor.manifest.paths}")
    require_sound([recording], predictor.manifest.sampling)
    schedule = Schedule.ticks(recording.stamps_s, predictor.tracking.keep_s)
    forecasts = replayed_forecasts(predictor, recording.whole_observations(), schedule)
    forecasts = told_of_degraded(forecasts, options.say)
    progress = tqdm(forecasts, total=len(schedule.stops_s), unit=" ticks", disable=None)
    rows = write_forecasts(out, progress, modes, radius_probability)
    options.say_counts(predictor)
    options.say(f"Wrote {rows:,} rows to {out}")


def check_radius_probability(probability: float, manifest: Manifest) -> None:
    if manifest.radii is None:
        raise InputError(
            f"--radius-probability needs radii, and this {manifest.model} has none. "
            "`edge-pred train` fits them."
        )
    highest = manifest.radii.levels[-1]
    if not 0 < probability <= highest:
        raise InputError(
            f"--radius-probability must be above 0 and at most {highest:g}, the highest that the "
            f"model's radii were fitted for, as in 0.9; not {probability:g}"
        )
