"""The script's choice of data and its tables. Training itself is tested elsewhere."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.training import open_recipe, recipe, reproduce
from edge_pred import InputError
from edge_pred.artifacts.credits import THOR_MAGNI
from edge_pred.artifacts.manifest import SHIPPED_FOLDER, shipped_models
from edge_pred.artifacts.terms import ALLOWED
from edge_pred.offline.data.generated import generated_crowd


@pytest.fixture
def runs(monkeypatch):
    """Each run's sources by folder. Shipped weights stand in for its result."""
    found = {}

    def train(settings, sources, folder, processes, start):
        found[folder] = sources
        shutil.copytree(SHIPPED_FOLDER / settings.model, folder)

    monkeypatch.setattr(recipe, "train", train)
    monkeypatch.setattr(recipe, "export", lambda checkpoint, folder: None)
    for name in ("TRAINING_SITES", "VALIDATION_SITES"):
        monkeypatch.setattr(open_recipe, name, 1)
    for name in ("SPU_BERT_SITES", "FEWEST_SITES"):
        monkeypatch.setattr(recipe, name, 1)
    monkeypatch.setattr(recipe, "HALLWAYS", (1, 1))
    measure = recipe.residuals_by_sequence
    monkeypatch.setattr(recipe, "residuals_by_sequence", lambda models: measure(models[:1]))
    return found


def test_the_public_data_run_keeps_test_data_out(runs, real_data, tmp_path, capsys):
    reproduce.main(["--data", str(real_data), "--out", str(tmp_path), "--ticks", "1"])
    names = runs[tmp_path / "led"].names()
    assert (len(names["train"]), len(names["val"]), len(names["extra"])) == (4, 1, 7)
    assert "biwi_eth" not in names["extra"]
    assert len(runs[tmp_path / "citr" / "aligned" / "led-single"].train) == 20
    used = {name for one in runs.values() for group in one.names().values() for name in group}
    forbidden = [*real_data.glob("*/test/*"), *real_data.glob("*/moving-robot/*")]
    assert "bookstore_0" in used and not used & {"biwi_eth", *(path.stem for path in forbidden)}
    for folder, sources in runs.items():
        is_open, credits = folder.name.endswith("-open"), sources.terms().credits
        assert (sources.terms().commercial_use == ALLOWED) == is_open == (THOR_MAGNI in credits)
    assert "13_poses" in runs[tmp_path / "site-memory"].names()["extra"]
    for fold in recipe.FOLDS:
        learned = runs[tmp_path / "folds" / "site-memory" / "+".join(fold)].names()
        assert not any(name.startswith(fold) for name in learned["train"] + learned["val"])
    printed = capsys.readouterr().out
    assert "0.542 / 1.198" in printed
    assert all(f"| {model} " in printed for model in shipped_models())


def test_an_earlier_releases_network_is_not_kept_as_spu_bert():
    with pytest.raises(InputError, match="holds anchor-network, and not spu-bert"):
        recipe.trained(Path(__file__).parent / "stored/v1/spu-bert", None, {"model": "spu-bert"})


def test_the_official_run_scores_the_validation_sequences(runs, tmp_path, monkeypatch, capsys):
    names = ["bytes-cafe", reproduce.JRDB_HELD_OUT[0]]
    recordings = [replace(generated_crowd(5, 8.0), name=f"{name}.json") for name in names]
    monkeypatch.setattr(reproduce, "read_recordings", lambda paths, reading: recordings)
    reproduce.main(["--jrdb", "official", "--out", str(tmp_path), "--ticks", "1"])
    assert {name for sources in runs.values() for name in sources.names()["train"]} == {
        "bytes-cafe"
    }
    for folder, sources in runs.items():
        assert (sources.train[0].robot_poses is None) == (folder.parent.name == "unaligned")
    assert capsys.readouterr().out.count("## ") == 3
