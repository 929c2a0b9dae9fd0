import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_pred import InputError, Predictor
from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.core.transforms import as_points
from edge_pred.memory.file import read_memory, write_memory
from edge_pred.memory.survey import Survey
from edge_pred.memory.traffic import WATCHED_S, window
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.driving.trial import Trial
from edge_pred.offline.plots.memory import direction_colours
from edge_pred.offline.plots.occupancy import COLOUR
from tests import maps, messages
from tests.memories import corner_site, random_memory
from tests.scenes import table_of
from tests.sites import corridor, counter, recording_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monday, tuesday = corner_site(3, shift=0), corner_site(3, seed=1, shift=0)
    table_of(Path("monday.csv"), monday)
    table_of(Path("tuesday.csv"), replace(tuesday, stamps_s=tuesday.stamps_s + 1.7e9))


@pytest.fixture
def run(cli):
    def run(command, status=0):
        found, printed = cli(*command.split())
        assert found == status, printed
        return printed

    return run


def pieces_in(file):
    return len(read_memory(file).pieces.points)


def pixels_like(file, colour):
    """Left of the compass and above the legend."""
    pixels = np.asarray(Image.open(file).convert("RGB"))[:-60, :-220].astype(int)
    return int((np.abs(pixels - colour).max(axis=-1) < 12).sum())


def write_map():
    """A wall across the way on, just past the corner."""
    maps.saved(Path(), maps.drawn([1.2 - 10j, 1.2 + 10j], thickness_m=0.4))


def bag_with_a_map_frame(recording):
    """The map frame's origin is 100 m behind the odometry frame's."""
    sent = messages.drive(recording.observations())
    static = (sent[0][0], "/tf_static", messages.tf(0, "map", "odom", (100, 0, 0)))
    return messages.write_bag(Path("bag"), [static, *sent])


def test_it_learns_what_a_predictor_would_and_needs_no_network(run, monkeypatch):
    predictor = Predictor.load()
    for observation in read_recording(Path("monday.csv")).observations():
        predictor.observe(*observation)
    predictor.save_memory("live.memory")
    monkeypatch.setattr(ExportedModel, "open", None)
    printed = run("learn monday.csv --out site.memory")
    assert Path("site.memory").read_bytes() == Path("live.memory").read_bytes()
    assert f"{pieces_in('site.memory')} pieces of tracks" in printed
    assert Path("site.memory.png").is_file()


def test_recordings_add_up_whatever_their_clocks(run):
    for day in ("monday", "tuesday"):
        run(f"learn {day}.csv --out {day}")
    run("learn tuesday.csv monday.csv --out both")
    new, total = pieces_in("tuesday"), pieces_in("monday") + pieces_in("tuesday")
    assert f"{new} are new" in run("learn tuesday.csv --memory monday --out ./monday")
    assert pieces_in("both") == pieces_in("monday") == total
    # Each of the six people is a pass of their own, although ids and track numbers repeat.
    assert (np.diff(np.sort(read_memory("both").pieces.traversals)) >= 12).sum() == 5


def test_only_overwrite_loses_a_memory_and_nothing_replaces_another_file(run):
    write_memory("old", random_memory())
    write_memory("start", random_memory(1))
    Path("cut").write_bytes(Path("old").read_bytes()[:-1])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "--overwrite" in run("learn monday.csv --out old", 1)
    assert "--overwrite" in run("learn monday.csv --memory start --out old", 1)
    assert "cut short" in run("learn monday.csv --out cut --overwrite", 1)
    assert "not a memory file" in run("learn monday.csv --out tuesday.csv --overwrite", 1)
    assert "is an input" in run("learn monday.csv --out monday.csv --overwrite", 1)
    assert "is an input" in run("eval monday.csv --memory old --out old", 1)
    assert "must end in .png" in run("learn monday.csv --out new --picture old", 1)
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    run("learn monday.csv --out old --overwrite")
    assert pieces_in("old") < 100


@pytest.mark.parametrize("start", ["", "--memory start"])
def test_nothing_to_learn_is_an_error(run, start):
    write_memory("start", random_memory(1))
    table_of(Path("short.csv"), corner_site(1)[np.arange(4)])
    assert "nothing to learn" in run(f"learn short.csv --out m {start}", 1)
    assert not list(Path().glob("m")) + list(Path().glob("*.png"))


