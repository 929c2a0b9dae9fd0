"""Bags, through the node's own adapters and transforms."""

import logging
import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_COORDINATE_M, Sampling, Tracking
from edge_pred.core.transforms import as_xy
from edge_pred.core.types import Floats
from edge_pred.offline.data.bag_repeats import with_level_repeats
from edge_pred.offline.data.bag_replay import Replay, Topics
from edge_pred.offline.data.bag_storage import Bag
from edge_pred.offline.data.intake_log import IntakeLog, NobodyError
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording, seen_from_robot
from edge_pred.offline.data.timeline import Timeline, of_run
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.advice import OPTIONS
from edge_pred.ros.intake.frames import MAP_FRAMES, ODOMETRY_FRAMES, Frames, is_odometry
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.placement import ROBOT_FRAME, Intake
from edge_pred.ros.intake.roles import parse_fields
from edge_pred.ros.intake.selection import Selection
from edge_pred.ros.intake.topics import ODOMETRY_TYPE, TF_TYPE, nearest_topic, tracker_topic
from edge_pred.tracking.continuity import MAX_LATE_S
from edge_pred.tracking.details import COLUMNS
from edge_pred.tracking.observation import Measurements
from edge_pred.tracking.tracker import Tracker

# Enough to have heard of every frame.
SURVEYED_MESSAGES = 2000
# In order of preference: the odometry frame has no jumps.
FIXED_FRAMES = (ODOMETRY_FRAMES, MAP_FRAMES)
ROUTINE_DROPS = ("other_label", "coasted", "low_score")

logger = logging.getLogger("edge_pred")


def read_bag(path: Path, reading: Reading) -> list[Recording]:
    """One recording, or one for each time that the stamps start again."""
    try:
        with closing(Bag(path)) as bag:
            replay, log = _replay(bag, reading, path)
    except NobodyError as error:
        raise NobodyError(f"{path}: {error}", error.log) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    intake, placed, robot = replay.intake, replay.placed, np.reshape(replay.robot, (-1, 5))
    runs = _runs([one for _, one in placed if one.ids], intake.dropped)
    for warning in filter(None, [*intake.tf.warnings, replay.doubt, _losses(replay)]):
        logger.warning("%s: %s.", path, warning)
    names = [f"{path}#{n + 1}" for n in range(len(runs))] if len(runs) > 1 else [str(path)]
    messages = log.messages_s
    rows = {id(one): row for row, (_, one) in enumerate(placed)}
    recordings, assumed = [], _other_labels(intake.selection)
    for name, run in zip(names, runs, strict=True):
        own = messages[[rows[id(one)] for one in run]]
        heard_s = of_run(messages[:, [0, 1, 0]], own)
        logged = Timeline(heard_s[:, 0], of_run(robot, own))
        recording = _recording(name, run, intake.fixed_frame)
        own_log = log._replace(messages_s=heard_s[:, ::-1])
        recordings.append(replace(recording, logged=logged, intake=own_log, assumed=assumed))
    return recordings


def _replay(bag: Bag, reading: Reading, path: Path) -> tuple[Replay, IntakeLog]:
    topics, frames, fixed_frame = survey(bag, reading)
    tried = set()
    while True:
        replay = Replay(frames, fixed_frame, reading)
        replay.run(bag, topics)
        tried.add(fixed_frame)
        if not (steadier := replay.intake.tf.steadier_frame):
            break
        if reading.frame or steadier in tried:
            raise InputError(replay.misplaced)
        logger.warning(
            "%s: read in %r, since %r moves with the robot.", path, steadier, fixed_frame
        )
        fixed_frame = steadier
    intake, tracker = replay.intake, topics.tracker
    if intake.dropped["wrong_transform"] > replay.sightings:
        raise InputError(replay.misplaced)
    if intake.dropped["wrong_unit"] > replay.sightings:
        raise InputError(f"on {tracker}, {intake.wrong_unit}")
    messages_s = np.reshape([(logged_s, one.stamp_s) for logged_s, one in replay.placed], (-1, 2))
    counts = intake.selection.detections, intake.dropped, intake.selection.other_labels
    log = IntakeLog(str(path), tracker, bag.types[tracker], intake.fixed_frame, messages_s, *counts)
    if not replay.sightings:
        raise NobodyError(_why_nobody(intake, tracker, replay.refusal, bag.failure), log)
    return replay, log


