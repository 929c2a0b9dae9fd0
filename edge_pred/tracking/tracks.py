"""Every track's sightings and filter, and the rules for believing a sample."""

from itertools import compress, count

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, Tracking
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.tracking.health import Counts
from edge_pred.tracking.matching import States
from edge_pred.tracking.motion import GATE_SIGMAS, PASSED_NOISE_M, Motion, Prior
from edge_pred.tracking.outliers import LEAP_M, Outlier, Outliers, Verdict
from edge_pred.tracking.sightings import Sightings

# Three sightings within this time lose the middle one, which bounds memory at any input rate.
THINNING_SPAN_S = 0.015
SEED_OVER_S = 0.5
# Two people a metre apart who share an id look like this much noise. Between slow samples, so do
# real changes of course.
MAX_NOISE_M, MAX_NOISE_M_S = 0.35, 0.3


class Tracks:
    def __init__(self, tracking: Tracking, counts: Counts) -> None:
        self.sightings, self.motion, self.outliers = Sightings.empty(), Motion(), Outliers(tracking)
        self._tracking, self._counts = tracking, counts

    def append(self, tracks: Indices, stamp_s: float, points: Points, prior: Prior) -> None:
        """Samples that are within their gates, and well after all others."""
        points = self.motion.update(prior, stamp_s, points)
        self.sightings = self.sightings.merged(tracks, stamp_s, points)

    def insert(self, tracks: Indices, stamp_s: float, points: Points, prior: Prior) -> list[int]:
        """Any samples. Returns the tracks that seem to be several people."""
        noise_m = np.sqrt(prior.noise_m2)
        allowed_m = GATE_SIGMAS * np.sqrt(2) * np.maximum(noise_m - PASSED_NOISE_M, 0)
        possible, displaced = self._place(tracks, stamp_s, points, allowed_m)
        innovations_m = points - prior.points
        off_m, is_late = np.abs(innovations_m), prior.gaps_s <= 0
        inside = possible & (off_m <= prior.gates_m)
        # A gate widens while samples are held, and may take in one that agrees with them.
        inside &= np.abs(innovations_m - self._held_m(tracks, stamp_s - prior.gaps_s)) >= off_m
        # A late sample joins the history, but the filter has moved on.
        stored, kept, fresh = points.copy(), possible.copy(), inside & ~is_late
        stored[fresh] = self.motion.update(prior.rows(fresh), stamp_s, points[fresh])
        erratic = tracks[noise_m > MAX_NOISE_M + MAX_NOISE_M_S * np.abs(prior.gaps_s)].tolist()
        confirmed: dict[int, tuple[Verdict, list[Outlier]]] = {}
        if len(rows := (~inside).nonzero()[0]):
            self.motion.doubt(prior.rows(rows[off_m[rows] < LEAP_M]))
        for row, track in zip(rows.tolist(), tracks[rows].tolist(), strict=True):
            new = Outlier(stamp_s, complex(points[row]), complex(innovations_m[row]), kept[row])
            gap_s, speed_m_s = prior.gaps_s[row], abs(prior.velocities_m_s[row])
            if is_late[row]:
                self.outliers.note_leap(track, new, 0)
                self._counts.dropped_impossible += not new.is_possible
            else:
                verdict, run = self.outliers.judge(track, new, gap_s, speed_m_s, allowed_m[row])
                kept[row], stored[row] = verdict is Verdict.HOLD, prior.points[row]
                self._counts.held_outliers += verdict is Verdict.HOLD
                self._counts.dropped_impossible += verdict is Verdict.DROP
                if verdict not in (Verdict.HOLD, Verdict.DROP):
                    confirmed[track] = verdict, run
            if self.outliers.keeps_leaping(track, stamp_s):
                erratic.append(track)
        table = self.sightings
        if len(gone := displaced[kept & (displaced >= 0)]):
            table = table[np.delete(np.arange(len(table)), gone)]
        self.sightings = table.merged(tracks[kept], stamp_s, stored[kept])
        if confirmed:
            self._confirm(confirmed)
        return erratic

    def seed(self, tracks: Indices, from_s: Floats | float = -np.inf) -> None:
        """Start these tracks' filters again from their last sightings."""
        table = self.sightings
        last, seen_s = table.last_seen(tracks)
        first = table.rows_from(tracks, np.maximum(seen_s - SEED_OVER_S, from_s))
        rows, tracks = np.array([first, last])[:, seen_s > -np.inf], tracks[seen_s > -np.inf]
        self.motion.seed(tracks, table.stamps_at(rows, tracks), table.points[rows])

    def states(self, since_s: float) -> tuple[Indices, States, Floats, Floats]:
        """As the filter gives them, but at the last sighting, which may be one that is held."""
        tracks, states, noise_m, spread_m_s = self.motion.states(since_s)
        _, seen_s = self.sightings.last_seen(tracks)
        return tracks, States(seen_s, states.at(seen_s), states.velocities_m_s), noise_m, spread_m_s

    def release(self, tracks: Indices) -> None:
        """Believe the samples that these tracks hold, since what judged them was another's past."""
        ends = zip(tracks.tolist(), self.sightings.last_seen(tracks)[1].tolist(), strict=True)
        runs = {track: run for track, end_s in ends if (run := self.outliers.release(track, end_s))}
        if runs:
            self._confirm({track: (Verdict.TURN, run) for track, run in runs.items()})

    def doubts_m(self, tracks: Indices, seen_s: Floats) -> Floats:
        """How far off each track's last sample was, if it is being held."""
        return np.abs(self._held_m(tracks, seen_s - STAMP_TOLERANCE_S))

    def forget(self, rows_before_s: float, tracks_before_s: float) -> list[int]:
        """Returns the tracks that are left."""
        self.sightings = table = self.sightings.since(rows_before_s, tracks_before_s)
        tracks = table.tracks[table.last_rows()]
        self.motion.keep(tracks)
        self.outliers.keep(set(left := tracks.tolist()), rows_before_s)
        return left

    def _held_m(self, tracks: Indices, after_s: Floats) -> Points:
        """The innovation of each track's sample that is held from after its time, or 0."""
        innovations_m = np.zeros(len(tracks), np.complex128)
        # Most that are remembered have since been followed by a believed sample.
        earliest_s = float(after_s.min(initial=np.inf)) if self.outliers.held else np.inf
        held = {track: one for track, one in self.outliers.held.items() if one.stamp_s > earliest_s}
        if held:
            for row in compress(count(), map(held.__contains__, tracks.tolist())):
                if (one := held[tracks[row]]).stamp_s > after_s[row]:
                    innovations_m[row] = one.innovation_m
        return innovations_m

    def _place(
        self, tracks: Indices, stamp_s: float, points: Points, allowed_m: Floats
    ) -> tuple[Mask, Indices]:
        """Whether each sample is within the speed limit, and the row that it replaces, or -1."""
        table = self.sightings
        if not len(table):
            return np.ones(len(tracks), bool), np.full(len(tracks), -1)
        at = table.rows_from(tracks, stamp_s)
        same_stamp = table.seconds_to(at, tracks, stamp_s) == 0
        # The sightings before and after in time, then the one before those.
        around = np.array([at - 1, at + same_stamp, at - 2])
        apart_s = table.seconds_to(around, tracks, stamp_s)
        apart_m = np.abs(table.points.take(around[:2], mode="clip") - points)
        before, after = apart_m <= self._tracking.reach_m(apart_s[:2]) + allowed_m
        crowded = ~same_stamp & (apart_s[2] < THINNING_SPAN_S)
        return before & after, np.where(same_stamp | crowded, at - crowded, -1)

    def _confirm(self, confirmed: dict[int, tuple[Verdict, list[Outlier]]]) -> None:
        """Put the outliers that were right after all in the place of what stood in for them."""
        table, samples, from_s = self.sightings, [], []
        kept, points = np.ones(len(table), bool), table.points.copy()
        for track, (verdict, run) in confirmed.items():
            own = slice(*table.tracks.searchsorted([track, track + 1]))
            kept[own] = (table.stamps_s[own] < run[0].stamp_s) & (verdict is not Verdict.RESTART)
            samples += [(track, one.stamp_s, one.point) for one in run]
            if verdict is Verdict.SHIFT:
                points[own] += run[0].innovation_m
            self._counts.restarted_tracks += verdict is Verdict.RESTART
            turned_s = table.stamps_s[own][kept[own]].max(initial=-np.inf)
            from_s.append(turned_s if verdict is Verdict.TURN else -np.inf)
        columns = zip(
            (table.tracks, table.stamps_s, points), zip(*samples, strict=True), strict=True
        )
        self.sightings = Sightings.of(*(np.append(old[kept], new) for old, new in columns))
        self.seed(np.array([*confirmed]), np.array(from_s))
