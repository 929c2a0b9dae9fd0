import importlib.util
import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch

from edge_pred import InputError, Predictor
from edge_pred.cli import options
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.settings_file import read_settings
from edge_pred.offline.data.splits import hold_out
from edge_pred.offline.evaluation.protocol import score
from edge_pred.offline.training import run
from edge_pred.offline.training.augment import augmented, corrupted_examples
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.fit import Trainer
from edge_pred.offline.training.settings import resolve_settings
from edge_pred.offline.training.torch_backend import TorchBackend
from tests.scenes import table_of, walker


@pytest.fixture
def tracks(tmp_path):
    return table_of(tmp_path / "tracks.csv", generated_crowd(12, 40.0))


@pytest.mark.parametrize("model", ["spu-bert", "led"])
def test_a_short_run_learns_to_predict_another_crowd(cli, tracks, tmp_path, model):
    out = tmp_path / "model"
    status, printed = cli(
        "train", tracks, "--model", model, "--out", out, "--steps", 150, "--batch-size", 32
    )
    assert status == 0, printed
    moving = score(Predictor.load(out), [generated_crowd(12, 15.0, seed=1)])["moving"]
    # Standing still would be off by about 2.4 m.
    assert moving.ade_m < 0.8 and moving.coverage > 0.6
    assert "--overwrite" in cli("train", tracks, "--out", out)[1]


def test_the_default_model_trains_calibrates_exports_and_builds(cli, tracks, tmp_path):
    out, calibrated, again = (tmp_path / name for name in ("model", "calibrated", "again"))
    for command in (
        ("train", tracks, "--out", out, "--steps", 150, "--batch-size", 32),
        ("calibrate", tracks, "--model", out, "--samples", 200, "--out", calibrated),
        ("export", calibrated, "--out", again),
    ):
        status, printed = cli(*command)
        assert status == 0, printed
    for folder, precision in ((again, "fp32"), (again, "fp16"), (calibrated, "int8")):
        predictor = Predictor.load(folder, precision=precision)
        moving = score(predictor, [generated_crowd(12, 15.0, seed=1)])["moving"]
        assert predictor.manifest.model == "site-memory-open" and predictor.memory_pieces
        assert moving.ade_m < 0.8 and moving.coverage > 0.6
    if importlib.util.find_spec("tensorrt_rtx"):
        one = ("--precision", "int8", "--batch-size", 8, "--target", "sm120")
        status, printed = cli("build", calibrated, *one, "--out", tmp_path)
        assert status == 0 and list(tmp_path.glob("*.engine")), printed


