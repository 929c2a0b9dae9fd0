"""A site's memory as a file."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_pred.core.files import write_whole
from edge_pred.core.transforms import Pose
from edge_pred.site.memory import Pieces

FORMAT_VERSION = 1


class StoredMemory(NamedTuple):
    frame: str  # the name of the site's frame
    grid_in_site: Pose | None  # None if it is empty
    pieces: Pieces


def write_memory(path: str | Path, stored: StoredMemory) -> None:
    content = io.BytesIO()
    grid = np.array(stored.grid_in_site or [])
    columns = stored.pieces._asdict()
    np.savez(content, format_version=FORMAT_VERSION, frame=stored.frame, grid=grid, **columns)
    write_whole(Path(path), content.getvalue())


def read_memory(path: str | Path) -> StoredMemory:
    with np.load(path) as file:
        grid = Pose(*file["grid"].tolist()) if len(file["grid"]) else None
        return StoredMemory(str(file["frame"]), grid, Pieces(*(file[n] for n in Pieces._fields)))
