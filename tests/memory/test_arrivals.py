import numpy as np
import pytest

from edge_pred import OccupancyMap, Predictor
from edge_pred.core.transforms import as_points, as_xy

DOOR, WAY = 412 - 873j, np.exp(2.2j)


def watched(velocities_m_s, **settings):
    """One after another, people step out of the door, and go on for 4 s."""
    predictor, rng = Predictor.load(**settings), np.random.default_rng(0)
    for person, velocity_m_s in enumerate(velocities_m_s):
        start = DOOR + complex(*rng.normal(0, 0.1, 2))
        for at_s in np.arange(30) * 0.2:
            xy = as_xy(np.array([start + velocity_m_s * at_s]))[: int(at_s < 4.5)]
            predictor.observe(6.0 * person + at_s, [person] * len(xy), xy)
    return predictor


def appearing(predictor, at=DOOR, **more):
    return predictor.step(1000.0, ["new"], [[at.real, at.imag]], **more)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("door") / "door.memory"
    watched(WAY * np.array([1.2, 1.3, -1.2, 1.1, 1.25, 0, 1.2])).save_memory(path)
    return path


@pytest.fixture
def knowing(file):
    return Predictor.load(memory=file, adapt=False)


def test_a_newcomer_goes_where_most_earlier_ones_went(knowing):
    forecast = appearing(knowing)
    way = DOOR + 1.2 * WAY * forecast.times_s
    assert (np.abs(as_points(forecast.paths[0, 0]) - way) < 0.2 * forecast.times_s).all()
    assert forecast.risk(as_xy(way), forecast.times_s)[:5].min() > 0.25
    assert not forecast.velocities.any() and forecast.course_owners.tolist() == [0, 0]
    assert forecast.probabilities.sum() == pytest.approx(1)
    assert (np.diff(forecast.probabilities[0, 1:]) <= 0).all()
    later = knowing.predict(1000.4)
    np.testing.assert_allclose(later.paths[0, 0, :-2], forecast.paths[0, 0, 2:], atol=1e-6)


@pytest.mark.parametrize("has_wall", [False, True])
def test_whoever_stands_or_comes_the_other_way_is_covered_no_less(knowing, monkeypatch, has_wall):
    if has_wall:
        cells = np.zeros((200, 200), np.int8)
        cells[110:113] = 100
        knowing.set_map(
            OccupancyMap.from_grid(
                "map", 0.1, (DOOR.real - 10, DOOR.imag - 10, 0), 200, 200, cells.ravel()
            )
        )
    guided = appearing(knowing)
    monkeypatch.setattr("edge_pred.pipeline.guess_ways", lambda *_: None)
    plain = knowing.predict()
    moved_m = np.linalg.norm(guided.paths[0, 0] - plain.paths[0, 0], axis=-1)
    assert moved_m[4] > 0.8
    for level in (0.5, 0.9, 0.99):
        assert (guided.radius(level) >= plain.radius(level) + moved_m - 0.01).all()
    velocities_m_s = -WAY * np.outer([0, 0.5, 1, 1.5], np.exp([-0.8j, 0, 0.8j])).ravel()
    plans = as_xy(DOOR + velocities_m_s[:, None] * plain.times_s)
    lost = plain.risk(plans, plain.times_s) - guided.risk(plans, plain.times_s)
    # Only the guess's own probability has left the place where they stand.
    assert lost.max() <= guided.probabilities[0, 0] < 0.02 and lost.sum() < 0


def test_the_way_turns_with_the_site(knowing):
    knowing.place_site((5.0, -7.0, 1.0))
    at = 5 - 7j + DOOR * np.exp(1j)
    moved_m = as_points(appearing(knowing, at).paths[0, 0])[4] - at
    assert abs(moved_m - 1.2 * WAY * np.exp(1j)) < 0.2


def test_a_velocity_or_a_second_sighting_overrules_the_habit(knowing):
    told = appearing(knowing, velocities=as_xy(np.array([-1.2 * WAY])))
    assert abs(as_points(told.paths[0, 0])[4] - (DOOR - 1.2 * WAY)) < 0.5
    knowing.reset()
    appearing(knowing)
    assert len(knowing.step(1000.1, ["new"], as_xy(np.array([DOOR]))).courses) == 1


def test_people_who_only_passed_a_spot_say_nothing_of_who_appears_there(knowing):
    assert len(appearing(knowing, DOOR + 3 * WAY).courses) == 1


@pytest.mark.parametrize("earlier", [[1.2, 1.2], [0, 0, 0, 1.2], [1.2, -1.2, 1.2j, -1.2j]])
def test_too_few_or_too_unlike_newcomers_give_no_guess(earlier):
    assert len(appearing(watched(WAY * np.array(earlier))).courses) == 1


def test_a_file_that_the_people_here_have_refuted_gives_no_guess(knowing):
    knowing._site.memory.doubt = 0.99
    assert len(appearing(knowing).courses) == 1
