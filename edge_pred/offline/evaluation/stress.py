"""Replaying a tracker's feed to a forecaster: its errors under faults, and how its paths jump."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S, Sampling, Tracking
from edge_pred.core.transforms import Pose, as_points, as_xy, robot_from_world
from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule
from edge_pred.offline.data.windows import Windows, protocol_windows
from edge_pred.offline.evaluation.faults import FAULTS, Feed
from edge_pred.offline.evaluation.kalman import KalmanFilter, Tuning
from edge_pred.offline.evaluation.metrics import displacement_errors
from edge_pred.predictor import Predictor
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.tracker import Tracker

NO_FAULT = "none"


class PredictorAdapter:
    """A predictor that starts afresh, behind the Kalman filter's interface."""

    def __init__(self, predictor: Predictor) -> None:
        predictor.reset()
        self._predictor = predictor

    def observe(
        self, stamp_s: float, ids: Indices, points: Points, robot_pose: Pose | None = None
    ) -> None:
        seen = robot_from_world(points, robot_pose) if robot_pose else points
        self._predictor.observe(stamp_s, ids, as_xy(seen), robot_pose)

    def paths(self, now_s: float, ids: Indices) -> tuple[Mask, Points]:
        forecast = self._predictor.predict(now_s)
        row_of = {person: row for row, person in enumerate(forecast.ids)}
        rows = np.array([row_of.get(person, -1) for person in ids.tolist()], np.int64)
        return rows >= 0, as_points(forecast.paths[rows[rows >= 0]])


class RepairedKalman:
    """A Kalman filter on the samples as they come, but with the models' repair of ids."""

    def __init__(self, sampling: Sampling, tuning: Tuning, times_s: Floats | None = None) -> None:
        self._tracker = Tracker(sampling, Tracking())
        times_s = sampling.future_offsets_s if times_s is None else times_s
        self._filter = KalmanFilter(times_s, tuning)

    def observe(
        self, stamp_s: float, ids: Indices, points: Points, robot_pose: Pose | None = None
    ) -> None:
        """The points are in the fixed frame, and the filter has no use for the robot."""
        self._tracker.update(Measurements(stamp_s, ids.tolist(), points))
        self._filter.observe(stamp_s, self._tracks(ids), points)

    def paths(self, now_s: float, ids: Indices) -> tuple[Mask, Points]:
        return self._filter.paths(now_s, self._tracks(ids))

    def everyone(self, now_s: float) -> tuple[Points, Floats]:
        """Of all whom a model would forecast: (people, 1, steps) paths, and their deviations."""
        tracks = self._tracker.people(now_s).tracks + 1
        known, paths = self._filter.paths(now_s, tracks)
        return paths, self._filter.deviations_m(now_s, tracks[known])

    def _tracks(self, ids: Indices) -> Indices:
        """From 1, which leaves 0, never observed, for an id that has no track."""
        return self._tracker.tracks(ids.tolist()) + 1


Forecaster = PredictorAdapter | RepairedKalman


class StressTest:
    """Every fault is scored on the same windows, against the clean futures."""

    def __init__(
        self, recordings: Sequence[Recording], sampling: Sampling, whole_history: bool = False
    ) -> None:
        found = [(one, protocol_windows(one, sampling, whole_history)) for one in recordings]
        self._parts = [(Feed.of(one), windows) for one, windows in found if len(windows.tracks)]

    def run(
        self, start: Callable[[], Forecaster], fault: str = NO_FAULT, level: float = 0
    ) -> dict[str, float]:
        """Mean errors. The `unforecast` windows had no forecast, and score as standing still."""
        rng = np.random.default_rng(0)
        totals: dict[str, float] = defaultdict(float)
        windows = unforecast = 0
        for clean, own_windows in self._parts:
            feed = clean if fault == NO_FAULT else FAULTS[fault].apply(clean, level, rng)
            for found, off_m in window_distances(start(), feed, own_windows):
                windows, unforecast = windows + len(found), unforecast + int((~found).sum())
                for name, errors_m in displacement_errors(off_m).items():
                    totals[name] += float(errors_m.sum())
        means_m = {name: total / windows for name, total in totals.items()}
        return {"windows": windows, "unforecast": unforecast, **means_m}


def window_distances(
    forecaster: Forecaster, feed: Feed, windows: Windows
) -> Iterator[tuple[Mask, Floats]]:
    """At each stamp: which windows have a forecast, and their (windows, modes, steps) errors."""
    # Each person's newest row among those that have arrived.
    newest = np.full(max(feed.people.max(initial=0), windows.tracks.max()) + 1, -1)
    schedule = Schedule(np.sort(feed.arrivals_s) - STAMP_TOLERANCE_S, np.unique(windows.stamps_s))
    stops = feed.replayed(forecaster.observe, schedule)
    for (now_s, arrived), due in zip(stops, windows.by_stamp(), strict=True):
        np.maximum.at(newest, feed.people[arrived], arrived)
        # A planner lives in the odometry frame as it is now, drifted or not.
        frame, rows = feed.true_s.searchsorted(now_s), newest[due.tracks]
        turn, shift, found = feed.turn[frame], feed.shift[frame], rows >= 0
        standing = due.now_world * turn + shift
        standing[found] = feed.points[rows[found]]
        known, forecast = forecaster.paths(now_s, feed.ids[rows[found]])
        found[rows >= 0] = known
        paths = np.tile(standing[:, None, None], (1, *forecast.shape[1:]))
        paths[found] = forecast
        yield found, np.abs(paths - (due.future_world * turn + shift)[:, None])


def jumps_m(forecaster: Forecaster, recording: Recording, sampling: Sampling) -> Floats:
    """How far path 0 moves between two ticks that both saw the person, at equal clock times."""
    feed, times_s = Feed.of(recording), sampling.future_offsets_s
    # As a product with this matrix, a path is interpolated at the next tick's times.
    onward = np.array([np.interp(times_s[:-1] + TICK_S, times_s, y) for y in np.eye(len(times_s))])
    found_m, schedule = [np.empty(0)], Schedule.ticks(feed.true_s, Tracking.keep_s)
    old_s, old_ids, old_paths = -np.inf, feed.ids[:0], feed.points[:0]
    for now_s, arrived in feed.replayed(forecaster.observe, schedule):
        # A slow tracker's people are still there in the ticks between its frames.
        ids = np.unique(feed.ids[arrived]) if len(arrived) else old_ids
        known, paths = forecaster.paths(now_s, ids)
        if now_s - old_s < 1.5 * TICK_S:
            _, new, old = np.intersect1d(ids[known], old_ids, True, return_indices=True)
            found_m.append(np.abs(paths[new, 0, :-1] - old_paths[old] @ onward).mean(axis=1))
        old_s, old_ids, old_paths = now_s, ids[known], paths[:, 0]
    return np.concatenate(found_m)