@pytest.mark.parametrize("arguments", ["", "monday.csv", "--out m", "monday.csv --out m --draw m"])
def test_it_either_learns_or_draws(run, arguments):
    assert "give TRACKS and --out" in run(f"learn {arguments}", 1)


def test_a_bag_is_read_in_the_map_frame_and_then_in_the_files(run):
    bag_with_a_map_frame(corner_site(1, shift=0))
    run("learn bag --out m")
    assert Survey.of(read_memory("m")).points.real.mean() == pytest.approx(100, abs=5)
    assert "far from" not in run("predict bag --memory m --out out.csv")
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 5].min() > 90
    assert "but the memory is in 'map'" in run("eval bag --memory m --frame odom", 1)
    assert "starts anew at each boot" in run("learn bag --frame odom --out in-odom")


def test_different_frames_are_refused_until_the_user_names_one(run):
    for name, seed in (("a.csv", 2), ("b.csv", 3)):
        site = corner_site(1, seed, shift=0)
        table_of(Path(name), replace(site, robot_poses=np.zeros((len(site), 3))))
    assert "different frames" in run("learn monday.csv a.csv --out m", 1)
    assert "odometry frame of its own" in run("learn a.csv b.csv --out m", 1)
    run("learn monday.csv a.csv b.csv --out m --frame floor2")
    assert read_memory("m").frame == "floor2"


def test_the_picture_shows_the_way_that_people_walk_and_the_map(run):
    table_of(Path("east.csv"), recording_of(corridor, 3))
    write_map()
    run("learn east.csv --out m")
    east, west = direction_colours(np.array([1, -1])) * 255
    assert pixels_like("m.png", east) > 500 and pixels_like("m.png", west) == 0
    run("learn --draw m --map map.yaml --picture walls.png")
    wall = np.array(list(bytes.fromhex(COLOUR[1:])))
    assert pixels_like("walls.png", wall) > pixels_like("m.png", wall) + 2000


def test_standing_is_told_from_walking(run):
    table_of(Path("counter.csv"), recording_of(counter, 2))
    run("learn counter.csv --out m")
    survey = Survey.of(read_memory("m"))
    assert survey.stands.sum() > 10 and np.abs(survey.points[survey.stands]).max() < 1.8
    assert np.abs(survey.ahead_m[~survey.stands, -1]).mean() > 2


def test_eval_scores_a_model_with_and_without_the_file(run):
    run("learn monday.csv --out m")
    run("eval tuesday.csv --model site-memory --out plain.json")
    printed = run("eval tuesday.csv --memory m --model site-memory --model led-single --out m.json")
    plain, stored = (json.loads(Path(name).read_text()) for name in ("plain.json", "m.json"))
    models = stored["models"]
    assert list(models)[:3] == ["site-memory", "site-memory without the file", "led-single"]
    assert models["site-memory without the file"] == plain["models"]["site-memory"]
    assert models["site-memory"]["scores"] != plain["models"]["site-memory"]["scores"]
    assert "warning" not in printed and stored["memory"]["learned_from"] == []
    assert "none in led-single" in run("eval tuesday.csv --memory m --model led-single", 1)
    assert "has no memory" in run("predict tuesday.csv --memory m --model led-single --out o", 1)


def test_a_memory_of_the_scored_tracks_or_of_elsewhere_is_pointed_out(run):
    run("learn monday.csv --out m")
    printed = run("eval monday.csv tuesday.csv --memory m --out m.json")
    assert "gives the answer away" in printed and "learned from monday." in printed
    assert json.loads(Path("m.json").read_text())["memory"]["learned_from"] == ["monday"]
    table_of(Path("far.csv"), corner_site(1))
    assert "memory is far from every track" in run("predict far.csv --memory m --out out.csv")


