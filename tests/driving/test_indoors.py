import math
from dataclasses import replace

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import Pose, as_xy
from edge_pred.offline.data.recording import Recording, seen_from_robot
from edge_pred.offline.driving.costs import ARMS, ARMS_AMONG_WALLS, PRESENT, RISK, UNSEEN
from edge_pred.offline.driving.crossings import Crossing, hard_crossings
from edge_pred.offline.driving.drive import Run, drive, judged
from edge_pred.offline.driving.experience import experienced_scenes
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.indoors.free_space import smoothed
from edge_pred.offline.driving.indoors.lookout import Lookout
from edge_pred.offline.driving.indoors.route import Route
from edge_pred.offline.driving.indoors.routing import FreeRoutes, OwnRoutes
from edge_pred.offline.driving.indoors.ward import Ward
from edge_pred.offline.driving.indoors.ward_layout import drawn_layout
from edge_pred.offline.driving.planner import Robots
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.driving.scene import WARM_UP_TICKS, Scene
from edge_pred.unseen.view import View
from tests import maps

BLIND, ROBOT, NOON_S = Run(ARMS[PRESENT].cost, 0), Robot(), 1.8e9
# A corridor of 2 m, along the x axis to the origin and then up the y axis.
BEND = maps.drawn([-12 + 1j, -1 + 1j, -1 + 12j, 1 + 12j, 1 - 1j, -12 - 1j, -12 + 1j])
BUILDING = Building(BEND)
ROUTE = Route(BUILDING, ROBOT, smoothed(np.array([-4, 0, 4j])))


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load(map=BEND)


def recording_of(*places_m, from_s=-3.0, to_s=12.0):
    times_s = np.arange(from_s, to_s, 0.1)
    xy = as_xy(np.concatenate([place_m(times_s) + 0j * times_s for place_m in places_m]))
    ids = np.repeat(np.arange(len(places_m)), len(times_s)).tolist()
    return Recording.from_rows("walkers", NOON_S + np.tile(times_s, len(places_m)), ids, xy)


def scene_of(*places_m, route=ROUTE):
    return Scene.of(Crossing.along(route, recording_of(*places_m), NOON_S, 0))


def round_the_bend(along_m):
    """Up the corridor, from its corner."""
    return np.where(along_m < 0, along_m, 1j * along_m)


def room_m(points, occupancy=BEND):
    """To the nearest occupied cell's centre, by brute force."""
    y, x = occupancy.occupied.nonzero()
    walls = occupancy.frame_from_cells(x + 1j * y + 0.5 + 0.5j)
    return np.abs(np.asarray(points)[:, None] - walls).min()


@pytest.mark.parametrize("yaw_rad", [0, 2.1])
def test_the_view_the_walls_and_other_people_hide(yaw_rad):
    turn, shift = np.exp(1j * yaw_rad), 300 - 70j
    corner = complex(*BEND.origin[:2]) * turn + shift
    moved = replace(BEND, origin=Pose(corner.real, corner.imag, yaw_rad))
    eye = -5 * turn + shift
    pose = Pose(eye.real, eye.imag, yaw_rad)
    # In sight, behind that one, round the corner, far ahead, beside the robot, and behind it.
    people = np.array([-3 - 0.2j, -1 - 0.5j, 3j, 0.5 + 0.6j, -5 + 0.7j, -7]) * turn + shift

    def seen(*view):
        return Building(moved, View(*view)).sees(pose, people).nonzero()[0].tolist()

    assert seen() == [0, 3, 4, 5]
    assert seen(10.0, math.radians(110)) == [0, 3]
    assert seen(4.0, math.radians(110)) == [0]
    assert seen(10.0, math.radians(110), math.pi / 2) == [4]


def test_the_tracker_is_late_and_gives_a_new_id_after_a_loss():
    scene = scene_of(lambda times_s: -2 + 0.1j * np.sin(times_s))
    lookout, arrived = Lookout(BUILDING, scene), []
    for tick in range(30):
        pose = Pose(-5 + tick / 100, 0, math.pi * (tick == 5 or 10 <= tick < 20))
        messages, then = lookout.step(tick, scene.messages[tick], pose)
        for one in messages:
            assert one.stamp_s == pytest.approx((tick - WARM_UP_TICKS) / 10 - 0.2, abs=1e-5)
            assert then.x_m == pytest.approx(pose.x_m - 0.02)
        arrived.append("".join(str(id) for one in messages for id in one.people) or ".")
    assert "".join(arrived) == "..00000.0000..........11111111"
    assert lookout.reported[0, :30].tolist() == [one != "." for one in arrived]


