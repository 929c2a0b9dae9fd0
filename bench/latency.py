"""Measure this device, and write its file in bench/results. It takes under ten minutes."""

import argparse
import importlib.util
import inspect
import json
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from edge_pred import EdgePredError, Predictor
from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    ExportedModel,
    shipped_networks,
)
from edge_pred.backends.compiler.cache import engine_folder
from edge_pred.backends.compiler.toolchain import Toolchain
from edge_pred.backends.device import machine
from edge_pred.backends.device.driver import Driver
from edge_pred.backends.onnxruntime_backend import default_threads
from edge_pred.core.settings import BATCH_SIZES, PRECISIONS, TICK_S
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.evaluation.protocol import score
from edge_pred.offline.evaluation.tables import latency_table
from edge_pred.offline.evaluation.timing import CROWD_SIZES, Latency, save_results, time_crowd

RESULTS = Path(__file__).resolve().parent / "results"
# Where a result goes that must not replace a fuller one. Git ignores it.
SPARE_RESULTS = RESULTS.parents[1] / "runs" / "results"
GENERATED = "a generated crowd"
PACED_BUDGET_S, MOST_TICKS = 220, 50
BASELINE_SIZES, BASELINE_TICKS, SLOW_TICKS = (10, 32), 20, 3
GPU_BASELINE_SIZES = (*BASELINE_SIZES, 128)
TORCH_ON_GPU = "pytorch-cuda"
# A CPU only emulates FP16, so timing it there would say nothing.
CPU_PRECISIONS = ("fp32", "int8")
SPAWN = multiprocessing.get_context("spawn")


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that memory and load time are those of a fresh program."""
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


def cases(models: Sequence[str]) -> list[tuple[str, str, str]]:
    found = [(CONSTANT_VELOCITY, "auto", "auto")]
    refusals: dict[str, str] = {}
    for model in set(models) - {CONSTANT_VELOCITY}:
        found += [(model, "onnxruntime", precision) for precision in CPU_PRECISIONS]
        for precision in PRECISIONS:
            try:
                Predictor.load(model, "tensorrt", precision).close()
                found.append((model, "tensorrt", precision))
            except EdgePredError as error:
                refusals.setdefault(str(error), f"{model} in {precision}")
    for reason, first in refusals.items():
        print(f"Skipping TensorRT, first for {first}: {reason}", flush=True)
    return sorted(found)


def measure(case: tuple[str, str, str], ticks: int, threads: int, tracks: Path) -> list[Latency]:
    started_s = time.perf_counter()
    predictor = Predictor.load(*case, threads=threads, gpu_deadline_s=10)
    more: dict[str, Any] = {"load_s": round(time.perf_counter() - started_s, 3)}
    rows = [time_crowd(predictor, people, ticks) for people in CROWD_SIZES]
    more["peak_mb"] = machine.resident_mb("VmHWM")
    if tracks.exists():
        from edge_pred.offline.data.read import read_recordings

        recordings, more["scored_on"] = read_recordings([tracks]), "/".join(tracks.parts[-2:])
    else:
        recordings, more["scored_on"] = [generated_crowd(16, 30.0)], GENERATED
    found = asdict(score(predictor, recordings)["all"])
    more |= {name: round(value, 4) for name, value in found.items() if name.endswith("de_m")}
    return [replace(row, more=more) for row in rows]


def keep_busy(backend: str, ready: Any, stop: Any) -> None:
    """Load the same processor as heavily as the robot's detector might."""
    predictor = Predictor.load(backend=backend, threads=os.cpu_count(), gpu_deadline_s=10)
    predictor.observe(*next(generated_crowd(128, TICK_S).observations()))
    ready.set()
    while not stop.is_set():
        predictor.predict()


