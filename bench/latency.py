"""Measure this device, and write its file in bench/results. It takes under ten minutes."""

import argparse
import contextlib
import importlib.util
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edge_pred import EdgePredError, Predictor
from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    DEFAULT_MODEL,
    ExportedModel,
    shipped_models,
)
from edge_pred.compiler.cache import EngineFile, engine_folder
from edge_pred.compiler.toolchain import Toolchain
from edge_pred.core.settings import PRECISIONS, TICK_S
from edge_pred.data.generated import generated_crowd
from edge_pred.device import machine
from edge_pred.evaluation.protocol import score
from edge_pred.evaluation.tables import latency_table
from edge_pred.evaluation.timing import CROWD_SIZES, Latency, Stopwatch, save_results
from edge_pred.runtime.onnxruntime_backend import default_threads

PACED_BUDGET_S = 220
BASELINE_SIZES, SLOW_TICKS = (10, 32), 3
# A CPU only emulates FP16, so timing it there would say nothing.
CPU_PRECISIONS = ("fp32", "int8")
SPAWN = multiprocessing.get_context("spawn")


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that memory and load time are those of a fresh program."""
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


def cases() -> list[tuple[str, str, str]]:
    found = [(CONSTANT_VELOCITY, "auto", "auto")]
    for model in set(shipped_models()) - {CONSTANT_VELOCITY}:
        found += [(model, "onnxruntime", precision) for precision in CPU_PRECISIONS]
        for precision in PRECISIONS:
            try:
                Predictor.load(model, "tensorrt", precision).close()
                found.append((model, "tensorrt", precision))
            except EdgePredError as error:
                if model == DEFAULT_MODEL and precision == "fp16":
                    print(f"Skipping TensorRT: {error}", flush=True)
    return sorted(found)


def measure(case: tuple[str, str, str], ticks: int, threads: int, tracks: Path) -> list[Latency]:
    started_s = time.perf_counter()
    predictor = Predictor.load(*case, threads=threads, gpu_deadline_s=10)
    more: dict[str, Any] = {"load_s": round(time.perf_counter() - started_s, 3)}
    rows = [Stopwatch(predictor).time_crowd(people, ticks) for people in CROWD_SIZES]
    more["peak_mb"] = machine.resident_mb("VmHWM")
    if tracks.exists():
        from edge_pred.data.read import read_recordings

        recordings, more["scored_on"] = read_recordings([tracks]), "/".join(tracks.parts[-2:])
    else:
        recordings, more["scored_on"] = [generated_crowd(16, 30.0)], "a generated crowd"
    found = asdict(score(predictor, recordings)["all"])
    more |= {name: round(value, 4) for name, value in found.items() if name.endswith("de_m")}
    return [replace(row, more=more) for row in rows]


def hog(backend: str, ready: Any, stop: Any) -> None:
    """A stand-in for the robot's detector: the same processor, as busy as it can be."""
    predictor = Predictor.load(backend=backend, threads=os.cpu_count(), gpu_deadline_s=10)
    predictor.observe(*next(generated_crowd(128, TICK_S).observations()))
    ready.set()
    while not stop.is_set():
        predictor.predict()


def contended(ticks: int, threads: int) -> list[Latency]:
    predictor, ready, stop = Predictor.load(threads=threads), SPAWN.Event(), SPAWN.Event()
    other = SPAWN.Process(target=hog, args=(predictor.backend, ready, stop), daemon=True)
    other.start()
    try:
        if not ready.wait(60):
            raise RuntimeError("the second process did not start")
        rows = [Stopwatch(predictor).time_crowd(people, ticks) for people in BASELINE_SIZES]
    finally:
        stop.set()
        other.join()
    return [replace(row, more={"contended": True}) for row in rows]


def baselines(model: str, threads: int) -> tuple[list[Latency], list[dict[str, Any]]]:
    """Both presets in eager PyTorch, and the paper preset compiled, with random weights."""
    import torch
    from eager import eager_predictor

    from edge_pred.training.checkpoint import Checkpoint
    from edge_pred.training.export import export

    torch.set_num_threads(threads)
    device, rows, graphs = "cuda" if torch.cuda.is_available() else "cpu", [], []
    with tempfile.TemporaryDirectory() as folder:
        export(Checkpoint.untrained(model, "paper"), Path(folder))
        for exported in (ExportedModel.open(model), ExportedModel.open(folder)):
            manifest, network = exported.manifest, Checkpoint.open(exported.folder).network
            weights = sum(weight.numel() for weight in network.parameters())
            graphs.append({"model": model, "preset": manifest.preset, "weights": weights})
            graphs[-1] |= {"flops_per_person": manifest.flops_per_person, "paths": manifest.paths}
            slow = manifest.preset == "paper" and device == "cpu"
            predictors = [eager_predictor(network, manifest, device, 4 if slow else 32)]
            if manifest.preset == "paper":
                predictors.append(compiled(exported, threads))
            for predictor in predictors:
                ticks = SLOW_TICKS if slow else 20
                rows += [Stopwatch(predictor).time_crowd(size, ticks) for size in BASELINE_SIZES]
    return rows, graphs


def compiled(model: ExportedModel, threads: int) -> Predictor:
    """On a GPU, FP16 engines for the timed sizes. They are cached, since they are slow to build."""
    from edge_pred.compiler.build import build_engine

    with contextlib.suppress(EdgePredError):
        toolchain, tag = Toolchain.for_target(None)
        for batch in (16, 32) if toolchain.runs_here(tag) else ():
            file = EngineFile(engine_folder(), model, "fp16", batch, tag)
            if not file.is_current("tensorrt"):
                build_engine(toolchain, file)
    return Predictor.load(model, threads=threads, gpu_deadline_s=10)


def announced(items: list[Any]) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        print(f"{number} of {len(items)}: {item}", flush=True)
        yield item


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=Path, default=Path("data/jrdb-tracks/test"))
    parser.add_argument("--ticks", type=int, help="for each row; by default, what the time allows")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    threads, started_s = arguments.threads, time.perf_counter()

    found = in_own_process(cases)
    ticks = arguments.ticks or int(PACED_BUDGET_S / TICK_S / len(found) / len(CROWD_SIZES))
    rows, graphs = [], []
    for case in announced(found):
        rows += in_own_process(measure, case, ticks, threads, arguments.tracks)
    rows += in_own_process(contended, max(ticks, 50), threads)
    if all(importlib.util.find_spec(package) for package in ("torch", "onnxscript")):
        for model in announced(sorted({case[0] for case in found} - {CONSTANT_VELOCITY})):
            more_rows, more_graphs = in_own_process(baselines, model, threads)
            rows, graphs = rows + more_rows, graphs + more_graphs
    else:
        print("Skipping the paper presets and eager PyTorch: the extra `train` is not installed.")
    print(latency_table(rows))

    facts = machine.describe_machine()
    device = facts["board"] or facts["gpu"] or f"{facts['cpu']}, {facts['cores']} cores"
    device += f", {facts['power_mode']}" if facts["power_mode"] else ""
    name = re.sub(r"\W+", "-", device.lower()).strip("-")
    path = arguments.out or Path(__file__).parent / "results" / f"{name}.json"
    save_results(path, rows, threads, device=device, graphs=graphs)
    print(f"\nWrote {path} after {time.perf_counter() - started_s:.0f} s")


if __name__ == "__main__":
    main()
