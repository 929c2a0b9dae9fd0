"""Each tracker's velocities and boxes, from a robot that drives in circles, in a bag and live."""

import cmath

import numpy as np
import pytest

from edge_pred.core.transforms import as_points
from edge_pred.offline.data.read import read_recording
from edge_pred.ros.intake.placement import Intake
from edge_pred.ros.intake.selection import Selection
from edge_pred.ros.serving.diagnostics import TickTimes, diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.service import Service
from edge_pred.tracking.details import HEADING, KIND, LENGTH, PERSON, THING, UNTOLD
from tests import messages
from tests.messages import AUTOWARE, CAMERA, PEOPLE, VISION, YOLO, ZED, adapt, make, point

START, VELOCITY_M_S, BED_M, START_S = 6 + 1j, -0.6 + 1j, (2.2, 1.0, 0.8), 1000.0


def quaternion(*xyzw):
    return make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", map(float, xyzw), strict=True)))


def moving(kind, person, xyz, along):
    """`along` is the velocity in the robot's frame. Only Autoware's frame is not the camera's."""
    one, in_camera = messages.detection(kind, person, xyz), (-along.imag, 0, along.real)
    if kind == ZED:
        one.velocity = np.array(in_camera, np.float32)
    elif kind == PEOPLE:
        one.velocity = point(in_camera)
    else:
        pose, twist = one.kinematics.pose_with_covariance, one.kinematics.twist_with_covariance
        pose.pose.orientation = quaternion(*messages.turned(cmath.phase(along) - 0.3))
        twist.twist.linear = point(abs(along) * np.array([np.cos(0.3), np.sin(0.3)]), "Vector3")
    return one


def sent(kind, error=1):
    """One walks for 2 s, and in the last message a second one appears."""
    found = [one for one in messages.drive([(2.0, [], [])], kind) if one[1] != "/tracks"]
    for time_s in np.arange(21) / 10:
        pose, people = messages.robot_pose(time_s), []
        turn = cmath.exp(-1j * pose[1])
        for person in (1, 2)[: 1 + (time_s == 2)]:
            at = START + 4 * person + VELOCITY_M_S * time_s
            own = (at - pose[0]) * turn
            xyz = messages.in_camera((at.real, at.imag), pose)
            xyz = (own.real, own.imag) if kind == AUTOWARE else xyz
            people.append(moving(kind, person, xyz, error * VELOCITY_M_S * turn))
        frame = "base_link" if kind == AUTOWARE else CAMERA
        message = messages.tracks(kind, START_S + time_s, frame, people)
        found.append((START_S + time_s + 0.05, "/tracks", message))
    return sorted(found, key=lambda one: one[0])


def served(kind, predictor, error=1):
    service = Service(Parameters(), predictor)
    for now_s, topic, message in sent(kind, error):
        if topic == "/tracks":
            service.add_detections(adapt(kind, message), now_s)
        else:
            service.frames.add_tf(message, static=topic == "/tf_static")
    result = service.tick(now_s)
    return result.forecast, diagnostics(service, result, TickTimes(), None)


@pytest.mark.parametrize("kind", [ZED, PEOPLE, AUTOWARE])
def test_the_node_and_a_bag_move_a_newcomer_over_the_ground(kind, baseline, tmp_path):
    live, report = served(kind, baseline)
    baseline.reset()
    recording = read_recording(messages.write_bag(tmp_path / "run", sent(kind)))
    for observation in recording.whole_observations():
        replayed = baseline.step(*observation)
    assert report.message == "ok" and observation.robot_pose
    for forecast in (live, replayed):
        np.testing.assert_allclose(as_points(forecast.velocities), [VELOCITY_M_S] * 2, atol=0.03)


@pytest.mark.parametrize(("error", "level", "words"), [(1j, 1, "disagree"), (0, 0, "are zero")])
def test_the_diagnostics_tell_of_velocities_that_are_ignored(baseline, error, level, words):
    forecast, report = served(PEOPLE, baseline, error)
    assert report.level == level and words in report.values["velocity_warning"]
    assert report.values["status"] == "ok" and not forecast.velocities[1].any()


