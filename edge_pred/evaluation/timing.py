"""Timing whole ticks at the robot's pace, since idle CPUs and GPUs answer slower than busy ones."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from edge_pred.core.files import write_whole
from edge_pred.core.forecast import Forecast
from edge_pred.core.settings import TICK_S, Tracking
from edge_pred.data.generated import generated_crowd, generated_venues
from edge_pred.device import machine
from edge_pred.runtime.onnxruntime_backend import default_threads
from edge_pred.runtime.predictor import Predictor

RESULT_FORMAT_VERSION = 1
DEADLINE_MS = TICK_S * 1e3
CROWD_SIZES = (1, 8, 10, 16, 32, 64, 128, 256)
HISTORY_TICKS = 30

Item = TypeVar("Item")


@dataclass(frozen=True)
class Latency:
    model: str
    preset: str | None
    backend: str  # every one that answered
    precision: str
    people: int
    ticks: int
    p50_ms: float
    p99_ms: float
    worst_ms: float
    late_ticks: int
    outside_network_p50_ms: float
    stage_p50_ms: dict[str, float]
    watts: float | None  # the board's mean, on a Jetson
    temperature_c: float | None
    more: dict[str, Any] = field(default_factory=dict)


class Stopwatch:
    """The time that each of a predictor's ticks took."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._on_jetson = machine.jetpack() is not None
        self._clear()

    def _clear(self) -> None:
        self._times_ms: list[dict[str, float]] = []
        self._answered: dict[tuple[str, str], None] = {}
        self._watts: list[float] = []

    def time(self, tick: Callable[[], Forecast]) -> Forecast:
        started_s = time.perf_counter()
        forecast = tick()
        whole_ms = (time.perf_counter() - started_s) * 1e3
        self._times_ms.append(forecast.stage_ms | {"whole": whole_ms})
        self._answered[forecast.backend, forecast.precision] = None
        if self._on_jetson and (watts := machine.watts()):
            self._watts.append(watts)
        return forecast

    def summary(self, people: int) -> Latency:
        """Of the ticks since the last summary."""
        stages_ms = {name: [tick[name] for tick in self._times_ms] for name in self._times_ms[0]}
        whole_ms = np.array(stages_ms.pop("whole"))
        p50_ms, p99_ms, worst_ms = np.percentile(whole_ms, [50, 99, 100]).round(3).tolist()
        backends, precisions = (
            "+".join(dict.fromkeys(part)) for part in zip(*self._answered, strict=True)
        )
        latency = Latency(
            model=self.predictor.manifest.model,
            preset=self.predictor.manifest.preset,
            backend=backends,
            precision=precisions,
            people=people,
            ticks=len(whole_ms),
            p50_ms=p50_ms,
            p99_ms=p99_ms,
            worst_ms=worst_ms,
            late_ticks=int((whole_ms > DEADLINE_MS).sum()),
            outside_network_p50_ms=round(float(np.median(whole_ms - stages_ms["network"])), 3),
            stage_p50_ms={name: round(float(np.median(ms)), 3) for name, ms in stages_ms.items()},
            watts=round(float(np.mean(self._watts)), 2) if self._watts else None,
            temperature_c=machine.temperature_c() if self._on_jetson else None,
        )
        self._clear()
        return latency

    def time_crowd(self, people: int, ticks: int) -> Latency:
        """From `observe` to world-frame paths, for exactly `people` with full histories.

        A model that takes venues is given sixteen, and has none afterwards.
        """
        crowd = generated_crowd(people, (HISTORY_TICKS + ticks - 1) * TICK_S)
        observations, predictor = list(crowd.observations()), self.predictor
        # People who have just left would stay in the forecast, and make the crowd larger.
        usual, predictor.tracking = predictor.tracking, Tracking(keep_s=0.0)
        predictor.reset()
        if predictor.manifest.sampling.venues:
            predictor.set_venues(generated_venues(people))
        for observation in observations[:HISTORY_TICKS]:
            predictor.observe(*observation)
        predictor.predict()
        for observation in paced(observations[HISTORY_TICKS:]):
            self.time(partial(predictor.step, *observation))
        predictor.tracking = usual
        predictor.set_venues(None)
        predictor.reset()
        return self.summary(people)


def paced(items: Iterable[Item]) -> Iterator[Item]:
    """One item a tick. A late tick delays the next, and is not made up for by a burst."""
    due_s = time.perf_counter()
    for item in items:
        due_s = max(due_s + TICK_S, time.perf_counter())
        time.sleep(max(due_s - time.perf_counter(), 0))
        yield item


def save_results(path: Path, rows: list[Latency], threads: int | None, **more: Any) -> None:
    results = {
        "format_version": RESULT_FORMAT_VERSION,
        "machine": machine.describe_machine() | {"threads": threads or default_threads()},
        "latency": [asdict(row) for row in rows],
        **more,
    }
    write_whole(path, (json.dumps(results, indent=1) + "\n").encode())
