"""What to change, from what the recordings showed."""

import json
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.report.findings import Findings
from edge_pred.offline.report.health import Health
from edge_pred.offline.report.verdict import LEAST_WALKERS, MAX_DEGRADED_SHARE, Check, Verdict
from edge_pred.ros.intake.frames import is_odometry
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.tracking.cadence import LEAST_PATIENCE_S
from edge_pred.tracking.reasons import Cause

GHOST_S, MANY_GHOSTS_SHARE, SLOW_HZ, NOISY_M = 0.3, 0.3, 4.5, 0.1
# What each cause of a drop means, and its remedy if it is a fault.
DROPS = {
    "other_label": ("their label is not a person's", ""),
    "coasted": ("the tracker had only guessed them", ""),
    "low_score": ("they scored under --min-score", ""),
    "no_transform": (
        "TF did not reach them from the fixed frame",
        "Record /tf and /tf_static, or set fixed_frame (--frame here) to a frame that TF has.",
    ),
    "wrong_transform": (
        "their transform or its clock was wrong",
        "Synchronise the machines' clocks, and check that fixed_frame is really fixed.",
    ),
    "wrong_unit": ("they were not in metres", "Make the tracker give metres."),
    "wrong_stamp": ("their stamp was out of line", "Stamp messages with the sensor's time."),
    "zero_stamp": ("their stamp was zero", "Stamp messages with the sensor's time."),
    "non_finite": ("their position was not finite", "Check the sensor's depth near the robot."),
    "at_origin": ("their position was (0, 0, 0)", "Check that the topic holds 3D positions."),
    "too_many": ("one message held too many people", "Filter the detections by their score."),
    "bad_transform": ("transforms were not finite", "Find which node publishes them."),
    "unreadable_message": ("messages did not decode", "Record with -s mcap, which stores layouts."),
}


class Advice(NamedTuple):
    title: str
    text: str
    parameters: dict[str, object] | None = None  # of the node

    @property
    def yaml(self) -> str:
        """JSON's values are YAML's too, and keep any label as text."""
        pairs = (self.parameters or {}).items()
        return "\n".join(f"{name}: {json.dumps(one, ensure_ascii=False)}" for name, one in pairs)


def advice_of(findings: Findings, checks: list[Check], reading: Reading) -> list[Advice]:
    """The most urgent first."""
    health = findings.health
    return [
        *_on_labels(health, reading),
        *_on_drops(health),
        *_on_nobody(findings),
        *_on_faults(findings),
        *_on_tracks(health),
        *_on_model(findings, checks),
        *_on_frames(health),
        *_on_node(health, reading),
    ]


def _on_labels(health: Health, reading: Reading) -> Iterator[Advice]:
    if doubtful := health.doubtful_labels:
        listed = ", ".join(f"{one!r} ({health.other_labels[one]:,})" for one in doubtful)
        yield Advice(
            "Check the labels",
            f"Detections with these labels were left out: {listed}. If one of them is a person, "
            "the robot gets no forecast of them. Name every label to keep with --label here, and "
            "in the node's labels. This would keep them all:",
            {"labels": [*reading.labels, *doubtful]},
        )


def _on_drops(health: Health) -> Iterator[Advice]:
    for cause, count in health.dropped.items():
        meaning, remedy = DROPS.get(cause, ("", ""))
        if remedy:
            yield Advice("Stop losing input", f"{count:,} were left out, as {meaning}. {remedy}")


def _on_nobody(findings: Findings) -> Iterator[Advice]:
    if findings.nobody:
        yield Advice(
            "If people were there, check the tracker's output",
            "Is its detector running, and does it look for people? If the recording has several "
            "trackers, --topic chooses one. --label and --min-score choose among the detections.",
        )


