"""Build, test and time engines on this GPU, and add the device to docs/results.md.

Where no engine runs, the networks are timed in PyTorch on the GPU.
"""

import argparse
import importlib.util
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from datetime import timedelta
from pathlib import Path

import latency

from bench.page import writing
from edge_pred import BackendError, EdgePredError
from edge_pred.artifacts.manifest import DEFAULT_MODEL, shipped_networks
from edge_pred.backends.compiler.toolchain import Toolchain
from edge_pred.backends.device.driver import Driver, driver_cuda_version
from edge_pred.backends.onnxruntime_backend import default_threads
from edge_pred.offline.evaluation.tables import latency_table

ROOT = Path(__file__).resolve().parents[1]
NETWORKS = shipped_networks()
DRIVER_TESTS = ["tests/backends/test_streams.py"]
ENGINE_TESTS = ["tests/backends/test_tensorrt_backend.py", "tests/training/test_torch_engines.py"]


def succeeds(step: str, *arguments: str) -> bool:
    """Run a module in a process of its own, since one CUDA error can spoil all later calls."""
    print(f"\n== {step}", flush=True)
    return subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, check=False).returncode == 0


def tests_pass(step: str, files: list[str], models: list[str]) -> bool:
    options = ["-p", "tests.gpu_plugin", "--gpu", f"--models={','.join(models)}"]
    return succeeds(step, "pytest", *options, *files)


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help='shipped ones, or "all"')
    parser.add_argument("--tracks", type=Path, default=Path("data/jrdb-tracks/test"))
    parser.add_argument("--ticks", type=int, help="for each row; by default, what the time allows")
    parser.add_argument("--results", type=Path, default=latency.RESULTS)
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    arguments = parser.parse_args(argv)
    if arguments.models == ["all"]:
        arguments.models = NETWORKS
    if not set(arguments.models) <= set(NETWORKS):
        parser.error(f"the models are all, or any of {', '.join(NETWORKS)}")
    return arguments


def main(argv: list[str] | None = None) -> bool:
    arguments, started_s = parse(argv), time.monotonic()
    models, threads = arguments.models or [DEFAULT_MODEL], default_threads()
    if driver_cuda_version() is None:
        raise BackendError("this needs an NVIDIA driver, and found none. `make bench` times a CPU")
    if not importlib.util.find_spec("pytest"):
        raise BackendError("this needs pytest. Run `pip install pytest`")
    gpu = Driver().gpu()
    print(f"Checking {gpu.name} ({gpu.target}).")
    try:
        Toolchain.find().tags(gpu)
    except BackendError as error:
        cases, absence = [], str(error)
        checks = {"the driver's tests": tests_pass("Testing the driver", DRIVER_TESTS, models)}
    else:
        checks = {
            "an engine's build or check": succeeds("Building", "edge_pred", "build", *models),
            "the GPU tests": tests_pass("Testing", DRIVER_TESTS + ENGINE_TESTS, models),
        }
        cases, absence = latency.in_own_process(latency.cases, models), "None passes its check"

    measured = latency.Measurements(threads, arguments.ticks)
    failures = measured.failures
    failures += [name for name, passed in checks.items() if not passed]
    if any(backend == "tensorrt" for _, backend, _ in cases):
        print("\n== Timing. Leave the machine idle.", flush=True)
        measured.add_compiled(cases, arguments.tracks)
        measured.add_baselines(models)
    else:
        print(f"\nNo engine can be timed. {absence}.")
        if latency.in_own_process(latency.torch_device) == "cuda":
            print(
                "\n== Timing the networks in PyTorch on CUDA. Leave the machine idle.", flush=True
            )
            # The default model has no paper preset, and with nothing to build, all are quick.
            measured.add_eager(arguments.models or NETWORKS)
    if not measured.rows:
        print("Nothing ran in PyTorch on CUDA either, so no result was written.")
        return not failures

    print(latency_table(measured.rows))
    notes = {"failures": failures, "gpu_check": True}
    latency.save(measured.rows, threads, arguments.results, None, **notes)
    writing.write_page(arguments.results, arguments.docs / writing.PAGE.name)
    outcome = f"FAILED: {'; '.join(failures)}" if failures else "All checks passed"
    print(f"\n{outcome}. It took {timedelta(seconds=round(time.monotonic() - started_s))}.")
    return not failures


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (EdgePredError, BrokenProcessPool) as error:
        sys.exit(f"error: {error}")
