import errno
import os
import threading
from datetime import datetime, timezone
from pathlib import Path

import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import Pose
from edge_pred.memory import file as memory_file
from edge_pred.memory.file import read_memory, write_memory
from edge_pred.ros.serving import memory_saves
from edge_pred.ros.serving.result import Status
from edge_pred.walls.sketching import sketch_of
from tests import floors
from tests.floors import grid_of
from tests.memories import random_memory
from tests.messages import encoded, grid
from tests.serving.robot import off_route_m


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sites" / "hall.memory"


@pytest.fixture
def learned(robots, file):
    """The bytes of the file, after a run that has ended."""
    robot = robots(memory=str(file))
    robot.run(12)
    robot.service.close()
    return file.read_bytes()


def pieces_in(file):
    return len(read_memory(file).pieces.points)


def fail_with(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_with_no_file_named_nothing_is_written(robots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    robot = robots(memory_period_s=1.0)
    assert robot.pieces == 0
    robot.run(6)
    robot.service.close()
    assert robot.pieces and not [one for one in tmp_path.rglob("*") if one.is_file()]
    assert robot.diagnostics["memory_saved"] == "never: no file is named"


def test_the_next_boot_goes_on_from_the_last_whatever_its_odometry(robots, file, learned):
    robot, before = robots(memory=str(file)), pieces_in(file)
    assert robot.pieces == before > 30
    robot.odom_in_map = Pose(-7.0, 3.0, -2.0)
    robot.run(10)
    robot.service.close()
    assert pieces_in(file) == robot.pieces > before + 20
    assert off_route_m(read_memory(file)) < 0.02 and read_memory(file).frame == "map"


def test_it_is_saved_each_period_but_only_if_it_has_learned(robots, file):
    robot = robots(memory=str(file), memory_period_s=5.0)
    robot.run(4)
    assert not file.exists() and robot.diagnostics["memory_saved"] == "not yet"
    robot.run(3)
    saved = datetime.fromisoformat(robot.diagnostics["memory_saved"])
    assert pieces_in(file) and abs((datetime.now(timezone.utc) - saved).total_seconds()) < 600
    robot.has_people = False
    robot.run(12)
    assert pieces_in(file) == robot.pieces
    file.unlink()
    robot.run(12)
    robot.service.close()
    assert not file.exists()


def test_a_looping_bag_that_is_shorter_than_the_period_is_saved(robots, file):
    robot = robots(memory=str(file), memory_period_s=9.0)
    for _ in range(3):
        robot.now_s = 1000.0
        robot.run(5)
    assert pieces_in(file)


def test_ticks_go_on_while_the_disk_hangs(robots, file, monkeypatch):
    hanging, freed, sync = threading.Event(), threading.Event(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda one: (hanging.set(), freed.wait(30), sync(one)))
    robot = robots(memory=str(file), memory_period_s=1.0)
    monkeypatch.setattr(robot.service.site.saves, "wait", lambda: None)
    robot.run(4)
    assert hanging.wait(30) and robot.run(4).status == Status.OK and not file.exists()
    freed.set()
    robot.service.close()
    assert pieces_in(file) == robot.pieces


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_failed_save_is_reported_and_tried_again(robots, file, learned, caplog, number):
    robot = robots(memory=str(file), memory_period_s=2.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fail_with(number))
        assert robot.run(8).status == Status.OK
    assert robot.diagnostics["level"] == 1 and os.strerror(number) in robot.diagnostics["message"]
    assert caplog.text.count("the memory is not saved") == 1 and file.read_bytes() == learned
    robot.has_people = False
    robot.run(6)
    assert robot.diagnostics["level"] == 0 and pieces_in(file) == robot.pieces


def test_a_full_disk_does_not_stop_the_start(robots, file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory_saves.os, "open", fail_with(errno.ENOSPC))
        robot = robots(memory=str(file))
    robot.run(5)
    robot.service.close()
    assert pieces_in(file) == robot.pieces


def test_a_path_that_can_never_be_written_is_refused(robots, tmp_path, file, learned, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    file.chmod(0o444)
    causes = {file / "below": "cannot be written", file: "read-only"}
    for path, cause in (causes | {tmp_path / "pipe": "not a regular file"}).items():
        with pytest.raises(InputError, match=f"memory: .*{cause}"):
            robots(memory=str(path))
    file.chmod(0o644)
    monkeypatch.setattr(memory_saves.tempfile, "TemporaryFile", fail_with(errno.EROFS))
    with pytest.raises(InputError, match=r"memory: .*Read-only file system"):
        robots(memory=str(file))


def test_a_bad_file_stops_the_start_and_stays_as_it_is(robots, file, learned):
    at = len(memory_file.MAGIC)
    for content, cause in [
        (learned[:-50], "damaged"),
        (learned[:at] + b"\x63" + learned[at + 1 :], "newer release"),
        (learned.ljust(memory_file.MAX_FILE_BYTES + 1), "too large"),
    ]:
        file.write_bytes(content)
        with pytest.raises(InputError, match=f"memory: .*{cause}"):
            robots(memory=str(file))
        assert file.read_bytes() == content


def test_a_file_in_another_frame_is_refused(robots, file, learned):
    for frame, cause in [("j100/odom", "every boot"), ("floor_2", "but site_frame is 'map'")]:
        write_memory(file, read_memory(file)._replace(frame=frame))
        with pytest.raises(InputError, match=f"memory: .*{cause}"):
            robots(memory=str(file))


def test_a_second_node_may_only_read_the_file(robots, file, learned, tmp_path):
    first, alias = robots(memory=str(file)), tmp_path / "alias"
    alias.symlink_to(file)
    for name in (file, alias):
        with pytest.raises(InputError, match="memory: another node is learning"):
            robots(memory=str(name))
    assert robots(memory=str(file), adapt=False).pieces == first.pieces
    first.service.close()
    assert robots(memory=str(alias)).pieces == first.pieces


def test_what_another_program_has_saved_meanwhile_is_not_overwritten(robots, file, learned):
    robot, other = robots(memory=str(file), memory_period_s=2.0), Predictor.load(memory=file)
    for step in range(30):
        other.observe(step / 5, [1], [(step / 5, 0.0)])
    other.save_memory(file)
    theirs = file.read_bytes()
    robot.run(6)
    robot.service.close()
    assert file.read_bytes() == theirs != learned and "not saved" in robot.diagnostics["message"]


@pytest.mark.parametrize("exists", [True, False])
def test_with_no_map_frame_the_file_is_neither_used_nor_written(robots, file, learned, exists):
    if not exists:
        file.unlink()
    robot, without = robots(memory=str(file), memory_period_s=1.0), robots()
    # Here the file would fit, if it were used.
    for one in (robot, without):
        one.localiser, one.odom_in_map = None, Pose(0.0, 0.0, 0.0)
        one.run(12)
    assert robot.result.status == Status.DEGRADED and without.result.status == Status.OK
    assert "neither used nor written, since no transform links 'map'" in robot.result.reason
    assert (robot.result.forecast.paths == without.result.forecast.paths).all()
    assert int(robot.diagnostics["memory_pieces"]) > 30
    robot.service.close()
    assert file.read_bytes() == learned if exists else not file.exists()


def test_a_localiser_that_starts_late_brings_the_file_into_use(robots, file, learned):
    robot, before = robots(memory=str(file)), pieces_in(file)
    robot.localiser = None
    robot.run(6)
    robot.localiser = "truth"
    assert robot.run(0.2).status == Status.OK and robot.diagnostics["memory_pieces"] == str(before)


def test_a_localiser_that_stops_first_does_not_cost_the_last_save(robots, file):
    robot = robots(memory=str(file))
    robot.run(6)
    robot.localiser = None
    robot.run(8)
    robot.drift = Pose(0.1, 0.0, 0.0)
    robot.run(6)
    robot.service.close()
    assert pieces_in(file) > 20 and off_route_m(read_memory(file)) < 0.02


def test_without_adapt_the_file_is_used_and_never_written(robots, file, learned, tmp_path):
    copy = Path(tmp_path, "read-only", "hall.memory")
    copy.parent.mkdir()
    copy.write_bytes(learned)
    copy.chmod(0o444)
    robot, without = robots(memory=str(copy), adapt=False, memory_period_s=1.0), robots(adapt=False)
    assert (robot.run(4).forecast.paths != without.run(4).forecast.paths).any()
    robot.service.close()
    assert robot.pieces == pieces_in(copy) and copy.read_bytes() == learned
    assert list(copy.parent.iterdir()) == [copy]


def on_floor(robot, walls):
    robot.service.site.maps.receive(encoded(grid(grid_of(walls), (90.0, 33.0))))
    for _ in range(2):
        robot.service.site.maps.wait()
        robot.service.tick(robot.now_s)
    return robot


def test_the_file_holds_its_own_floor_wherever_the_node_stops_or_starts(robots, file):
    robot = on_floor(robots(memory=str(file), memory_period_s=8.0), floors.A)
    robot.run(6)
    first = robot.pieces
    assert first > 10 and not file.exists() and not on_floor(robot, floors.B).pieces
    assert robot.run(10).status == Status.OK and "another floor" in robot.diagnostics["message"]
    robot.service.close()
    assert pieces_in(file) == first < robot.pieces

    before, robot = file.read_bytes(), robots(memory=str(file), memory_period_s=2.0)
    robot.run(4)
    on_floor(robot, floors.B).run(4)
    assert file.read_bytes() == before and on_floor(robot, floors.A).pieces == first
    robot.run(4)
    robot.service.close()
    assert robot.diagnostics["level"] == 0 and pieces_in(file) == robot.pieces > first


def test_a_folder_has_a_file_for_each_map_and_the_next_boot_finds_them(robots, tmp_path):
    robot, files, pieces = robots(memory=f"{tmp_path}/site/"), [], []
    robot.run(1)
    assert "no map has come yet" in robot.diagnostics["message"]
    for walls, duration_s in ((floors.A, 6), (floors.B, 10)):
        on_floor(robot, walls).run(duration_s)
        files.append(Path(robot.diagnostics["memory_file"]))
        pieces.append(robot.pieces)
    with pytest.raises(InputError, match="another node is learning"):
        robots(memory=f"{tmp_path}/site")
    assert robot.diagnostics["level"] == 0
    robot.service.close()
    assert [pieces_in(one) for one in files] == pieces and 0 < pieces[0] < pieces[1]

    files[1] = files[1].rename(files[1].with_name("upstairs.memory"))
    untouched, robot = files[0].read_bytes(), robots(memory=f"{tmp_path}/site")
    robot.run(3)
    assert [on_floor(robot, one).pieces for one in (floors.B, floors.C)] == [pieces[1], 0]
    on_floor(robot, floors.B).run(4)
    assert on_floor(robots(memory=f"{tmp_path}/site", adapt=False), floors.A).pieces == pieces[0]
    robot.service.close()
    assert set(files[0].parent.glob("*.memory")) == set(files)
    assert files[0].read_bytes() == untouched and pieces_in(files[1]) == robot.pieces > pieces[1]


def test_a_folder_whose_files_cannot_be_told_apart_stops_the_start(robots, tmp_path):
    stored = random_memory(1, 9)._replace(sketch=sketch_of(floors.mapped(floors.A)))
    with pytest.raises(InputError, match=r"memory: .*takes no map"):
        robots(memory=str(tmp_path), map_topic="none")
    with pytest.raises(InputError, match=r"memory: .*has no memory file"):
        robots(memory=str(tmp_path), adapt=False)
    write_memory(tmp_path / "a.memory", stored)
    for other, cause in (
        (stored, "are of the same floor"),
        (stored._replace(sketch=None), "was learned with no map"),
        (stored._replace(sketch=sketch_of(floors.mapped(floors.B)), frame="hall"), "is in the"),
    ):
        write_memory(tmp_path / "b.memory", other)
        with pytest.raises(InputError, match=f"memory: .*b.memory {cause}"):
            robots(memory=str(tmp_path))
