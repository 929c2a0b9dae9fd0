"""The networks' named inputs. Each is (people, slots, ..., columns), and zeros mean absent.

A network returns `paths`, (people, paths, steps, 2) metres in the same frame, and `probabilities`.
People in a batch never affect each other, and no graph draws random numbers.

To add an input, give it columns and a shape here, fill it in `encode`, and take it by that name in
the network's `forward` and `loss`.
"""

from collections.abc import Sequence

import numpy as np

from edge_pred.core.settings import Sampling
from edge_pred.core.types import Floats, Floats32, Indices, Mask
from edge_pred.memory.pieces import BEFORE, SAMPLES

Tensors = dict[str, Floats32]

TRACKS, VENUES, ROBOT, PIECES = "tracks", "venues", "robot", "pieces"
# In the person's own frame. A venue's type counts from 1.
COLUMNS = {
    TRACKS: ("x_m", "y_m", "seen"),
    VENUES: ("x_m", "y_m", "axis_x", "axis_y", "radius_m", "type", "present"),
    ROBOT: ("x_m", "y_m", "seen"),
    # Each sample is an offset from the piece's moment, and that one is an offset from the person.
    PIECES: (*("x_m", "y_m") * SAMPLES, *("seen",) * SAMPLES, "recency", "own", "doubt"),
}
PRESENT, RECENCY, OWN, DOUBT = 2 * SAMPLES + BEFORE, -3, -2, -1  # among a piece's columns


def input_shapes(sampling: Sampling) -> dict[str, tuple[int, ...]]:
    """For one person, whose own track is the first."""
    steps = sampling.history_steps
    slots = {TRACKS: (1 + sampling.neighbours, steps), VENUES: (sampling.venues,)}
    slots |= {ROBOT: (sampling.robots, steps), PIECES: (sampling.pieces,)}
    return {name: (*sizes, len(COLUMNS[name])) for name, sizes in slots.items() if all(sizes)}


def rows_of(tensors: Tensors, rows: Indices | Mask | slice) -> Tensors:
    return {name: values[rows] for name, values in tensors.items()}


def concatenated(parts: Sequence[Tensors]) -> Tensors:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def column_factors(name: str, scales: Floats, sides: Floats) -> Floats32:
    """(people, columns): what scales each person's scene, and mirrors it where `sides` is -1."""
    lengths = np.array([column.endswith("_m") for column in COLUMNS[name]])
    lateral = np.array(["y" in column.split("_") for column in COLUMNS[name]])
    factors = np.where(lengths, scales[:, None], 1) * np.where(lateral, sides[:, None], 1)
    return factors.astype(np.float32)
