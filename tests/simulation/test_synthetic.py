"""The made-up sites that the open model learns from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from edge_pred.artifacts.terms import Terms
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.offline.data.soundness import require_sound
from edge_pred.offline.simulation.synthetic import bodies
from edge_pred.offline.simulation.synthetic.errands import Errands
from edge_pred.offline.simulation.synthetic.habits import Habits
from edge_pred.offline.simulation.synthetic.hallways import hallway_recording
from edge_pred.offline.simulation.synthetic.layout import Layout
from edge_pred.offline.simulation.synthetic.parties import Party, Walk
from edge_pred.offline.simulation.synthetic.recording import synthetic_recording
from edge_pred.offline.simulation.synthetic.scene import Frame, Scene
from edge_pred.offline.simulation.synthetic.tracker import Quality, SimulatedTracker

STEP_S = 0.1
OPEN_FLOOR = Layout(np.full(2, 15.0), np.empty((0, 2)), np.empty((0, 2)), np.empty(0, bool))
PERFECT = Quality(*np.zeros(len(Quality._fields)))._replace(
    range_m=1000, wobble_s=1, depth_ratio=1, threshold=-100, keep_s=0.5
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def walked(parties, steps, robot=1000j):
    """(steps, people) points on an open floor, round a standing robot. NaN after leaving."""
    points = np.array([*np.concatenate([one.centre + one.circle_m for one in parties]), robot])
    numbers = np.append(np.arange(len(parties)).repeat([len(one.members) for one in parties]), -1)
    velocities, berths_m, trail = 0 * points, np.where(numbers < 0, 1.2, 0.7), []
    for _ in range(steps):
        wanted, here = 0 * points, numbers < 0
        for party in parties:
            own = party.members
            if (wish := party.wanted_m_s(points[own], velocities[own], STEP_S)) is not None:
                wanted[own], here[own] = wish, True
        parties = [party for party in parties if here[party.members[0]]]
        now = points[here], velocities[here]
        avoiding = bodies.avoidance_m_s2(*now, numbers[here], berths_m[here], numbers[here] >= 0)
        velocities[here] = bodies.accelerated(
            *now, wanted[here], avoiding, bodies.USUAL_BUILD, OPEN_FLOOR.walls(), STEP_S
        )
        points = points + velocities * STEP_S * here
        trail.append(np.where(here, points, np.nan)[:-1])
    return np.array(trail)


def to(end):
    return lambda party: (one for one in [Walk([end], 1.3, lambda at: np.ones(len(at)), False)])


def test_a_seed_gives_one_sound_recording_that_is_ours():
    first, again, other = map(synthetic_recording, (7, 7, 4))
    np.testing.assert_array_equal(first.xy, again.xy)
    assert len(first) != len(other) and first.terms == other.terms == Terms()
    require_sound([first, other], Sampling())


def test_walkers_keep_their_pace_better_in_a_street(rng):
    def spread(is_street):
        layout, spreads = replace(OPEN_FLOOR, is_street=is_street), []
        for _ in range(8):
            errands = Errands(layout, Habits(layout, rng), rng)
            party = Party(np.arange(1), -14 + 0j, partial(errands.passing, stops=[14 + 0j]), rng)
            steps_m = np.abs(np.diff(walked([party], 90)[20:, 0]))
            spreads.append(np.nanstd(steps_m) / np.nanmean(steps_m))
        return np.median(spreads)

    assert spread(True) < 0.7 * spread(False)


def test_a_precise_tracker_has_less_noise(rng):
    usual, precise = ([Quality.drawn(rng, one).jitter_m for _ in range(50)] for one in (0, 1))
    assert np.median(precise) < 0.25 * np.median(usual)


@pytest.mark.parametrize("seed", range(8))
def test_people_keep_out_of_blocks_and_each_other_and_move_as_people_can(seed):
    rng = np.random.default_rng(seed)
    scene = Scene(layout := Layout.drawn(rng, street_share=seed >= 6), 60, rng)
    scene._arrive(0.2)  # At a quiet site, nobody need come in a minute.
    frames = [scene.step(0.2) for _ in range(300)][::5]
    points = np.concatenate([frame.points for frame in frames])
    assert len(points) > 50 and all(layout.is_free(point, 0) for point in points)
    apart_m = np.concatenate([pdist(as_xy(frame.points)) for frame in frames])
    assert (apart_m < 0.25).sum() < 0.01 * len(points)
    assert 1 < max(np.abs(frame.velocities_m_s).max(initial=0) for frame in frames) < 5


@pytest.mark.parametrize("seed", range(20))
def test_routes_go_round_the_blocks(seed):
    rng = np.random.default_rng(seed)
    layout = Layout.drawn(rng)
    start, end = layout.edge_point(seed, rng), layout.free_point(rng)
    corners = np.array([start, *layout.route(start, end)])
    assert corners[-1] == end and not layout.walls().crossed(corners[:-1], corners[1:]).any()


def test_routes_repeat(rng):
    habits = Habits(OPEN_FLOOR, rng)
    starts = as_xy(np.array([habits.way_through()[0] for _ in range(200)]))
    anywhere = as_xy(np.array([OPEN_FLOOR.edge_point(side, rng) for side in range(200)]))
    assert (pdist(starts) < 1.5).mean() > 2 * (pdist(anywhere) < 1.5).mean()


def test_a_group_walks_abreast(rng):
    trail = walked([Party(np.arange(3), 0j, to(30 + 0j), rng)], 150)[50:]
    assert trail.real.min(axis=1)[-1] > 12
    assert np.ptp(trail.real, axis=1).max() < 0.8 and np.ptp(trail.imag, axis=1).min() > 0.9


def test_a_walker_goes_round_a_robot_in_the_way():
    def trail(robot):
        party = Party(np.arange(1), 0j, to(16 + 0j), np.random.default_rng(0))
        return walked([party], 100, robot)[:, 0]

    robot = trail(1000j)[60]
    assert np.abs(trail(robot) - robot).min() > 0.7 and trail(robot)[-1].real > robot.real + 2


def test_a_queue_forms_and_everyone_is_served():
    rng = np.random.default_rng(1)
    errands = Errands(OPEN_FLOOR, Habits(OPEN_FLOOR, rng), rng)
    script, counter = partial(errands.queueing, arrives=True), errands._places[0]
    starts = counter + 3j * (errands._places[1] - counter) * np.arange(1, 5) ** 0.5
    trail = walked([Party(np.array([n]), at, script, rng) for n, at in enumerate(starts)], 1800)
    standing = np.abs(np.diff(trail, axis=0)) < 0.1 * STEP_S
    served = standing & (np.abs(trail[1:] - counter) < 0.6)
    assert standing.sum(axis=1).max() >= 3 and served.sum(axis=0).min() > 10
    assert np.isnan(trail[-1]).all()


def tracked(quality, rng, walls=None, others=()):
    """The ids and errors of a walker who passes the robot 5 m away."""
    tracker = SimulatedTracker(quality, walls or OPEN_FLOOR.walls(), np.empty(0, complex), rng)
    rows = []
    for x_m in np.arange(-10, 10, STEP_S):
        points = np.array([x_m + 5j, *others])
        frame = Frame(1 + np.arange(len(points)), points, np.ones(len(points), complex), 0j, 0j)
        ids, seen = tracker.step(frame, STEP_S)
        rows += [(ids[0], seen[0] - points[0])] if len(ids) == len(points) else []
    return map(np.array, zip(*rows, strict=True))


def test_a_perfect_tracker_reports_the_truth(rng):
    ids, errors_m = tracked(PERFECT, rng)
    assert len(ids) == 200 and len(set(ids)) == 1 and np.abs(errors_m).max() < 1e-9


def test_a_wall_hides_a_walker_who_then_gets_a_new_id(rng):
    pillar = Layout(np.full(2, 15.0), np.array([[0, 2.5]]), np.full((1, 2), 0.5), np.ones(1, bool))
    ids, _ = tracked(PERFECT, rng, pillar.walls(only_tall=True))
    assert 170 < len(ids) < 180 and len(set(ids)) == 2


def test_a_filter_smooths_jitter_and_lags_at_first(rng):
    _, raw_m = tracked(PERFECT._replace(jitter_m=0.05), rng)
    _, smooth_m = tracked(PERFECT._replace(jitter_m=0.05, filter_s=0.3), rng)
    assert np.abs(np.diff(smooth_m)).mean() < 0.6 * np.abs(np.diff(raw_m)).mean()
    assert smooth_m[3:10].real.mean() < -0.1


def test_glitches_are_short_and_leave_the_rest_exact(rng):
    _, errors_m = tracked(PERFECT._replace(glitches_per_s=1), rng)
    assert 0.05 < (np.abs(errors_m) > 1e-9).mean() < 0.4 and np.abs(errors_m).max() < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_a_hallway_is_sound_and_its_seed_decides_it(seed):
    recording = hallway_recording(seed)
    require_sound([recording], Sampling())
    assert 0.7 < np.quantile(recording.speeds_m_s(), 0.8) < 2.2
    np.testing.assert_array_equal(hallway_recording(seed).xy, recording.xy)


def test_close_people_swap_ids(rng):
    ids, _ = tracked(PERFECT._replace(swaps_per_s=5), rng, others=[5.5j])
    assert len(set(ids)) == 2


def test_clutter_gives_ghosts_that_come_and_go(rng):
    tracker = SimulatedTracker(PERFECT, OPEN_FLOOR.walls(), np.array([3 + 0j]), rng)
    nobody = Frame(np.empty(0, int), np.empty(0, complex), np.empty(0, complex), 0j, 0j)
    ids = np.concatenate([tracker.step(nobody, STEP_S)[0] for _ in range(600)])
    assert 60 < len(ids) < 400 and len(set(ids)) > 3
