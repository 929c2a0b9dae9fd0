"""What every verb passes through, so that it replaces no input, and no file of the user's."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from edge_pred.cli.own_files import check_unnamed
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable, protecting
from edge_pred.offline.data.bag_files import is_bag

# Every other path that a verb takes is an input. `train` saves its settings as a file to use again.
OUTPUTS = ("out", "plot", "picture", "report", "folder", "link", "settings")


def guarded(verb: Callable[..., None]) -> Callable[..., None]:
    @wraps(verb)
    def run(**arguments: Any) -> None:
        inputs: list[Path] = []
        for name, value in arguments.items():
            if name not in OUTPUTS:
                paths = value if isinstance(value, list) else [value]
                inputs += [file for one in paths if isinstance(one, Path) for file in _files(one)]
            elif value and ".." in value.parts:
                # Or `missing/../site.yaml` would pass a verb's check that it does not exist yet.
                arguments[name] = value.resolve()
        for name in ("out", "plot", "picture"):
            if (path := arguments.get(name)) and not path.exists():
                check_folder(path.parent)
        with protecting(inputs):
            verb(**arguments)

    return run


def check_folder(folder: Path, *names: str) -> None:
    """Before slow work: the folder can be made, and these files, which we name, written in it."""
    nearest = next(one for one in (folder, *folder.parents) if one.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where the output needs a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is read-only. Choose another folder, or make it writable.")
    check_writable(*(folder / name for name in names))
    for name in names:
        check_unnamed(folder / name)


def checked_picture(given: Path | None, default: Path, verb: str, beside: Path | None) -> Path:
    """Where the picture goes that comes with another file."""
    picture, flag = given or default, "--plot" if verb == "eval" else "--picture"
    if beside and are_one([picture, beside]):
        raise InputError(f"{picture} is the other file too. Give {flag} another name.")
    check_writable(picture)
    if not given:
        check_unnamed(picture, verb, f"give {flag} another name")
    return picture


def are_one(paths: Sequence[Path]) -> bool:
    """Whether any two name one file, here or on a disk that ignores case."""
    return len({str(path.resolve()).casefold() for path in paths}) < len(paths)


def _files(path: Path) -> Iterator[Path]:
    """The files that may be read when a user names this path."""
    if not path.exists():
        # A run's name is its file's, then "#" and a number.
        path = path.parent / (path.name.rpartition("#")[0] or path.name)
    if path.exists() and is_bag(path):
        yield from filter(is_bag, (path if path.is_dir() else path.parent).iterdir())
    elif path.is_dir():
        from edge_pred.offline.data.read import track_files

        for folder in (path, path / "train", path / "val"):
            with suppress(InputError):
                yield from (file for one in track_files(folder) for file in _files(one))
    else:
        # CITR keeps the robot's poses beside the people's file.
        yield from (path, path.parent / path.name.replace("_ped_", "_veh_"))
