import numpy as np
import pytest

from edge_pred.features.decoding import decode
from edge_pred.features.encoding import Encoded


def test_decoding_keeps_path_0_first_sorts_the_rest_and_makes_up_for_age():
    paths = np.zeros((1, 3, 20, 2), np.float32)
    paths[0, :, :, 0] = np.outer([1, 2, 3], np.arange(1, 21))
    frame = Encoded(None, np.array([100 + 0j]), np.array([1j]))
    world, odds = decode(paths, np.float32([[0.1, 0.3, 0.6]]), frame, np.array([2.5]))
    assert odds[0] == pytest.approx([0.1, 0.6, 0.3])
    np.testing.assert_allclose(world[0, :, :, 0], 100)
    np.testing.assert_allclose(world[0, :, :, 1], np.outer([1, 3, 2], np.arange(1, 21) + 2.5))
