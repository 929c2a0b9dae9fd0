"""These use the stand-ins, or real hardware with --gpu."""

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from edge_pred import BackendError, Predictor
from edge_pred.artifacts.manifest import DEFAULT_MODEL, ExportedModel
from edge_pred.backends.backend import run_people
from edge_pred.backends.compiler.toolchain import Toolchain
from edge_pred.backends.tensorrt_backend import TensorRtBackend
from edge_pred.core.settings import BATCH_SIZES
from tests.scenes import NETWORKS, crowd, forecast_for


@pytest.fixture
def build(request, gpu, engine_cache):
    if not request.config.getoption("--gpu"):
        request.getfixturevalue("fake_tensorrt")
    try:
        Toolchain.find()
    except BackendError as error:
        pytest.skip(str(error))
    from edge_pred.backends.provision import Provision

    def build(model=DEFAULT_MODEL, precision="fp16", batches=(8,)):
        provision = Provision(*Toolchain.for_target(None), engine_cache)
        return provision.provide(ExportedModel.open(model), precision, batches)

    return build


def assert_like_the_cpu(predictor, people, backend="tensorrt"):
    cpu = Predictor.load(predictor.manifest.model, "onnxruntime")
    ours, theirs = (forecast_for(each, crowd(people)) for each in (predictor, cpu))
    assert (ours.backend, ours.ids) == (backend, theirs.ids)
    # Paths of nearly equal probability may swap places, so each is matched with its nearest.
    apart_m = np.abs(ours.paths[:, :, None] - theirs.paths[:, None]).max(axis=(3, 4))
    tolerance_m = {"fp32": 1e-3, "fp16": 0.05, "int8": 0.5}[predictor.precision]
    assert max(apart_m[:, 0, 0].max(), apart_m.min(axis=1).max()) < tolerance_m


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("model", NETWORKS)
def test_every_batch_size_answers_like_the_cpu(build, model, precision):
    build(model, precision, BATCH_SIZES)
    with Predictor.load(model) as predictor:
        assert predictor.precision == precision
        for people in (128, 1, 8, 9, 30, 64, 200, 3):
            assert_like_the_cpu(predictor, people)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_a_graph_of_format_1_gets_engines_that_take_its_venues(build, precision):
    folder = Path(__file__).parents[1] / "stored" / "v1" / "venue-graph"
    build(folder, precision)
    # Loading checks the engine against the stored answers, which are for a crowd among venues.
    with Predictor.load(folder, "tensorrt") as predictor:
        assert predictor.precision == precision
        assert predictor.manifest.reference.inputs["venues"].any()


def test_it_loads_on_one_thread_and_runs_on_another(build, cuda):
    build()
    with (
        Predictor.load(backend="tensorrt", cuda=cuda) as predictor,
        ThreadPoolExecutor(1) as other_thread,
    ):
        other_thread.submit(assert_like_the_cpu, predictor, 20).result()


def test_a_forecast_outlives_later_ticks_and_the_buffers(build):
    build()
    with Predictor.load(backend="tensorrt") as predictor:
        first = forecast_for(predictor, crowd(5))
        kept = first.paths.copy()
        forecast_for(predictor, crowd(5, seed=1))
    np.testing.assert_array_equal(first.paths, kept)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda file, other: file.path.write_bytes(file.read()[:999]),
            "no build record matches it",
        ),
        (lambda file, other: file.path.write_bytes(other.read()), "no build record matches it"),
        (lambda file, other: file.record_path(file.read()).unlink(), "damaged or stale"),
        (lambda file, other: file.write(b"not a plan", b""), "does not load"),
        (lambda file, other: file.write(other.read(), b""), "do not match its model"),
        (
            lambda file, other: file.path.rename(file.path.with_suffix(".older.engine")),
            "another GPU or another TensorRT",
        ),
    ],
    ids=[
        "truncated",
        "other weights",
        "no build record",
        "not a plan",
        "other shapes",
        "other version",
    ],
)
def test_a_bad_engine_is_refused_with_the_next_step(build, damage, cause):
    damage(*build(), *build("spu-bert-single"))
    with pytest.raises(BackendError, match=f"{cause}.*edge-pred build {DEFAULT_MODEL}"):
        Predictor.load(backend="tensorrt")
    fallen_back = Predictor.load()
    assert fallen_back.backend == "onnxruntime" and cause in fallen_back.backend_reason
    assert_like_the_cpu(fallen_back, 5, "onnxruntime")


def test_a_damaged_precision_falls_to_another_and_says_so(build, caplog):
    (half,), _ = build(), build(precision="fp32")
    half.path.write_bytes(b"")
    predictor = Predictor.load()
    assert (predictor.backend, predictor.precision) == ("tensorrt", "fp32")
    assert "is damaged" in caplog.text


def test_an_engine_that_is_wrong_for_one_person_at_one_size_is_caught(fake_tensorrt, build):
    def spoil(outputs):
        outputs["paths"][-1] += 0.5 * (len(outputs["paths"]) == 16)

    build(batches=(8, 16, 32))
    fake_tensorrt.faults.spoil = spoil
    with pytest.raises(BackendError, match="wrong answers for 16 people"):
        Predictor.load(backend="tensorrt")


def test_a_call_takes_the_smallest_engine_that_fits_and_masks_the_rest(fake_tensorrt, build):
    build(precision="fp32", batches=BATCH_SIZES)
    model = ExportedModel.open(DEFAULT_MODEL)
    backend, ran = TensorRtBackend(model, "fp32"), []

    def spoil(outputs):
        ran.append(len(outputs["paths"]))
        outputs["paths"][people:] = np.nan

    fake_tensorrt.faults.spoil = spoil
    for people, batch in ((128, 128), (65, 128), (9, 16), (8, 8), (1, 8)):
        reference = model.manifest.reference.filling(people)
        paths, _ = run_people(backend, model.manifest, reference.inputs)
        np.testing.assert_allclose(paths, reference.paths, atol=1e-3)
        assert ran.pop() == batch and not ran
        assert not any(backend._buffers[name].host[people:batch].any() for name in reference.inputs)


def test_a_tick_is_one_graph_launch_and_allocates_nothing(fake_cuda, build):
    build(batches=(8, 32))
    predictor = Predictor.load()
    gc.collect()
    fake_cuda.calls.clear()
    forecast_for(predictor, crowd(20))
    assert [name for name, _ in fake_cuda.calls] == [
        "cuCtxPushCurrent",
        "cuGraphLaunch",
        "cuStreamQuery",
        "cuStreamQuery",
        "cuCtxPopCurrent",
    ]


@pytest.mark.parametrize("failing", [None, "cuMemAlloc", "cuStreamCreate", "cuMemcpyDtoHAsync"])
def test_nothing_stays_on_the_gpu_after_a_failed_load_or_a_last_use(
    fake_cuda, build, cuda, failing
):
    build()
    fake_cuda.failing[failing] = fake_cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY
    assert Predictor.load(cuda=cuda).backend == ("onnxruntime" if failing else "tensorrt")
    gc.collect()
    assert (fake_cuda.device.live, fake_cuda.device.retained) == ({}, 0)
    assert not fake_cuda.device.has_context()
