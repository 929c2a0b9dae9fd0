import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from edge_pred import Predictor
from edge_pred.artifacts.manifest import NON_COMMERCIAL_MODELS, OPEN_MODELS
from edge_pred.backends import onnxruntime_import
from edge_pred.backends.device import doctor as diagnosis
from edge_pred.backends.device import machine
from edge_pred.core.errors import BackendError
from edge_pred.offline.evaluation.timing import time_crowd
from tests.scenes import NETWORKS

RAILS = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    """The files of an Orin Nano on JetPack 6.2, as its documentation describes them."""
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
        "sys/class/devfreq/17000000.gpu/min_freq": "306000000",
        "sys/class/devfreq/17000000.gpu/max_freq": "612000000",
        "sys/class/thermal/thermal_zone0/temp": "48500",
        "sys/class/thermal/thermal_zone1/temp": "",
        f"{RAILS}/in1_label": "VDD_IN",
        f"{RAILS}/in1_input": "5000",
        f"{RAILS}/curr1_input": "1400",
        f"{RAILS}/in2_label": "VDD_SOC",
        f"{RAILS}/in2_input": "5000",
        f"{RAILS}/curr2_input": "300",
        "sys/devices/system/cpu/online": "0-3",
        "sys/devices/system/cpu/offline": "4-5",
        "bin/nvpmodel": "#!/bin/sh\necho 'NV Power Mode: 15W'; echo 0",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/nvpmodel").chmod(0o755)
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(diagnosis, "driver_cuda_version", lambda: (12, 6))
    monkeypatch.setattr(machine, "installed", lambda *_: {"cuda-bindings": "12.9.0"})
    monkeypatch.setattr(machine, "np", type("NumPy", (), {"__version__": "1.21.5"}))


def test_a_machine_without_a_gpu_has_no_problem(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(diagnosis, "driver_cuda_version", lambda: None)
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    status, printed = cli("doctor")
    assert status == 0 and "run on the CPU" in printed
    assert printed.count("reference answers") == len({*NETWORKS, "site-memory-open"})
    assert "standard. The default model is site-memory-open, which allows" in printed
    assert printed.count("non-commercial (CC-BY-NC-SA-3.0)") == len(NON_COMMERCIAL_MODELS)
    assert printed.count("CC-BY-4.0, commercial use allowed") == len(OPEN_MODELS)


def test_on_a_jetson_each_problem_comes_with_its_command(cli, jetson, fake_tensorrt, engine_cache):
    cli("build", "--precision", "fp16", "--precision", "fp32", "--batch-size", 8)
    next(engine_cache.glob("*fp32*.engine")).write_bytes(b"cut")
    status, printed = cli("doctor", "--model", "site-memory-open")
    lines = {line[8:].split(":")[0]: line for line in printed.splitlines()}
    assert status == 1 and "Orin Nano" in lines["board"] and "6.2 (L4T 36.4.3)" in lines["JetPack"]
    assert "15W" in lines["power mode"] and "sudo jetson_clocks" in lines["clocks"]
    assert "12.6 on Stand-in GPU (sm87)" in lines["CUDA"] and "10.3.0" in lines["TensorRT"]
    assert "8 people pass" in lines["site-memory-open, fp16"]
    assert (
        "damaged" in lines["site-memory-open, fp32"]
        and "edge-pred build site-memory-open" in lines["site-memory-open, fp32"]
    )
    assert "holds no int8 engines" in lines["site-memory-open, int8"]


def test_bindings_newer_than_the_driver_and_numpy_2_are_problems(cli, jetson, monkeypatch):
    monkeypatch.setattr(machine, "installed", lambda *_: {"cuda-bindings": "13.0.1"})
    monkeypatch.setattr(machine.np, "__version__", "2.1.0")
    status, printed = cli("doctor", "--model", "constant-velocity")
    assert status == 1 and "'cuda-bindings==12.*'" in printed and "'numpy<2'" in printed


def test_a_jetsons_timings_carry_watts_and_temperature(jetson):
    row = time_crowd(Predictor.load("constant-velocity"), 2, ticks=1)
    assert (row.watts, row.temperature_c) == (7, 48.5)
    assert list(row.stage_p50_ms) == ["observe", "encode", "network", "decode"]


@pytest.mark.parametrize("silent", ["thermal_zone1/temp", "/temp", "curr1_input", "gpu/min_freq"])
def test_a_sensor_that_answers_eagain_gives_no_reading(jetson, monkeypatch, silent):
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: None if str(path).endswith(silent) else read(path)
    )
    row = time_crowd(Predictor.load("constant-velocity"), 2, ticks=1)
    assert row.temperature_c == (None if silent == "/temp" else 48.5)
    assert row.watts == (None if silent == "curr1_input" else 7)
    assert ("GPU" in machine.clocks_mhz()) == (silent != "gpu/min_freq")


