"""What has been seen of each id lately, and the rules for believing a measurement."""

from collections.abc import Sequence
from itertools import compress, filterfalse
from typing import Any, NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.settings import (
    EPSILON,
    MAX_COORDINATE_M,
    MAX_REMEMBERED_IDS,
    STAMP_TOLERANCE_S,
    Sampling,
    Tracking,
)
from edge_pred.core.types import Floats, Indices, Mask, PersonId, Points
from edge_pred.tracking.continuity import MAX_LATE_S, POSE_JUMPED, Continuity
from edge_pred.tracking.health import Counts, Health
from edge_pred.tracking.identities import NEW, SWAP_FROM_M, Identities
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.sightings import Sightings

RESTART_AFTER_SAMPLES = 3
# Three sightings within this time lose the middle one, which bounds memory at any input rate.
THINNING_SPAN_S = 0.015
FORGET_EVERY_S = 0.5
# A track that spans this share of a period is stretched to a whole one, and so has a velocity.
SHORTEST_SPAN = 0.65 + EPSILON


class People(NamedTuple):
    """Resampled histories, oldest sample first. The last sample is the last sighting."""

    ids: list[PersonId]
    last_seen_s: Floats  # (people,)
    points_world: Points  # (people, steps), metres
    seen: Mask  # (people, steps)


