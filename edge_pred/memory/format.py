"""A memory's pieces as the records of its file: in millimetres, and with nothing that tells time.

A file is these parts, little-endian. Each version only adds to the one before.

1. `file.HEADER`: "edge-pred memory", the version, the counts of cells and of pieces, the grid's x,
   y and yaw in the frame, and the frame's name in UTF-8 after a byte for its length.
2. A `CELL` for each 2.5 m square that holds pieces, by x and then y.
3. A `RECORD` for each piece, by cell and then place. An unseen sample is `UNSEEN`. From version 2
   they include the reserve's, so a cell may have up to 512.
4. From version 2, the map's `SKETCH`, of width 0 if there is none. Then come two bits a square,
   row by row and low bits first: unknown, open, free with walls all round, or wall.
5. From version 3, the traffic, and then the part of it that was inherited. Each is a `TILE_COUNT`
   and its `TILE`s.
6. The SHA-256 of all before it.
"""

import math
import struct
from collections.abc import Iterator

import numpy as np

from edge_pred.core.settings import KEYFRAME_S, MAX_COORDINATE_M, Tracking
from edge_pred.core.transforms import Pose, as_points, as_xy
from edge_pred.core.types import Indices, Points
from edge_pred.localisation.sketch import LEAST_BLOCK_M, MAX_BLOCKS, Sketch
from edge_pred.memory.cells import CELL_M, COLUMN_STRIDE, MAX_CELLS, SLOTS
from edge_pred.memory.pieces import BEFORE, PIECES_AT_ONCE, SAMPLES, TRAVERSAL_KEYFRAMES, Pieces
from edge_pred.memory.reserve import MAX_RESERVE, SAVED_A_CELL
from edge_pred.memory.traffic import MAX_TILES, TILE_SHAPE, Tiles

CELL = np.dtype([("index", "<i4", 2), ("pieces", "<u4")])
RECORD = np.dtype(
    [
        ("in_cell_mm", "<u2", 2),
        ("velocity_mm_s", "<i2", 2),
        ("offsets_mm", "<i2", (SAMPLES - 1, 2)),  # the anchor's own is always 0
        ("pass", "<u4"),
        ("age_hours", "<u2"),
    ]
)
# The width and height of a map's sketch, the side of its squares, and its pose. Those follow it.
SKETCH = struct.Struct("<2I4d")
# A count of tiles, and then these, oldest first. See `memory.traffic`.
TILE_COUNT, TILE = (
    struct.Struct("<I"),
    np.dtype([("index", "<i4", 2), ("counts", "<f2", TILE_SHAPE)]),
)
MAX_PIECES = MAX_CELLS * SLOTS + MAX_RESERVE
CELL_MM, UNSEEN, MAX_MM, MAX_HOURS = round(CELL_M * 1000), -(2**15), 2**15 - 1, 2**16 - 1
HOUR_KEYFRAMES = round(3600 / KEYFRAME_S)
OTHER_SAMPLES = np.delete(np.arange(SAMPLES), BEFORE)
MAX_SPEED_MM_S = round(Tracking.max_speed_m_s * 1000)
REACHES_MM = np.minimum(np.abs(OTHER_SAMPLES - BEFORE) * KEYFRAME_S * MAX_SPEED_MM_S, MAX_MM)
# The grid and a piece may be at opposite ends of the world.
MAX_FROM_GRID_M = 4 * MAX_COORDINATE_M
GOLDEN_RATIO = (1 + 5**0.5) / 2


class UnsoundError(Exception):
    """What no memory can hold."""


def encoded(pieces: Pieces) -> tuple[np.ndarray, Iterator[np.ndarray]]:
    """The cells, and their records in blocks. Both go by place."""
    cells, places = _cells_and_places(pieces.points)
    check_cells(cells, len(places), has_reserve=True)
    traversals, hours = _renumbered(pieces.traversals, places), _whole_hours(pieces.age_keyframes)
    order = np.lexsort((traversals, places))

    def block(rows: Indices) -> np.ndarray:
        records = np.zeros(len(rows), RECORD)
        records["in_cell_mm"] = np.column_stack(np.divmod(places[rows] % CELL_MM**2, CELL_MM))
        records["velocity_mm_s"] = _thousandths(pieces.velocities_m_s[rows])
        records["offsets_mm"] = _thousandths(pieces.offsets_m[rows].take(OTHER_SAMPLES, axis=1))
        records["pass"], records["age_hours"] = traversals[rows], hours[rows]
        check_records(records)
        return records

    starts = range(0, len(order), PIECES_AT_ONCE)
    return cells, (block(order[at : at + PIECES_AT_ONCE]) for at in starts)


