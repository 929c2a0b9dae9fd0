"""The robot and the pieces, through corruption, borrowing, mirroring and scaling."""

from dataclasses import replace

import numpy as np
import pytest

from edge_pred.core.settings import KEYFRAME_S, Sampling
from edge_pred.core.transforms import as_points
from edge_pred.features.inputs import DOUBT, OWN, PRESENT, RECENCY, input_shapes
from edge_pred.memory.pieces import BEFORE, SAMPLES
from edge_pred.offline.data.examples import Examples, examples
from edge_pred.offline.training import augment, borrowing, dataset
from edge_pred.offline.training.dataset import Dataset
from edge_pred.offline.training.settings import resolve_settings
from tests.sites import corridor, recording_of, seen_by_robot

SAMPLING = Sampling(pieces=8, robots=1)
ROBOT_M_S = 0.4
CORRIDOR = seen_by_robot(recording_of(corridor, people=14), 15.0, ROBOT_M_S)


@pytest.fixture(scope="module")
def batch():
    return examples(CORRIDOR, SAMPLING)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def offsets_m(pieces):
    return as_points(pieces[..., : 2 * SAMPLES].reshape(*pieces.shape[:-1], SAMPLES, 2))


def test_every_input_is_mirrored_and_scaled_as_the_future_is(batch, rng, monkeypatch):
    monkeypatch.setattr(borrowing, "ROBOT_SHARES", np.zeros(3))
    monkeypatch.setattr(borrowing, "LOADED_SHARE", 0)
    marked = Examples(batch.inputs, np.ones_like(batch.future), batch.known)
    found = augment.augmented(marked, 0.3, 0.2, rng)
    factors = found.future[:, 0]
    assert np.ptp(factors[:, 0]) > 0.2 and 0.4 < (factors[:, 1] < 0).mean() < 0.6
    np.testing.assert_array_equal(np.abs(factors[:, 1]), factors[:, 0])
    for name, values in found.inputs.items():
        expected = batch.inputs[name].copy()
        if name == "pieces":
            expected[..., : 2 * SAMPLES] *= np.tile(factors, SAMPLES)[:, None]
        else:
            expected[..., :2] *= factors[:, None, None]
        shown, filled = (one.reshape(*one.shape[:2], -1).any(axis=2) for one in (values, expected))
        assert 0.5 < shown.sum() / filled.sum() < 0.9
        np.testing.assert_allclose(values[shown], expected[shown], rtol=1e-6)


def test_augmenting_leaves_the_examples_alone(batch, rng):
    inputs = batch.inputs | {"robot": 0 * batch.inputs["robot"]}
    before = {name: values.copy() for name, values in inputs.items()}
    augment.augmented(Examples(inputs, batch.future, batch.known), 0.3, 0.2, rng)
    np.testing.assert_equal(inputs, before)


def test_a_turned_and_retimed_recording_keeps_its_robot_and_pieces_with_its_people(rng):
    found = augment.corrupted_examples(CORRIDOR, SAMPLING, 0.0, rng)
    found = found.rows(found.known[:, -1] & found.tracks[:, 0, :, 2].all(axis=1))
    robot = found.inputs["robot"][:, 0]
    near = robot[..., 2].all(axis=1)
    driven_m = as_points(robot[near, -1, :2] - robot[near, 0, :2])
    walked_m = -as_points(found.tracks[near, 0, 0, :2])
    # The robot drives along the corridor's middle, and people walk its way at 1.1 to 1.5 m/s.
    assert near.sum() > 100 and np.abs(np.angle(driven_m / walked_m)).max() < 0.05
    assert 1.05 < np.abs(walked_m / driven_m).min() * ROBOT_M_S < 1.55
    pieces = found.inputs["pieces"]
    whole = pieces[..., 3 * SAMPLES - 1] > 0
    off_m = np.abs(offsets_m(pieces)[..., -1] - as_points(found.future[:, -1:]))[whole]
    assert SAMPLING.future_offsets_s[-1] == (SAMPLES - 1 - BEFORE) * KEYFRAME_S
    assert whole.sum() > 50 and np.median(off_m) < 1


