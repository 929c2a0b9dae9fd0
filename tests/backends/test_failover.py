"""Faults in mid-run and at load, injected into the stand-ins. The forecasts must stay right."""

import gc
from unittest.mock import Mock

import numpy as np
import pytest

from edge_pred import BackendError, Predictor
from edge_pred.backends import onnxruntime_backend, selection, stream
from edge_pred.backends.compiler import toolchain
from tests.scenes import crowd, forecast_for


@pytest.fixture
def built(cli, fake_tensorrt, engine_cache):
    assert cli("build", "--precision", "fp32", "--batch-size", 8)[0] == 0


def tick(predictor):
    """A forecast, checked against the CPU's."""
    ours, theirs = (
        forecast_for(one, crowd(6)) for one in (predictor, Predictor.load(backend="onnxruntime"))
    )
    np.testing.assert_allclose(ours.paths, theirs.paths, atol=1e-3, rtol=0)
    return ours.backend


def inject(fault, fake_cuda, fake_tensorrt, on=True):
    if fault == "error":
        fake_cuda.device.broken = on
    elif fault == "hang":
        fake_cuda.device.stuck = on
    else:
        fake_tensorrt.faults.spoil = lambda outputs: on and outputs["paths"].fill(np.inf)


@pytest.mark.parametrize("fault", ["error", "hang", "infinite"])
def test_lasting_trouble_loses_no_tick_and_switches_backend(
    built, fake_cuda, fake_tensorrt, fault, caplog
):
    predictor = Predictor.load()
    assert tick(predictor) == "tensorrt"
    inject(fault, fake_cuda, fake_tensorrt)
    assert [(tick(predictor), predictor.backend) for _ in range(4)] == [
        *[("onnxruntime", "tensorrt")] * 2,
        *[("onnxruntime", "onnxruntime")] * 2,
    ]
    assert predictor.failed_calls == 3 and "switched after 3" in predictor.backend_reason
    assert predictor.has_lost_backend
    assert "now runs on onnxruntime" in caplog.text


@pytest.mark.parametrize("fault", ["hang", "infinite"])
def test_the_gpu_serves_again_after_one_bad_call(built, fake_cuda, fake_tensorrt, fault):
    predictor = Predictor.load()
    inject(fault, fake_cuda, fake_tensorrt)
    assert predictor.step(0, [1], [[5, 5]]).backend == "onnxruntime"
    inject(fault, fake_cuda, fake_tensorrt, on=False)
    fake_cuda.device.finish()
    assert tick(predictor) == "tensorrt"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("error", "LAUNCH_FAILED"), ("hang", "within 5 ms"), ("infinite", "not finite")],
)
def test_a_backend_asked_for_by_name_raises(built, fake_cuda, fake_tensorrt, fault, cause):
    predictor = Predictor.load(backend="tensorrt", gpu_deadline_s=0.005)
    inject(fault, fake_cuda, fake_tensorrt)
    with pytest.raises(BackendError, match=cause):
        predictor.step(0, [1], [[0, 0]])


def test_the_wait_polls_briefly_and_then_sleeps_until_its_deadline(monkeypatch):
    class Stuck:
        now_s, awake_s, first_sleep_s = 0.0, 0.0, None

        def monotonic(self):
            return self.now_s

        def sleep(self, seconds):
            self.first_sleep_s = self.first_sleep_s or self.now_s
            self.now_s += seconds

        def is_idle(self):
            self.now_s += 2e-6
            self.awake_s += 2e-6
            return False

    monkeypatch.setattr(stream, "time", stuck := Stuck())
    assert not stream.finishes_within(stuck.is_idle, 0.05)
    assert 0.05 <= stuck.now_s < 0.052 and stuck.awake_s < stream.POLL_S + 70 * 2e-6
    assert stuck.first_sleep_s == pytest.approx(stream.POLL_S, abs=1e-5) and stream.POLL_S < 1e-3


