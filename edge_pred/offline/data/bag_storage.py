"""The decoded messages of an MCAP, sqlite3 or ROS 1 bag, and what to say when it is damaged."""

import heapq
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from operator import itemgetter
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.reader import DirectoryReader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_typestore

from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.offline.data.bag_files import METADATA_FILE, is_ros1, storage_files
from edge_pred.offline.data.bag_layouts import known_types, layouts_of, stored_types
from edge_pred.ros.intake import cdr
from edge_pred.ros.intake.reader import Plan, Reader
from edge_pred.ros.intake.topics import TF_TYPE

REPAIR = (
    "Repair the file with `mcap recover`, if it is MCAP, or move it out of the bag. Then run "
    f"`ros2 bag reindex`, or move {METADATA_FILE} out too"
)
ROS1_REPAIR = "If its recorder was cut off, `rosbag reindex` repairs it"
# ROS 1's first TF package has the same message under another name.
RENAMED = {"tf/msg/tfMessage": TF_TYPE}
HEADER = "std_msgs/msg/Header"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class _Schemas(dict[int, Any]):
    """The recorder marks a layout that it cannot find as "unknown", which rosbags refuses."""

    def __setitem__(self, key: int, schema: Any) -> None:
        is_known = schema.encoding in ("ros2msg", "ros2idl", "omgidl")
        super().__setitem__(
            key, schema if is_known else schema._replace(encoding="ros2msg", data="")
        )


class _Mcap(McapReader):
    def __init__(self, path: Any) -> None:
        super().__init__(path)
        self.schemas = _Schemas()


class _Compressed(DirectoryReader):
    STORAGE_PLUGINS: Mapping[str, Any] = {"mcap": _Mcap, "sqlite3": Sqlite3Reader}


