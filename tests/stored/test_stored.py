"""Files from earlier releases open whole. README.md says what they are."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from bench.page import devices
from edge_pred import Predictor, read_venues
from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.memory.file import read_memory
from edge_pred.memory.survey import Survey
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.venues.file import venue_text

V1 = Path(__file__).parent / "v1"
V2 = V1.with_name("v2")
ANSWERS = json.loads((V1 / "answers.json").read_text())
ADDED_KEYS = {"coverage_at_s"}
NETWORKS = [name for name in ANSWERS if name != "constant-velocity"]


def assert_answers_as_released(name, folder, precision="fp32", tolerance=1e-4):
    venues = V1 / "site.yaml" if "venue" in name else None
    predictor = Predictor.load(folder, "onnxruntime", precision, venues=venues)
    recording = read_recording(V1 / "tracks.csv")
    for observation in recording[recording.stamps_s < 2].observations():
        forecast = predictor.step(*observation)
    found = (forecast.paths, forecast.probabilities, forecast.radius(0.9))
    for array, stored in zip(found, ANSWERS[name].values(), strict=True):
        np.testing.assert_allclose(array, stored, atol=tolerance, rtol=0)


def keys_of(stored):
    if isinstance(stored, dict):
        return {name: keys_of(value) for name, value in stored.items() if name not in ADDED_KEYS}
    return keys_of(stored[0]) if isinstance(stored, list) and stored else None


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_folder_gives_its_forecasts_and_radii(name):
    assert_answers_as_released(name, V1 / name)


@pytest.mark.parametrize("name", ["constant-velocity", "spu-bert", "venue-graph"])
def test_a_manifest_of_format_2_gives_the_same(tmp_path, name):
    folder = shutil.copytree(V1 / name, tmp_path / name)
    shutil.copy(V2 / name / "manifest.json", folder)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2
    assert_answers_as_released(name, folder)


@pytest.mark.parametrize("name", NETWORKS)
def test_its_ranges_still_give_int8(name):
    stored = json.loads((V1 / name / "ranges.json").read_text())
    assert ExportedModel.open(V1 / name).ranges().limits == stored["limits"] != {}
    assert_answers_as_released(name, V1 / name, "int8", tolerance=0.1)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_checkpoint_exports_to_the_same_forecasts(cli, tmp_path, name):
    assert Checkpoint.open(V1 / name).training == {"data": {"train": ["tracks"]}}
    assert cli("export", V1 / name / "checkpoint.safetensors", "--out", tmp_path)[0] == 0
    assert_answers_as_released(name, tmp_path)


@pytest.mark.parametrize("name", NETWORKS)
def test_its_graph_still_gives_fp16(name):
    assert_answers_as_released(name, V1 / name, "fp16", tolerance=0.02)


# That one is converted, and test_anchor_network.py resumes a run that began from it.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "spu-bert"])
def test_a_checkpoint_is_still_written_under_its_released_names(name):
    stored = (V1 / name / "checkpoint.safetensors").read_bytes()
    assert Checkpoint.open(V1 / name).to_bytes() == stored


def test_a_packed_graph_calibrates_in_place_and_exports_with_the_new_radii(cli, tmp_path):
    folder = shutil.copytree(V1 / "venue-graph", tmp_path / "model")
    status, printed = cli("calibrate", V1 / "tracks.csv", "--model", folder, "--out", folder)
    assert status == 0, printed
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 5
    assert (folder / "model.onnx").read_bytes() == (V1 / "venue-graph/model.onnx").read_bytes()
    calibrated = Predictor.load(folder, precision="int8").manifest.radii.as_json()
    assert calibrated != ExportedModel.open(V1 / "venue-graph").manifest.radii.as_json()

    assert cli("export", folder, "--out", tmp_path / "again")[0] == 0
    again = ExportedModel.open(tmp_path / "again").manifest
    assert again.radii.as_json() == calibrated and not again.packed_venues


def test_a_killed_run_resumes(cli, tmp_path):
    shutil.copytree(V1 / "killed-run", tmp_path / "run")
    options = ("--from", V1 / "venue-graph", "--steps", 60, "--batch-size", 8, "--threads", 1)
    status, printed = cli("train", V1 / "tracks.csv", *options, "--out", tmp_path / "run")
    assert status == 0 and "Resuming after step 50" in printed, printed


def test_a_killed_run_of_another_model_than_the_default_is_told_how_to_resume(cli, tmp_path):
    work = shutil.copytree(V1 / "killed-run", tmp_path / "run") / "unfinished"
    status, printed = cli("train", V1 / "tracks.csv", "--out", tmp_path / "run")
    assert status == 1 and "with --model venue-graph to resume" in printed, printed
    for file in (V1 / "killed-run/unfinished").iterdir():
        assert (work / file.name).read_bytes() == file.read_bytes()


def test_a_venue_file_keeps_its_venues_and_walls():
    venues = read_venues(V1 / "site.yaml")
    assert (len(venues), [len(wall) for wall in venues.walls]) == (6, [2, 3])
    assert venue_text(venues) == (V1 / "site.yaml").read_text()


def test_a_latency_result_still_makes_its_page():
    first = devices.read(V1 / "latency.json")["latency"][0]
    assert f"| {first['p50_ms']:.1f} |" in devices.sections([V1 / "latency.json"])


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("scores.json", ("eval", V1 / "tracks.csv", "--model", "spu-bert")),
        ("latency.json", ("bench", "--people", 2, "--ticks", 3)),
    ],
)
def test_results_are_still_written_under_their_released_names(cli, tmp_path, file, command):
    assert cli(*command, "--out", tmp_path / file)[0] == 0
    new, old = (json.loads((folder / file).read_text()) for folder in (tmp_path, V1))
    new.pop("horizons", None)  # They were added later.
    # A machine's facts depend on what it has installed.
    assert keys_of(new | {"machine": None}) == keys_of(old | {"machine": None})


def test_a_memory_file_keeps_its_pieces_and_is_written_the_same(tmp_path):
    stored = read_memory(V1 / "site.memory")
    survey, ages = Survey.of(stored), set(stored.pieces.age_keyframes * KEYFRAME_S)
    assert (stored.frame, len(survey.points), ages) == ("map", 65, {3600})
    # Its people walk along x to the corner, and then along y, in a frame turned by 0.6 rad.
    turn = np.exp(-0.6j)
    points, ahead_m = (survey.points - (412 - 873j)) * turn, survey.ahead_m[:, 1] * turn
    for leg, way in ((points.real < -2, 1), (points.imag > 2, 1j)):
        assert leg.sum() > 10 and np.abs((points[leg] / way).imag).max() < 0.45
        np.testing.assert_allclose(ahead_m[leg] / KEYFRAME_S, 1.25 * way, atol=0.25)
    Predictor.load(memory=V1 / "site.memory").save_memory(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (V1 / "site.memory").read_bytes()
