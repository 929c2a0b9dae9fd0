"""Which faults keep everyone from being learned from, and which only their own track."""

import numpy as np
import pytest

from edge_pred import OccupancyMap, Predictor
from edge_pred.core.settings import Sampling, Tracking
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.tracker import Tracker

EXTRAS = {
    "not finite": lambda tick: [np.nan, np.nan],
    "impossible speeds": lambda tick: [1e12, 0],
    "share an id": lambda tick: [0.1 * tick, 50 + 5 * (tick % 2)],
    "keeps jumping": lambda tick: [0.1 * tick, 50 + 1.5 * (tick // 3 % 2)],
}


@pytest.fixture(scope="module")
def learner():
    cells = np.zeros((100, 200), np.int8)
    cells[:, 100] = 100
    return Predictor.load(
        map=OccupancyMap.from_grid("map", 0.1, (0, 0, 0), 200, 100, cells.ravel())
    )


def learned(predictor, extra=None):
    """Three people walk through a mapped wall. The extra one is there throughout."""
    predictor.reset()
    for tick in range(120):
        xy = [[3 + 0.13 * tick - 1.5 * row, 5 + 0.1 * row] for row in range(3)]
        xy += [extra(tick)] if extra else []
        forecast = predictor.step(tick / 10, range(len(xy)), xy)
    pieces = predictor.remembered().pieces
    return forecast, len(pieces.points), predictor._site.walls.has_learned, predictor.coverage


@pytest.mark.parametrize("said", EXTRAS)
def test_the_sound_tracks_teach_beside_one_that_is_not(learner, said):
    _, pieces, has_opened, coverage = learned(learner)
    forecast, *beside = learned(learner, EXTRAS[said])
    assert said in forecast.reason and pieces > 30 and has_opened
    # A shared id shows after a few jumps, and may have made a piece by then.
    assert pieces <= beside[0] <= pieces + 1 and beside[1]
    assert beside[2] == pytest.approx(coverage, abs=0.1)


@pytest.mark.parametrize("unit_m", [1e-3, 1e-2, 1e3])
@pytest.mark.parametrize("rate_hz", [2, 10])
def test_a_wrong_unit_taints_everyone_also_beside_a_person_who_is_nan(unit_m, rate_hz):
    tracker = Tracker(Sampling(), Tracking())
    for stamp_s in np.arange(8 * rate_hz) / rate_hz:
        points = np.array([3 + 1.3j * stamp_s, 1.1 * stamp_s, 2j, np.nan]) / unit_m
        events = tracker.update(Measurements(stamp_s, [1, 2, 3, 4], points))
        assert not events.is_sound or stamp_s < 2


def test_a_table_with_a_person_who_is_always_nan_is_learned_from(cli, tmp_path):
    rows = [f"{n / 10},1,{0.13 * n},{0.05 * n}\n{n / 10},2,nan,nan\n" for n in range(100)]
    (tmp_path / "in.csv").write_text("time,id,x,y\n" + "".join(rows))
    status, printed = cli("learn", tmp_path / "in.csv", "--out", tmp_path / "site.memory")
    assert status == 0, printed
    assert Predictor.load(memory=tmp_path / "site.memory").memory_pieces > 10
