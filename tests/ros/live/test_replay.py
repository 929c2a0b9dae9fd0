"""A bag goes to `predict --out FILE.mcap` and to the real node, and both give the same bytes."""

from collections import defaultdict

from mcap.reader import make_reader
from rcl_interfaces.srv import ListParameters

from edge_pred.offline.data.generated import generated_crowd
from edge_pred.ros.outputs.topics import TOPICS
from edge_pred_ros.decoding import message_class
from tests import messages
from tests.maps import drawn, saved
from tests.ros.harness import RELIABLE

START_S = 1_700_000_000.0


def recorded():
    sent = [(START_S - 0.1, "/tf_static", messages.camera_tf())]
    for time_s, ids, xy, _ in generated_crowd(4, 1.5).observations():
        stamp_s, pose = START_S + time_s, messages.robot_pose(time_s)
        seen = {int(i): messages.in_camera(p, pose) for i, p in zip(ids, xy, strict=True)}
        tracks = messages.tracks(messages.VISION, stamp_s, messages.CAMERA, seen)
        sent += [
            (stamp_s + 0.01, "/tf", messages.tf(stamp_s + 0.5, "map", "odom", (1.0, 2.0))),
            (stamp_s + 0.02, "/tf", messages.robot_tf(stamp_s, pose)),
            (stamp_s + 0.04, "/tracks", tracks),
        ]
    return sent


def test_the_files_messages_equal_the_nodes(robot, cli, tmp_path):
    sent, site_map = recorded(), saved(tmp_path, drawn([6 - 9j, 6 + 9j]))
    robot.start(use_sim_time=True, map=site_map, view_range_m=8.0)
    bag, out = messages.write_bag(tmp_path / "bag", sent), tmp_path / "replay.mcap"
    assert cli("predict", bag, "--map", site_map, "--view-range", 8, "--out", out)[0] == 0
    written, heard = defaultdict(list), defaultdict(list)
    with out.open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages():
            # Before the tracker's first message the timer ticks, at times that this clock skips.
            if message.log_time / 1e9 > START_S + 0.03:
                written[channel.topic].append(message.data)

    own = {one.name.replace("~", "/edge_pred"): one for one in TOPICS if one.name[0] == "~"}
    for name, topic in own.items():
        kind = message_class(topic.type_name)
        robot.node.create_subscription(kind, name[1:], heard[name].append, RELIABLE, raw=True)
    robot.advertise("/clock", "rosgraph_msgs/msg/Clock")
    for _, topic, message in sent:
        robot.advertise(topic[1:], message.__msgtype__)
    client = robot.node.create_client(ListParameters, "edge_pred/list_parameters")
    robot.until(client.service_is_ready)
    robot.connected()
    for at_s, topic, message in sent:
        if topic != "/tf":
            stamp = messages.header(at_s, "").stamp
            robot.publish("/clock", messages.make("rosgraph_msgs/msg/Clock", clock=stamp))
            # Its answer shows that the node has taken what was sent before.
            robot.until(client.call_async(ListParameters.Request()).done, period_s=0.002)
        robot.publish(topic[1:], message)
        robot.until(client.call_async(ListParameters.Request()).done, period_s=0.002)

    def missing(name):
        """DDS may pad a message's end, and note that in its first four bytes."""
        bodies = {data[4:].rstrip(b"\0") for data in list(heard[name])}
        return sum(data[4:].rstrip(b"\0") not in bodies for data in written[name])

    ticks = sum(topic == "/tracks" for _, topic, _ in sent)
    assert {len(written[name]) for name in own} == {ticks}
    robot.until(lambda: not any(map(missing, own)))
