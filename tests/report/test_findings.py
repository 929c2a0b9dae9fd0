"""What the report finds in tracks whose faults and passes were planted."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.offline.data.intake_log import IntakeLog
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.timeline import Timeline
from edge_pred.offline.evaluation.horizons import HorizonScore
from edge_pred.offline.report.advice import advice_of
from edge_pred.offline.report.findings import Findings
from edge_pred.offline.report.health import Health
from edge_pred.offline.report.passes import close_passes
from edge_pred.offline.report.verdict import Verdict, checks_of, verdict_of
from tests.messages import VISION, tracks, write_bag

TIMES_S, NOISE_M, PEOPLE = 500 + np.arange(140) / 10, 0.02, 6
straight = cache(lambda: Predictor.load("constant-velocity"))


def scene():
    """(ticks, people) points that walk away from a robot at the origin, over 100° to its left."""
    ways = np.exp(1j * np.radians(np.linspace(0, 100, PEOPLE)))
    noise_m = as_points(np.random.default_rng(0).normal(0, NOISE_M, (len(TIMES_S), PEOPLE, 2)))
    return ways * (3 + 0.8 * (TIMES_S[:, None] - 500)) + noise_m


def as_bag(points, heard=None, lags_s=0.05):
    heard = np.ones(len(TIMES_S), bool) if heard is None else heard
    rows = np.repeat(TIMES_S[heard], PEOPLE), [*range(PEOPLE)] * heard.sum()
    messages_s = np.column_stack([TIMES_S + lags_s, TIMES_S])[heard]
    return replace(
        Recording.from_rows("bag", *rows, as_xy(points[heard].ravel())),
        logged=Timeline(TIMES_S[heard], np.column_stack([TIMES_S, np.zeros((len(TIMES_S), 3))])),
        intake=IntakeLog("bag", "/tracks", "type", "odom", messages_s, len(rows[0]), {}, {}),
    )


def findings_of(recording):
    health = Health([recording], [*filter(None, [recording.intake])])
    findings = Findings(health, "constant-velocity", straight().manifest)
    findings.replay(straight(), [recording])
    return findings


def test_a_sound_tracker_has_its_own_figures_and_no_fault():
    findings = findings_of(as_bag(scene()))
    health = findings.health
    assert not findings.faults and not findings.degraded_s and health.lost_share == 0
    assert (health.rate_hz, np.median(health.lags_s)) == pytest.approx((10, 0.05))
    assert health.noise_m == pytest.approx(NOISE_M, rel=0.1)
    assert health.lifetimes_s == pytest.approx([13.9] * PEOPLE)
    view = health.view
    assert (view.fov_rad, view.yaw_rad) == pytest.approx(np.radians([100, 50]), abs=0.02)
    assert view.range_m == pytest.approx(13.7, abs=0.3)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("silence", "silent for 3.1 s"),
        ("silence in a table", "silent for 3.1 s"),
        ("frozen", "frozen"),
        ("late", "late for 2.9 s"),
        ("swap", "jumped 11."),
    ],
)
def test_a_planted_fault_is_listed_first(fault, said):
    points, during = scene(), (TIMES_S > 505.95) & (TIMES_S < 508.95)
    if fault == "frozen":
        points[during] = points[during][0]
    elif fault == "swap":
        points[60:, [0, -1]] = points[60:, [-1, 0]]
    heard = ~during if "silence" in fault else None
    recording = as_bag(points, heard, 0.05 + 0.9 * during * (fault == "late"))
    findings = findings_of(replace(recording, intake=None) if "table" in fault else recording)
    first = findings.faults[0]
    assert said in first.title + first.text and first.from_s == pytest.approx(506, abs=0.8)
    assert first.forecast.stamp_s == pytest.approx(first.from_s, abs=0.8)
    assert (verdict_of(checks_of(findings)) is Verdict.TRACKER) == (fault != "swap")


def test_a_tracker_that_is_silent_while_nobody_is_there_is_told_to_publish():
    findings = findings_of(as_bag(scene(), np.abs(TIMES_S - 507) > 2))
    assert advice_of(findings, [], Reading())[0].title == "Publish also when nobody is there"


def test_a_clock_that_goes_back_is_a_fault_and_each_run_has_its_own_lag(tmp_path):
    sent = [
        (
            100 + 2 * run + n / 10 + run / 5,
            "/tracks",
            tracks(VISION, 100 + n / 10, "odom", {1: (n / 9, 1)}),
        )
        for run in range(2)
        for n in range(20)
    ]
    runs = read_recordings([write_bag(tmp_path / "bag", sent)])
    health = Health(runs, [one.intake for one in runs])
    findings = Findings(health, "constant-velocity", straight().manifest)
    findings.replay(straight(), runs)
    assert [one.title for one in findings.faults] == ["The stamps went back by 1.9 s"]
    assert health.detections == 40 and health.lags_s == pytest.approx([0] * 20 + [2.2] * 20)


def test_a_lag_between_two_clocks_is_no_lag():
    bag = as_bag(scene(), lags_s=1.7e9)
    assert not len(Health([bag], [bag.intake]).lags_s)


def test_a_pass_is_found_between_a_slow_trackers_sightings_and_a_ghost_is_none():
    times_s, along_m = np.arange(6.0), np.arange(6) - 2.5
    rows = np.append(times_s, 1), [*"aaaaaa", "ghost"], as_xy(np.append(along_m + 0.4j, 0.01))
    recording = Recording.from_rows("slow", *rows, np.zeros((7, 3)))
    (one,) = close_passes(recording)
    assert (one.title, one.from_s) == (
        "Id a came within 0.40 m",
        pytest.approx(2.5),
    ) and "person at 1.0 m/s" in one.text


def test_the_worst_forecast_is_of_whoever_turns_back():
    points = scene()
    points[80:, 2] = 2 * points[80, 2] - points[80:, 2]
    worst = findings_of(as_bag(points)).misses[0]
    assert worst.person == 2 and worst.from_s == pytest.approx(508, abs=0.5)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ({}, Verdict.GO),
        ({"error_m": 0.99}, Verdict.LEVEL),
        ({"error_m": 1.2}, Verdict.MODEL),
        ({"p95_error_m": 3}, Verdict.MODEL),
        ({"coverage": 0.7}, Verdict.MODEL),
        ({"coverage": None}, Verdict.MODEL),
        ({"moving_windows": 20}, Verdict.EVIDENCE),
        ({"scored_share": 0.1}, Verdict.TRACKER),
    ],
)
def test_the_verdict_follows_the_scores(ours, verdict):
    theirs = HorizonScore(2, 500, 0.8, 1.0, 2.0, 400, math.nan, 0.9)
    scores = {"ours": [theirs._replace(error_m=0.7)._replace(**ours)], "theirs": [theirs]}
    findings = Findings(Health([as_bag(scene())], []), "ours", None, scores=scores, walkers=9)
    assert verdict_of(checks_of(findings)) is verdict
    findings.learned_from = ["bag"]
    assert verdict_of(checks_of(findings)) in (Verdict.EVIDENCE, Verdict.TRACKER)
