import json
import sys

import numpy as np
import pytest
from PIL import Image

from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.driving.crossings import Crossing
from edge_pred.offline.driving.scene import Scene
from edge_pred.tracking.observation import Measurements, Observation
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


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--robot-radius", 30), "radius_m must be less than or equal to 1"),
        (("--robot-speed", "nan"), "speed_m_s must be a finite number"),
        (("--noise", 3), "--noise must be from 0 to 0.5 m"),
        (("--drives", 2, "--show", 3), "there are 2 drives"),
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
