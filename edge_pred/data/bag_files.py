"""Telling ROS 2 bags from other files and folders, without opening them."""

import re
from pathlib import Path

METADATA_FILE = "metadata.yaml"
STORAGE_SUFFIXES = (".mcap", ".db3")


def bag_parts(path: Path) -> list[Path]:
    """What to open if `path` is one bag, and else nothing."""
    if not path.is_dir():
        if path.name == METADATA_FILE:
            return [path.parent]
        return [path] if path.suffix.lower() in STORAGE_SUFFIXES else []
    stored = [entry for entry in path.iterdir() if set(entry.suffixes) & set(STORAGE_SUFFIXES)]
    if stored and (path / METADATA_FILE).is_file():
        return [path]
    # A recorder that was killed leaves its numbered files, but no metadata.
    numbered = rf"{re.escape(path.resolve().name)}_\d+\.(mcap|db3)"
    return sorted(entry for entry in stored if re.fullmatch(numbered, entry.name))
