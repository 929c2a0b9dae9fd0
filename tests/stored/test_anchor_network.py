"""What earlier releases called `spu-bert`, in its `edge` preset, is now `anchor-network`."""

import json
import shutil
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from edge_pred import Predictor
from edge_pred.legacy.manifests import migrate_manifest
from edge_pred.legacy.runs import SHIPPED_THEN_SHA256
from edge_pred.offline.models.registry import PRESETS
from edge_pred.offline.training.checkpoint import Checkpoint, read_sealed, sealed
from edge_pred.offline.training.optimiser import Optimiser
from edge_pred.offline.training.progress import PROGRESS_FILE, Progress
from edge_pred.offline.training.settings import Settings
from tests.stored.test_stored import V1, assert_answers_as_released

NAME, OLD, TRACKS = "anchor-network", V1 / "spu-bert", V1 / "tracks.csv"


def names_in(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    checkpoint = read_sealed(folder / "checkpoint.safetensors", 3)[1]
    return manifest["model"], checkpoint["model"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_folder_opens_under_its_new_name_with_its_old_forecasts(tmp_path, version):
    folder = shutil.copytree(OLD, tmp_path / "model")
    shutil.copy(V1.with_name(f"v{version}") / "spu-bert/manifest.json", folder)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == version
    assert Predictor.load(folder).manifest.model == Checkpoint.open(folder).model == NAME
    assert_answers_as_released("spu-bert", folder)


@pytest.mark.parametrize(("model", "preset"), [("spu-bert", "paper"), ("spu-bert-single", "edge")])
def test_the_other_presets_keep_their_names(tmp_path, model, preset):
    stored = json.loads((V1.with_name("v3") / "spu-bert/manifest.json").read_text())
    stored |= {"model": model, "preset": preset}
    migrate_manifest(stored)
    assert stored["model"] == model
    (file := tmp_path / "file").write_bytes(Checkpoint.untrained(model, preset).to_bytes())
    assert read_sealed(file, 3)[1]["format_version"] == 1 and Checkpoint.open(file).model == model


def test_every_weight_that_a_forecast_read_is_kept_exactly():
    stored = safetensors.torch.load_file(OLD / "checkpoint.safetensors")
    read = [one for name, one in stored.items() if "posterior" not in name and "_code" not in name]
    kept = Checkpoint.open(OLD).network.state_dict().values()
    assert sorted(one.numpy().tobytes() for one in kept) == sorted(
        one.numpy().tobytes() for one in read
    )


def test_an_export_is_written_under_the_new_name_and_exports_again(cli, tmp_path):
    for source, out in ((OLD, tmp_path / "one"), (tmp_path / "one", tmp_path / "two")):
        assert cli("export", source, "--out", out)[0] == 0
        assert names_in(out) == (NAME, NAME)
        assert_answers_as_released("spu-bert", out)


def test_a_folder_calibrates_in_place_and_its_checkpoint_still_opens(cli, tmp_path):
    folder = shutil.copytree(OLD, tmp_path / "model")
    status, printed = cli("calibrate", TRACKS, "--model", folder, "--out", folder)
    assert status == 0, printed
    assert Predictor.load(folder, precision="int8").manifest.model == NAME
    assert Checkpoint.open(folder).model == NAME


@pytest.mark.parametrize("named", [(), ("--model", "spu-bert")])
def test_it_fine_tunes(cli, tmp_path, named):
    options = ("--steps", 100, "--batch-size", 16, "--threads", 1, "--out", tmp_path)
    status, printed = cli("train", TRACKS, "--from", OLD, *named, *options)
    assert status == 0 and "No step beat" not in printed, printed
    assert names_in(tmp_path) == (NAME, NAME)
    assert Checkpoint.open(tmp_path).training["fine_tuned_from"] == Checkpoint.open(OLD).training


@pytest.fixture
def killed(tmp_path):
    return shutil.copytree(V1 / "killed-anchor-run", tmp_path / "run")


@pytest.fixture
def resume(cli, killed, tmp_path):
    def resume(*options):
        (file := tmp_path / "settings.toml").write_text(
            "steps = 60\nbatch_size = 8\nlearning_rate = 0.001\nmuon_learning_rate = 0.01\n"
            "history_steps = 4\nfuture_steps = 4\n"
        )
        return cli("train", TRACKS, "--settings", file, "--threads", 1, *options, "--out", killed)

    return resume


def begun_from(killed, sha256):
    """The same run in the same format, as if its command had named other starting weights."""
    file = killed / "unfinished" / PROGRESS_FILE
    tensors, stored = read_sealed(file, 1)
    stored["run"]["starting weights"] = sha256
    file.write_bytes(sealed(tensors, stored, 1))


def assert_resumed(killed, status, printed):
    assert status == 0 and "Resuming after step 50" in printed, printed
    assert names_in(killed) == (NAME, NAME)


def test_a_killed_fine_tuning_resumes(killed, resume):
    assert_resumed(killed, *resume("--from", OLD))


def test_a_killed_run_from_scratch_resumes_by_the_command_that_began_it(
    killed, resume, monkeypatch
):
    monkeypatch.setitem(PRESETS[NAME], "edge", Checkpoint.open(OLD).network.architecture)
    begun_from(killed, None)
    assert_resumed(killed, *resume("--model", "spu-bert"))


def test_so_does_one_from_the_weights_that_then_shipped(killed, resume, monkeypatch):
    # Today's shipped weights, at the stored run's sampling.
    sampling, opened = Checkpoint.open(OLD).network.sampling, Checkpoint.open
    today = Checkpoint.untrained("spu-bert", "edge", sampling=sampling)
    monkeypatch.setattr(Checkpoint, "open", lambda one: today if one == "spu-bert" else opened(one))
    status, printed = resume("--from", "spu-bert")
    assert status == 1 and "other starting weights" in printed, printed
    begun_from(killed, SHIPPED_THEN_SHA256["spu-bert"])
    assert_resumed(killed, *resume("--from", "spu-bert"))
    assert Checkpoint.open(killed).training["fine_tuned_from"] == Checkpoint.open(OLD).training


def test_other_starting_weights_do_not_resume_it(resume, tmp_path):
    other = replace(Checkpoint.open(OLD), training={})
    (tmp_path / "other").write_bytes(other.to_bytes())
    status, printed = resume("--from", tmp_path / "other")
    assert status == 1 and "other starting weights" in printed, printed


def test_a_restart_trains_todays_spu_bert(killed, resume):
    assert resume("--model", "spu-bert", "--restart")[0] == 0
    assert names_in(killed) == ("spu-bert", "spu-bert")


def test_each_weight_of_a_killed_run_keeps_its_own_moments(killed):
    network = Checkpoint.open(killed / "unfinished").network
    optimiser = Optimiser(network, Settings(muon_learning_rate=0.01))
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    tensors = Progress.read(killed / "unfinished").tensors
    moments = {key: one for key, one in tensors.items() if key.endswith((".exp_avg", ".momentum"))}
    assert {key: one.shape for key, one in moments.items()} == {
        f"optimiser.{place}.exp_avg": weight.shape for place, weight in enumerate(weights)
    }
    stored = safetensors.torch.load_file(killed / "unfinished" / PROGRESS_FILE)
    # Eight of the posterior's weights lay among AdamW's, and two were Muon's.
    last = len(weights) - 1
    assert torch.equal(
        moments[f"optimiser.{last}.exp_avg"], stored[f"optimiser.{last + 8}.exp_avg"]
    )


def test_a_killed_runs_best_weights_export(cli, killed, tmp_path):
    assert cli("export", killed / "unfinished", "--out", tmp_path / "model")[0] == 0
    assert names_in(tmp_path / "model") == (NAME, NAME)
