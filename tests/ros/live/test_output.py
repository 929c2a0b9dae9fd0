import time

import numpy as np
from edge_pred_msgs.msg import Forecast, State
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from visualization_msgs.msg import Marker, MarkerArray

from tests.messages import VISION, detection, point, tracks
from tests.ros.harness import LATCHED, SHARE, paths_of
from tests.ros.set_up import PREDICTED


def test_ten_people_then_none_then_a_dead_tracker_then_a_stopped_node(robot):
    node = robot.start("--params-file", SHARE / "config" / "predictor.yaml")
    grids = robot.listen(OccupancyGrid, "edge_pred/grid", LATCHED)
    markers = robot.listen(MarkerArray, "edge_pred/markers")
    states = robot.listen(State, "edge_pred/state")
    objects = robot.listen(f"{PREDICTED}Objects", "edge_pred/predicted_objects")
    stops = robot.listen(Bool, "edge_pred/stop")
    limits = robot.listen("nav2_msgs/msg/SpeedLimit", "edge_pred/speed_limit")

    def show(count):
        people = {n: (20.0 + n, -3.0) for n in range(count)}
        return lambda: robot.publish("tracks", tracks(VISION, time.time(), "odom", people))

    def drawn():
        return {one.ns: one for one in markers[-1].markers if one.action == Marker.ADD}

    def settles(stop, limit, people, meanwhile=lambda: None):
        def state():
            used = max(grids[-1].data) > 0
            return (stops[-1].data, limits[-1].speed_limit, used, "people" in drawn())

        robot.until(lambda: all([grids, markers, stops, limits]), meanwhile)
        robot.until(lambda: state() == (stop, limit, people, people), meanwhile)

    ten = robot.forecast(lambda one: len(one.ids) == 10, show(10))
    assert ten.ids == list("0123456789") and paths_of(ten).shape == (10, 20, 20, 2)
    np.testing.assert_allclose(np.reshape(ten.probabilities, (10, 20)).sum(axis=1), 1, atol=1e-5)
    assert len(ten.radii_m) == 200 and min(ten.radii_m) > 0 and ten.times_s[-1] == 4
    settles(False, 0, True, show(10))
    points = sorted((point.x, point.y) for point in drawn()["people"].points)
    np.testing.assert_allclose(points, [(20 + n, -3) for n in range(10)], atol=0.1)
    info, costs = grids[-1].info, np.array(grids[-1].data)
    at = (np.array([21, -3]) - (info.origin.position.x, info.origin.position.y)) / info.resolution
    assert costs.reshape(info.height, info.width)[int(at[1]), int(at[0])] > 65
    assert costs.min() == -1 and costs[costs > -1].min() >= 13

    state = robot.until(lambda: [one for one in states if one.ids], show(10))[-1]
    (own,) = robot.until(lambda: [one for one in robot.forecasts if one.header == state.header])
    assert (state.status, state.ids, state.times_s) == (own.status, own.ids, own.times_s)
    np.testing.assert_allclose(np.reshape(state.positions, (10, 2)), points, atol=0.1)
    assert np.abs(state.velocities).max() < 0.2 and len(state.velocities) == 20
    sigmas_m = np.sqrt(np.reshape(state.covariances, (200, 4))[:, [0, 3]].mean(axis=1))
    np.testing.assert_allclose(2.146 * sigmas_m, own.radii_m, rtol=1e-3)
    assert len(state.spreads_m) == 200 and min(state.spreads_m) > 0
    assert list(state.course_owners) == list(range(10))
    np.testing.assert_array_equal(
        np.reshape(state.courses, (10, 6))[:, :2].ravel(), state.positions
    )

    assert sorted(one.text for one in markers[-1].markers if one.ns == "ids") == ten.ids
    seen = robot.until(lambda: [one for one in objects if one.objects], show(10))[-1]
    (own,) = robot.until(lambda: [one for one in robot.forecasts if one.header == seen.header])
    paths = seen.objects[3].kinematics.predicted_paths
    places = [[(pose.position.x, pose.position.y) for pose in one.path[1:]] for one in paths]
    np.testing.assert_allclose(places, paths_of(own)[3], atol=1e-4)

    assert robot.forecast(lambda one: not one.ids, show(0)).status == Forecast.OK
    settles(False, 0, False, show(0))
    assert (grids[-1].info.width, grids[-1].info.height) == (info.width, info.height)
    assert "silent" in robot.forecast(lambda one: one.status == Forecast.NO_INPUT).reason
    settles(True, 30, False)
    robot.until(lambda: robot.diagnostics.get("level") == 2)
    assert robot.diagnostics["backend"] == "onnxruntime"
    assert float(robot.diagnostics["latency_max_ms"]) > 0 < float(robot.diagnostics["input_age_s"])

    # A costmap that starts late still learns where the grid is.
    infos = robot.listen(
        "nav2_msgs/msg/CostmapFilterInfo", "edge_pred/costmap_filter_info", LATCHED
    )
    (found,) = robot.until(lambda: list(infos))
    assert (found.type, found.base, found.multiplier) == (0, 0, 1)
    assert found.filter_mask_topic == f"{robot.namespace}/edge_pred/grid"

    client = robot.node.create_client(SetParameters, "edge_pred/set_parameters")
    robot.until(client.service_is_ready)
    change = Parameter("keep_s", value=2.0).to_parameter_msg()
    answer = client.call_async(SetParameters.Request(parameters=[change]))
    robot.until(answer.done)
    assert "start-up only" in answer.result().results[0].reason

    settles(False, 0, True, show(10))
    node.terminate()
    assert node.wait(30) == 0
    settles(True, 30, False)
    robot.until(lambda: robot.forecasts[-1].reason == "the node has stopped")


def test_a_listed_bed_is_sent_and_drawn_as_a_box_and_only_the_person_is_no_thing(robot):
    robot.start(labels="[person, bed, cart]")
    markers = robot.listen(MarkerArray, "edge_pred/markers")
    states = robot.listen(State, "edge_pred/state")
    sizes_m = {"person": (0.9, 0.7, 1.7), "bed": (2.2, 1.0, 0.9), "cart": (0.5, 0.4, 1.0)}
    found = [
        detection(VISION, row, (20 + 4 * row, -3), label=label, bbox__size=point(size, "Vector3"))
        for row, (label, size) in enumerate(sizes_m.items())
    ]
    found[1].bbox.center.orientation.z = found[1].bbox.center.orientation.w = 0.5**0.5

    def show():
        robot.publish("tracks", tracks(VISION, time.time(), "odom", found))

    def outline():
        drawn = [one for sent in list(markers)[-1:] for one in sent.markers if one.ns == "bodies"]
        return [(knot.x, knot.y) for one in drawn for knot in one.points]

    state = robot.until(lambda: [one for one in list(states) if one.ids], show)[-1]
    assert (list(state.things), list(state.body_owners)) == ([1, 2], [1])
    np.testing.assert_allclose(state.body_sizes_m, (2.2, 1.0))
    now = np.reshape(state.body_headings, (21, 21, 2))[:, 0]
    np.testing.assert_allclose(now, [(np.pi / 2, 0)] * 21, atol=0.01)
    np.testing.assert_allclose(np.ptp(robot.until(outline, show), axis=0), (1.0, 2.2), atol=0.01)
