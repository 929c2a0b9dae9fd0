import importlib.util
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from edge_pred import Predictor
from edge_pred.artifacts.manifest import DEFAULT_MODEL, SHIPPED_FOLDER, ExportedModel
from edge_pred.backends.compiler.cache import EngineFile, engine_folder
from edge_pred.backends.compiler.recipe import BuildRecipe
from edge_pred.backends.compiler.toolchain import RTX, Toolchain
from edge_pred.backends.device.driver import Gpu
from edge_pred.offline.data.settings_file import read_settings
from tests.scenes import NETWORKS

ONE = ("--precision", "fp16", "--batch-size", 8)
RECIPE = Path(__file__).parents[2] / "engines" / "recipe.toml"
needs_rtx = pytest.mark.skipif(
    not importlib.util.find_spec("tensorrt_rtx"),
    reason="TensorRT-RTX has no build for this platform",
)


@needs_rtx
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("site-memory", ONE),
        ("site-memory-open", ONE),
        ("spu-bert", ONE),
        ("spu-bert", ("--precision", "fp32", "--batch-size", 128, "--target", "sm120")),
        ("spu-bert-single", (*ONE, "--target", "sm86")),
        ("led", (*ONE, "--target", "sm89")),
        ("led-single", (*ONE, "--target", "sm120")),
        ("spu-bert-single", (*ONE, "--target", "sm90")),
    ],
)
def test_tensorrt_rtx_builds_real_engines(cli, engine_cache, model, options):
    status, printed = cli("build", model, *options)
    assert status == 0, printed
    (engine,) = engine_cache.glob("*.engine")
    assert engine.stat().st_size > 100_000
    assert engine.with_suffix(".onnx").is_file()


@needs_rtx
@pytest.mark.parametrize(
    ("target", "cause"),
    [("sm87", "build on the device"), ("orin", "such as sm86"), ("sm75", "no FP32 matrix product")],
)
def test_a_target_that_cannot_be_built_is_explained(cli, fake_cuda, monkeypatch, target, cause):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    status, printed = cli("build", "--target", target)
    assert status == 1 and cause in printed


@needs_rtx
@pytest.mark.parametrize("target", ["sm89", "sm90"])
def test_a_gpus_own_rtx_engine_comes_before_the_portable_one(target):
    tags = Toolchain.find((RTX,)).tags(Gpu("", target))
    assert [tag.split("-")[1] for tag in tags] == [target, "any"]


def test_with_neither_package_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", None)
    status, printed = cli("build")
    assert status == 1 and "pip install tensorrt" in printed and "JetPack" in printed


def test_the_recipe_names_every_model_precision_and_size():
    recipe = BuildRecipe.of(read_settings(RECIPE))
    assert set(recipe.models) == {*NETWORKS, "site-memory-open"}
    assert set(recipe.precisions) == {"fp32", "fp16", "int8"}
    assert recipe.batch_sizes == (8, 16, 32, 64, 128)


def test_engines_are_built_once_checked_and_linked(cli, fake_tensorrt, engine_cache, tmp_path):
    command = ("build", "led-single", "--recipe", RECIPE, "--link", tmp_path / "links")
    status, printed = cli(*command)
    assert (status, printed.count("checked "), len(fake_tensorrt.builds)) == (0, 3, 15)
    links = sorted((tmp_path / "links").glob("*.engine"))
    assert [link.resolve() for link in links] == sorted(engine_cache.glob("*.engine"))

    links[0].write_bytes(b"damaged")
    status, printed = cli(*command)
    assert (status, printed.count("unchanged "), len(fake_tensorrt.builds)) == (0, 14, 16)


def test_the_default_model_comes_first_and_each_engine_shows_progress(
    cli, fake_tensorrt, engine_cache, tmp_path
):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f"models = ['led-single', '{DEFAULT_MODEL}']\n"
        "precisions = ['fp32', 'fp16']\nbatch_sizes = [8, 16]"
    )
    printed = cli("build", "--recipe", recipe)[1]
    lines = re.findall(r"built +(\d) of 8, after 0:\d\d:\d\d: .*/(.+)-\w{10}-(fp..)-b", printed)
    assert [int(line[0]) for line in lines] == list(range(1, 9))
    assert [line[1:] for line in lines[::2]] == [
        (model, kind) for model in (DEFAULT_MODEL, "led-single") for kind in ("fp16", "fp32")
    ]


def test_a_build_that_gives_wrong_answers_fails(cli, fake_tensorrt, engine_cache):
    fake_tensorrt.faults.spoil = lambda outputs: outputs["paths"].fill(0)
    status, printed = cli("build", *ONE)
    assert status == 1 and "gives wrong answers" in printed


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("files_written", [0, 1, 2])
def test_a_killed_build_or_a_full_disk_leaves_the_earlier_engine(
    tmp_path, monkeypatch, stop, files_written
):
    file = EngineFile(tmp_path, ExportedModel.open("led"), "fp16", 8, "tag")
    file.write(b"earlier", b"graph")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[*[None] * files_written, stop]))
    with pytest.raises(type(stop)):
        file.write(b"later", b"graph")
    assert file.read() == b"earlier" and not list(tmp_path.rglob("*.part"))


