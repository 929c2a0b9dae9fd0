"""`predict --out FILE.mcap`, as the mcap library reads it. tests/ros holds it to the real node."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred import OccupancyMap, Predictor
from edge_pred.core.transforms import Pose
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.ros.intake.adapters import seconds
from tests import messages
from tests.docs.pages import commands
from tests.maps import saved
from tests.scenes import table_of

START_S = 1_700_000_000.0
OWN = ("forecast", "state", "unseen", "unseen_grid", "stop", "markers", "grid")
QUICK = ("--model", "constant-velocity")


def read(path, *wanted):
    """By topic: the times of all its messages, or those that are wanted, by the file's schemas."""
    found, stores, latched = defaultdict(list), {}, set()
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        for schema, channel, message in reader.iter_messages():
            name = channel.topic.removeprefix("/edge_pred/")
            if name not in found:
                qos = yaml.safe_load(channel.metadata["offered_qos_profiles"])
                latched |= {name} if qos[0]["durability"] == 1 else set()
            if name in wanted and name not in stores:
                stores[name] = get_typestore(Stores.EMPTY)
                stores[name].register(get_types_from_msg(schema.data.decode(), schema.name))
            decoded = name in wanted and stores[name].deserialize_cdr(message.data, schema.name)
            found[name].append(decoded or message.log_time / 1e9)
    assert latched == {"grid", "/map", "/tf_static"} & found.keys()
    return dict(found)


def walk(**options):
    """One person walks for 1.5 s. The tracker then dies, and the robot drives on until 3 s."""
    seen = [(n / 10, [7], [(6 + n / 10, 1)]) for n in range(28)]
    sent = messages.drive(seen, start_s=START_S, **options)
    return [one for one in sent if one[1] != "/tracks" or one[0] < START_S + 1.5]


def localised(sent):
    fixes = [
        (at_s, "/tf", messages.tf(at_s, "map", "odom", (2.0, 0.0)))
        for at_s in START_S + np.arange(-1, 30) / 10
    ]
    return sorted(sent + fixes, key=lambda one: one[0])


