"""A memory's traffic from above, as the risk that it gives where the robot cannot see."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from edge_pred.core.settings import PERSON_RADIUS_M, ROBOT_RADIUS_M
from edge_pred.memory.traffic import APPEARED, CELL_M, STANDING, WATCHED_S, Tiles, cell_centres
from edge_pred.unseen.flow import LIKE_BLOCK_S

AREA_M2 = math.pi * (PERSON_RADIUS_M + ROBOT_RADIUS_M) ** 2
# Cells that were only glimpsed stay blank.
LEAST_WATCHED_S, LEAST_TOP = 2.0, 0.01
# A cell gets a ring if this many people have appeared in it, and this share of those who passed.
RING_PEOPLE, RING_SHARE, CROSSING_S = 0.7, 0.3, CELL_M / 1.3
RING_STYLE: dict[str, Any] = {"marker": "o", "ls": "", "mfc": "none", "mec": "#0b5cad", "ms": 6}


def draw_traffic(axes: Axes, tiles: Tiles) -> Line2D:
    """Call it once the axes' limits are set, which it keeps. Returns its key for a legend."""
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    counts, centres = np.array([*tiles.values()]), np.array([*map(cell_centres, tiles)])
    watched_s, person_s = counts[:, WATCHED_S], counts[:, : STANDING + 1].sum(axis=1)
    expected = person_s / (watched_s + LIKE_BLOCK_S) * (AREA_M2 / CELL_M**2)
    risk = np.where(watched_s >= LEAST_WATCHED_S, expected / (1 + expected), np.nan)
    top = np.quantile(np.append(risk[risk > LEAST_TOP], LEAST_TOP), 0.98)
    for own, at in zip(risk, centres, strict=True):
        low, high = at[0, 0] - CELL_M / 2 * (1 + 1j), at[-1, -1] + CELL_M / 2 * (1 + 1j)
        extent = low.real, high.real, low.imag, high.imag
        image = axes.imshow(own, "YlOrRd", vmin=0, vmax=top, origin="lower", extent=extent)
    bar = axes.inset_axes((1.04, 0.1, 0.025, 0.8))
    axes.figure.colorbar(image, bar, format=PercentFormatter(1), label="chance of touching someone")
    least = np.maximum(RING_PEOPLE, RING_SHARE * counts[:, :STANDING].sum(axis=1) / CROSSING_S)
    rings = centres[counts[:, APPEARED] >= least]
    axes.plot(rings.real, rings.imag, **RING_STYLE)
    axes.set(**limits)
    axes.set_title("The risk from unseen people, wherever the robot cannot see", size=11)
    return Line2D([], [], label="people appear here", **RING_STYLE)
