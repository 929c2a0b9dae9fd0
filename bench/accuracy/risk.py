"""How often steps of each risk really touch someone, on recorded futures.

Plans are arcs at up to 1 m/s, which start within 3 m of someone.
"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bench.accuracy.measures import coverages
from bench.figures import Measure, Row
from bench.sites import REPORTED, recordings
from edge_pred import Forecast, Predictor
from edge_pred.core.transforms import as_points, as_xy
from edge_pred.core.types import Points
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.crossings import true_places
from edge_pred.offline.driving.robot import Robot
from edge_pred.uncertainty.radii import shown_steps

EDGES = (0, 0.05, 0.2, 0.5, 1.01)
PLANS, EVERY_S, CONTACT_M = 64, 0.5, Robot().contact_m
# A step's future is not recorded if it has this much risk from people whose tracks have ended.
UNRECORDED_RISK = 0.01
CHI_SQUARED_90 = 4.605
RISK, TOUCHED = Measure("mean risk", ".1%"), Measure("touched", ".1%")
OFF = Measure("off by", "+.1%", share=0.2, margin=0.01)
OF_ALL = Measure("touched, with ended tracks as gone", ".1%")


def forecasts(
    predictor: Predictor, recording: Recording
) -> Iterator[tuple[Forecast, Points, Points]]:
    """Each with everyone's true places, and with those of its own people."""
    predictor.reset()
    track_of, due_s = {person: n for n, person in enumerate(recording.ids)}, recording.stamps_s[0]
    for observation in recording.observations():
        predictor.observe(*observation)
        if observation.stamp_s >= due_s:
            forecast, due_s = predictor.predict(), observation.stamp_s + EVERY_S
            tracks, places = true_places(
                recording, forecast.stamp_s + np.append(-0.1, forecast.times_s)
            )
            if forecast.ids:
                rows = tracks.searchsorted([track_of[person] for person in forecast.ids])
                yield forecast, places[:, 1:], places[rows, 1:]


def steps(forecast: Forecast, truth: Points, own: Points, rng: np.random.Generator) -> np.ndarray:
    """Rows of risk, whether it touched, and whether its future is recorded."""
    times_s, shape = forecast.times_s, (PLANS, 1)
    starts = rng.choice(as_points(forecast.positions), shape)
    starts += 3 * np.sqrt(rng.random(shape)) * np.exp(2j * np.pi * rng.random(shape))
    yaws_rad = rng.uniform(0, 2 * np.pi, shape) + rng.normal(0, 0.3, shape) * times_s
    plans = starts + (rng.random(shape) * times_s[0] * np.exp(1j * yaws_rad)).cumsum(axis=1)
    touched = (np.abs(plans[:, None] - truth) < CONTACT_M).any(axis=1)
    ended = np.where(np.isnan(own)[:, None], as_points(forecast.paths), starts[0] + 1e3)
    unrecorded, of_ended = np.empty(plans.shape), replace(forecast, paths=as_xy(ended))
    people = forecast._people
    for has_ended in np.unique(np.isnan(own), axis=1).T:
        courses, due = people.courses.copy(), (has_ended == np.isnan(own).T).all(axis=1)
        courses["point"][~has_ended[courses["owner"]]] += 1e3
        chances = replace(of_ended, _people=people._replace(courses=courses)).risk(
            as_xy(plans), times_s
        )
        unrecorded[:, due] = chances[:, due]
    risk = forecast.risk(as_xy(plans), times_s)
    return np.array([risk, touched, unrecorded < UNRECORDED_RISK]).reshape(3, -1)


def inside_ellipses(forecast: Forecast, own: Points) -> np.ndarray:
    errors_m = as_xy(own) - forecast.paths[:, 0]
    squares = np.einsum("nti,ntij,ntj->nt", errors_m, np.linalg.inv(forecast.covariances), errors_m)
    inside = np.where(np.isnan(own), np.nan, squares <= CHI_SQUARED_90)
    return inside[:, shown_steps(len(forecast.times_s))]


def honesty(options: Namespace) -> Iterator[Row]:
    rng, predictor, ellipses = np.random.default_rng(0), Predictor.load(options.model), []
    for name, site in REPORTED.items():
        parts, inside = [], []
        for recording in recordings(options.data, *site.patterns):
            for forecast, truth, own in forecasts(predictor, recording):
                parts.append(steps(forecast, truth, own, rng))
                inside.append(inside_ellipses(forecast, own))
        every = np.concatenate(parts, axis=1)
        for low, high in pairwise(EDGES):
            band = every[:, (every[0] >= low) & (every[0] < high)]
            said, touched = band[:2, band[2] > 0].mean(axis=1)
            row = {RISK: said, TOUCHED: touched, OFF: said - touched, OF_ALL: band[1].mean()}
            yield f"{name}, {low:.0%} to {min(high, 1):.0%}", row
        shares = np.nanmean(np.concatenate(inside), axis=0)
        ellipses.append((f"{name}, the 90% ellipse of covariances", coverages(shares)))
    yield from ellipses
