"""The node's messages, as rosbags decodes their bytes."""

import math

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred import InputError, Predictor, View
from edge_pred.core.transforms import Pose, as_xy, robot_from_world, world_from_robot
from edge_pred.offline.data.bag_layouts import layout_from
from edge_pred.offline.replay.definitions import node_types
from edge_pred.ros.outputs import topics
from edge_pred.ros.outputs.encoding import encoder
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult
from tests.docs.pages import blocks
from tests.ros.set_up import MESSAGES

UUID = "00112233445566778899aabbccddeeff"
IDS = ["wälker", UUID, "bed"]


def store_of(texts):
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {k: v for name in texts for k, v in get_types_from_msg(texts[name], name).items()}
    store.register({name: fields for name, fields in types.items() if name not in store.types})
    return store


@pytest.fixture(scope="module")
def sent():
    store = store_of(MESSAGES)
    store.register({k: v for k, v in node_types().fielddefs.items() if k.startswith("edge_pred")})

    def decoded(messages, result):
        found = {}
        for topic, content in messages.of(result, 1_700_000_000_250_000_000):
            data = encoder(topic.type_name, layout_from(store.fielddefs))(content)
            found[topic] = store.deserialize_cdr(data, topic.type_name)
            assert bytes(store.serialize_cdr(found[topic], topic.type_name)) == data
        return found

    return decoded


@pytest.fixture(scope="module")
def ticks():
    """A walker heading north-west, someone who stands, and a bed pushed sideways. Then nobody."""
    predictor, unknown = Predictor.load("constant-velocity"), [math.nan] * 2
    nobody = predictor.predict()
    for time_s in np.arange(20) / 10:
        xy = [(30 - time_s, 5 + time_s), (28, 2), (34 + time_s / 2, 1)]
        sizes, headings = [unknown, unknown, (2.2, 1.0)], [math.nan, math.nan, math.pi / 2]
        forecast = predictor.step(time_s, IDS, xy, sizes=sizes, headings=headings)
    return (
        TickResult(Status.OK, "", forecast, forecast.radius(), Pose(27.0, 2.0, 0.0)),
        TickResult(Status.NO_INPUT, "silence", nobody, np.empty((0, 20))),
    )


@pytest.fixture
def messages():
    return topics.Messages(Parameters(), lambda topic: True)


def test_the_forecast_and_the_state_arrive_whole(sent, messages, ticks):
    found, forecast = sent(messages, ticks[0]), ticks[0].forecast
    one, state = found[topics.FORECAST], found[topics.STATE]
    assert (one.header.stamp.sec, one.header.stamp.nanosec) == (1_700_000_000, 250_000_000)
    assert one.ids == state.ids == forecast.ids and one.header.frame_id == "odom"
    exec(*blocks("ros.md", "python"), manual := {"np": np, "message": one})
    np.testing.assert_array_equal(manual["paths"], forecast.paths.astype(np.float32))
    np.testing.assert_allclose(state.velocities, forecast.velocities.ravel(), atol=1e-6)
    assert [state.ids[row] for row in state.body_owners] == ["bed"]


def test_each_id_is_written_over_its_person_and_taken_away_with_them(sent, messages, ticks):
    def labels(result):
        markers = sent(messages, result)[topics.MARKERS].markers
        assert len({(one.ns, one.id) for one in markers}) == len(markers)
        return [one for one in markers if one.ns == "ids"]

    shown, forecast = labels(ticks[0]), ticks[0].forecast
    places = {one.text: (one.pose.position.x, one.pose.position.y) for one in shown}
    np.testing.assert_allclose([places[person] for person in forecast.ids], forecast.positions)
    assert [(one.id, one.action) for one in labels(ticks[1])] == [(one.id, 2) for one in shown]
    assert not labels(ticks[1])


def test_autoware_gets_paths_from_now_and_twists_in_each_objects_frame(sent, messages, ticks):
    def yaw_rad(one):
        turn = one.kinematics.initial_pose_with_covariance.pose.orientation
        return 2 * math.atan2(turn.z, turn.w)

    def twist(one):
        linear = one.kinematics.initial_twist_with_covariance.twist.linear
        return linear.x, linear.y

    objects = sent(messages, ticks[0])[topics.PREDICTED_OBJECTS].objects
    walker, stander, bed = map(dict(zip(ticks[0].forecast.ids, objects, strict=True)).get, IDS)
    assert bytes(stander.object_id.uuid).hex() == UUID
    assert len({bytes(one.object_id.uuid) for one in objects}) == 3
    assert [one.classification[0].label for one in (walker, stander, bed)] == [7, 7, 0]
    assert (yaw_rad(walker), *twist(walker)) == pytest.approx((2.356, 2**0.5, 0), abs=0.02)
    assert (yaw_rad(bed), *twist(bed)) == pytest.approx((math.pi / 2, 0, -0.5), abs=0.02)
    assert (bed.shape.type, bed.shape.dimensions.x, walker.shape.type) == (0, pytest.approx(2.2), 1)
    paths = walker.kinematics.predicted_paths
    assert sum(path.confidence for path in paths) == pytest.approx(1)
    assert (paths[0].time_step.nanosec, len(paths[0].path)) == (200_000_000, 21)
    ends = [(pose.position.x, pose.position.y) for pose in paths[0].path[::20]]
    np.testing.assert_allclose(ends, [(28.1, 6.9), (24.1, 10.9)], atol=0.05)


