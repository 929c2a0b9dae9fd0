"""What other people's trackers send, through a bag and through the node's logic alike."""

import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.data.reading import Reading
from edge_pred.ros.intake.adapters import Detection
from edge_pred.ros.intake.advice import OPTIONS
from edge_pred.ros.intake.selection import PEOPLE_LABELS, Selection
from edge_pred.ros.intake.topics import tracker_topic
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status
from edge_pred.ros.serving.service import Service
from tests import messages
from tests.messages import (
    AUTOWARE,
    CAMERA,
    POSES,
    VISION,
    YOLO,
    ZED,
    adapt,
    detection,
    layout,
    tracks,
    write_bag,
)

TIMES_S = np.arange(50) / 10

NO_FIELDS = {}, lambda _: layout, OPTIONS


def walker_m(time_s):
    return 6 + 0.9 * time_s, 1 - 0.5 * time_s


def sent_by(kind, found_at, frame="odom", poses="/tf"):
    """The circling robot's TF, and what `found_at` gives for each time."""
    sent = messages.drive([(TIMES_S[-1], [], [])], poses=poses)
    sent = [one for one in sent if one[1] != "/tracks"]
    sent += [(1000.05 + s, "/tracks", tracks(kind, 1000 + s, frame, found_at(s))) for s in TIMES_S]
    return sorted(sent, key=lambda one: one[0])


def served(sent):
    """A tick after each of the tracker's messages."""
    service, results = Service(Parameters(), Predictor.load("constant-velocity")), []
    for arrival_s, topic, message in sent:
        if topic == "/tracks":
            service.add_detections(adapt(message.__msgtype__, message), arrival_s)
            results.append(service.tick(arrival_s))
        else:
            service.frames.add_tf(message, static=topic == "/tf_static")
    return results


def assert_is_one_walker(sent, tmp_path, **options):
    recording = read_recording(write_bag(tmp_path / "run", sent), Reading(**options))
    assert len(recording.ids) == 1
    truth = [complex(*walker_m(time_s)) for time_s in TIMES_S]
    assert recording.sightings.points == pytest.approx(truth, abs=1e-3)
    results = served(sent)[10:]
    assert {(one.status, len(one.forecast.ids)) for one in results} == {(Status.OK, 1)}
    assert results[-1].forecast.paths[0, 0, -1] == pytest.approx(walker_m(8.95), abs=0.1)


@pytest.mark.parametrize("kind", [VISION, YOLO, ZED, AUTOWARE])
def test_a_person_whose_label_flips_stays_one_and_a_chair_stays_none(tmp_path, kind):
    def found_at(time_s):
        label = "unknown" if 1 <= time_s < 4 else "person"
        chair = detection(kind, 6, (2, 2), label="chair")
        return [detection(kind, 5, walker_m(time_s), label=label), chair]

    assert_is_one_walker(sent_by(kind, found_at), tmp_path)


@pytest.mark.parametrize(
    ("name", "before", "gap_s", "stays"),
    [
        ("5", ["person"], 1.0, True),
        ("5", ["person"], 3.0, False),
        ("5", ["person", "chair"], 0.1, False),
        ("", ["person"], 0.1, False),
        ("-1", ["person"], 0.1, False),
    ],
)
def test_only_an_id_of_its_own_that_is_still_tracked_stays_a_person(name, before, gap_s, stays):
    selection = Selection(PEOPLE_LABELS, 0.0)
    selection.people([Detection(name, label, 0.9, "odom", (1, 1, 0)) for label in before], 7.0)
    people, _ = selection.people([Detection(name, "chair", 0.9, "odom", (1, 1, 0))], 7 + gap_s)
    assert len(people) == stays


def test_zeds_bodies_are_people(tmp_path):
    sent = sent_by(ZED, lambda s: [detection(ZED, 12, walker_m(s), label="Body_12")])
    assert_is_one_walker(sent, tmp_path)
    with pytest.raises(InputError, match="only the labels 'Body_12'"):
        read_recording(tmp_path / "run", Reading(labels=("vehicle",)))


def test_a_pose_array_is_read_when_named_and_linked_by_position(tmp_path):
    sent = messages.drive([(s, [1], [walker_m(s)]) for s in TIMES_S], POSES)
    assert_is_one_walker(sent, tmp_path, topic="tracks")
    for topic in (None, "/legs", "/tf"):
        with pytest.raises(InputError, match=r"/tracks \(geometry_msgs/msg/PoseArray\), /tf \("):
            read_recording(tmp_path / "run", Reading(topic=topic))


