"""What is learned on one floor is used there alone, and is saved in that floor's file alone."""

from dataclasses import replace

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import Pose, as_points, as_xy, robot_from_world
from edge_pred.memory.file import read_memory
from edge_pred.memory.pieces import samples_in_site
from edge_pred.site import floors
from tests.floors import A, B, C, mapped

MAPS = {"A": mapped(A), "B": mapped(B), "C": mapped(C)}
# Every floor has a wall along x = 0. Each one's people cross it at a y of their own, and turn.
DOORS_M = {"A": -3.0, "B": 0.0, "C": 3.0}


class Robot:
    def __init__(self, **settings):
        self.predictor, self.ticks, self.pose = Predictor.load(**settings), 0, Pose(12, 3, 0)

    def watch(self, floor, until_m=6.0):
        """One person of that floor. Returns the last forecast."""
        person = self.ticks
        for along_m in np.arange(-4, until_m, 0.25):
            self.ticks += 1
            point = 1j * DOORS_M[floor] + min(along_m, 2) + 0.3j * max(along_m - 2, 0)
            seen = as_xy(robot_from_world(np.array([point]), self.pose))
            self.predictor.observe(self.ticks / 5, [person], seen, self.pose)
        forecast, self.ticks = self.predictor.predict(), self.ticks + 25
        return forecast

    def visit(self, *names):
        for name in names:
            self.predictor.set_map(MAPS[name])
            self.watch(name)
        return self

    def jump(self):
        self.pose, self.ticks = self.pose._replace(x_m=-self.pose.x_m), self.ticks + 1
        self.predictor.observe(self.ticks / 5, [], np.empty((0, 2)), self.pose)

    def passes(self, floor):
        return (as_points(self.watch(floor, -1.5).paths).real > 0.2).any()

    @property
    def walks(self):
        return walks_in(self.predictor.remembered())


def walks_in(stored):
    """The floors whose people it holds."""
    anchors = samples_in_site(stored.pieces, stored.grid_in_site)[:, 5]
    return "".join(name for name, y_m in DOORS_M.items() if (abs(anchors.imag - y_m) < 1).any())


@pytest.fixture(scope="module")
def shared():
    return Robot()


@pytest.fixture
def robot(shared):
    shared.predictor.set_map(MAPS["A"])
    shared.predictor.reset()
    return shared


@pytest.fixture
def file(robot, tmp_path):
    robot.visit("A").predictor.save_memory(tmp_path / "a.memory")
    return tmp_path / "a.memory"


def test_each_floor_comes_back_whole_with_its_own_map(robot):
    predictor, left = robot.predictor, {}
    for name, between in zip("ABACB", [(), (), [None], [None], [mapped([])]], strict=True):
        for one in (*between, MAPS[name]):
            predictor.set_map(one)
        found = predictor.remembered().pieces, predictor._site.walls.crossings
        if name in left:
            np.testing.assert_equal(found, left[name])
        assert bool(predictor.memory_pieces) == (name in left) == robot.passes(name)
        robot.watch(name)
        assert robot.walks == name
        left[name] = predictor.remembered().pieces, predictor._site.walls.crossings
    assert [robot.passes(name) for name in "ABC"] == [False, True, False]


def test_a_model_with_no_memory_sets_its_openings_and_radii_aside():
    robot = Robot(model="constant-velocity").visit("A")
    for tick in range(robot.ticks, robot.ticks + 60):
        robot.predictor.step(tick / 5, [-1], [[np.sin(tick / 3), 5]], robot.pose)
    coverage, robot.ticks = robot.predictor.coverage[1], robot.ticks + 90
    robot.predictor.set_map(MAPS["B"])
    assert np.isnan(robot.predictor.coverage[1]) and not robot.passes("A")
    robot.predictor.set_map(MAPS["A"])
    assert robot.predictor.coverage[1] == coverage and robot.passes("A")


def test_a_map_that_grows_is_one_floor(robot):
    robot.predictor.set_map(MAPS["C"])
    counts = []
    for reach_m in (9, 12, 16, 30):
        robot.predictor.set_map(mapped(B, seen=lambda points, to=reach_m: np.abs(points) < to))
        robot.watch("B")
        counts.append(robot.predictor.memory_pieces)
    assert (np.diff(counts) > 10).all() and robot.walks == "B"


