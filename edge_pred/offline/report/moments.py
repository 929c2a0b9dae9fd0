"""Moments that are worth a look, and keeping the few that matter most."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from edge_pred.core.types import PersonId, Points
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording

LISTED = 5


@dataclass(eq=False)
class Moment:
    recording: Recording
    rank: tuple[float, ...]  # the largest comes first
    from_s: float
    to_s: float
    title: str
    text: str
    shown_s: float  # the picture is of the first forecast from then on
    person: PersonId | None = None
    places: Points = field(default_factory=lambda: np.empty(0, complex))  # that the picture shows
    forecast: Forecast | None = None
    is_at_robot: bool = False  # so that a replay need show no more than its surroundings

    def overlaps(self, other: "Moment") -> bool:
        is_then = self.from_s <= other.to_s and other.from_s <= self.to_s
        return is_then and self.recording is other.recording


def shortlist(moments: Iterable[Moment], count: int = LISTED) -> list[Moment]:
    """The first by rank, of which no two overlap, since one replay would show both."""
    kept: list[Moment] = []
    for one in sorted(moments, key=lambda one: one.rank, reverse=True):
        if len(kept) < count and not any(map(one.overlaps, kept)):
            kept.append(one)
    return kept
