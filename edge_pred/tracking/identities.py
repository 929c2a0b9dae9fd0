"""Which of the tracker's ids owns which track, when ids break and swap."""

from dataclasses import dataclass

import numpy as np

from edge_pred.core.types import Indices, PersonId, Points
from edge_pred.tracking.old_matching import clear_matches, expected_at
from edge_pred.tracking.sightings import Sightings

NEW = -1
# An id that stays this close to where it was expected has not moved to another person.
SWAP_FROM_M = 0.2503
# For this long an heir must move as the lost person did, within these bounds.
PROBATION_S, PROBATION_M, PROBATION_M_S = 0.6013, 0.2003, 1.0


@dataclass
class Handover:
    """A track's change of owner, remembered so that it can be undone."""

    track: int
    until_s: float  # the lost id's last sighting
    since_s: float  # the heir's first
    point: complex  # where that was
    velocity_m_s: complex  # the lost id's

    def is_refuted_by(self, stamp_s: float, point: complex) -> bool:
        elapsed_s = stamp_s - self.since_s
        off_m = abs(point - self.point - self.velocity_m_s * elapsed_s)
        strayed = elapsed_s < PROBATION_S and off_m > PROBATION_M + PROBATION_M_S * abs(elapsed_s)
        return strayed or stamp_s <= self.until_s


class Roster:
    def __init__(self) -> None:
        self.id_of: dict[int, PersonId] = {}
        self.track_of: dict[PersonId, int] = {}
        self.handovers: dict[PersonId, Handover] = {}  # by the lost id
        self._next_track = 0

    def __len__(self) -> int:
        return len(self.track_of) + len(self.handovers)

    def tracks(self, ids: list[PersonId]) -> Indices:
        """NEW for an id that has none."""
        return np.array([self.track_of.get(person, NEW) for person in ids], np.int64)

    def enrol(self, person: PersonId) -> int:
        self._name(self._next_track, person)
        self._next_track += 1
        return self._next_track - 1

    def keep(self, tracks: list[int], from_s: float) -> None:
        """Forget all but these tracks, and the lost ids that have no sighting left to get back."""
        if len(tracks) != len(self.id_of):
            self.id_of = {track: self.id_of[track] for track in tracks}
            self.track_of = {person: track for track, person in self.id_of.items()}
        self.handovers = {
            lost: one
            for lost, one in self.handovers.items()
            if one.until_s >= from_s and one.track in self.id_of
        }

    def refuted(self, stamp_s: float, ids: list[PersonId], points: Points) -> list[PersonId]:
        """The lost ids whose heirs are seen beside them, or otherwise turn out to be strangers."""
        seen = dict(zip(ids, points.tolist(), strict=True))
        return [
            lost
            for lost, one in self.handovers.items()
            if (heir := self.id_of[one.track]) in seen
            and (lost in seen or one.is_refuted_by(stamp_s, seen[heir]))
        ]

    def undo(self, lost_ids: list[PersonId], table: Sightings) -> Sightings:
        """Give each lost id its own sightings back, as a new track."""
        tracks = table.tracks
        parts: dict[int, list[tuple[float, int]]] = {}
        # Oldest first, so that of several ids that held one track each gets its own part.
        for lost in sorted(lost_ids, key=lambda lost: self.handovers[lost].until_s):
            one, track = self.handovers.pop(lost), self.enrol(lost)
            ends = [one.track - 0.5, complex(one.track, one.until_s)]
            own = tracks[slice(*table.keys.searchsorted(ends, side="right"))]
            own[own == one.track] = track
            parts.setdefault(one.track, []).append((one.until_s, track))
        for one in self.handovers.values():
            later = (track for until_s, track in parts.get(one.track, []) if one.until_s < until_s)
            one.track = next(later, one.track)
        return Sightings.of(tracks, table.stamps_s, table.points)

    def repair(
        self, table: Sightings, stamp_s: float, ids: list[PersonId], points: Points
    ) -> tuple[int, int]:
        """Give ids the tracks that they clearly continue. Counts those inherited and swapped."""
        tracks, expected = self.tracks(ids), expected_at(table, stamp_s)
        rows, matched = clear_matches(expected, stamp_s, points)
        other = expected.tracks[matched] != tracks[rows]
        if not other.any():
            return 0, 0
        claims = dict(zip(rows[other].tolist(), matched[other].tolist(), strict=True))
        wanted = {ids[row]: int(expected.tracks[match]) for row, match in claims.items()}
        own_row = {track: row for row, track in enumerate(expected.tracks.tolist())}
        present, held = set(ids), dict(self.id_of)

        inherited = swapped = 0
        for row, match in claims.items():
            person, own, track = ids[row], int(tracks[row]), wanted[ids[row]]
            holder = held[track]
            if own == NEW and holder not in present:
                until_s, velocity_m_s = expected.last_seen_s[match], expected.velocities_m_s[match]
                self.handovers[holder] = Handover(
                    track, float(until_s), stamp_s, complex(points[row]), complex(velocity_m_s)
                )
                self.handovers.pop(person, None)
                del self.track_of[holder]
                self._name(track, person)
                inherited += 1
            elif (
                own in own_row
                and expected.last_seen_s[own_row[own]] < stamp_s
                and abs(points[row] - expected.points[own_row[own]]) > SWAP_FROM_M
                and (holder not in present or wanted.get(holder) == own)
                and self.track_of[person] == own
            ):
                self._name(track, person)
                self._name(own, holder)
                swapped += 1
        return inherited, swapped

    def _name(self, track: int, person: PersonId) -> None:
        self.id_of[track], self.track_of[person] = person, track
