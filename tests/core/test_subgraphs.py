import numpy as np
import pytest

from edge_pred.core.neighbours import RANKING_POINT_M
from edge_pred.core.subgraphs import EDGE_RANGE_M, fill_venue_slots, nearest_people
from edge_pred.core.venues import Venue, Venues


@pytest.mark.parametrize("people", [0, 1, 4, 150, 700])
@pytest.mark.parametrize("size_m", [(10, 10), (400, 3), (150, 150)])
def test_any_crowd_gets_the_neighbours_of_a_plain_search(people, size_m):
    rng = np.random.default_rng(people)
    origins = size_m[0] * rng.random(people) ** 2 + 1j * size_m[1] * rng.random(people)
    headings, seen_s = np.exp(7j * rng.random(people)), 1.0 * (rng.random(people) < 0.2)
    chosen = nearest_people(origins, headings, seen_s, 6, 0.2)
    assert chosen.shape == (people, 6)
    for row, found in enumerate(chosen):
        apart_m = np.abs(origins - origins[row] - RANKING_POINT_M * headings[row])
        order = apart_m.argsort()
        order = order[
            (order != row) & (seen_s[order] == seen_s[row]) & (apart_m[order] < EDGE_RANGE_M)
        ]
        assert found.tolist() == [*order, *[-1] * 6][:6]


def test_venues_come_by_their_rims_in_the_persons_frame():
    venues = Venues.of(
        [Venue("exit", 10 + 3j, 1), Venue("corridor", 10 - 9j, 8, -1j), Venue("waiting", 30, 2)]
    )
    slots = np.zeros((1, 3, 3, 3), np.float32)
    fill_venue_slots(slots, np.array([10 + 0j]), np.array([1j]), venues)
    assert slots[0].tolist() == [
        [[8, 0, 0], [1, 0, 6], [-9, 0, 1]],
        [[1, 0, 0], [0, 0, 2], [3, 0, 1]],
        [[0, 0, 0]] * 3,
    ]
