"""The error 1 s after a track's first sighting, with the tracker's velocities and with none.

No recording has a tracker's velocities, so these are the real ones with white noise added.
"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.accuracy.atc import hour
from bench.figures import Measure, Row
from bench.sites import TEST_SETS, recordings
from edge_pred import Predictor
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.protocol import score
from edge_pred.tracking.details import COLUMNS, LENGTH, VX

AHEAD_S, NOISE_M_S, LONGEST_GAP_S = 1.0, 0.15, 1.5
# The real velocity is taken over this time, or over the tracker's period if that is longer.
VELOCITY_OVER_S = 0.4
ERROR = Measure("Error at 1 s, m", ".3f", share=0.03)
OF_STANDING = Measure("Of standing still's", ".2f", share=0.03)
INSIDE = Measure("Inside radius(0.9)", ".1%", margin=0.03, best=1.0)
WRONG_ADE = Measure("ADE with velocities turned by 90°, of that with none", ".3f", margin=0.01)


def with_velocities(recording: Recording, turn: complex = 1) -> Recording:
    """Each is centred on its sighting, as far as the track reaches."""
    table, now = recording.sightings, as_points(recording.in_fixed_frame().xy)
    span_s = max(VELOCITY_OVER_S, recording.interval_s)
    stamps_s = recording.stamps_s[:, None] + span_s * np.array([-0.5, 0.5, -1, 1])
    found = table.resample(recording.tracks, stamps_s, LONGEST_GAP_S)
    before, after, earlier, later = np.where(found.valid, found.points, np.nan).T
    moved_m = after - before
    for one_sided_m in (later - now, now - earlier):
        moved_m = np.where(np.isnan(moved_m), one_sided_m, moved_m)
    noise_m_s = np.random.default_rng(0).normal(0, NOISE_M_S, (len(recording), 2))
    details = np.full((len(recording), COLUMNS), np.nan)
    details[:, VX:LENGTH] = as_xy(moved_m * turn / span_s) + noise_m_s
    return replace(recording, details=details)


def first_sightings(predictor: Predictor, site: list[Recording]) -> dict[Measure, float]:
    """Of new ids that inherit no history, and are still tracked after that second."""
    step, found = round(AHEAD_S / predictor.manifest.sampling.period_s) - 1, []
    for recording in site:
        predictor.reset()
        table = recording.sightings
        tracks, first = np.unique(table.tracks, return_index=True)
        later = table.resample(tracks, table.stamps_s[first, None] + AHEAD_S, LONGEST_GAP_S)
        waiting = {
            recording.ids[track]: later.points[row, 0]
            for row, track in enumerate(tracks.tolist())
            if later.valid[row, 0]
        }
        for observation in recording.whole_observations():
            predictor.observe(*observation)
            if waiting.keys().isdisjoint(observation.ids):
                continue
            forecast = predictor.predict()
            tracker, radii_m = predictor._pipeline.tracker, forecast.radius(0.9)[:, step]
            is_new = tracker.first_seen_s(tracker.tracks(forecast.ids)) == observation.stamp_s
            for row, person in enumerate(forecast.ids):
                if (real := waiting.pop(person, None)) is not None and is_new[row]:
                    places = forecast.paths[row, 0, step], forecast.positions[row]
                    found.append([*np.abs(as_points(np.array(places)) - real), radii_m[row]])
    errors_m, standing_m, radii_m = np.transpose(found)
    return {
        Measure("People", ",.0f"): len(found),
        ERROR: errors_m.mean(),
        OF_STANDING: errors_m.mean() / standing_m.mean(),
        INSIDE: (errors_m <= radii_m).mean(),
        Measure("Mean radius, m", ".2f"): radii_m.mean(),
    }


def compared(predictor: Predictor, sites: dict[str, list[Recording]]) -> Iterator[Row]:
    for name, site in sites.items():
        yield f"{name}, no velocities", first_sightings(predictor, site)
        yield f"{name}, velocities", first_sightings(predictor, [*map(with_velocities, site)])
    for name, site in sites.items():
        turned = [with_velocities(one, 1j) for one in site]
        wrong_m, plain_m = (score(predictor, one)["all"].ade_m for one in (turned, site))
        yield name, {WRONG_ADE: wrong_m / plain_m}


def newcomers(options: Namespace) -> Iterator[Row]:
    sites = {name: recordings(options.data, pattern) for name, pattern in TEST_SETS.items()}
    yield from compared(Predictor.load(options.model), sites | {"ATC": [hour(options.data, 15)]})
