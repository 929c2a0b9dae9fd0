"""Released memory models and memory files give the forecasts that they gave."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.legacy.runs import network_as_begun
from edge_pred.memory.file import read_memory
from edge_pred.memory.traffic import APPEARED, WATCHED_S
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.models.registry import build_network
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.progress import Progress
from edge_pred.site.fleet import Source, merged
from tests.floors import A, B, mapped
from tests.stored.test_stored import V1

V4, V5 = V1.with_name("v4"), V1.with_name("v5")


def assert_answers(predictor, release):
    recording = read_recording(V1 / "tracks.csv")
    for observation in recording[recording.stamps_s < 2].observations():
        forecast = predictor.step(*observation)
    stored = json.loads((release / "answers.json").read_text())["site-memory"]
    found = (forecast.paths, forecast.probabilities, forecast.radius(0.9))
    for array, expected in zip(found, stored.values(), strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("is_exported_again", [False, True])
def test_its_graph_and_its_checkpoint_answer_as_released(cli, tmp_path, is_exported_again):
    folder = tmp_path if is_exported_again else V4 / "site-memory"
    if is_exported_again:
        assert cli("export", V4 / "site-memory/checkpoint.safetensors", "--out", folder)[0] == 0
    assert_answers(Predictor.load(folder, "onnxruntime", "fp32", memory=V4 / "site.memory"), V4)


def test_a_folder_with_manifest_5_answers_as_released():
    assert_answers(Predictor.load(V5 / "site-memory", "onnxruntime", "fp32"), V5)


def test_a_memory_file_of_version_2_keeps_its_reserve_and_knows_its_floor():
    predictor = Predictor.load(memory=V1.with_name("memory-2") / "site.memory", map=mapped(A))
    assert (predictor.memory_pieces, len(predictor.remembered().pieces.points)) == (128, 140)
    predictor.set_map(mapped(B))
    assert not predictor.memory_pieces


def test_a_memory_file_of_version_3_keeps_its_traffic_and_its_ancestors():
    stored = read_memory(V1.with_name("memory-3") / "site.memory")
    own, inherited = stored.traffic[32, -69], stored.inherited[32, -69]
    assert (own[2, 5, 7], own[APPEARED, 1, 30], inherited[2, 5, 7]) == (4.5, 2, 3)
    assert (own[WATCHED_S] == 100).all() and (inherited[WATCHED_S] == 60).all()
    assert Predictor.load(memory=stored, map=mapped(A)).memory_pieces == 20


def test_memory_files_of_every_version_merge():
    folders = [V1.with_name(name) for name in ("v1", "memory-2", "memory-3")]
    first, second, third = (Source.of_file(one / "site.memory") for one in folders)
    found = [merged(some) for some in ([second], [first, third], [second, third])]
    # The second and the third are in one cell.
    assert [len(one.pieces.points) for one in found] == [140, 65 + 20, 128]
    assert found[1].sketch and found[1].traffic


@pytest.mark.parametrize("release", [V4, V5], ids=["checkpoint 3", "checkpoint 4"])
def test_its_checkpoint_is_written_as_it_was(release):
    file = release / "site-memory/checkpoint.safetensors"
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