@pytest.mark.parametrize("robot", [Robot(), Robot(0.7, 0.6), Robot(0.1, 2)])
def test_the_robot_takes_the_corner_clear_of_the_walls(predictor, robot):
    route, places_m = Route(BUILDING, robot, smoothed(robot.speed_m_s * np.array([-4, 0, 4j]))), []
    (outcome,) = drive(
        scene_of(lambda _: -11, route=route),
        [BLIND],
        robot,
        predictor,
        watch=lambda robots, *_: places_m.append(robots.places_m[0]),
    )
    assert outcome.time_s < 9 and room_m(places_m) > robot.radius_m + 0.05


@pytest.mark.parametrize("robot", [Robot(), Robot(0.1, 2)])
def test_a_wall_stops_a_robot_that_is_lured_through_it(robot):
    crossing = Crossing.along(replace(ROUTE, robot=robot), None, 0, 0)
    robots, places_m = Robots(crossing, robot, 1), []
    for _ in range(50):
        robots.step(np.arange(1), lambda points: 1e6 * np.abs(points + 3 + 4j).sum(axis=-1))
        places_m.append(robots.places_m[0])
    assert robot.radius_m < room_m(places_m) < robot.radius_m + 0.1 and places_m[-1].imag > -1


def test_no_cost_is_asked_about_a_place_beyond_a_wall():
    robots, asked = Robots(Crossing.along(ROUTE, None, 0, 0), ROBOT, 1), []
    robots.step(np.arange(1), lambda points: asked.append(points) or 0)
    assert 0.5 < np.abs(asked[0][asked[0].real < -1.3].imag).max() < 0.76


def test_someone_round_the_corner_is_forecast_only_once_in_sight(predictor):
    noted = []

    def note(robots, crowd, perception, tick):
        noted.append((len(perception.forecast.ids), robots.places_m[0].real))

    scene = scene_of(lambda _: -0.65 + 3j)
    (outcome,) = drive(scene, [Run(ARMS[RISK].cost, 30)], ROBOT, predictor, watch=note)
    assert -1.6 < min(x_m for count, x_m in noted if count) < 0 and not outcome.collision


@pytest.mark.parametrize(
    ("place_m", "reported_from_s", "expected"),
    [
        (lambda _: -2, -2, (1, 0, 0, 0)),
        (lambda _: -2, 0.5, (1, 1, 0, 0)),
        (lambda times_s: 2 * times_s - 6, 9, (0, 0, 1, 1)),  # overtakes
        (lambda times_s: 4 - times_s, 0, (0, 0, 1, 0)),  # comes once the robot has stopped
        (lambda _: 5j, 0, (0, 0, 0, 0)),
    ],
)
def test_contacts_are_told_apart_by_who_moved_and_how_long_they_were_known(
    place_m, reported_from_s, expected
):
    scene, times_s = scene_of(place_m), np.arange(71) / 10
    reported = np.arange(scene.places.shape[1])[None] >= WARM_UP_TICKS + 10 * reported_from_s
    people_m = scene.places[:, WARM_UP_TICKS:][:, :71]
    found = judged(scene, ROBOT, np.minimum(times_s, 3) - 4 + 0j, people_m, reported)
    assert found[-4:] == expected


def test_people_who_react_stay_inside_the_walls(predictor):
    route, people_m = Route(BUILDING, ROBOT, smoothed(np.array([-9 + 0.2j, -4 + 0.2j]))), []
    drive(
        scene_of(lambda times_s: -3 - times_s + 0.62j, route=route),
        [BLIND],
        ROBOT,
        predictor,
        True,
        lambda _, crowd, __, tick: people_m.append(crowd.places_m(tick)[0]),
    )
    assert 0.68 < np.imag(people_m).max() < 0.76


def test_free_routes_fit_between_the_walls_and_meet_the_walker(predictor):
    recording = recording_of(lambda times_s: round_the_bend(8 - times_s), to_s=16)
    crossings = hard_crossings([recording], 3, ROBOT, router=FreeRoutes(BUILDING, ROBOT))
    assert len(crossings) == 3
    for crossing in crossings:
        assert room_m(crossing.route.points_m) > 0.3 and 7 < crossing.length_s < 8.1
        (outcome,) = drive(Scene.of(crossing), [BLIND], ROBOT, predictor)
        assert outcome.collision and not outcome.timeout


def test_unknown_cells_are_not_driven_through_but_hide_nobody():
    unknown = np.zeros_like(BEND.occupied)
    unknown[:, 220:240] = True  # from x = -4 to -3
    building = Building(replace(BEND, unknown=unknown & ~BEND.occupied))
    assert FreeRoutes(building, ROBOT)(0, -8 + 0j, (3, 3), 0)
    assert not FreeRoutes(building, ROBOT)(0, -3.5 + 0j, (3, 3), 0)
    assert building.sees(Pose(-6, 0, 0), np.array([-2 + 0j])).all()


