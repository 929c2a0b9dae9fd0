"""The tracker: it decides once what each track is, and the rest of the tick reads that."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.kernels import kernel_array
from edge_pred.core.settings import MAX_REMEMBERED_IDS, STAMP_TOLERANCE_S, Sampling, Tracking
from edge_pred.core.transforms import Pose
from edge_pred.core.types import Floats1, Floats2, Indices1, PersonId, Points1, Points2
from edge_pred.tracking.association import LOST_FOR_S, associate
from edge_pred.tracking.bodies import bodies_of
from edge_pred.tracking.continuity import MAX_LATE_S, Continuity
from edge_pred.tracking.events import Events
from edge_pred.tracking.expiry import expire
from edge_pred.tracking.gating import add_samples
from edge_pred.tracking.health import Counts, Health
from edge_pred.tracking.id_codes import IdCodes
from edge_pred.tracking.notes import note_details
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.people import People, histories
from edge_pred.tracking.reasons import Cause, Reason
from edge_pred.tracking.resample import everyone_at, first_seen_s, resample
from edge_pred.tracking.robot_trail import RobotTrail
from edge_pred.tracking.table import COUNTS, FREE_ID, NONE, Table, empty_table, repacked, with_rows
from edge_pred.tracking.told_velocities import back_filled, first_belief, objection
from edge_pred.tracking.units import TOO_SMALL, Heading, check_positions, is_usable

EXPIRE_EVERY_S = 0.5
# A tracker at 1 Hz that misses someone once still shows how they move.
BRIDGED_S = 2.2
NO_ROWS: Indices1 = np.zeros(0, np.int64)
NO_BODIES = (None,) * 4


class Tracker:
    def __init__(self, sampling: Sampling, tracking: Tracking, warns: bool = False) -> None:
        """One that only judges a recording leaves its warnings unsaid."""
        self.health = Health(sampling.max_gap_s, warns)
        # Samples reach back at least this far: a whole history, before a late observation.
        self.kept_s = MAX_LATE_S + sampling.history_s
        self._sampling, self._tracking = sampling, tracking
        self._bridged_s = max(sampling.max_gap_s, BRIDGED_S)
        self._table, self._codes, self._heading = empty_table(), IdCodes(), Heading()
        self.dropped = 0  # samples, as in `counts`
        self._was_reset = self._has_details = self._believes_velocities = False
        self._belief = first_belief()
        self.newest_points: Points1 = np.zeros(0, np.complex128)  # of the last observation
        self._forget()

    def update(self, measurements: Measurements) -> Events:
        stamp_s, given, _, pose, _, _, details = measurements
        old_pose = self.continuity.robot_pose
        if broken_by := self.continuity.broken_by(stamp_s, pose):
            self.restart(broken_by)
        if len(self._codes.code_of) + len(given) > MAX_REMEMBERED_IDS:
            self._check_room(stamp_s, given)
        step_s = stamp_s - self.continuity.newest_stamp_s
        self.continuity.advance(stamp_s, pose)
        if pose and self._sampling.robots:
            self._robot.add(stamp_s, pose)

        ids, points, as_given, own_flaw, flaw = self._usable(measurements)
        ids, codes = self._associated(ids, points, stamp_s, is_newest=step_s >= 0)
        speed_m_s, has_ids = self._tracking.max_speed_m_s, None not in given
        dropped, has_impossible, shared, are_most_troubled, are_all_new, is_frozen = add_samples(
            self._table, codes, points, as_given, stamp_s, speed_m_s, has_ids
        )
        self.dropped, self.newest_points = self.dropped + dropped, points
        if details is not None:
            self._note(codes, details, measurements.points_world, stamp_s)
        # Someone whose position was unusable keeps their place in the order of the ids.
        listed = codes if len(ids) == len(given) or not has_ids else self._codes.known(given)
        if step_s > 0:
            self._newest = listed
        elif step_s == 0:
            self._newest = np.array([*dict.fromkeys([*self._newest, *listed])], np.int64)

        if has_impossible:
            own_flaw = Reason(Cause.IMPOSSIBLE_SPEEDS)
        elif are_all_new:
            flaw = Reason(Cause.NEVER_LINKED)
        own_fault = None if shared == NONE else Reason(Cause.SHARED_ID, self._codes.ids[shared])
        fault = self._heading.fault(pose) if pose else None
        if is_frozen:
            fault = Reason(Cause.FROZEN)
        elif are_most_troubled:
            # That is more likely a wrong unit or pose, which misplaces the rest too.
            flaw, fault = own_flaw if has_impossible else flaw, fault or own_fault
        self.health.observed(stamp_s, flaw, fault, own_flaw, own_fault)
        if stamp_s - self._expired_s >= EXPIRE_EVERY_S - STAMP_TOLERANCE_S:
            self._expire(stamp_s)

        was_reset, self._was_reset = self._was_reset, False
        jump = (old_pose, pose) if old_pose and pose and broken_by is Cause.POSE_JUMPED else None
        here = self.continuity.robot_pose or (_pose_at(points[-1]) if len(points) else None)
        return Events(ids, was_reset, jump, self.health.is_sound, here)

    def people(self, now_s: float) -> People:
        """Everyone seen within `keep_s`: the newest observation's ids first, then the hidden."""
        self.health.cadence.asked(now_s)
        since_s, sampling = now_s - self.keep_s - STAMP_TOLERANCE_S, self._sampling
        codes, *arrays = histories(
            self._table,
            self._newest,
            since_s,
            sampling.history_steps,
            sampling.period_s,
            self._bridged_s,
        )
        has_robot = self._robot.newest_s >= self.newest_stamp_s - MAX_LATE_S > -math.inf
        ids = [*map(self._codes.ids.__getitem__, codes.tolist())]
        robot = self._robot.history if has_robot else None
        return People._make((ids, *arrays, robot, *self._bodies(arrays[-2])))

    def with_velocities(self, people: People) -> tuple[People, Floats1 | None]:
        """Newcomers get a past that fits the tracker's velocity, and new courses and doubts.

        Also each such velocity's error on an axis, with 0 for everyone else; None if there is none.
        """
        if not self._believes_velocities:
            return people, None
        points, seen, velocities_m_s, errors_m_s, has_any = back_filled(
            self._table,
            self._belief,
            people.tracks,
            people.points_world,
            people.seen,
            people.courses,
            people.doubts_m,
            self._sampling.period_s,
            self._tracking.max_speed_m_s,
        )
        if not has_any:
            return people, None
        filled = people._replace(points_world=points, seen=seen, velocities_m_s=velocities_m_s)
        return filled, errors_m_s

    def restart(self, cause: Cause) -> None:
        """Forget everyone, since time has gone back or the pose has jumped."""
        by_pose = cause is Cause.POSE_JUMPED
        self._table.state["resets_by_pose" if by_pose else "resets_by_time"] += 1
        self.health.restart(Reason(cause), same_clock=by_pose)
        self._was_reset = True
        self._forget()

    def resample(self, tracks: Indices1, stamps_s: Floats2, max_gap_s: float) -> Points2:
        """(N,) tracks at (N, steps) times. It is NaN where unseen, and for a track that is gone."""
        tracks, stamps_s = kernel_array(tracks, np.int64), kernel_array(stamps_s, np.float64)
        return resample(self._table, tracks, stamps_s, max_gap_s)

    def first_seen_s(self, tracks: Indices1) -> Floats1:
        """The oldest sample that each track still has, or inf if it is gone."""
        return first_seen_s(self._table, kernel_array(tracks, np.int64))

    def everyone_at(
        self, stamp_s: float, max_gap_s: float, earlier: Indices1
    ) -> tuple[Indices1, Points1, Indices1]:
        """All tracks, rising; their places, or NaN; and their rows among `earlier`, or -1."""
        return everyone_at(self._table, stamp_s, max_gap_s, earlier)

    def tracks(self, ids: Sequence[PersonId]) -> Indices1:
        """The number of the track that each id has now, or -1."""
        codes = np.array([self._codes.code_of.get(person, NONE) for person in ids], np.int64)
        rows = np.append(self._table.ids["track"], NONE)[codes]
        return np.append(self._table.tracks["number"], NONE)[rows]

    @property
    def newest_stamp_s(self) -> float:
        return self.continuity.newest_stamp_s

    @property
    def counts(self) -> Counts:
        return Counts(*self._table.state.item()[-len(COUNTS) :])

    @property
    def velocity_warning(self) -> str:
        return objection(self._belief)

    @property
    def table(self) -> Table:
        """For kernels that only read it. An update may replace it."""
        return self._table

    @property
    def keep_s(self) -> float:
        return self.health.cadence.stretched_s(self._tracking.keep_s)

    @property
    def _memory_s(self) -> float:
        return max(self.keep_s, MAX_LATE_S + self._bridged_s) + 2 * STAMP_TOLERANCE_S

    def _forget(self) -> None:
        self.continuity = Continuity(self._tracking)
        self._table, self._robot = empty_table(self._table.state), RobotTrail(self._sampling)
        self._codes.clear()
        self._expired_s, self._newest, self._spare_rows = -math.inf, NO_ROWS, 0

    def _note(self, codes: Indices1, details: Floats2, points: Points1, stamp_s: float) -> None:
        if len(codes) < len(details):
            details = details[[*map(is_usable, points.tolist())]]
        has_velocity, is_lost = note_details(self._table, self._belief, codes, details, stamp_s)
        if is_lost:
            self.health.ignores(self.velocity_warning)
        self._believes_velocities = (self._believes_velocities or has_velocity) and not is_lost
        self._has_details = True

    def _bodies(self, tracks: Any) -> tuple[Any, ...]:
        """`People`'s last fields."""
        if not self._has_details:
            return NO_BODIES
        *boxes, kinds, has_size, has_thing = bodies_of(self._table, tracks)
        return (*boxes, kinds) if has_size else (*NO_BODIES[1:], kinds if has_thing else None)

    def _usable(
        self, measurements: Measurements
    ) -> tuple[Sequence[Any], Points1, Points1, Reason | None, Reason | None]:
        """The rows within range, in both frames. Then the flaw of the other rows, and of these."""
        _, ids, points, pose, unusable, as_given, _ = measurements
        points = kernel_array(points, np.complex128)
        as_given = points if as_given is None else as_given
        robot = complex(*pose[:2]) if pose else math.nan
        non_finite, too_far, huddle = check_positions(points, robot)
        own_flaw = Reason(Cause.BAD_POSITIONS) if unusable or non_finite else None
        if non_finite or too_far:
            self._table.state["dropped_non_finite"] += non_finite
            self._table.state["dropped_impossible"] += too_far
            self.dropped += non_finite + too_far
            own_flaw = Reason(Cause.IMPOSSIBLE_SPEEDS) if too_far else own_flaw
            usable = [*map(is_usable, points.tolist())]
            ids, points, as_given = [*compress(ids, usable)], points[usable], as_given[usable]
            huddle = check_positions(points, robot)[2]
        return ids, points, as_given, own_flaw, TOO_SMALL[huddle]

    def _associated(
        self, ids: Sequence[Any], points: Points1, stamp_s: float, is_newest: bool
    ) -> tuple[Sequence[PersonId], Indices1]:
        """The ids, with a name for each that had none, and their codes. Each now has a track."""
        names, cadence = self._codes, self.health.cadence
        new_codes, unnamed = names.codes(ids)
        codes = np.array(new_codes, np.int64)
        if len(ids) > self._spare_rows or len(names.ids) > len(self._table.ids):
            self._table = with_rows(self._table, len(names.ids), len(ids))
        have_room, self._spare_rows = associate(
            self._table,
            codes,
            np.array(unnamed) if unnamed else NO_ROWS,
            points,
            stamp_s,
            self._tracking.repair_ids and is_newest,
            cadence.stretched_s(LOST_FOR_S),
            cadence.period_s,
        )
        if not have_room:
            self._table = repacked(self._table, len(ids))
        if not unnamed:
            return ids, codes
        final = codes.tolist()
        self._release([new_codes[row] for row in unnamed if final[row] != new_codes[row]])
        for row in unnamed:
            if final[row] == new_codes[row]:
                names.name_auto(final[row])
        return [names.ids[code] for code in final], codes

    def _check_room(self, stamp_s: float, ids: Sequence[PersonId | None]) -> None:
        table, state = self._table, self._table.state[0]
        tracks, lost = table.tracks[: state.tracks], table.lost[: state.lost]
        seen_s = table.stamps_s[tracks["end"][tracks["end"] > tracks["first"]] - 1]
        seen_s = np.append(seen_s, lost["until_s"][lost["code"] != NONE])
        staying = (seen_s >= stamp_s - self._memory_s).sum()
        if staying + (self.tracks(ids) == NONE).sum() > MAX_REMEMBERED_IDS:  # type: ignore[arg-type]
            raise InputError(
                f"over {MAX_REMEMBERED_IDS:,} different ids within {self._memory_s:.1f} s, which "
                "is the limit. Does stamp_s advance, and does the tracker keep its ids?"
            )

    def _expire(self, now_s: float) -> None:
        needed_s = max(self.keep_s + self._sampling.history_s, self.kept_s) + 2 * STAMP_TOLERANCE_S
        self._expired_s, from_s = now_s, now_s - needed_s
        needed = expire(self._table, from_s, min(from_s, now_s - self._memory_s))
        if len(needed) < len(self._codes.code_of):
            self._release([*set(self._codes.code_of.values()).difference(needed.tolist())])
        self._table = repacked(self._table, len(self._newest))

    def _release(self, codes: list[int]) -> None:
        self._codes.release(codes)
        self._table.ids[codes] = FREE_ID


def _pose_at(point: complex) -> Pose:
    return Pose(float(point.real), float(point.imag), 0.0)
