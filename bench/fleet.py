"""What a fleet's merged memory is worth, how soon a robot has that gain, and what a merge takes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from bench.accuracy.atc import FIRST_MINUTES_S, hour
from bench.accuracy.measures import errors
from bench.accuracy.memory import learned
from bench.figures import Measure, Row, run
from bench.speed.timing import full_memory
from edge_pred import Predictor
from edge_pred.core.transforms import Pose, as_points
from edge_pred.memory.file import StoredMemory, read_memory, write_memory
from edge_pred.offline.evaluation.protocol import score, scored_forecasts
from edge_pred.site.fleet import Source, merged

ROBOTS, FULL_FILES = 3, 30
# A robot is started this often in the second hour, and scored for as long as the last span ends.
STARTS, SPANS_S = 30, ((0, 2), (2, 5), (5, 10), (10, 20))
HORIZON_S = 5
CPU, WALL = Measure("CPU, s", ".0f", share=0.5), Measure("wall time, s", ".0f")
PEAK = Measure("peak memory, MB", ",.0f", share=0.2)


@cache
def robots(data: Path) -> list[StoredMemory]:
    """Each has seen its own share of the first hour's people."""
    first = hour(data, 14)
    return [learned(None, first[first.tracks % ROBOTS == robot]) for robot in range(ROBOTS)]


@cache
def fleet_memory(data: Path) -> StoredMemory:
    sources = [Source.of(f"robot {at}", one) for at, one in enumerate(robots(data))]
    fleet = merged(sources)
    np.testing.assert_equal(merged(sources[::-1]), fleet, "the order has changed the merge")
    return fleet


def merging(options: argparse.Namespace) -> Iterator[Row]:
    later = hour(options.data, 15)
    memories = {"No file": None}
    memories |= {f"Robot {at + 1} alone": one for at, one in enumerate(robots(options.data))}
    memories["The three, merged"] = fleet_memory(options.data)
    memories["One memory of everyone"] = learned(None, hour(options.data, 14))
    for name, memory in memories.items():
        found = score(Predictor.load(memory=memory), [later[later.stamps_s < FIRST_MINUTES_S]])
        yield name, errors(found["all"])


def starting(options: argparse.Namespace) -> Iterator[Row]:
    later, length_s = hour(options.data, 15), SPANS_S[-1][1] + HORIZON_S
    starts_s = np.linspace(0, later.stamps_s.max() - length_s, STARTS)
    clips = [later[(later.stamps_s >= one) & (later.stamps_s < one + length_s)] for one in starts_s]
    for name, memory in (("No file", None), ("The fleet's file", fleet_memory(options.data))):
        since_s, errors_m = [], []
        for clip, forecast, rows, due in scored_forecasts(Predictor.load(memory=memory), clips):
            errors_m += [*np.abs(as_points(forecast.paths[rows, 0]) - due.future_world).mean(1)]
            since_s += [forecast.stamp_s - clip.stamps_s.min()] * len(rows)
        means_m = {
            Measure(f"{low} to {high} s", ".3f", share=0.01): np.mean(
                errors_m, where=np.digitize(since_s, [low, high]) == 1
            )
            for low, high in SPANS_S
        }
        yield name, means_m


def full_files(_: argparse.Namespace) -> Iterator[Row]:
    """They cover one floor, each in a grid of its own, and have no piece in common."""
    rng, full = np.random.default_rng(0), read_memory(full_memory())
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"robot-{number}.memory") for number in range(FULL_FILES)]
        for file in files:
            turns = np.exp(2j * np.pi * rng.random(len(full.pieces.points))).astype(np.complex64)
            pieces = full.pieces._replace(
                velocities_m_s=full.pieces.velocities_m_s * turns,
                offsets_m=full.pieces.offsets_m * turns[:, None],
            )
            grid = Pose(*(np.add(full.grid_in_site, rng.uniform(-1, 1, 3) * [2, 2, 0.02])).tolist())
            write_memory(file, StoredMemory("map", grid, pieces))
        yield "Thirty full files", _learn(files, Path(folder, "fleet.memory"))


def _learn(files: list[Path], out: Path) -> dict[Measure, float]:
    started_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "edge_pred", "learn", *files, "--out", out])
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit("error: the merge has failed")
    wall_s = time.perf_counter() - started_s
    return {CPU: used.ru_utime + used.ru_stime, WALL: wall_s, PEAK: used.ru_maxrss / 1024}


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.fleet", description=__doc__)
    run("fleet", parser, {"merge": merging, "start": starting, "full": full_files})
