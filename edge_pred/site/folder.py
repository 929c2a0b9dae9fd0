"""A folder of memory files, with one for each floor. Each file's sketch tells which that is."""

from itertools import combinations
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.localisation.sketch import Outline, Sketch, likeness
from edge_pred.memory.file import SUFFIX, StoredMemory, files_in, read_memory
from edge_pred.site.floors import MAX_FLOORS, WHOLE_SHARE


def read_folder(folder: Path) -> dict[Path, StoredMemory]:
    if len(paths := files_in(folder)) > MAX_FLOORS:
        raise InputError(
            f"{folder} has {len(paths)} memory files, and {MAX_FLOORS} floors are kept"
        )
    memories, outlines = {path: read_memory(path) for path in paths}, {}
    for path, stored in memories.items():
        if not stored.sketch:
            raise InputError(
                f"{path} was learned with no map, so its floor is unknown. Replace it with what "
                f"`edge-pred learn {path} --map MAP.yaml --out FILE` writes"
            )
        outlines[path] = Outline.of(stored.sketch)
    for one, other in combinations(paths, 2):
        fit = likeness(outlines[one], outlines[other])
        if not fit.is_contradicted and min(fit.known_share, fit.kept_share) >= WHOLE_SHARE:
            raise InputError(
                f"{one} and {other} are of the same floor. Keep one of them in the folder, or "
                "merge them with `edge-pred learn`"
            )
    return memories


def file_for(folder: Path, sketch: Sketch) -> Path:
    """Robots that have the same map choose the same name."""
    return folder / f"floor-{sketch.digest.hex()[:8]}{SUFFIX}"
