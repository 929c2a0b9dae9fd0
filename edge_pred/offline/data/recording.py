"""A recording: what every reader returns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from edge_pred.artifacts.terms import Terms
from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M, MAX_STAMP_S
from edge_pred.core.transforms import Pose, as_points, as_xy, robot_from_world, world_from_robot
from edge_pred.core.types import Floats, Indices, Mask, PersonId, Points
from edge_pred.offline.data.intake_log import IntakeLog, NobodyError
from edge_pred.offline.data.sightings import Sightings, unbroken_pieces
from edge_pred.offline.data.timeline import Timeline
from edge_pred.tracking.details import as_arguments
from edge_pred.tracking.observation import DetailedObservation, Measurements, Observation

SPEED_OVER_S = 0.4
BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Recording:
    """One row a sighting, sorted by stamp and then by id."""

    name: str
    ids: Sequence[PersonId]  # by track number
    stamps_s: Floats  # (rows,)
    tracks: Indices  # (rows,), into `ids`
    xy: Floats  # (rows, 2), metres; robot frame if there are poses, else a fixed frame
    robot_poses: Floats | None = None  # (rows, 3): x, y, yaw in the odometry frame
    frame: str | None = None  # the name of that fixed frame, which only a bag states
    states_metres: bool = False  # whether its file gives the unit of x and y
    assumed: str = ""  # what the file left open, for the user to check
    logged: Timeline | None = None  # of the whole run, where a bag holds more than sightings
    terms: Terms | None = None  # that a model takes on by learning from it; None if unknown
    details: Floats | None = None  # (rows, columns) of `tracking.details`, in the fixed frame
    intake: IntakeLog | None = None  # of a bag
    robot_at_origin: bool = False  # whether xy is relative to a robot whose motion is not given

    @classmethod
    def from_rows(
        cls,
        name: str,
        stamps_s: Floats,
        ids: Sequence[PersonId],
        xy: Floats,
        robot_poses: Floats | None = None,
        details: Floats | None = None,
    ) -> "Recording":
        """Sort and check rows, so that their order in a file never changes a result."""
        if not len(ids):
            raise NobodyError(f"{name} holds no pedestrians")
        if not np.abs(stamps_s).max() <= MAX_STAMP_S:
            raise InputError(
                f"{name} has the time {np.abs(stamps_s).max():g}, too large for seconds. "
                "Is it in ms or ns? Name the column's unit, as in `time (ns)`."
            )
        plain = {one: whole_number(one) if isinstance(one, str) else one for one in set(ids)}
        # Shorter first puts numbers in numerical order.
        labels = sorted(set(plain.values()), key=lambda label: (len(str(label)), str(label)))
        number = {label: track for track, label in enumerate(labels)}
        track_of = {label: number[name] for label, name in plain.items()}
        tracks = np.fromiter(map(track_of.__getitem__, ids), np.int64, len(ids))
        unsorted = cls(name, labels, stamps_s, tracks, xy, robot_poses, details=details)
        return unsorted[np.lexsort((tracks, stamps_s))]._without_repeats()

    def __len__(self) -> int:
        return len(self.stamps_s)

    def __getitem__(self, rows: Mask | Indices | slice) -> "Recording":
        return replace(
            self,
            stamps_s=self.stamps_s[rows],
            tracks=self.tracks[rows],
            xy=self.xy[rows],
            robot_poses=None if self.robot_poses is None else self.robot_poses[rows],
            details=None if self.details is None else self.details[rows],
        )

    def _without_repeats(self) -> "Recording":
        same_stamp = np.diff(self.stamps_s) == 0
        if self.robot_poses is not None:
            moved = (np.abs(np.diff(self.robot_poses, axis=0)) > 1e-6).any(axis=1)
            for row in np.flatnonzero(same_stamp & moved)[:1]:
                raise InputError(
                    f"{self.name} gives two robot poses for the time {self.stamps_s[row]:.15g} s. "
                    "If those columns are the people's, rename them."
                )
        repeats = np.flatnonzero(same_stamp & (np.diff(self.tracks) == 0))
        agree = np.isclose(self.xy[repeats], self.xy[repeats + 1], 0, 0, equal_nan=True).all(axis=1)
        for row in repeats[~agree][:1]:
            raise InputError(
                f"{self.name} repeats id {self.ids[self.tracks[row]]!r} at "
                f"{self.stamps_s[row]:.15g} s with another position. Are the times rounded, "
                "or are several runs stacked in one file?"
            )
        return self[np.delete(np.arange(len(self)), repeats)] if len(repeats) else self

    def observations(self) -> Iterator[Observation]:
        """The rows of each stamp, as a tracker would have sent them."""
        stamps_s, starts = np.unique(self.stamps_s, return_index=True)
        ids, poses = np.array(self.ids, object)[self.tracks], self.robot_poses
        for stamp_s, (start, end) in zip(
            stamps_s.tolist(), pairwise([*starts.tolist(), len(self)]), strict=True
        ):
            pose = None if poses is None else Pose._make(poses[start].tolist())
            yield Observation(stamp_s, ids[start:end].tolist(), self.xy[start:end], pose)

    def whole_observations(self) -> Iterator[Observation | DetailedObservation]:
        """The same, with the velocities, sizes and headings of a tracker that gives any."""
        end = 0
        for one in self.observations():
            start, end = end, end + len(one.ids)
            if self.details is None:
                yield one
            else:
                yaw_rad = one.robot_pose.yaw_rad if one.robot_pose else 0.0
                yield DetailedObservation(*one, *as_arguments(self.details[start:end], yaw_rad))

    def measurements(self) -> Iterator[Measurements]:
        """The positions in the fixed frame, rounded exactly as on a robot."""
        return map(Observation.in_world, self.observations())

    def _points_world(self) -> Points:
        points = as_points(self.xy)
        return points if self.robot_poses is None else world_from_robot(points, self.robot_poses)

    @cached_property
    def sightings(self) -> Sightings:
        """The usable rows, in the fixed frame."""
        points = self._points_world()
        usable = np.abs(points) <= MAX_COORDINATE_M
        return Sightings.of(self.tracks[usable], self.stamps_s[usable], points[usable])

    @cached_property
    def timeline(self) -> Timeline:
        """The rows' own stamps and poses, where nothing more is logged."""
        stamps_s, rows = np.unique(self.stamps_s, return_index=True)
        messages_s, robot = self.logged or (stamps_s, np.empty((0, 4)))
        if not len(robot) and self.robot_poses is not None:
            robot = np.column_stack([stamps_s, self.robot_poses[rows]])
        return Timeline(np.union1d(messages_s, stamps_s), robot)

    @cached_property
    def interval_s(self) -> float:
        """The tracker's usual time between sightings of one id; 0 if nobody is seen twice."""
        table = self.sightings
        steps_s = np.diff(table.stamps_s)[np.diff(table.tracks) == 0]
        return float(np.median(steps_s)) if len(steps_s) else 0.0

    @cached_property
    def pieces(self) -> Indices:
        """A number for each of `sightings`, which changes wherever a history would restart."""
        if self.robot_poses is None:
            return unbroken_pieces(self.sightings, np.empty(0), np.empty((0, 3)))
        stamps_s, rows = np.unique(self.stamps_s, return_index=True)
        return unbroken_pieces(self.sightings, stamps_s, self.robot_poses[rows])

    def in_fixed_frame(self) -> "Recording":
        if self.robot_poses is None:
            return self
        return replace(self, xy=as_xy(self._points_world()), robot_poses=None)

    def unbroken(self) -> "Recording":
        """To learn from: in the fixed frame, and with a new id after each break."""
        table = self.sightings
        owners = table.tracks[np.unique(self.pieces, return_index=True)[1]]
        later = np.arange(len(owners)) - np.searchsorted(owners, owners)
        ids = [
            f"{self.ids[own]} (part {n + 1})" if n else self.ids[own]
            for own, n in zip(owners, later, strict=True)
        ]
        whole = Recording(self.name, ids, table.stamps_s, self.pieces, as_xy(table.points))
        return replace(whole, terms=self.terms)[np.argsort(table.stamps_s, kind="stable")]

    def as_simulated(self) -> "Recording":
        """Marked as made by this project's code alone, so that it adds no terms to a model."""
        return replace(self, terms=Terms())

    def speeds_m_s(self, over_s: float = SPEED_OVER_S) -> Floats:
        """Over longer than one frame, so that noise at a high rate does not pass for speed."""
        table, span_s = self.sightings, max(over_s, self.interval_s)
        speeds_m_s = []
        for rows in np.array_split(np.arange(len(table)), len(table) // BLOCK_ROWS + 1):
            later = table.resample(
                table.tracks[rows], table.stamps_s[rows, None] + span_s, 2 * span_s
            )
            moved_m = np.abs(later.points[:, 0] - table.points[rows])
            speeds_m_s.append(moved_m[later.valid[:, 0]] / span_s)
        return np.concatenate(speeds_m_s)

    @property
    def short_name(self) -> str:
        """Without folders, unless the format gives all its files one name."""
        path = PurePath(self.name)
        if path.name in ("annotations.txt", "trajectory.txt"):
            return "_".join(path.parent.parts[-2:]) or path.stem
        run = re.search(r"#(\d+)$", path.name)
        return f"{path.stem}_run{run[1]}" if run and path.suffix else path.stem


def whole_number(label: str) -> str:
    """A column of whole numbers that passed through floats comes back as 12.0."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def timed(by_frame: Recording, kind: str, usual_fps: float, fps: float | None) -> Recording:
    """From frame numbers to seconds, for a format that does not state its rate."""
    assumed = (
        f"read as {kind} at {usual_fps:g} Hz, a rate that the file does not state. If it has "
        "another, give --fps."
    )
    stamps_s = by_frame.stamps_s / (fps or usual_fps)
    return replace(by_frame, stamps_s=stamps_s, assumed="" if fps else assumed)


def seen_from_robot(recording: Recording, pose_stamps_s: Floats, poses: Floats) -> Recording:
    """A fixed-frame recording as a robot with these poses saw it.

    If some stamp has no pose, the recording stays in its fixed frame, where it is right already.
    """
    if not np.isin(recording.stamps_s, pose_stamps_s).all():
        return recording
    order = np.argsort(pose_stamps_s)
    own = poses[order[np.searchsorted(pose_stamps_s[order], recording.stamps_s)]]
    return replace(
        recording, xy=as_xy(robot_from_world(as_points(recording.xy), own)), robot_poses=own
    )
