"""Replaying an incident."""

import csv
import uuid
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection
from PIL import Image

from edge_pred import Predictor
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recording, read_recordings
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.replay import Schedule
from edge_pred.offline.evaluation.playback import Playback
from edge_pred.offline.evaluation.protocol import replayed_forecasts
from edge_pred.offline.plots.animation import ROBOT, Scene
from edge_pred.offline.plots.labels import short_labels
from tests.messages import drive, robot_pose, write_bag
from tests.scenes import table_of, walker

NOON_S = 1773489600.0  # 2026-03-14T12:00:00Z
UUIDS = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in range(60)]


def incident(start_s=NOON_S):
    """Nobody until 2 s and from 4 s; silence from 6 to 9 s, and from 11 s to the end at 13 s."""
    observations = [
        (n / 10, [7], [(6 + n / 20, 1)]) if 20 <= n < 40 or n >= 90 else (n / 10, [], [])
        for n in range(128)
    ]
    return [
        (at_s, topic, message)
        for at_s, topic, message in drive(observations, start_s=start_s)
        if topic != "/tracks" or not (6 < at_s - start_s < 9 or at_s - start_s > 11)
    ]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("incident") / "run", incident())


def played(recording, from_s, seconds, predictor, warm_up_s=300):
    return list(Playback.of(recording, from_s, seconds).forecasts(predictor, warm_up_s))


def drawn(recording, forecasts, **options):
    labels = short_labels(person for one in forecasts for person in one.ids)
    scene = Scene(recording, forecasts, "model", labels, 0.9, **options)
    scene.draw(forecasts[-1])
    FigureCanvasAgg(scene.figure).draw()
    return scene.figure


def test_a_silent_tracker_is_degraded_and_one_that_sees_nobody_is_not(bag, baseline, caplog):
    forecasts = played(read_recording(bag), NOON_S, 20, baseline)
    degraded = [round(10 * (one.stamp_s - NOON_S)) for one in forecasts if one.reason]
    assert degraded == [*range(degraded[0], 90), *range(degraded[0] + 50, len(forecasts))]
    assert degraded[0] in (64, 65) and len(forecasts) > 128 and not caplog.text


def test_a_silence_that_began_before_the_warm_up_has_its_age(bag, baseline):
    (forecast,) = played(read_recording(bag), NOON_S + 8.5, 0.1, baseline, warm_up_s=1)
    assert forecast.reason == "the newest input is 2.6 s old. Is the tracker still running?"


def test_the_frame_tells_the_time_and_the_reason_and_the_robot_drives_on(bag, baseline):
    recording = read_recording(bag)
    figure = drawn(recording, played(recording, NOON_S + 8, 0.1, baseline))
    said = " ".join(text.get_text() for text in figure.texts)
    for part in ("1773489608.00", "2026-03-14 12:00:08.00 UTC", "DEGRADED", "is 2.1 s old"):
        assert part in said
    marker = [line for line in figure.axes[0].lines if line.get_color() == ROBOT][-1]
    assert complex(*marker.get_xydata()[0]) == pytest.approx(robot_pose(8)[0], abs=0.01)


def test_each_run_of_a_bag_has_its_own_timeline(tmp_path):
    again = [(at_s + 114, topic, message) for at_s, topic, message in incident(NOON_S - 100)]
    runs = read_recordings([write_bag(tmp_path / "run", incident() + again)])
    for run, start_s in zip(runs, (NOON_S, NOON_S - 100), strict=True):
        assert np.subtract(run.timeline.span_s, start_s) == pytest.approx([0, 13], abs=0.25)


def test_a_warmed_stretch_has_the_forecasts_and_radii_of_a_whole_replay():
    crowd = generated_crowd(6, 20.0)
    schedule = Schedule.ticks(crowd.stamps_s, 1.0)
    whole = list(replayed_forecasts(Predictor.load(), crowd.observations(), schedule))[180:185]
    for ours, expected in zip(played(crowd, 18, 0.5, Predictor.load()), whole, strict=True):
        np.testing.assert_allclose(ours.paths, expected.paths, atol=1e-6)
        np.testing.assert_allclose(ours.radius(), expected.radius(), atol=1e-6)
    cold = played(crowd, 18, 0.5, Predictor.load(), warm_up_s=3)
    assert np.abs(cold[-1].radius().sum() - whole[-1].radius().sum()) > 0.1


