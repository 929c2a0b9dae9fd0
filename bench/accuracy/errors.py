"""The shipped models on the test sets, as recorded and under a tracker's faults."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.accuracy.measures import UNDER_FAULTS, coverages, scores
from bench.figures import Measure, Row
from bench.sites import JRDB, TEST_SETS, recordings
from edge_pred import Predictor
from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    DEFAULT_MODEL,
    SITE_MEMORY,
    SITE_MEMORY_OPEN,
    shipped_models,
)
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_points
from edge_pred.offline.evaluation.faults import FAULTS
from edge_pred.offline.evaluation.kalman import Tuning
from edge_pred.offline.evaluation.protocol import score, scored_forecasts
from edge_pred.offline.evaluation.stress import (
    NO_FAULT,
    PredictorAdapter,
    RepairedKalman,
    StressTest,
)
from edge_pred.uncertainty.radii import COVERAGE_LEVEL, shown_steps

OTHER_SITES = {
    "Stanford Drone": "sdd-trajnet/test",
    "ETH": "eth-ucy/biwi_eth.txt",
    "CITR": "citr",
    "Jülich bottleneck": "juelich/040_c_56_h-.txt",
    "Jülich corridors": "juelich/*[cC][oO][rR][rR]*",
}
SETTLED_FROM_S = 60.0
BRIER, NLL = Measure("Brier", ".3f", share=0.01), Measure("NLL", ".2f", share=0.01)
MOVING_ADE = Measure("moving ADE", ".3f", share=0.01)
MOVING_FDE = Measure("moving FDE", ".3f", share=0.01)
RADIUS = Measure("mean radius at 4 s, m", ".2f", share=0.03)
KALMAN = Measure("Kalman filter's ADE", ".3f")
STRAIGHT = Measure("constant velocity's", ".3f")


def models(options: Namespace) -> Iterator[Row]:
    by_class, likeliest = [], []
    for site, pattern in TEST_SETS.items():
        test = recordings(options.data, pattern)
        for model in [options.model] if options.model else shipped_models():
            found = score(Predictor.load(model), test)
            moving = {MOVING_ADE: found["moving"].ade_m, MOVING_FDE: found["moving"].fde_m}
            yield f"{site}, {model}", scores(found["all"]) | moving
            if model == (options.model or DEFAULT_MODEL):
                classes = {name: one for name, one in found.items() if name != "all"}
                by_class += [(f"{site}, {name}", scores(one)) for name, one in classes.items()]
            if odds := found["all"].probabilities:
                best = {
                    Measure(f"ADE of the likeliest {count}", ".3f"): odds.best_of_likeliest_m[
                        count
                    ][0]
                    for count in (1, 3, 6)
                }
                likeliest.append((f"{site}, {model}", best | {BRIER: odds.brier, NLL: odds.nll}))
    yield from by_class + likeliest


def other_sites(options: Namespace) -> Iterator[Row]:
    for site, pattern in OTHER_SITES.items():
        test = recordings(options.data, pattern)
        for model in (options.model or SITE_MEMORY_OPEN, SITE_MEMORY, CONSTANT_VELOCITY):
            yield f"{site}, {model}", scores(score(Predictor.load(model), test)["all"])


def radii(options: Namespace) -> Iterator[Row]:
    for site, pattern in TEST_SETS.items():
        test = recordings(options.data, pattern)
        for name, adapt in ((f"{site}, adapt=False", False), (site, True)):
            predictor, parts = Predictor.load(options.model, adapt=adapt), []
            steps = shown_steps(predictor.manifest.sampling.future_steps)
            for recording, forecast, rows, due in scored_forecasts(predictor, test):
                errors_m = np.abs(as_points(forecast.paths[rows, 0]) - due.future_world)
                radii_m = forecast.radius(COVERAGE_LEVEL)[rows]
                settled = due.stamps_s >= recording.stamps_s[0] + SETTLED_FROM_S
                parts.append(((errors_m <= radii_m)[:, steps], radii_m[:, -1], settled))
            inside, last_m, settled = map(np.concatenate, zip(*parts, strict=True))
            yield name, coverages(inside.mean(axis=0)) | {RADIUS: last_m.mean()}
        if settled.any():
            later = coverages(inside[settled].mean(axis=0)) | {RADIUS: last_m[settled].mean()}
            yield f"{site}, after a recording's first minute", later


def faults(options: Namespace) -> Iterator[Row]:
    ours, straight = (
        partial(PredictorAdapter, Predictor.load(model))
        for model in (options.model or DEFAULT_MODEL, CONSTANT_VELOCITY)
    )
    baselines = {KALMAN: partial(RepairedKalman, Sampling(), Tuning()), STRAIGHT: straight}
    literal = partial(PredictorAdapter, Predictor.load(options.model, repair_ids=False))
    stress = StressTest(recordings(options.data, JRDB), Sampling())
    cases = {"no fault": (ours, NO_FAULT, 0), "that, with repair_ids=False": (literal, NO_FAULT, 0)}
    for name, fault in FAULTS.items():
        cases |= {f"{name}, {one:.2g} {fault.unit}": (ours, name, one) for one in fault.levels}
    for name, (start, *fault) in cases.items():
        found = stress.run(start, *fault)
        theirs = {measure: stress.run(one, *fault)["ade_m"] for measure, one in baselines.items()}
        yield name, {measure: found[error] for error, measure in UNDER_FAULTS.items()} | theirs