def test_two_builds_at_once_never_show_a_broken_engine(tmp_path):
    file = EngineFile(tmp_path, ExportedModel.open("led"), "fp16", 8, "tag")
    file.write(b"0" * 9999, b"graph")

    def build_and_read(number):
        file.write(str(number % 10).encode() * 9999, b"graph")
        return len(set(file.read()))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(build_and_read, range(40))) == {1}


@needs_rtx
@pytest.mark.parametrize("model", NETWORKS)
def test_real_int8_engines_have_int8_matrix_products(cli, engine_cache, caplog, model):
    with caplog.at_level("DEBUG", "edge_pred"):
        assert (
            cli("build", model, "--precision", "int8", "--batch-size", 32, "--target", "sm120")[0]
            == 0
        )
    (layers,) = [text for text in caplog.messages if text.startswith("TensorRT: Layers:")]
    products = [line for line in layers.splitlines() if "gemm" in line.lower() and "Int8" in line]
    assert len(products) >= 3


def test_another_copy_of_the_model_finds_the_engines(cli, fake_tensorrt, engine_cache, tmp_path):
    cli("build", *ONE)
    copy = shutil.copytree(SHIPPED_FOLDER / DEFAULT_MODEL, tmp_path / "installed")
    assert Predictor.load(copy).backend == "tensorrt"


def test_the_cache_is_the_users_unless_overridden(monkeypatch, tmp_path):
    monkeypatch.delenv("EDGE_PRED_ENGINES")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert engine_folder().is_relative_to(tmp_path)


@pytest.mark.parametrize("change", ["version", "gpu"])
def test_another_tensorrt_or_gpu_needs_new_engines(
    cli, fake_cuda, fake_tensorrt, engine_cache, change
):
    cli("build", *ONE)
    if change == "version":
        fake_tensorrt.__version__ = "10.13.0"
    else:
        fake_cuda.device.name = b"Another GPU"
    assert Predictor.load().backend == "onnxruntime"
    cli("build", *ONE)
    assert Predictor.load().backend == "tensorrt"


def test_builds_are_strongly_typed_with_a_capped_workspace(cli, fake_tensorrt, engine_cache):
    cli("build", *ONE)
    ((strongly_typed, config),) = fake_tensorrt.builds
    assert strongly_typed and not config.chosen and config.limits["workspace"] <= 2**30


@pytest.mark.parametrize(("version", "status"), [("10.3.0", 0), ("10.13.0", 1)])
def test_only_an_early_tensorrt_falls_back_to_the_fp16_flag(
    cli, fake_tensorrt, engine_cache, version, status
):
    fake_tensorrt.__version__, fake_tensorrt.faults.strong_typing_fails = version, True
    result, printed = cli("build", *ONE)
    assert result == status
    if status:
        assert "Could not find any implementation" in printed
        assert not list(engine_cache.iterdir())
    else:
        assert [(typed, config.chosen) for typed, config in fake_tensorrt.builds] == [
            (False, {"fp16"})
        ]


@pytest.mark.parametrize(("version", "status"), [("10.3.0", 0), ("10.13.0", 1)])
def test_an_early_tensorrt_builds_again_after_wrong_answers(
    cli, fake_tensorrt, engine_cache, caplog, version, status
):
    fake_tensorrt.__version__ = version
    fake_tensorrt.faults.flaw = lambda strongly_typed, _: "wrong" * strongly_typed
    result, printed = cli("build", *ONE, "--batch-size", 16)
    assert result == status and "gives wrong answers" in printed + caplog.text
    assert [typed for typed, _ in fake_tensorrt.builds] == [True] * 2 + [False] * 2 * (not status)
    assert Predictor.load().backend == ("onnxruntime" if status else "tensorrt")
    assert cli("build", *ONE)[0] == status and len(fake_tensorrt.builds) == 4 - 2 * status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["constant-velocity"], "needs no engines"),
        (["--precision", "fp8"], "precisions is 'fp8'"),
        (["--batch-size", 7], "batch_sizes is 7"),
    ],
)
def test_a_request_that_makes_no_sense_is_explained(cli, arguments, cause):
    status, printed = cli("build", *arguments)
    assert status == 1 and cause in printed


@pytest.mark.parametrize(
    "text", ["model = ['a']", "models = 'a'", "models = [", "batch_sizes = [8.0]"]
)
def test_a_bad_recipe_is_refused(cli, tmp_path, text):
    (tmp_path / "recipe.toml").write_text(text)
    status, printed = cli("build", "--recipe", tmp_path / "recipe.toml")
    assert status == 1 and ("is not TOML" in printed or f"error: {text.split()[0]} " in printed)
