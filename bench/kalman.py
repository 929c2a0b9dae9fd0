"""Tune the Kalman baseline of `eval --stress` for the least ADE, by a search along each setting."""

import argparse
from functools import cache, partial
from pathlib import Path

from edge_pred.core.settings import Sampling
from edge_pred.data.read import read_recordings
from edge_pred.evaluation.kalman import KalmanFilter, Tuning
from edge_pred.evaluation.stress import StressTest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("data", "jrdb-tracks"))
    folder, sampling = parser.parse_args().folder, Sampling()
    stress = StressTest(read_recordings([folder / "train", folder / "val"]), sampling)

    @cache
    def ade_m(tuning: Tuning) -> float:
        return stress.run(partial(KalmanFilter, sampling.future_offsets_s, tuning))["ade_m"]

    best, before = Tuning(), None
    while best != before:
        before = best
        for name, value in before._asdict().items():
            near = [best._replace(**{name: value * factor}) for factor in (0.5, 2)]
            # Gains under a tenth of a millimetre would lead the search on for ever.
            best = min([best, *near], key=lambda tuning: round(ade_m(tuning), 4))
        print(f"{best}: ADE {ade_m(best):.4f} m", flush=True)


if __name__ == "__main__":
    main()
