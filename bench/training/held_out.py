"""Errors and radii of models that are trained anew without the scored site."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.accuracy.measures import WINDOWS, coverages, errors
from bench.figures import Measure, Row, run
from bench.sites import recordings
from bench.training import recipe
from edge_pred import Predictor
from edge_pred.artifacts.manifest import SITE_MEMORY
from edge_pred.core.settings import Sampling
from edge_pred.offline.evaluation.coverage import coverage, coverage_table
from edge_pred.offline.evaluation.metrics import COVERAGE_LEVEL, Score
from edge_pred.offline.evaluation.protocol import baseline_for, score
from edge_pred.offline.training.run import Sources
from edge_pred.uncertainty.radii import Radii, Residuals, shown_steps

ETH_UCY_FOLDS = {
    "eth": ("biwi_eth",),
    "hotel": ("biwi_hotel",),
    "univ": ("students001", "students003"),
    "zara1": ("crowds_zara01",),
    "zara2": ("crowds_zara02",),
}
ETH_UCY_SETTINGS = {"period_s": 0.4, "history_steps": 8, "future_steps": 12, "steps": 5000}
# Two runs of training differ by more than two runs of scoring.
SHARE = 0.05
AREA = Measure("m² at 4 s", ".1f", share=SHARE)


def trained_errors(found: Score) -> dict[Measure, float]:
    held = {one._replace(share=SHARE): error_m for one, error_m in errors(found).items()}
    return {WINDOWS: found.windows} | held


def jrdb(options: argparse.Namespace) -> Iterator[Row]:
    sampling, given = Sampling(), {"model": options.model or SITE_MEMORY}
    sources = recipe.with_robot(recipe.public_sources(options.data), options.data)
    models = list(recipe.held_out(sources, options.out, given))
    for one, folder in models:
        for name, predictor in {
            one.short_name: Predictor.load(folder),
            f"{one.short_name}, no memory": Predictor.load(folder, adapt=False),
            f"{one.short_name}, constant velocity": baseline_for(sampling),
        }.items():
            yield name, trained_errors(score(predictor, [one])["all"])

    residuals, radii_m = recipe.residuals_by_sequence(models), {}
    for name, own in residuals.items():
        others = Residuals.joined([one for other, one in residuals.items() if other != name])
        radii_m[name] = Radii.fit(others).radius_m(COVERAGE_LEVEL, own)
    found = {name: coverage(residuals[name], radii_m[name]) for name in residuals}
    pooled = coverage(
        Residuals.joined(list(residuals.values())), np.concatenate(list(radii_m.values()))
    )
    print(f"\n{coverage_table(found | {'all': pooled}, sampling)}")
    steps = shown_steps(sampling.future_steps)
    yield "seen once", coverages(pooled.one_sample[steps])
    yield "everyone", coverages(pooled.everyone[steps]) | {AREA: pooled.area_m2[-1]}


def eth_ucy(options: argparse.Namespace) -> Iterator[Row]:
    """Leave-one-out, 8 to 12 steps of 0.4 s, on every gap-free window."""
    every, model = recordings(options.data, "eth-ucy"), options.model or "spu-bert"
    rows = []
    for fold, names in ETH_UCY_FOLDS.items():
        # Weights are chosen on the end of each training recording, never on the fold.
        sources = Sources([one for one in every if one.short_name not in names])
        given = {"model": model, **ETH_UCY_SETTINGS}
        folder = recipe.trained(options.out / "eth-ucy" / model / fold, sources, given)
        test = [one for one in every if one.short_name in names]
        rows.append(trained_errors(score(Predictor.load(folder), test, whole_history=True)["all"]))
        yield fold, rows[-1]
    yield "mean", {one: np.mean([row[one] for row in rows]) for one in rows[0] if one.is_held}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="for the trained models")
    run("held-out", parser, {"jrdb": jrdb}, {"eth-ucy": eth_ucy}, comparable=("out",))
