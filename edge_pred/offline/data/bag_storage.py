"""The decoded messages of an MCAP or sqlite3 bag, and what to say when it is damaged."""

import heapq
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from operator import itemgetter
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat
from rosbags.rosbag2.reader import DirectoryReader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.core.errors import InputError
from edge_pred.core.files import protect
from edge_pred.offline.data.bag_files import METADATA_FILE, storage_files
from edge_pred.ros.intake.layouts import LAYOUTS

REPAIR = (
    "Repair the file with `mcap recover`, if it is MCAP, or move it out of the bag. Then run "
    f"`ros2 bag reindex`, or move {METADATA_FILE} out too"
)
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@cache
def known_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = (get_types_from_msg(text, name) for name, text in LAYOUTS.items())
    store.register({name: fields for parsed in types for name, fields in parsed.items()})
    return store


@cache
def _stored_types(kind: str, layout: MessageDefinition) -> Typestore:
    """One type at a time, since other topics' layouts may be beyond the parser."""
    if layout.format == MessageDefinitionFormat.NONE or not layout.data.strip():
        return known_types()
    store = get_typestore(Stores.EMPTY)
    if layout.format == MessageDefinitionFormat.MSG:
        store.register(get_types_from_msg(layout.data, kind))
    else:
        files = filter(str.strip, re.split(r"={80}\nIDL: .*\n", layout.data))
        store.register({k: v for text in files for k, v in get_types_from_idl(text).items()})
    return store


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
        self.types = {one.topic: one.msgtype for _, own in self._parts for one in own}

    def messages(self, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
        """(topic, seconds when it was recorded, message), in that time's order."""
        self.unreadable = 0
        for connection, logged_ns, data in self._stored(topics):
            kind = connection.msgtype
            try:
                message = _stored_types(kind, connection.msgdef).deserialize_cdr(data, kind)
            except Exception as error:
                self.unreadable += 1
                self.failure = (
                    f"the messages on {connection.topic} do not decode as {kind} ({error}). For "
                    "another version of that type, record with `-s mcap`, which stores its layout"
                )
                continue
            yield connection.topic, logged_ns * 1e-9, message

    def close(self) -> None:
        self._stack.close()

    def _stored(self, topics: list[str]) -> Iterator[tuple[Any, int, bytes]]:
        streams = [
            reader.messages(chosen)
            for reader, own in self._parts
            if (chosen := [one for one in own if one.topic in topics])
        ]
        with _blaming("the bag"):
            yield from heapq.merge(*streams, key=itemgetter(1))


def _open(path: Path, stack: ExitStack) -> list[tuple[Any, list[Any]]]:
    """Each reader, with the storage files that it reads."""
    folder, files = (path, storage_files(path)) if path.is_dir() else (path.parent, [path])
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
    with _blaming(name or path.name):
        reader = kind(path)
        reader.open()
    stack.callback(reader.close)
    return reader


@contextmanager
def _blaming(name: str) -> Iterator[None]:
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
        raise InputError(f"{name} is cut short or damaged ({error}). {REPAIR}") from None