def test_a_bag_gives_the_nodes_topics_with_tf_and_the_map(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages.write_bag(tmp_path / "my_bag", sent := localised(walk()))
    # A wall across the way, which is at x = 11 m in the map and so at 9 m in odom.
    cells = np.zeros((40, 160), bool)
    cells[:, 110:113] = True
    saved(tmp_path, OccupancyMap("map", 0.1, Pose(0, 0, 0), cells))
    (command,) = commands("ros.md")
    status, printed = cli(*command)
    assert status == 0 and "first DEGRADED at 2.0 s: the newest input" in printed, printed
    found = read(tmp_path / "replay.mcap", "forecast", "stop", "/map", "/diagnostics")
    assert found.keys() == {*OWN, "/tf", "/tf_static", "/map", "/diagnostics"}
    assert len(found["/tf"]) == sum(topic == "/tf" for _, topic, _ in sent)
    (site_map,) = found["/map"]
    assert site_map.header.frame_id == "map"
    np.testing.assert_array_equal(site_map.data.reshape(cells.shape) == 100, cells)
    forecasts = found["forecast"]
    assert np.diff([seconds(one.header.stamp) for one in forecasts]).max() < 0.2
    (last,) = [one for one in forecasts if abs(seconds(one.header.stamp) - START_S - 1.45) < 1e-3]
    assert (last.ids, last.status, last.header.frame_id) == (["7"], 0, "odom")
    assert 8.3 < last.paths.reshape(-1, 20, 2)[0, :, 0].max() < 9
    assert [one.data for one in found["stop"]] == [one.status == 2 for one in forecasts]
    assert forecasts[-1].status == found["/diagnostics"][-1].status[0].level == 2


def test_a_stretch_keeps_what_was_latched_and_odometry_becomes_tf(cli, tmp_path):
    site_map = (START_S - 0.2, "/map", messages.grid(np.zeros((3, 4))))
    bag = messages.write_bag(tmp_path / "bag", [site_map, *walk(poses="/odom")])
    assert "part of the bag" in cli("predict", bag, "--out", bag / "replay.mcap")[1]
    whole, part = tmp_path / "whole.mcap", tmp_path / "part.MCAP"
    assert cli("predict", bag, "--out", whole, *QUICK)[0] == 0
    assert cli("predict", bag, "--out", part, *QUICK, "--start", 1, "--seconds", 0.5)[0] == 0
    every, some = read(whole, "forecast"), read(part, "forecast", "/tf")
    assert len(some["forecast"]) == 5 and len(some["/map"]) == len(some["/tf_static"]) == 1
    paths = {seconds(one.header.stamp): one.paths for one in every["forecast"]}
    for one in some["forecast"]:
        np.testing.assert_array_equal(one.paths, paths[seconds(one.header.stamp)])
    (link,) = some["/tf"][0].transforms
    at, _ = messages.robot_pose(seconds(link.header.stamp) - START_S)
    assert (link.header.frame_id, link.child_frame_id) == ("odom", "base_link")
    assert link.transform.translation.x == pytest.approx(at.real, abs=1e-4)


def test_a_bag_on_another_clock_is_replayed_by_its_stamps(cli, tmp_path):
    bag = messages.write_bag(tmp_path / "bag", [(at_s + 900.25, *rest) for at_s, *rest in walk()])
    status, printed = cli("predict", bag, "--out", out := tmp_path / "out.mcap", *QUICK)
    assert status == 0 and "stamps are 900.3 s from the recorder's clock" in printed
    assert [one.ids for one in read(out, "forecast")["forecast"]] == [["7"]] * 15


def test_a_pause_of_days_costs_nothing(cli, tmp_path):
    late = (START_S + 1e6, "/tf", messages.robot_tf(START_S + 1e6, (0j, 0)))
    bag = messages.write_bag(tmp_path / "bag", [*walk()[:40], late, (late[0] + 1, *late[1:])])
    assert cli("predict", bag, "--out", out := tmp_path / "out.mcap", *QUICK)[0] == 0
    assert 100 < len(times_s := read(out)["forecast"]) < 130 and times_s[-1] > late[0]


@pytest.mark.parametrize("start_s", [0, -50])
def test_a_table_gives_the_forecasts_of_its_csv_file(cli, tmp_path, start_s):
    tracks = table_of(tmp_path / "tracks.csv", generated_crowd(2, 1.0))
    table = pd.read_csv(tracks)
    table.assign(time=table.time + start_s).to_csv(tracks, index=False)
    for name in ("out.csv", "out.mcap"):
        status, printed = cli("predict", tracks, "--out", tmp_path / name, *QUICK)
    assert status == 0 and ("moved by 51.0 s" in printed) == bool(start_s)
    found = read(tmp_path / "out.mcap", "forecast")
    best = [one.paths.reshape(len(one.ids), one.modes, -1, 2)[:, 0] for one in found["forecast"]]
    wanted = pd.read_csv(tmp_path / "out.csv")[["x", "y"]]
    np.testing.assert_allclose(np.concatenate(best).reshape(-1, 2), wanted, atol=1e-3)
    assert len(found["/tf"]) == len(best)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out old.mcap --start 99", "lasts"),
        ("--out old.mcap --seconds nan", "--seconds must be"),
        ("--out old.mcap --start 0.52 --seconds 0.01", "no forecast falls"),
        ("--out old.mcap --view-fov 1.5", "--view-fov must be"),
        ("--out new.csv --seconds 1", "no effect on a CSV"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_lost(cli, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    table_of(tmp_path / "tracks.csv", generated_crowd(2, 1.0))
    (tmp_path / "old.mcap").write_text("old")
    status, printed = cli("predict", "tracks.csv", *options.split(), *QUICK)
    assert status == 1 and cause in printed and (tmp_path / "old.mcap").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_memory_file_is_used_and_left_alone(cli, tmp_path):
    learner, folder = Predictor.load(), tmp_path / "site"
    for one in generated_crowd(4, 8.0).observations():
        learner.observe(*one)
    learner.save_memory(memory := folder / "site.memory")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    bag, out = messages.write_bag(tmp_path / "bag", localised(walk())), tmp_path / "out.mcap"
    assert cli("predict", bag, "--memory", memory, "--out", out)[0] == 0
    said = read(out, "/diagnostics")["/diagnostics"][1].status[0]
    values = {one.key: one.value for one in said.values}
    assert values["memory_frame"] == "map" and int(values["memory_pieces"]) > 10
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
