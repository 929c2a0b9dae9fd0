"""Histories into each person's own frame, for the network."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S, Sampling
from edge_pred.core.types import Mask, Points
from edge_pred.features.inputs import TRACKS, VENUES, Tensors
from edge_pred.features.neighbours import RANGE_M, nearest_neighbours
from edge_pred.features.venue_slots import venue_slots
from edge_pred.site.venues import Venues
from edge_pred.tracking.history import People

# Raised whenever the same history would give other network inputs.
FEATURE_VERSION = 1
# Less than this is noise, and must not turn a standing person's frame.
HEADING_MIN_M = 0.05 + EPSILON
# Filling these is several times quicker than filling a last axis of three.
SAMPLE = np.dtype([("xy", np.complex64), ("seen", np.float32)])


class Encoded(NamedTuple):
    """A person's own frame has the last sighting at the origin and the heading along +x."""

    inputs: Tensors
    origins_world: Points  # (people,)
    headings_world: Points  # (people,), unit length

    def own_from_world(self, points_world: Points) -> Points:
        """(people, steps) points, each row into that person's frame."""
        return (points_world - self.origins_world[:, None]) * self.headings_world[:, None].conj()


def encode(people: People, sampling: Sampling, venues: Venues | None = None) -> Encoded:
    origins = people.points_world[:, -1]
    headings = _headings(people.points_world, people.seen)
    within_s, all_round = sampling.period_s + STAMP_TOLERANCE_S, sampling.venues > 0
    others = nearest_neighbours(
        origins, headings, people.last_seen_s, sampling.neighbours, within_s, all_round
    )
    agents = np.concatenate([np.arange(len(origins))[:, None], others], axis=1)
    # Centred before the cast, because float32 steps by 25 cm at 4,000 km.
    own = people.points_world.take(agents, axis=0)
    own -= origins[:, None, None]
    own *= headings.conj()[:, None, None]
    seen = np.abs(own) < RANGE_M
    seen[:, 0] = True
    seen &= people.seen.take(agents, axis=0) & (agents >= 0)[..., None]
    samples = np.empty(seen.shape, SAMPLE)
    samples["xy"], samples["seen"] = np.where(seen, own, 0), seen
    inputs = {TRACKS: samples.view(np.float32).reshape(*seen.shape, 3)}
    if sampling.venues:
        inputs[VENUES] = venue_slots(origins, headings, venues, sampling.venues)
    return Encoded(inputs, origins, headings)


def _headings(points: Points, seen: Mask) -> Points:
    """The direction of the latest real displacement, or the world's +x if there is none."""
    moved = points[:, -1:] - points
    far = (np.abs(moved) > HEADING_MIN_M) & seen
    # With none, this gives the last sample, which has not moved.
    direction = moved[np.arange(len(points)), -1 - far[:, ::-1].argmax(axis=1)]
    direction[direction == 0] = 1
    return direction / np.abs(direction)