def test_part_of_a_boards_rails_and_a_zone_that_is_off_are_no_reading(jetson, tmp_path):
    (tmp_path / RAILS / "in1_label").write_text("VDD_GPU_SOC")
    (tmp_path / "sys/class/thermal/thermal_zone0/temp").write_text("-256000")
    assert machine.watts() is machine.temperature_c() is None


@pytest.fixture
def arm(jetson, tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime_import.platform, "machine", lambda: "aarch64")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    onnxruntime_import._fatal_signal.cache_clear()
    yield
    onnxruntime_import._fatal_signal.cache_clear()


@pytest.mark.parametrize("when", ["die()", "SessionOptions = Mock; InferenceSession = die"])
def test_an_onnx_runtime_that_crashes_is_left_out_and_the_cores_named(cli, arm, tmp_path, when):
    (tmp_path / "onnxruntime.py").write_text(
        "import os; from unittest.mock import Mock\n"
        f"die = lambda *_: os.kill(os.getpid(), 9)\n{when}"
    )
    status, printed = cli("doctor", "--model", "spu-bert")
    (line,) = (line for line in printed.splitlines() if "spu-bert, CPU" in line)
    assert status == 1 and "cores 0-3 on and 4-5 off, in the power mode 15W" in line
    forecast = Predictor.load().step(0, [1], [[1, 1]])
    assert (forecast.backend, forecast.status) == ("constant-velocity", "degraded")


def test_an_onnx_runtime_that_works_with_cores_off_is_used(cli, arm):
    assert Predictor.load().backend == "onnxruntime"
    assert "4-5 off" in cli("doctor", "--model", "constant-velocity")[1]


def test_a_python_that_cannot_start_the_trial_goes_without(arm, monkeypatch):
    monkeypatch.setattr(sys, "executable", "")
    assert Predictor.load().backend == "onnxruntime"


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        ("libnvdla_compiler.so: cannot open shared object file", "nvidia-l4t-dla-compiler"),
        ("/usr/lib/nvidia/libnvdla_compiler.so: file too short", "nvidia-l4t-dla-compiler"),
        ("libcudla.so.1: cannot open shared object file", "lacks libcudla.so.1"),
    ],
)
def test_a_library_that_tensorrt_lacks_is_named(cli, jetson, tmp_path, monkeypatch, cause, remedy):
    (tmp_path / "tensorrt.py").write_text(f"raise ImportError({cause!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt", raising=False)
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    status, printed = cli("doctor", "--model", "constant-velocity")
    assert status == 1 and remedy in printed and "python3-libnvinfer" not in printed


def test_engines_that_fail_while_they_are_timed_are_freed(cli, jetson, fake_tensorrt, monkeypatch):
    backend = Mock()
    monkeypatch.setattr(diagnosis, "checked_engines", lambda *_: backend)
    monkeypatch.setattr(diagnosis, "call_time_s", Mock(side_effect=BackendError("out of memory")))
    status, printed = cli("doctor", "--model", "spu-bert")
    assert status == 1 and backend.close.call_count == printed.count("out of memory") == 3
