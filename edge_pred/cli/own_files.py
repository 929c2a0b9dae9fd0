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
# Earlier releases left no mark. What they wrote is known by a size or a resolution that is ours,
# and by the name and the content of a file that was written with it.
_NO_MARK = rb"\A(?!.*" + PICTURE_MARK.encode() + rb")"
_PLOT = _NO_MARK + rb"\x89PNG(?=.*Software\0Matplotlib)"
_AT_120_DPI, _1200_WIDE = _PLOT + rb".*pHYs\0\0\x12\x74", _PLOT + rb".{12}\0\0\x04\xb0"
_CROWD = _NO_MARK + rb"GIF89a\x80\x02\x80\x02"
UNMARKED = {
    "learn": (_AT_120_DPI, "{stem}", rb"\Aedge-pred memory"),
    "venues": (_AT_120_DPI, "{stem}", rb"venues:"),
    "eval": (_1200_WIDE, "{stem}.json", rb'\n "stress": '),
    "demo.gif": (rb"\AGIF89a\x80\x02\x0c\x03", "latency.md", SIGNS["latency.md"]),
    "drive.gif": (rb"\AGIF89a\x70\x03\x86\x01", "drive.md", SIGNS["drive.md"]),
    "drive.png": (_1200_WIDE + rb"\0\0\x01\x68", "drive.md", SIGNS["drive.md"]),
    "curves.png": (_PLOT + rb".{16}\0\0\x01\x40", "curves.csv", SIGNS["curves.csv"]),
    "crowd.gif": (_CROWD, "flow.csv", SIGNS["flow.csv"]),
    "flow.png": (_PLOT, "crowd.gif", _CROWD),
    "tracks.csv": (rb"\Atime,id,x,y\n", "crowd.gif", _CROWD),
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
    kind = verb or path.name
    if _shows(path, kind) or _is_from_before_marks(path, kind) or not path.stat().st_size:
        return True
    if path.name in MODEL_FILES:
        return any(_shows(path.with_name(name), name) for name in (*MODEL_FILES, LICENCE_FILE))
    return _is_listed(path)


def note_table(path: Path) -> None:
    """After writing a table whose name the user did not give."""
    if not _is_listed(path):
        with path.with_name(TABLES_FILE).open("a") as tables:
            tables.write(f"{sha256(path.read_bytes())}\n")


def _is_listed(path: Path) -> bool:
    tables = path.with_name(TABLES_FILE)
    return tables.is_file() and sha256(path.read_bytes()).encode() in tables.read_bytes()


def _shows(path: Path, kind: str) -> bool:
    return kind in SIGNS and _holds(path, SIGNS[kind])


def _is_from_before_marks(path: Path, kind: str) -> bool:
    if kind not in UNMARKED:
        return False
    sign, other, others_sign = UNMARKED[kind]
    beside = path.with_name(other.format(stem=path.stem))
    return _holds(path, sign) and _holds(beside, others_sign, within_bytes=-1)


def _holds(path: Path, sign: bytes, within_bytes: int = HEAD_BYTES) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(sign, file.read(within_bytes), re.DOTALL))
