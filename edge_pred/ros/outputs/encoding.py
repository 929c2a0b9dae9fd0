"""Encoding a message's content as CDR, by the layout of its type.

rclpy takes longer to build a crowd's points than the network takes to forecast them, and a replay
has no rclpy at all.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.ros.intake.cdr import CODES, SEQUENCE, Layout

# By field name. What is left out is zero or empty. A message that holds only numbers of one type,
# such as a Pose, is given as those numbers, and a sequence of them as an array.
Content = dict[str, Any]
_Write = Callable[[bytearray, Any], None]

LITTLE_ENDIAN = b"\0\1\0\0"
# Alignment is counted from the end of those four bytes.
_START = len(LITTLE_ENDIAN)
_PADDING = [bytes(size) for size in range(8)]
_COUNT = struct.Struct("<I").pack


def encoder(type_name: str, layout: Layout) -> Callable[[Content], bytes]:
    write = _message(type_name, layout)

    def encode(content: Content) -> bytes:
        data = bytearray(LITTLE_ENDIAN)
        write(data, content)
        return bytes(data)

    return encode


def header(stamp_ns: int, frame: str) -> Content:
    return {"stamp": ros_time(stamp_ns), "frame_id": frame}


def ros_time(nanoseconds: int) -> Content:
    """Also a Duration."""
    return {"sec": nanoseconds // 10**9, "nanosec": nanoseconds % 10**9}


def _message(kind: str, layout: Layout) -> _Write:
    fields = {name: _field(inner, length, layout) for name, inner, length in layout(kind)}
    blanks: dict[int, bytearray] = {}

    def write(data: bytearray, content: Content | None) -> None:
        if content is None:
            if (offset := len(data) % 8) not in blanks:
                write(blank := bytearray(offset), {})
                blanks[offset] = blank[offset:]
            data += blanks[offset]
            return
        if not content.keys() <= fields.keys():
            missing = min(content.keys() - fields.keys())
            raise InputError(f"the installed version of {kind} has no field {missing}")
        for name, write_field in fields.items():
            write_field(data, content.get(name))

    return write


def _field(kind: str, length: int, layout: Layout) -> _Write:
    numbers = _as_numbers(kind, layout)
    if numbers:
        return _array(*numbers, length) if length else _numbers(*numbers)
    write_item = _string if kind == "string" else _message(kind, layout)
    if not length:
        return write_item

    def write(data: bytearray, items: list | None) -> None:
        if length == SEQUENCE:
            data += _PADDING[-len(data) % 4] + _COUNT(len(items or ()))
        elif items is not None and len(items) != length:
            raise InputError(f"the installed message takes {length} of {kind}, not {len(items)}")
        for item in items or [None] * length:
            write_item(data, item)

    return write


def _as_numbers(kind: str, layout: Layout) -> tuple[str, int] | None:
    """The code and the count of its numbers, if they have one type and it holds nothing else."""
    if kind == "string":
        return None
    if kind in CODES:
        return CODES[kind], 1
    codes, total = set(), 0
    for _, inner, length in layout(kind):
        if length or not (numbers := _as_numbers(inner, layout)):
            return None
        codes.add(numbers[0])
        total += numbers[1]
    return (codes.pop(), total) if len(codes) == 1 else None


def _numbers(code: str, count: int) -> _Write:
    size, pack = struct.calcsize(f"<{code}"), struct.Struct(f"<{count}{code}").pack
    zeros = bytes(size * count)

    def write(data: bytearray, value: Any) -> None:
        data += _PADDING[(_START - len(data)) % size]
        data += zeros if value is None else pack(value) if count == 1 else pack(*value)

    return write


def _array(code: str, count: int, length: int) -> _Write:
    dtype = np.dtype(f"<{code}")
    size, zeros = dtype.itemsize, np.zeros(max(length, 0) * count, dtype)

    def write(data: bytearray, values: Any) -> None:
        array = zeros if values is None else np.ascontiguousarray(values, dtype)
        if length == SEQUENCE:
            data += _PADDING[-len(data) % 4] + _COUNT(array.size // count)
        elif array.size != zeros.size:
            raise InputError(f"the installed message takes {zeros.size} numbers, not {array.size}")
        if array.size:
            data += _PADDING[(_START - len(data)) % size]
            data += array.data

    return write


def _string(data: bytearray, text: str | None) -> None:
    # A C string ends at its first zero, and DDS refuses one that goes on.
    encoded = text.encode(errors="replace").replace(b"\0", b"?") if text else b""
    data += _PADDING[-len(data) % 4] + _COUNT(len(encoded) + 1) + encoded + b"\0"