class History:
    def __init__(self, sampling: Sampling, tracking: Tracking) -> None:
        self.counts, self.health = Counts(), Health(sampling.max_gap_s)
        self._sampling, self._tracking = sampling, tracking
        self._offsets_s = sampling.history_offsets_s
        oldest_needed_s = max(tracking.keep_s, MAX_LATE_S) - self._offsets_s[0] + sampling.max_gap_s
        self._memory_s = float(oldest_needed_s) + 2 * STAMP_TOLERANCE_S
        # Neither a swap nor impossible, however short the time.
        self._plain_step_m = min(SWAP_FROM_M, float(tracking.reach_m(0.0)))
        self._identities = Identities(self.counts)
        self._forget()

    def _forget(self) -> None:
        self.continuity, self._sightings = Continuity(self._tracking), Sightings.empty()
        self._identities.keep([], np.inf)
        self._forgot_s = -np.inf
        self._newest_ids: Sequence[Any] = []
        self._outliers: dict[int, list[tuple[float, complex]]] = {}

    def restart(self, cause: str) -> None:
        """Forget everyone, for one of `Continuity`'s causes."""
        if cause == POSE_JUMPED:
            self.counts.resets_by_pose += 1
        else:
            self.counts.resets_by_time += 1
        self.health.restart(cause)
        self._forget()

    def add(self, measurements: Measurements) -> list[PersonId]:
        """Returns the ids of the rows within range, with a name for each that had none."""
        stamp_s, given, points, pose, unusable = measurements
        if cause := self.continuity.broken_by(stamp_s, pose):
            self.restart(cause)
        self._check_room(stamp_s, given)
        step_s, dropped = stamp_s - self.continuity.newest_stamp_s, self.counts.dropped
        self.continuity.advance(stamp_s, pose)

        identities = self._identities
        ids: Any = given
        if identities.replaced:
            refuted = identities.refuted(stamp_s, *self._usable(ids, points, Counts()))
            self._sightings = identities.undo(refuted, self._sightings)
        tracks = identities.tracks(ids)
        # Most measurements need none of the rules, which cost more than all the rest.
        steady = self._are_steady(tracks, stamp_s, points)
        if not steady or NEW in tracks.tolist():
            ids, points = self._usable(ids, points, self.counts)
            ids, tracks = self._identified(stamp_s, ids, points, steady, is_newest=step_s >= 0)
            steady = self._are_steady(tracks, stamp_s, points)
        if steady and (step_s >= THINNING_SPAN_S or not len(self._sightings)):
            self._accept(self._sightings, tracks, stamp_s, points)
        else:
            self._insert(tracks, stamp_s, points)
        self._note_newest(step_s, ids if None in given else given)
        self.health.observed(stamp_s, not unusable and self.counts.dropped == dropped)
        if stamp_s - self._forgot_s >= FORGET_EVERY_S - STAMP_TOLERANCE_S:
            self._drop_expired(stamp_s)
        return ids

    def people(self, now_s: float) -> People:
        """Everyone seen within `keep_s`: the newest observation's ids first, then the hidden."""
        table, identities = self._sightings, self._identities
        ids = [*dict.fromkeys([*self._newest_ids, *identities.id_of.values()])]
        tracks = identities.tracks(ids)
        _, seen_s = table.last_seen(tracks)
        recent = seen_s >= now_s - self._tracking.keep_s - STAMP_TOLERANCE_S
        tracks, seen_s = tracks[recent], seen_s[recent]
        points, seen, _ = table.resample(
            tracks, seen_s[:, None] + self._offsets_s, self._sampling.max_gap_s
        )
        people = People([*compress(ids, recent.tolist())], seen_s, points, seen)
        if not all(seen[:, -2].tolist()):
            self._stretch(people, tracks)
        return people

    def _stretch(self, people: People, tracks: Indices) -> None:
        """Else one missed frame would make a walker with a short track stand still."""
        rows = (people.seen.sum(axis=1) == 1).nonzero()[0]
        period_s, seen_s = self._sampling.period_s, people.last_seen_s[rows]
        first = self._sightings[self._sightings.rows_from(tracks[rows], seen_s - period_s)]
        spans = (seen_s - first.stamps_s) / period_s
        long = spans > SHORTEST_SPAN
        now = people.points_world[rows[long], -1]
        people.points_world[rows[long], -2] = now + (first.points[long] - now) / spans[long]
        people.seen[rows[long], -2] = True

    def _check_room(self, stamp_s: float, ids: Sequence[PersonId | None]) -> None:
        if len(self._identities) + len(ids) <= MAX_REMEMBERED_IDS:
            return
        last_seen_s = self._sightings.stamps_s[self._sightings.last_rows()]
        lost_s = [one.until_s for one in self._identities.replaced.values()]
        staying = (np.append(last_seen_s, lost_s) >= stamp_s - self._memory_s).sum()
        if staying + (self._identities.tracks(ids) == NEW).sum() > MAX_REMEMBERED_IDS:
            raise InputError(
                f"over {MAX_REMEMBERED_IDS:,} different ids within {self._memory_s:.1f} s, which "
                "is the limit. Does stamp_s advance, and does the tracker keep its ids?"
            )

    def _note_newest(self, step_s: float, ids: Sequence[Any]) -> None:
        if step_s > 0:
            self._newest_ids = ids
        elif step_s == 0:
            remembered = filter(self._identities.track_of.__contains__, self._newest_ids)
            self._newest_ids = list(dict.fromkeys([*remembered, *ids]))

    @staticmethod
    def _usable(ids: list[Any], points: Points, counts: Counts) -> tuple[list[Any], Points]:
        usable = np.abs(points) <= MAX_COORDINATE_M
        if usable.all():
            return ids, points
        non_finite = int((~np.isfinite(points)).sum())
        counts.dropped_non_finite += non_finite
        counts.dropped_impossible += int((~usable).sum()) - non_finite
        return list(compress(ids, usable)), points[usable]

    def _are_steady(self, tracks: Indices, stamp_s: float, points: Points) -> bool:
        """Whether each is a small step from its sighting before, or has none."""
        table = self._sightings
        if not len(table):
            return True
        before = table.rows_from(tracks, stamp_s) - 1
        near = np.abs(points - table.points.take(before, mode="clip")) <= self._plain_step_m
        if all(near.tolist()):
            return True
        is_first = table.stamps_at(before, tracks) == -np.inf
        return all((near | (is_first & (np.abs(points) <= MAX_COORDINATE_M))).tolist())

    def _identified(
        self, stamp_s: float, ids: list[Any], points: Points, steady: bool, is_newest: bool
    ) -> tuple[list[PersonId], Indices]:
        """Each row's id and track: its own, another's that it clearly continues, or a new one."""
        identities, repair = self._identities, self._tracking.repair_ids and is_newest
        if repair or None in ids:
            # While the known ids are steady, none of them has been swapped.
            rows = (identities.tracks(ids) == NEW).nonzero()[0] if steady else np.arange(len(ids))
            ids = identities.resolve(self._sightings, stamp_s, ids, points, rows, repair)
        new = [*filterfalse(identities.track_of.__contains__, ids)]
        # A lost id that is back, but not where its replacement was going, was never that person.
        back = [person for person in new if person in identities.replaced]
        self._sightings = identities.undo(back, self._sightings)
        for person in new:
            if person not in identities.track_of:
                identities.add(person)
        return ids, identities.tracks(ids)

    def _insert(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        table = self._sightings
        at = table.rows_from(tracks, stamp_s)
        same_stamp = table.seconds_to(at, tracks, stamp_s) == 0
        # The sightings before and after in time, then the one before those.
        around = np.array([at - 1, at + same_stamp, at - 2])
        apart_s = table.seconds_to(around, tracks, stamp_s)
        apart_m = np.abs(table.points.take(around[:2], mode="clip") - points)
        possible = (apart_m <= self._tracking.reach_m(apart_s[:2])).all(axis=0)
        crowded = ~same_stamp & (apart_s[2] < THINNING_SPAN_S)
        if len(replaced := (at - crowded)[possible & (same_stamp | crowded)]):
            table = table[np.delete(np.arange(len(table)), replaced)]
        self._accept(table, tracks[possible], stamp_s, points[possible])
        if not possible.all():
            self._reject(tracks[~possible], stamp_s, points[~possible])

    def _accept(self, table: Sightings, tracks: Indices, stamp_s: float, points: Points) -> None:
        self._sightings = table.merged(tracks, stamp_s, points)
        if self._outliers:
            for track in tracks.tolist():
                self._outliers.pop(track, None)

    def _reject(self, tracks: Indices, stamp_s: float, points: Points) -> None:
        """Drop impossible samples, unless enough in a row agree that the history was wrong."""
        restarts: list[tuple[int, float, complex]] = []
        for track, point in zip(tracks.tolist(), points.tolist(), strict=True):
            run = [sample for sample in self._outliers.pop(track, []) if sample[0] != stamp_s]
            if run and abs(point - run[-1][1]) > self._tracking.reach_m(abs(stamp_s - run[-1][0])):
                run = []
            run.append((stamp_s, point))
            if len(run) < RESTART_AFTER_SAMPLES:
                self._outliers[track] = run
                self.counts.dropped_impossible += 1
            else:
                restarts += [(track, *sample) for sample in run]
                self.counts.restarted_tracks += 1
        if restarts:
            tracks, stamps_s, points = map(np.array, zip(*restarts, strict=True))
            kept = self._sightings[~np.isin(self._sightings.tracks, tracks)]
            self._sightings = Sightings.of(
                np.append(kept.tracks, tracks),
                np.append(kept.stamps_s, stamps_s),
                np.append(kept.points, points),
            )

    def _drop_expired(self, now_s: float) -> None:
        self._forgot_s, from_s = now_s, now_s - self._memory_s
        self._sightings = table = self._sightings.since(from_s)
        self._identities.keep(table.tracks[table.last_rows()].tolist(), from_s)
        for track in self._outliers.keys() - self._identities.id_of.keys():
            del self._outliers[track]
