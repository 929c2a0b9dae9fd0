import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import yaml

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import as_points
from edge_pred.offline.data.read import read_recording, read_recordings
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import seen_from_robot
from edge_pred.offline.data.replay import Schedule
from edge_pred.offline.evaluation.protocol import replayed_forecasts, score
from tests import messages
from tests.messages import TRACKERS, VISION, detection, drive, tracks, write_bag

START_S = 1000.0


def walkers(duration_s=2.0, people=2):
    for time_s in np.arange(0, duration_s, 0.1):
        xy = [(6 + 0.9 * time_s * (n % 2), n - 0.5 * time_s * (n % 3)) for n in range(people)]
        yield time_s, range(1, people + 1), xy


def assert_is_the_walkers(recording):
    truth = np.array([xy for _, _, xy in walkers()]).swapaxes(0, 1).reshape(-1, 2)
    assert np.abs(recording.sightings.points - as_points(truth)).max() < 1e-3


def renamed(sent, names):
    return [(arrival_s, names.get(topic, topic), one) for arrival_s, topic, one in sent]


@pytest.fixture(scope="module")
def sent():
    return drive(walkers())


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "humble"])
@pytest.mark.parametrize("kind", TRACKERS)
def test_every_tracker_in_every_storage(tmp_path, kind, storage):
    recording = read_recording(write_bag(tmp_path / "run", drive(walkers(), kind), storage))
    assert_is_the_walkers(recording)
    assert recording.frame == "odom" and recording.robot_poses[0, 2] == pytest.approx(0.4)


@pytest.mark.parametrize("storage", ["mcap", "humble"])
def test_a_bag_is_found_however_it_is_named(tmp_path, sent, storage):
    bag = write_bag(tmp_path / "run", sent, storage)
    (file,) = (path for path in bag.iterdir() if path.suffix != ".yaml")
    for path in (file, bag / "metadata.yaml", tmp_path):
        assert_is_the_walkers(*read_recordings([path]))
    (bag / "metadata.yaml").unlink()
    file.rename(bag / f"run_0{file.suffix}")
    assert_is_the_walkers(read_recording(bag))


def test_odometry_serves_without_moving_tf_and_detections_wait_for_it(tmp_path):
    sent = drive(walkers(), late_s=-0.05, poses="/platform/odom/filtered")
    assert_is_the_walkers(read_recording(write_bag(tmp_path / "one", sent)))
    both = write_bag(tmp_path / "two", [*sent, (1003, "/wheels", sent[1][2])])
    with pytest.raises(InputError, match=r"/platform/odom/filtered, /wheels.*--odometry-topic"):
        read_recording(both)
    assert_is_the_walkers(read_recording(both, Reading(odometry_topic="platform/odom/filtered")))


def test_the_trackers_own_robots_tf_is_taken(tmp_path, sent):
    names = {topic: f"/j100{topic}" for topic in ("/tf", "/tf_static", "/tracks")}
    other = [(at_s, "/j200/tf", messages.robot_tf(at_s, (0j, 0))) for at_s, _, _ in sent]
    assert_is_the_walkers(read_recording(write_bag(tmp_path / "a", renamed(sent, names) + other)))
    del names["/tracks"]
    unclear = write_bag(tmp_path / "b", renamed(sent, names) + other)
    with pytest.raises(InputError, match=r"/j100/tf, /j200/tf.*--tf-topic"):
        read_recording(unclear)
    assert_is_the_walkers(read_recording(unclear, Reading(tf_topic="/j100/tf")))


def test_several_trackers_are_listed(tmp_path, sent):
    bag = write_bag(tmp_path / "run", [*sent, (1003, "/raw", tracks(VISION, 1003, "odom", {}))])
    with pytest.raises(InputError, match=r"/raw \(vision.*/tracks \(vision.*--topic"):
        read_recording(bag)
    assert_is_the_walkers(read_recording(bag, Reading(topic="tracks")))
    with pytest.raises(InputError, match="/tf has the type tf2_msgs"):
        read_recording(bag, Reading(topic="/tf"))


