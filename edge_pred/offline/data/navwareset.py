"""NavWareSet: clips of people and a robot in the world frame, and the scenes that they make up."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_pred.artifacts.credits import NAVWARESET
from edge_pred.artifacts.terms import Terms
from edge_pred.offline.data.clock import unit_of
from edge_pred.offline.data.columns import POSE, SECONDS, find_columns
from edge_pred.offline.data.intake_log import NobodyError
from edge_pred.offline.data.origins import in_format_of
from edge_pred.offline.data.recording import Recording, seen_from_robot
from edge_pred.offline.data.rows import read_rows, recording_of, stacked
from edge_pred.offline.data.text import Text

CLIPS_IN_SCENES = ("*/track_scene*.csv", "*_poses/*.csv")
COLUMNS = {"time": "timestamp"} | dict(zip(POSE, (*POSE[:2], "robot_yaw_rad"), strict=True))


class Clip(Recording):
    """It shares its frame and its clock with the others of its scene."""


def is_clip(text: Text) -> bool:
    has_pose = set(COLUMNS.values()) <= set(text.names)
    return has_pose and "id" not in find_columns(text.names) and bool(_people(text))


def _people(text: Text) -> dict[str, dict[str, str]]:
    """Columns by participant. A clip of one gives that one's number in `column`."""
    if {"column", "x", "y"} <= set(text.names):
        return {"": {"id": "column", "x": "x", "y": "y"}}
    numbers = [name[1:] for name in text.names if re.fullmatch(r"x\d\d?", name)]
    return {number: {"x": f"x{number}", "y": f"y{number}"} for number in numbers}


def read_clip(text: Text) -> Recording:
    parts = []
    for number, columns in _people(text).items():
        part = read_rows(text, COLUMNS | columns, may_be_missing=("x", "y", *POSE))
        parts.append({"id": np.full(len(part["line"]), number, object)} | part)
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not len(rows["id"]):
        raise NobodyError(f"{text.path} has a header but no rows with people")
    rows["time"] = rows["time"] * SECONDS[unit_of(rows["time"], rows["id"])]
    poses = stacked(rows, *POSE)
    known = np.isfinite(poses).all(axis=1)
    in_world = recording_of(text.path, {name: rows[name] for name in rows.keys() - POSE})
    seen = seen_from_robot(in_world, rows["time"][known], poses[known])
    clip = Clip(seen.name, seen.ids, seen.stamps_s, seen.tracks, seen.xy, seen.robot_poses)
    return in_format_of(NAVWARESET, clip)


def joined_by_scene(recordings: list[Recording]) -> list[Recording]:
    """The clips of one folder become one recording, or one for each scene that their names give."""
    folders: dict[Path, dict[str, list[Recording]]] = {}
    for clip in (one for one in recordings if isinstance(one, Clip)):
        path = Path(clip.name)
        scene = found[1] if (found := re.search(r"scene(\d+)", path.name)) else ""
        folder = path.parent if path.parent.name else path.absolute().parent
        folders.setdefault(folder, {}).setdefault(scene, []).append(clip)
    return [one for one in recordings if not isinstance(one, Clip)] + [
        _joined(f"{folder}#{scene}" if len(scenes) > 1 else str(folder), clips)
        for folder, scenes in folders.items()
        for scene, clips in scenes.items()
    ]


def _joined(name: str, clips: list[Recording]) -> Recording:
    poses = [clip.robot_poses for clip in clips if clip.robot_poses is not None]
    if len(poses) < len(clips):
        clips, poses = [clip.in_fixed_frame() for clip in clips], []
    scene = Recording.from_rows(
        name,
        np.concatenate([clip.stamps_s for clip in clips]),
        [clip.ids[track] for clip in clips for track in clip.tracks.tolist()],
        np.concatenate([clip.xy for clip in clips]),
        np.concatenate(poses) if poses else None,
    )
    return replace(scene, terms=Terms.joined(clip.terms for clip in clips if clip.terms))
