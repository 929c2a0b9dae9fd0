"""Terms through chains of verbs. Generated tracks stand in for two published files."""

import shutil
from pathlib import Path

import pytest

from edge_pred.artifacts.credits import JRDB, THOR_MAGNI
from edge_pred.artifacts.licence_file import licence_text
from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.artifacts.terms import Terms
from edge_pred.core.files import sha256
from edge_pred.offline.data import origins
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.training.checkpoint import Checkpoint
from tests.scenes import table_of

V1 = Path(__file__).parents[1] / "stored" / "v1"
BRIEF = ("--steps", 2, "--batch-size", 8, "--threads", 1)
OPEN = Terms.of(THOR_MAGNI)


@pytest.fixture
def verb(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"thor": "thor-magni/Scenario_5.csv", "jrdb": "jrdb-tracks/val/a.txt", "own": None}
    pinned = {}
    for seed, (name, published) in enumerate(names.items()):
        table = table_of(Path(f"{name}.csv"), generated_crowd(5, 50.0, seed))
        pinned[sha256(table.read_bytes())] = published
    monkeypatch.setattr(origins, "_names_by_hash", lambda: pinned)

    def run(*arguments):
        status, printed = cli(*arguments)
        assert status == 0, printed
        return printed

    return run


def stated(folder):
    """The model's name and terms, which its three files must agree on."""
    manifest = ExportedModel.open(Path(folder)).manifest
    assert Path(folder, "LICENSE.md").read_bytes() == licence_text(manifest.terms)
    if manifest.graph_sha256:
        checkpoint = Checkpoint.open(Path(folder))
        assert checkpoint.training["terms"] == manifest.terms.as_json()
        assert checkpoint.model == manifest.model
    return manifest.model, manifest.terms


def test_open_weights_that_meet_non_commercial_data_stay_non_commercial(verb):
    printed = verb("train", "thor.csv", "--model", "site-memory-open", "--out", "a", *BRIEF)
    assert stated("a") == ("site-memory-open", OPEN) and "commercial use allowed" in printed

    printed = verb("calibrate", "jrdb.csv", "--model", "a", "--samples", 200)
    closed = ("site-memory", OPEN | Terms.of(JRDB))
    assert stated("runs/site-memory-int8") == closed
    assert "non-commercial" in printed and "so it is now called" in printed

    # The ranges outlive this export, since the graph is the same.
    verb("export", "a", "--out", "runs/site-memory-int8")
    assert stated("runs/site-memory-int8") == closed

    shutil.copy("runs/site-memory-int8/checkpoint.safetensors", "lone.safetensors")
    verb("train", "own.csv", "--from", "lone.safetensors", "--settings", "a/settings.toml")
    name, terms = stated("runs/site-memory")
    assert (name, terms.credits) == (closed[0], closed[1].credits)
    assert terms.other_recordings == {"own"}


def test_validation_data_counts_and_constant_velocity_has_terms(verb):
    fit = ("train", "thor.csv", "--model", "constant-velocity", "--out", "a", "--overwrite")
    verb(*fit, "--val", "jrdb.csv")
    assert stated("a")[1].restricting == [JRDB]
    verb(*fit)
    assert stated("a")[1] == OPEN
    verb("calibrate", "own.csv", "--model", "a", "--out", "a")
    assert stated("a")[1].commercial_use == "as your recordings allow"
    verb("calibrate", "thor.csv", "--model", "constant-velocity", "--out", "b")
    assert stated("b")[1].restricting == [JRDB]


def test_what_comes_from_a_folder_with_no_terms_says_so(verb):
    assert "is not recorded" in verb("export", V1 / "led", "--out", "a")
    assert stated("a")[1].commercial_use == "not known"


@pytest.mark.parametrize(
    "command",
    [
        "eval own.csv --stress",
        "predict own.csv --out forecasts.csv --radius-probability 0.9",
        "demo --seconds 1 --people 2",
        "bench --people 2 --ticks 3",
        "drive own.csv --drives 1",
        "doctor",
    ],
)
def test_a_users_model_needs_no_shipped_one(verb, monkeypatch, command):
    table_of(Path("own.csv"), generated_crowd(3, 14.0))
    shutil.copytree(ExportedModel.open("led-single").folder, "mine")
    monkeypatch.setattr("edge_pred.artifacts.manifest.SHIPPED_FOLDER", Path("removed"))
    printed = verb(*command.split(), "--model", "mine")
    assert "constant-velocity" in printed or not command.startswith("eval")