def survey(bag: Bag, reading: Reading) -> tuple[Topics, Frames, str]:
    """The topics to read, the static transforms, and the fixed frame."""
    fields = parse_fields(reading.fields, OPTIONS.fields)
    tracker = tracker_topic(bag.types, _absolute(reading.topic), fields, bag.layout_of, OPTIONS)
    if not bag.follow(tracker, fields).has_stamps:
        logger.warning("%s has no stamps, so its times are those of the recorder.", tracker)
    # The moving one, whether or not the bag has it.
    trees = {re.sub("_static$", "", topic) for topic, kind in bag.types.items() if kind == TF_TYPE}
    asked = reading.tf_topic or nearest_topic("tf", trees, tracker)
    tf = _chosen(trees, asked, "TF") or "/tf"
    frames = Frames()
    for _, _, message in bag.messages([f"{tf}_static"]):
        frames.add_tf(message, static=True)
    for _, _, message in islice(bag.messages([tf]), SURVEYED_MESSAGES):
        frames.add_tf(message, static=False)
    found = (message.found for _, _, message in bag.messages([tracker]))
    sources = {frame_name(one.frame) for one in next(filter(None, found), [])}
    topics = {topic for topic, kind in bag.types.items() if kind == ODOMETRY_TYPE}
    odometry, fixed = "", _fixed_frame(frames, sources, reading.frame)
    # TF may have the robot's motion already. If it is all static, odometry may know better.
    if reading.odometry_topic or not fixed or _is_pinned(frames, sources):
        odometry = _chosen(topics, reading.odometry_topic, "odometry")
    for _, _, message in islice(bag.messages([odometry]), 1):
        frames.add_odometry(message, ROBOT_FRAME)
    fixed = frame_name(reading.frame or _fixed_frame(frames, sources) or "odom")
    return Topics(tracker, tf, odometry), frames, fixed


def _is_pinned(frames: Frames, sources: set[str]) -> bool:
    """Whether a sensor hangs from the odometry frame, in a tree that is all static above it."""
    trees = (frames.ancestry(source) for source in sources)
    return any(
        not any(link.stamps_s for link in links) and any(is_odometry(link.parent) for link in links)
        for links in trees
    )


def _losses(replay: Replay) -> str:
    intake = replay.intake
    faults = {cause: n for cause, n in intake.dropped.items() if n and cause not in ROUTINE_DROPS}
    listed = ", ".join(f"{n:,} {cause.replace('_', ' ')}" for cause, n in faults.items())
    why = f". Last, {intake.missing_transform}" if "no_transform" in faults else ""
    why += f". At times, {replay.misplaced}" if "wrong_transform" in faults else ""
    why += f". At times, {intake.wrong_unit}" if "wrong_unit" in faults else ""
    return listed and f"left out {listed}{why}"


def _other_labels(selection: Selection) -> str:
    def share(count: int) -> str:
        part = count / selection.detections
        return f"{part:.0%}" if part >= 0.01 else "under 1%"

    listed = ", ".join(f"{name!r} ({share(n)})" for name, n in selection.other_labels.most_common())
    return listed and (
        f"left out {share(selection.dropped['other_label'])} of the detections, whose label is "
        f"{listed}. --label names the classes to keep."
    )


def _absolute(topic: str | None) -> str | None:
    return topic and "/" + topic.lstrip("/")


def _chosen(found: set[str], asked: str | None, what: str) -> str:
    """The topic that was asked for, or else the only one. Empty if there is none."""
    listed, option = ", ".join(sorted(found)) or "none", f"--{what.lower()}-topic"
    if (asked := _absolute(asked)) and asked not in found:
        raise InputError(f"no {what} on {asked}. Topics that hold {what}: {listed}")
    if not asked and len(found) > 1:
        raise InputError(f"several topics hold {what}: {listed}. Choose with {option}")
    return asked or min(found, default="")