def _on_faults(findings: Findings) -> Iterator[Advice]:
    health = findings.health
    bags = [one for one in health.recordings if one.intake]
    has_empty = any(len(one.timeline.messages_s) > len(np.unique(one.stamps_s)) for one in bags)
    for cause, total_s in findings.degraded_s.items():
        is_common = total_s > MAX_DEGRADED_SHARE * health.duration_s
        if cause is Cause.STALE and bags and is_common and not has_empty:
            yield Advice(
                "Publish also when nobody is there",
                f"The tracker never sent an empty message, and was silent for {total_s:,.0f} s. "
                "The node cannot tell that from a dead tracker, and asks the robot to stop.",
            )
        elif cause is Cause.POSE_JUMPED and not all(
            is_odometry(one.frame or "odom") for one in bags
        ):
            yield Advice(
                "Use a fixed frame that does not jump",
                "The robot's pose jumped, as it does when a localiser corrects it, and every track "
                "started again. Give --frame odom here, and on the robot:",
                {"fixed_frame": "odom"},
            )
        else:
            what = "was silent" if cause is Cause.STALE else "gave input that could not be trusted"
            why = cause.name.lower().replace("_", " ")
            yield Advice(
                "Find the cause of a fault",
                f"The tracker {what} for {total_s:,.1f} s in all"
                + ("" if cause is Cause.STALE else f" ({why})")
                + ". The longest faults are listed with their replays. Make sure that the robot "
                "slows down while the status is not OK.",
            )
    if len(health.lags_s) and (lag_s := np.quantile(health.lags_s, 0.95)) > LEAST_PATIENCE_S:
        yield Advice(
            "Shorten the tracker's lag",
            f"One message in twenty came over {lag_s:.2f} s after its stamp. On the robot, input "
            "so old degrades the forecast. Shorten its queues, or check the machines' clocks.",
        )


def _on_tracks(health: Health) -> Iterator[Advice]:
    if (
        len(health.lifetimes_s) >= LEAST_WALKERS
        and (share := np.mean(health.lifetimes_s < GHOST_S)) > MANY_GHOSTS_SHARE
    ):
        yield Advice(
            "Keep ids for longer",
            f"{share:.0%} of the ids lasted under {GHOST_S:g} s. If they are ghosts, raise "
            "min_score (--min-score here). If they are people, let the tracker keep a lost track "
            "for longer.",
        )
    if health.rate_hz and health.rate_hz < SLOW_HZ:
        text = f"It reports at {health.rate_hz:.1f} Hz, so turns show late. Aim for 5 Hz or more."
        yield Advice("Run the tracker faster", text)
    if health.noise_m and health.noise_m > NOISY_M:
        text = f"They scatter by {100 * health.noise_m:.0f} cm, which widens every radius."
        yield Advice("Steady the positions", f"{text} Check the sensor's depth and its transform.")


def _on_model(findings: Findings, checks: list[Check]) -> Iterator[Advice]:
    if any(not one.is_met and one.otherwise in (Verdict.MODEL, Verdict.LEVEL) for one in checks):
        yield Advice(
            "Fit the model to this site",
            "edge-pred learn makes a memory of the site's routes, edge-pred calibrate fits "
            "the radii to your tracker, and edge-pred train fine-tunes the network. Judge the "
            "result on another recording, with --memory or --model.",
        )
    if findings.learned_from:
        text = "The memory holds these very tracks, so it gives the answer away."
        yield Advice("Score another recording", text)
    if (terms := findings.manifest.terms) and terms.restricting:
        text = f"{findings.model} is {terms.summary()}. {DEFAULT_MODEL} may be used commercially."
        yield Advice("Mind the licence", text)


def _on_frames(health: Health) -> Iterator[Advice]:
    if health.lacks_pose:
        yield Advice(
            "Record the robot's pose, if it moved",
            "A recording gives none, so its frame was taken to stand still. If the positions are "
            "relative to a robot that drove, its motion passed for the people's, and the errors "
            "here are wrong. A bag needs /tf or odometry, and a table the robot's columns.",
        )


def _on_node(health: Health, reading: Reading) -> Iterator[Advice]:
    parameters: dict[str, object] = {}
    for log in health.logs[:1] if health.recordings else ():
        parameters["tracker_topic"] = log.topic
        # A site's files have the bag read in their frame, which the node keeps apart.
        if log.fixed_frame != Parameters.fixed_frame and reading.frame != Parameters.site_frame:
            parameters["fixed_frame"] = log.fixed_frame
        for name in ("fields", "labels", "min_score", "trust_stamps"):
            if (value := getattr(reading, name, None)) != getattr(Reading, name, None):
                parameters[name] = value
    text = "These follow from the recording."
    if view := health.view:
        parameters["view_range_m"] = round(view.range_m, 1)
        if view.fov_rad < math.tau:
            parameters["view_fov_rad"] = round(view.fov_rad, 2)
            parameters["view_yaw_rad"] = round(view.yaw_rad, 2) + 0.0
        text += " The view is where people were seen, so use the sensor's own if you know it."
    if parameters:
        yield Advice("Start the node with these parameters", text, parameters)
