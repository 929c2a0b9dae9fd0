"""Nothing that is learned under a wrong pose costs what was sound."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from edge_pred import Predictor
from edge_pred.core.settings import KEYFRAME_S
from edge_pred.core.transforms import NOWHERE, Pose, as_xy, composed, inverse, robot_from_world
from edge_pred.localisation.relocalisations import OPEN_KEYFRAMES
from edge_pred.memory import cells, reserve
from edge_pred.memory.cells import SLOTS
from edge_pred.memory.file import StoredMemory, read_memory, write_memory
from edge_pred.memory.grid import Memory
from edge_pred.memory.pieces import AFTER, BEFORE, samples_in_site
from tests.memories import random_memory
from tests.memory.test_grid import SPOT, STRANGER, TIMES_S, add, ends_m, passing

CORNER, STEP_S = 412 - 873j, 0.2
ROBOT = Pose(CORNER.real - 1, CORNER.imag + 1, 0.3)
ERRORS = {"1 m": Pose(0.6, 0.8, 0), "180 degrees": Pose(0, 0, np.pi)}


class Hall:
    """A stream of people round a corner, which fills its cells within half a minute."""

    def __init__(self, predictor, seed=0, by_place=False):
        self.predictor, self.by_place, self.tick, self.error = predictor, by_place, 0, NOWHERE
        self.lanes_m = np.random.default_rng(seed).uniform(-0.7, 0.7, (2000, 2)) @ [1, 1j]
        predictor.place_site(NOWHERE)

    def run(self, duration_s, error=None, slides=False):
        """`error` is in the robot's frame. It comes at once, or slides in over the whole time."""
        ticks, was = round(duration_s / STEP_S), self.error
        for share in np.arange(1, ticks + 1) / ticks:
            if error:
                self.error = Pose(*np.add(was, (share if slides else 1) * np.subtract(error, was)))
            self._step(composed(ROBOT, self.error))
        return self

    def _step(self, believed):
        self.tick += 1
        ids = np.arange(max(self.tick // 4 - 12, 0), self.tick // 4 + 1)
        along_m = 1.25 * STEP_S * (self.tick - 4 * ids) - 6
        points = CORNER + self.lanes_m[ids] + along_m * np.where(along_m < 0, 1, 1j)
        if self.by_place:
            self.predictor.place_site(composed(ROBOT, inverse(believed)))
        seen, pose = as_xy(robot_from_world(points, ROBOT)), ROBOT if self.by_place else believed
        self.predictor.observe(STEP_S * self.tick, ids, seen, pose)


def marks(stored):
    """Each piece's anchor and the sample after it."""
    samples = samples_in_site(stored.pieces, stored.grid_in_site)[:, BEFORE : BEFORE + 2]
    return np.ascontiguousarray(samples).view(float)


def missing(sound, stored):
    return int((cKDTree(marks(stored)).query(marks(sound))[0] > 0.004).sum())


def recallable(predictor):
    memory = predictor._site.memory
    return StoredMemory("map", memory.grid_in_site, memory.part().pieces())


@pytest.fixture(scope="module")
def learner():
    return Predictor.load(max_robot_speed_m_s=3)


@pytest.fixture(scope="module")
def sound(learner):
    learner.reset()
    Hall(learner).run(50)
    stored = learner.remembered()
    assert len(stored.pieces.points) > 1.5 * learner.memory_pieces > 6 * SLOTS
    return stored


@pytest.fixture(scope="module")
def loaded(sound, tmp_path_factory):
    write_memory(path := tmp_path_factory.mktemp("reserve") / "hall.memory", sound)
    return Predictor.load(memory=path, max_robot_speed_m_s=3)


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("correction", ["a jump", "place_site", "gradual", "none"])
def test_a_file_loses_nothing_to_a_wrong_pose(sound, loaded, tmp_path, error, correction):
    loaded.reset()
    hall, path = Hall(loaded, 1, by_place=correction == "place_site"), tmp_path / "m"
    before = recallable(loaded)
    hall.run(30, ERRORS[error])
    loaded.save_memory(path)
    assert missing(before, recallable(loaded)) > 50 and not missing(sound, read_memory(path))
    hall.run(4)
    if correction == "gradual":
        hall.run(6, NOWHERE, slides=True)
    elif correction != "none":
        hall.run(STEP_S, NOWHERE)
        assert not missing(before, recallable(loaded)) and not missing(loaded.remembered(), sound)
    loaded.save_memory(path)
    assert not missing(sound, read_memory(path))


@pytest.mark.parametrize(("error", "by_place"), [("1 m", True), ("180 degrees", False)])
def test_what_this_run_had_learned_comes_back_after_an_excursion(learner, error, by_place):
    learner.reset()
    hall = Hall(learner, by_place=by_place).run(50)
    before, everything = recallable(learner), learner.remembered()
    hall.run(70, ERRORS[error]).run(STEP_S, NOWHERE)
    assert not missing(before, recallable(learner))
    after = learner.remembered()
    assert not missing(everything, after) and after.pieces.age_keyframes.min() > 69 / KEYFRAME_S


def test_a_slide_that_nothing_showed_is_taken_back_by_relocalised(learner):
    learner.reset()
    hall = Hall(learner).run(50)
    before, everything = recallable(learner), learner.remembered()
    hall.run(5, ERRORS["1 m"], slides=True).run(54)
    assert missing(before, recallable(learner)) > 200
    # The busiest cells have had more sound pieces than a file takes, but it has all that fit.
    kept = len(everything.pieces.points) - missing(everything, learner.remembered())
    assert kept >= len(before.pieces.points)
    learner.relocalised()
    # The minute that is hidden began with a second of the sound pose.
    assert missing(before, recallable(learner)) < 45


def test_wrong_runs_one_after_another_leave_the_first_runs_pieces(sound, tmp_path):
    write_memory(path := tmp_path / "m", sound)
    for seed in range(1, 5):
        predictor = Predictor.load(memory=path)
        Hall(predictor, seed).run(40, ERRORS["1 m"])
        predictor.save_memory(path)
    assert not missing(sound, read_memory(path))


def restarted(memory, path):
    write_memory(path, StoredMemory("map", NOWHERE, memory.pieces()))
    return Memory.of(read_memory(path).pieces, NOWHERE)


def busy(memory, then, first_track, people=2 * SLOTS, after_keyframes=1):
    for track in range(first_track, first_track + people):
        passing(memory, track, then, after_keyframes=after_keyframes)
    return memory


def test_a_changed_site_is_recalled_beside_the_old_and_replaces_it_in_the_end(tmp_path):
    memory = restarted(busy(Memory(), 1j, 0, SLOTS), path := tmp_path / "m")
    memory = restarted(busy(memory, -1j, 1000, SLOTS), path)
    assert 50 < ends_m(memory, SLOTS).count(4j) < 78 and len(memory.pieces().points) == 2 * SLOTS
    memory = restarted(busy(memory, -1j, 2000, 3 * SLOTS, OPEN_KEYFRAMES // SLOTS), path)
    ends = memory.pieces().offsets_m[:, -1].round()
    assert (ends == 4j).sum() < SLOTS / 4 and ends_m(memory) == [-4j] * 8


def test_a_file_outlasts_a_pose_that_is_corrected_only_after_hours(monkeypatch, tmp_path):
    monkeypatch.setattr(reserve, "MAX_RESERVE", 400)
    memory = restarted(busy(Memory(), 1j, 0, SLOTS), tmp_path / "m")
    for track in range(1000, 1600):
        passing(memory, track, -1j)
        memory.reserve.make_room(memory.keyframe)
    memory.hide(memory.keyframe - OPEN_KEYFRAMES, memory.keyframe - np.arange(150))
    assert (memory.pieces().offsets_m[:, -1].round() == 4j).sum() == SLOTS
    busy(memory, -1j, 2000, 2 * SLOTS, OPEN_KEYFRAMES // SLOTS)
    assert (memory.pieces().offsets_m[:, -1].round() == 4j).sum() < SLOTS / 4


def test_one_visit_does_not_replace_a_place_however_long_ago_it_was(tmp_path):
    memory = restarted(busy(Memory(), 1j, 0, SLOTS), tmp_path / "m")
    passing(busy(memory, -1j, 1000), 5000, at=SPOT + 50, after_keyframes=9 * OPEN_KEYFRAMES)
    assert (memory.pieces().offsets_m[:, -1].round() == 4j).sum() == SLOTS


def test_a_crowded_file_starts_with_every_walk_and_with_few_who_stand():
    memory = Memory()
    memory.keyframe = AFTER
    for track in range(40):
        for step in range(3):
            passing(memory, track, 1j, SPOT + 0.1 * step, after_keyframes=1)
    for track in range(100, 250):
        memory.keyframe += 1
        add(memory, np.array([track]), SPOT + 0 * TIMES_S[None], np.zeros(1, complex))
    pieces = memory.pieces()
    assert len(pieces.points) == 2 * SLOTS
    pieces.age_keyframes[:] += 9000
    ends = ends_m(Memory.of(pieces, NOWHERE), SLOTS)
    assert ends.count(4j) >= 40 and ends.count(0) == 32


@pytest.mark.parametrize("seed", range(6))
def test_no_flood_pushes_out_a_loaded_piece_of_a_full_memory(monkeypatch, tmp_path, seed):
    """The floods fill cells, take whole cells' places, and overflow the reserve."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(cells, "MAX_CELLS", 9)
    monkeypatch.setattr(reserve, "MAX_RESERVE", int(rng.choice([300, 2000, 20000])))
    write_memory(path := tmp_path / "m", random_memory(9, int(rng.choice([60, SLOTS])), seed))
    sound = read_memory(path)
    memory = Memory.of(sound.pieces, sound.grid_in_site)
    middle, stored = 0j, 0
    for keyframe in range(AFTER + 1, 80):
        memory.keyframe, middle = keyframe, middle + rng.uniform(-1, 1.5, 2) @ [1, 1j] * (seed % 2)
        memory.reserve.make_room(keyframe)
        points = middle + rng.uniform(-3, 3, (60, 2)) @ [1, 1j]
        tracks = STRANGER + 60 * keyframe + np.arange(60)
        stored += (add(memory, tracks, points[:, None] + TIMES_S, np.ones(60, complex)) >= 0).sum()
        if keyframe % 20 == 0:
            assert not missing(sound, sound._replace(pieces=memory.pieces()))
    assert stored > 1000
    memory.hide(0, np.arange(1, 80))
    assert len(memory) == len(memory.pieces().points) == len(sound.pieces.points)
    assert not missing(sound, sound._replace(pieces=memory.pieces()))


def test_a_file_with_more_cells_than_fit_starts_with_its_oldest(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 4)
    pieces = random_memory(6, 10).pieces
    pieces.age_keyframes[:] = 9000 * (1 + (np.arange(60) >= 20))
    memory = Memory.of(pieces, NOWHERE)
    assert memory.part().pieces().age_keyframes.tolist() == [18000] * 40
    assert len(memory.pieces().points) == 60


def test_a_files_own_reserve_outlasts_a_flood(monkeypatch, tmp_path):
    monkeypatch.setattr(reserve, "MAX_RESERVE", 400)
    memory = restarted(busy(Memory(), 1j, 0), tmp_path / "m")
    for track in range(1000, 1600):
        passing(memory, track, -1j, after_keyframes=1)
        memory.reserve.make_room(memory.keyframe)
    assert (memory.pieces().offsets_m[:, -1].round() == 4j).sum() == 2 * SLOTS
