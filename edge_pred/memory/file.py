"""A site's memory as a file, which is read only if it is whole, and replaced only if it reads."""

import glob
import hashlib
import math
import os
import struct
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.core.transforms import NOWHERE, Pose
from edge_pred.localisation.sketch import MAX_BLOCKS, Sketch
from edge_pred.memory.cells import MAX_CELLS
from edge_pred.memory.format import (
    CELL,
    MAX_FROM_GRID_M,
    MAX_PIECES,
    RECORD,
    SKETCH,
    TILE,
    TILE_COUNT,
    UnsoundError,
    check_cells,
    check_records,
    decoded,
    decoded_sketch,
    decoded_traffic,
    encoded,
    encoded_sketch,
    encoded_traffic,
    needs_reserve,
    sketch_bytes,
    traffic_bytes,
)
from edge_pred.memory.pieces import PIECES_AT_ONCE, Pieces
from edge_pred.memory.reserve import MAX_RESERVE
from edge_pred.memory.traffic import MAX_TILES, NO_TILES, Tiles

# Version 2 adds the reserve and the sketch, and 3 the traffic. A file has the lowest that holds it.
FORMAT_VERSION = 3
SUFFIX = ".memory"
MAGIC, MAX_FRAME_BYTES, DIGEST_BYTES, BYTES_AT_ONCE = b"edge-pred memory", 255, 32, 2**20
# Magic, version, cells, pieces, the grid's pose, and the frame's name after its length.
HEADER = struct.Struct(f"<{len(MAGIC)}s3I3d{MAX_FRAME_BYTES + 1}p")


def file_bytes(cells: int, pieces: int) -> int:
    return HEADER.size + cells * CELL.itemsize + pieces * RECORD.itemsize + DIGEST_BYTES


MAX_FILE_BYTES = (
    file_bytes(MAX_CELLS + MAX_RESERVE, MAX_PIECES)
    + sketch_bytes(MAX_BLOCKS, 1)
    + 2 * traffic_bytes(MAX_TILES)
)


class StoredMemory(NamedTuple):
    frame: str  # the name of the site's frame
    grid_in_site: Pose | None  # None if it is empty
    pieces: Pieces
    digest: bytes = b""  # of the file that it was read from
    sketch: Sketch | None = None  # of the map that it was learned with
    traffic: Tiles = NO_TILES  # in the site's frame
    # The traffic of the first file that it descends from, which a merge must count only once.
    inherited: Tiles = NO_TILES

    def as_child_of(self, parent: "StoredMemory | None") -> "StoredMemory":
        """One that has counted nothing since is saved as its parent was."""
        if parent is None:
            return self
        has_counted = self.traffic is not parent.traffic
        return self._replace(inherited=parent.inherited or (parent.traffic if has_counted else {}))


class _Opened(NamedTuple):
    frame: str
    grid_in_site: Pose | None
    cells: np.ndarray
    blocks: Iterator[np.ndarray]  # of records, each checked as it is read
    digest: bytes
    sketch: Sketch | None
    traffic: Tiles
    inherited: Tiles


def read_memory(path: str | Path) -> StoredMemory:
    with _opened(memory_path(path)) as (frame, grid, cells, blocks, digest, sketch, *traffic):
        return StoredMemory(frame, grid, decoded(cells, blocks), digest, sketch, *traffic)


