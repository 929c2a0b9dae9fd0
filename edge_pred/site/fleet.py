"""One memory from a fleet's, whatever their order, unless they cannot be of one floor."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import NOWHERE, as_xy, world_from_robot
from edge_pred.core.types import Indices
from edge_pred.localisation.sketch import SAME_WALL_M, WALL, Outline, Sketch, likeness
from edge_pred.memory.file import StoredMemory, read_memory
from edge_pred.memory.merge import Merge
from edge_pred.memory.pieces import BEFORE
from edge_pred.memory.traffic import WATCHED_S, Tiles
from edge_pred.memory.traffic_merge import TrafficMerge
from edge_pred.walls.occupancy import OccupancyMap
from edge_pred.walls.sketching import sketch_of
from edge_pred.walls.walls import crossings_in

SAMPLED_PIECES = 2048
# A tracker's jitter makes each walk unique. So many of one memory's in another are no accident.
JITTER_MM, SAME_WALKS = 4, 20
# A few doors may be mapped as shut. Walks through this much wall, and this share of the walls
# within reach of them, are of another place. A shopping centre's own map has about a fifth.
CROSSED_M, CROSSED_SHARE, REACH_M = 8.0, 0.4, 1.0
ONE_FLOOR = "Merge only memories of one floor, learned in one map"


class Source(NamedTuple):
    """A memory, of which only enough is held to check it. `whole` gives the rest."""

    name: str
    whole: Callable[[], StoredMemory]
    sample: StoredMemory  # its pieces are those of `walks`
    walks: Indices  # rising hashes of their shapes
    watched_s: float  # by its ancestor, over all cells

    @classmethod
    def of(cls, name: str, stored: StoredMemory) -> "Source":
        pieces = stored.pieces
        shapes_mm = np.rint(1000 * np.nan_to_num(pieces.offsets_m[:, : BEFORE + 3])).view(
            np.float32
        )
        weights = np.random.default_rng(0).integers(2**56, size=shapes_mm.shape[1])
        # By their hashes, so that two memories sample the same walks.
        walks, rows = np.unique(shapes_mm.astype(np.int64) @ weights, return_index=True)
        content = np.ascontiguousarray(pieces.points), np.ascontiguousarray(pieces.offsets_m)
        digest = stored.digest or hashlib.sha256(b"".join(map(bytes, content))).digest()
        sampled = pieces.rows(rows[:SAMPLED_PIECES])
        sample = StoredMemory(stored.frame, stored.grid_in_site, sampled, digest, stored.sketch)
        watched_s = _watched_s(stored.inherited or stored.traffic)
        return cls(name, lambda: stored, sample, walks[:SAMPLED_PIECES], watched_s)

    @classmethod
    def of_file(cls, path: Path) -> "Source":
        source = cls.of(str(path), read_memory(path))
        digest = source.sample.digest

        def whole() -> StoredMemory:
            if (stored := read_memory(path)).digest != digest:
                raise InputError(f"{path} changed while it was merged. Merge a copy of it.")
            return stored

        return source._replace(whole=whole)


def frame_of(sources: list[Source]) -> str:
    frames = {one.sample.frame: one.name for one in sources}
    if len(frames) > 1:
        (frame, name), (other, other_name), *_ = frames.items()
        raise InputError(
            f"the memories are in different frames: {name} in {frame!r}, and {other_name} in "
            f"{other!r}. {ONE_FLOOR}."
        )
    return next(iter(frames))


def merged(
    sources: Iterable[Source],
    occupancy: OccupancyMap | None = None,
    progress: Callable[[list[Source]], Iterable[Source]] = iter,
) -> StoredMemory:
    """It has the sketch of `occupancy`, or else of the fullest of their maps."""
    # The order is by content. The longest-watched ancestor is first, as `TrafficMerge` needs.
    distinct = {one.sample.digest: one for one in sources}.values()
    ordered = sorted(distinct, key=lambda one: (-one.watched_s, one.sample.digest))
    frame, sketch = frame_of(ordered), _shared_sketch(ordered, occupancy)
    learned = [one for one in ordered if one.sample.grid_in_site]
    for one, other in combinations(learned, 2):
        _refuse_moved_walks(one, other)
    if len(learned) <= 1:
        return (learned or ordered)[0].whole()._replace(digest=b"", sketch=sketch)
    # In the commonest grid, most pieces stay as they are to the millimetre.
    ((grid, _),) = Counter(one.sample.grid_in_site for one in learned).most_common(1)
    pieces, traffic = Merge(grid or NOWHERE), TrafficMerge()
    for source in progress(learned):
        stored = source.whole()
        shared = pieces.add(stored.pieces, stored.grid_in_site or NOWHERE)
        traffic.add(stored.traffic, stored.inherited, is_related=shared > 0)
    return StoredMemory(frame, grid, pieces.pieces, sketch=sketch, traffic=traffic.tiles)


def _shared_sketch(sources: list[Source], occupancy: OccupancyMap | None) -> Sketch | None:
    given = sketch_of(occupancy) if occupancy else None
    named = [(f"the map of {one.name}", one.sample.sketch) for one in sources]
    distinct = {one.digest: (name, one) for name, one in [*named, ("--map", given)] if one}
    outlines = [(name, Outline.of(one)) for name, one in distinct.values()]
    if not outlines:
        return None
    for (name, one), (other_name, other) in combinations(outlines, 2):
        if likeness(one, other).is_contradicted:
            raise InputError(
                f"{name} contradicts {other_name}, so they are of different floors, or have "
                f"different origins. {ONE_FLOOR}."
            )
    name, fullest = max(outlines, key=lambda one: one[1].lengths_m.sum())
    for other_name, other in outlines:
        if other is not fullest and not likeness(fullest, other).known_share:
            raise InputError(
                f"{name} has no wall in common with {other_name}. If they are parts of one floor, "
                "give a map of all of it with --map."
            )
    for source in sources:
        if not source.sample.sketch:
            _refuse_walks_through_walls(source, name, fullest)
    return fullest.sketch


def _refuse_moved_walks(one: Source, other: Source) -> None:
    _, rows, others = np.intersect1d(one.walks, other.walks, True, return_indices=True)
    jerks_m = np.diff(one.sample.pieces.offsets_m[rows, : BEFORE + 3], 3)
    is_unique = (np.abs(jerks_m) > JITTER_MM / 1000).mean(axis=1) > 0.75
    here, there = (
        world_from_robot(source.pieces.points[some[is_unique]], source.grid_in_site or NOWHERE)
        for source, some in ((one.sample, rows), (other.sample, others))
    )
    if len(here) >= SAME_WALKS and (apart_m := np.median(np.abs(here - there))) > SAME_WALL_M:
        raise InputError(
            f"{one.name} and {other.name} hold the same walks, but {apart_m:,.1f} m apart, so one "
            f"of them is misplaced. {ONE_FLOOR}."
        )


def _refuse_walks_through_walls(source: Source, name: str, outline: Outline) -> None:
    """A memory that was learned with no map has only its walks to show where it is."""
    sample, (origin, block_m, blocks) = source.sample, outline.sketch
    crossings = crossings_in(OccupancyMap(sample.frame, block_m, origin, blocks == WALL), sample)
    walks = world_from_robot(sample.pieces.points, sample.grid_in_site or NOWHERE)
    around = np.add.outer([-REACH_M, 0, REACH_M], [-1j * REACH_M, 0, 1j * REACH_M]).ravel()
    is_near = np.isin(_squares(outline.points), _squares(np.add.outer(walks, around).ravel()))
    crossed_m = outline.lengths_m[np.isin(_squares(outline.points), _squares(crossings))].sum()
    if crossed_m > max(CROSSED_M, CROSSED_SHARE * outline.lengths_m[is_near].sum()):
        raise InputError(
            f"the people in {source.name} walk through {crossed_m:,.0f} m of the walls in {name}, "
            f"so it is of another floor, or misplaced. {ONE_FLOOR}."
        )


def _squares(points: np.ndarray) -> np.ndarray:
    return np.floor(as_xy(points) / REACH_M).view(complex).ravel()


def _watched_s(traffic: Tiles) -> float:
    return sum(float(tile[WATCHED_S].sum()) for tile in traffic.values())
