import numpy as np
import pytest

from edge_pred import InputError, Predictor, read_venues
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.site.venue_file import venue_text
from edge_pred.site.venues import TYPES, Venue, Venues
from tests.scenes import crowd, forecast_for

CLEAN = """frame: map
venues:
  - {type: exit, x: -1.5, y: 10, radius: 0.5}
  - type: corridor
    x: 3
    y: 4
    radius: 2
walls:
  - [[0, 0], [4, 0.5]]
"""
SITE = Venues.of(
    Venue(name, 3 * np.exp(1j * n), 1.5, np.exp(2j * n)) for n, name in enumerate(TYPES)
)


def read(tmp_path, content):
    (tmp_path / "site.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_venues(tmp_path / "site.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        ("# Café\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("type: exit", "Type: \u201cEXIT\u201d").replace("venues", "Venues"),
        CLEAN.replace("  ", "\t").replace("-1.5", "\u22121.5"),
        CLEAN.replace("y: 10", "y: 010, name: front door").replace("x: 3", "x: '3e0'"),
        CLEAN.replace("[0, 0]", "{y: 0, x: 0}").replace("frame: map\n", ""),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, content):
    venues = read(tmp_path, content)
    assert list(venues) == [Venue("exit", -1.5 + 10j, 0.5), Venue("corridor", 3 + 4j, 2)]
    assert (venues.frame, [wall.tolist() for wall in venues.walls]) == ("map", [[0, 4 + 0.5j]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("corridor", "coridor", "line 4: venue 2 has the unknown type 'coridor'. Did you mean"),
        ("    y: 4\n", "", "line 4: venue 2 is missing y"),
        ("radius: 2", "radius: -2", r"line 7: venue 2 \(corridor\): radius must be above 0"),
        ("radius: 2", "radius: .nan", "line 7: .* must be a plain number"),
        ("radius: 2", "radius: 2,5", "line 7: .* not '2,5'"),
        ("0.5}", "0,5}", "line 3: venue 1 has a decimal comma"),
        ("x: 3", "x: 3\n    x: 5", "line 6: venue 2 gives x twice"),
        ("walls", "wall", "unknown field 'wall'. Did you mean walls"),
        ("[4, 0.5]", "[4, 0, 5]", "line 9: wall 1 must be a list of points"),
        (", [4, 0.5]", "", "wall 1 needs two different points"),
        ("frame: map", "format_version: 2", "newer release"),
        ("x: 3", "x: !!python/object/apply:os.getpid []", "must be one value"),
        ("0.5}", "0.5", "is not YAML"),
        (CLEAN, "", "needs `venues:`"),
    ],
)
def test_a_fault_is_reported_with_its_entry(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_what_is_written_reads_back(tmp_path):
    written = Venues.of(SITE, [[0, 1j, 2.5]], frame="no")
    found = read(tmp_path, venue_text(written))
    assert (found.frame, found.labels, found.walls[0].tolist()) == ("no", SITE.labels, [0, 1j, 2.5])
    np.testing.assert_allclose(
        [found.centres, found.axes**2], [SITE.centres, SITE.axes**2], atol=2e-3
    )
    assert not len(read(tmp_path, venue_text(Venues.of([]))))


@pytest.fixture(scope="module")
def graph():
    return Predictor.load("venue-graph")


def paths(predictor, frames, venues):
    predictor.set_venues(venues)
    return as_points(forecast_for(predictor, frames).paths[:, 0])


@pytest.mark.parametrize("seed", range(3))
def test_venues_change_forecasts_and_move_with_the_frame(graph, seed):
    frames, pose = list(crowd(12, seed)), Pose(4e5, -7e5, 1 + seed)
    turn, shift = np.exp(1j * pose.yaw_rad), complex(*pose[:2])
    moved = [(stamp_s, rows, as_xy(as_points(xy) * turn + shift)) for stamp_s, rows, xy in frames]
    here = paths(graph, frames, SITE)
    assert np.abs(here - paths(graph, frames, None)).max() > 0.02
    # Someone who never moved has no heading, and is seen along the world's axes.
    walks = np.abs(here[:, -1] - here[:, 0]) > 1
    assert np.abs(paths(graph, moved, SITE.moved(pose)) - here * turn - shift)[walks].max() < 1e-3
    reordered = Venues.of(one._replace(axis=-one.axis) for one in list(SITE)[::-1])
    np.testing.assert_allclose(paths(graph, frames, reordered), here, atol=1e-4)


def test_a_crowd_above_the_largest_batch_keeps_its_neighbours(graph):
    frames = list(crowd(300))
    flipped = [(stamp_s, rows[::-1], xy[::-1]) for stamp_s, rows, xy in frames]
    np.testing.assert_allclose(
        paths(graph, flipped, SITE)[::-1], paths(graph, frames, SITE), atol=1e-4
    )


@pytest.mark.parametrize(
    ("apart_m", "ticks", "warnings"), [(500, 3, 1), (40, 9, 0), (40, 120, 1), (15, 120, 0)]
)
def test_far_venues_are_warned_of_once_however_they_move(graph, caplog, apart_m, ticks, warnings):
    far = Venues.of([Venue("exit", apart_m, 1)])
    for tick in range(ticks):
        graph.set_venues(far.moved(Pose(0, 0, tick)))
        graph.step(100 + tick, [1], [[0, 0]])
    assert caplog.text.count("'map', and are both in metres") == warnings


def test_other_models_refuse_venues(baseline):
    with pytest.raises(InputError, match="spu-bert cannot use venues"):
        Predictor.load(venues=SITE)
    with pytest.raises(InputError, match="cannot use venues"):
        baseline.set_venues(SITE)
