"""The tracker's health: its rate, lag, noise, ids and view."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from edge_pred.core.settings import Sampling
from edge_pred.core.types import Floats, Points
from edge_pred.offline.data.intake_log import IntakeLog
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.robot import measured_view, seen_from_robot
from edge_pred.offline.data.windows import max_gap_s
from edge_pred.ros.intake.selection import THINGS
from edge_pred.unseen.view import View

# A lag outside these is that between two clocks, as when a bag is recorded from a simulation.
BELIEVED_LAGS_S = (-0.5, 10.0)
# An id that starts this soon and this near after another has ended is probably the same person's.
RENAMED_WITHIN_S, RENAMED_WITHIN_M = 1.0, 1.0
# The median length of a vector with one standard deviation on each axis.
RAYLEIGH_MEDIAN = math.sqrt(2 * math.log(2))
ON_PURPOSE = ("other_label", "coasted", "low_score")


class Arrivals(NamedTuple):
    """Where tracks began, but for those of the first message and of a change of id."""

    points: Points
    from_robot_m: Floats  # NaN where its pose is unknown
    renamed: int


@dataclass(frozen=True)
class Health:
    recordings: Sequence[Recording]
    logs: Sequence[IntakeLog]  # of those that are bags, and of bags with nobody in them

    @cached_property
    def stamps_s(self) -> list[Floats]:
        """Of each recording's messages."""
        own = [one.timeline.messages_s for one in self.recordings]
        return own or [np.unique(log.messages_s[:, 1]) for log in self.logs]

    @property
    def duration_s(self) -> float:
        spans_s = [one.timeline.span_s for one in self.recordings] or self.stamps_s
        return float(sum(one[-1] - one[0] for one in spans_s if len(one)))

    @cached_property
    def rate_hz(self) -> float | None:
        """Of a bag's messages. A table's rows may have a stamp for each person."""
        gaps_s = [np.diff(one) for one in self.stamps_s] if self.logs else []
        gaps_s += [np.array([one.interval_s]) for one in self.recordings if not one.intake]
        usual_s = _quantile(gaps_s, 0.5)
        return 1 / usual_s if usual_s else None

    @cached_property
    def lags_s(self) -> Floats:
        """From each message's stamp to its recording. Empty where the clocks differ."""
        lags_s = [-np.diff(log.messages_s)[:, 0] for log in self.logs if len(log.messages_s)]
        low_s, high_s = BELIEVED_LAGS_S
        return np.concatenate([[], *(one for one in lags_s if low_s < np.median(one) < high_s)])

    @cached_property
    def noise_m(self) -> float | None:
        """On each axis, from how far a sighting lies off the line between its neighbours."""
        median_m = _quantile([_zigzags_m(one) for one in self.recordings], 0.5)
        return None if median_m is None else median_m / RAYLEIGH_MEDIAN

    @cached_property
    def lifetimes_s(self) -> Floats:
        tables = [(one.sightings.stamps_s, *_ends(one)) for one in self.recordings]
        return np.concatenate([[], *(at_s[last] - at_s[first] for at_s, first, last in tables)])

    @cached_property
    def seen(self) -> list[Points]:
        """Each recording's sightings in the robot's frame."""
        return [seen_from_robot(one) for one in self.recordings]

    @cached_property
    def round_robot(self) -> Points:
        points = np.concatenate([np.empty(0, complex), *self.seen])
        return points[~np.isnan(points)]

    @cached_property
    def view(self) -> View | None:
        return measured_view(self.round_robot)

    @cached_property
    def arrivals(self) -> list[Arrivals]:
        return [*map(_arrivals, self.recordings, self.seen)]

    @property
    def lacks_pose(self) -> bool:
        return any(one.robot_at_origin or not len(one.timeline.robot) for one in self.recordings)

    @property
    def _bags(self) -> Iterable[IntakeLog]:
        return {log.bag: log for log in self.logs}.values()

    @property
    def detections(self) -> int:
        return sum(log.detections for log in self._bags)

    @cached_property
    def dropped(self) -> dict[str, int]:
        """What never reached the predictor, by cause."""
        return _added([log.dropped for log in self._bags])

    @cached_property
    def other_labels(self) -> dict[str, int]:
        return _added([log.other_labels for log in self._bags])

    @property
    def doubtful_labels(self) -> list[str]:
        """Those that were left out, and might mean a person."""
        return [one for one in self.other_labels if one.casefold() not in THINGS]

    @property
    def lost_share(self) -> float | None:
        """Of the people's detections, those that a fault has cost."""
        wanted = self.detections - sum(self.dropped.get(cause, 0) for cause in ON_PURPOSE)
        kept = sum(len(one) for one in self.recordings if one.intake)
        lost = sum(n for cause, n in self.dropped.items() if cause not in ON_PURPOSE)
        # Some causes count transforms or messages, and a repeated detection is no loss.
        return max(min(lost, wanted - kept), 0) / wanted if wanted > 0 else None


def _ends(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Each id's first and last row of `sightings`."""
    last = recording.sightings.last_rows()
    return np.append(0, last[:-1] + 1), last


def _zigzags_m(recording: Recording) -> Floats:
    table, steps_s = recording.sightings, np.diff(recording.sightings.stamps_s)
    linked = (np.diff(recording.pieces) == 0) & (steps_s <= max_gap_s(recording, Sampling()))
    rows = np.flatnonzero(linked[:-1] & linked[1:])
    share = steps_s[rows] / (steps_s[rows] + steps_s[rows + 1])
    between = (1 - share) * table.points[rows] + share * table.points[rows + 2]
    return np.abs(table.points[rows + 1] - between) / np.sqrt(1 + share**2 + (1 - share) ** 2)


def _arrivals(recording: Recording, seen: Points) -> Arrivals:
    table, (first, last) = recording.sightings, _ends(recording)
    since_s = table.stamps_s - recording.timeline.messages_s[0]

    def boxes(rows: np.ndarray, earlier_s: float) -> Floats:
        points, half_s = table.points[rows] / RENAMED_WITHIN_M, RENAMED_WITHIN_S / 2
        return np.column_stack([points.real, points.imag, (since_s[rows] - earlier_s) / half_s])

    # The box ends just before the start, or an id that is seen once would follow itself.
    before = boxes(first, RENAMED_WITHIN_S / 2 + 0.01)
    is_renamed = cKDTree(boxes(last, 0)).query(before, p=np.inf)[0] <= 1
    rows = first[~is_renamed & (since_s[first] > recording.interval_s)]
    return Arrivals(table.points[rows], np.abs(seen[rows]), int(is_renamed.sum()))


def _quantile(parts: list[Floats], share: float) -> float | None:
    values = np.concatenate([[], *parts])
    return float(np.quantile(values, share)) if len(values) else None


def _added(parts: list[dict[str, int]]) -> dict[str, int]:
    """The largest first, and no zeros."""
    return dict((+sum(map(Counter, parts), Counter[str]())).most_common())
