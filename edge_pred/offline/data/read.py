"""Finding track files and bags, and reading them."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.offline.data import citr, jrdb, navwareset
from edge_pred.offline.data.bag_files import METADATA_FILE, is_backup, is_bag
from edge_pred.offline.data.formats import read_text_file
from edge_pred.offline.data.intake_log import NobodyError
from edge_pred.offline.data.reading import BAG_FIELDS, Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.text import KNOWN_FORMATS
from edge_pred.offline.data.units import check_units

SUFFIXES = (".csv", ".tsv", ".txt", ".ndjson")
NESTED = ("*/annotations.txt", "*/*/annotations.txt", "*/trajectory.txt", "*/*/trajectory.txt")

OnNobody = Callable[[NobodyError], None]

logger = logging.getLogger("edge_pred")


def read_recordings(
    paths: Iterable[Path], reading: Reading | None = None, on_nobody: OnNobody | None = None
) -> list[Recording]:
    """Read bags and files of any known format, and those in folders.

    One with nobody in it is an error, unless `on_nobody` takes that.
    """
    recordings = [one for path in paths for one in _read(path, reading or Reading(), on_nobody)]
    names_by_assumption: dict[str, list[str]] = {}
    for recording in recordings:
        names_by_assumption.setdefault(recording.assumed, []).append(recording.name)
    for assumed, (name, *others) in names_by_assumption.items():
        if assumed:
            more = f" and {len(others)} more" if others else ""
            logger.warning("%s%s: %s", name, more, assumed)
    return recordings


def read_recording(path: Path, reading: Reading | None = None) -> Recording:
    first, *others = read_recordings([path], reading)
    if others and path.is_dir() and not is_bag(path):
        raise InputError(
            f"{path} is a folder of {len(others) + 1} recordings; name one, as in {first.name}"
        )
    if others:
        raise InputError(f"{path} holds {len(others) + 1} runs. Name one, as in {first.name}")
    return first


def track_files(path: Path) -> list[Path]:
    if not path.is_dir() or is_bag(path):
        return [path]
    path = next((path / own for own in jrdb.LABELS_FOLDERS if (path / own).is_dir()), path)
    suffixes = (".json",) if path.resolve().name == jrdb.LABELS_FOLDERS[0].name else SUFFIXES
    # Sub-folders usually are the splits, and must not be mixed unasked. Only the data sets that
    # give each recording a folder are searched deeper.
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    entries = [entry for entry in entries if not is_backup(entry)]
    files = [entry for entry in entries if entry.is_file() and entry.suffix.lower() in suffixes]
    files += [entry for entry in entries if is_bag(entry) and entry.name != METADATA_FILE]
    files = [file for file in files if not citr.is_cart_file(file)] or [
        file for pattern in NESTED for file in sorted(path.glob(pattern))
    ]
    clips = {file for pattern in navwareset.CLIPS_IN_SCENES for file in path.glob(pattern)}
    files = files or sorted(file for file in clips if not file.name.startswith("."))
    if not files:
        folders = ", ".join(entry.name for entry in entries if entry.is_dir())
        hint = f"Name one of its folders: {folders}."
        hint = hint if folders else f"Its files are in no known format. {KNOWN_FORMATS}"
        raise InputError(
            f"{path} holds no bags and no track files ({', '.join(suffixes)}). "
            + (hint if entries else "It is empty.")
        )
    return files


def _read(path: Path, reading: Reading, on_nobody: OnNobody | None = None) -> list[Recording]:
    try:
        return _read_any(path, reading, on_nobody)
    except NobodyError as error:
        if not on_nobody:
            raise
        on_nobody(error)
        return []


def _read_any(path: Path, reading: Reading, on_nobody: OnNobody | None) -> list[Recording]:
    if not path.exists():
        # "Scenario_5.csv#2" is the second run in that file.
        whole = path.parent / path.name.rpartition("#")[0]
        runs = _read(whole, reading) if path.name.find("#") > 0 and whole.exists() else []
        if chosen := [run for run in runs if run.name == str(path)]:
            return chosen
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        from edge_pred.offline.data.bag import read_bag

        reading.used.update(BAG_FIELDS)
        recordings = read_bag(path, reading)
    elif path.is_dir():
        inside = [one for file in track_files(path) for one in _read(file, reading, on_nobody)]
        return navwareset.joined_by_scene(inside)
    else:
        recordings = read_text_file(path, reading)
    for recording in recordings:
        check_units(recording)
    return recordings
