import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_pred import ModelError, Predictor
from edge_pred.artifacts.manifest import SHIPPED_FOLDER, ExportedModel
from edge_pred.artifacts.reference import probe_inputs
from edge_pred.backends.selection import has_shipped_weights
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.features.inputs import DOUBT, PRESENT, concatenated
from edge_pred.memory.pieces import BEFORE, SAMPLES
from edge_pred.offline.calibration import activations
from edge_pred.offline.calibration.activations import measure
from edge_pred.offline.calibration.report import int8_cost, scores_by_precision
from edge_pred.offline.calibration.samples import RUNNER_EVERY, RUNNER_SCALE, balanced_samples
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.protocol import score
from edge_pred.uncertainty.scale import GROUPS
from tests.scenes import NETWORKS, crowd, forecast_for, table_of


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


def test_empty_piece_and_robot_slots_do_not_set_a_range(monkeypatch):
    monkeypatch.setattr(activations, "HISTOGRAM_METHODS", ["percentile"])
    monkeypatch.setattr(activations, "PERCENTILE", 90)
    model = ExportedModel.open("site-memory")
    inputs = probe_inputs(40, model.manifest.sampling)
    inputs["tracks"][:, 3:] = inputs["pieces"][:, 5:] = 0
    junk = {name: values.copy() for name, values in inputs.items()}
    junk["tracks"][:, 3:, :, :2] = junk["pieces"][:, 5:, : 2 * SAMPLES] = 30
    limits = measure(model, inputs)[1]
    for method, found in measure(model, junk)[1].items():
        assert found == pytest.approx(limits[method], rel=1e-4)

    # However many people have no robot and no pieces, those layers' ranges stay.
    bare = inputs | {name: 0 * inputs[name] for name in ("robot", "pieces")}
    diluted = measure(model, concatenated([inputs, *[bare] * 9]))[1]["percentile"]
    # The last product of the pieces makes their tokens.
    layers = [name for name in diluted if ".robot." in name]
    layers += [name for name in diluted if ".pieces." in name][-1:]
    assert len(layers) == 2
    assert [diluted[name] for name in layers] == [limits["percentile"][name] for name in layers]


def test_samples_gain_a_robot_doubted_pieces_and_runners_who_recall_runners():
    sampling = ExportedModel.open("site-memory").manifest.sampling
    samples = balanced_samples([generated_crowd(10, 20.0).in_fixed_frame()], sampling, 200, "test")
    assert not samples.inputs["robot"].any() and not samples.inputs["pieces"][..., DOUBT].any()
    inputs = samples.widened(sampling, 0)
    robot, pieces = inputs["robot"][:, 0], inputs["pieces"]
    assert 9 < np.linalg.norm(robot[:, -1, :2], axis=-1).max() < 10.01
    assert pieces[..., DOUBT].max() > 0.5

    count = -(-len(robot) // (RUNNER_EVERY + 1))
    usual, fast = np.arange(count) * RUNNER_EVERY, np.arange(-count, 0)
    moved_m = (robot[..., :2] - robot[:, -1:, :2]) * robot[..., 2:]
    offsets_m = pieces[..., : 2 * SAMPLES].reshape(len(pieces), -1, SAMPLES, 2)
    for values in (moved_m, np.delete(offsets_m, BEFORE, axis=2)):
        assert values[usual].any()
        np.testing.assert_allclose(values[fast], RUNNER_SCALE * values[usual], atol=1e-4)
    for values in (robot[:, -1], offsets_m[:, :, BEFORE], pieces[..., PRESENT]):
        np.testing.assert_array_equal(values[fast], values[usual])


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
    assert 0.87 < score(Predictor.load(out, adapt=False), another_day)["all"].coverage < 0.96
    assert score(Predictor.load("spu-bert-single", adapt=False), another_day)["all"].coverage > 0.96
    assert cli("export", out, "--out", tmp_path / "again")[0] == 0
    again = forecast_for(Predictor.load(tmp_path / "again"), crowd(20))
    np.testing.assert_array_equal(again.radius(0.9), fp32.radius(0.9))


def test_the_baselines_radii_are_refitted_also_in_place(cli, tmp_path):
    out, radii_m = tmp_path / "mine", []
    for seed, model in enumerate(["constant-velocity", out]):
        tracks = table_of(tmp_path / "tracks.csv", generated_crowd(30, 20.0, seed))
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
    with pytest.raises(ModelError, match="not the graph that its manifest describes"):
        Predictor.load(folder)


def site(seated=0, walkers=0, seconds=40, speed_m_s=1.3, noise_m=0.02, ids_last_s=1e3):
    """At 5 Hz. The walkers go side by side down a corridor."""
    rng, people = np.random.default_rng(0), np.arange(seated + walkers)
    stamps_s, people = (one.ravel() for one in np.meshgrid(np.arange(0, seconds, 0.2), people))
    x = np.where(people < seated, -5, stamps_s * speed_m_s * (1 + people % 5 / 50))
    xy = np.column_stack([x, 1.5 * people]) + rng.normal(0, noise_m, (len(x), 2))
    ids = people + 1000 * (stamps_s // ids_last_s).astype(int)
    return Recording.from_rows("site", stamps_s, ids.tolist(), xy)


def calibrated(cli, tmp_path, recording, model):
    tracks, out = table_of(tmp_path / "in.csv", recording), tmp_path / "out"
    status, printed = cli("calibrate", tracks, "--model", model, "--samples", 200, "--out", out)
    assert status == 0, printed
    return ExportedModel.open(out), printed


@pytest.mark.parametrize(
    "recording",
    [site(walkers=25), site(walkers=25, speed_m_s=0.3)],
    ids=["nobody stands", "a slow queue"],
)
def test_a_narrow_sites_ranges_still_cover_runners_and_standers(cli, tmp_path, recording):
    model, printed = calibrated(cli, tmp_path, recording, "spu-bert")
    assert "No new ranges" not in printed and "refitted" in printed
    frames = [(s, ["runs", "stands"], [[3.5 * s, 0], [0, 50]]) for s in np.arange(20) / 10]
    int8, fp32 = (
        forecast_for(Predictor.load(model, precision=p), frames) for p in ("int8", "fp32")
    )
    off_m = np.linalg.norm(int8.paths - fp32.paths, axis=-1)[:, 0, -1]
    assert int8.precision == "int8" and off_m[0] < 0.5 and off_m[1] < 0.1


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (site(walkers=2, seconds=8), "ranges need 200"),
        (site(seated=25), "moving people"),
        (site(walkers=25), "the quantiser broke"),
    ],
    ids=["too few", "only standing", "a crash"],
)
def test_trouble_with_int8_costs_no_radii(cli, tmp_path, monkeypatch, recording, cause):
    def broken(*_):
        raise RuntimeError("the quantiser broke")

    monkeypatch.setattr("edge_pred.offline.calibration.ranges.measure", broken)
    model, printed = calibrated(cli, tmp_path, recording, "spu-bert-single")
    assert cause in printed and "refitted" in printed
    assert model.ranges() == ExportedModel.open("spu-bert-single").ranges()


