"""Decoding messages from their bytes, by the layout of the installed type.

rosbags does this several times faster than rclpy. Its errors can also be caught, whereas rclpy's,
such as for a label that is not UTF-8, end the executor.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred import InputError

MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
ANY = "any"


def message_class(type_name: str) -> Any:
    package, *_, name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise InputError(
            f"{type_name} is not installed. Install or source {package}, and start the node again"
        ) from None


def decoder(type_name: str) -> Callable[[bytes], Any]:
    layouts: dict[str, Any] = {}
    _describe(type_name, layouts)
    store = get_typestore(Stores.EMPTY)
    store.register(layouts)
    # This compiles it now, and not in the first message's callback.
    store.get_msgdef(type_name)
    return partial(store.deserialize_cdr, typename=type_name)


def _describe(type_name: str, layouts: dict[str, Any]) -> None:
    lines = []
    for name, base, size in _fields(type_name):
        # No adapter reads a fixed array of messages, and ZED's skeletons are hundreds an object.
        if "/" in base and size.isdecimal() and (numbers := _plain_numbers(base, int(size))):
            base, size = numbers[0], str(numbers[1])
        brackets = {"": "", ANY: "[]"}.get(size, f"[{size}]")
        lines.append(f"{base}{brackets} {name}")
        if "/" in base and base not in layouts:
            _describe(base, layouts)
    layouts.update(get_types_from_msg("\n".join(lines), type_name))


def _fields(type_name: str) -> Iterator[tuple[str, str, str]]:
    """Each one's name, type and length: empty for one value, ANY for a sequence."""
    for name, kind in message_class(type_name).get_fields_and_field_types().items():
        # As in "double[36]", "string<8>" and "sequence<geometry_msgs/Point, 4>".
        base = re.split(r"[<>,\[]", kind.removeprefix("sequence<"))[0].replace("/", "/msg/")
        size = ANY if kind.startswith("sequence<") else "".join(re.findall(r"\[(\d+)\]$", kind))
        yield name, MSG_NAMES.get(base, base), size


def _plain_numbers(type_name: str, count: int) -> tuple[str, int] | None:
    """The type and count of the numbers in `count` messages, if each is only an array of them."""
    (_, base, size), *more = _fields(type_name)
    is_plain = not more and size.isdecimal() and re.match(r"u?int|float", base)
    return (base, count * int(size)) if is_plain else None
