"""The decoded messages of an MCAP or sqlite3 bag, and what to say when it is damaged."""

import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.core.errors import InputError
from edge_pred.data.bag_files import bag_parts
from edge_pred.intake.layouts import LAYOUTS

REPAIR = "If the recorder was cut off, `mcap recover` or `ros2 bag reindex` may repair it"

logger = logging.getLogger("edge_pred")


@cache
def known_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = (get_types_from_msg(text, name) for name, text in LAYOUTS.items())
    store.register({name: fields for parsed in types for name, fields in parsed.items()})
    return store


class Bag:
    """A damaged file can raise nearly anything in its reader, so all errors are caught here."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.unreadable = 0  # messages, in the latest pass
        self.failure = ""
        try:
            self._reader = AnyReader(bag_parts(path), default_typestore=known_types())
            self._reader.open()
        except PermissionError:
            raise
        except Exception as error:
            raise InputError(f"the bag is cut short or damaged ({error}). {REPAIR}") from None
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
            damage = f"the bag is cut short or damaged ({error}). {REPAIR}"
            if damage != self.failure:
                logger.warning("%s: %s. Only what comes before is used.", self._path, damage)
            self.failure = damage
