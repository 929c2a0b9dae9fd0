"""Maps as Nav2's map server reads them: a YAML file, and the image that it names."""

import logging
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.core.transforms import Pose
from edge_pred.core.yaml_text import errors_naming
from edge_pred.venues.venues import DEFAULT_FRAME
from edge_pred.walls.map_image import occupied_and_unknown
from edge_pred.walls.map_yaml import MapDocument, map_document
from edge_pred.walls.occupancy import OccupancyMap, warn_of_turn

MAX_FILE_BYTES = 1_000_000
IMAGE_SUFFIXES = (".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".gif")
# A coarser cell is wider than a door.
COARSE_M = 1.0

logger = logging.getLogger("edge_pred")


def read_map(path: str | Path) -> OccupancyMap:
    """A Nav2 map's YAML file. It names no frame, so the map's is called `map`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. A map is the YAML file that Nav2's map saver writes."
        )
    if path.suffix.lower() in IMAGE_SUFFIXES or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is not a map's YAML file. Give the small file that names the image."
        )
    protect(path)
    with errors_naming(path):
        stored = map_document(path.read_bytes(), str(path))
        image = Path(stored.image)
        protect(image := path.parent / (image.expanduser() if image.parts[:1] == ("~",) else image))
        x_m, y_m, yaw_rad = stored.origin
        cells = occupied_and_unknown(image, stored)
        occupancy = OccupancyMap(DEFAULT_FRAME, stored.resolution, Pose(x_m, y_m, 0.0), *cells)
    warn_of_turn(yaw_rad, str(path))
    for doubt in _doubts(stored, occupancy):
        logger.warning("%s: %s", path, doubt)
    return occupancy


def _doubts(stored: MapDocument, occupancy: OccupancyMap) -> list[str]:
    """Of values that Nav2 loads, but that nobody is likely to mean."""
    doubts, free, occupied = [], stored.free_thresh, stored.occupied_thresh
    if stored.resolution > COARSE_M:
        doubts.append(f"its cells are {stored.resolution:g} m wide. Is resolution in metres?")
    if stored.mode != "raw" and not 0 <= free <= occupied <= 1:
        doubts.append(
            f"free_thresh is {free:g} and occupied_thresh {occupied:g}. They should be from 0 to "
            "1, and occupied_thresh the higher."
        )
    if not occupancy.occupied.any():
        doubts.append("it has no walls. Are its mode, negate and thresholds right for its image?")
    return doubts
