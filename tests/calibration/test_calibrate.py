import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_pred import ModelError, Predictor
from edge_pred.artifacts.manifest import SHIPPED_FOLDER, ExportedModel
from edge_pred.artifacts.reference import probe_inputs
from edge_pred.calibration import activations
from edge_pred.calibration.activations import measure
from edge_pred.calibration.report import int8_cost, scores_by_precision
from edge_pred.calibration.samples import balanced_samples
from edge_pred.core.settings import Sampling
from edge_pred.data.generated import generated_crowd
from edge_pred.data.read import read_recordings
from edge_pred.evaluation.protocol import score
from edge_pred.runtime.selection import has_shipped_weights
from tests.scenes import NETWORKS, crowd, forecast_for, table_of


def standing(recording):
    table = recording.sightings
    return recording[
        np.isin(
            recording.tracks,
            np.flatnonzero(np.bincount(table.tracks) == len(np.unique(table.stamps_s))),
        )
    ]


def test_samples_are_balanced_and_hold_only_real_people():
    recordings = [generated_crowd(2, 60.0), generated_crowd(20, 60.0, seed=1)]
    samples = balanced_samples(recordings, Sampling(), 300, "test")
    cells = Counter((origin.motion, origin.crowd > 10) for origin in samples.origins)
    assert samples.inputs["tracks"][:, 0, -1, 2].tolist() == [1] * 300
    assert cells["moving", False] == pytest.approx(cells["moving", True], abs=1)
    assert cells["stationary", True] == pytest.approx(cells["moving", True], abs=1)


def test_empty_neighbour_slots_do_not_set_a_range(monkeypatch):
    monkeypatch.setattr(activations, "HISTOGRAM_METHODS", ["percentile"])
    model, tracks = ExportedModel.open("spu-bert-single"), probe_inputs(40, Sampling())["tracks"]
    tracks[:, 3:] = 0
    junk = tracks.copy()
    junk[:, 3:, :, :2] = 1e3
    first, second = (measure(model, {"tracks": one})[1] for one in (junk, tracks))
    assert first == second


def test_a_users_recording_gives_a_model_folder_that_runs_in_int8(cli, tmp_path):
    tracks, out = table_of(tmp_path / "tracks.csv", generated_crowd(10, 50.0)), tmp_path / "mine"
    status, printed = cli(
        "calibrate", tracks, "--model", "spu-bert-single", "--samples", 200, "--out", out
    )
    assert status == 0 and all(method in printed for method in ("max", "percentile", "entropy"))
    assert len((out / "samples.csv").read_text().splitlines()) == 201
    assert "| moving" in (out / "report.md").read_text()
    assert ExportedModel.open(out).ranges().int8_share >= 0.8
    int8, fp32 = (
        forecast_for(Predictor.load(out, precision=p), crowd(20)) for p in ("int8", "fp32")
    )
    assert int8.precision == "int8" and 0 < np.abs(int8.paths - fp32.paths).mean() < 0.05
    assert "holds another model" in cli("calibrate", tracks, "--out", out)[1]

    # These people are far more predictable than the shipped radii expect.
    another_day = [generated_crowd(10, 50.0, seed=1)]
    assert 0.87 < score(Predictor.load(out), another_day)["all"].coverage < 0.96
    assert score(Predictor.load("spu-bert-single"), another_day)["all"].coverage > 0.96
    assert cli("export", out, "--out", tmp_path / "again")[0] == 0
    again = forecast_for(Predictor.load(tmp_path / "again"), crowd(20))
    np.testing.assert_array_equal(again.radius(0.9), fp32.radius(0.9))


def test_the_baselines_radii_are_refitted_also_in_place(cli, tmp_path):
    out, radii_m = tmp_path / "mine", []
    for seed, model in enumerate(["constant-velocity", out]):
        tracks = table_of(tmp_path / "tracks.csv", generated_crowd(6, 20.0, seed))
        status, printed = cli("calibrate", tracks, "--model", model, "--out", out)
        assert status == 0 and "refitted" in printed
        radii_m.append(forecast_for(Predictor.load(out), crowd(3)).radius(0.9))
    assert (radii_m[0] != radii_m[1]).any()


def test_shipped_weights_are_known_by_their_answers_and_not_by_their_graphs_hash():
    shipped, other = (ExportedModel.open(name) for name in ("led", "spu-bert"))
    again = replace(shipped, manifest=replace(shipped.manifest, graph_sha256="another export"))
    assert has_shipped_weights(again)
    assert not has_shipped_weights(replace(shipped, graph=other.graph))
    assert not has_shipped_weights(ExportedModel.open(Path(__file__).parents[1] / "stored/v1/led"))


def test_radii_for_other_weights_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "led-single", tmp_path / "model")
    shutil.copy(SHIPPED_FOLDER / "spu-bert-single" / "manifest.json", folder)
    with pytest.raises(ModelError, match="radii are then for other weights"):
        Predictor.load(folder)


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (generated_crowd(2, 6.0), "ranges need 200"),
        (standing(generated_crowd(10, 60.0)), "moving people"),
    ],
    ids=["too few", "only standing"],
)
def test_unfit_data_is_refused_with_the_reason(cli, tmp_path, recording, cause):
    status, printed = cli(
        "calibrate", table_of(tmp_path / "in.csv", recording), "--out", tmp_path / "out"
    )
    assert status == 1 and cause in printed and not (tmp_path / "out").exists()


def test_ranges_for_other_weights_are_refused_and_cost_only_int8(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "led", tmp_path / "model")
    shutil.copy(SHIPPED_FOLDER / "led-single" / "ranges.json", folder)
    with pytest.raises(ModelError, match=r"other weights.*edge-pred calibrate"):
        Predictor.load(folder, precision="int8")
    assert Predictor.load(folder).backend == "onnxruntime"


@pytest.mark.parametrize("model", NETWORKS)
def test_the_shipped_ranges_are_the_reported_ones_and_cover_most_of_the_work(model, monkeypatch):
    monkeypatch.setattr(activations, "HISTOGRAM_METHODS", [])
    exported = ExportedModel.open(model)
    reported = Path(__file__).parents[2] / "calibration" / model / "ranges.json"
    assert reported.read_bytes() == exported.ranges().to_bytes()
    layers, _ = measure(exported, probe_inputs(8, exported.manifest.sampling))
    in_int8 = [
        one
        for one in layers
        if one.products and set(one.products) <= exported.ranges().limits.keys()
    ]
    assert sum(one.multiply_adds for one in in_int8) >= 0.8 * sum(
        one.multiply_adds for one in layers
    )


@pytest.mark.parametrize("model", NETWORKS)
def test_int8_costs_at_most_two_percent_and_fp16_under_one_on_real_tracks(real_data, model):
    scores = scores_by_precision(
        ExportedModel.open(model), read_recordings([real_data / "jrdb-tracks" / "test"])
    )
    assert int8_cost(scores) <= 0.02
    assert int8_cost(scores | {"int8": scores["fp16"]}) < 0.01
