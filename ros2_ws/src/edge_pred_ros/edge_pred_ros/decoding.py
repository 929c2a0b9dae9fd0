"""Decoding messages from their bytes, by the layout of the installed type.

That is quicker than rclpy, and its errors can be caught. rclpy's, such as for a label that is not
UTF-8, end the executor.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from edge_pred import InputError
from edge_pred.ros.intake import cdr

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
    return cdr.decoder(type_name, layout)


def layout(type_name: str) -> Iterator[tuple[str, str, int]]:
    for name, kind in message_class(type_name).get_fields_and_field_types().items():
        # As in "double[36]", "string<8>" and "sequence<geometry_msgs/Point, 4>".
        base = re.split(r"[<>,\[]", kind.removeprefix("sequence<"))[0]
        fixed = int(found[1]) if (found := re.search(r"\[(\d+)\]$", kind)) else 0
        length = cdr.SEQUENCE if kind.startswith("sequence<") else fixed
        yield name, MSG_NAMES.get(base, base), length
