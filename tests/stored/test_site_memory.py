"""A memory model and its memory file from commit f782925 give the forecasts that they gave."""

import json

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.offline.data.read import read_recording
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