def test_only_people_without_a_robot_borrow_one_and_nobody_is_there_twice(rng):
    tracks = rng.normal(size=(2000, 5, 10, 3)).astype(np.float32)
    tracks[..., 2] = 1
    robot = tracks[:, :1] + 1
    robot[::2] = 0
    found = borrowing.with_borrowed_robots(tracks, robot, 0.2, rng)
    np.testing.assert_array_equal(found["robot"][1::2], robot[1::2])
    np.testing.assert_array_equal(found["tracks"][1::2], tracks[1::2])
    taken = ~found["tracks"][:, 2].any(axis=(1, 2))
    np.testing.assert_array_equal(found["robot"][taken, 0], tracks[taken, 2])
    np.testing.assert_array_equal(np.delete(found["tracks"], 2, 1), np.delete(tracks, 2, 1))
    shares = taken[::2].mean(), found["robot"][::2].any(axis=(1, 2, 3)).mean()
    assert shares == pytest.approx(borrowing.ROBOT_SHARES.cumsum()[[0, -1]], abs=0.03)


def test_wrong_pieces_are_doubted_and_go_the_persons_way(rng):
    courses = np.exp(2j * np.pi * rng.random(4000))
    tracks, pieces = np.ones((4000, 5, 10, 3), np.float32), np.ones((4000, 8, 51), np.float32)
    tracks[:, 0, :, :2] = -np.column_stack([courses.real, courses.imag])[:, None]
    lengths_m = 1 + np.arange(4000)
    own_m = lengths_m * courses
    pieces[..., : 2 * SAMPLES] = np.tile(np.column_stack([own_m.real, own_m.imag]), SAMPLES)[
        :, None
    ]
    pieces[..., DOUBT] = pieces[:, 6:] = 0
    found = borrowing.with_doubtful_pieces(pieces, tracks, rng)
    assert not found[:, 6:].any() and found[:, :6, PRESENT].all()
    ends_m, doubts = offsets_m(found)[:, :6, -1], found[:, :6, DOUBT]
    np.testing.assert_allclose(ends_m / np.abs(ends_m) / courses[:, None], 1, atol=1e-4)
    is_wrong = np.abs(np.abs(ends_m) - lengths_m[:, None]) > 0.5
    assert not is_wrong[doubts == 0].any() and is_wrong[doubts == 1].all() and (doubts == 1).any()
    for band in ((doubts > 0) & (doubts < 0.5), (doubts >= 0.5) & (doubts < 1)):
        assert is_wrong[band].mean() == pytest.approx(doubts[band].mean(), abs=0.07)
    assert not found[:, :6][doubts > 0][:, [RECENCY, OWN]].any()


def test_batches_hold_every_input_and_repeat_with_their_seed():
    settings = resolve_settings(
        {"steps": 1, "period_s": 0.4, "history_steps": 8, "future_steps": 12}
    )
    held_out, extra = (recording_of(corridor, people=6, seed=seed) for seed in (1, 2))
    first, second = (
        Dataset.prepare([CORRIDOR], [extra], [held_out], settings.sampling, draws=1, seed=0).batch(
            256, 0.5, np.random.default_rng(0)
        )
        for _ in range(2)
    )
    np.testing.assert_equal(first, second)
    for name, shape in input_shapes(settings.sampling).items():
        values = first.inputs[name]
        assert (values.shape, values.dtype) == ((256, *shape), np.float32)
        assert values.any() and np.isfinite(values).all()
    # The second half is of the extra recording, which has no robot but those that it borrows.
    main_share, extra_share = first.inputs["robot"][:, 0, -1, 2].reshape(2, -1).mean(axis=1)
    assert 0.4 < extra_share < main_share < 0.85


@pytest.mark.parametrize("period_s", [0.1, 0.4])
def test_made_up_robots_drive_at_a_robots_speed_at_any_period(period_s, rng):
    tracks = np.zeros((2000, 5, 10, 3), np.float32)
    robot = borrowing.with_borrowed_robots(tracks, tracks[:, :1], period_s, rng)["robot"][:, 0]
    robot = as_points(robot[robot[..., 2].all(axis=1), :, :2])
    fastest_m_s = np.abs(robot[:, -1] - robot[:, -2]).max() / period_s
    assert fastest_m_s == pytest.approx(borrowing.ROBOT_SPEED_M_S, rel=0.03)


def test_much_data_is_thinned_to_the_limit_and_not_copied_again(monkeypatch):
    settings, held_out = (
        resolve_settings({"model": "site-memory"}),
        recording_of(corridor, people=4),
    )
    monkeypatch.setattr(dataset, "EXAMPLES_PER_SOURCE", most := len(CORRIDOR) // 5)
    found = Dataset.prepare(
        [CORRIDOR],
        [],
        [replace(held_out, xy=held_out.xy + 1)],
        settings.sampling,
        draws=10**6,
        seed=0,
    )
    assert most < len(found.main.known) < 2.5 * most