class Bag:
    """A damaged file can raise nearly anything in its reader, so all errors are caught here."""

    def __init__(self, path: Path) -> None:
        self.unreadable = 0  # messages, in the latest pass
        self.failure = ""
        with ExitStack() as stack:
            readers = _open(path.parent if path.name == METADATA_FILE else path, stack)
            self._stack = stack.pop_all()
        # The files' own topics count: the metadata's may have another QoS, or stale counts.
        self._parts = [
            (reader, [one for file in files for one in file.connections if one.msgcount])
            for reader, files in readers
        ]
        self._is_ros1 = any(isinstance(reader, Ros1Reader) for reader, _ in readers)
        self._connections = {_topic(one): one for _, own in self._parts for one in own}
        self.types = {
            topic: RENAMED.get(one.msgtype, one.msgtype) for topic, one in self._connections.items()
        }
        self._fields: dict[str, Mapping[str, str]] = {}
        self._decoders: dict[tuple[Any, ...], list[Callable[[bytes, float], Any]]] = {}

    def layout_of(self, topic: str) -> cdr.Layout:
        connection = self._connections[topic]
        return layouts_of(connection.msgtype, connection.msgdef)[0]

    def follow(self, topic: str, fields: Mapping[str, str]) -> Plan:
        """From now on, this topic's messages come as `Detections`."""
        self._fields[topic], self._decoders = fields, {}
        return Plan(topic, self.types[topic], self.layout_of(topic), fields)

    def messages(self, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
        """(topic, seconds when it was recorded, message), in that time's order."""
        self.unreadable = 0
        for connection, logged_ns, data in self._stored(topics):
            topic, logged_s = _topic(connection), logged_ns * 1e-9
            try:
                message = self._decoded(topic, connection, bytes(data), logged_s)
            except Exception as error:
                self.unreadable += 1
                kind = connection.msgtype
                self.failure = f"the messages on {topic} do not decode as {kind} ({error})"
                if not connection.msgdef.data.strip():
                    self.failure += (
                        ". For another version of that type, source the workspace that has it, or "
                        "record with `-s mcap`, which stores its layout"
                    )
                continue
            yield topic, logged_s, message

    def serialized(self, topics: list[str]) -> Iterator[tuple[str, int, bytes]]:
        """(topic, nanoseconds when it was recorded, its bytes as ROS 2 sends them)."""
        for connection, logged_ns, data in self._stored(topics):
            if self._is_ros1:
                with _blaming("the bag", ROS1_REPAIR):
                    data = _as_ros2(connection.msgtype, connection.msgdef)(data)
            yield _topic(connection), logged_ns, bytes(data)

    def close(self) -> None:
        self._stack.close()

    def _decoded(self, topic: str, connection: Any, data: bytes, logged_s: float) -> Any:
        """Where a type has several versions, a message shows by its length which one it has."""
        kind, stored = connection.msgtype, connection.msgdef
        if not (decoders := self._decoders.get((topic, kind, stored))):
            decoders = [self._decoder(topic, kind, one) for one in layouts_of(kind, stored)]
            self._decoders[topic, kind, stored] = decoders
        for _ in decoders[1:]:
            with suppress(ValueError, struct.error):
                return decoders[0](data, logged_s)
            decoders.append(decoders.pop(0))
        return decoders[0](data, logged_s)

    def _decoder(self, topic: str, kind: str, layout: cdr.Layout) -> Callable[[bytes, float], Any]:
        if topic in self._fields:
            plan = Plan(topic, kind, layout, self._fields[topic])
            return Reader(plan, self._is_ros1, is_exact=True)
        decode = cdr.decoder(kind, layout, None, self._is_ros1, is_exact=True)
        return lambda data, _: decode(data)

    def _stored(self, topics: list[str]) -> Iterator[tuple[Any, int, bytes]]:
        streams = [
            reader.messages(chosen)
            for reader, own in self._parts
            if (chosen := [one for one in own if _topic(one) in topics])
        ]
        with _blaming("the bag", ROS1_REPAIR if self._is_ros1 else REPAIR):
            yield from heapq.merge(*streams, key=itemgetter(1))


def _topic(connection: Any) -> str:
    """ROS 1 records a topic as it was typed, with or without its slash."""
    return "/" + connection.topic.lstrip("/")


@cache
def _as_ros2(kind: str, stored: Any) -> Callable[[bytes], Any]:
    store, types = get_typestore(Stores.EMPTY), stored_types(kind, stored)
    # The converter leaves out the header's sequence number, which ROS 2 lacks.
    store.register(types | {HEADER: known_types().fielddefs[HEADER]})
    return partial(store.ros1_to_cdr, typename=kind)


def _open(path: Path, stack: ExitStack) -> list[tuple[Any, list[Any]]]:
    """Each reader, with the storage files that it reads."""
    folder, files = (path, storage_files(path)) if path.is_dir() else (path.parent, [path])
    if all(map(is_ros1, files)):
        for file in files:
            protect(file)
        opened = [_opened(Ros1Reader, file, stack) for file in files]
        return [(reader, [reader]) for reader in opened]
    for file in files:
        # rosbags would leave out what is in there, and say nothing.
        if (log := Path(f"{file}-wal")).is_file() and log.stat().st_size:
            raise InputError(
                f"the recorder was cut off, and its last messages are in {log.name}. Run "
                f"`sqlite3 {file} 'PRAGMA wal_checkpoint(TRUNCATE)'` to move them into the bag"
            )
    metadata = folder / METADATA_FILE
    for file in (metadata, *files):
        protect(file)
    # A recorder that was killed leaves no metadata, or an empty file.
    described = metadata.read_bytes() if metadata.is_file() else b""
    if whole := path == folder and bool(described):
        with _blaming(METADATA_FILE):
            information = yaml.safe_load(described)["rosbag2_bagfile_information"]
            files = [_as_found(folder, name) for name in information["relative_file_paths"]]
        if missing := [file.name for file in files if not file.is_file()]:
            raise InputError(f"some of its files are missing: {', '.join(missing)}. {REPAIR}")
    # Files get unpacked by hand, all or some, so each says for itself whether it is packed.
    by_message = bool(re.search(rb"(?i)compression_mode: *.?message", described))
    packed = [file for file in files if by_message or _is_packed(file)]
    plain = [
        _opened(_Mcap if ".mcap" in file.suffixes[-2:] else Sqlite3Reader, file, stack)
        for file in files
        if file not in packed
    ]
    readers = [(reader, [reader]) for reader in plain]
    if packed:
        if not whole:
            raise InputError(
                f"it is compressed, so give the bag's whole folder, with {METADATA_FILE}"
            )
        # rosbags unpacks only what a folder's metadata lists.
        view = Path(stack.enter_context(TemporaryDirectory()))
        for file in packed:
            (view / file.name).symlink_to(file.resolve())
        information |= {"relative_file_paths": [file.name for file in packed]}
        information |= {"compression_format": "zstd"}
        information |= {"compression_mode": "message" if by_message else "file"}
        (view / METADATA_FILE).write_text(
            yaml.safe_dump({"rosbag2_bagfile_information": information})
        )
        reader = _opened(_Compressed, view, stack, folder.name)
        readers.append((reader, reader.storages))
    return readers


def _as_found(folder: Path, listed: str) -> Path:
    """The packed file if it is still there, since the unpacking may have been cut short."""
    name = PurePath(listed).name
    forms = (folder / (name.removesuffix(".zstd") + suffix) for suffix in (".zstd", ""))
    return next((file for file in forms if file.is_file()), folder / name)


def _is_packed(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(len(ZSTD_MAGIC)) == ZSTD_MAGIC


def _opened(kind: Any, path: Path, stack: ExitStack, name: str = "") -> Any:
    with _blaming(name or path.name, ROS1_REPAIR if kind is Ros1Reader else REPAIR):
        reader = kind(path)
        reader.open()
    stack.callback(reader.close)
    return reader


@contextmanager
def _blaming(name: str, repair: str = REPAIR) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except Exception as error:
        if isinstance(error, KeyError) and error.args in (("unknown",), ("",)):
            raise InputError(
                f"{name} has a topic with no stored layout, such as an action's feedback, which "
                "only MCAP may have. `ros2 bag convert` can change its storage to mcap"
            ) from None
        raise InputError(f"{name} is cut short or damaged ({error}). {repair}") from None