def placed(kind, frame, *found, labels=("person", "pedestrian")):
    """The details, from a robot whose yaw is 1."""
    intake = Intake(Selection(labels, 0), "odom", 0)
    intake.frames.add_tf(messages.camera_tf(), static=True)
    intake.frames.add_tf(messages.robot_tf(5.0, (2 + 3j, 1.0)), static=False)
    intake.add(adapt(kind, messages.tracks(kind, 5.0, frame, list(found))), 5.0)
    return intake.place(5.0)[0][1].details


def bed(kind, sides_m=BED_M, rotation=(0, 0, 0, 1), shape=0, is_headed=2):
    one, sides = messages.detection(kind, 1, (1, 0.3, 4)), point(sides_m, "Vector3")
    if kind == ZED:
        one.dimensions_3d = np.array(sides_m, np.float32)
    elif kind == AUTOWARE:
        one.shape.type, one.shape.dimensions = shape, sides
        corners = (-1.1, -0.5), (1.1, -0.5), (1.0, 0.4)
        one.shape.footprint.points = [point(corner, "Point32") for corner in corners]
        one.kinematics.pose_with_covariance.pose.orientation = quaternion(*rotation)
        one.kinematics.orientation_availability = is_headed
    else:
        box = one.bbox if kind == VISION else one.bbox3d
        box.size, box.center.orientation = sides, quaternion(*rotation)
    return one


@pytest.mark.parametrize(
    ("kind", "frame", "given", "expected"),
    [
        (VISION, "base_link", {"rotation": messages.turned(0.5)}, (2.2, 1, 1.5)),
        (VISION, "base_link", {"rotation": (0, 0, 0, 0)}, (2.2, 1, 1)),
        # The camera's y is down, so this box lies across its view, and then along it.
        (VISION, CAMERA, {"sides_m": (2.2, 0.8, 1)}, (2.2, 1, 1 - np.pi / 2)),
        (VISION, CAMERA, {"rotation": (0.5, -0.5, 0.5, 0.5)}, (2.2, 1, 1)),
        (YOLO, "base_link", {"sides_m": (1, 2.2, 0.8)}, (1, 2.2, 1)),
        (YOLO, "base_link", {"sides_m": (-1, 2200, 0)}, (np.nan, np.nan, 1)),
        (ZED, "base_link", {"sides_m": (2.2, 0.8, 1)}, (2.2, 1, np.nan)),
        (AUTOWARE, "base_link", {"rotation": messages.turned(0.5)}, (2.2, 1, 1.5)),
        (AUTOWARE, "base_link", {"is_headed": 0}, (2.2, 1, np.nan)),
        (AUTOWARE, "base_link", {"sides_m": (0.9, 0, 2), "shape": 1}, (0.9, 0.9, 1)),
        (AUTOWARE, "base_link", {"sides_m": (0, 0, 2), "shape": 2, "is_headed": 0}, (2.2, 1, 1)),
    ],
)
def test_a_box_is_laid_on_the_floor(kind, frame, given, expected):
    details = placed(kind, frame, bed(kind, **given))
    np.testing.assert_allclose(details[0, LENGTH : HEADING + 1], expected, atol=1e-6)


def test_a_box_in_pixels_has_no_size():
    one = bed(VISION, (14, 19, 0.01))
    one.results[0].pose.pose.position = point((1, 0, 3))
    assert placed(VISION, CAMERA, one) is None


def test_labels_tell_people_from_the_other_things_that_are_listed():
    labels = ("Person", "bed", "0")
    found = [messages.detection(YOLO, n, (n, 2), label=one) for n, one in enumerate(labels, 1)]
    assert placed(YOLO, "odom", *found, labels=labels)[:, KIND].tolist() == [PERSON, THING, UNTOLD]
