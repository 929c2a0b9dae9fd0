"""The source of the ROS packages, which a wheel carries so that a robot needs no clone."""

import json
import sys
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.core.files import sha256, write_together

_IN_WHEEL, _IN_CHECKOUT = Path(__file__).with_name("src"), Path(__file__).parents[2] / "ros2_ws/src"
SOURCE = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
# The node's CMakeLists.txt reads this, so that plain `colcon build` finds the library.
PYTHON_FILE = "edge_pred_ros/cmake/python.txt"
# What was written, by which the next release tells its own files from those that a user edited.
HASHES_FILE = ".edge-pred-files.json"


def write_packages(folder: Path) -> list[str]:
    """In place of an earlier release's. It refuses to lose an edit. Returns their names."""
    files = {
        path.relative_to(SOURCE).as_posix(): path.read_bytes()
        for path in SOURCE.glob("*/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    } | {PYTHON_FILE: sys.executable.encode()}
    hashes, earlier = {name: sha256(content) for name, content in files.items()}, _earlier(folder)
    found = {
        name: sha256((folder / name).read_bytes())
        for name in hashes.keys() | earlier.keys()
        if (folder / name).is_file()
    }
    if edited := [
        name for name in found if found[name] not in (hashes.get(name), earlier.get(name))
    ]:
        raise InputError(
            f"these files in {folder} have been edited, and would be replaced: "
            f"{', '.join(sorted(edited))}. Move them away, and run this again. A parameter file of "
            "your own can stay in your own package: give it to the launch as predictor_file."
        )
    # The others keep their dates, so that colcon does not build them again.
    changed = {folder / name: files[name] for name in files if found.get(name) != hashes[name]}
    write_together({folder / HASHES_FILE: json.dumps(hashes, indent=1).encode()} | changed)
    for name in found.keys() - files.keys():
        (folder / name).unlink()
    return sorted({name.partition("/")[0] for name in files})


def _earlier(folder: Path) -> dict[str, str]:
    """With no sound list, only a file that equals this release's counts as ours."""
    try:
        listed = json.loads((folder / HASHES_FILE).read_bytes()).items()
    except (FileNotFoundError, ValueError, AttributeError):
        return {}
    inside = folder.resolve()
    return {name: known for name, known in listed if inside in (inside / name).resolve().parents}
