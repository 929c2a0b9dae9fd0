"""After a jump of the pose, what is kept is where people really walked, and little else is lost."""

import numpy as np
import pytest

from edge_pred import Predictor
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import NOWHERE, Pose, as_xy, composed, world_from_robot
from edge_pred.localisation.relocalisations import Correction, Relocalisations
from tests.maps import drawn
from tests.memory.test_writer import ROBOT, corner, off_route_m, play, samples


def hidden_s(*moves):
    """The spans that are hidden after these (seconds, x or pose). The robot starts at x = 0."""
    jumps, old, hidden = (
        Relocalisations(0),
        NOWHERE,
        np.zeros(round(moves[-1][0] / KEYFRAME_S) + 2, bool),
    )
    for at_s, to in moves:
        new = to if isinstance(to, Pose) else Pose(to, 0, 0)
        if verdict := jumps.corrected(Correction(old, new), round(at_s / KEYFRAME_S)):
            hidden[verdict.settled_keyframe + 1 :] = False
            hidden[verdict.suspects] = True
        old = new
    edges = np.flatnonzero(np.diff(hidden)) * KEYFRAME_S
    return [tuple(span) for span in edges.round().reshape(-1, 2).tolist()]


SLIP = [(200 + 2 * step, 0.5 * step) for step in range(1, 9)]
CASES = {
    "a small correction": ([(100, 0.6)], []),
    "a correction": ([(200, 1)], [(140, 200)]),
    "a late initial pose": ([(600, 5)], [(0, 600)]),
    "a late initial heading": ([(600, Pose(0, 0, 1))], [(0, 600)]),
    "an initial pose at the third try": ([(100, 1), (200, 6), (400, -9)], [(0, 400)]),
    "a kidnapping late in the day": ([(9000, 30)], [(8940, 9000)]),
    "out and back": ([(100, 5), (280, 0.4)], [(100, 280)]),
    "out, on and back": ([(9000, 5), (9100, -20), (9300, 0)], [(9000, 9300)]),
    "out and roughly back": ([(9000, 5), (9300, 2.5)], [(8940, 9300)]),
    "a glitch": ([(100, 0.8), (102, 0)], [(100, 102)]),
    "a metre out for long": ([(100, 1), (400, 0)], [(100, 400)]),
    "a glitch back to a wrong start": ([(100, 5), (300, 0), (302, 5)], [(0, 100), (300, 302)]),
    "a slip that the localiser showed": ([*SLIP, (230, 0)], [(170, 230)]),
    "a long one": ([*SLIP, (500, 0)], [(202, 500)]),
}


@pytest.mark.parametrize("case", CASES)
def test_what_a_jump_makes_suspect(case):
    moves, spans_s = CASES[case]
    assert hidden_s(*moves) == spans_s


@pytest.mark.parametrize("every_s", [46, 100])
def test_hours_of_glitches_cost_only_themselves(every_s):
    starts_s = range(every_s, 7200, every_s)
    moves = [move for at_s in starts_s for move in ((at_s, 0.8), (at_s + 2, 0))]
    assert hidden_s(*moves) == [(at_s, at_s + 2) for at_s in starts_s]


def off(x_m):
    return composed(Pose(x_m, 0.0, 0.0), ROBOT)


def test_a_correction_does_not_shift_the_first_days_memory():
    predictor = Predictor.load()
    play(predictor, corner(12.0), ROBOT)
    for tick in range(121, 151):
        play(predictor, corner(tick / 10, tick / 10), off((tick - 120) / 10))
    play(predictor, corner(25.0, 15.1), ROBOT)
    assert predictor.memory_pieces > 20 and off_route_m(samples(predictor)) < 0.3


@pytest.mark.parametrize("wrong", [off(5), NOWHERE], ids=["elsewhere", "at the origin"])
@pytest.mark.parametrize("is_anchored", [False, True])
def test_an_excursion_leaves_the_memory_as_it_was(wrong, is_anchored):
    predictor = Predictor.load()
    if is_anchored:
        predictor.place_site(NOWHERE)
    play(predictor, corner(15.0), ROBOT)
    before, costs = samples(predictor), costs_of(predictor)
    play(predictor, corner(22.0, 15.1), wrong)
    play(predictor, corner(22.1, 22.1), ROBOT)
    np.testing.assert_allclose(samples(predictor), before, rtol=0, atol=1e-6)
    np.testing.assert_allclose(costs_of(predictor), costs, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("gap_s", "pose", "resets"),
    [(5, NOWHERE, 1), (3600, NOWHERE, 1), (90, Pose(0.2, 0, 0), 1), (900, Pose(0.03, 0, 0), 0)],
)
def test_a_restart_in_a_gap_is_seen_but_a_drive_to_the_dock_is_none(gap_s, pose, resets):
    predictor, robot = Predictor.load(), Pose(3.0 if gap_s == 5 else 300.0, 2.0, 0.3)
    for stamp_s in np.arange(30) / 5:
        predictor.observe(stamp_s, [1], [[stamp_s, 0]], robot)
    before = samples(predictor)
    predictor.observe(6 + gap_s, [], np.empty((0, 2)), pose)
    after = samples(predictor)
    if resets:
        after = world_from_robot(after - complex(*pose[:2]), robot)
    assert predictor.counts.resets_by_pose == resets and len(before) > 5
    np.testing.assert_allclose(after, before, rtol=0, atol=1e-6)


def test_what_a_wrong_first_placement_took_into_the_site_goes_with_it():
    predictor = Predictor.load()
    predictor.place_site(None)
    play(predictor, corner(6.0), ROBOT)
    predictor.place_site((1, 0, 0))
    assert predictor.memory_pieces > 5
    predictor.place_site(NOWHERE)
    assert not predictor.memory_pieces


@pytest.mark.parametrize("start", ["nothing", "a memory", "a map"])
def test_a_replay_is_identical_although_the_site_was_placed_late(start):
    learner, runs = Predictor.load(), []
    play(learner, corner(10.0))
    wall = drawn([-5j, 5j])
    given = {"a memory": {"memory": learner.remembered()}, "a map": {"map": wall}}
    predictor = Predictor.load(**given.get(start, {}))
    for _ in range(2):
        for stamp_s, ids, points in corner(12.0, period_s=0.2):
            if stamp_s > 5:
                predictor.place_site((0.1 * stamp_s, 0, 0))
            predictor.observe(stamp_s, ids, as_xy(points))
        runs.append((predictor.predict().paths, samples(predictor)))
        predictor.reset()
    for first, second in zip(*runs, strict=True):
        np.testing.assert_array_equal(first, second)


def costs_of(predictor):
    memory = predictor._site.memory
    cells = memory.cells[: len(held := memory._held())]
    return np.array([cells[name][held] for name in ("x_m", "y_m", "born", "missing")]).T
