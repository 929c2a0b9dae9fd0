"""`make gpu-check`, on the stand-ins. Its results go to temporary folders."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gpu_check
import latency
import pytest

from edge_pred import BackendError, Predictor
from edge_pred.artifacts.manifest import SHIPPED_FOLDER
from edge_pred.features.inputs import PRESENT
from edge_pred.offline.evaluation.timing import time_crowd

ROOT = Path(__file__).parents[1]
MODEL = "spu-bert-single"
# Every process of the run reads this as it starts. INT8 engines do not build.
SITE = """
import sys
from edge_pred.backends.compiler import build
from edge_pred.backends.device import driver
from tests.stand_ins import cuda, tensorrt

fake = cuda.Driver()
sys.modules["cuda.bindings.driver"] = fake
sys.modules["tensorrt"] = tensorrt.Module(fake.device, "11.4.0") if {has_tensorrt} else None
sys.modules.update(dict.fromkeys(["tensorrt_rtx", "pycuda", "torch"]))
driver.driver_cuda_version = lambda: (13, 0)

def build_engine(toolchain, file, *settings, inner=build.build_engine):
    if file.precision == "int8" and "pytest" not in sys.modules:
        raise build.BackendError("no INT8 tactic")
    inner(toolchain, file, *settings)

build.build_engine = build_engine
"""


@pytest.fixture
def run(tmp_path, engine_cache):
    def run(has_tensorrt):
        (tmp_path / "sitecustomize.py").write_text(SITE.format(has_tensorrt=has_tensorrt))
        shutil.copytree(latency.RESULTS, tmp_path / "results")
        options = ["--ticks", "1", "--results", "results", "--docs", "docs"]
        return subprocess.run(
            [sys.executable, ROOT / "bench" / "gpu_check.py", MODEL, *options],
            env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    return run


def test_it_builds_tests_and_reports_the_precisions_that_pass(run, tmp_path):
    ran = run(has_tensorrt=True)
    assert ran.returncode == 1 and "no INT8 tactic" in ran.stderr, ran.stdout + ran.stderr
    others = 3 * (len(gpu_check.NETWORKS) - 1)
    assert " passed, " in ran.stdout and f" {others} deselected" in ran.stdout
    result = json.loads((tmp_path / "results" / "stand-in-gpu.json").read_text())
    assert result["failures"] == ["an engine's build or check"], ran.stdout
    on_gpu = {(r["model"], r["precision"]) for r in result["latency"] if r["backend"] == "tensorrt"}
    assert on_gpu == {(MODEL, "fp16"), (MODEL, "fp32")}
    page = (tmp_path / "docs" / "results.md").read_text(encoding="utf-8")
    assert "## Stand-in GPU" in page and "## AMD EPYC" in page and "engines were trt11.4.0" in page
    assert "**Failed:** an engine's" in page and "No TensorRT engine has run" not in page


def test_without_tensorrt_it_tests_the_driver_and_says_what_to_install(run, tmp_path):
    ran = run(has_tensorrt=False)
    assert ran.returncode == 0 and " passed" in ran.stdout, ran.stdout + ran.stderr
    assert "no result was written" in ran.stdout and "make rtx" in ran.stdout
    assert not list(tmp_path.glob("results/stand-in*")) and not (tmp_path / "docs").exists()


def test_without_a_driver_it_fails(monkeypatch):
    monkeypatch.setattr(gpu_check, "driver_cuda_version", lambda: None)
    with pytest.raises(BackendError, match="needs an NVIDIA driver"):
        gpu_check.main([])


@pytest.fixture
def torch():
    """It must be imported before the driver's stand-in takes the place of the real bindings."""
    return pytest.importorskip("torch")


@pytest.fixture
def check(fake_tensorrt, engine_cache, monkeypatch, tmp_path):
    """In this process, where no engine gets built, and with the driver's tests passing."""
    monkeypatch.setattr(gpu_check, "driver_cuda_version", lambda: (13, 0))
    monkeypatch.setattr(gpu_check, "succeeds", lambda step, *_: step != "Building")
    monkeypatch.setattr(latency, "in_own_process", lambda function, *given: function(*given))
    folders = ["--results", str(tmp_path), "--docs", str(tmp_path)]
    return lambda *models: gpu_check.main([*models, "--ticks", "1", *folders])


def test_with_no_engine_and_no_pytorch_on_cuda_it_writes_nothing(check, monkeypatch, tmp_path):
    monkeypatch.setattr(latency, "torch_device", lambda: "cpu")
    assert not check() and not list(tmp_path.iterdir())