def test_a_map_that_grows_from_the_lift_does_not_take_the_last_floor_over(robot):
    pieces = robot.visit("A").predictor.memory_pieces
    for reach_m in range(4, 34, 3):
        robot.predictor.set_map(mapped(B, seen=lambda at, to=reach_m: np.abs(at - 12 - 6j) < to))
        robot.watch("B", 0)
    assert robot.walks == "B"
    robot.predictor.set_map(MAPS["A"])
    assert robot.walks == "A" and robot.predictor.memory_pieces == pieces


def test_who_was_seen_between_two_floors_maps_joins_neither(robot):
    robot.visit("A").predictor.set_map(None)
    robot.watch("B")
    assert robot.visit("C").walks == "C" and robot.visit("A").walks == "A"


@pytest.mark.parametrize("jumps_first", [True, False])
def test_the_pose_that_is_set_for_another_floor_hides_nothing_of_this_one(robot, jumps_first):
    pieces = robot.visit("A").predictor.memory_pieces
    for name in "BA":
        robot.predictor.observe(robot.ticks / 5, [], np.empty((0, 2)), robot.pose)
        if jumps_first:
            robot.jump()
            robot.watch(name)
        robot.predictor.set_map(MAPS[name])
        if not jumps_first:
            robot.predictor.observe(robot.ticks / 5, [], np.empty((0, 2)), robot.pose)
            robot.jump()
    assert robot.predictor.counts.resets_by_pose == 2
    assert robot.predictor.memory_pieces == pieces and robot.walks == "A" and robot.passes("A")


def test_the_floor_may_change_while_the_sites_place_is_unknown(robot):
    predictor = robot.visit("A").predictor
    for name in "BA":
        predictor.place_site(None)
        robot.watch("C")
        predictor.set_map(MAPS[name])
        assert not predictor.memory_pieces
        robot.watch("B")
        predictor.place_site((0, 0, 0))
        assert robot.walks == name


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_only_ever_gets_its_own_floor(robot, file, caplog, overwrite):
    pieces = robot.visit("A").predictor.memory_pieces
    robot.visit("B").predictor.save_memory(file, overwrite=overwrite)
    assert (
        len(read_memory(file).pieces.points) == pieces and "this floor is not saved" in caplog.text
    )
    robot.predictor.save_memory(other := file.with_name("b.memory"))
    robot.visit("C", "A").predictor.save_memory(other, overwrite=overwrite)
    assert [walks_in(read_memory(one)) for one in (file, other)] == ["A", "B"]


def test_a_floor_that_has_no_file_is_told_of_once(robot, tmp_path, caplog):
    robot.visit("A", "B")
    for _ in range(2):
        robot.predictor.save_memory(tmp_path / "m")
    assert walks_in(read_memory(tmp_path / "m")) == "B"
    assert caplog.text.count("another floor is not saved") == 1


@pytest.mark.parametrize("is_map_late", [False, True])
def test_a_restart_on_another_floor_sets_the_file_aside(file, caplog, is_map_late):
    before, robot = read_memory(file), Robot(memory=file, map=None if is_map_late else MAPS["B"])
    robot.watch("B")
    assert robot.visit("B").walks == "B" and not robot.passes("A")
    assert "another floor than the memory file's" in caplog.text
    robot.predictor.save_memory(file)
    np.testing.assert_equal(read_memory(file).pieces, before.pieces)
    robot.predictor.reset()
    assert robot.walks == ""
    robot.predictor.set_map(mapped(A, 0.05))
    assert robot.predictor.memory_pieces == len(before.pieces.points) and robot.passes("A")


def test_a_file_with_no_sketch_is_of_the_first_map_and_keeps_that_without_one(tmp_path):
    (first := Robot()).watch("A")
    first.predictor.save_memory(file := tmp_path / "m")
    assert read_memory(file).sketch is None
    for given in (MAPS["A"], None):
        predictor = Predictor.load(memory=file, map=given)
        assert predictor.memory_pieces == first.predictor.memory_pieces
        predictor.save_memory(file)
    assert not Predictor.load(memory=file, map=MAPS["B"]).memory_pieces