@pytest.mark.parametrize(
    "start",
    [("--start", 7.1), ("--start-stamp", NOON_S + 7), ("--start-stamp", "2026-03-14 13:00:07+01")],
)
def test_the_stretch_is_chosen_by_offset_or_by_stamp(cli, bag, tmp_path, start):
    status, printed = cli("demo", bag, *start, "--seconds", 1, "--within", 3, "--out", tmp_path)
    assert status == 0 and "Degraded from 7.1 to 8.0 s, from the stamp 1773489607.00" in printed
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames == 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start", 14], "lasts 13."),
        (["--start", "inf"], "finite"),
        (["--start-stamp", "2026-03-14T13:00:07"], "(2026-03-14 11:59:59.91 UTC) to"),
        (["--start-stamp", "noon"], "takes seconds, or a date"),
        (["--start-stamp", "03/04/2026 12:00:00"], "takes seconds, or a date"),
        (["--start-stamp", 5, "--start", 5], "takes the place of --start"),
        (["--within", 0], "above 0"),
    ],
)
def test_a_stretch_that_is_not_there_is_refused(cli, bag, tmp_path, options, cause):
    status, printed = cli("demo", bag, *options, "--out", tmp_path / "out")
    assert status == 1 and cause in printed and not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("error:Glyph")
def test_a_recording_that_is_always_degraded_is_drawn_and_its_ids_stay_text(cli, tmp_path):
    ticks, ids = np.arange(80), [r"$\x$", "=1+1", "보행자", "a\nb", UUIDS[0]]
    jumps_m = ticks[:, None] % 2 * 3.0
    xy = np.concatenate([walker(ticks / 10) + 9 * n + jumps_m * (n == 2) for n in range(5)])
    recording = Recording.from_rows("", np.tile(ticks / 10, 5), np.repeat(ids, 80).tolist(), xy)
    command = "demo", table_of(tmp_path / "in.csv", recording), "--start", 5, "--seconds", 1
    status, printed = cli(*command, "--out", tmp_path)
    assert status == 0 and "'보행자' keeps jumping" in printed
    with (tmp_path / "ids.csv").open(newline="", encoding="utf-8") as file:
        labels = {row["id"]: row["label"] for row in csv.DictReader(file)}
    assert labels[r"$\x$"] == r"$\x$" and labels["'=1+1"] == "'=1+1"
    assert labels.keys() >= set(ids[2:]) and len(set(labels.values())) == 5
    assert "needs the robot's pose" in cli(*command, "--within", 3, "--out", tmp_path)[1]


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        ([7, "007", "walker_8"], ["7", "007", "walker_8"]),
        (["3f2a9c1e-77", "3f2a01bb-77", 5], ["…e-77", "…b-77", "5"]),
        (["3f2a9c1e-0000-0000", "3f2a01bb-0000-0000"], ["3f2a9…", "3f2a0…"]),
        (["pedestrian_0017", "pedestrian_0018"], ["…0017", "…0018"]),
        (["camera_front_1_person", "camera_front_2_person", "#1"], ["#2", "#3", "#1"]),
    ],
)
def test_labels_are_short_and_distinct(ids, labels):
    assert short_labels(ids) == dict(zip(ids, labels, strict=True))


def test_a_crowds_labels_do_not_overlap_and_the_radii_are_the_forecasts(baseline):
    xy = np.random.default_rng(0).normal(0, 0.8, (60, 2))
    crowd = Recording.from_rows("", np.zeros(60), UUIDS, xy, np.zeros((60, 3)))
    (forecast,) = played(crowd, 0, 1, baseline)
    figure = drawn(crowd, [forecast], within_m=5)
    texts = figure.axes[0].texts
    assert 15 < len(texts) < 60
    assert f"({60 - len(texts)} unlabelled)" in " ".join(one.get_text() for one in figure.texts)
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    (discs,) = (one for one in figure.axes[0].collections if isinstance(one, EllipseCollection))
    steps = forecast.times_s.searchsorted([1, 2, 4])
    np.testing.assert_allclose(discs.get_offsets(), forecast.paths[:, 0, steps].reshape(-1, 2))
    # Half the width, which has no accessor before Matplotlib 3.9.
    np.testing.assert_allclose(discs._widths, forecast.radius(0.9)[:, steps].ravel())


def test_the_forecasts_start_from_a_memory_file(cli, bag, tmp_path, monkeypatch):
    learner, pieces = Predictor.load(), []
    for one in generated_crowd(4, 8.0).observations():
        learner.observe(*one)
    learner.save_memory(memory := tmp_path / "site.memory", "odom")
    original = Playback.forecasts

    def forecasts(self, predictor, warm_up_s):
        pieces.append(predictor.memory_pieces)
        return original(self, predictor, warm_up_s)

    monkeypatch.setattr(Playback, "forecasts", forecasts)
    arguments = ("--memory", memory, "--seconds", 1, "--out", tmp_path)
    assert cli("demo", bag, *arguments)[0] == 0 and pieces[0] > 0
    assert "needs a recording" in cli("demo", *arguments)[1]
