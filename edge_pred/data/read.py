"""Finding track files, telling their formats apart, and refusing ones in the wrong units."""

from collections.abc import Iterable
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.data import citr, eth_ucy, jrdb, petrack, sit, stanford_drone, table, thor_magni
from edge_pred.data.bag_files import METADATA_FILE, is_bag
from edge_pred.data.reading import Reading
from edge_pred.data.recording import Recording
from edge_pred.data.rows import number
from edge_pred.data.text import Text, read_text, with_spaces
from edge_pred.data.trajnetpp import read_trajnetpp

SUFFIXES = (".csv", ".tsv", ".txt", ".ndjson")
NESTED = ("*/annotations.txt", "*/*/annotations.txt", "*/trajectory.txt", "*/*/trajectory.txt")
# Formats with no header, by how many values a row has and where its first word is.
HEADERLESS = {
    (4, None): eth_ucy.read_eth_ucy,
    (6, 1): sit.read_sit,
    (10, 9): stanford_drone.read_stanford_drone,
    (12, None): jrdb.read_jrdb_traj,
    (17, 2): jrdb.read_kitti,
    (18, 2): jrdb.read_kitti,  # with a score
}
MAX_BRISK_SPEED_M_S = 5.0
ENOUGH_SPEEDS = 200
MAX_TYPICAL_INTERVAL_S = 2.0


def read_recordings(paths: Iterable[Path], reading: Reading | None = None) -> list[Recording]:
    """Read bags and files of any known format, and those in folders."""
    files = [file for path in paths for file in track_files(path)]
    return [recording for file in files for recording in _read_file(file, reading or Reading())]


def read_recording(path: Path, reading: Reading | None = None) -> Recording:
    if path.is_dir() and not is_bag(path):
        raise InputError(f"{path} is a folder; name one recording in it")
    first, *others = read_recordings([path], reading)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} runs. Name one, as in {first.name}")
    return first


def track_files(path: Path) -> list[Path]:
    if not path.is_dir() or is_bag(path):
        return [path]
    if (path / jrdb.LABELS_FOLDER).is_dir():
        path /= jrdb.LABELS_FOLDER
    suffixes = (".json",) if path.resolve().name == jrdb.LABELS_FOLDER.name else SUFFIXES
    # Sub-folders usually are the splits, and must not be mixed unasked. Only the two data sets
    # that give each recording a folder are searched deeper.
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    files = [entry for entry in entries if entry.is_file() and entry.suffix.lower() in suffixes]
    files += [entry for entry in entries if is_bag(entry) and entry.name != METADATA_FILE]
    files = [file for file in files if not citr.is_cart_file(file)] or [
        file for pattern in NESTED for file in sorted(path.glob(pattern))
    ]
    if not files:
        folders = ", ".join(entry.name for entry in entries if entry.is_dir())
        hint = f" Name one of its folders: {folders}." if folders else ""
        raise InputError(f"{path} holds no bags and no track files ({', '.join(suffixes)}).{hint}")
    return files


def _read_file(path: Path, reading: Reading) -> list[Recording]:
    if not path.exists():
        # "Scenario_5.csv#2" is the second run in that file.
        file = path.parent / path.name.rpartition("#")[0]
        has_runs = "#" in path.name and (file.is_file() or is_bag(file))
        runs = _read_file(file, reading) if has_runs else []
        if chosen := [run for run in runs if run.name == str(path)]:
            return chosen
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        from edge_pred.data.bag import read_bag

        recordings = read_bag(path, reading)
    elif path.suffix.lower() == ".bag":
        raise InputError(f"{path} is a ROS 1 bag. `rosbags-convert` makes a ROS 2 bag of it.")
    elif path.suffix.lower() == ".json":
        recordings = [jrdb.read_jrdb(path, reading.odometry)]
    else:
        recordings = _read_text(read_text(path), reading.fps)
    for recording in recordings:
        _check_units(recording)
    return recordings


def _read_text(text: Text, fps: float | None) -> list[Recording]:
    above = list(takewhile(lambda line: not _is_data(line), text.lines()))
    first = next(islice(text.lines(), len(above), None), "").strip()
    if not first:
        raise InputError(f"{text.path} is empty")
    if first.startswith("{"):
        return [read_trajnetpp(text, fps)]
    if petrack.SIGNS.search(comments := "\n".join(above)) and first[0].isdigit():
        return [petrack.read_petrack(_headerless(text, len(above), first), comments, fps)]
    text = table.with_header(text)
    if citr.SIGN in text.names and not table.is_complete(text):
        return [citr.read_citr(text, fps)]
    if thor_magni.SIGN in text.names and not table.is_complete(text):
        return thor_magni.read_thor_magni(text)
    if text.names:
        return [table.read_table(text, fps)]
    title_widths = set()
    for titles, line in enumerate(islice(text.lines(), table.HEADER_WITHIN_LINES)):
        cells = with_spaces(line, line).split() if _is_data(line) else []
        if cells and cells[0][0].isdigit():
            word = next((n for n, cell in enumerate(cells) if number(cell) is None), None)
            # A title may stand above the rows, but a header of other names may mean another order.
            if len(cells) not in title_widths and (read := HEADERLESS.get((len(cells), word))):
                return [read(_headerless(text, titles, line), fps)]
            break
        title_widths.add(len(cells))
    raise InputError(
        f"{text.path} is in no known format; it starts with {first[:60]!r}. A table needs a "
        "header that names time (or frame), id, x and y. In the formats without one, listed "
        "in docs/data.md, every row must have all of its numbers."
    )


def _is_data(line: str) -> bool:
    return bool(line.strip().strip(" \t,;")) and not line.lstrip().startswith("#")


def _headerless(text: Text, titles: int, first_row: str) -> Text:
    cells = with_spaces(first_row, first_row).split()
    return Text(text.path, with_spaces(text.content, first_row), titles, names=cells)


def _check_units(recording: Recording) -> None:
    if recording.interval_s > MAX_TYPICAL_INTERVAL_S:
        raise InputError(
            f"{recording.name}: an id's sightings are typically {recording.interval_s:g} s apart, "
            "too far to tell its motion. Is the time in seconds, and is --fps right?"
        )
    if not len(recording.sightings):
        raise InputError(f"{recording.name} holds no finite positions")
    speeds_m_s = recording.speeds_m_s()
    # The upper quartile, because in some crowds most people sit. In a few rows, one tracker
    # fault would reach it, so there the median serves.
    share = 0.25 if len(speeds_m_s) >= ENOUGH_SPEEDS else 0.5
    if len(speeds_m_s) and (brisk_m_s := np.quantile(speeds_m_s, 1 - share)) > MAX_BRISK_SPEED_M_S:
        raise InputError(
            f"{recording.name}: {share:.0%} of the speeds are over {brisk_m_s:.0f} m/s, too fast "
            "for people. Are x and y in metres, not centimetres or pixels? Is the time in "
            "seconds, and is --fps the right frame rate?"
        )
