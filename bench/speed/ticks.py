"""What a robot calls ten times a second, with the default model and a full memory."""

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from bench.accuracy.walls import garage
from bench.figures import Measure, Row
from bench.sites import JRDB, recordings
from bench.speed.timing import MEDIAN, Turns, all_paced, full_memory, ms_of, paced
from edge_pred import Forecast, Predictor, View
from edge_pred.artifacts.manifest import VENUE_GRAPH
from edge_pred.core.settings import TICK_S
from edge_pred.core.transforms import NOWHERE, Pose, as_xy
from edge_pred.offline.data.generated import generated_crowd, generated_venues
from edge_pred.offline.driving.indoors.building import CAMERA
from edge_pred.offline.driving.indoors.ward import Ward
from edge_pred.offline.simulation.crowd import Simulation
from edge_pred.offline.simulation.routes import EXIT
from edge_pred.planning.cost_grid import GridSettings, cost_grid
from edge_pred.venues.venues import Venue, Venues

# By then the histories are full, and past forecasts are being scored.
WARM_TICKS = 50
PEOPLE, PLANS, LARGE_CROWD_TICKS = 32, 2000, 20
GROWTH = Measure("times as long", ".1f", share=0.2)
IDLE = Measure("of a core", ".1%", margin=0.01)

# What `observe` is given in one tick.
Frames = Sequence[tuple]


def ticking(predictor: Predictor, ticks: Iterable[Frames], timed_every: int = 1) -> Turns:
    """`step`, and then `radius`. A timed tick begins its turn, so that it follows the pause."""
    timed_ms = None
    for number, frames in enumerate(ticks):
        started_s = time.perf_counter()
        for frame in frames[:-1]:
            predictor.observe(*frame)
        forecast = predictor.step(*frames[-1])
        forecast.radius(0.9)
        if number >= WARM_TICKS and number % timed_every == 0:
            timed_ms = (time.perf_counter() - started_s) * 1e3, forecast.stage_ms["network"]
        if timed_ms and (number + 1) % timed_every == 0:
            yield timed_ms


def crowd(people: int, count: int) -> Iterator[Frames]:
    return ([one] for one in generated_crowd(people, (WARM_TICKS + count) * TICK_S).observations())


def with_full_memory() -> Predictor:
    return Predictor.load(memory=full_memory())