def decoded(cells: np.ndarray, blocks: Iterator[np.ndarray]) -> Pieces:
    points = np.repeat(as_points(cells["index"] * CELL_M), cells["pieces"].astype(np.int64))
    count, at = len(points), 0
    offsets_m = np.zeros((count, SAMPLES), np.complex64)
    ages, traversals = np.empty(count, np.int64), np.empty(count, np.uint32)
    pieces = Pieces(points, np.empty_like(points), offsets_m, ages, traversals)
    for records in blocks:
        part, at = pieces.rows(slice(at, at + len(records))), at + len(records)
        # The middle of its millimetre, so that no rounding takes a piece into the next cell.
        part.points[:] += as_points((records["in_cell_mm"] + 0.5) / 1000)
        part.velocities_m_s[:] = as_points(records["velocity_mm_s"] / 1000)
        offsets_mm = records["offsets_mm"]
        xy_m = np.where(offsets_mm == UNSEEN, np.float32("nan"), offsets_mm / np.float32(1000))
        part.offsets_m[:, OTHER_SAMPLES] = xy_m.view(np.complex64)[..., 0]
        part.age_keyframes[:] = records["age_hours"].astype(np.int64) * HOUR_KEYFRAMES
        part.traversals[:] = records["pass"]
    return pieces


def needs_reserve(cells: np.ndarray) -> bool:
    return len(cells) > MAX_CELLS or bool((cells["pieces"] > SLOTS).any())


def check_cells(cells: np.ndarray, pieces: int, has_reserve: bool) -> None:
    counts = cells["pieces"]
    most_cells, slots = MAX_CELLS + has_reserve * MAX_RESERVE, SLOTS + has_reserve * SAVED_A_CELL
    if len(cells) > most_cells:
        raise UnsoundError(f"it has {len(cells):,} cells, and a memory holds {most_cells:,}")
    if (counts > slots).any():
        raise UnsoundError(f"a cell has {counts.max():,} pieces, and one holds {slots}")
    if pieces > MAX_PIECES:
        raise UnsoundError(f"it has {pieces:,} pieces, and a memory holds {MAX_PIECES:,}")
    if counts.sum() != pieces or not counts.all():
        raise UnsoundError("its cells do not add up to its pieces")
    if (np.abs(cells["index"] * CELL_M) > MAX_FROM_GRID_M + CELL_M).any():
        raise UnsoundError("a cell is at no possible place")
    if (np.diff(_codes(cells["index"])) <= 0).any():
        raise UnsoundError("its cells repeat, or are out of order")


def check_records(records: np.ndarray) -> None:
    offsets_mm, traversals = np.ascontiguousarray(records["offsets_mm"]), records["pass"]
    unseen = offsets_mm == UNSEEN
    if (records["in_cell_mm"] >= CELL_MM).any():
        raise UnsoundError("a piece is outside its cell")
    if (unseen[..., 0] != unseen[..., 1]).any():
        raise UnsoundError("a position has only one coordinate")
    # UNSEEN has no positive twin, so its `abs` stays below every reach.
    too_far = np.abs(offsets_mm) > REACHES_MM.astype(np.int16).repeat(2).reshape(-1, 2)
    if too_far.any() or (np.abs(records["velocity_mm_s"].astype(int)) > MAX_SPEED_MM_S).any():
        raise UnsoundError("a piece moves at an impossible speed")
    if not (traversals.all() and traversals.max() <= MAX_PIECES * TRAVERSAL_KEYFRAMES):
        raise UnsoundError("a piece belongs to no possible pass")
    if not records["age_hours"].all():
        raise UnsoundError("a piece has no age")