def test_the_paper_preset_without_a_model_is_spu_berts(cli, tracks, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(run, "train", lambda settings, *_: asked.append(settings))
    monkeypatch.setattr(options, "say_terms", lambda *_: None)
    command = ("train", tracks, "--preset", "paper", "--out", tmp_path / "model")
    assert cli(*command)[0] == 0
    assert asked == [resolve_settings({"model": "spu-bert", "preset": "paper"})]
    assert "no preset called 'paper'" in cli(*command, "--model", "site-memory")[1]
    assert "cannot change" in cli(*command, "--from", "site-memory")[1]


def test_the_baselines_radii_can_be_refitted(cli, tracks, tmp_path):
    assert cli("train", tracks, "--model", "constant-velocity", "--out", tmp_path / "cv")[0] == 0
    overall = score(Predictor.load(tmp_path / "cv"), [generated_crowd(12, 30.0, seed=1)])["all"]
    assert overall.coverage == pytest.approx(0.9, abs=0.08)


def test_unusable_data_is_refused_before_training(cli, tracks, tmp_path):
    short, out = table_of(tmp_path / "short.csv", generated_crowd(5, 3.0)), tmp_path / "model"
    assert "too short" in cli("train", short, "--out", out)[1]
    assert "both training and validation" in cli("train", tracks, "--val", tracks, "--out", out)[1]
    assert (
        "both training and validation" in cli("train", tracks, "--extra", tracks, "--out", out)[1]
    )
    assert "no network is called" in cli("train", tracks, "--model", "gpt", "--out", out)[1]
    assert "steps must be" in cli("train", tracks, "--steps", 0, "--out", out)[1]
    assert not out.exists()


def test_a_recording_is_split_with_a_gap_and_short_clips_whole():
    (early,), (late,) = hold_out([generated_crowd(2, 100.0)], Sampling())
    assert (early.stamps_s[-1], late.stamps_s[0]) == pytest.approx((75.9, 80), abs=0.11)
    early, late = hold_out([generated_crowd(2, 10.0, seed) for seed in range(10)], Sampling())
    assert [len(clip) for clip in early + late] == [202] * 10 and len(late) == 2


def weights_in(folder):
    return Checkpoint.open(folder).network.state_dict()


@pytest.fixture
def quick(monkeypatch):
    """Skips the ONNX export, which takes longer than these runs."""

    def export(checkpoint, folder):
        (folder / "checkpoint.safetensors").write_bytes(checkpoint.to_bytes())

    monkeypatch.setattr(run, "export", export)
    monkeypatch.setattr(options, "say_terms", lambda *_: None)
    return ("--batch-size", 8, "--threads", 1)


def failing_at(monkeypatch, stage, step, fault):
    batch = Trainer._batch

    def faulty(self, now):
        parts = batch(self, now)
        return fault(parts) if (self.progress.stage, now) == (stage, step) else parts

    monkeypatch.setattr(Trainer, "_batch", faulty)


@pytest.mark.parametrize(
    ("model", "stage"), [("site-memory", 0), ("spu-bert-single", 0), ("led-single", 1)]
)
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(
    cli, tracks, tmp_path, quick, model, stage
):
    first = () if model == "site-memory" else ("--pretraining-steps", 60)
    command = ("train", tracks, "--model", model, "--steps", 60, *first, *quick)
    assert cli(*command, "--out", tmp_path / "whole")[0] == 0
    with pytest.MonkeyPatch.context() as patch:
        failing_at(patch, stage, 57, lambda _: sys.exit(137))
        assert cli(*command, "--out", tmp_path / "broken")[0] == 137
    assert "other seed" in cli(*command, "--seed", 1, "--out", tmp_path / "broken")[1]
    status, printed = cli(*command, "--out", tmp_path / "broken")
    assert status == 0 and f"Resuming after step 50 of stage {stage + 1}" in printed
    torch.testing.assert_close(
        *(weights_in(tmp_path / name) for name in ("broken", "whole")), atol=0, rtol=0
    )
    assert {path.name for path in (tmp_path / "broken").iterdir()} == {
        "checkpoint.safetensors",
        "curves.csv",
        "curves.png",
        "settings.toml",
    }


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_best_weights(
    cli, tracks, tmp_path, quick, monkeypatch
):
    failing_at(monkeypatch, 0, 57, lambda parts: parts | {"future": parts["future"] * torch.nan})
    status, printed = cli(
        "train", tracks, "--model", "spu-bert-single", "--steps", 99, *quick, "--out", tmp_path
    )
    assert status == 1 and "stopped being finite at step 57" in printed
    assert Checkpoint.open(tmp_path / "unfinished").training["step"] == 50


def test_forecasts_that_turn_nan_stop_the_run_too(cli, tracks, tmp_path, quick, monkeypatch):
    def spoiled(self, inputs, run=TorchBackend.run):
        return {name: values * np.nan for name, values in run(self, inputs).items()}

    monkeypatch.setattr(TorchBackend, "run", spoiled)
    status, printed = cli("train", tracks, "--steps", 2, *quick, "--out", tmp_path)
    assert status == 1 and "stopped being finite at step 2" in printed


@pytest.mark.parametrize(("model", "steps"), [("site-memory", 400), ("spu-bert-single", 100)])
def test_fine_tuning_reports_before_and_after_and_learns_a_new_site(
    cli, tmp_path, quick, model, steps
):
    # Everyone here walks in circles, as nobody in the shipped weights' data does.
    stamps_s = np.repeat(np.arange(600) * 0.1, 4)
    ids = np.tile(np.arange(4), 600)
    points = 30 * ids + 2 * np.exp(0.6j * stamps_s)
    circles = table_of(
        tmp_path / "in.csv", Recording.from_rows("", stamps_s, ids.tolist(), as_xy(points))
    )
    status, printed = cli(
        "train", "--from", model, circles, "--steps", steps, *quick, "--out", tmp_path
    )
    before, after = (
        float(re.search(rf"{when}: ADE / FDE (\S+)", printed)[1]) for when in ("before", "after")
    )
    assert status == 0 and after < 0.7 * before


def test_worse_weights_never_replace_better_ones(cli, tracks, tmp_path, quick):
    command = ("train", "--from", "led", tracks, "--steps", 3, "--learning-rate", 0.1, *quick)
    status, printed = cli(*command, "--out", tmp_path)
    assert status == 0 and "No step beat the starting weights" in printed
    torch.testing.assert_close(weights_in(tmp_path), weights_in("led"), atol=0, rtol=0)


def test_the_default_model_trains_at_another_sampling(cli, tracks, tmp_path):
    settings, out = tmp_path / "mine.toml", tmp_path / "model"
    settings.write_text("period_s = 0.4\nhistory_steps = 8\nfuture_steps = 12\nsteps = 4\n")
    assert cli("train", tracks, "--settings", settings, "--mixed-precision", "--out", out)[0] == 0
    predictor = Predictor.load(out)
    for observation in generated_crowd(12, 8.0).observations():
        forecast = predictor.step(*observation)
    assert forecast.paths.shape[1:] == (20, 12, 2) and predictor.memory_pieces
    assert forecast.backend == "onnxruntime" and np.isfinite(forecast.radius(0.9)).all()


def test_a_settings_file_sets_the_sampling_and_options_override_it(cli, tracks, tmp_path):
    settings = tmp_path / "mine.toml"
    settings.write_text(
        'Model = "led"\nperiod_s = 0.4\nhistory-steps = 8\nfuture_steps = 7\nsteps = 999\n'
        "denoising_steps = 3\nlast_step_weight = 2\nmixed_precision = true\n"
    )
    out = tmp_path / "model"
    assert cli("train", tracks, "--settings", settings, "--steps", 4, "--out", out)[0] == 0
    forecast = Predictor.load(out).step(0, [1], [[0, 0]])
    assert (forecast.paths.shape, forecast.times_s[-1]) == ((1, 20, 7, 2), 2.8)
    saved = resolve_settings(read_settings(out / "settings.toml"))
    assert (saved.steps, saved.denoising_steps, saved.mixed_precision) == (4, 3, True)
    assert "constant-velocity" in cli("eval", tracks, "--model", out)[1]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"learningrate": 1}, "Did you mean learning_rate"),
        ({"steps": "many"}, "steps must be a valid integer"),
        ({"steps": True}, "steps must be a valid integer"),
        ({"learning_rate": float("nan")}, "learning_rate must be a finite number"),
        ({"denoising_steps": 2}, "only LED"),
        ({"model": "led", "pretraining_steps": 0}, "cannot be 0"),
        ({"preset": "huge"}, "no preset"),
    ],
)
def test_a_bad_setting_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        resolve_settings(given)


