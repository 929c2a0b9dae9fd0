"""Errors by horizon, and the thresholds by which `eval` fails a CI job."""

import json

import numpy as np
import pytest

from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.horizons import KALMAN, STANDING, scores_by_horizon
from tests.scenes import table_of


def walks(*seconds):
    """At 1 m/s and 10 Hz, diagonally and far from the origin, each for that long."""
    rows = [(n / 10, who) for who, long_s in enumerate(seconds) for n in range(10 * long_s + 1)]
    times_s, ids = np.transpose(rows)
    xy = np.column_stack([300 + 0.6 * times_s + 5 * ids, -80 + 0.8 * times_s])
    return Recording.from_rows("walks", times_s, ids.astype(int).tolist(), xy)


def test_each_horizon_scores_everyone_who_was_seen_for_that_long(baseline):
    scores = scores_by_horizon({"straight": baseline}, [walks(6, 3), walks(1)])
    assert list(scores) == ["straight", KALMAN, STANDING]
    # A track of T s has 5 T + 1 windows, of which the last 5 h have no future h s ahead.
    for own in scores.values():
        assert [one.windows for one in own] == [26 + 11 + 1, 21 + 6, 11]
        assert [one.scored_share for one in own] == pytest.approx([38 / 53, 27 / 53, 11 / 53])
    assert [one.error_m for one in scores[STANDING]] == pytest.approx([1, 2, 4])
    # Only at a first sighting is the velocity unknown, and those count too.
    straight_m = [one.error_m for one in scores["straight"]]
    assert straight_m == pytest.approx([3 / 38, 2 * 2 / 27, 4 / 11], abs=0.01)
    assert straight_m[2] < scores[KALMAN][2].error_m < 2
    assert scores["straight"][0].coverage > 0.9 and scores[KALMAN][0].coverage is None


@pytest.fixture
def evaluated(cli, tmp_path):
    def run(options, recording=None):
        table_of(tmp_path / "a.csv", recording or walks(6))
        return cli("eval", tmp_path / "a.csv", "--model=constant-velocity", *options.split())

    return run


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ("--max-error 1=0.1 --max-fde 0.1 --min-scored 0.3 --min-coverage 1=0.9", 0, "is met"),
        ("--max-error 0.1", 1, "the mean error at 4 s is 0.36"),
        ("--min-scored 1=0.5 --min-scored 4=0.5", 1, "share scored at 4 s is 0.3548, under"),
        ("--max-error 3=1", 1, "must be one of 1, 2, 4"),
        ("--max-ade nan", 1, "--max-ade takes metres"),
        ("--min-coverage 90", 1, "a share from 0 to 1"),
    ],
)
def test_a_threshold_decides_the_exit_status(evaluated, options, status, said):
    found, printed = evaluated(options)
    assert found == status and said in printed


def test_a_failed_job_still_writes_its_scores(evaluated, tmp_path):
    assert evaluated(f"--max-error 4=0.1 --out {tmp_path}/a.json")[0] == 1
    stored = json.loads((tmp_path / "a.json").read_text())
    assert len(stored["failures"]) == 1 and stored["horizons"][STANDING][2]["windows"] == 11


def test_nothing_to_score_fails_any_threshold_and_short_tracks_keep_their_errors(evaluated):
    status, printed = evaluated("--max-error 4=100", walks(3, 3))
    assert status == 1 and "nothing to score" in printed and "is met" not in printed
    assert "22 (69%)" in printed and "0 (0%)" in printed