def sketch_bytes(width: int, height: int) -> int:
    return SKETCH.size + -(-width * height // 4)


def encoded_sketch(sketch: Sketch | None) -> bytes:
    if sketch is None:
        return bytes(SKETCH.size)
    height, width = sketch.blocks.shape
    bits = sketch.blocks.reshape(-1, 1) >> np.array([0, 1], np.uint8) & 1
    packed = np.packbits(bits, bitorder="little").tobytes()
    return SKETCH.pack(width, height, sketch.block_m, *sketch.origin) + packed


def decoded_sketch(content: bytes) -> Sketch | None:
    width, height, block_m, *pose = SKETCH.unpack_from(content)
    if not width * height:
        return None
    is_placed = math.hypot(*pose[:2]) <= MAX_FROM_GRID_M and abs(pose[2]) <= MAX_FROM_GRID_M
    if not (is_placed and LEAST_BLOCK_M <= block_m <= MAX_COORDINATE_M):
        raise UnsoundError("its map is of no possible size or place")
    if width * height > MAX_BLOCKS:
        raise UnsoundError(f"its map has over {MAX_BLOCKS:,} squares")
    packed = np.frombuffer(content, np.uint8, offset=SKETCH.size)
    bits = np.unpackbits(packed, count=2 * width * height, bitorder="little")
    return Sketch(Pose(*pose), block_m, (bits[::2] + 2 * bits[1::2]).reshape(height, width))


def traffic_bytes(tiles: int) -> int:
    return TILE_COUNT.size + tiles * TILE.itemsize


def encoded_traffic(traffic: Tiles) -> Iterator[bytes]:
    newest = [*traffic.items()][-MAX_TILES:]
    yield TILE_COUNT.pack(len(newest))
    for index, counts in newest:
        yield np.array((index, counts.clip(max=np.finfo(np.float16).max)), TILE).tobytes()


def decoded_traffic(rows: np.ndarray) -> Tiles:
    if len(rows) > MAX_TILES:
        raise UnsoundError(f"its traffic has {len(rows):,} tiles, and a memory holds {MAX_TILES}")
    traffic = {tuple(one["index"].tolist()): one["counts"].astype(np.float32) for one in rows}
    if len(traffic) < len(rows):
        raise UnsoundError("its traffic's tiles repeat")
    if not all(0 <= counts.min() <= counts.max() < math.inf for counts in traffic.values()):
        raise UnsoundError("its traffic has a count that is negative, or no number")
    return traffic


def _cells_and_places(points: Points) -> tuple[np.ndarray, Indices]:
    """A place is one number for a piece's cell, and its millimetres of x and y there."""
    if not (np.abs(points) <= MAX_FROM_GRID_M).all():
        raise UnsoundError("a piece is at no possible place")
    indices, places = np.empty((len(points), 2), np.int32), np.empty(len(points), np.int64)
    for at in range(0, len(points), PIECES_AT_ONCE):
        rows = slice(at, at + PIECES_AT_ONCE)
        indices[rows], in_cell_mm = np.divmod(np.floor(as_xy(points[rows]) * 1000), CELL_MM)
        places[rows] = in_cell_mm[:, 0] * CELL_MM + in_cell_mm[:, 1]
    codes = _codes(indices)
    distinct, counts = np.unique(codes, return_counts=True)
    cells, in_cells = np.zeros(len(distinct), CELL), distinct.searchsorted(codes)
    cells["index"][in_cells], cells["pieces"] = indices, counts
    places += in_cells * CELL_MM**2
    return cells, places


def _codes(indices: np.ndarray) -> Indices:
    return indices[:, 0].astype(np.int64) * COLUMN_STRIDE + indices[:, 1]


def _thousandths(points: np.ndarray) -> np.ndarray:
    xy = np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(*points.shape, 2)
    xy = np.rint(xy * np.float32(1000)).clip(-MAX_MM, MAX_MM)
    np.copyto(xy, UNSEEN, where=np.isnan(points)[..., None])
    return xy.astype(np.int16)


def _renumbered(traversals: Indices, places: Indices) -> Indices:
    """From 1, and as close as before wherever that was within a traversal.

    The memory's own numbers are made of track and keyframe. Here each unbroken run of them keeps
    its steps, and the runs follow one another by the place at which they begin.
    """
    if not len(traversals):
        return traversals
    order = np.lexsort((places, traversals))
    rising = traversals[order].astype(np.uint32)
    firsts = np.flatnonzero(np.append(True, np.diff(rising) >= TRAVERSAL_KEYFRAMES))
    counts = np.diff(firsts, append=len(rising))
    by_place = places[order[firsts]].argsort(kind="stable")
    widths = (rising[firsts + counts - 1] - rising[firsts] + TRAVERSAL_KEYFRAMES)[by_place]
    starts = np.empty_like(widths)
    starts[by_place] = 1 + widths.cumsum(dtype=np.uint32) - widths
    renumbered = np.empty_like(rising)
    renumbered[order] = rising - rising[firsts].repeat(counts) + starts.repeat(counts)
    return renumbered


def _whole_hours(age_keyframes: Indices) -> np.ndarray:
    """At least 1, so that nothing from a file passes for someone just ahead.

    Always rounding up would age a memory by an hour at each restart, and rounding to the nearest
    would never age one that runs in short spells. So where it rounds varies from save to save.
    """
    lead = int(int(age_keyframes.sum()) * GOLDEN_RATIO % 1 * HOUR_KEYFRAMES)
    return ((age_keyframes + lead) // HOUR_KEYFRAMES).clip(1, MAX_HOURS).astype(np.uint16)
