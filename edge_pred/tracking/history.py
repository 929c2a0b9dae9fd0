"""What has been seen of each id lately, and the rules for believing an observation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import (
    MAX_COORDINATE_M,
    MAX_REMEMBERED_IDS,
    STAMP_TOLERANCE_S,
    Sampling,
    Tracking,
)
from edge_pred.core.transforms import Pose, as_points, world_from_robot
from edge_pred.core.types import Floats, Indices, Mask, PersonId, Points
from edge_pred.tracking.identities import NEW, SWAP_FROM_M, Roster
from edge_pred.tracking.observation import Observation
from edge_pred.tracking.sightings import Samples, Sightings

MAX_LATE_S = 1.0
RESTART_AFTER_SAMPLES = 3
# Three sightings within this time lose the middle one, which bounds memory at any input rate.
THINNING_SPAN_S = 0.015
FORGET_EVERY_S = 0.5
# A track that spans this share of a period is stretched to a whole one, and so has a velocity.
SHORTEST_SPAN = 0.6503


@dataclass
class Counts:
    """Samples dropped, and histories restarted or repaired, by cause."""

    dropped_non_finite: int = 0
    dropped_impossible: int = 0
    restarted_tracks: int = 0
    resets_by_time: int = 0
    resets_by_pose: int = 0
    inherited_tracks: int = 0
    undone_inheritances: int = 0
    repaired_swaps: int = 0

    @property
    def dropped(self) -> int:
        return self.dropped_non_finite + self.dropped_impossible


class People(NamedTuple):
    """Resampled histories, oldest sample first. The last sample is the last sighting."""

    ids: list[PersonId]
    last_seen_s: Floats  # (people,)
    points_world: Points  # (people, steps), metres
    seen: Mask  # (people, steps)


class History:
    def __init__(self, sampling: Sampling, tracking: Tracking) -> None:
        self.counts = Counts()
        self._sampling = sampling
        self._tracking = tracking
        self._offsets_s = sampling.history_offsets_s
        oldest_needed_s = max(tracking.keep_s, MAX_LATE_S) - self._offsets_s[0] + sampling.max_gap_s
        self._memory_s = oldest_needed_s + 2 * STAMP_TOLERANCE_S
        # Neither a swap nor impossible, however short the time.
        self._plain_step_m = min(SWAP_FROM_M, float(tracking.reach_m(0.0)))
        self._forget()

    def _forget(self) -> None:
        self.newest_stamp_s: float | None = None
        self._sightings = Sightings.empty()
        self._roster = Roster()
        self._forgot_s = -np.inf
        self._newest_ids: dict[PersonId, None] = {}
        self._suspects: dict[int, list[tuple[float, complex]]] = {}
        self._last_pose: tuple[float, Pose] | None = None

    def add(self, observation: Observation) -> None:
        stamp_s, ids, xy, pose = observation
        self._reset_if_discontinuous(stamp_s, pose)
        self._check_room(stamp_s, ids)
        newest_s = self.newest_stamp_s
        self._note_newest(stamp_s, ids, pose)

        points = as_points(xy) if pose is None else world_from_robot(as_points(xy), pose)
        usable = np.abs(points) <= MAX_COORDINATE_M
        if not usable.all():
            non_finite = int((~np.isfinite(xy).all(axis=1)).sum())
            self.counts.dropped_non_finite += non_finite
            self.counts.dropped_impossible += int((~usable).sum()) - non_finite
            ids, points = [ids[row] for row in usable.nonzero()[0]], points[usable]
        if self._roster.handovers:
            self._undo(self._roster.refuted(stamp_s, ids, points))
        tracks = self._roster.tracks(ids)
        # Most observations need none of the rules, which cost more than all the rest.
        plain = self._all_continue(tracks, stamp_s, points)
        if plain and newest_s is not None and stamp_s - newest_s >= THINNING_SPAN_S:
            self._accept(self._sightings, tracks, stamp_s, points)
        else:
            self._insert(tracks if plain else self._repaired(ids, stamp_s, points), stamp_s, points)
        if stamp_s - self._forgot_s >= FORGET_EVERY_S - STAMP_TOLERANCE_S:
            self._drop_expired(stamp_s)

    def people(self, now_s: float) -> People:
        """Everyone seen within `keep_s`: the newest observation's ids first, then the hidden."""
        table, id_of = self._sightings, self._roster.id_of
        last = table.keys[table.last_rows()]
        last = last[now_s - last.imag <= self._tracking.keep_s + STAMP_TOLERANCE_S]
        hidden = {id_of[track]: row for row, track in enumerate(last.real.astype(int).tolist())}
        ids = [person for person in self._newest_ids if person in hidden]
        rows = [hidden.pop(person) for person in ids]
        last = last.take(rows + list(hidden.values()))
        stamps_s = last.imag[:, None] + self._offsets_s
        samples = table.resample(last.real, stamps_s, self._sampling.max_gap_s)
        if len(lone := np.flatnonzero(samples.valid.sum(axis=1) == 1)):
            self._stretch(last, samples, lone)
        return People(ids + list(hidden), last.imag, samples.points, samples.valid)

    def _stretch(self, last_keys: Points, samples: Samples, rows: Indices) -> None:
        """Else one missed frame would make a walker with a short track stand still."""
        period_s, last = self._sampling.period_s, last_keys[rows]
        first = self._sightings[self._sightings.rows_from(last.real, last.imag - period_s)]
        spans = (last.imag - first.stamps_s) / period_s
        long = spans > SHORTEST_SPAN
        now = samples.points[rows[long], -1]
        samples.points[rows[long], -2] = now + (first.points[long] - now) / spans[long]
        samples.valid[rows[long], -2] = True

    def _reset_if_discontinuous(self, stamp_s: float, pose: Pose | None) -> None:
        newest_s = self.newest_stamp_s
        if newest_s is not None and newest_s - stamp_s > MAX_LATE_S + STAMP_TOLERANCE_S:
            self.counts.resets_by_time += 1
            self._forget()
        elif pose is not None and self._last_pose is not None:
            last_s, last = self._last_pose
            if self._tracking.pose_jumped(last, pose, abs(stamp_s - last_s)):
                self.counts.resets_by_pose += 1
                self._forget()

    def _check_room(self, stamp_s: float, ids: list[PersonId]) -> None:
        if len(self._roster) + len(ids) <= MAX_REMEMBERED_IDS:
            return
        last_seen_s = self._sightings.stamps_s[self._sightings.last_rows()]
        lost_s = [one.until_s for one in self._roster.handovers.values()]
        staying = (np.append(last_seen_s, lost_s) >= stamp_s - self._memory_s).sum()
        if staying + (self._roster.tracks(ids) == NEW).sum() > MAX_REMEMBERED_IDS:
            raise InputError(
                f"over {MAX_REMEMBERED_IDS:,} different ids within {self._memory_s:.1f} s, which "
                "is the limit. Does stamp_s advance, and does the tracker keep its ids?"
            )

    def _note_newest(self, stamp_s: float, ids: list[PersonId], pose: Pose | None) -> None:
        if self.newest_stamp_s is None or stamp_s > self.newest_stamp_s:
            self.newest_stamp_s, self._newest_ids = stamp_s, dict.fromkeys(ids)
        elif stamp_s == self.newest_stamp_s:
            remembered = [person for person in self._newest_ids if person in self._roster.track_of]
            self._newest_ids = dict.fromkeys(remembered + ids)
        if pose is not None and (self._last_pose is None or stamp_s >= self._last_pose[0]):
            self._last_pose = (stamp_s, pose)

    def _all_continue(self, tracks: Indices, stamp_s: float, points: Points) -> bool:
        """Whether every id is known, and a small step from its sighting before."""
        table = self._sightings
        if not len(table) or tracks.min(initial=0) == NEW:
            return False
        before = table.points.take(table.rows_from(tracks, stamp_s) - 1, mode="clip")
        return bool(np.abs(points - before).max(initial=0) <= self._plain_step_m)

    def _repaired(self, ids: list[PersonId], stamp_s: float, points: Points) -> Indices:
        """Each id's track: its own, another's that it clearly continues, or a new one."""
        roster = self._roster
        if self._tracking.repair_ids and len(self._sightings) and stamp_s == self.newest_stamp_s:
            inherited, swapped = roster.repair(self._sightings, stamp_s, ids, points)
            self.counts.inherited_tracks += inherited
            self.counts.repaired_swaps += swapped
        tracks = roster.tracks(ids)
        if len(new := (tracks == NEW).nonzero()[0].tolist()):
            # A lost id that is back, but not where its heir was going, was never that person.
            self._undo([ids[row] for row in new if ids[row] in roster.handovers])
            for row in new:
                known = roster.track_of.get(ids[row])
                tracks[row] = roster.enrol(ids[row]) if known is None else known
        return tracks

    def _undo(self, lost_ids: list[PersonId]) -> None:
        if lost_ids:
            self._sightings = self._roster.undo(lost_ids, self._sightings)
            self.counts.undone_inheritances += len(lost_ids)

    def _insert(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        table = self._sightings
        if not len(table):
            self._sightings = table.merged(tracks, stamp_s, points)
            return
        at = table.rows_from(tracks, stamp_s)
        same_stamp = table.seconds_to(at, tracks, stamp_s) == 0
        # The sightings before and after in time, then the one before those.
        around = np.array([at - 1, at + same_stamp, at - 2])
        apart_s = table.seconds_to(around, tracks, stamp_s)
        apart_m = np.abs(table.points.take(around[:2], mode="clip") - points)
        possible = (apart_m <= self._tracking.reach_m(apart_s[:2])).all(axis=0)
        crowded = ~same_stamp & (apart_s[2] < THINNING_SPAN_S)

        kept = np.ones(len(table), bool)
        kept[(at - crowded)[possible & (same_stamp | crowded)]] = False
        self._accept(table[kept], tracks[possible], stamp_s, points[possible])
        if not possible.all():
            self._doubt(tracks[~possible], stamp_s, points[~possible])

    def _accept(self, table: Sightings, tracks: Indices, stamp_s: float, points: Points) -> None:
        self._sightings = table.merged(tracks, stamp_s, points)
        if self._suspects:
            for track in tracks.tolist():
                self._suspects.pop(track, None)

    def _doubt(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        """Drop impossible samples, unless enough in a row agree that the history was wrong."""
        restarts: list[tuple[int, float, complex]] = []
        for track, point in zip(tracks.tolist(), points.tolist(), strict=True):
            run = [sample for sample in self._suspects.pop(track, []) if sample[0] != stamp_s]
            if run and abs(point - run[-1][1]) > self._tracking.reach_m(abs(stamp_s - run[-1][0])):
                run = []
            run.append((stamp_s, point))
            if len(run) < RESTART_AFTER_SAMPLES:
                self._suspects[track] = run
                self.counts.dropped_impossible += 1
            else:
                restarts += [(track, *sample) for sample in run]
                self.counts.restarted_tracks += 1
        if restarts:
            tracks, stamps_s, points = map(np.array, zip(*restarts, strict=True))
            others = self._sightings[~np.isin(self._sightings.tracks, tracks)]
            self._sightings = others.merged(tracks, stamps_s, points)

    def _drop_expired(self, now_s: float) -> None:
        self._forgot_s, from_s = now_s, now_s - self._memory_s
        self._sightings = table = self._sightings[self._sightings.stamps_s >= from_s]
        self._roster.keep(table[table.last_rows()].tracks.tolist(), from_s)
        for track in [track for track in self._suspects if track not in self._roster.id_of]:
            del self._suspects[track]
