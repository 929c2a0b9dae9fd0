"""The default model beside constant velocity and a Kalman filter that is tuned for each site."""

from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from bench.accuracy.atc import FIRST_MINUTES_S, hour
from bench.accuracy.measures import COVERAGES, ERRORS, WINDOWS
from bench.figures import Measure, Row
from bench.sites import JRDB, recordings
from edge_pred import Predictor
from edge_pred.artifacts.manifest import CONSTANT_VELOCITY_OPEN
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_points
from edge_pred.core.types import Floats, Mask
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.windows import max_gap_s, protocol_windows
from edge_pred.offline.evaluation.faults import Feed
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.offline.evaluation.protocol import scored_forecasts
from edge_pred.offline.evaluation.stress import RepairedKalman, StressTest, window_distances
from edge_pred.uncertainty.radii import COVERAGE_LEVEL

SAMPLING = Sampling()
STRAIGHT, KALMAN = Measure("constant velocity", ".3f"), Measure("Kalman filter", ".3f")
SHARE = Measure("of all windows", ".0%")
STANDING_M_S, WALKING_M_S, FAST_M_S = 0.3, 0.5, 2.0
SHARP_TURN_RAD = np.radians(60)
# Someone carries on if they end this share of their distance from where a straight line leads.
CARRYING_ON = 0.15
# The filter is tuned on the first patterns, and everything is scored on the second. ETH and CITR
# have no training part, so they get the recordings that are most like them.
SITES = {
    "JRDB": (("jrdb-tracks/train", "jrdb-tracks/val"), JRDB),
    "NavWareSet": (("navwareset/train/?[25]_poses",), "navwareset/test/*"),
    "Stanford Drone": (("sdd-trajnet/train/*_3.txt",), "sdd-trajnet/test"),
    "ETH": (("eth-ucy/biwi_hotel.txt", "eth-ucy/crowds_zara01.txt"), "eth-ucy/biwi_eth.txt"),
    "CITR": (("navwareset/train/?[25]_poses",), "citr"),
}


def sites(data: Path) -> Iterator[tuple[str, list[Recording], list[Recording]]]:
    for name, (practice, test) in SITES.items():
        yield name, recordings(data, *practice), recordings(data, test)
    earlier = hour(data, 14)
    yield "ATC", [earlier[earlier.stamps_s < FIRST_MINUTES_S]], [hour(data, 15)]


def tuned(practice: list[Recording]) -> Tuning:
    """By a search along each setting."""
    stress = StressTest(practice, SAMPLING)

    @cache
    def ade_m(tuning: Tuning) -> float:
        # Gains under a millimetre would lead the search on for long.
        return round(stress.run(partial(RepairedKalman, SAMPLING, tuning))["ade_m"], 3)

    best, before = Tuning(), None
    while best != before:
        before = best
        # Only the ratio of the two noises matters, so one of them stays.
        for setting, step in (("acceleration_m2_s3", 4), ("slowing_s", 2)):
            near = [
                best._replace(**{setting: getattr(best, setting) * x}) for x in (1 / step, step)
            ]
            best = min([best, *near], key=ade_m)
    return best


def compared(model: str | None, test: list[Recording], tuning: Tuning) -> dict[Measure, Floats]:
    """Each window's errors, in the order of the recordings' windows."""
    found: dict[Measure, list[Floats]] = {}

    def add(measure: Measure, values: Floats) -> None:
        found.setdefault(measure, []).append(values)

    for _, forecast, rows, due in scored_forecasts(Predictor.load(CONSTANT_VELOCITY_OPEN), test):
        add(STRAIGHT, np.abs(as_points(forecast.paths[rows, 0]) - due.future_world).mean(axis=1))
    for one in test:
        if len((windows := protocol_windows(one, SAMPLING)).tracks):
            kalman = RepairedKalman(SAMPLING, tuning)
            for _, off_m in window_distances(kalman, Feed.of(one), windows):
                add(KALMAN, off_m[:, 0].mean(axis=1))
    for _, forecast, rows, due in scored_forecasts(Predictor.load(model), test):
        off_m = np.abs(as_points(forecast.paths[rows]) - due.future_world[:, None])
        add(ERRORS["ade_m"], off_m[:, 0].mean(axis=1))
        add(ERRORS["min_ade_m"], off_m.mean(axis=2).min(axis=1))
        add(COVERAGES[-1], off_m[:, 0, -1] <= forecast.radius(COVERAGE_LEVEL)[rows, -1])
    return {measure: np.concatenate(parts) for measure, parts in found.items()}


def behaviours(recording: Recording) -> dict[str, Mask]:
    """Of each window, by the person's velocity in the second before it and in its last second."""
    windows = protocol_windows(recording, SAMPLING)
    horizon_s = SAMPLING.future_offsets_s[-1]
    stamps_s = windows.stamps_s[:, None] + np.array([-1, 0, horizon_s - 1, horizon_s])
    found = recording.sightings.resample(windows.tracks, stamps_s, max_gap_s(recording, SAMPLING))
    earlier, now, later, end = np.where(found.valid, found.points, np.nan).T
    before, after = now - earlier, end - later
    walks, walks_on = np.abs(before) > WALKING_M_S, np.abs(after) > WALKING_M_S
    line = before * horizon_s
    return {
        "carries on": walks & (np.abs(end - now - line) < CARRYING_ON * np.abs(line)),
        "turns": walks & walks_on & (np.abs(np.angle(after * before.conj())) > SHARP_TURN_RAD),
        "stops": walks & (np.abs(after) < STANDING_M_S),
        "sets off": (np.abs(before) < STANDING_M_S) & walks_on,
        "is fast": np.abs(before) > FAST_M_S,
    }


def baselines(options: Namespace) -> Iterator[Row]:
    errors, kinds = [], []
    for name, practice, test in sites(options.data):
        tuning = tuned(practice)
        print(f"{name}: {tuning}", flush=True)
        errors.append(compared(options.model, test, tuning))
        kinds += map(behaviours, test)
        means = {measure: values.mean() for measure, values in errors[-1].items()}
        yield name, {WINDOWS: len(errors[-1][KALMAN])} | means
    pooled = {measure: np.concatenate([one[measure] for one in errors]) for measure in errors[0]}
    for kind in kinds[0]:
        chosen = np.concatenate([one[kind] for one in kinds])
        means = {measure: values[chosen].mean() for measure, values in pooled.items()}
        yield kind, {SHARE: chosen.mean()} | means