def write_memory(
    path: str | Path, stored: StoredMemory, only_over: Container[bytes] | None = None
) -> bytes:
    """Returns the file's digest. With `only_over`, it replaces only a file with one of those."""
    path = memory_path(path)
    if path.exists() and not path.is_file():
        check_replaceable(path)
    try:
        cells, blocks = encoded(stored.pieces)
        version = 3 if stored.traffic else 2 if stored.sketch or needs_reserve(cells) else 1
        header, digest = _header(stored, version, len(cells)), hashlib.sha256()
        ends = chain(
            [encoded_sketch(stored.sketch)] if version > 1 else [],
            *map(encoded_traffic, [stored.traffic, stored.inherited] if version > 2 else []),
        )
        with replacing(path) as scratch, scratch.open("xb") as file:
            # A kill leaves its scratch file. One that is still being written goes too: that save
            # then fails, where it would have passed the check below and replaced this one.
            ours = glob.escape(path.resolve().name)
            for other in set(scratch.parent.glob(f".{ours}.{'[0-9a-f]' * 8}.part")) - {scratch}:
                other.unlink(missing_ok=True)
            check_replaceable(path, only_over)
            for part in chain([header, cells.tobytes()], (one.tobytes() for one in blocks), ends):
                digest.update(part)
                file.write(part)
            file.write(digest.digest())
    except UnsoundError as error:
        raise InputError(f"this memory cannot be saved as {path}: {error}") from None
    except OSError as error:
        is_raced = isinstance(error, FileNotFoundError) and ".part" in str(error.filename)
        hint = ". Is another program saving to it?" if is_raced else ""
        raise InputError(f"{path} could not be saved: {error.strerror}{hint}") from error
    return digest.digest()


def check_replaceable(
    path: Path,
    only_over: Container[bytes] | None = None,
    remedies: str = "start from that file, or save with overwrite=True",
) -> None:
    if not path.exists():
        return
    try:
        with _opened(path) as found:
            pieces = sum(map(len, found.blocks))
    except InputError as error:
        raise InputError(
            f"{error} It is left as it is: save under another name, or move it away."
        ) from None
    if pieces and only_over is not None and found.digest not in only_over:
        raise InputError(
            f"{path} holds another memory, whose {pieces:,} pieces would be lost. "
            f"Choose another name, {remedies}."
        )


