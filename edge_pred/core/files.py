"""Writing files so that an interrupted command leaves the old file or the new one."""

import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_pred.core.errors import InputError

# In the metadata of each picture, by which a command knows its own.
PICTURE_MARK = "Drawn by edge-pred"

_inputs: list[set[Path]] = []  # of each command that is running


@contextmanager
def protecting(inputs: Iterable[Path]) -> Iterator[None]:
    """Within the block, nothing here writes to these files, under any of their names."""
    _inputs.append(set(inputs))
    try:
        yield
    finally:
        _inputs.pop()


def protect(path: Path) -> None:
    """Add an input that only its reader knows of."""
    for inputs in _inputs:
        inputs.add(path)


def check_writable(*paths: Path) -> None:
    """Every write checks this. A slow command also does before its work."""
    for path in paths:
        # Resolved as the write will be: `missing/../a` is `a`, although it does not exist.
        target = path.resolve()
        if target.is_dir():
            raise InputError(f"{path} is a folder; give a file name")
        if not target.is_file():
            continue
        if any(one.is_file() and one.samefile(target) for one in set().union(*_inputs)):
            raise InputError(f"{path} is an input. Choose another name for the output.")
        # A rename ignores the file's permissions, and so does `access` for root.
        if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{path} is read-only. Choose another name, or make it writable.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block finishes."""
    check_writable(path)
    is_stream = path.absolute().parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    if is_stream or (path.exists() and not path.is_file()):
        # A pipe, or /dev/stdout and the log behind it, must be added to and not replaced.
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "whole")
            with Path(folder, "whole").open("rb") as whole, path.open("ab") as stream:
                shutil.copyfileobj(whole, stream)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        # Robots lose power: without this the rename can reach the disk before the data.
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_together(files: dict[Path, bytes]) -> None:
    """All are written in full before any takes its place."""
    with ExitStack() as stack:
        for path, content in {path.resolve(): content for path, content in files.items()}.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
