import re
import sys
from dataclasses import fields
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import yaml

from edge_pred import EdgePredError, Predictor
from edge_pred.ros.serving import engine_builds
from edge_pred.ros.serving.engine_builds import EngineBuilds
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.start import start
from tests.scenes import walk, walker

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "ros2_ws" / "src" / "edge_pred_ros"
MODEL = "spu-bert-single"


@pytest.mark.parametrize(
    "given",
    [
        {"keep_s": -1.0},
        {"keep_s": "1"},
        {"grid_max_cost": 100},
        {"grid_resolution_m": 0.02, "grid_size_m": 100},
        {"radius_probability": float("nan")},
        {"threads": True},
        {"adapt": "no"},
        {"fixed_frame": ""},
        {"labels": []},
        {"backend": "gpu"},
        {"precision": "fp8"},
        {"model": "nothing"},
        {"venues": "absent.yaml"},
        {"map": "absent.yaml"},
        {"site_frame": "j100/odom"},
        {"site_frame": "/base_link"},
        {"memory_period_s": 0},
        {"memory": "site.memory", "model": "spu-bert"},
        {"memory": "absent.memory", "adapt": False},
        {"tracker_topik": "/people"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(given):
    with pytest.raises(EdgePredError, match=next(iter(given))):
        start(Parameters.of(given))


@pytest.mark.parametrize("labels", [[0, 15], ["0", "15"], "0,15", "[0, '15']"])
def test_parameters_are_taken_as_people_type_them(labels):
    assert Parameters.of({"labels": labels, "keep_s": 2}) == Parameters(
        labels=("0", "15"), keep_s=2.0
    )


@pytest.mark.parametrize(("given", "adapts"), [({}, True), ({"adapt": False}, False)])
def test_the_radii_adapt_unless_told_not_to(given, adapts):
    with patch.object(Predictor, "load", wraps=Predictor.load) as load:
        start(Parameters.of(given | {"model": "constant-velocity"}))
    assert load.call_args.kwargs["adapt"] is adapts


def test_the_parameter_file_lists_every_parameter():
    stored = yaml.safe_load((PACKAGE / "config" / "predictor.yaml").read_text())
    given, names = stored["/**"]["ros__parameters"], {field.name for field in fields(Parameters)}
    assert given.keys() == names and Parameters.of(given) == Parameters()


def test_the_node_uses_nothing_that_humble_lacks():
    source = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    lacking = r"event_handler\b|parameter_client|(pre|post)_set_param|autostart|get_publisher_count"
    assert "create_timer" in source and not re.search(lacking, source)


def test_without_a_gpu_nothing_is_built(engine_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    service, builds = start(Parameters(model=MODEL))
    builds.wait()
    assert service.predictor.backend == "onnxruntime" and not builds.failures
    assert "no GPU" in builds.state and not engine_cache.exists()


@pytest.fixture
def builder(fake_tensorrt, engine_cache, tmp_path, monkeypatch):
    """Make the child process run some code. Returns what reads the precisions it was run for."""
    log = tmp_path / "builds"
    log.touch()

    def use(code):
        note = f"import sys; print(sys.argv[3], file=open({str(log)!r}, 'a'), flush=True)\n"
        monkeypatch.setattr(engine_builds, "BUILD", [sys.executable, "-c", note + code])
        return lambda: log.read_text().split()

    return use


def finished(**given):
    service, builds = start(Parameters(model=MODEL, **given))
    builds.wait()
    return service.predictor, builds


def test_the_cpu_answers_at_once_and_the_engines_take_over(builder, tmp_path):
    built = builder(
        f"""
import os, time
assert os.nice(0) == 19 and open("/proc/self/oom_score_adj").read().strip() == "1000"
while not os.path.exists({str(tmp_path / "go")!r}): time.sleep(0.01)
sys.path.insert(0, {str(ROOT)!r})
from tests.stand_ins import cuda, tensorrt
sys.modules["cuda.bindings.driver"] = driver = cuda.Driver()
sys.modules["tensorrt"] = type("Module", (), {{}})()
vars(sys.modules["tensorrt"]).update(vars(tensorrt.module(driver.device)))
from edge_pred.cli.main import main
sys.argv.insert(1, "build")
main()"""
    )
    service, builds = start(Parameters(model=MODEL, precision="fp16"))
    predictor = service.predictor
    walk(predictor, np.arange(20) / 10)
    before = predictor.predict()
    (tmp_path / "go").touch()
    builds.wait()
    after = predictor.predict()
    assert (before.backend, after.backend) == ("onnxruntime", "tensorrt"), builds.state
    assert np.abs(after.paths - before.paths).max() < 0.05
    assert np.linalg.norm(after.paths[0, 0, -1] - walker(1.9)) > 3
    predictor.close()
    predictor, builds = finished(precision="fp16")
    assert (predictor.backend, builds.state, built()) == ("tensorrt", "up to date", ["fp16"])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('no tactic')", "no tactic"),
        ("import time; held = b'x' * 200_000_000; time.sleep(60)", "build_memory_mb"),
        ("pass", "holds no fp16 engines"),
    ],
)
def test_a_failed_build_is_reported_and_not_repeated(builder, code, cause):
    built = builder(code)
    for _ in range(2):
        predictor, builds = finished(build_memory_mb=100)
        assert predictor.backend == "onnxruntime" and cause in builds.failures[0]
        assert "--precision fp16 --force" in builds.failures[0]
    assert built() == ["fp16", "fp32", "int8"]


def test_a_build_stopped_with_the_node_is_tried_again(builder):
    built = builder("import os; os.kill(os.getpid(), 15)")
    assert not [finished()[1].failures for _ in range(3)][-1] and built() == ["fp16"] * 3


def test_a_build_that_took_the_robot_down_twice_is_given_up(builder, monkeypatch):
    starts = []

    def power_cut(self, precision, force):
        starts.append(precision)
        raise SystemExit

    monkeypatch.setattr(EngineBuilds, "_build", power_cut)
    monkeypatch.setattr("threading.excepthook", lambda _: None)
    failures = [finished(precision="fp16")[1].failures for _ in range(3)]
    assert starts == ["fp16"] * 2 and "never ended" in failures[-1][0]
