import numpy as np
import pytest

from edge_pred.features.decoding import decode
from edge_pred.features.series import at_step


def test_decoding_keeps_path_0_first_sorts_the_rest_and_makes_up_for_age():
    paths = np.zeros((1, 3, 20, 2), np.float32)
    paths[0, :, :, 0] = np.outer([1, 2, 3], np.arange(1, 21))
    frame = np.array([100 + 0j]), np.array([1j])
    world, odds, age_s, _ = decode(
        paths, np.float32([[0.1, 0.3, 0.6]]), *frame, np.array([7.0]), 7.5, 0.2
    )
    assert age_s.tolist() == [0.5]
    assert odds[0] == pytest.approx([0.1, 0.6, 0.3])
    np.testing.assert_allclose(world[0, :, :, 0], 100)
    np.testing.assert_allclose(world[0, :, :, 1], np.outer([1, 3, 2], np.arange(1, 21) + 2.5))


@pytest.mark.parametrize("steps", [3, 20])
def test_any_shift_reads_the_line_through_the_steps_and_beyond_them(steps):
    rng = np.random.default_rng(0)
    by_steps = np.array(
        [0, 1, -1, 0.3, steps, -steps - 4.5, 3 * steps + 0.2, *rng.uniform(-5, 9, 9)]
    )
    series, tail = rng.normal(size=(len(by_steps), 2, steps)), max(steps // 4, 1)
    for own, by in zip(series[:, 1], by_steps, strict=True):
        found = [at_step(own, step + by) for step in range(1, steps + 1)]
        rate = (own[-1] - own[-1 - tail]) / tail
        knots = [-99 * own[0], 0, *own, own[-1] + 99 * rate]
        at = [-99, *range(steps + 1), steps + 99]
        np.testing.assert_allclose(found, np.interp(np.arange(1, steps + 1) + by, at, knots))
