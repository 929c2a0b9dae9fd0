"""The tracker's faults: spells of degraded forecasts, late messages, jumps and repairs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, Sampling
from edge_pred.forecast import Forecast
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.windows import max_gap_s
from edge_pred.offline.report.moments import Moment, shortlist
from edge_pred.tracking.cadence import LEAST_PATIENCE_S
from edge_pred.tracking.health import Counts
from edge_pred.tracking.reasons import Cause

# A spell harms everyone's forecast, a jump one person's, and a repair may have harmed nobody's.
SPELL, JUMP, REPAIRS = 2, 1, 0
# A fault that comes back this soon is the same one.
SAME_WITHIN_S, CANDIDATES = 2.0, 200
# A table has no rows while nobody is there. It shows a silence only if people outlast the gap.
OUTLASTING, LONGEST_OUTLASTED_S = 2, 30.0
COUNT_NAMES = {
    "dropped_non_finite": "positions that are not finite, dropped",
    "dropped_impossible": "positions at impossible speeds, dropped",
    "held_outliers": "outliers held back",
    "restarted_tracks": "tracks started again after a jump",
    "resets_by_time": "restarts because time went back",
    "resets_by_pose": "restarts because the robot's pose jumped",
    "inherited_tracks": "changes of id repaired",
    "undone_inheritances": "repairs of an id taken back",
    "repaired_swaps": "swaps of two ids repaired",
}
# Every occlusion gives one of these, so only several at once are a fault.
ROUTINE, ROUTINE_WEIGHT = ("inherited_tracks", "held_outliers"), 0.3
UNDONE = "undone_inheritances"
OUR_MISTAKE = (
    " A repair that was taken back was edge-pred's mistake, and not the tracker's: it took a "
    "newcomer for someone who was only hidden."
)


def late_spells(recording: Recording) -> Iterator[Moment]:
    """Against the usual lag, so that the recorder's clock does not matter."""
    if not recording.intake:
        return
    logged_s, stamps_s = recording.intake.messages_s.T
    beyond_s = logged_s - stamps_s - np.median(logged_s - stamps_s)
    late = np.flatnonzero(beyond_s > LEAST_PATIENCE_S)
    spells = np.split(late, np.flatnonzero(np.diff(stamps_s[late]) > SAME_WITHIN_S) + 1)
    for rows in filter(len, spells):
        from_s, worst_s = float(stamps_s[rows[0]]), float(beyond_s[rows].max())
        lasted_s = max(float(np.ptp(stamps_s[rows])), worst_s)
        title = f"Messages came late for {lasted_s:.1f} s"
        text = (
            f"They were recorded up to {worst_s:.1f} s later than usual. The picture and the "
            "replay go by the stamps, and do not show it."
        )
        yield Moment(recording, (SPELL, lasted_s), from_s, from_s + lasted_s, title, text, from_s)


def clock_steps(before: Recording | None, recording: Recording) -> Iterator[Moment]:
    """A bag is read as two runs where its stamps go back."""
    if before and before.intake and recording.intake and before.intake.bag == recording.intake.bag:
        at_s = float(recording.timeline.messages_s[0])
        back_s = float(before.timeline.messages_s[-1]) - at_s
        title = f"The stamps went back by {back_s:,.1f} s"
        text = "Every track starts again then. Was a clock set, or a simulation started anew?"
        yield Moment(recording, (SPELL, back_s), at_s, at_s + SAME_WITHIN_S, title, text, at_s)