def test_a_missing_transform_is_never_the_identity(tmp_path, sent):
    bag = write_bag(tmp_path / "run", [one for one in sent if one[1] != "/tf"])
    with pytest.raises(InputError, match=r"'camera_optical' to 'odom'.*--frame"):
        read_recording(bag)


def test_tracks_in_a_map_need_no_tf_and_another_frame_can_be_chosen(tmp_path, sent):
    fixed = [
        (START_S + s, "/tracks", tracks(VISION, START_S + s, "map", dict(zip(i, xy, strict=True))))
        for s, i, xy in walkers()
    ]
    assert_is_the_walkers(recording := read_recording(write_bag(tmp_path / "a", fixed)))
    assert recording.frame == "map" and recording.robot_poses is None
    shift = (START_S, "/tf_static", messages.tf(0, "map", "odom", (100, 0)))
    mapped = read_recording(write_bag(tmp_path / "b", [shift, *sent]), Reading(frame="map"))
    assert mapped.frame == "map" and mapped.sightings.points[0] == pytest.approx(106, abs=1e-3)


def test_other_labels_are_listed(tmp_path, cli):
    sent = [
        (s, "/tracks", tracks(VISION, s, "odom", [detection(VISION, 1, (1, s), label="15")]))
        for s in (1.0, 1.1)
    ]
    bag = write_bag(tmp_path / "run", sent)
    status, said = cli("data", "summary", bag)
    assert status == 1 and "'15'" in said and "--label" in said
    assert cli("data", "summary", bag, "--label", 15)[0] == 0


def test_bad_messages_and_stamps_cost_only_themselves(tmp_path, sent, caplog):
    bad = [b"\0\1\0\0rubbish", *(tracks(VISION, s, "odom", {9: (1, 1)}) for s in (0, 5, 2e9))]
    extra = [(1000.5 + n / 5, "/tracks", message) for n, message in enumerate(bad)]
    bag = write_bag(tmp_path / "run", sorted(sent + extra, key=lambda one: one[0]))
    assert_is_the_walkers(read_recording(bag))
    for count in ("1 unreadable message", "1 zero stamp", "2 wrong stamp"):
        assert count in caplog.text


def test_time_that_starts_again_makes_another_run(tmp_path, sent):
    bag = write_bag(tmp_path / "run", sent + [(at_s + 2.5, *rest) for at_s, *rest in sent])
    first, second = read_recordings([bag])
    assert_is_the_walkers(first)
    assert_is_the_walkers(read_recording(tmp_path / "run#2"))
    assert second.name.endswith("run#2")


