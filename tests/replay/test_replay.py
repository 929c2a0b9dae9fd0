"""Stored forecasts for a generated scene.

After a change that is meant to move them, run `python -m tests.replay.test_replay`, and say why
in the commit.
"""

from pathlib import Path

import numpy as np
import pytest

from edge_pred import Predictor, read_venues
from edge_pred.features.inputs import OWN, PRESENT
from tests.replay.scene import ORIGIN_M, corner_observations, observations
from tests.scenes import NETWORKS

HERE = Path(__file__).parent
MODELS = [*NETWORKS, "constant-velocity"]
STEPS, EVERY, CORNER_EVERY = [0, 4, 19], 3, 15
TOLERANCE_M = 0.001


def replayed(model, scene=observations, every=EVERY):
    """Ids, counts, and for each person a row of metres."""
    venues = read_venues(HERE / "site.yaml") if model == "venue-graph" else None
    predictor, ids, rows = Predictor.load(model, "onnxruntime", "fp32", venues=venues), [], []
    for number, observation in enumerate(scene()):
        predictor.observe(*observation)
        if number % every:
            continue
        forecast = predictor.predict(observation[0] + 0.25 * (number % 2))
        paths = forecast.paths - [ORIGIN_M.real, ORIGIN_M.imag]
        # Nearly equal probabilities may sort either way, so the other paths count by their moments.
        ends, weights = paths[:, :, -1], forecast.probabilities[..., None]
        first = paths[:, 0, STEPS].reshape(len(paths), -1)
        moments = [(ends * weights).sum(axis=1), ends.std(axis=1)]
        radii_m = forecast.radius(0.9)[:, STEPS]
        rows.append(np.column_stack([first, *moments, radii_m, forecast.age_s]))
        ids += [f"{number} {person!r}" for person in forecast.ids]
    counts = [f"{name} {count}" for name, count in vars(predictor.counts).items()]
    return ids, counts, np.concatenate(rows)


@pytest.mark.parametrize("model", MODELS)
def test_the_scene_gives_its_stored_forecasts(model):
    ids, counts, found_m = replayed(model)
    with np.load(HERE / "forecasts.npz") as stored:
        assert (ids, counts) == (stored["ids"].tolist(), stored["counts"].tolist())
        np.testing.assert_allclose(found_m, stored[model], atol=TOLERANCE_M, rtol=0)
    assert not [count for count in counts if count.endswith(" 0")], "every fault must occur"


def at_the_corner():
    return replayed("site-memory", corner_observations, CORNER_EVERY)[2]


def test_the_corner_gives_its_stored_forecasts():
    with np.load(HERE / "forecasts.npz") as stored:
        np.testing.assert_allclose(at_the_corner(), stored["corner"], atol=TOLERANCE_M, rtol=0)


def test_the_corner_fills_the_slots_of_the_pieces_and_the_robot(monkeypatch):
    predictor, given = Predictor.load("site-memory"), []

    def run(inputs, inner=predictor._failover.run):
        given.append(inputs)
        return inner(inputs)

    monkeypatch.setattr(predictor._failover, "run", run)
    for observation in corner_observations():
        predictor.observe(*observation)
    predictor.predict()
    ((_, robot, pieces),) = (inputs.values() for inputs in given)
    assert (pieces[..., PRESENT] > pieces[..., OWN]).mean() > 0.7 and robot[..., 2].mean() > 0.7


if __name__ == "__main__":
    found = {model: replayed(model) for model in MODELS}
    ids, counts, _ = found[MODELS[0]]
    metres = {model: rows.astype(np.float32) for model, (_, _, rows) in found.items()}
    metres["corner"] = at_the_corner().astype(np.float32)
    np.savez_compressed(HERE / "forecasts.npz", ids=ids, counts=counts, **metres)
