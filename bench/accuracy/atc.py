"""An hour of a shopping centre that no model has learned from, at its own rate of 1 Hz."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.accuracy.measures import scores
from bench.accuracy.memory import learned
from bench.figures import Row
from bench.sites import recordings
from edge_pred import Predictor
from edge_pred.artifacts.manifest import CONSTANT_VELOCITY_OPEN
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.protocol import score

FIRST_MINUTES_S = 300


def hour(data: Path, number: int) -> Recording:
    """Its two files hold different people."""
    parts = recordings(data, f"atc/atc-1024-{number}_*.csv")
    stamps_s = np.concatenate([one.stamps_s for one in parts])
    ids = [one.ids[track] for one in parts for track in one.tracks]
    xy = np.concatenate([one.xy for one in parts])
    return Recording.from_rows(f"atc-{number}", stamps_s - stamps_s.min(), ids, xy)


def shopping_centre(options: Namespace) -> Iterator[Row]:
    model, later = options.model, hour(options.data, 15)
    predictors = {
        "constant velocity": Predictor.load(CONSTANT_VELOCITY_OPEN),
        "no memory": Predictor.load(model, adapt=False),
        "an empty memory": Predictor.load(model),
        "the hour before": Predictor.load(model, memory=learned(model, hour(options.data, 14))),
    }
    for name, predictor in predictors.items():
        yield f"The hour, {name}", scores(score(predictor, [later])["all"])
    for name in ("an empty memory", "the hour before"):
        found = score(predictors[name], [later[later.stamps_s < FIRST_MINUTES_S]])
        yield f"Its first five minutes, {name}", scores(found["all"])