def contended(ticks: int, threads: int) -> list[Latency]:
    predictor, ready, stop = Predictor.load(threads=threads), SPAWN.Event(), SPAWN.Event()
    other = SPAWN.Process(target=keep_busy, args=(predictor.backend, ready, stop), daemon=True)
    other.start()
    try:
        if not ready.wait(60):
            raise RuntimeError("the second process did not start")
        rows = [time_crowd(predictor, people, ticks) for people in BASELINE_SIZES]
    finally:
        stop.set()
        other.join()
    return [replace(row, more={"contended": True}) for row in rows]


def torch_device() -> str | None:
    """None without the packages of the extra `train`."""
    if not all(map(importlib.util.find_spec, ("torch", "onnxscript", "safetensors"))):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def eager(model: str, threads: int, ticks: int) -> list[Latency]:
    """Each preset in eager PyTorch, the paper's with random weights."""
    import torch
    from eager import eager_predictor

    from edge_pred.offline.models.registry import PRESETS
    from edge_pred.offline.training.checkpoint import Checkpoint

    torch.set_num_threads(threads)
    device, rows = torch_device() or "cpu", []
    checkpoints = [Checkpoint.open(model)]
    if "paper" in PRESETS[model]:
        checkpoints.append(Checkpoint.untrained(model, "paper"))
    for checkpoint in checkpoints:
        manifest, network = checkpoint.manifest(), checkpoint.network
        slow = manifest.preset == "paper" and device == "cpu"
        sizes = GPU_BASELINE_SIZES if device == "cuda" else BASELINE_SIZES
        predictor = eager_predictor(network, manifest, device, 4 if slow else sizes[-1])
        rows += [time_crowd(predictor, size, SLOW_TICKS if slow else ticks) for size in sizes]
    return rows


def compiled_paper_preset(model: str, threads: int, ticks: int, on_gpu: bool) -> list[Latency]:
    """With random weights. Its FP16 engines are cached, since they are slow to build."""
    from edge_pred.backends.provision import Provision
    from edge_pred.offline.models.registry import PRESETS
    from edge_pred.offline.training.checkpoint import Checkpoint
    from edge_pred.offline.training.export import export

    if "paper" not in PRESETS[model]:
        return []
    with tempfile.TemporaryDirectory() as folder:
        export(Checkpoint.untrained(model, "paper"), Path(folder))
        exported = ExportedModel.open(folder)
        if on_gpu:
            batches = [min(one for one in BATCH_SIZES if one >= size) for size in BASELINE_SIZES]
            Provision(*Toolchain.for_target(None), engine_folder()).provide(
                exported, "fp16", batches
            )
        backend = "tensorrt" if on_gpu else "onnxruntime"
        predictor = Predictor.load(exported, backend, threads=threads, gpu_deadline_s=10)
    return [time_crowd(predictor, size, ticks if on_gpu else SLOW_TICKS) for size in BASELINE_SIZES]


def announced(items: list[Any]) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        print(f"{number} of {len(items)}: {item}", flush=True)
        yield item


@dataclass
class Measurements:
    """Each part runs in a process of its own, so that one failure does not cost the other rows."""

    threads: int
    ticks: int | None  # for each row; by default, what the time allows
    rows: list[Latency] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add_compiled(self, found: list[tuple[str, str, str]], tracks: Path) -> None:
        affordable = min(int(PACED_BUDGET_S / TICK_S / len(found) / len(CROWD_SIZES)), MOST_TICKS)
        for case in announced(found):
            timed = (measure, case, self.ticks or affordable, self.threads, tracks)
            self.rows += self._attempt(" ".join(case), *timed)
        timed = (contended, self.ticks or MOST_TICKS, self.threads)
        self.rows += self._attempt("beside a second process", *timed)

    def add_eager(self, models: Sequence[str]) -> None:
        for model in announced(sorted(models)):
            timed = (eager, model, self.threads, self.ticks or BASELINE_TICKS)
            self.rows += self._attempt(f"{model} in PyTorch", *timed)

    def add_baselines(self, models: Sequence[str]) -> None:
        if not in_own_process(torch_device):
            return print("Skipping the paper presets and PyTorch: the extra `train` is missing.")
        self.add_eager(models)
        on_gpu = any(row.backend == "tensorrt" for row in self.rows)
        for model in announced(sorted(models)):
            timed = (model, self.threads, self.ticks or BASELINE_TICKS, on_gpu)
            self.rows += self._attempt(f"{model}'s paper preset", compiled_paper_preset, *timed)

    def _attempt(self, what: str, *call: Any) -> Any:
        try:
            return in_own_process(*call)
        except Exception as error:  # PyTorch's errors and a crashed process share no base class.
            print(f"FAILED {what}: {error!r}", flush=True)
            self.failures.append(what)
            return []