def test_a_stuck_stream_is_abandoned_because_freeing_would_wait_for_it(built, fake_cuda):
    predictor = Predictor.load(gpu_deadline_s=0.001)
    fake_cuda.device.stuck = True
    predictor.step(0, [1], [[0, 0]])
    alive = len(fake_cuda.device.live)
    predictor.close()
    gc.collect()
    assert len(fake_cuda.device.live) == alive and not fake_cuda.device.has_context()


@pytest.mark.parametrize(
    ("wrong", "slow", "chosen"),
    [
        ([], [], "int8"),
        ([], ["int8"], "fp16"),
        (["int8"], [], "fp16"),
        (["int8", "fp16"], [], "fp32"),
        (["int8", "fp16", "fp32"], [], "onnxruntime"),
    ],
)
def test_auto_takes_the_fastest_precision_that_passes(
    cli, fake_tensorrt, engine_cache, monkeypatch, wrong, slow, chosen
):
    assert cli("build", "spu-bert-single", "--batch-size", 8)[0] == 0
    run = selection.TensorRtBackend.run

    def spoiled(self, inputs):
        outputs = run(self, inputs)
        return outputs | {"paths": outputs["paths"] * (0.8 if self.precision in wrong else 1)}

    times_s = {"int8": 1e-4, "fp16": 2e-4, "fp32": 3e-4} | dict.fromkeys(slow, 9e-4)
    monkeypatch.setattr(selection.TensorRtBackend, "run", spoiled)
    monkeypatch.setattr(selection, "call_time_s", lambda backend, *_: times_s[backend.precision])
    predictor = Predictor.load("spu-bert-single")
    assert (predictor.backend if chosen == "onnxruntime" else predictor.precision) == chosen
    assert predictor.backend_reason.count("gives wrong answers") == len(wrong)


@pytest.mark.parametrize("at_load", [True, False])
def test_constant_velocity_is_the_last_resort(monkeypatch, at_load, caplog):
    baseline = Predictor.load("constant-velocity-open")

    def wrong(self, inputs, run=onnxruntime_backend.OnnxRuntimeBackend.run):
        return {
            name: values + (0.01 if at_load else np.nan)
            for name, values in run(self, inputs).items()
        }

    predictor = None if at_load else Predictor.load()
    monkeypatch.setattr(onnxruntime_backend.OnnxRuntimeBackend, "run", wrong)
    ours, expected = (
        forecast_for(one, crowd(6)) for one in (predictor or Predictor.load(), baseline)
    )
    assert (ours.backend, ours.paths.shape) == ("constant-velocity", (6, 20, 20, 2))
    assert ours.probabilities[:, 0].tolist() == [1] * 6 and "onnxruntime" in caplog.text
    np.testing.assert_array_equal(ours.paths[:, :1], expected.paths)
    np.testing.assert_array_equal(ours.radius(0.9), expected.radius(0.9))
    with pytest.raises(BackendError):
        Predictor.load(backend="onnxruntime")


def test_a_tensorrt_that_cannot_start_falls_to_the_cpu(built, fake_tensorrt):
    fake_tensorrt.Runtime = Mock(side_effect=TypeError("factory function returned nullptr"))
    predictor = Predictor.load()
    assert predictor.backend == "onnxruntime" and "could not start" in predictor.backend_reason


def test_a_tensorrt_for_a_newer_driver_is_never_started(built, fake_tensorrt, monkeypatch):
    fake_tensorrt.Runtime = Mock()
    monkeypatch.setattr(toolchain, "driver_cuda_version", lambda: (12, 6))
    monkeypatch.setattr(
        "importlib.metadata.packages_distributions", lambda: {"tensorrt": ["tensorrt_cu13"]}
    )
    assert "pip install tensorrt-cu12" in Predictor.load().backend_reason
    assert not fake_tensorrt.Runtime.called
