"""Decoding a message's bytes with a function written for its layout.

rclpy takes longer to decode a crowd than the network takes to forecast it, and so does rosbags.
This reads each run of numbers at once, and steps over whatever is not wanted.
ROS 1 lays the same values out with no padding, so its bags are read here too.
"""

import itertools
import struct
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import Any, cast

from edge_pred.core.errors import InputError

SEQUENCE = -1
LONGEST_READ_ARRAY, LONGEST_UNROLLED = 16, 128
CODES = {"float64": "d", "float32": "f", "bool": "?", "byte": "B", "char": "B"}
CODES |= dict(zip(("int8", "int16", "int32", "int64"), "bhiq", strict=True))
CODES |= dict(zip(("uint8", "uint16", "uint32", "uint64"), "BHIQ", strict=True))
BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}

# For a type's name: each field's name, type, and length, which is 0 for a single value.
Layout = Callable[[str], Iterable[tuple[str, str, int]]]
# The dotted paths of the fields to decode. A list of messages has a pick of its own.
Pick = dict[str, "Pick"]
# A message's length may be rounded up to a multiple of four.
MAX_PADDING = 3


def is_message(kind: str) -> bool:
    return kind not in CODES and kind != "string"


def decoder(
    type_name: str,
    layout: Layout,
    pick: Pick | None = None,
    is_ros1: bool = False,
    is_exact: bool = False,
) -> Callable[[bytes], Any]:
    """Messages become named tuples, in which a fixed array is None unless it holds a few numbers.

    With a pick, they become plain tuples of just those fields. If `is_exact`, bytes that are left
    over are an error too, which tells a layout that was only assumed from the right one.
    """
    orders, start = ({b"": "<"}, 0) if is_ros1 else (BYTE_ORDERS, 4)
    readers = {
        mark: _Writer(layout, order, is_ros1).reader(type_name, pick)
        for mark, order in orders.items()
    }

    def decode(data: bytes) -> Any:
        if not (read := readers.get(data[: start // 2])):
            raise ValueError("the message is not plain CDR")
        message, length = read(data[start:])
        if (left := len(data) - start - length) < 0:
            raise ValueError("the message is cut short")
        if is_exact and left > MAX_PADDING:
            raise ValueError("the message is longer than its layout")
        return message

    return decode


def _record(names: list[str]) -> type:
    """A named tuple without the constructor in Python, which would be most of the work."""
    named = namedtuple("Message", names, rename=True)  # type: ignore[misc]
    getters = {name: vars(named)[name] for name in cast(Any, named)._fields}
    return type("Message", (tuple,), {"__slots__": (), **getters})


class _Writer:
    """Writes the reader, from names that it makes itself. Most methods return an expression."""

    def __init__(self, layout: Layout, order: str, is_ros1: bool) -> None:
        self._layout, self._order, self._is_ros1 = layout, order, is_ros1
        self._lines, self._indent = ["def read(data):", " at = 0"], " "
        self._scope: dict[str, Any] = {"unpack": struct.unpack_from}
        self._names = (f"v{number}" for number in itertools.count())
        # The numbers that are not read yet.
        self._codes, self._targets, self._alignment, self._length = "", list[str](), 1, 0

    def reader(self, type_name: str, pick: Pick | None) -> Callable[[bytes], tuple[Any, int]]:
        self._say(f"return {self._value(type_name, True, pick)}, at")
        exec("\n".join(self._lines), self._scope)
        return self._scope["read"]

    def _field(self, kind: str, length: int, wanted: bool, pick: Pick | None = None) -> str:
        if not length:
            return self._value(kind, wanted)
        if length != SEQUENCE:
            if pick is None:
                wanted &= kind in CODES and length <= LONGEST_READ_ARRAY
            if length <= LONGEST_UNROLLED and (kind in CODES or not wanted):
                values = [self._value(kind, wanted) for _ in range(length)]
                return f"({', '.join(values)},)" if wanted else "None"
        count = self._value("uint32", True) if length == SEQUENCE else str(length)
        items = next(self._names)
        if (kind in CODES or not wanted) and (even := self._even_size(kind)):
            # A mask's outline has hundreds of points, which are stepped over at once.
            size, numbers = even
            if not self._is_ros1:
                self._say(f"if {count}: at += -at % {size}")
            if wanted:
                self._say(
                    f"{items} = [*unpack('{self._order}%d{CODES[kind]}' % {count}, data, at)]"
                )
            self._say(f"at += {count} * {size * numbers}")
            return items if wanted else "None"
        self._say(f"{items} = []")
        self._say(f"for _ in range({count}):")
        self._indent += " "
        self._say(f"{items}.append({self._value(kind, wanted, pick)})")
        self._indent = self._indent[:-1]
        return items if wanted else "None"

    def _picked(self, kind: str, prefix: str, pick: Pick) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, inner, length in self._fields(kind):
            path = prefix + name
            if any(one.startswith(f"{path}.") for one in pick):
                found |= self._picked(inner, f"{path}.", pick)
            else:
                found[path] = self._field(inner, length, path in pick, pick.get(path))
        return found

    def _fields(self, kind: str) -> list[tuple[str, str, int]]:
        """In ROS 2, a message with no fields takes one byte."""
        return list(self._layout(kind)) or ([] if self._is_ros1 else [("empty", "uint8", 0)])

    def _even_size(self, kind: str) -> tuple[int, int] | None:
        """For a value that is just numbers of one type: their size, and how many there are."""
        fields = [one[1:] for one in self._layout(kind)] if is_message(kind) else [(kind, 0)]
        if len(set(fields)) != 1 or fields[0][0] not in CODES or fields[0][1]:
            return None
        return struct.calcsize("<" + CODES[fields[0][0]]), len(fields)

    def _value(self, kind: str, wanted: bool, pick: Pick | None = None) -> str:
        if kind in CODES:
            return self._number(CODES[kind], wanted)
        if kind == "string":
            length, name = self._value("uint32", True), next(self._names)
            if wanted:
                # ROS 2 ends text with a zero.
                end = f"at + {length}" + ("" if self._is_ros1 else " - 1")
                self._say(f"{name} = data[at : {end}].decode() if {length} else ''")
            self._say(f"at += {length}")
            return name if wanted else "None"
        if "/" not in kind:
            raise InputError(f"fields of the type {kind} cannot be decoded")
        if pick is not None:
            found = self._picked(kind, "", pick)
            return f"({''.join(found[path] + ', ' for path in pick)})"
        fields = self._fields(kind)
        values = [self._field(inner, length, wanted) for _, inner, length in fields]
        if not wanted:
            return "None"
        record = self._constant(_record([field[0] for field in fields]))
        return f"{record}(({''.join(value + ', ' for value in values)}))"

    def _number(self, code: str, wanted: bool) -> str:
        size = struct.calcsize("<" + code)
        alignment = 1 if self._is_ros1 else size
        # Padding is known beforehand only up to the alignment of a run's first number.
        if alignment > self._alignment:
            self._read_numbers()
            self._alignment = alignment
        padding = -self._length % alignment
        self._codes += "x" * padding + (code if wanted else "x" * size)
        self._length += padding + size
        if not wanted:
            return "None"
        self._targets.append(next(self._names))
        return self._targets[-1]

    def _read_numbers(self) -> None:
        if self._length:
            unpack = self._constant(struct.Struct(self._order + self._codes).unpack_from)
            lines = [f"at += -at % {self._alignment}"] if self._alignment > 1 else []
            lines += [f"[{', '.join(self._targets)}] = {unpack}(data, at)", f"at += {self._length}"]
            self._lines += [self._indent + line for line in lines]
        self._codes, self._targets, self._alignment, self._length = "", [], 1, 0

    def _constant(self, value: Any) -> str:
        self._scope[name := next(self._names)] = value
        return name

    def _say(self, line: str) -> None:
        self._read_numbers()
        self._lines.append(self._indent + line)
