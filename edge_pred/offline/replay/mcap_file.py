"""Writing the node's ticks, and other messages beside them, as one MCAP file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.offline.replay.definitions import encoded, node_types
from edge_pred.ros.outputs.topics import NODE_NAME, TOPICS, Messages, Topic
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status, TickResult

# A message's stamp has an int32 of seconds.
LAST_STAMP_NS = 2**31 * 10**9


class Tick(NamedTuple):
    stamp_ns: int
    result: TickResult


class Message(NamedTuple):
    stamp_ns: int
    topic: Topic
    data: bytes


class Summary(NamedTuple):
    ticks: Counter[Status]
    first_fault: Tick | None  # after the start, which has no input yet


def write_mcap(
    path: Path, events: Iterable[Tick | Message], parameters: Parameters, span_ns: range
) -> Summary:
    """Of the events, which come in order, those within the span. Latched messages carry over."""
    ticks, first_fault, has_been_ok = Counter[Status](), None, False
    latched: list[Message] = []
    is_within = False
    # Ticks before the span go through it too, since the grid measures the robot's speed.
    messages = Messages(parameters, lambda topic: is_within and topic in TOPICS)
    with _written(path) as file:
        for event in events:
            if event.stamp_ns >= span_ns.stop:
                break
            is_within = event.stamp_ns >= span_ns.start
            while is_within and latched:
                file.write(latched.pop(0)._replace(stamp_ns=event.stamp_ns))
            if isinstance(event, Tick):
                for topic, content in messages.of(event.result, event.stamp_ns):
                    if is_within:
                        file.write(Message(event.stamp_ns, topic, encoded(topic, content)))
                status = event.result.status
                has_been_ok |= status != Status.NO_INPUT
                if is_within:
                    ticks[status] += 1
                    first_fault = first_fault or (event if status and has_been_ok else None)
            elif is_within:
                file.write(event)
            elif event.topic.is_latched:
                latched = [*_kept(latched, event.topic), event]
        if not ticks:
            raise InputError("no forecast falls within that stretch of the recording")
    return Summary(ticks, first_fault)


def _kept(latched: list[Message], topic: Topic) -> list[Message]:
    """Those that a publisher of this topic would still hold, after one more."""
    own = [one for one in latched if one.topic == topic]
    return [one for one in latched if len(own) < topic.depth or one is not own[0]]


class _File:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[Topic, Any] = {}

    def write(self, message: Message) -> None:
        stamp_ns, topic, data = message
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic.name.replace("~", f"/{NODE_NAME}"),
                topic.type_name,
                typestore=node_types(),
                offered_qos_profiles=[_qos(topic)],
            )
        self._writer.write(self._connections[topic], stamp_ns, data)


@contextmanager
def _written(path: Path) -> Iterator[_File]:
    """rosbags writes a bag's folder. Its one storage file describes itself, and plays alone."""
    with replacing(path) as scratch, TemporaryDirectory(dir=scratch.parent, prefix=".") as folder:
        # Humble reads the QoS of no later version, and Jazzy reads this one too.
        writer = Writer(Path(folder, "replay"), version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            yield _File(writer)
        Path(folder, "replay", "replay.mcap").rename(scratch)


def _qos(topic: Topic) -> ros.Qos:
    """What `ros2 bag play` offers. Without it, a late subscriber would get no map or static TF."""
    kept = ros.QosDurability.TRANSIENT_LOCAL if topic.is_latched else ros.QosDurability.VOLATILE
    unset = ros.QosTime(0, 0)
    delivery = ros.QosHistory.KEEP_LAST, topic.depth, ros.QosReliability.RELIABLE, kept
    return ros.Qos(*delivery, unset, unset, ros.QosLiveliness.AUTOMATIC, unset, False)
