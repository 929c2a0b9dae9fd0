"""`edge-pred drive`."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.cli import options
from edge_pred.cli.guard import check_folder
from edge_pred.cli.parsing import refuse_idle
from edge_pred.cli.site import MemoryFile, SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_together
from edge_pred.offline.driving.robot import Robot
from edge_pred.unseen.view import View

FILES = ("drive.md", "drive.json", "drive.png", "drive.gif")
GENERATED_PEOPLE, GENERATED_S = 24, 300.0
MAX_DRIVES, MAX_NOISE_M, MAX_LAG_S, MAX_RANGE_M = 5000, 0.5, 0.5, 100.0


def drive(
    runtime: options.Runtime,
    reading: options.Reading,
    tracks: Annotated[
        list[Path] | None,
        typer.Argument(help="Recordings, or folders of them. By default a generated crowd."),
    ] = None,
    model: options.Model = DEFAULT_MODEL,
    memory_file: MemoryFile = None,
    map_file: options.MapFile = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("edge-pred-drive"),
    drives: Annotated[int, typer.Option(min=1, max=MAX_DRIVES, help="How many.")] = 60,
    react: Annotated[bool, typer.Option("--react", help="People give way to the robot.")] = False,
    noise: Annotated[
        float | None,
        typer.Option(help="For labels: see them through a 10 Hz tracker with this noise, in m."),
    ] = None,
    robot_radius: Annotated[float, typer.Option(help="In metres.")] = Robot().radius_m,
    robot_speed: Annotated[float, typer.Option(help="The top speed, in m/s.")] = Robot().speed_m_s,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the drives.")] = 0,
    show: Annotated[int | None, typer.Option(min=1, help="The drive to animate, from 1.")] = None,
    empty_memory: Annotated[
        bool, typer.Option("--empty-memory", help="Start each drive with nothing learned before.")
    ] = False,
    ward: Annotated[
        int | None, typer.Option(min=0, help="Drive through the generated ward of this number.")
    ] = None,
    own_route: Annotated[
        bool, typer.Option("--own-route", help="With a map: go where the recorded robot went.")
    ] = False,
    view_range: Annotated[float, typer.Option(help="Among walls: how far it sees, in m.")] = 10.0,
    view_fov: Annotated[float, typer.Option(help="Its field of view, in degrees.")] = 110.0,
    view_yaw: Annotated[float, typer.Option(help="The view's middle, in degrees left.")] = 0.0,
    lag: Annotated[float, typer.Option(help="Among walls: the tracker's lag, in s.")] = 0.2,
) -> None:
    """Drive a simulated robot through recordings with each kind of cost, and count collisions."""
    from edge_pred.offline.data.generated import generated_crowd
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.soundness import require_sound
    from edge_pred.offline.driving.costs import ARMS, ARMS_AMONG_WALLS, PRESENT
    from edge_pred.offline.driving.crossings import Crossing, hard_crossings
    from edge_pred.offline.driving.experience import experienced_scenes
    from edge_pred.offline.driving.film import film, telling_drive
    from edge_pred.offline.driving.indoors.building import Building
    from edge_pred.offline.driving.indoors.routing import FreeRoutes, OwnRoutes, Router
    from edge_pred.offline.driving.indoors.ward import NOISE_M, Ward
    from edge_pred.offline.driving.planner import TIMES_S
    from edge_pred.offline.driving.scene import Scene
    from edge_pred.offline.driving.trial import Trial
    from edge_pred.offline.plots.driving import side_by_side, trade_off_picture

    check_folder(out, *FILES)
    robot = Robot(robot_radius, robot_speed)
    options.require_within("--noise", noise, 0, MAX_NOISE_M, "m")
    options.require_within("--view-range", view_range, 1, MAX_RANGE_M, "m")
    options.require_within("--view-fov", view_fov, 10, 360, "degrees")
    options.require_within("--view-yaw", view_yaw, -180, 180, "degrees")
    options.require_within("--lag", lag, 0, MAX_LAG_S, "s")
    view, lag = View(view_range, math.radians(view_fov), math.radians(view_yaw)), round(lag, 1)
    if ward is not None and (tracks or memory_file or map_file):
        raise InputError(
            "--ward has its own people and walls, so it takes no TRACKS, --memory or --map"
        )
    if not map_file:
        refuse_idle(["own_route"], "without --map")
    if not map_file and ward is None:
        refuse_idle(["view_range", "view_fov", "view_yaw", "lag"], "without --map or --ward")
    if empty_memory and memory_file:
        raise InputError("--empty-memory and --memory contradict each other. Give one of them")
    if react:
        import_module("edge_pred.offline.driving.reacting")
    if (memory_file or map_file) and not tracks:
        raise InputError("--memory and --map describe a site, so they need TRACKS recorded there")
    site = SiteFiles.read(reading, None, memory_file, map_file)
    if ward is None:
        crossings = []
        recordings = (
            read_recordings(tracks, site.reading)
            if tracks
            else [generated_crowd(GENERATED_PEOPLE, GENERATED_S)]
        )
    else:
        generated, noise = Ward(ward, view, lag), NOISE_M if noise is None else noise
        crossings = generated.crossings(drives, robot, seed)
        recordings, site = [crossings[0].recording], replace(site, map=generated.building.map)

    predictor = runtime.load(
        model, memory=site.memory, map=site.map, view=view if site.map else None
    )
    site.warn_if_far(recordings)
    learned_from = site.warn_if_learned(recordings)
    sampling = predictor.manifest.sampling
    if (horizon_s := sampling.future_offsets_s[-1]) < TIMES_S[-1] - 1e-6:
        raise InputError(
            f"the planner looks {TIMES_S[-1]:g} s ahead, and {model} only {horizon_s:g} s"
        )
    require_sound(recordings, sampling)
    if not crossings:
        router: Router | None = None
        if site.map:
            building = Building(site.map, view, lag)
            router = (
                OwnRoutes(building, robot, recordings) if own_route else FreeRoutes(building, robot)
            )
        crossings = hard_crossings(recordings, drives, robot, seed, router)
    if len(crossings) < drives:
        options.say(
            f"The {'site' if site.map else 'crowd'} leaves room for only {len(crossings)} drives."
        )
    if show and show > len(crossings):
        raise InputError(f"--show is {show}, but there are {len(crossings)} drives")

    def scenes(chosen: Sequence[Crossing]) -> Iterator[tuple[int, Scene]]:
        if empty_memory:
            return enumerate(Scene.of(one, noise) for one in chosen)
        return experienced_scenes(chosen, noise, predictor, site.memory, crossings)

    shown = tqdm(scenes(crossings), "Driving", len(crossings), disable=None, leave=False)
    trial = Trial.run(shown, ARMS_AMONG_WALLS if site.map else ARMS, robot, predictor, react)
    typer.echo(report := trial.report())
    number = show or telling_drive(trial) + 1
    _, scene = next(scenes([crossings[number - 1]]))
    titles = {"Without forecasts": PRESENT, "With edge-pred": trial.ours}
    films = {title: film(trial, scene, name, predictor) for title, name in titles.items()}
    stored = trial.as_json() | {"model": predictor.manifest.model, "noise_m": noise, "seed": seed}
    stored |= site.as_json(learned_from)
    chosen = {"ward": ward, "own_route": own_route or None, "empty_memory": empty_memory or None}
    stored |= {name: value for name, value in chosen.items() if value is not None}
    contents = (
        f"{report}\n".encode(),
        f"{json.dumps(stored)}\n".encode(),
        trade_off_picture(trial),
        side_by_side(films, scene.crossing, robot),
    )
    write_together({out / name: content for name, content in zip(FILES, contents, strict=True)})
    options.say(f"Wrote {', '.join(FILES)} in {out}. The animation is of drive {number}.")
