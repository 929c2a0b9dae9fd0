import json
import sys

import numpy as np
import pytest
from PIL import Image

from edge_pred import InputError
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.scene import Scene
from edge_pred.offline.driving.trial import Trial
from edge_pred.tracking.observation import Measurements, Observation
from tests import maps
from tests.messages import drive, write_bag
from tests.scenes import table_of


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return table_of(tmp_path_factory.mktemp("drive") / "crowd.csv", generated_crowd(3, 12))


def test_a_bag_gives_a_table_results_a_plot_and_an_animation(cli, tmp_path):
    sent = drive(generated_crowd(3, 12).in_fixed_frame().observations())
    status, printed = cli(
        "drive", write_bag(tmp_path / "bag", sent), "--drives", 2, "--out", tmp_path
    )
    assert status == 0 and (tmp_path / "drive.md").read_text() in printed
    assert "2 drives, with people replayed" in printed and "too few crowds" in printed
    stored = json.loads((tmp_path / "drive.json").read_text(), parse_constant=pytest.fail)
    assert stored["format_version"] == 1 and len(stored["drives"]) == 2
    assert list(stored["costs"]) == ["present positions", "grid", "Kalman filter", "risk"]
    kalman = stored["costs"]["Kalman filter"]
    assert kalman["mean"]["time_s"] == pytest.approx(np.mean(kalman["by_drive"]["time_s"], 0)[1])
    with Image.open(tmp_path / "drive.gif") as film, Image.open(tmp_path / "drive.png") as plot:
        assert film.n_frames > 80 and plot.width > 1000


@pytest.fixture
def corridor(tmp_path):
    times_s = np.arange(0, 16, 0.1)
    xy = np.column_stack([times_s - 8, 0.2 + 0 * times_s])
    table = table_of(tmp_path / "a.csv", Recording.from_rows("a", times_s, [1] * len(xy), xy))
    walls = maps.drawn([-14 + 1j, 14 + 1j], [-14 - 1j, 14 - 1j], thickness_m=0.1)
    return table, "--map", maps.saved(tmp_path, walls), "--drives", 1, "--out", tmp_path


def test_with_a_map_the_drive_stays_in_the_corridor_and_is_drawn_with_it(cli, corridor, tmp_path):
    status, printed = cli("drive", *corridor, "--view-fov", 90)
    assert status == 0 and "sees 90° and 10 m" in printed and "drove into, just seen" in printed
    stored = json.loads((tmp_path / "drive.json").read_text(), parse_constant=pytest.fail)
    assert np.abs(stored["drives"][0]["route_m"])[:, 1].max() < 0.7
    assert stored["view"]["fov_rad"] == pytest.approx(np.pi / 2)
    assert "walked_into" in stored["costs"]["risk"]["by_drive"]
    for name in ("drive.gif", "drive.png"):
        with Image.open(tmp_path / name) as picture:
            pixels = np.asarray(picture.convert("RGB"), int)
        is_wall = np.abs(pixels - 0x4D).max(axis=2) < 20
        is_seen = (pixels[..., :2].min(axis=2) > 230) & (pixels[..., 2] < 210)
        assert is_wall.sum(axis=1).max() > 300 and is_seen.sum() > 1000


def test_a_robot_that_fits_nowhere_is_refused(cli, corridor):
    status, printed = cli("drive", *corridor, "--robot-radius", 1)
    assert status == 1 and "does the robot fit" in printed


@pytest.mark.parametrize(("arguments", "remembers"), [((), True), (("--empty-memory",), False)])
def test_a_ward_is_known_from_earlier_passes_or_not(
    cli, tmp_path, monkeypatch, arguments, remembers
):
    def stop(scenes, arms, robot, predictor, react):
        _, scene = next(iter(scenes))
        assert scene.crossing.route and predictor._site.has_walls
        raise InputError(f"remembers: {bool(scene.memory)}")

    monkeypatch.setattr(Trial, "run", stop)
    monkeypatch.setattr("edge_pred.offline.driving.indoors.ward.WORKED_S", 40.0)
    _, printed = cli("drive", "--ward", 0, "--drives", 1, "--out", tmp_path, *arguments)
    assert f"remembers: {remembers}" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--robot-radius", 30), "radius_m must be less than or equal to 1"),
        (("--robot-speed", "nan"), "speed_m_s must be a finite number"),
        (("--noise", 3), "--noise must be from 0 to 0.5 m"),
        (("--drives", 2, "--show", 3), "there are 2 drives"),
        (("--view-fov", 1.9), "--view-fov must be from 10 to 360 degrees"),
        (("--view-range", "nan"), "--view-range must be from 1 to 100 m"),
        (("--lag", -1), "--lag must be from 0 to 0.5 s"),
        (("--view-fov", 90), "--view-fov has no effect without --map or --ward"),
        (("--own-route",), "--own-route has no effect without --map"),
        (("--ward", 1), "takes no TRACKS"),
    ],
)
def test_bad_settings_are_refused_before_any_drive(cli, table, tmp_path, arguments, cause):
    status, printed = cli("drive", table, "--out", tmp_path / "out", *arguments)
    assert status == 1 and cause in printed and not (tmp_path / "out").exists()


def test_reacting_without_its_library_names_the_extra(cli, table, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if "irsim" in name or name.endswith(".reacting")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "path", [one for one in sys.path if "site-packages" not in one])
    status, printed = cli("drive", table, "--react", "--out", tmp_path)
    assert status == 1 and "pip install '.[react]'" in printed


def test_a_bags_empty_messages_reach_the_drives_tracker(tmp_path, baseline, caplog):
    observations = [
        Observation(tick / 15, [1] * seen, np.full((seen, 2), 2.0), None)
        for tick, seen in enumerate([1] * 30 + ([1] + [0] * 44) * 9)
    ]
    recording = read_recording(write_bag(tmp_path / "bag", drive(observations)))
    scene = Scene.of(Crossing(recording, recording.stamps_s[33], 0j, 4 + 4j, 0))
    sent = [message for tick in scene.messages for message in tick]
    for one in sent:
        baseline.update(Measurements(one.stamp_s, one.people.tolist(), one.points))
    assert "s apart" not in caplog.text
    assert np.diff([one.stamp_s for one in sent]) == pytest.approx(1 / 15, abs=1e-3)
    assert 0 < sum(len(one.people) for one in sent) < 10
