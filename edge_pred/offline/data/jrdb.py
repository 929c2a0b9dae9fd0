"""JRDB: its official 3D labels, JRDB-Traj's rows, and its toolkit's KITTI tracking text."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from edge_pred.artifacts.credits import JRDB
from edge_pred.core.errors import InputError
from edge_pred.offline.data.origins import in_format_of
from edge_pred.offline.data.recording import Recording, timed
from edge_pred.offline.data.rows import read_rows, recording_of, stacked
from edge_pred.offline.data.text import Text, read_bytes

LABELS_FOLDERS = (Path("labels", "labels_3d"), Path("train_dataset", "labels", "labels_3d"))
SIGN = re.compile(r'"labels"\s*:\s*\{')
FPS = 15.0
TRAJ_COLUMNS = {"frame": 0, "id": 1, "x": 2, "y": 3}
PEOPLE = "pedestrian|person|person_sitting"
# KITTI's camera axes: x right, y down, z forward.
BOX = {"right": 10, "down": 11, "forward": 12, "size 1": 13, "size 3": 15}
LARGEST_PERSON_M = 3.0


def read_jrdb_traj(text: Text, fps: float | None) -> Recording:
    """`frame,id,x,y` and eight more values, with no header."""
    return timed(recording_of(text.path, read_rows(text, TRAJ_COLUMNS)), "JRDB-Traj", FPS, fps)


def read_kitti(text: Text, fps: float | None) -> Recording:
    """Positions are relative to the robot, and the format has no pose to align them with."""
    rows = read_rows(text, {"frame": 0, "id": 1, "kind": 2} | BOX, PEOPLE, BOX)

    def like_sizes(*names: str) -> bool:
        metres = stacked(rows, *names)
        return ((metres > 0) & (metres < LARGEST_PERSON_M)).all(axis=1).sum() > 0.9 * len(metres)

    if like_sizes("right", "down", "forward") and not like_sizes("size 1", "size 3"):
        raise InputError(
            f"{text.path} has each box's size before its position, as the KITTI car benchmark "
            "does. This reader takes JRDB's order, position first. Convert it to a plain table."
        )
    rows |= {"x": rows["forward"], "y": -rows["right"]}
    recording = replace(recording_of(text.path, rows), robot_at_origin=True)
    return timed(recording, "JRDB's KITTI text", FPS, fps)


def read_jrdb(path: Path, odometry_folder: Path | None) -> Recording:
    """Read `<root>/labels/labels_3d/<sequence>.json`, and its companions under the same root."""
    with _parsed(path, "JRDB labels") as document:
        rows = [
            (frame, label["label_id"], float(label["box"]["cx"]), float(label["box"]["cy"]))
            for frame, labels in document["labels"].items()
            for label in labels
            if label["label_id"].lower().startswith("pedestrian")
        ]
    root = path.absolute().parent.parent.parent
    stamps_path = root / "timestamps" / path.stem / "frames_pc.json"
    odometry_path = _find_odometry(path, root, odometry_folder)
    stamps_s = _by_frame(rows, _read_stamps(stamps_path), stamps_path)
    poses = _by_frame(rows, _read_poses(odometry_path), odometry_path)
    xy = np.array([row[2:] for row in rows])
    ids = [row[1] for row in rows]
    return in_format_of(JRDB, Recording.from_rows(str(path), stamps_s, ids, xy, poses))


@contextmanager
def _parsed(path: Path, kind: str) -> Iterator[Any]:
    if not path.is_file():
        raise InputError(f"{kind} not found: expected {path}")
    content = read_bytes(path)
    try:
        yield json.loads(content)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} does not hold {kind}: {cause}") from None


def _find_odometry(labels: Path, root: Path, given: Path | None) -> Path:
    # The Human Scene Transformer's scripts write `processed` beside `train_dataset`. Its earlier
    # versions have a folder for each split right in there.
    usual = [root / "odometry", root / "processed" / "odometry", root.parent / "processed"]
    folders = [given] if given else usual
    for folder in folders:
        for found in sorted(folder.rglob("*.json")):
            is_labels = any(
                part.startswith("labels") for part in found.relative_to(folder).parts[:-1]
            )
            if found.name == labels.name and not (is_labels or found.samefile(labels)):
                return found
    raise InputError(
        f"found no odometry file {labels.name} under {' or '.join(map(str, folders))}. The labels "
        "are relative to a robot that may drive, so they need it. It is not part of JRDB's "
        "download: the Human Scene Transformer's scripts write it, to processed/odometry. Name "
        "another folder with --odometry."
    )


def _read_stamps(path: Path) -> dict[str, float]:
    with _parsed(path, "JRDB timestamps") as document:
        clouds = [cloud for entry in document["data"] for cloud in entry["pointclouds"]]
        # The two lidars' stamps differ slightly. Where a frame has both, the upper one wins.
        clouds.sort(key=lambda cloud: cloud["name"] == "upper_velodyne")
        return {PurePosixPath(cloud["url"]).name: float(cloud["timestamp"]) for cloud in clouds}


def _read_poses(path: Path) -> dict[str, tuple[float, float, float]]:
    poses = {}
    with _parsed(path, "JRDB odometry") as document:
        for frame, pose in document["odometry"].items():
            x, y, z, w = (float(pose["orientation"][axis]) for axis in "xyzw")
            if not any((x, y, z, w)):
                raise ValueError(f"the orientation of {frame} is all zeros")
            yaw_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
            poses[frame] = (float(pose["position"]["x"]), float(pose["position"]["y"]), yaw_rad)
    return poses


def _by_frame(rows: list[Any], values: dict[str, Any], source: Path) -> Any:
    for frame in dict.fromkeys(row[0] for row in rows):
        if frame not in values or not np.isfinite(values[frame]).all():
            raise InputError(f"{source} has no finite entry for the labelled frame {frame}")
    return np.array([values[row[0]] for row in rows])