def test_an_own_route_is_where_the_recorded_robot_went():
    recording = recording_of(lambda times_s: round_the_bend(8 - times_s), to_s=16)
    with pytest.raises(InputError, match="have none"):
        OwnRoutes(BUILDING, ROBOT, [recording])
    path_m = round_the_bend(3 - np.abs(recording.stamps_s - NOON_S - 6)) + 0.2 - 0.2j
    poses = np.column_stack([as_xy(path_m), np.zeros(len(path_m))])
    recording = seen_from_robot(recording, recording.stamps_s, poses)
    router = OwnRoutes(BUILDING, ROBOT, [recording])
    for crossing in hard_crossings([recording], 3, ROBOT, router=router):
        apart_m = np.abs(crossing.route.points_m[:, None] - path_m)
        assert apart_m.min(axis=1).max() < 0.2
        # That robot turned round, but no route does.
        assert abs(crossing.goal_m - crossing.start_m) > 0.7 * crossing.length_s > 2.5


def test_the_memory_holds_only_what_earlier_passes_saw(predictor):
    def to_and_fro(times_s):
        return -5 + 3 * np.sin(times_s / 3)

    # One walks in the corridor, and one behind its wall.
    recording = recording_of(to_and_fro, lambda times_s: to_and_fro(times_s) - 2j, to_s=60)
    route = Route(BUILDING, ROBOT, smoothed(np.array([-11 + 0.4j, -2 + 0.4j])))
    crossings = [Crossing.along(route, recording, NOON_S + at_s, 0) for at_s in (-1, 20, 50)]
    memories = [scene.memory for _, scene in experienced_scenes(crossings, 0.02, predictor)]
    assert 0 == len(memories[0]) < len(memories[1]) < len(memories[2])
    grid, points = memories[2].grid_in_world, memories[2].pieces().points
    assert np.abs((points * np.exp(1j * grid.yaw_rad)).imag + grid.y_m).max() < 0.2


def test_a_ward_is_seeded_and_its_people_use_its_doors_unequally():
    ward = Ward(7)
    recording, layout = ward.recording(600), ward.layout
    table = recording.sightings
    assert np.array_equal(Ward(7).recording(60).xy[:50], recording.xy[:50])
    assert room_m(table.points[::20], layout.map) > 0.2
    assert 0.4 < recording.speeds_m_s().min() < recording.speeds_m_s().max() < 2.5
    ends_m = np.abs(table.points[table.last_rows(), None] - layout.seats_m)
    arrivals = np.bincount(ends_m.argmin(axis=1), minlength=len(layout.seats_m))
    assert ends_m.min(axis=1).max() < 1
    assert arrivals[layout.traffic.argmax()] > 3 * arrivals[layout.traffic.argmin()]
    assert len({drawn_layout(np.random.default_rng(n)).stations_m[1] for n in range(20)}) == 20


def test_a_wards_passes_go_round_a_blind_corner_to_both_branches_and_back():
    ward = Ward(8)
    crossings = ward.crossings(4, ROBOT)
    ends_m = np.array([[one.start_m, one.goal_m] for one in crossings])
    stations = np.abs(ends_m[..., None] - ward.layout.stations_m).argmin(axis=-1)
    assert stations.tolist() == [[0, 1], [1, 0], [0, 2], [2, 0]]
    for one in crossings:
        assert room_m(one.route.points_m[::3], ward.layout.map) > 0.5
        assert not ward.building.is_open(one.start_m, np.array([one.goal_m]))[0]


def test_the_robot_slows_only_where_its_route_runs_out_of_its_sight():
    predictor = Predictor.load("constant-velocity", map=BEND, view=BUILDING.view)
    route = Route(BUILDING, ROBOT, smoothed(np.array([-8, 0, 4j])))
    scene = scene_of(lambda _: -11 + 0j, route=route)

    def speeds_m_s(cost):
        found = []

        def note(robots, *_):
            found.append((robots.places_m[0].real, abs(robots.velocities_m_s[0])))

        (outcome,) = drive(scene, [Run(cost, 40)], ROBOT, predictor, watch=note)
        assert not outcome.timeout
        x_m, speeds = np.array(found[15:]).T
        return speeds[x_m < -3.5].mean(), speeds[(x_m > -2) & (x_m < -1)].mean()

    # The prior alone slows it little, so this pays as a much busier corner would.
    busy = replace(ARMS_AMONG_WALLS[UNSEEN].cost, speed_weight=8)
    (_, careless), (far_off, wary) = speeds_m_s(ARMS_AMONG_WALLS[RISK].cost), speeds_m_s(busy)
    assert wary < 0.8 * min(careless, far_off)


def test_the_filters_paths_stop_at_a_wall():
    lines_m = np.array([-5 + 1j * np.arange(5) * 0.5, -5 + np.arange(5) * 0.5])
    cut_m = BUILDING.cut_short(lines_m)
    assert 0.55 < cut_m[0].imag.max() < 0.75 and np.array_equal(cut_m[1], lines_m[1])