def jumps(recording: Recording) -> Iterator[Moment]:
    table = recording.sightings
    steps_m, steps_s = np.abs(np.diff(table.points)), np.diff(table.stamps_s)
    is_broken = (np.diff(table.tracks) == 0) & (np.diff(recording.pieces) != 0)
    rows = np.flatnonzero(is_broken & (steps_s <= max_gap_s(recording, Sampling())))
    for row in rows[(-steps_m[rows]).argsort(kind="stable")[:CANDIDATES]].tolist():
        person, at_s = recording.ids[table.tracks[row]], float(table.stamps_s[row + 1])
        title = f"Id {person} jumped {steps_m[row]:.1f} m in {steps_s[row]:.2f} s"
        text = "Nobody moves so fast. The tracker may have given the id to someone else."
        rank, places = (JUMP, float(steps_m[row])), table.points[row : row + 2]
        yield Moment(recording, rank, at_s, at_s + SAME_WITHIN_S, title, text, at_s, person, places)


class FaultLog:
    """The faults that only a replay shows. It takes every forecast in turn."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.moments: list[Moment] = []
        self.spells: list[tuple[float, float, Cause]] = []
        self._first: Forecast | None = None  # of the spell that goes on
        self._repairs, self._counted = Counter[str](), Counts()
        self._repaired: Forecast | None = None  # at the first of those repairs

    def add(self, forecast: Forecast, counts: Counts) -> None:
        if self._first and forecast.cause is not self._first.cause:
            self._end_spell(forecast.stamp_s, forecast)
        if forecast.cause and not self._first:
            self._first = forecast
        if self._repaired and forecast.stamp_s > self._repaired.stamp_s + SAME_WITHIN_S:
            self._end_repairs()
        if counts != self._counted:
            self._repairs += Counter(vars(counts)) - Counter(vars(self._counted))
            self._counted, self._repaired = counts, self._repaired or forecast

    def end(self) -> None:
        self._end_spell(self._recording.timeline.span_s[1], None)
        self._end_repairs()

    def _end_spell(self, to_s: float, after: Forecast | None) -> None:
        first, self._first = self._first, None
        if not (first and first.cause):
            return
        from_s, cause, text = (
            first.stamp_s,
            first.cause,
            f"{first.reason[0].upper()}{first.reason[1:]}",
        )
        if cause is Cause.STALE:
            messages_s = self._recording.timeline.messages_s
            before, until = messages_s.searchsorted([from_s, to_s + STAMP_TOLERANCE_S]) - 1
            from_s = float(messages_s[before])
            to_s = float(messages_s[before + 1]) if until > before else to_s
            outlasting = len({*first.ids} & {*(after.ids if after else ())})
            is_outlasted = outlasting >= OUTLASTING and to_s - from_s <= LONGEST_OUTLASTED_S
            if not (self._recording.intake or is_outlasted):
                return
            text = "No usable message came, so anyone may have been there"
        self.spells.append((from_s, to_s, cause))
        what = "The tracker was silent" if cause is Cause.STALE else "Forecasts were degraded"
        title, text = f"{what} for {to_s - from_s:.1f} s", text if text[-1] == "?" else f"{text}."
        self._keep((SPELL, to_s - from_s), from_s, to_s, title, text, first)

    def _end_repairs(self) -> None:
        first, repairs = self._repaired, self._repairs
        self._repaired, self._repairs = None, Counter()
        weight = sum(n * (ROUTINE_WEIGHT if name in ROUTINE else 1) for name, n in repairs.items())
        if first and weight >= 1:
            title = f"Tracks needed {repairs.total()} repair{'s' * (repairs.total() > 1)} at once"
            listed = (f"{COUNT_NAMES.get(name, name)}: {n}" for name, n in repairs.most_common())
            span_s = first.stamp_s, first.stamp_s + SAME_WITHIN_S
            text = f"{'; '.join(listed).capitalize()}." + OUR_MISTAKE * (UNDONE in repairs)
            self._keep((REPAIRS, weight), *span_s, title, text, first)

    def _keep(
        self,
        rank: tuple[float, float],
        from_s: float,
        to_s: float,
        title: str,
        text: str,
        shown: Forecast,
    ) -> None:
        """Only a few, since each holds a forecast."""
        one = Moment(
            self._recording, rank, from_s, to_s, title, text, shown.stamp_s, forecast=shown
        )
        self.moments = shortlist([*self.moments, one])
