"""What recordings lack, and a batch's examples can lend each other: robots, and wrong memories."""

import numpy as np

from edge_pred.core.types import Floats32
from edge_pred.features.inputs import DOUBT, OWN, PRESENT, RECENCY, ROBOT, TRACKS, Tensors
from edge_pred.site.pieces import SAMPLES

BORROWED_ROBOT_SHARE = 0.1
LOADED_SHARE = 0.25
# These shares of the loaded memories are in full doubt, and fill every slot.
FULL_DOUBT_SHARE, EVERY_SLOT_SHARE = 0.3, 0.6
COURSE_SAMPLES = 5


def with_borrowed_robots(tracks: Floats32, robot: Floats32, rng: np.random.Generator) -> Tensors:
    """Else a robot's mere presence would tell the network which recording this is.

    Some people without one get a neighbour as their robot, and some another example's neighbour.
    """
    tracks, robot, draws = tracks.copy(), robot.copy(), rng.random(len(tracks))
    has_none, slot = robot[:, 0, -1, 2] == 0, min(2, tracks.shape[1] - 1)
    strangers = has_none & (draws > 1 - BORROWED_ROBOT_SHARE)
    robot[strangers, 0] = np.roll(tracks[:, 1], 1, axis=0)[strangers]
    neighbours = has_none & (draws < BORROWED_ROBOT_SHARE)
    robot[neighbours, 0], tracks[neighbours, slot] = tracks[neighbours, slot], 0
    return {TRACKS: tracks, ROBOT: robot}


def with_doubtful_pieces(pieces: Floats32, tracks: Floats32, rng: np.random.Generator) -> Floats32:
    """Some pieces are marked as loaded, and are another place's as often as their doubt says.

    A wrong memory's pieces match a person's velocity as well as right ones do. So they come from
    the example whose speed is next to theirs, turned to their course.
    """
    count, slots, _ = pieces.shape
    recent = tracks[:, 0, -COURSE_SAMPLES:]
    x_m, y_m = recent[np.arange(count), recent[..., 2].argmax(axis=1), :2].T
    order, lenders = np.hypot(x_m, y_m).argsort(), np.empty(count, np.int64)
    lenders[order] = np.roll(order, 1)
    wrong, courses_rad = pieces[lenders], np.arctan2(y_m, x_m)
    offsets_m = wrong[..., : 2 * SAMPLES].copy().view(np.complex64)
    offsets_m *= np.exp(1j * (courses_rad - courses_rad[lenders]))[:, None, None]
    wrong[..., : 2 * SAMPLES] = offsets_m.view(np.float32)

    doubts = np.minimum(rng.random((count, 1)) / (1 - FULL_DOUBT_SHARE), 1)
    loaded = rng.random((count, slots)) < rng.random((count, 1)) / (1 - EVERY_SLOT_SHARE)
    loaded &= rng.random((count, 1)) < LOADED_SHARE
    pieces = np.where((loaded & (rng.random((count, 1)) < doubts))[..., None], wrong, pieces)
    pieces[loaded, RECENCY] = pieces[loaded, OWN] = 0
    pieces[..., DOUBT] = loaded * doubts * pieces[..., PRESENT]
    return pieces
