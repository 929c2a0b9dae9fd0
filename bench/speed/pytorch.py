"""A published model's CPU tick beside the same weights in PyTorch, and beside its paper preset."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.figures import Measure, Row
from bench.speed.timing import MEDIAN
from edge_pred import Predictor
from edge_pred.backends.onnxruntime_backend import default_threads
from edge_pred.offline.evaluation.timing import time_crowd

PEOPLE, ROUNDS, TICKS = 32, 5, 17
TIMES, SHARE = (
    Measure("times as long as ours", ",.2f"),
    Measure("our time over its time", ".3g", share=0.3),
)


def pytorch(options: Namespace) -> Iterator[Row]:
    import torch

    from bench.eager import eager_predictor, torch_predictor
    from edge_pred.offline.training.checkpoint import Checkpoint

    torch.set_num_threads(default_threads())
    ours = Predictor.load(options.model, "onnxruntime", "fp32")
    manifest, trained = ours.manifest, Checkpoint.open(options.model).network
    others = {
        "eager PyTorch": torch_predictor(trained, manifest, "eager", PEOPLE),
        "compiled PyTorch": torch_predictor(torch.compile(trained), manifest, "compiled", PEOPLE),
    }
    # Taking turns keeps a machine's slow spells out of the ratios.
    rounds_ms = [
        [time_crowd(one, PEOPLE, TICKS).p50_ms for one in (ours, *others.values())]
        for _ in range(ROUNDS)
    ]
    ours_ms, *others_ms = np.median(rounds_ms, axis=0)
    # Its time does not depend on its weights, and it has the same inputs and outputs.
    network = Checkpoint.untrained(options.model, "paper").network
    paper = eager_predictor(network, replace(manifest, preset="paper"), "cpu", PEOPLE)
    others_ms.append(time_crowd(paper, PEOPLE, ticks=3).p50_ms)
    yield f"{options.model}, {PEOPLE} people", {MEDIAN: ours_ms}
    for name, ms in zip([*others, "the paper preset in eager PyTorch"], others_ms, strict=True):
        yield name, {MEDIAN: ms, TIMES: ms / ours_ms, SHARE: ours_ms / ms}