def test_fine_tuning_cannot_change_what_the_weights_fix(cli, tracks):
    assert "cannot change" in cli("train", "--from", "led", "--model", "spu-bert", tracks)[1]


DDP_CHECK = """
import sys, torch
from edge_pred.cli.main import main
from edge_pred.offline.training import fit
from edge_pred.offline.training import run

def checked(self, stage, network, inner=fit.Trainer._run):
    inner(self, stage, network)
    weights = sum(weight.double().sum().item() for weight in network.parameters())
    batch = self._batch(1)["tracks"]
    line = f"{len(batch)} {batch.sum().item()} {weights}"
    open(f"{stage.name}-{self.processes.rank}.txt", "w").write(line)

fit.Trainer._run = checked
main()
"""


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        ("led-single", ["denoiser", "forecasting"]),
        ("venue-graph", ["forecasting"]),
        ("site-memory", ["forecasting"]),
        # With Muon, and a key bias that has a gradient only in the first stage.
        ("spu-bert", ["masked trajectories", "forecasting"]),
    ],
)
def test_two_processes_learn_from_other_batches_and_stay_in_step(tracks, tmp_path, model, stages):
    (tmp_path / "script.py").write_text(DDP_CHECK)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    train = ["train", tracks, f"--model={model}", "--steps=20", "--batch-size=16", "--device=cpu"]
    if model == "spu-bert":
        train += ["--pretraining-steps=4", "--mixed-precision"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    subprocess.run(
        [*torchrun, *local, "script.py", *train], cwd=tmp_path, env=environment, check=True
    )
    for stage in stages:
        first, second = ((tmp_path / f"{stage}-{rank}.txt").read_text().split() for rank in (0, 1))
        assert first[0] == second[0] == "8" and first[1] != second[1] and first[2] == second[2]
    assert Predictor.load(tmp_path / "runs" / model).manifest.radii


@pytest.mark.parametrize("interval_s", [0.01, 1 / 15, 0.4])
def test_augmentation_keeps_each_history_with_its_own_future(interval_s):
    rng, sampling = np.random.default_rng(0), Sampling()
    stamps_s = np.tile(np.arange(0, 12, interval_s), 6)
    ids = np.repeat(np.arange(6), len(stamps_s) // 6)
    recording = Recording.from_rows(
        "test", stamps_s, ids.tolist(), walker(stamps_s * (1 + ids / 5))
    )
    found = augmented(corrupted_examples(recording, sampling, 0.0, rng), 0.3, 0.2, rng)
    found = found.rows(found.known[:, -1] & (found.tracks[:, 0, -2, 2] > 0))
    assert len(found.known) > 100
    np.testing.assert_allclose(found.future[:, -1], -20 * found.tracks[:, 0, -2, :2], atol=0.05)
