from array import array

import numpy as np
import pytest
from PIL import Image

from edge_pred import InputError, OccupancyMap, read_map
from edge_pred.core.transforms import Pose
from tests.maps import saved

# Black, dark, a little too light, Nav2's unknown, and free; over a free row.
SHADES = np.array([[0, 89, 90, 205, 254], [254] * 5], np.uint8)
OCCUPIED = [[0] * 5, [1, 1, 0, 0, 0]]


@pytest.mark.parametrize("mode", ["trinary", "Scale"])
@pytest.mark.parametrize("image", ["site.pgm", "site.png", "site.bmp", "site.tga"])
def test_dark_pixels_are_occupied_and_the_first_row_is_the_top(tmp_path, image, mode):
    found = read_map(saved(tmp_path, pixels=SHADES, image=image, mode=mode, origin=[1, 2, 0]))
    assert found.occupied.tolist() == OCCUPIED
    assert found.corners == pytest.approx([1 + 2j, 1.25 + 2j, 1.25 + 2.1j, 1 + 2.1j])


@pytest.mark.parametrize(
    ("pixels", "settings"),
    [
        (255 - SHADES, {"negate": 1}),
        (255 - SHADES, {"negate": True}),
        (255 - SHADES, {"negate": -2}),
        (SHADES.astype(np.uint16) * 257, {}),
        (np.dstack([SHADES] * 3), {}),
        (SHADES > 89, {}),
        (np.dstack([0 * SHADES, np.where(SHADES < 90, 255, 254).astype(np.uint8)]), {}),
        (np.array([[100, 65, 64, 101, 255], [0] * 5], np.uint8), {"mode": "raw"}),
        (SHADES // 2, {"occupied_thresh": 0.825, "fleet": {"floor": 2}}),
    ],
)
def test_other_ways_to_store_the_same_map(tmp_path, pixels, settings):
    path = saved(tmp_path, pixels=pixels, image="site.png", **settings)
    assert read_map(path).occupied.tolist() == OCCUPIED


@pytest.mark.parametrize("yaw", [0.2, -np.pi / 2, np.nan])
def test_the_origins_yaw_is_ignored_as_in_nav2_and_the_log_says_so(tmp_path, caplog, yaw):
    assert read_map(saved(tmp_path, pixels=SHADES, origin=[1, 2, 0])).origin == (1, 2, 0)
    assert not caplog.text
    assert read_map(saved(tmp_path, origin=[1, 2, yaw])).origin == (1, 2, 0)
    assert OccupancyMap.from_grid("map", 0.05, (1, 2, 3), 1, 1, [100]).origin == (1, 2, 0)
    assert caplog.text.count("yaw is ignored") == 2


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        "rooms:\n  1: kitchen\n  2: hall",
        "7: floor",
        "mode:\tTrinary\t# the default",
        "note: a\tb\xa0c\x1b\u2028d",
        "note: 1\nnote: 2",
        "one: &a 1\ntwo: &a [x,,y]",
        "[a, b]: !!python/object:os.stat {}",
        "loop: &r [*r]",
        "plan: " + "x" * 110_000,
    ],
    ids=lambda one: str(one)[:12],
)
def test_other_entries_are_ignored_whatever_they_hold(tmp_path, caplog, entry, is_first):
    path = saved(tmp_path, pixels=SHADES)
    parts = [path.read_text(), f"{entry}\n"]
    path.write_text("".join(parts[:: -1 if is_first else 1]), "utf-8")
    assert read_map(path).occupied.tolist() == OCCUPIED and not caplog.text


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        (" ", "\t", ""),
        ("image", "%YAML:1.0\n---\nimage", ""),
        ("0.25", "0.25\n---\nnegate: 1", ""),
        ("resolution: 0.05", "fine: &r 0.005\nresolution: *r", ""),
        ("negate: 0", "negate: 0x0", ""),
        ("negate: 0", "Negate: off", ""),
        ("negate: 0", "negate: 0\nnegate: 1", "line 5 is ignored"),
        ("negate: 0", "Negate: 1\nnegate: 0", "line 4 is ignored"),
        ("negate: 0", "negate: 0\nMode: raw", "line 5 is ignored"),
        ("0.05", "50", "Is resolution in metres?"),
        ("0.25", "-1", "should be from 0 to 1"),
    ],
)
def test_what_nav2_loads_is_read_as_it_does(tmp_path, caplog, old, new, warning):
    path = saved(tmp_path, pixels=SHADES)
    path.write_text(path.read_text().replace(old, new))
    assert read_map(path).occupied.tolist() == OCCUPIED
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


def test_a_map_with_no_walls_is_reported(tmp_path, caplog):
    assert not read_map(saved(tmp_path, pixels=SHADES, occupied_thresh=65)).occupied.any()
    assert "occupied_thresh 65" in caplog.text and "has no walls" in caplog.text


