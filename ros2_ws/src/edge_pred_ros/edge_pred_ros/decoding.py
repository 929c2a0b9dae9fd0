"""Decoding messages from their bytes, by the layout of the installed type.

rosbags does this several times faster than rclpy. Its errors can also be caught, whereas rclpy's,
such as for a label that is not UTF-8, end the executor.
"""

import importlib
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred import InputError

MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}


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
    for name, kind in message_class(type_name).get_fields_and_field_types().items():
        # As in "double[36]", "string<8>" and "sequence<geometry_msgs/Point, 4>".
        base = re.split(r"[<>,\[]", kind.removeprefix("sequence<"))[0]
        size = "[]" if kind.startswith("sequence<") else "".join(re.findall(r"\[\d+\]$", kind))
        lines.append(f"{MSG_NAMES.get(base, base)}{size} {name}")
        if "/" in base and (nested := base.replace("/", "/msg/")) not in layouts:
            _describe(nested, layouts)
    layouts.update(get_types_from_msg("\n".join(lines), type_name))
