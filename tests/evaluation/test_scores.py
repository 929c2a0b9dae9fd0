import json
import os
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.settings import Sampling
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.data.replay import Schedule
from edge_pred.offline.data.windows import protocol_windows
from edge_pred.offline.evaluation.metrics import scores_by_class, window_errors
from edge_pred.offline.evaluation.protocol import replayed_forecasts, score
from edge_pred.offline.evaluation.tables import score_table
from tests.scenes import NETWORKS


def test_min_ade_and_min_fde_take_their_minima_separately():
    paths = np.zeros((1, 3, 3, 2))
    paths[0, :, :, 0] = [[3, 4, 5], [0, 1, 2], [4, 4, 1]]
    errors = window_errors(paths, np.zeros((1, 3, 2)), 0.5, np.full((1, 3), 3.5))
    expected = {"ade_m": 4, "fde_m": 5, "min_ade_m": 1, "min_fde_m": 1, "coverage": 1 / 3}
    expected |= {"acceleration_m_s2": 4, "true_acceleration_m_s2": 0}
    expected |= {"coverage_at_0.5": 1, "coverage_at_1.5": 0}
    assert {name: errors[name][0] for name in errors.dtype.names} == pytest.approx(expected)


def test_classes_go_by_displacement_and_fast_people_also_move():
    errors = window_errors(np.ones((4, 1, 3, 2)), np.zeros((4, 3, 2)), 0.5)
    scores = scores_by_class(errors, np.array([0.99, 1.0, 5.99, 6.0]))
    windows = {name: found.windows for name, found in scores.items()}
    assert windows == {"all": 4, "stationary": 1, "moving": 3, "fast": 1}


def test_coverage_is_given_at_three_times():
    paths, radius_m = np.ones((4, 1, 20, 2)), np.full((4, 20), 2.0)
    radius_m[:1, 9], radius_m[:3, 19] = 1, 1
    scores = scores_by_class(window_errors(paths, 0 * paths[:, 0], 0.2, radius_m), np.zeros(4))
    assert scores["all"].as_json()["coverage_at_s"] == {1: 1, 2: 0.75, 4: 0.25}
    table = score_table({"ours": scores}, {"ours": 1})
    assert "at 1 / 2 / 4 s" in table and "100% / 75% / 25%" in table


def test_a_recording_too_short_to_score_says_so(baseline):
    with pytest.raises(InputError, match="nothing to score"):
        score(baseline, [generated_crowd(3, 2.0)])


def test_constant_velocity_on_the_raw_samples_has_the_protocols_score(real_data):
    """In plain Python, since compiled kernels keep the constants that they were compiled with."""
    code = f"""
        from pathlib import Path
        from edge_pred import Predictor
        from edge_pred.offline.data.read import read_recordings
        from edge_pred.offline.evaluation.protocol import score
        from edge_pred.tracking import doubts, kalman, tracker

        kalman.LEAST_GATE_M = kalman.PASSED_NOISE_M = doubts.DOUBT_M = 100.0
        tracker.BRIDGED_S = 0.0
        literal = Predictor.load("constant-velocity", repair_ids=False, adapt=False)
        found = score(literal, read_recordings([Path({str(real_data)!r}, "jrdb-tracks", "test")]))
        print(found["all"].windows, found["all"].one_path_text)
    """
    command, plain = [sys.executable, "-c", dedent(code)], os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert subprocess.check_output(command, env=plain, text=True) == "1776 0.544 / 1.201\n"


def test_the_protocol_and_the_accuracy_targets_on_real_tracks(cli, real_data, tmp_path):
    out, models = tmp_path / "scores.json", [f"--model={model}" for model in NETWORKS]
    status, printed = cli("eval", real_data / "jrdb-tracks" / "test", *models, "--out", out)
    assert status == 0 and "1,776" in printed
    scores = {
        name: model["scores"] for name, model in json.loads(out.read_text())["models"].items()
    }
    assert [found["windows"] for found in scores["spu-bert"].values()] == [1776, 797, 979, 84]
    for model in NETWORKS:
        assert scores[model]["all"]["ade_m"] <= 0.49 and scores[model]["all"]["fde_m"] <= 1.08
    default = scores["site-memory"]["all"]
    assert default["ade_m"] <= 0.405 and default["fde_m"] <= 0.88
    for model, ade_m, fde_m in (("spu-bert", 0.455, 1.0), ("site-memory-open", 0.448, 0.988)):
        assert scores[model]["all"]["ade_m"] <= ade_m and scores[model]["all"]["fde_m"] <= fde_m
    covered = scores["site-memory-open"]["all"]["coverage_at_s"].values()
    assert min(covered) >= 0.86 and max(covered) <= 0.95
    limits = (
        ("site-memory", 0.172, 0.29),
        ("site-memory-open", 0.19, 0.33),
        ("spu-bert", 0.187, 0.33),
        ("led", 0.21, 0.37),
    )
    for model, ade_m, fde_m in limits:
        best = scores[model]["all"]
        assert best["min_ade_m"] <= ade_m and best["min_fde_m"] <= fde_m
        assert best["acceleration_m_s2"] <= best["true_acceleration_m_s2"]


def test_a_driving_robots_unaligned_tracks_give_sound_forecasts(real_data):
    (recording,) = read_recordings(
        [next((real_data / "jrdb-tracks" / "moving-robot").glob("cubberly*"))]
    )
    observations, schedule = list(recording.observations()), Schedule.ticks(recording.stamps_s, 1)
    for forecast in replayed_forecasts(Predictor.load(), observations, schedule):
        assert np.abs(forecast.paths).max(initial=0) < 150
        arrived = np.flatnonzero(schedule.arrivals_s == forecast.stamp_s)
        assert set(forecast.ids) >= {person for row in arrived for person in observations[row].ids}


def test_eth_ucy_has_its_usual_windows(real_data):
    sampling = Sampling(period_s=0.4, history_steps=8, future_steps=12)
    files = [
        real_data / "eth-ucy" / f"{name}.txt"
        for name in ("biwi_eth", "biwi_hotel", "crowds_zara01")
    ]
    found = [protocol_windows(one, sampling, whole_history=True) for one in read_recordings(files)]
    assert [len(windows.tracks) for windows in found] == [364, 1197, 2356]
