"""Which id owns which track: association where there is no id, and re-identification."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_pred.core.settings import EPSILON, STAMP_TOLERANCE_S
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Indices, Mask, PersonId, Points
from edge_pred.tracking.cadence import Cadence
from edge_pred.tracking.continuity import MAX_LATE_S
from edge_pred.tracking.health import Counts
from edge_pred.tracking.matching import Gate, States, kd_tree, match
from edge_pred.tracking.motion import GATE_SIGMAS, PASSED_NOISE_M
from edge_pred.tracking.sightings import Sightings
from edge_pred.tracking.tracks import Tracks

NEW = 2**36  # No track is ever numbered so high.
LOST_FOR_S = 1.0
# The gate is the detector's noise, plus the way that a person's velocity may have gone wrong.
GATE_M, SCATTER_SIGMAS, LEAST_GROWTH_M_S = 0.5, 4.0, 1.0
# Someone of unknown speed may be a cyclist. Once missed, they are sought as a walker.
MOST_GROWTH_M_S, MISSED_GROWTH_M_S = 10.0, 2.5
# To overrule the tracker's ids, a match must be this close, and this many times closer than any
# rival. Nobody is told apart from a rival who is closer than a tracker's noise.
CLEAR_M, CLEAR_M_S, CLEAR_MARGIN, NOISE_M = 0.3 + EPSILON, 0.4, 2.5 + EPSILON, 0.04 + EPSILON
# An id that stays this close to where it was expected has not moved to another person.
SWAP_FROM_M = 0.25 + EPSILON
# For this long a re-identification is tentative: the new id must move as the lost one did.
TENTATIVE_S, TENTATIVE_M, TENTATIVE_M_S = 0.6 + STAMP_TOLERANCE_S, 0.2 + EPSILON, 1.0


class AutoId(str):
    """The name of a track whose detections have no id."""


@dataclass
class Reidentification:
    """A track's change of id, remembered so that it can be undone."""

    track: int
    until_s: float  # the lost id's last sighting
    since_s: float  # the new id's first
    point: complex  # where that was
    velocity_m_s: complex  # the lost id's

    def is_refuted_by(self, stamp_s: float, point: complex) -> bool:
        elapsed_s = stamp_s - self.since_s
        off_m = abs(point - self.point - self.velocity_m_s * elapsed_s)
        strayed = elapsed_s < TENTATIVE_S and off_m > TENTATIVE_M + TENTATIVE_M_S * abs(elapsed_s)
        return strayed or stamp_s <= self.until_s