def test_unfit_data_is_refused_with_the_reason(cli, tmp_path):
    for seconds, options, cause in ((1, [], "too few"), (8, ["--keep-radii"], "ranges need 200")):
        tracks = table_of(tmp_path / "in.csv", site(walkers=2, seconds=seconds))
        status, printed = cli("calibrate", tracks, *options, "--out", tmp_path / "out")
        assert status == 1 and cause in printed and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("recording", "shrinks"),
    [
        (site(seated=3), []),
        (site(seated=40, walkers=2), ["standing"]),
        (site(seated=40, noise_m=0.15), ["standing"]),
        (site(seated=25, ids_last_s=6), ["standing"]),
        (site(walkers=1, seconds=300), []),
        (site(walkers=25, speed_m_s=0.3), ["standing"]),
        (site(walkers=25), ["walking"]),
    ],
    ids=["seated", "a cafe", "noisy", "new ids", "one walker", "a slow queue", "many walkers"],
)
def test_a_group_shrinks_only_on_the_evidence_of_many(cli, tmp_path, recording, shrinks):
    model, printed = calibrated(cli, tmp_path, recording, "constant-velocity")
    ours, shipped = model.manifest.radii, ExportedModel.open("constant-velocity").manifest.radii
    for group, new_m, old_m in zip(GROUPS, ours.unit_radii_m, shipped.unit_radii_m, strict=True):
        if group in shrinks:
            assert new_m[-1, -1] < old_m[-1, -1]
        elif group == "one sample" and "walking" in shrinks:
            assert new_m[9, -1] > 4
        else:
            assert (new_m >= old_m).all() and group in printed.split("than before")[1]


def test_one_hard_person_is_enough_to_grow_a_radius(cli, tmp_path):
    stamps_s = np.arange(300) / 5
    circle = Recording.from_rows("circle", stamps_s, [1] * 300, 1.5 * as_xy(np.exp(1j * stamps_s)))
    model, _ = calibrated(cli, tmp_path, circle, "constant-velocity")
    before, after = (
        score(Predictor.load(one, adapt=False), [circle])["all"].coverage_at_s[4]
        for one in ("constant-velocity", model)
    )
    assert before < 0.1 and after > 0.88


def test_ranges_for_other_weights_are_refused_and_cost_only_int8(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "led", tmp_path / "model")
    shutil.copy(SHIPPED_FOLDER / "led-single" / "ranges.json", folder)
    with pytest.raises(ModelError, match=r"other weights.*edge-pred calibrate"):
        Predictor.load(folder, precision="int8")
    assert Predictor.load(folder).backend == "onnxruntime"


@pytest.mark.parametrize("model", NETWORKS)
def test_the_shipped_ranges_are_the_reported_ones_and_cover_most_of_the_work(model, monkeypatch):
    monkeypatch.setattr(activations, "HISTOGRAM_METHODS", [])
    # Only the layers' sizes matter here, also of one that these few people leave at zero.
    monkeypatch.setattr(activations, "_without_padding", lambda values, _: np.ones_like(values))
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


def test_tracks_that_end_before_the_horizon_leave_its_radii_alone(cli, tmp_path):
    model, printed = calibrated(cli, tmp_path, site(walkers=25, ids_last_s=3), "constant-velocity")
    shipped = ExportedModel.open("constant-velocity").manifest.radii
    assert (model.manifest.radii.unit_radii_m >= shipped.unit_radii_m)[..., -1].all()
    assert "nan" not in printed