def stated_digest(path: Path) -> bytes:
    """The one that a memory file ends in, unchecked. It is empty if there is no such file."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - DIGEST_BYTES, 0))
        return file.read(DIGEST_BYTES)


def is_memory_file(path: Path) -> bool:
    """By its name, or else by its start."""
    if path.suffix.lower() == SUFFIX and not path.is_dir():
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def files_in(folder: Path) -> list[Path]:
    """Not the hidden ones, such as those of a save that is under way."""
    names = (one for one in folder.iterdir() if one.suffix.lower() == SUFFIX)
    return sorted(one for one in names if not one.name.startswith("."))


def memory_path(given: str | Path) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"a memory file's name must be a path, not {type(given).__name__}")
    return Path(os.path.expanduser(given))  # noqa: PTH111, since Path's raises for "~nobody-here"


def _header(stored: StoredMemory, version: int, cells: int) -> bytes:
    frame, pieces = stored.frame, len(stored.pieces.points)
    if pieces and stored.grid_in_site is None:
        raise UnsoundError("its grid has no place")
    grid = stored.grid_in_site if pieces and stored.grid_in_site else NOWHERE
    _check_site(frame, grid)
    return HEADER.pack(MAGIC, version, cells, pieces, *grid, frame.encode())


def _check_site(frame: object, grid: Pose) -> None:
    is_text = isinstance(frame, str) and frame.isprintable()
    if not (is_text and 0 < len(str(frame).encode()) <= MAX_FRAME_BYTES):
        raise UnsoundError(f"its frame needs a name of 1 to {MAX_FRAME_BYTES} bytes of text")
    if not (math.hypot(*grid[:2]) <= MAX_FROM_GRID_M and abs(grid.yaw_rad) <= math.tau):
        raise UnsoundError(f"its grid is at no possible place, {tuple(grid)}")


@contextmanager
def _opened(path: Path) -> Iterator[_Opened]:
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. `edge-pred learn` writes a memory file.")
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe or a device"
            raise InputError(f"{path} is {kind}, not a memory file.")
        with path.open("rb") as file:
            yield _checked(file, path)
    except (UnsoundError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _checked(file: BinaryIO, path: Path) -> _Opened:
    size, start = os.fstat(file.fileno()).st_size, file.read(HEADER.size)
    if not size:
        raise UnsoundError("it is empty")
    if not MAGIC.startswith(start[: len(MAGIC)]):
        also = " It is also too large for one." if size > MAX_FILE_BYTES else ""
        raise InputError(f"{path} is not a memory file, or its start is damaged.{also}")
    _, version, cell_count, pieces, *pose, name = HEADER.unpack(start.ljust(HEADER.size, b"\0"))
    digest = _digest(file, size) if size <= MAX_FILE_BYTES else b""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is from a newer release{'' if digest else ', or damaged'}: its format is "
            f"{version}, and this one reads up to {FORMAT_VERSION}. Upgrade edge-pred."
        )
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is too large: it has {size:,} bytes, and a full memory {MAX_FILE_BYTES:,}."
        )
    stated = file_bytes(cell_count, pieces)
    sketch_at = stated - DIGEST_BYTES
    if version > 1:
        stated += sketch_bytes(*_unpacked(file, sketch_at, SKETCH)[:2])
    traffic_at, tile_lists = stated - DIGEST_BYTES, []
    for _ in range(2 if version > 2 else 0):
        (tiles,) = _unpacked(file, stated - DIGEST_BYTES, TILE_COUNT)
        tile_lists.append((stated - DIGEST_BYTES + TILE_COUNT.size, tiles))
        stated += traffic_bytes(tiles)
    if size != stated:
        fault = "is cut short" if size < stated else "goes on past its end"
        raise UnsoundError(f"it {fault}, with {size:,} bytes for {stated:,}")
    if not (digest and version):
        raise UnsoundError("its checksum is wrong" if version else "it has no format version")
    frame, grid = name.decode(), Pose(*pose)
    _check_site(frame, grid)
    sketch = None
    if version > 1:
        file.seek(sketch_at)
        content = _rows(file, np.dtype(np.uint8), traffic_at - sketch_at)
        sketch = decoded_sketch(content.tobytes())
    traffic = [NO_TILES, NO_TILES]
    for which, (at, tiles) in enumerate(tile_lists):
        file.seek(at)
        traffic[which] = decoded_traffic(_rows(file, TILE, tiles))
    file.seek(HEADER.size)
    cells = _rows(file, CELL, cell_count)
    check_cells(cells, pieces, has_reserve=version > 1)
    blocks = _blocks(file, pieces)
    return _Opened(frame, grid if pieces else None, cells, blocks, digest, sketch, *traffic)


def _unpacked(file: BinaryIO, at: int, layout: struct.Struct) -> tuple[Any, ...]:
    """Past the file's end, it is zeros: the check of its size then names the fault."""
    file.seek(min(at, MAX_FILE_BYTES))
    return layout.unpack(file.read(layout.size).ljust(layout.size, b"\0"))


def _digest(file: BinaryIO, size: int) -> bytes:
    """The one that the file ends in, if it is that of all before it. Otherwise empty."""
    found, end = hashlib.sha256(), size - DIGEST_BYTES
    file.seek(0)
    for at in range(0, end, BYTES_AT_ONCE):
        found.update(file.read(min(BYTES_AT_ONCE, end - at)))
    return found.digest() if file.read(DIGEST_BYTES) == found.digest() else b""


def _blocks(file: BinaryIO, pieces: int) -> Iterator[np.ndarray]:
    for at in range(0, pieces, PIECES_AT_ONCE):
        check_records(records := _rows(file, RECORD, min(PIECES_AT_ONCE, pieces - at)))
        yield records


def _rows(file: BinaryIO, kind: np.dtype, count: int) -> np.ndarray:
    if len(content := file.read(count * kind.itemsize)) < count * kind.itemsize:
        raise UnsoundError("it changed while it was read")
    return np.frombuffer(content, kind)