class Identities:
    def __init__(self, counts: Counts) -> None:
        self.id_of: dict[int, PersonId] = {}
        self.track_of: dict[PersonId, int] = {}
        self.replaced: dict[PersonId, Reidentification] = {}  # by the lost id
        self._counts = counts
        self._new_tracks, self._new_names = itertools.count(), itertools.count(1)

    def __len__(self) -> int:
        return len(self.track_of) + len(self.replaced)

    def tracks(self, ids: Sequence[PersonId | None]) -> Indices:
        """NEW for an id that has none."""
        found = map(self.track_of.get, ids, itertools.repeat(NEW))  # type: ignore[arg-type]
        return np.fromiter(found, np.int64, len(ids))

    def add(self, person: PersonId) -> int:
        self._name(track := next(self._new_tracks), person)
        return track

    def keep(self, tracks: list[int], from_s: float) -> None:
        """Forget all but these tracks, and the lost ids that have no sighting left to get back."""
        if len(tracks) != len(self.id_of):
            self.id_of = {track: self.id_of[track] for track in tracks}
            self.track_of = {person: track for track, person in self.id_of.items()}
        self.replaced = {
            lost: one
            for lost, one in self.replaced.items()
            if one.until_s >= from_s and one.track in self.id_of
        }

    def refuted(self, stamp_s: float, ids: Sequence[PersonId | None], at: Points) -> list[PersonId]:
        """The lost ids whose replacements are seen beside them, or move like strangers."""
        seen = dict(zip(ids, at.tolist(), strict=True))
        return [
            lost
            for lost, one in self.replaced.items()
            if (new := self.id_of[one.track]) in seen
            and (lost in seen or one.is_refuted_by(stamp_s, seen[new]))
        ]

    def undo(self, lost_ids: list[PersonId], store: Tracks) -> None:
        """Give each lost id its own sightings back, as a new track."""
        if not lost_ids:
            return
        self._counts.undone_inheritances += len(lost_ids)
        store.release(np.array([self.replaced[lost].track for lost in lost_ids]))
        table = store.sightings
        tracks = table.tracks.copy()
        parts: dict[int, list[tuple[float, int]]] = {}
        # Oldest first, so that of several ids that held one track each gets its own part.
        for lost in sorted(lost_ids, key=lambda lost: self.replaced[lost].until_s):
            one, track = self.replaced.pop(lost), self.add(lost)
            rows = slice(*table.tracks.searchsorted([one.track, one.track + 1]))
            own = tracks[rows]
            own[(own == one.track) & (table.stamps_s[rows] <= one.until_s)] = track
            parts.setdefault(one.track, []).append((one.until_s, track))
        for one in self.replaced.values():
            later = (track for until_s, track in parts.get(one.track, []) if one.until_s < until_s)
            one.track = next(later, one.track)
        store.sightings = Sightings.of(tracks, table.stamps_s, table.points)
        new = np.sort(self.tracks(lost_ids))
        store.motion.add(new, 0, np.zeros(len(new), np.complex128))
        store.seed(np.append(new, [*parts]))
        # A restart may have left an id no sightings to get back.
        self.keep(store.forget(-np.inf, -np.inf), -np.inf)

    def resolve(
        self,
        store: Tracks,
        cadence: Cadence,
        stamp_s: float,
        given: list[Any],
        points: Points,
        rows: Indices,
        repair: bool,
    ) -> list[PersonId]:
        """Name the detections that have no id, and give `rows` the tracks they clearly continue."""
        lost_for_s = cadence.stretched_s(LOST_FOR_S)
        since_s = stamp_s - lost_for_s - STAMP_TOLERANCE_S
        known, states, noise_m, deviations_m_s = store.states(since_s)
        was_missed = stamp_s - states.stamps_s > 1.5 * (cadence.period_s or lost_for_s)
        most_m_s = np.where(was_missed, MISSED_GROWTH_M_S, MOST_GROWTH_M_S)
        growth_m_s = np.clip(GATE_SIGMAS * deviations_m_s, LEAST_GROWTH_M_S, most_m_s)
        # Noise would start a second track for one person, and then feed both for ever.
        scatter_m = SCATTER_SIGMAS * np.maximum(noise_m - PASSED_NOISE_M, 0)
        handicap_m = scatter_m * (states.stamps_s < states.stamps_s.max(initial=-np.inf))
        gate = Gate(GATE_M + scatter_m, growth_m_s, (-MAX_LATE_S, lost_for_s), handicap_m)
        chosen, matched = match(states, stamp_s, points[rows], gate)
        rows, ids = rows[chosen], given
        if None in given:
            nearest = dict(zip(rows.tolist(), known[matched].tolist(), strict=True))
            ids = [
                self._auto_id(nearest.get(row, NEW)) if person is None else person
                for row, person in enumerate(given)
            ]
        if repair and len(rows) and (other := known[matched] != self.tracks(ids)[rows]).any():
            rows, matched = rows[other], matched[other]
            clear = _is_clear(states, stamp_s, points, rows, matched)
            claims = dict(sorted(zip(rows[clear].tolist(), matched[clear].tolist(), strict=True)))
            self._repair(claims, known.tolist(), states, stamp_s, ids, points)
        return ids

    def _auto_id(self, track: int) -> PersonId:
        name = self.id_of.get(track)
        return name if isinstance(name, AutoId) else AutoId(f"auto-{next(self._new_names)}")

    def _repair(
        self,
        claims: dict[int, int],
        known: list[int],
        states: States,
        stamp_s: float,
        ids: list[PersonId],
        points: Points,
    ) -> None:
        """`claims` pairs rows of the detections with rows of `known`, which are others' tracks."""
        wanted = {ids[row]: known[state] for row, state in claims.items()}
        state_of = {track: state for state, track in enumerate(known)}
        present, held, owned = set(ids), dict(self.id_of), dict(self.track_of)
        expected = states.at(stamp_s)
        for row, state in claims.items():
            person, track = ids[row], known[state]
            own, holder = owned.get(person, NEW), held[track]
            if own == NEW and holder not in present:
                until_s, velocity_m_s = states.stamps_s[state], states.velocities_m_s[state]
                self.replaced[holder] = Reidentification(
                    track, float(until_s), stamp_s, complex(points[row]), complex(velocity_m_s)
                )
                self.replaced.pop(person, None)
                del self.track_of[holder]
                self._name(track, person)
                self._counts.inherited_tracks += 1
            elif (
                own in state_of
                and states.stamps_s[state_of[own]] < stamp_s
                and abs(points[row] - expected[state_of[own]]) > SWAP_FROM_M
                and (holder not in present or wanted.get(holder) == own)
                and self.track_of[person] == own
            ):
                self._name(track, person)
                self._name(own, holder)
                self._counts.repaired_swaps += 1

    def _name(self, track: int, person: PersonId) -> None:
        self.id_of[track], self.track_of[person] = person, track


def _is_clear(
    states: States, stamp_s: float, points: Points, rows: Indices, matched: Indices
) -> Mask:
    """Whether each pair is close, while nobody else is close to either."""
    expected, hidden_s = states.at(stamp_s), stamp_s - states.stamps_s[matched]
    off_m = np.abs(points[rows] - expected[matched])
    rival_m = np.minimum(
        kd_tree(expected).query(as_xy(points[rows]), 2)[0][:, 1],
        kd_tree(points).query(as_xy(expected[matched]), 2)[0][:, 1],
    )
    # The longer someone was hidden, the less a close match among rivals proves.
    unrivalled = CLEAR_MARGIN * np.maximum(off_m, NOISE_M + CLEAR_M_S * hidden_s) < rival_m
    return unrivalled & (hidden_s > 0) & (off_m < CLEAR_M + CLEAR_M_S * hidden_s)
