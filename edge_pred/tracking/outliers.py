"""What a sample beyond its track's gate means: a glitch, a turn, a shift, or another person."""

import math
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from edge_pred.core.settings import STAMP_TOLERANCE_S, Tracking

# A track unseen for longer is no judge of a sample, and waiting for a second one would take long.
HOLD_WITHIN_S = 0.27
# A glitch may last a few frames of a quick tracker.
CONFIRM_AFTER_S = 0.06
RESTART_AFTER_SAMPLES = 3
# Someone may break into a run, or reverse a walk, between two samples.
DASH_M_S, WALK_M_S = 2.5, 2.0
# A tracker may jump to another part of a person. Further away, it has found somebody else.
# Smaller jumps are left in the history: they often revert, and the networks know them.
JUMP_M, PERSON_M = 0.6, 0.9
# A leap is an outlier this far off. Few people make several before they fade, which takes this many
# frames. Glitches scatter and revert, so leaps that are alike, or that last, fade more slowly.
LEAP_M, LEAP_M_S = 0.75, 3.5
MAX_LEAPS, LEAPS_FADE_S, LEAPS_FADE_FRAMES = 3.0, 4.0, 10


class Verdict(Enum):
    HOLD = auto()  # The filter's expectation stands in, until another sample agrees.
    DROP = auto()
    TURN = auto()  # The person has changed velocity.
    SHIFT = auto()  # The same motion goes on from another place.
    RESTART = auto()


class Outlier(NamedTuple):
    stamp_s: float
    point: complex
    innovation_m: complex
    is_possible: bool


@dataclass
class Record:
    run: list[Outlier] = field(default_factory=list)  # in a row, and agreeing with each other
    believed_s: float = -math.inf  # the track's last sample before them
    leaps: float = 0.0
    leapt_s: float = -math.inf
    leap_m: complex = 0j
    has_restarted: bool = False  # since that leap


class Outliers:
    def __init__(self, tracking: Tracking) -> None:
        self._tracking = tracking
        self._records: dict[int, Record] = {}
        self.held: dict[int, Outlier] = {}

    def judge(
        self, track: int, new: Outlier, gap_s: float, speed_m_s: float, noise_m: float
    ) -> tuple[Verdict, list[Outlier]]:
        """The verdict, and the samples that it covers. `gap_s` is since the last believed one."""
        record = self._records.setdefault(track, Record())
        run = [one for one in record.run if one.stamp_s < new.stamp_s]
        is_in_a_row = abs(new.stamp_s - gap_s - record.believed_s) < STAMP_TOLERANCE_S / 10
        if not (is_in_a_row and run and self._agree(run[-1], new, noise_m)):
            run = []
        step_s = new.stamp_s - max([new.stamp_s - gap_s, *(one.stamp_s for one in run)])
        record.run, record.believed_s = [*run, new], new.stamp_s - gap_s
        verdict = _verdict(record.run, gap_s, speed_m_s)
        if not run:
            self.note_leap(track, new, step_s)
        record.has_restarted |= verdict is Verdict.RESTART
        if verdict is Verdict.HOLD:
            self.held[track] = new
        elif verdict is not Verdict.DROP:
            self.held.pop(track, None)
            record.believed_s = -math.inf
        return verdict, record.run

    def release(self, track: int, last_seen_s: float) -> list[Outlier]:
        """The samples at the track's end that are being held, which no longer will be."""
        held = self.held.pop(track, None)
        return self._records.pop(track).run if held and held.stamp_s == last_seen_s else []

    def note_leap(self, track: int, new: Outlier, step_s: float) -> None:
        if abs(new.innovation_m) > max(LEAP_M, LEAP_M_S * step_s):
            record = self._records.setdefault(track, Record())
            elapsed_s = abs(new.stamp_s - record.leapt_s)
            is_alike = abs(new.innovation_m - record.leap_m) < abs(new.innovation_m) / 3
            least_s = LEAPS_FADE_S if is_alike or record.has_restarted else STAMP_TOLERANCE_S
            fade_s = max(least_s, LEAPS_FADE_FRAMES * step_s)
            record.leaps = 1 + record.leaps * math.exp(-elapsed_s / fade_s)
            record.leapt_s, record.leap_m = new.stamp_s, new.innovation_m
            record.has_restarted = False

    def keeps_leaping(self, track: int, stamp_s: float) -> bool:
        record = self._records.get(track)
        return record is not None and record.leapt_s == stamp_s and record.leaps > MAX_LEAPS

    def keep(self, tracks: Container[int], held_from_s: float) -> None:
        self._records = {track: one for track, one in self._records.items() if track in tracks}
        self.held = {track: one for track, one in self.held.items() if one.stamp_s >= held_from_s}

    def _agree(self, old: Outlier, new: Outlier, noise_m: float) -> bool:
        reach_m = float(self._tracking.reach_m(abs(new.stamp_s - old.stamp_s))) + noise_m
        same_side = (new.innovation_m * old.innovation_m.conjugate()).real > 0
        return abs(new.point - old.point) <= reach_m and (same_side or not new.is_possible)


def _verdict(run: list[Outlier], gap_s: float, speed_m_s: float) -> Verdict:
    first, new = run[0], run[-1]
    if not new.is_possible:
        return Verdict.RESTART if len(run) >= RESTART_AFTER_SAMPLES else Verdict.DROP
    lasted_s = new.stamp_s - first.stamp_s
    if gap_s <= HOLD_WITHIN_S and lasted_s < CONFIRM_AFTER_S:
        return Verdict.HOLD
    jump_m, drift_m = abs(first.innovation_m), abs(new.innovation_m - first.innovation_m)
    reach_m = (DASH_M_S + 2 * min(speed_m_s, WALK_M_S)) * (gap_s - lasted_s)
    # After a turn the innovations grow, and after a jump they stay as they are.
    has_jumped = len(run) > 1 and jump_m > JUMP_M and drift_m < jump_m / 3
    if jump_m > PERSON_M and (has_jumped or jump_m > reach_m):
        return Verdict.RESTART
    return Verdict.SHIFT if has_jumped else Verdict.TURN