@pytest.mark.parametrize("has_tensorrt", [False, True])
def test_with_no_engine_both_presets_are_timed_in_pytorch_on_cuda(
    torch, check, monkeypatch, tmp_path, has_tensorrt
):
    import eager

    # The CPU stands in for the GPU.
    moved = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda self, device: moved.append(device) or self)
    monkeypatch.setattr(eager, "run_people", lambda *_: None)
    monkeypatch.setattr(latency, "GPU_BASELINE_SIZES", (1, 2))
    monkeypatch.setattr(gpu_check, "NETWORKS", [MODEL])
    if not has_tensorrt:
        monkeypatch.setitem(sys.modules, "tensorrt", None)
        monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    assert check() != has_tensorrt and moved == ["cuda"] * 2
    result = json.loads((tmp_path / "stand-in-gpu.json").read_text())
    assert [(r["model"], r["preset"], r["backend"], r["people"]) for r in result["latency"]] == [
        (MODEL, preset, "pytorch-cuda", people) for preset in ("edge", "paper") for people in (1, 2)
    ]
    assert result["failures"] == ["an engine's build or check"] * has_tensorrt
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert page.count("PyTorch on CUDA, network only |") == 2 and "No engine ran here" in page


def test_make_runs_it_in_the_current_python_too():
    command = ["make", "--dry-run", "gpu-check", "VENV=", "PYTHON=mine", "MODEL=all"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "mine bench/gpu_check.py all" in printed and "set_up" not in printed


@pytest.fixture
def rows():
    row = time_crowd(Predictor.load("constant-velocity"), 1, ticks=1)
    return [replace(row, people=n, ticks=30, more={"scored_on": "tracks"}) for n in (8, 32)]


@pytest.mark.parametrize(
    ("change", "count", "loss"),
    [
        ({}, 2, None),
        ({}, 1, "has 1 rows that this run lacks"),
        ({"precision": "int8"}, 2, "has 2 rows that this run lacks"),
        ({"more": {"scored_on": latency.GENERATED}}, 2, "was scored on real tracks"),
        ({"ticks": 5}, 2, "timed over twice as many ticks"),
    ],
)
def test_a_poorer_result_goes_elsewhere(rows, tmp_path, monkeypatch, capsys, change, count, loss):
    monkeypatch.setattr(latency, "SPARE_RESULTS", tmp_path / "spare")
    latency.save(rows, 1, tmp_path, None, run="first")
    latency.save([replace(row, **change) for row in rows[:count]], 1, tmp_path, None, run="second")
    runs = {path.parent: json.loads(path.read_text())["run"] for path in tmp_path.rglob("*.json")}
    if loss:
        assert runs == {tmp_path: "first", tmp_path / "spare": "second"}
        assert loss in capsys.readouterr().out
    else:
        assert runs == {tmp_path: "second"}


def test_a_stand_ins_figures_never_join_the_real_ones(rows, fake_tensorrt, tmp_path, monkeypatch):
    monkeypatch.setattr(latency, "RESULTS", tmp_path)
    with pytest.raises(SystemExit, match="for real hardware"):
        latency.save([replace(rows[0], backend="tensorrt")], 1, tmp_path, None)
    assert not list(tmp_path.iterdir())


def test_contended_rows_of_another_default_model_are_replaced(rows, tmp_path):
    rows = [replace(row, more={"contended": True}) for row in rows]
    latency.save(rows, 1, tmp_path, tmp_path / "old.json")
    newer = [replace(row, model="site-memory") for row in rows]
    assert not latency.loss_from_replacing(tmp_path / "old.json", newer)


def test_a_model_with_no_paper_preset_is_timed_in_eager_pytorch(torch):
    rows = latency.eager("site-memory", torch.get_num_threads(), ticks=1)
    assert [(row.preset, row.people) for row in rows] == [("edge", 10), ("edge", 32)]
    assert all("pytorch" in row.backend for row in rows)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_the_paper_preset_is_compiled_for_what_the_others_ran_on(
    torch, fake_tensorrt, engine_cache, monkeypatch, on_gpu
):
    from edge_pred.offline.training import export

    # A shipped folder stands in for the slow export.
    def copy(checkpoint, folder):
        assert checkpoint.preset == "paper"
        shutil.copytree(SHIPPED_FOLDER / MODEL, folder, dirs_exist_ok=True)

    monkeypatch.setattr(export, "export", copy)
    rows = latency.compiled_paper_preset(MODEL, 1, 1, on_gpu)
    engine = ("tensorrt", "fp16") if on_gpu else ("onnxruntime", "fp32")
    assert [(row.backend, row.precision, row.people) for row in rows] == [
        (*engine, 10),
        (*engine, 32),
    ]
    assert not latency.compiled_paper_preset("site-memory", 1, 1, on_gpu)


def test_a_memory_is_timed_with_pieces_to_recall(monkeypatch):
    predictor, shares = Predictor.load("site-memory"), []

    def run(inputs, inner=predictor._failover.run):
        shares.append(inputs["pieces"][..., PRESENT].any(axis=1).mean())
        return inner(inputs)

    monkeypatch.setattr(predictor._failover, "run", run)
    time_crowd(predictor, 32, ticks=1)
    assert shares[-1] > 0.5 and not predictor.memory_pieces