def test_a_particle_cloud_is_never_taken_for_the_tracker():
    assert tracker_topic({"/particles": POSES, "/tracks": YOLO}, None, *NO_FIELDS) == "/tracks"


def scaled(scale, frame, people, from_s=0.0):
    """The camera's depth is off by a factor, and the tracker publishes in this frame."""

    def position_m(time_s, side_m):
        pose = messages.robot_pose(time_s)
        seen_m = np.array(messages.in_camera(np.add(walker_m(time_s), side_m), pose))
        right_m, down_m, ahead_m = seen_m = seen_m * (scale if time_s >= from_s else 1)
        if frame == CAMERA:
            return seen_m
        point = messages.CAMERA_AT_M + complex(ahead_m, -right_m)
        point = pose[0] + point * np.exp(1j * pose[1]) if frame == "odom" else point
        return point.real, point.imag, 1.2 - down_m

    return sent_by(YOLO, lambda s: {n + 1: position_m(s, n) for n in range(people)}, frame)


@pytest.mark.parametrize("people", [1, 3])
@pytest.mark.parametrize(
    ("scale", "frame", "unit"),
    [
        *((1e-3, frame, "kilometres") for frame in (CAMERA, "base_link", "odom")),
        *((1e3, frame, "millimetres") for frame in (CAMERA, "base_link")),
    ],
)
def test_depth_in_another_unit_is_never_ok_and_is_refused(
    tmp_path, cli, scale, frame, unit, people
):
    sent = scaled(scale, frame, people)
    assert all(one.status != Status.OK and unit in one.reason for one in served(sent))
    status, said = cli("eval", write_bag(tmp_path / "run", sent))
    assert status == 1 and unit in said


def test_depth_that_goes_wrong_later_is_caught(tmp_path, caplog):
    sent = scaled(1e-3, CAMERA, 1, from_s=3)
    assert all(one.status != Status.OK and "metres" in one.reason for one in served(sent)[35:])
    read_recording(write_bag(tmp_path / "run", sent))
    assert "kilometres" in caplog.text


@pytest.mark.parametrize("frame", ["odom", "site"])
@pytest.mark.parametrize("place_m", [(0.01, 0.02), (900, 400)])
def test_a_person_may_stand_anywhere_in_a_fixed_frame(tmp_path, frame, place_m):
    sent = sent_by(VISION, lambda _: {1: place_m}, frame)
    sent.insert(0, (999, "/tf_static", messages.tf(0, "odom", "site", (5, 5))))
    assert {one.status for one in served(sent)[10:]} == {Status.OK}
    assert len(read_recording(write_bag(tmp_path / "run", sent))) == len(TIMES_S)


def test_a_person_may_pass_through_the_robot():
    sent = sent_by(VISION, lambda s: {1: (2.501 - s, 0)}, "base_link")
    assert not any("metres" in one.reason for one in served(sent))


def node_results(rate_hz, found_at):
    sent = [
        (1000.05 + s, "/tracks", tracks(VISION, 1000 + s, "odom", found_at(n, s)))
        for n, s in enumerate(np.arange(8 * rate_hz) / rate_hz)
    ]
    return served(sent)[2 * rate_hz :]


@pytest.mark.parametrize(("rate_hz", "speed_m_s"), [(10, 7.6), (5, 5.2), (2, 3.6)])
def test_the_node_makes_one_moving_person_of_a_cyclist_with_no_id(rate_hz, speed_m_s):
    results = node_results(rate_hz, lambda _, s: [detection(VISION, "", (1 + speed_m_s * s, 2))])
    for one in results:
        assert one.status == Status.OK and len(one.forecast.ids) == 1
        x_m = one.forecast.paths[0, 0, :, 0]
        assert (x_m[-1] - x_m[0]) / 3.8 == pytest.approx(speed_m_s, rel=0.05)


def test_the_node_says_when_two_cameras_share_an_id():
    results = node_results(10, lambda n, s: [detection(VISION, 1, (1 + s, 5 * (n % 2)))])
    assert all(one.status != Status.OK and "share an id" in one.reason for one in results)
