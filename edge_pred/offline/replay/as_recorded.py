"""A bag, played to the node's own service at the times when its messages were recorded."""

import heapq
import math
from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from edge_pred.offline.data.bag_replay import Topics
from edge_pred.offline.data.bag_storage import Bag
from edge_pred.offline.data.intake_log import IntakeLog
from edge_pred.offline.replay.definitions import encoded
from edge_pred.offline.replay.mcap_file import Message, Tick
from edge_pred.offline.replay.surroundings import MAP, TF, TF_STATIC, map_message, tf_message
from edge_pred.ros.intake.topics import nearest_topic
from edge_pred.ros.outputs.encoding import header
from edge_pred.ros.outputs.topics import DIAGNOSTICS, NODE_NAME, diagnostics_message
from edge_pred.ros.serving.diagnostics import TickTimes, diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status
from edge_pred.ros.serving.service import MAX_AHEAD_S, Service

# In a longer pause of the whole bag the ticks stop, so that a pause of days costs nothing.
LONGEST_SILENCE_NS = 10 * 10**9
DIAGNOSE_NS = 10**9
# A replay's would say nothing of the robot.
LIVE_KEYS = ("latency_p50_ms", "latency_max_ms", "memory_saved")
_POSE = attrgetter(*(f"position.{one}" for one in "xyz"), *(f"orientation.{one}" for one in "xyzw"))


def clock_fault(log: IntakeLog) -> str:
    """Why the node would refuse most of the tracker's stamps, if it would."""
    late_s = float(np.median(log.messages_s[:, 0] - log.messages_s[:, 1]))
    if -MAX_AHEAD_S <= late_s <= Parameters.input_timeout_s:
        return ""
    return f"the tracker's stamps are {abs(late_s):,.1f} s from the recorder's clock"


class BagPlayer:
    """It wakes the service when the node would: for the tracker, a missing pose, or its timer."""

    def __init__(self, bag: Bag, topics: Topics, service: Service) -> None:
        self._bag, self._topics, self._service = bag, topics, service
        self._copied = {topics.tf: TF, f"{topics.tf}_static": TF_STATIC}
        grids = [topic for topic, kind in bag.types.items() if kind == MAP.type_name]
        if service.parameters.listens_for_maps and (
            topic := nearest_topic("map", grids, topics.tracker)
        ):
            self._copied[topic] = MAP
        self._diagnosed_ns, self._status = 0, Status.NO_INPUT

    def events(self) -> Iterator[Tick | Message]:
        service, last_ns = self._service, None
        for now_ns, topic, message in self._arrivals():
            if last_ns is None:
                if given := service.site.maps.newest:
                    yield map_message(now_ns, given, given.frame)
            else:
                yield from self._timer(last_ns, min(now_ns, last_ns + LONGEST_SILENCE_NS))
            if isinstance(message, bytes):
                yield Message(now_ns, self._copied[topic], message)
                if self._copied[topic] == MAP:
                    service.site.maps.receive(message)
                wakes = False
            else:
                yield from self._as_tf(now_ns, topic, message)
                wakes = self._take(topic, message, now_ns / 1e9)
            if wakes or last_ns is None:
                yield from self._wake(now_ns)
            last_ns = now_ns

    def _arrivals(self) -> Iterator[tuple[int, str, Any]]:
        """Those that are copied come as bytes, and TF then comes decoded too."""
        heard = [*self._topics, f"{self._topics.tf}_static"]
        # Seconds since 1970 hold no more than whole microseconds.
        return heapq.merge(
            ((round(ns / 1000) * 1000, t, m) for t, ns, m in self._bag.serialized([*self._copied])),
            ((round(s * 1e6) * 1000, t, m) for t, s, m in self._bag.messages(heard)),
            key=itemgetter(0),
        )

    def _take(self, topic: str, message: Any, now_s: float) -> bool:
        """Returns whether it wakes the node."""
        service, intake = self._service, self._service.intake
        if topic == self._topics.tracker:
            service.add_detections(message, now_s)
            return True
        if topic == self._topics.odometry:
            unusable = service.frames.add_odometry(message, intake.robot_frame)
        else:
            unusable = service.frames.add_tf(message, static=topic != self._topics.tf)
        intake.dropped["bad_transform"] += unusable
        return intake.waiting_since_s is not None

    def _as_tf(self, now_ns: int, topic: str, message: Any) -> Iterator[Message]:
        """Odometry is read only where TF does not move the robot, and a viewer needs it there."""
        if topic == self._topics.odometry:
            stamp, frame = message.header.stamp, message.header.frame_id
            parent = header(stamp.sec * 10**9 + stamp.nanosec, frame)
            child = message.child_frame_id or self._service.intake.robot_frame
            yield tf_message(now_ns, parent, child, _POSE(message.pose.pose))

    def _timer(self, from_ns: int, until_ns: int) -> Iterator[Tick | Message]:
        while (due_ns := math.ceil(self._service.pacing.deadline_s * 1e6) * 1000) < until_ns:
            yield from self._wake(max(due_ns, from_ns))

    def _wake(self, now_ns: int) -> Iterator[Tick | Message]:
        service = self._service
        if not service.is_due(now_ns / 1e9):
            return
        result = service.tick(now_ns / 1e9)
        service.site.maps.wait()
        yield Tick(now_ns, result)
        if result.status != self._status or now_ns - self._diagnosed_ns >= DIAGNOSE_NS:
            self._diagnosed_ns, self._status = now_ns, result.status
            found = diagnostics(service, result, TickTimes(), None)
            values = {"topic": self._topics.tracker, "tf_topic": self._topics.tf} | {
                key: value for key, value in found.values.items() if key not in LIVE_KEYS
            }
            content = diagnostics_message(found._replace(values=values), NODE_NAME, now_ns)
            yield Message(now_ns, DIAGNOSTICS, encoded(DIAGNOSTICS, content))
