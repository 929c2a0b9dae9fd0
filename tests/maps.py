"""Generated maps, and a check for walls that shares no code with the product."""

from itertools import pairwise

import numpy as np
import yaml
from PIL import Image

from edge_pred import OccupancyMap
from edge_pred.core.transforms import Pose

HALF_M = 15


def drawn(*walls, resolution_m=0.05, thickness_m=0.0):
    """Polylines, as cells that touch at least at their corners, in a square round the origin."""
    occupied = np.zeros((round(2 * HALF_M / resolution_m),) * 2, bool)
    for wall in walls:
        for start, end in pairwise(wall):
            span = complex(end - start)
            count = int(np.ceil(max(abs(span.real), abs(span.imag)) / resolution_m)) + 1
            across = np.arange(0, thickness_m + 1e-9, resolution_m / 2) * -1j * span / abs(span)
            points = np.linspace(complex(start), end, count)[:, None] + across
            cells = (points + HALF_M * (1 + 1j)) / resolution_m + 0.01 * (1 + 1j)
            occupied[cells.imag.astype(int), cells.real.astype(int)] = True
    return OccupancyMap("map", resolution_m, Pose(-HALF_M, -HALF_M, 0), occupied)


def in_wall(occupancy, points):
    x_m, y_m, yaw_rad = occupancy.origin
    cells = (points - complex(x_m, y_m)) * np.exp(-1j * yaw_rad) / occupancy.resolution_m
    x, y = np.floor(cells.real).astype(int), np.floor(cells.imag).astype(int)
    height, width = occupancy.occupied.shape
    on_map = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return on_map & occupancy.occupied[y * on_map, x * on_map]


def saved(folder, occupancy=None, pixels=None, image="site.pgm", **settings):
    if occupancy is not None:
        pixels = np.where(occupancy.occupied[::-1], 0, 254).astype(np.uint8)
        settings |= {"resolution": occupancy.resolution_m, "origin": list(occupancy.origin)}
    if pixels is not None:
        Image.fromarray(pixels).save(folder / image)
    usual = {"resolution": 0.05, "origin": [0, 0, 0], "negate": 0}
    stored = {"image": image, **usual, "occupied_thresh": 0.65, "free_thresh": 0.25, **settings}
    (folder / "map.yaml").write_text(
        yaml.safe_dump(stored, sort_keys=False, default_flow_style=None)
    )
    return folder / "map.yaml"
