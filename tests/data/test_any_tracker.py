"""Message types of a user's own, other versions of the built-in ones, and ROS 1 bags."""

import shlex
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.offline.data.bag_storage import Bag
from edge_pred.offline.data.read import read_recording, read_recordings
from edge_pred.offline.data.reading import Reading
from edge_pred.ros.serving.grid_message import map_from_message
from tests import messages
from tests.data.test_bag import assert_is_the_walkers, walkers
from tests.docs.pages import commands
from tests.made_up import FIELDS, FLAT, LEGS, LISTS, NESTED, retyped, write_ros1
from tests.made_up_layouts import ACME, as_files
from tests.messages import OBSTACLES, TRACKERS, drive, write_bag


@pytest.fixture(scope="module")
def sent():
    return drive(walkers())


def options(fields):
    return [word for pair in fields.split() for word in ("--field", pair)]


def test_made_up_types_give_the_forecasts_of_vision_msgs(tmp_path, sent, cli):
    def forecasts(bag, *more):
        out = tmp_path / f"{bag.stem}.csv"
        status, said = cli("predict", bag, "--out", out, *more)
        assert status == 0, said
        return out.read_text()

    wanted = forecasts(write_bag(tmp_path / "vision", sent))
    assert wanted.count("\n") > 500
    for kind, bag, more in [
        (NESTED, write_bag(tmp_path / "nested", retyped(sent, NESTED)), []),
        (FLAT, write_bag(tmp_path / "flat", retyped(sent, FLAT), "sqlite3"), ["--label", 1]),
        (LEGS, write_ros1(tmp_path / "legs.bag", retyped(sent, LEGS)), []),
        (LISTS, write_bag(tmp_path / "lists", retyped(sent, LISTS)), []),
    ]:
        assert forecasts(bag, *options(FIELDS[kind]), *more).splitlines() == wanted.splitlines()


def test_the_refusal_suggests_options_that_work_and_so_does_the_manual(tmp_path, sent, cli):
    bag = write_bag(tmp_path / "my_bag", retyped(sent, NESTED))
    with pytest.raises(InputError, match=r"/tracks has the type acme.*object\.label") as refusal:
        read_recording(bag)
    suggested = shlex.split(str(refusal.value).partition("Try ")[2])
    assert "label=object.label" in suggested
    assert_is_the_walkers(read_recording(bag, Reading(fields=tuple(suggested[1::2]))))
    with pytest.raises(InputError, match=r"/tracks .*position=at names no field"):
        read_recording(bag, Reading(fields=("items=objects", "position=at")))
    (words,) = (one for one in commands("trackers.md") if "--field" in one)
    assert cli(*(bag if word == "my_bag" else word for word in words))[0] == 0


def changed(bag, statement, *values):
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute(statement, values)


def test_a_bag_with_no_layouts_takes_them_from_the_sourced_workspace(tmp_path, sent, monkeypatch):
    bag = write_bag(tmp_path / "run", retyped(sent, NESTED), "humble")
    changed(bag, "UPDATE topics SET type = replace(type, 'acme', 'new')")
    reading = Reading(fields=(FIELDS[NESTED],))
    with pytest.raises(InputError, match="Source the workspace that has new_msgs"):
        read_recording(bag, reading)
    (tmp_path / "share/new_msgs/msg").mkdir(parents=True)
    for name, text in as_files(ACME).items():
        file = tmp_path / "share" / f"{name.replace('acme', 'new')}.msg"
        file.write_bytes(
            ("# Our tracker\n\n" + text).replace("\n", "\r\n").rstrip().encode("utf-8-sig")
        )
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path}")
    assert_is_the_walkers(read_recording(bag, reading))


@pytest.mark.parametrize(("quaternion", "covariances"), [(0, 0), (0, 18), (4, 18)])
def test_each_version_of_nav2s_obstacles_in_a_bag_with_no_layouts(
    tmp_path, quaternion, covariances
):
    def message(stamp_s, ids, xy):
        data = messages.encoded(messages.header(stamp_s, "map")) + struct.pack("<I", len(ids))
        for number, at in zip(ids, xy, strict=True):
            data += struct.pack("<16sf", bytes([number]), 0.9)
            values = [*at, 0, *[0, 0, 0, 1][:quaternion], 0.25, 0, 0, 0.5, 0.5, 1.7]
            data += bytes(-(len(data) - 4) % 8) + np.float64(values + [0] * covariances).tobytes()
        return data

    nobody = (999.9, "/tracks", messages.make(OBSTACLES, header=messages.header(999.9, "map")))
    sent = [(1000 + s, "/tracks", message(1000 + s, ids, xy)) for s, ids, xy in walkers()]
    recording = read_recording(write_bag(tmp_path / "run", [nobody, *sent], "humble"))
    assert_is_the_walkers(recording)
    np.testing.assert_allclose(next(recording.whole_observations()).velocities, [(0.25, 0)] * 2)


@pytest.mark.parametrize(
    ("kind", "compression"), [*zip(TRACKERS, [None, "BZ2", "LZ4", None, None], strict=True)]
)
def test_built_in_trackers_in_ros1_bags(tmp_path, kind, compression):
    bag = write_ros1(tmp_path / "run.bag", drive(walkers(), kind), compression)
    assert_is_the_walkers(read_recording(bag))


def test_ros1s_old_tf_type_slashes_odometry_and_map(tmp_path):
    sent = drive(walkers(), poses="/odom")
    sent[0][2].transforms[0].header.frame_id = "/base_link"
    for *_, message in sent[1:]:
        message.header.frame_id = "/" + message.header.frame_id
    grid = (1003, "/map", messages.grid([[0, 100, 0]] * 2, (1, 2), "/map"))
    renamed = {"/tracks": "tracks", "/odom": "odom", "tf2_msgs/msg/TFMessage": "tf/msg/tfMessage"}
    path = write_ros1(tmp_path / "run.bag", [*sent, grid], renamed=renamed)
    assert_is_the_walkers(read_recording(path, Reading(topic="tracks")))
    with closing(Bag(path)) as bag:
        ((_, _, data),) = bag.serialized(["/map"])
    assert data == messages.encoded(grid[2]) and map_from_message(data)[0].frame == "map"


def test_a_split_ros1_bag_is_one_recording_and_others_are_not(tmp_path, sent):
    for number, part in enumerate([sent[:60], sent[60:]]):
        write_ros1(tmp_path / f"hall_2024-05-01-10-0{number}-00_{number}.bag", part)
    (tmp_path / "hall_2024-05-01-10-01-00_1.orig.bag").write_bytes(b"left by reindexing")
    assert_is_the_walkers(read_recording(tmp_path))
    (folder := tmp_path / "days").mkdir()
    for name in ("monday.bag", "tuesday.bag"):
        write_ros1(folder / name, sent)
    assert len(read_recordings([folder])) == 2


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_ros1_bag_that_is_cut_short_is_refused_and_kept(tmp_path, sent, share, cli):
    bag = write_ros1(tmp_path / "run.bag.active", sent)
    assert "is an input" in cli("predict", bag, "--out", bag)[1]
    bag.write_bytes(bag.read_bytes()[: int(bag.stat().st_size * share)])
    with pytest.raises(InputError, match=r"cut short or damaged.*rosbag reindex"):
        read_recording(bag)