def _fixed_frame(frames: Frames, sources: set[str], asked: str | None = None) -> str | None:
    """The one asked for, or else the best by its name, that a frame of the detections reaches."""
    names = sorted(frames.names() | sources, key=lambda name: (len(name), name))
    named = [name for pattern in FIXED_FRAMES for name in names if re.fullmatch(pattern, name)]
    for fixed, source in product([frame_name(asked)] if asked else named, sources):
        with suppress(NoTransformError):
            frames.route(fixed, source)
            return fixed
    return None


def _why_nobody(intake: Intake, tracker: str, refusal: str, failure: str) -> str:
    dropped, selection = intake.dropped, intake.selection
    if dropped["no_transform"]:
        return (
            f"{intake.missing_transform}. Record /tf and /tf_static, give a split bag's whole "
            "folder, or name the fixed frame with --frame: for a sensor that stood still, its own."
        )
    if dropped["zero_stamp"]:
        return f"the stamps on {tracker} are zero. `--field stamp=` takes the recorder's times"
    if selection.other_labels and not selection.has_seen_people:
        labels = ", ".join(map(repr, sorted(selection.other_labels)))
        return f"{tracker} has only the labels {labels}. Name the people's with --label"
    listed = ", ".join(f"{n:,} {cause.replace('_', ' ')}" for cause, n in dropped.items() if n)
    left_out = f" (left out: {listed})" if listed else ""
    return refusal or failure or f"{tracker} holds no people{left_out}"


def _runs(placed: list[Measurements], dropped: Counter[str]) -> list[list[Measurements]]:
    kept = placed[:1]
    for one, after in pairwise(placed[1:]):
        low_s, high_s = kept[-1].stamp_s - MAX_LATE_S, after.stamp_s + MAX_LATE_S
        # One stamp out of line with both neighbours is a glitch, not a new start.
        if low_s <= after.stamp_s and not low_s <= one.stamp_s <= high_s:
            dropped["wrong_stamp"] += len(one.ids)
        else:
            kept.append(one)
    runs = [kept[:1]]
    for before, one in pairwise(kept + placed[1:][-1:]):
        if one.stamp_s < before.stamp_s - MAX_LATE_S:
            runs.append([])
        runs[-1].append(one)
    return runs


def _details(run: list[Measurements]) -> Floats | None:
    if all(one.details is None for one in run):
        return None
    return np.concatenate(
        [
            np.full((len(one.ids), COLUMNS), np.nan) if one.details is None else one.details
            for one in run
        ]
    )


def _recording(name: str, run: list[Measurements], frame: str) -> Recording:
    run = [*with_level_repeats(run)]
    ids, points = [one.ids for one in run], np.concatenate([one.points_world for one in run])
    details = _details(run)
    if any(None in people for people in ids):
        tracker = Tracker(Sampling(), Tracking(repair_ids=False))
        ids = [tracker.update(one).ids for one in run]
        usable = np.abs(points) <= MAX_COORDINATE_M
        points, details = points[usable], None if details is None else details[usable]
    stamps_s = np.repeat([one.stamp_s for one in run], [len(people) for people in ids])
    names = np.array([str(person) for people in ids for person in people], object)
    # Messages of one stamp merge, and the later wins for an id, as in `Predictor.observe`.
    kept = ~pd.MultiIndex.from_arrays([stamps_s, names]).duplicated(keep="last")
    rows = stamps_s[kept], names[kept].tolist(), as_xy(points[kept])
    recording = Recording.from_rows(name, *rows, details=None if details is None else details[kept])
    poses = {one.stamp_s: one.robot_pose for one in run if one.robot_pose}
    posed = seen_from_robot(recording, np.array(list(poses)), np.array(list(poses.values())))
    return replace(posed, frame=frame, states_metres=True)
