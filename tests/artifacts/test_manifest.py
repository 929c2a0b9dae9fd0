import shutil
from dataclasses import replace

import pytest

from edge_pred import ModelError, Predictor
from edge_pred.artifacts.manifest import (
    NON_COMMERCIAL_MODELS,
    OPEN_MODELS,
    SHIPPED_FOLDER,
    ExportedModel,
    shipped_models,
)
from edge_pred.backends.constant_velocity import last_resort_radii
from edge_pred.offline.evaluation.protocol import baseline_for


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "spu-bert", tmp_path / "model")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    "damage",
    [
        lambda f: (f / "model.onnx").write_bytes((f / "model.onnx").read_bytes()[:1000]),
        lambda f: shutil.copy(SHIPPED_FOLDER / "spu-bert-single" / "model.onnx", f),
        lambda f: (f / "model.onnx").unlink(),
        lambda f: (f / "manifest.json").unlink(),
        lambda f: (f / "manifest.json").write_bytes(b'{"format_version": 1, \xff'),
        lambda f: (f / "manifest.json").write_text("[]"),
        lambda f: edit(f / "manifest.json", '"period_s": 0.2', '"period_s": 0.4'),
    ],
)
def test_a_damaged_model_is_refused_with_the_next_step(folder, damage):
    damage(folder)
    with pytest.raises(ModelError, match="edge-pred export"):
        Predictor.load(folder)


@pytest.mark.parametrize("version", ["format_version", "feature_version"])
def test_a_model_from_a_newer_release_is_refused(folder, version):
    edit(folder / "manifest.json", f'"{version}": ', f'"{version}": 99')
    with pytest.raises(ModelError, match=f"{version} 99.*Upgrade"):
        Predictor.load(folder)


def test_a_copy_with_windows_line_ends_still_opens(folder):
    edit(folder / "manifest.json", "\n", "\r\n")
    assert Predictor.load(str(folder)).manifest.model == "spu-bert"


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(
        ModelError, match=r"constant-velocity, .*led-single, site-memory, .*spu-bert"
    ):
        Predictor.load("spubert")


@pytest.mark.parametrize("model", shipped_models())
def test_shipped_models_are_small_and_carry_a_card(model):
    files = list((SHIPPED_FOLDER / model).iterdir())
    assert sum(path.stat().st_size for path in files) <= 5e6
    licence = "CC BY 4.0" if model in OPEN_MODELS else "CC BY-NC-SA"
    assert licence in (SHIPPED_FOLDER / model / "README.md").read_text()
    assert not any(b"site-packages" in path.read_bytes() for path in files)
    assert Predictor.load(model).manifest.flops_per_person <= 0.03e9


def test_a_users_model_loads_with_the_shipped_ones_removed(folder, monkeypatch, tmp_path):
    monkeypatch.setattr("edge_pred.artifacts.manifest.SHIPPED_FOLDER", tmp_path / "removed")
    assert Predictor.load(folder).step(0, [1], [[0, 0]]).radius(0.9).shape == (1, 20)


def test_every_shipped_model_is_named_as_open_or_not():
    assert shipped_models() == sorted([*OPEN_MODELS, *NON_COMMERCIAL_MODELS])


def test_a_missing_default_model_is_an_error_and_no_other_takes_its_place(monkeypatch, tmp_path):
    for name in NON_COMMERCIAL_MODELS:
        (tmp_path / name).symlink_to(SHIPPED_FOLDER / name)
    monkeypatch.setattr("edge_pred.artifacts.manifest.SHIPPED_FOLDER", tmp_path)
    with pytest.raises(ModelError, match=r"site-memory-open is missing.*reinstall"):
        Predictor.load()


def test_what_is_loaded_unasked_allows_commercial_use():
    default = Predictor.load().manifest
    assert default.model == "site-memory-open"
    for manifest in (default, baseline_for(default.sampling).manifest):
        assert manifest.terms.commercial_use == "allowed"
    unknown = replace(default, terms=None)
    assert last_resort_radii(unknown).as_json() == last_resort_radii(default).as_json()


def test_an_open_model_never_falls_back_on_non_commercial_radii():
    for model, baseline in (("site-memory", "constant-velocity"), OPEN_MODELS):
        spare = last_resort_radii(ExportedModel.open(model).manifest)
        assert spare.as_json() == ExportedModel.open(baseline).manifest.radii.as_json()