def used_a_gpu(rows: list[Latency]) -> bool:
    return any(row.backend in ("tensorrt", TORCH_ON_GPU) for row in rows)


def device_name(rows: list[Latency]) -> str:
    """A GPU gives its name only to results that it took part in."""
    facts = machine.describe_machine()
    gpu = facts["gpu"] if used_a_gpu(rows) else None
    name = facts["board"] or gpu or f"{facts['cpu']}, {facts['cores']} cores"
    return f"{name}, {facts['power_mode']}" if facts["power_mode"] else name


def loss_from_replacing(path: Path, rows: list[Latency]) -> str:
    """What the file holds and the rows do not. Empty if they are as full."""

    def key(row: dict[str, Any]) -> tuple[object, ...]:
        # A contended row takes the default model's fastest precision, and both can change.
        if "contended" in row["more"]:
            return "contended", row["backend"], row["people"]
        return row["model"], row["preset"], row["backend"], row["precision"], row["people"]

    def scored_on_tracks(table: list[dict[str, Any]]) -> bool:
        return any(row["more"].get("scored_on", GENERATED) != GENERATED for row in table)

    new = [asdict(row) for row in rows]
    try:
        old = json.loads(path.read_bytes())["latency"]
        if missing := set(map(key, old)) - set(map(key, new)):
            return f"has {len(missing)} rows that this run lacks"
        if scored_on_tracks(old) and not scored_on_tracks(new):
            return "was scored on real tracks"
        if sum(row["ticks"] for row in old) > 2 * sum(row["ticks"] for row in new):
            return "timed over twice as many ticks"
    except FileNotFoundError:
        pass
    except (ValueError, KeyError, TypeError):
        return "cannot be read"
    return ""


def save(rows: list[Latency], threads: int, folder: Path, out: Path | None, **more: Any) -> None:
    """To `out`, or else to the device's file in `folder`, unless that one holds more."""
    device = device_name(rows)
    path = out or folder / (re.sub(r"\W+", "-", device.lower()).strip("-") + ".json")
    if (
        used_a_gpu(rows)
        and RESULTS in path.resolve().parents
        and not inspect.ismodule(Driver().api)
    ):
        sys.exit(f"error: {RESULTS} is for real hardware, and this CUDA driver is not real")
    if any(row.backend == "tensorrt" for row in rows):
        tags = Toolchain.find().tags(Driver().gpu())
        built = [tag for tag in tags if any(engine_folder().glob(f"*-{tag}.engine"))]
        more["engines"] = " and ".join(built)
    if not out and (loss := loss_from_replacing(path, rows)):
        kept, path = path, SPARE_RESULTS / path.name
        print(f"\nKept {kept}, which {loss}. To replace it, move this run's file over it.")
    save_results(path, rows, threads, device=device, **more)
    print(f"\nWrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=Path, default=Path("data/jrdb-tracks/test"))
    parser.add_argument("--ticks", type=int, help="for each row; by default, what the time allows")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    measured = Measurements(arguments.threads, arguments.ticks)
    measured.add_compiled(in_own_process(cases, shipped_networks()), arguments.tracks)
    measured.add_baselines(shipped_networks())
    rows, failures = measured.rows, measured.failures
    print(latency_table(rows))
    save(rows, arguments.threads, RESULTS, arguments.out, failures=failures)
    sys.exit(f"error: these failed: {'; '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
