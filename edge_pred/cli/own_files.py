"""Telling a file that a command wrote from a user's file of the same name.

It goes by content, so that it holds for a folder that was copied, or made on another machine.
"""

import re
from pathlib import Path

from edge_pred.artifacts.licence_file import LICENCE_FILE, SEAL
from edge_pred.artifacts.manifest import CHECKPOINT_FILE, GRAPH_FILE, MANIFEST_FILE
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.core.errors import InputError
from edge_pred.core.files import PICTURE_MARK, check_writable, sha256

HEAD_BYTES = 16_384
_PICTURE = rb"\A(\x89PNG|GIF8).*" + PICTURE_MARK.encode()
_SEALED = rb'\A\{\s*"format_version": \d+,\s*"feature_version"'
_TENSORS = rb'"__metadata__":\{"edge-pred"'
# What is found at the head of each, by its name. A picture that is named after another file goes
# by its verb.
SIGNS = {
    **dict.fromkeys(("demo.gif", "drive.gif", "crowd.gif"), _PICTURE),
    **dict.fromkeys(("drive.png", "flow.png", "curves.png"), _PICTURE),
    **{verb: _PICTURE + f" {verb}".encode() for verb in ("learn", "venues", "eval")},
    **dict.fromkeys((MANIFEST_FILE, RANGES_FILE), _SEALED),
    **dict.fromkeys((CHECKPOINT_FILE, "progress.safetensors"), _TENSORS),
    LICENCE_FILE: re.escape(SEAL),
    "latency.md": rb"\A\| *model *\| *backend *\| *people *\| *p50 ms",
    "ids.csv": rb"\Alabel,id\n",
    "drive.md": rb"\A[\d,]+ drives, with people ",
    "drive.json": rb'\A\{"format_version": \d+, "robot": ',
    "flow.csv": rb"\Atime_s,venue,type,density_per_m2,",
    "report.md": rb"\A# (INT8 calibration of |Radii of |INT8\n\nNo new ranges)",
    "samples.csv": rb"\Arecording,stamp_s,id,motion,",
    "curves.csv": rb"\Astage,step,loss,ade_m,",
    "settings.toml": rb"\Amodel = .*\npreset = .*\npretraining_steps = .*\nwarmup_steps = ",
}
# A damaged one of these is known by the others, so that the model can be written again.
MODEL_FILES = (MANIFEST_FILE, CHECKPOINT_FILE, GRAPH_FILE, RANGES_FILE)
# Our plain tables look like anyone's, so their hashes are listed beside them.
TABLES_FILE = ".edge-pred-tables"


def check_unnamed(path: Path, verb: str = "", remedy: str = "choose another folder") -> None:
    """For an output whose name the user did not give. No option lets it replace their file."""
    check_writable(path)
    # The licence's writer keeps a user's own under another name.
    if path.name != LICENCE_FILE and path.is_file() and not is_own(path, verb):
        raise InputError(
            f"{path} would be replaced, but it does not look like this command's own output. "
            f"Move or delete it, or {remedy}."
        )


def is_own(path: Path, verb: str = "") -> bool:
    """True also of an empty file, which a power cut can leave."""
    if _shows(path, verb or path.name) or not path.stat().st_size:
        return True
    if path.name in MODEL_FILES:
        return any(_shows(path.with_name(name), name) for name in (*MODEL_FILES, LICENCE_FILE))
    tables = path.with_name(TABLES_FILE)
    return tables.is_file() and sha256(path.read_bytes()).encode() in tables.read_bytes()


def note_table(path: Path) -> None:
    """After writing a table whose name the user did not give."""
    if not is_own(path):
        with path.with_name(TABLES_FILE).open("a") as tables:
            tables.write(f"{sha256(path.read_bytes())}\n")


def _shows(path: Path, kind: str) -> bool:
    if not (kind in SIGNS and path.is_file()):
        return False
    with path.open("rb") as file:
        return bool(re.search(SIGNS[kind], file.read(HEAD_BYTES), re.DOTALL))
