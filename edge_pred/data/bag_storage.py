"""The decoded messages of an MCAP or sqlite3 bag, and what to say when it is damaged."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.core.errors import InputError
from edge_pred.data.bag_files import METADATA_FILE, storage_files
from edge_pred.intake.layouts import LAYOUTS

REPAIR = (
    "Repair the file with `mcap recover`, if it is MCAP, or move it out of the bag. Then run "
    f"`ros2 bag reindex`, or move {METADATA_FILE} out too"
)


@cache
def known_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = (get_types_from_msg(text, name) for name, text in LAYOUTS.items())
    store.register({name: fields for parsed in types for name, fields in parsed.items()})
    return store


class Bag:
    """A damaged file can raise nearly anything in its reader, so all errors are caught here."""

    def __init__(self, path: Path) -> None:
        self.unreadable = 0  # messages, in the latest pass
        self.failure = ""
        self._reader = _open(path.parent if path.name == METADATA_FILE else path)
        self._connections = [one for one in self._reader.connections if one.msgcount]
        self.types = {one.topic: one.msgtype for one in self._connections}

    def messages(self, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
        """(topic, seconds when it was recorded, message), in that time's order."""
        self.unreadable = 0
        for connection, logged_ns, data in self._stored(topics):
            kind, own = connection.msgtype, self._reader.typestore
            try:
                message = (own if kind in own.fielddefs else known_types()).deserialize_cdr(
                    data, kind
                )
            except Exception as error:
                self.unreadable += 1
                self.failure = (
                    f"the messages on {connection.topic} do not decode as {kind} ({error}). For "
                    "another version of that type, record with `-s mcap`, which stores its layout"
                )
                continue
            yield connection.topic, logged_ns * 1e-9, message

    def close(self) -> None:
        self._reader.close()

    def _stored(self, topics: list[str]) -> Iterator[tuple[Any, int, bytes]]:
        chosen = [one for one in self._connections if one.topic in topics]
        try:
            # No connections would mean all of them.
            yield from self._reader.messages(chosen) if chosen else ()
        except Exception as error:
            raise InputError(f"the bag is cut short or damaged ({error}). {REPAIR}") from None


def _open(path: Path) -> AnyReader:
    folder, files = (path, storage_files(path)) if path.is_dir() else (path.parent, [path])
    for file in files:
        # rosbags would leave out what is in there, and say nothing.
        if (log := Path(f"{file}-wal")).is_file() and log.stat().st_size:
            raise InputError(
                f"the recorder was cut off, and its last messages are in {log.name}. Run "
                f"`sqlite3 {file} 'PRAGMA wal_checkpoint(TRUNCATE)'` to move them into the bag"
            )
    metadata = folder / METADATA_FILE
    # A recorder that was killed leaves no metadata, or an empty file.
    described = metadata.read_bytes() if metadata.is_file() else b""
    whole = path == folder and bool(described)
    if not (re.search(rb"compression_format: *.?zstd", described) or files[0].suffix == ".zstd"):
        # One at a time first, to name the one that is damaged.
        for file in files:
            _opened([file]).close()
    elif not whole:
        raise InputError(f"it is compressed, so give the bag's whole folder, with {METADATA_FILE}")
    return _opened([folder] if whole else files)


def _opened(paths: list[Path]) -> AnyReader:
    try:
        reader = AnyReader(paths, default_typestore=known_types())
        reader.open()
    except PermissionError:
        raise
    except Exception as error:
        raise InputError(f"{paths[0].name} is cut short or damaged ({error}). {REPAIR}") from None
    return reader