def test_the_unseen_risk_and_its_picture_lie_where_the_view_ends(sent):
    parameters = Parameters(view_fov_rad=1.5, view_yaw_rad=0.5, person_radius_m=0.4)
    predictor = Predictor.load("constant-velocity", view=parameters.view)
    robot = Pose(30.0, -8.0, 1.0)
    predictor.place_site(Pose(3.0, 4.0, 0.7))
    forecast = predictor.step(5.0, [], np.empty((0, 2)), robot)
    result = TickResult(Status.OK, "", forecast, forecast.radius(), robot)
    found = sent(topics.Messages(parameters, lambda topic: True), result)
    whole, picture = found[topics.UNSEEN], found[topics.UNSEEN_GRID]
    origin = Pose(whole.origin_x_m, whole.origin_y_m, whole.origin_yaw_rad)
    rows, columns = np.mgrid[10:30, 10:30]
    centres = world_from_robot((columns + 1j * rows) * whole.cell_m, origin)
    risk = forecast.unseen_risk(as_xy(centres[..., None]), [1.0], person_radius_m=0.4)[..., 0]
    sent_risk = whole.risk.reshape(-1, whole.rows, whole.columns)[round(1 / whole.step_s)]
    np.testing.assert_allclose(sent_risk[rows, columns], risk, atol=1e-5)
    at, turn = picture.info.origin.position, picture.info.origin.orientation
    cells = robot_from_world(centres, Pose(at.x, at.y, 2 * math.atan2(turn.z, turn.w)))
    middles = columns + 1j * rows + (0.5 + 0.5j)
    np.testing.assert_allclose(cells / picture.info.resolution, middles, atol=1e-4)
    shown = picture.data.reshape(picture.info.height, -1)[rows, columns]
    np.testing.assert_allclose(shown, risk * 980, atol=0.51)
    ahead, behind = (np.abs(centres - 30 + 8j - way * np.exp(1.5j)).argmin() for way in (3, -3))
    assert shown.ravel()[behind] > 3 * shown.ravel()[ahead] + 3
    assert Parameters().view == View()


def test_with_no_input_nothing_says_that_nobody_is_there(sent, messages, ticks):
    assert not {topics.PREDICTED_OBJECTS, topics.UNSEEN} & sent(messages, ticks[1]).keys()
    forecast = Predictor.load("constant-velocity").step(1.0, [], np.empty((0, 2)))
    empty = ticks[1]._replace(status=Status.OK, forecast=forecast)
    assert sent(messages, empty)[topics.PREDICTED_OBJECTS].objects == []


def test_unheard_topics_are_not_made_and_the_grid_is_cleared_once(sent, ticks):
    unheard = topics.Messages(Parameters(), lambda topic: False)
    first, second = sent(unheard, ticks[0]), sent(unheard, ticks[0])
    assert (first[topics.GRID].data == -1).all() and list(second) == [topics.FORECAST]


def test_padding_is_right_after_text_of_every_length():
    store = store_of(
        {
            "a/msg/Inner": "uint8 flag\nfloat64[2] pair\nstring[2] names\n",
            "a/msg/Outer": "string text\nInner blank\nfloat64[] none\nint16 last\n"
            "geometry_msgs/Point[] points\n",
        }
    )
    encode = encoder("a/msg/Outer", layout_from(store.fielddefs))
    for length in range(17):
        data = encode({"text": "x" * length, "last": -7, "points": [(1, 2, 3)] * (length % 3)})
        found = store.deserialize_cdr(data, "a/msg/Outer")
        assert (len(found.text), found.last, found.blank.names) == (length, -7, ["", ""])
        assert [point.z for point in found.points] == [3] * (length % 3)
    assert store.deserialize_cdr(encode({"text": "a\0\udc80"}), "a/msg/Outer").text == "a??"
    for content in ({"txet": ""}, {"blank": {"pair": [1]}}, {"blank": {"names": ["one"]}}):
        with pytest.raises(InputError, match="the installed"):
            encode(content)
