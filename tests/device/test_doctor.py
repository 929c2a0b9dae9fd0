from unittest.mock import Mock

import pytest

from edge_pred import Predictor
from edge_pred.core.errors import BackendError
from edge_pred.device import doctor as diagnosis
from edge_pred.device import machine
from edge_pred.evaluation.timing import time_crowd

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
    assert status == 0 and "run on the CPU" in printed and printed.count("reference answers") == 5


def test_on_a_jetson_each_problem_comes_with_its_command(cli, jetson, fake_tensorrt, engine_cache):
    cli("build", "--precision", "fp16", "--precision", "fp32", "--batch-size", 8)
    next(engine_cache.glob("*fp32*.engine")).write_bytes(b"cut")
    status, printed = cli("doctor", "--model", "spu-bert")
    lines = {line[8:].split(":")[0]: line for line in printed.splitlines()}
    assert status == 1 and "Orin Nano" in lines["board"] and "6.2 (L4T 36.4.3)" in lines["JetPack"]
    assert "15W" in lines["power mode"] and "sudo jetson_clocks" in lines["clocks"]
    assert "12.6 on Stand-in GPU (sm87)" in lines["CUDA"] and "10.3.0" in lines["TensorRT"]
    assert "8 people pass" in lines["spu-bert, fp16"]
    assert (
        "damaged" in lines["spu-bert, fp32"]
        and "edge-pred build spu-bert" in lines["spu-bert, fp32"]
    )
    assert "holds no int8 engines" in lines["spu-bert, int8"]


def test_bindings_newer_than_the_driver_and_numpy_2_are_problems(cli, jetson, monkeypatch):
    monkeypatch.setattr(machine, "installed", lambda *_: {"cuda-bindings": "13.0.1"})
    monkeypatch.setattr(machine.np, "__version__", "2.1.0")
    status, printed = cli("doctor", "--model", "constant-velocity")
    assert status == 1 and "'cuda-bindings==12.*'" in printed and "'numpy<2'" in printed


def test_a_jetsons_timings_carry_watts_and_temperature(jetson):
    row = time_crowd(Predictor.load("constant-velocity"), 2, ticks=1)
    assert (row.watts, row.temperature_c) == (7, 48.5)
    assert list(row.stage_p50_ms) == ["observe", "encode", "network", "decode"]


def test_engines_that_fail_while_they_are_timed_are_freed(cli, jetson, fake_tensorrt, monkeypatch):
    backend = Mock()
    monkeypatch.setattr(diagnosis, "checked_engines", lambda *_: backend)
    monkeypatch.setattr(diagnosis, "call_time_s", Mock(side_effect=BackendError("out of memory")))
    status, printed = cli("doctor", "--model", "spu-bert")
    assert status == 1 and backend.close.call_count == printed.count("out of memory") == 3
