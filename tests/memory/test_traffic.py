import math

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.core.transforms import Pose
from edge_pred.memory.file import read_memory, write_memory
from edge_pred.memory.traffic import (
    DIRECTIONS,
    MAX_TILES,
    TILE_SHAPE,
    WATCHED_S,
    Traffic,
    regridded,
    window,
)
from tests.memories import random_memory


def random_tiles(*keys):
    rng = np.random.default_rng(0)
    return {key: rng.uniform(0, 50, TILE_SHAPE).astype(np.float32) for key in keys}


def test_a_quarter_turn_moves_each_cell_and_turns_its_directions():
    tiles = random_tiles((0, 0), (-1, 0), (0, -1), (-1, -1))
    old, new = (
        window(one, -9, -9, 19) for one in (tiles, regridded(tiles, Pose(0, 0, math.pi / 2)))
    )
    turned = np.rot90(old, -1, (1, 2))
    np.testing.assert_allclose(new[:DIRECTIONS], np.roll(turned[:DIRECTIONS], 2, 0), rtol=1e-5)
    np.testing.assert_array_equal(new[DIRECTIONS:], turned[DIRECTIONS:])


def test_any_move_keeps_the_counts():
    tiles = random_tiles((3, -2), (4, -2))
    for pose in np.random.default_rng(1).uniform(-6, 6, (5, 3)):
        total = sum(one.sum() for one in regridded(tiles, Pose(*pose)).values())
        assert total == pytest.approx(sum(one.sum() for one in tiles.values()), rel=0.02)


@pytest.mark.parametrize("suspects", [10, 150, 1200, 4000])
def test_going_back_loses_the_suspects_and_at_most_twice_as_much_and_only_once(suspects):
    traffic, now = Traffic(), 9000
    for keyframe in range(now):
        traffic.replace({(0, 0): keyframe}, keyframe)
    traffic.forget(np.arange(now - suspects, now), now)
    assert now - 2 * suspects - 50 <= traffic.tiles[0, 0] < now - suspects
    traffic.replace({(0, 0): -1}, now + 1)
    traffic.forget(np.arange(now - suspects, now), now + 2)
    assert traffic.tiles[0, 0] == -1


def test_the_tile_that_was_watched_longest_ago_gives_way():
    traffic = Traffic()
    for column in [*range(MAX_TILES), 0, MAX_TILES]:
        traffic.replace({(column, 0): None}, 1)
    assert len(traffic.tiles) == MAX_TILES and (0, 0) in traffic.tiles
    assert (1, 0) not in traffic.tiles


def test_a_file_keeps_it_and_refuses_what_is_no_count(tmp_path):
    tiles = random_tiles((5, -70_000), (0, 0))
    write_memory(tmp_path / "m", random_memory(3)._replace(traffic=tiles))
    read = read_memory(tmp_path / "m").traffic
    assert [*read] == [*tiles]
    np.testing.assert_allclose([*read.values()], [*tiles.values()], rtol=1e-3, atol=1e-6)
    tiles[0, 0][WATCHED_S, 4, 4] = math.nan
    write_memory(tmp_path / "nan", random_memory(3)._replace(traffic=tiles))
    with pytest.raises(InputError, match="damaged: its traffic"):
        read_memory(tmp_path / "nan")
