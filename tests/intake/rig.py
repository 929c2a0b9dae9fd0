"""A robot that drives a circle past one person who stands and one who walks, and its TF."""

import cmath
import logging
from functools import cache
from types import SimpleNamespace as Fields

import numpy as np

from edge_pred import Predictor
from edge_pred.offline.data.read import read_recording
from edge_pred.offline.data.reading import Reading
from edge_pred.ros.intake.adapters import Detection, Detections
from edge_pred.ros.serving.diagnostics import TickTimes, diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.service import Service
from tests import messages

START_S, MOUNT_M = 50_000.0, 0.2


def driving(time_s):
    yaw_rad = 0.3 * time_s
    return 2.5j * (1 - cmath.exp(1j * yaw_rad)), yaw_rad


def fixed_at(place=0j, yaw_rad=0.0):
    return lambda _: (place, yaw_rad)


def shifted(by_m=0j, by_rad=0.0, pose=driving):
    return lambda time_s: (pose(time_s)[0] + by_m, pose(time_s)[1] + by_rad)


def people(time_s):
    return {"1": 5 - 2j, "2": -3 + 4j + (1 + 0.6j) * time_s}


def _times(span_s, rate_hz):
    return np.arange(*span_s, 1 / rate_hz).tolist()


def live(
    parent="odom", child="base_link", pose=driving, rate_hz=25, span_s=(-0.1, 4.2), clock_s=0.0,
    late_s=0.002, topic="/tf",
):  # fmt: skip
    """Rows of (arrival, topic, content). `clock_s` is how far the publisher's clock is ahead."""
    return [
        (time_s + late_s, topic, (time_s + clock_s, parent, child, pose(time_s)))
        for time_s in _times(span_s, rate_hz)
    ]


def static(parent, child, place=0j, at_s=-0.2):
    return [(at_s, "/tf_static", (0.0, parent, child, (place, 0.0)))]


def tracker(pose=driving, span_s=(0, 4), clock_s=0.0, late_s=0.05, frame="laser", on="base_link"):
    """With its sensor's mount. It gives any frame but the laser as the world's."""
    rows = static(on, "laser", MOUNT_M) if on else []
    for time_s in _times(span_s, 10):
        (place, yaw_rad), seen = pose(time_s), people(time_s)
        if frame == "laser":
            seen = {k: (p - place) * cmath.exp(-1j * yaw_rad) - MOUNT_M for k, p in seen.items()}
        rows.append((time_s + late_s, "/tracks", (time_s + clock_s, frame, seen)))
    return rows


def _in_order(rows):
    return sorted(rows, key=lambda row: row[0])


def _message(topic, content):
    if topic == "/tracks":
        stamp_s, frame, seen = content
        found = {int(name): (at.real, at.imag) for name, at in seen.items()}
        return messages.tracks(messages.PEOPLE, START_S + stamp_s, frame, found)
    stamp_s, parent, child, (place, yaw_rad) = content
    if topic == "/odom":
        return messages.robot_odometry(START_S + stamp_s, (place, yaw_rad))
    xy = place.real, place.imag
    return messages.tf(START_S + stamp_s, parent, child, xy, messages.turned(yaw_rad))


def as_bag(path, rows, recorder_s=0.0):
    sent = [(START_S + recorder_s + s, topic, _message(topic, one)) for s, topic, one in rows]
    return messages.write_bag(path, _in_order(sent))


def read(path, rows, caplog, recorder_s=0.0, **reading):
    """The recording, how far its worst sighting is off, and what was said."""
    with caplog.at_level(logging.WARNING):
        recording = read_recording(as_bag(path / "run", rows, recorder_s), Reading(**reading))
    table = recording.sightings
    truth = [
        list(people(stamp_s - START_S).values())[track]
        for track, stamp_s in zip(table.tracks, table.stamps_s, strict=True)
    ]
    return recording, np.abs(table.points - truth).max(), caplog.text


@cache
def _predictor():
    return Predictor.load("constant-velocity")


def serve(rows, **parameters):
    """The node's ticks, each with its time and how far its worst person is off, and diagnostics."""
    service, ticks, due_s = Service(Parameters(**parameters), _predictor()), [], 0.08
    for at_s, topic, content in _in_order(rows):
        while due_s < at_s:
            result = service.tick(START_S + due_s)
            truth, forecast = people(due_s), result.forecast
            found = zip(forecast.ids, forecast.positions @ [1, 1j], strict=True)
            off_m = max((abs(at - truth[name]) for name, at in found), default=0.0)
            ticks.append(Fields(at_s=due_s, off_m=off_m, **result._asdict()))
            due_s += 0.1
        if topic == "/tracks":
            stamp_s, frame, seen = content
            found = [Detection(k, "", 1.0, frame, (p.real, p.imag, 0.0)) for k, p in seen.items()]
            service.add_detections(Detections(START_S + stamp_s, found), START_S + at_s)
        elif topic == "/odom":
            service.frames.add_odometry(_message(topic, content), "base_link")
        else:
            service.frames.add_tf(_message(topic, content), static=topic == "/tf_static")
        service.is_due(START_S + at_s)
    return ticks, diagnostics(service, result, TickTimes(), None)