def test_reset_forgets_every_floor_and_spares_their_files(robot, file):
    robot.visit("B").predictor.reset()
    assert robot.walks == "" and not robot.passes("B")
    with pytest.raises(InputError, match="holds another memory"):
        robot.predictor.save_memory(file)
    robot.predictor.set_map(MAPS["A"])
    assert robot.walks == "" and not robot.passes("A")


def test_past_the_limit_a_floor_is_forgotten_aloud_but_never_the_first(robot, monkeypatch, caplog):
    monkeypatch.setattr(floors, "MAX_FLOORS", 2)
    robot.visit("A").predictor.set_map(MAPS["C"])
    assert robot.visit("B") and "forgotten" not in caplog.text
    assert robot.visit("C") and "Only 2 floors are kept" in caplog.text
    robot.predictor.set_map(MAPS["A"])
    assert robot.walks == "A"


def test_a_map_with_no_wall_in_common_is_of_another_floor(robot):
    robot.visit("A").predictor.set_map(replace(MAPS["A"], origin=Pose(100.0, 0.0, 0.0)))
    assert robot.walks == ""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    robot, folder = Robot(), tmp_path_factory.mktemp("floors")
    for name in "AB":
        robot.visit(name).predictor.save_memory(folder / name)
    return {name: folder / name for name in "AB"}


@pytest.mark.parametrize("order", ["map first", "memory first", "no map between"])
def test_another_floors_memory_is_taken_before_or_after_its_map(files, order):
    robot = Robot().visit("C")
    predictor, pieces = robot.predictor, robot.predictor.memory_pieces
    predictor.set_map({"map first": MAPS["B"], "memory first": MAPS["C"]}.get(order))
    predictor.set_memory(files["B"])
    assert robot.walks == ("C" if order == "memory first" else "B")
    predictor.set_map(MAPS["B"])
    assert robot.walks == "B" and robot.passes("B") and not robot.passes("C")
    predictor.set_map(MAPS["C"])
    assert robot.walks == "C" and predictor.memory_pieces == pieces
    predictor.reset()
    predictor.set_map(MAPS["B"])
    assert predictor.memory_pieces == len(read_memory(files["B"]).pieces.points)


def test_a_memory_that_is_set_answers_as_one_that_was_loaded_and_the_tracks_stay(files):
    loaded, running = Predictor.load(memory=files["B"]), Predictor.load(memory=files["A"])
    for tick in range(4):
        if tick == 3:
            running.set_memory(files["B"])
        found = [one.step(tick / 10, [7], [[tick / 8, 0]]).paths for one in (loaded, running)]
        assert np.allclose(*found, atol=1e-3) == (tick == 3)


def test_setting_a_memory_spares_the_last_ones_file_and_a_bad_one_changes_nothing(files, tmp_path):
    robot, before = Robot(memory=files["A"], map=MAPS["A"]), files["A"].read_bytes()
    with pytest.raises(InputError, match="does not exist"):
        robot.predictor.set_memory(tmp_path / "missing")
    assert robot.walks == "A"
    robot.predictor.set_memory(None)
    assert robot.walks == "" and not robot.passes("A")
    with pytest.raises(InputError, match="holds another memory"):
        robot.predictor.save_memory(files["A"])
    assert files["A"].read_bytes() == before and robot.visit("A", "B", "A").walks == "A"
    with pytest.raises(InputError, match="has no memory"):
        Predictor.load("constant-velocity").set_memory(files["A"])


def test_a_file_keeps_the_traffic_of_its_first_ancestor_apart(files, tmp_path):
    first = parent = read_memory(files["A"])
    for name in ("child", "grandchild"):
        Robot(memory=parent).visit("A").predictor.save_memory(tmp_path / name)
        parent = read_memory(tmp_path / name)
        np.testing.assert_equal(parent.inherited, first.traffic)
    assert first.traffic and not first.inherited