@pytest.mark.parametrize("share", [0, 0.1, 0.6, 0.98])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_truncated_bag_is_refused_as_such(tmp_path, sent, storage, share):
    bag = write_bag(tmp_path / "run", sent, storage)
    (file,) = (path for path in bag.iterdir() if path.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    with pytest.raises(InputError, match=r"cut short or damaged.*mcap recover"):
        read_recording(bag)


def test_damage_in_a_bags_middle_is_refused(tmp_path, sent):
    (file,) = write_bag(tmp_path / "run", sent, "mcap").glob("*.mcap")
    content = file.read_bytes()
    middle = len(content) // 2
    file.write_bytes(content[: middle - 1000] + b"\xff" * 2000 + content[middle + 1000 :])
    with pytest.raises(InputError, match=r"the bag is cut short or damaged.*mcap recover"):
        read_recording(file.parent)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_killed_recorders_split_bag_is_read_without_its_cut_part(tmp_path, sent, storage):
    (bag := tmp_path / "renamed").mkdir()
    (bag / "metadata.yaml").touch()
    for number, part in enumerate([sent[:60], sent[60:], sent[-1:]]):
        written = write_bag(tmp_path / f"part{number}", part, storage)
        (file,) = (path for path in written.iterdir() if path.suffix != ".yaml")
        last = file.rename(bag / f"run_{number}{file.suffix}")
    last.write_bytes(last.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{last.name} is cut short"):
        read_recording(bag)
    last.unlink()
    assert_is_the_walkers(read_recording(bag))
    (bag / "metadata.yaml").unlink()
    assert_is_the_walkers(read_recording(bag))


def test_a_part_that_the_metadata_lists_is_not_left_out(tmp_path, sent):
    (file,) = write_bag(tmp_path / "run", sent, "mcap").glob("*.mcap")
    metadata = file.with_name("metadata.yaml")
    listed = f"- {file.name}\n"
    metadata.write_text(metadata.read_text().replace(listed, f"{listed}  - gone.mcap\n"))
    with pytest.raises(InputError, match=r"missing.*gone\.mcap"):
        read_recording(file.parent)


def test_messages_left_in_sqlites_log_are_not_lost_unseen(tmp_path, sent):
    (file,) = write_bag(tmp_path / "run", sent, "sqlite3").glob("*.db3")
    with closing(sqlite3.connect(file)) as recorder:
        recorder.executescript(
            "PRAGMA journal_mode = WAL; UPDATE messages SET timestamp = timestamp + 1"
        )
        with pytest.raises(InputError, match="wal_checkpoint"):
            read_recording(file.parent)
        recorder.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert_is_the_walkers(read_recording(file.parent))


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_is_read_by_its_folder(tmp_path, sent, mode):
    bag = write_bag(tmp_path / "run", sent, "sqlite3", compression=mode)
    assert_is_the_walkers(read_recording(bag))
    with pytest.raises(InputError, match="give the bag's whole folder"):
        read_recording(next(bag.glob("*.db3*")))


@pytest.mark.parametrize("unpacked", [[0, 1], [1], []])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_split_bag_is_read_whichever_files_were_unpacked_by_hand(
    tmp_path, sent, storage, unpacked
):
    (bag := tmp_path / "run").mkdir()
    listed = []
    for number, part in enumerate([sent[:60], sent[60:]]):
        written = write_bag(tmp_path / f"run_{number}", part, storage, "FILE")
        listed.append((packed := next(written.glob("*.zstd"))).name)
        if number in unpacked:
            plain = write_bag(tmp_path / f"plain_{number}", part, storage)
            shutil.copy(next(plain.glob("plain*")), bag / packed.stem)
        else:
            shutil.copy(packed, bag)
            (bag / packed.stem).write_bytes(b"an unpacking that was cut short")
    described = yaml.safe_load((written / "metadata.yaml").read_text())
    described["rosbag2_bagfile_information"]["relative_file_paths"] = listed
    (bag / "metadata.yaml").write_text(yaml.safe_dump(described))
    assert_is_the_walkers(read_recording(bag))
    if 0 in unpacked:
        assert len(read_recording(bag / listed[0].removesuffix(".zstd")))
        (bag / listed[1].removesuffix(".zstd")).unlink()
        with pytest.raises(InputError, match=f"missing: {listed[1]}"):
            read_recording(bag)


def test_other_classes_are_reported_with_their_shares(tmp_path, caplog):
    labels = ["person"] * 7 + ["cyclist"] * 2 + ["chair"]
    found = [detection(VISION, n + 1, (1, n), label=label) for n, label in enumerate(labels)]
    sent = [(s, "/tracks", tracks(VISION, s, "odom", found)) for s in (1.0, 1.1)]
    bag = write_bag(tmp_path / "run", sent)
    assert len(read_recording(bag, Reading(labels=("*",)))) == 20 and not caplog.text
    assert len(read_recording(bag)) == 14 and "30% of the detections" in caplog.text
    assert "'cyclist' (20%), 'chair' (10%). --label" in caplog.text


def test_the_verbs_take_a_bag_and_do_not_write_over_it(tmp_path, cli):
    bag = write_bag(tmp_path / "run", drive(walkers(5.5, people=3)))
    assert (
        cli("predict", bag, "--out", tmp_path / "out.csv", "--model", "constant-velocity")[0] == 0
    )
    last = pd.read_csv(tmp_path / "out.csv").query("id == 2").iloc[-1]
    assert (last.x, last.y) == pytest.approx((6 + 0.9 * 9.4, 1 - 0.5 * 9.4), abs=0.01)
    status, said = cli("eval", bag)
    assert status == 0 and "constant-velocity" in said
    assert cli("demo", bag, "--seconds", 1, "--out", tmp_path / "demo")[0] == 0
    for file in bag.iterdir():
        assert "is an input" in cli("predict", bag, "--out", file)[1]


def test_a_real_sequence_through_a_bag_gives_the_librarys_forecasts(real_data, tmp_path):
    direct = read_recording(real_data / "jrdb-tracks" / "test" / "nvidia-aud-2019-04-18_1.txt")
    bagged = read_recording(write_bag(tmp_path / "run", drive(direct.observations())))
    # The bag has a robot, which the model reads, so the library gets the same one.
    poses = np.array(
        [(p.real, p.imag, yaw) for p, yaw in map(messages.robot_pose, direct.stamps_s)]
    )
    direct = seen_from_robot(direct, direct.stamps_s, poses)
    ours, theirs, off_m = Predictor.load(), Predictor.load(), []
    both = [
        replayed_forecasts(p, r.observations(), Schedule.ticks(r.stamps_s, 1.0))
        for p, r in ((ours, bagged), (theirs, direct))
    ]
    for found, wanted in zip(*both, strict=True):
        assert found.ids == wanted.ids
        off_m += np.linalg.norm(found.paths - wanted.paths, axis=-1)[:, 0].max(axis=1).tolist()
    best_m = [score(ours, [recording])["all"].min_ade_m for recording in (bagged, direct)]
    close = np.mean(np.array(off_m) <= 0.01)
    print(f"{close:.2%} of {len(off_m)} within 1 cm; best of 20 {best_m[0]:.5f}, {best_m[1]:.5f}")
    assert close >= 0.99 and best_m[0] == pytest.approx(best_m[1], rel=0.01)


HIDDEN = [
    ("/add/_service_event", "demo/srv/Add_Event", "=" * 80 + "\nSRV: demo/srv/Add\nint64 a\n---\n"),
    ("/go/_action/feedback", "demo/action/Go_FeedbackMessage", ""),
    ("/other", "std_msgs/msg/Header", "int8 another_layout"),
]


@pytest.mark.parametrize("compression", ["NONE", "FILE"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_only_the_layouts_of_the_topics_we_need_are_parsed(tmp_path, sent, storage, compression):
    bag = write_bag(tmp_path / "run", sent, storage, compression, HIDDEN)
    assert_is_the_walkers(read_recording(bag))


def test_a_layout_that_the_recorder_marked_unknown(tmp_path, sent):
    (file,) = write_bag(tmp_path / "a", sent, layouts=HIDDEN).glob("*.mcap")
    known, content = b"FeedbackMessage\x07\0\0\0ros2msg", file.read_bytes()
    assert known in content
    file.write_bytes(content.replace(known, known.replace(b"ros2msg", b"unknown")))
    assert_is_the_walkers(read_recording(file.parent))

    (file,) = write_bag(tmp_path / "b", sent, "sqlite3", layouts=HIDDEN).glob("*.db3")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown' WHERE id = 2")
    with pytest.raises(InputError, match=r"no stored layout.*ros2 bag convert"):
        read_recording(file.parent)


QOS = (
    "[{history: 1, depth: 7, reliability: 2, durability: 2, deadline: {sec: 0, nsec: 0}, "
    "lifespan: {sec: 0, nsec: 0}, liveliness: 1, liveliness_lease_duration: {sec: 0, nsec: 0}, "
    "avoid_ros_namespace_conventions: false}]"
)


@pytest.mark.parametrize("compression", ["NONE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_the_files_count_where_the_metadata_differs(tmp_path, sent, storage, compression):
    metadata = write_bag(tmp_path / "run", sent, storage, compression) / "metadata.yaml"
    described = yaml.safe_load(metadata.read_text())
    for topic in described["rosbag2_bagfile_information"]["topics_with_message_count"]:
        topic["topic_metadata"]["offered_qos_profiles"], topic["message_count"] = QOS, 0
    metadata.write_text(yaml.safe_dump(described))
    assert_is_the_walkers(read_recording(metadata.parent))