def test_deep_and_coloured_pixels_are_rounded_down_as_in_nav2(tmp_path):
    def walls(pixels, image="site.tif", **settings):
        return read_map(saved(tmp_path, None, pixels, image, **settings)).occupied.tolist()

    assert walls((SHADES / 255).astype(np.float32)) == OCCUPIED
    assert walls(np.array([[90 * 257 - 1, 90 * 257]], np.uint16)) == [[1, 0]]
    assert walls(np.array([[100 * 257, 64 * 257]], np.uint16), mode="raw") == [[1, 0]]
    assert walls(np.array([[[90, 90, 89], [90, 90, 90]]], np.uint8)) == [[1, 0]]
    assert walls(np.array([[[0, 0, 0, 255], [0, 0, 0, 9]]], np.uint8), "site.bmp") == [[1, 0]]


@pytest.mark.parametrize(
    ("pixels", "tags", "message"),
    [
        (SHADES.astype(np.float32), {}, "floating-point pixels"),
        (SHADES.astype(np.int32), {}, "signed"),
        (SHADES.astype(np.uint16), {}, "raw percentages all become 0"),
        (SHADES, {274: 3}, "orientation tag"),
    ],
)
def test_an_image_that_nav2_would_read_otherwise_is_refused(tmp_path, pixels, tags, message):
    Image.fromarray(pixels).save(tmp_path / "site.tif", tiffinfo=tags)
    with pytest.raises(InputError, match=f"{message}.*Save it as"):
        read_map(saved(tmp_path, image="site.tif", mode="raw"))


def test_a_palette_and_a_plain_pgm_with_its_own_white(tmp_path):
    Image.fromarray(SHADES).convert("RGB").quantize().save(tmp_path / "site.png")
    assert read_map(saved(tmp_path, image="site.png")).occupied.tolist() == OCCUPIED
    (tmp_path / "site.pgm").write_text("P2\n# a remark\n5 2\n15\n0 5 6 12 15\n15 15 15 15 15\n")
    path = saved(tmp_path, image=str(tmp_path / "site.pgm"))
    assert read_map(path).occupied.tolist() == OCCUPIED


def test_a_file_as_windows_saves_it(tmp_path):
    path = saved(tmp_path, pixels=SHADES)
    path.write_bytes(
        path.read_text().replace("0.05", "5e-2").replace("\n", "\r\n").encode("utf-16")
    )
    assert read_map(path).resolution_m == 0.05


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("site.pgm", "lost.pgm", "lost.pgm is missing"),
        ("site.pgm", "map.yaml", "cannot be read"),
        ("0.05", "0,05", "line 2: resolution must be a valid number"),
        ("0.05", "0", "metres a cell, not 0"),
        ("0, 0, 0", "0, 0", "line 3: origin must have at least 3"),
        ("0, 0, 0", "1,5, 2,5, 0", "line 3: origin must have at most 3"),
        ("0.05", "&r [*r]", "line 2: resolution must be a valid number"),
        ("negate: 0", "negate: maybe", "line 4: negate must be a valid boolean"),
        ("negate: 0", "", "negate is missing"),
        ("negate: 0", "negate: 0\nmode: trinery", "Did you mean trinary"),
        ("[", "[[", "is not YAML"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, old, new, message):
    path = saved(tmp_path, pixels=SHADES)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_map(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"P5 5 2 255 abc", "cannot be read"),
        (b"P5 13000 13000 255 ", "over the limit"),
        (b"P5 90000 90000 255 ", "over the limit"),
    ],
)
def test_a_cut_or_huge_image_is_refused(tmp_path, content, message):
    (tmp_path / "site.pgm").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_map(saved(tmp_path))
    with pytest.raises(InputError, match="the small file that names the image"):
        read_map(tmp_path / "site.pgm")


@pytest.mark.parametrize("kind", [list, lambda v: array("b", v), lambda v: array("b", v).tobytes()])
def test_a_grid_message_has_unknown_cells_and_probabilities(kind):
    found = OccupancyMap.from_grid("map", 0.05, Pose(0, 0, 0), 3, 2, kind([-1, 0, 64, 65, 100, 0]))
    assert found.occupied.tolist() == [[0, 0, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((0.05, (0, 0, 0), 2, 2, [0]), "has 1 values"),
        ((0.05, (0, 0, 0), 0, 0, []), "needs a width"),
        ((0.0, (0, 0, 0), 1, 1, [0]), "resolution"),
        ((0.05, (0, np.nan, 0), 1, 1, [0]), "origin"),
        ((0.05, (0, 0, 0), 20_000, 20_000, []), "over the limit"),
    ],
)
def test_a_wrong_grid_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        OccupancyMap.from_grid("map", *fields)