def test_predict_keeps_paths_out_of_the_maps_walls(run):
    write_map()
    walker = recording_of(corridor, 1)
    table_of(Path("in.csv"), walker[as_points(walker.xy).real < -1])
    for option, is_beyond in (("", True), ("--map map.yaml", False)):
        run(f"predict in.csv --model constant-velocity --out out.csv {option}")
        assert (np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 5].max() > 1.3) == is_beyond


def test_predict_opens_the_model_once(run, monkeypatch):
    opened, real = [], ExportedModel.open
    monkeypatch.setattr(ExportedModel, "open", lambda name: opened.append(name) or real(name))
    run("predict monday.csv --model led-single --out out.csv --radius-probability 0.9")
    assert opened.count("led-single") == 1


def test_drive_gives_the_sites_files_to_its_predictor(run, monkeypatch):
    def stop(scenes, arms, robot, predictor, react):
        assert predictor._site.has_walls
        raise InputError(f"would drive with {len(predictor.remembered().pieces.points)} pieces")

    monkeypatch.setattr(Trial, "run", stop)
    assert "need TRACKS" in run("drive --memory m", 1)
    table_of(Path("crowd.csv"), generated_crowd(3, 12))
    write_map()
    run("learn crowd.csv --out m")
    printed = run("drive crowd.csv --memory m --map map.yaml --drives 1", 1)
    assert f"with {pieces_in('m')} pieces" in printed and "gives the answer away" in printed


def test_the_file_keeps_its_map_and_is_not_added_to_on_another_floor(run):
    write_map()
    run("learn monday.csv --map map.yaml --out m")
    maps.saved(Path(), maps.drawn([-10 - 5j, 10 - 5j]))
    before = Path("m").read_bytes()
    assert "another floor" in run("learn tuesday.csv --map map.yaml --memory m --out m", 1)
    assert Path("m").read_bytes() == before
    assert not Predictor.load(memory="m", map="map.yaml").memory_pieces


def test_memories_merge_with_each_other_and_with_recordings_in_any_order(run):
    run("learn monday.csv --out fleet/a.memory")
    run("learn tuesday.csv --out b")
    total = pieces_in("fleet/a.memory") + pieces_in("b")
    before = {path: path.read_bytes() for path in (Path("fleet/a.memory"), Path("b"))}
    assert f"{total} pieces" in run("learn tuesday.csv b fleet monday.csv --out one")
    run("learn fleet/a.memory monday.csv b tuesday.csv --out other")
    assert Path("one").read_bytes() == Path("other").read_bytes()
    assert "b is an input" in run("learn fleet b --out b --overwrite", 1)
    assert "is an input" in run("learn fleet b --out fleet/a.memory --overwrite", 1)
    assert "--overwrite" in run("learn fleet b --out one", 1)
    assert "--frame is 'hall', but" in run("learn fleet b --frame hall --out m", 1)
    assert before == {path: path.read_bytes() for path in before}
    run("learn fleet --memory b --out b")
    assert pieces_in("b") == total


def test_what_cannot_be_merged_is_named_and_nothing_is_written(run):
    for name, frame in (("a", "map"), ("b", "odom"), ("c", "odom")):
        write_memory(f"{name}.memory", random_memory(1, 9, ord(name))._replace(frame=frame))
    Path("cut.memory").write_bytes(Path("a.memory").read_bytes()[:9])
    assert "a.memory in 'map', and b.memory in 'odom'" in run("learn a.memory b.memory --out m", 1)
    assert "starts anew at each boot" in run("learn b.memory c.memory --out m", 1)
    assert "cut.memory is damaged" in run("learn a.memory cut.memory --out m", 1)
    assert "gone.memory does not exist" in run("learn a.memory gone.memory --out m", 1)
    assert not Path("m").exists()


def test_the_floor_behind_a_camera_does_not_count_as_watched(run):
    rows = [f"{tick / 10},{tick // 30},3,{tick % 30 / 10 - 1.5},0,0,0" for tick in range(300)]
    Path("t.csv").write_text("\n".join(["t,id,x,y,robot_x,robot_y,robot_yaw", *rows]))
    run("learn t.csv --out m")
    watched_s = window(read_memory("m").traffic, -10, -10, 21)[WATCHED_S, 10]
    assert watched_s[15] > 20 and watched_s[5] == 0
