"""A memory model and its memory file from commit f782925 give the forecasts that they gave."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.legacy.runs import network_as_begun
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.models.registry import build_network
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.progress import Progress
from tests.floors import A, B, mapped
from tests.stored.test_stored import V1

V4 = V1.with_name("v4")


@pytest.mark.parametrize("is_exported_again", [False, True])
def test_its_graph_and_its_checkpoint_answer_as_released(cli, tmp_path, is_exported_again):
    folder = tmp_path if is_exported_again else V4 / "site-memory"
    if is_exported_again:
        assert cli("export", V4 / "site-memory/checkpoint.safetensors", "--out", folder)[0] == 0
    predictor = Predictor.load(folder, "onnxruntime", "fp32", memory=V4 / "site.memory")
    recording = read_recording(V1 / "tracks.csv")
    for observation in recording[recording.stamps_s < 2].observations():
        forecast = predictor.step(*observation)
    stored = json.loads((V4 / "answers.json").read_text())["site-memory"]
    found = (forecast.paths, forecast.probabilities, forecast.radius(0.9))
    for array, expected in zip(found, stored.values(), strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-4, rtol=0)


def test_a_memory_file_of_version_2_keeps_its_reserve_and_knows_its_floor():
    predictor = Predictor.load(memory=V1.with_name("memory-2") / "site.memory", map=mapped(A))
    assert (predictor.memory_pieces, len(predictor.remembered().pieces.points)) == (128, 140)
    predictor.set_map(mapped(B))
    assert not predictor.memory_pieces


def test_its_checkpoint_is_written_as_it_was():
    file = V4 / "site-memory/checkpoint.safetensors"
    assert Checkpoint.open(file).to_bytes() == file.read_bytes()


def test_it_fine_tunes_with_the_network_and_the_recall_that_it_had(cli, tmp_path):
    options = ("--from", V4 / "site-memory", "--steps", 2, "--batch-size", 8, "--threads", 1)
    assert cli("train", V1 / "tracks.csv", *options, "--out", tmp_path)[0] == 0
    before, after = (Checkpoint.open(one).network for one in (V4 / "site-memory", tmp_path))
    assert (after.architecture, after.sampling) == (before.architecture, before.sampling)
    assert not (after.architecture.forks or after.sampling.varied_pieces)


@pytest.mark.parametrize("forks", [False, True])
def test_a_killed_run_goes_on_with_the_network_that_it_began_with(forks):
    start = Checkpoint.untrained("site-memory", "edge")
    begun = build_network(replace(start.network.architecture, forks=forks), start.network.sampling)
    weights = {f"network.{name}": one for name, one in begun.state_dict().items()}
    network = network_as_begun(start, Progress({}, step=50, tensors=weights)).network
    network.load_state_dict(begun.state_dict())
    assert network.sampling.varied_pieces == forks
