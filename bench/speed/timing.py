"""Times as ratios to a fixed workload of the same run, which hold on another machine too."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from bench.figures import Measure, Row
from edge_pred.core.settings import KEYFRAME_S, TICK_S
from edge_pred.core.transforms import Pose
from edge_pred.memory.cells import CELL_M, MAX_CELLS, SLOTS
from edge_pred.memory.file import StoredMemory, write_memory
from edge_pred.memory.pieces import BEFORE, SAMPLES, Pieces

MEDIAN = Measure("median, ms", ",.2f")
REFERENCES = Measure("references", ",.2f", share=0.3)
# The memory's upkeep falls in every fourth tick, which a median would hide.
MEAN_REFERENCES = Measure("mean, in references", ",.2f", share=0.4)
OUTSIDE = Measure("outside the network, ms", ".2f")
OUTSIDE_REFERENCES = REFERENCES._replace(title="outside the network, in references")
CELLS_ACROSS = 45

# Each turn gives its milliseconds, and how many of them were the network's.
Turns = Iterator[tuple[float, float]]

_values = np.random.default_rng(0).random((64, 64), np.float32)
_folder = tempfile.TemporaryDirectory()


def reference_ms() -> float:
    """Python, small array operations and matrix products, as a tick has. Never change it."""
    started_s = time.perf_counter()
    for row in _values:
        np.abs(row[row.argsort()] - row).sum()
        np.tanh(_values @ _values)
        sum(value * value for value in row.tolist())
    return (time.perf_counter() - started_s) * 1e3


def ms_of(call: Callable[..., object], *arguments: object) -> float:
    started_s = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started_s) * 1e3


def paced(turns: Turns, count: int) -> dict[Measure, float]:
    """At 10 Hz, with the reference in between. The first turn may warm up, and is not timed."""
    next(turns)
    found_ms = []
    for _ in range(count):
        time.sleep(TICK_S / 2)
        unit_ms = reference_ms()
        time.sleep(TICK_S / 2)
        found_ms.append((unit_ms, *next(turns)))
    units_ms, whole_ms, network_ms = np.array(found_ms).T
    unit_ms, outside_ms = np.median(units_ms), np.median(whole_ms - network_ms)
    row = {MEDIAN: np.median(whole_ms), Measure("worst", ".2f"): whole_ms.max()}
    row |= {REFERENCES: row[MEDIAN] / unit_ms, MEAN_REFERENCES: whole_ms.mean() / units_ms.mean()}
    if network_ms.any():
        row |= {OUTSIDE: outside_ms, OUTSIDE_REFERENCES: outside_ms / unit_ms}
    return row


def all_paced(cases: Mapping[str, Turns], count: int) -> Iterator[Row]:
    return ((name, paced(turns, count)) for name, turns in cases.items())


def job(call: Callable[[], object], repeats: int = 1) -> dict[Measure, float]:
    """For work that runs flat out, as the reference then does before and after it."""
    units_ms, took_ms = [reference_ms() for _ in range(100)], []
    for _ in range(repeats):
        took_ms.append(ms_of(call))
        units_ms += [reference_ms() for _ in range(100)]
    return {MEDIAN: np.median(took_ms), REFERENCES: np.median(took_ms) / np.median(units_ms)}


@cache
def full_memory() -> Path:
    """Every cell full, with no reserve. It lies round the origin, where generated crowds are."""
    rng, rows = np.random.default_rng(0), np.arange(MAX_CELLS * SLOTS)
    x, y = np.divmod(rows // SLOTS, CELLS_ACROSS) + rng.random((2, len(rows)))
    velocities_m_s = 1.3 * np.exp(2j * np.pi * rng.random(len(rows)))
    offsets_m = velocities_m_s[:, None] * (np.arange(SAMPLES) - BEFORE) * KEYFRAME_S
    traversals = rng.permutation(rows).astype(np.uint32) * 5
    pieces = Pieces((x + 1j * y) * CELL_M, velocities_m_s, offsets_m, rows, traversals)
    corner_m, path = -CELLS_ACROSS * CELL_M / 2, Path(_folder.name, "full.memory")
    write_memory(path, StoredMemory("map", Pose(corner_m, corner_m, 0.0), pieces))
    return path
