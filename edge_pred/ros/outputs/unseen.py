"""The risk from people who are not tracked yet: whole for planners, and as a picture for RViz."""

import numpy as np

from edge_pred.core.transforms import Pose, composed
from edge_pred.ros.outputs.encoding import Content
from edge_pred.ros.outputs.grids import grid_message
from edge_pred.unseen.field import UnseenGrid

# The picture is of this far ahead. Such risks are small, so its scale ends at a busy lane's.
SHOWN_AT_S, FULL_RISK = 1.0, 0.1
# RViz's costmap colours run from blue at 1 to red at 98, and 0 is clear.
FULL_VALUE = 98


def unseen_message(grid: UnseenGrid, header: Content) -> Content:
    _, rows, columns = grid.risk.shape
    return {
        "header": header,
        "step_s": grid.step_s,
        "origin_x_m": grid.origin.x_m,
        "origin_y_m": grid.origin.y_m,
        "origin_yaw_rad": grid.origin.yaw_rad,
        "cell_m": grid.cell_m,
        "columns": columns,
        "rows": rows,
        "risk": grid.risk,
    }


def unseen_picture(grid: UnseenGrid, header: Content) -> Content:
    risk = grid.risk[min(round(SHOWN_AT_S / grid.step_s), len(grid.risk) - 1)]
    cells = np.rint(np.minimum(risk / FULL_RISK, 1) * FULL_VALUE).astype(np.int8)
    corner = composed(grid.origin, Pose(-grid.cell_m / 2, -grid.cell_m / 2, 0.0))
    return grid_message(header, cells, grid.cell_m, corner)