def on_jrdb(data: Path, count: int) -> Turns:
    """The test sequences in a row, with one or two frames a tick. The timed ticks span them all."""
    frames, start_s = [], 0.0
    for number, recording in enumerate(recordings(data, JRDB)):
        for stamp_s, ids, xy, _ in recording.observations():
            since_s = stamp_s - recording.stamps_s[0]
            frames.append((start_s + since_s, [f"{number}-{one}" for one in ids], xy))
        start_s = frames[-1][0] + recording.interval_s
    ticks = [list(own) for _, own in groupby(frames, lambda one: (one[0] + 1e-6) // TICK_S)]
    # An odd stride meets the memory's upkeep as often as a robot does.
    stride = max((len(ticks) - WARM_TICKS) // (count + 2) - 1, 0) | 1
    yield from ticking(with_full_memory(), ticks, stride)


def in_garage(data: Path, count: int, has_map: bool, view: View | None = None) -> Turns:
    """Stretches of real walks in a cluttered room, laid over each other, round a robot."""
    scene, walls = garage(data)
    table, span = scene.sightings, WARM_TICKS + count + 1
    whole = (table.tracks[span:] == table.tracks[:-span]) & (
        table.stamps_s[span:] - table.stamps_s[:-span] < 1.02 * TICK_S * span
    )
    firsts = np.random.default_rng(0).choice(np.flatnonzero(whole), PEOPLE, replace=False)
    middle_m = complex(table.points[firsts].mean())
    robot, ids = Pose(middle_m.real, middle_m.imag, 0.0), range(PEOPLE)
    ticks = [
        [(n * TICK_S, ids, as_xy(table.points[firsts + n] - middle_m), robot)] for n in range(span)
    ]
    predictor = Predictor.load(memory=full_memory(), map=walls if has_map else None, view=view)
    yield from ticking(predictor, ticks)


def ticks(options: Namespace) -> Iterator[Row]:
    count = options.ticks
    for people in (1, PEOPLE, 128):
        yield (
            f"a crowd of {people}",
            paced(ticking(with_full_memory(), crowd(people, count)), count),
        )
    with_venues = Predictor.load(VENUE_GRAPH, venues=generated_venues(128))
    cases = {
        "JRDB's tracks": on_jrdb(options.data, count),
        f"{PEOPLE} people in a garage": in_garage(options.data, count, has_map=False),
        "that, with its map": in_garage(options.data, count, has_map=True),
        "that, with a view too": in_garage(options.data, count, has_map=True, view=CAMERA),
        f"{VENUE_GRAPH}, 128 people and 16 venues": ticking(with_venues, crowd(128, count)),
    }
    yield from all_paced(cases, count)


def forecasts(count: int, scale: float = 1.0, among_walls: bool = False) -> Iterator[Forecast]:
    predictor, walks = with_full_memory(), generated_crowd(PEOPLE, (WARM_TICKS + count) * TICK_S)
    if among_walls:
        predictor = Predictor.load(memory=full_memory(), map=Ward(1).layout.map, view=CAMERA)
    for number, (stamp_s, ids, xy, _) in enumerate(walks.in_fixed_frame().observations()):
        forecast = predictor.step(stamp_s, ids, xy * scale, NOWHERE)
        if number >= WARM_TICKS:
            yield forecast


def planning(options: Namespace) -> Iterator[Row]:
    rng, count, times_s = np.random.default_rng(0), options.ticks, next(forecasts(0)).times_s
    shape = (PLANS, len(times_s))
    turns_rad = rng.normal(0, 0.8, (PLANS, 1)) * times_s + rng.normal(0, 0.1, shape).cumsum(1)
    steps_m = rng.uniform(0.2, 1, (PLANS, 1)) * times_s[0] * np.exp(1j * turns_rad)
    rollouts, scattered = as_xy(steps_m.cumsum(1)), rng.uniform(-10, 10, (*shape, 2))

    def risks(plans: np.ndarray, scale: float = 1.0) -> Turns:
        return ((ms_of(one.risk, plans, times_s), 0) for one in forecasts(count, scale))

    robot, settings = Pose(0.0, 0.0, 0.0), GridSettings()
    cases = {
        "risk of rollouts, a person in 14 m²": risks(rollouts),
        "risk of rollouts, a person in 2 m²": risks(rollouts, 0.38),
        "risk of points all over the crowd": risks(scattered),
        "unseen_risk of rollouts, among walls": (
            (ms_of(one.unseen_risk, rollouts, times_s), 0) for one in forecasts(count, 1, True)
        ),
        "the grid": ((ms_of(cost_grid, one, robot, settings), 0) for one in forecasts(count)),
    }
    yield from all_paced(cases, count)
    before_s = time.process_time()
    time.sleep(1)
    yield "threads that spin afterwards", {IDLE: time.process_time() - before_s}


def simulating(people: int) -> Turns:
    """A square crowd of one person a square metre walks down a hall, which none has left yet."""
    side_m, rng = people**0.5, np.random.default_rng(0)
    points = side_m * (rng.uniform(-0.5, 0.5, people) + 1j * rng.uniform(-0.5, 0.5, people))
    walls = [[-side_m + y_m, 1000 + y_m] for y_m in (0.55j * side_m, -0.55j * side_m)]
    venues = Venues.of([*list(generated_venues(people))[2:6], Venue("exit", 1000, 2)], walls)
    simulation = Simulation(Predictor.load(VENUE_GRAPH, keep_s=0, repair_ids=False), venues)
    simulation.add(points[:, None], np.zeros(people, int), np.full(people, EXIT))
    for _ in range(10):
        simulation.step()
    while len(simulation.walkers.numbers) == people:
        yield ms_of(simulation.step), 0


def growth(_: Namespace) -> Iterator[Row]:
    count = LARGE_CROWD_TICKS
    kinds = {
        "a tick": (lambda people: ticking(with_full_memory(), crowd(people, count)), 1000),
        "a simulation step": (simulating, 100),
    }
    for name, (turns, people) in kinds.items():
        few, many = (paced(turns(size), count) for size in (people, 10 * people))
        yield f"{name} for {people:,}", few
        yield f"{name} for {10 * people:,}", many
        yield f"{name} for ten times the people", {GROWTH: many[MEDIAN] / few[MEDIAN]}
