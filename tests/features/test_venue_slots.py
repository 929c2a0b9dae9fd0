import numpy as np

from edge_pred.features.venue_slots import fill_venue_slots
from edge_pred.site.venues import Venue, Venues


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
