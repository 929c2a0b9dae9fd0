"""Telling bags from other files and folders, without opening them."""

import re
from pathlib import Path

METADATA_FILE = "metadata.yaml"
STORAGE = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3)(?:\.zstd)?")
# ROS 1 puts the time of each part's start in its name, and ".active" after it until it is closed.
ROS1 = re.compile(r"(.*?)(?:\d{4}(?:-\d\d){5})?(?:_(\d+))?\.bag(?:\.active)?", re.IGNORECASE)
# What `rosbag reindex` and `rosbag compress` leave of the file that they replace.
BACKUP = re.compile(r".*\.orig\.(bag|active)(\.active)?")


def is_bag(path: Path) -> bool:
    """Whether it is one bag's folder, its metadata or one of its storage files."""
    if not path.is_dir():
        return path.name == METADATA_FILE or bool(STORAGE.fullmatch(path.name)) or is_ros1(path)
    parts = [STORAGE.fullmatch(one.name) or ROS1.fullmatch(one.name) for one in storage_files(path)]
    # A recorder that was killed leaves its files, numbered from 0, but no metadata.
    numbered = sorted((part[1], int(part[2] or -1)) for part in parts if part)
    return bool(parts) and (
        ((path / METADATA_FILE).is_file() and all(part and part.re is STORAGE for part in parts))
        or numbered == [(numbered[0][0], number) for number in range(len(parts))]
    )


def is_ros1(file: Path) -> bool:
    return bool(ROS1.fullmatch(file.name))


def storage_files(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir())
    return [file for file in entries if STORAGE.fullmatch(file.name)] or [
        file for file in entries if is_ros1(file) and file.is_file() and not is_backup(file)
    ]


def is_backup(file: Path) -> bool:
    return bool(BACKUP.fullmatch(file.name))
