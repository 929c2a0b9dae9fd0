from dataclasses import replace

import numpy as np
import pytest

from edge_pred.core.transforms import Pose
from edge_pred.localisation.sketch import Outline, likeness
from edge_pred.walls import sketching
from edge_pred.walls.map_file import read_map
from edge_pred.walls.sketching import sketch_of
from tests.floors import HALF_M, SHARED, A, B, C, grid_of, mapped, pallet, random_floor
from tests.maps import saved


def contradicts(old, new):
    return likeness(*(Outline.of(sketch_of(one)) for one in (old, new))).is_contradicted


def turned_quarter(one):
    cells = {name: np.rot90(getattr(one, name)) for name in ("occupied", "unknown")}
    return replace(one, origin=Pose(HALF_M, -HALF_M, np.pi / 2), **cells)


DOORS = [[-15 + 7j, -9 + 7j], [-7 + 7j, -3 + 7j], [-2 + 7j, 7j]]
SAME = {
    "finer": lambda: mapped(A, 0.05),
    "coarser": lambda: mapped(A, 0.5),
    "with thick walls": lambda: mapped(A, thickness_m=0.4),
    "on a turned grid": lambda: turned_quarter(mapped(A)),
    "half explored": lambda: mapped(A, seen=lambda points: points.real < -2),
    "explored round the edge": lambda: mapped(A, seen=lambda points: np.abs(points) > 9),
    "cropped": lambda: replace(mapped(A), occupied=mapped(A).occupied[:200], unknown=None),
    "shifted": lambda: mapped(A, warp=lambda points: points + 0.8 - 0.6j),
    "turned": lambda: mapped(A, warp=lambda points: (points - 15) * np.exp(0.04j) + 15),
    "with doors open": lambda: mapped([*SHARED, *DOORS, A[-1]]),
    "with pallets": lambda: mapped([*A, *(pallet(3 * n - 13 - 4j) for n in range(6))]),
    "with a new wing, that was drawn as free": lambda: mapped([*A, [-15 + 13j, 15 + 13j]]),
}
OTHER = {
    "B": lambda: mapped(B),
    "C": lambda: mapped(C, 0.05),
    "an open plan": lambda: mapped(SHARED[:2]),
    "half of B": lambda: mapped(B, seen=lambda points: points.real < -2),
    "mirrored": lambda: mapped(A, warp=np.conjugate),
    "from another origin": lambda: mapped(A, warp=lambda points: points + 3j),
}


@pytest.mark.parametrize("case", [*SAME, *OTHER])
def test_which_maps_are_of_one_floor(case):
    first, second = mapped(A), (SAME | OTHER)[case]()
    if "wing" in case:  # Only this way round: a wall that has gone is a change.
        assert not contradicts(first, second)
    else:
        assert contradicts(first, second) == contradicts(second, first) == (case in OTHER)


@pytest.mark.parametrize("pitch_m", [2.5, 3, 4])
def test_racks_that_run_the_other_way_are_of_another_floor(pitch_m):
    racks = [[x_m - 9j, x_m + 8j] for x_m in np.arange(-9, 9, pitch_m)]
    crosswise = [[1j * end.conjugate() for end in rack] for rack in racks]
    first, second = (mapped([SHARED[0], *one], thickness_m=0.8) for one in (racks, crosswise))
    assert contradicts(first, second) and contradicts(second, first)


def test_maps_that_do_not_tell_what_is_unknown_may_gain_walls_but_not_lose_them():
    shell, first, second = (replace(mapped(one), unknown=None) for one in (SHARED[:2], A, B))
    assert (
        not contradicts(shell, first) and contradicts(first, shell) and contradicts(first, second)
    )


@pytest.mark.parametrize("seed", range(5))
def test_random_floors_are_told_apart_and_known_again(seed):
    rng = np.random.default_rng(seed)
    one, other = random_floor(rng), random_floor(rng)
    shift_m, turn_rad, bend = rng.uniform(-0.4, 0.4, 2) @ [1, 1j], *rng.uniform(-0.02, 0.02, 2)

    def closed(points):
        return points * np.exp(1j * (turn_rad + bend * points.real / 30)) + shift_m

    def furnished(walls):
        return walls + [pallet(rng.uniform(-9, 8, 2) @ [1, 1j]) for _ in range(3)]

    middle, reach_m = rng.uniform(-8, 8, 2) @ [1, 1j], rng.uniform(10, 25)
    first = mapped(furnished(one), seen=lambda points: np.abs(points - middle) < reach_m)
    assert not contradicts(first, mapped(furnished(one), rng.choice([0.1, 0.2]), warp=closed))
    assert contradicts(mapped(one), mapped(furnished(other), warp=closed))


def test_a_huge_map_has_a_bounded_sketch_and_a_blank_one_has_none(monkeypatch):
    monkeypatch.setattr(sketching, "MAX_BLOCKS", 5000)
    assert sketch_of(mapped(A)).blocks.size <= 5000 and sketch_of(mapped([])) is None
    assert contradicts(mapped(A), mapped(B)) and not contradicts(mapped(A), mapped(A, 0.2))


def test_a_map_files_grey_is_unknown_and_its_white_is_free(tmp_path):
    def from_file(data):
        pixels = np.select([data == 100, data == 0], [0, 254], 205).astype(np.uint8)[::-1]
        return read_map(saved(tmp_path, None, pixels, resolution=0.1, origin=[-17, -17, 0]))

    explored = from_file(grid_of(A, seen=lambda points: np.abs(points) > 9.5))
    assert not contradicts(explored, mapped(A))
    assert contradicts(from_file(grid_of(SHARED[:2])), mapped(A))
