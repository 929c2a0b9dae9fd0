"""Following a path such as `results[0].pose` through a message's layout.

A path becomes a Python expression over the tuples that `cdr.decoder` makes. Those expressions hold
only numbers and names of our own, so nothing from a message's definition is ever run.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from edge_pred.core.errors import InputError
from edge_pred.ros.intake.cdr import SEQUENCE, Layout, Pick, is_message

STEP = re.compile(r"\[[^\]]*\]|[^.\[\]]+")
GREATEST = "max:"
NUMBERS = ("float", "int", "uint")


class NoFieldError(InputError):
    """A path names nothing, as opposed to something of the wrong kind."""


class Program:
    """What the paths that were read so far need: of the decoder, and before their expressions."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.pick: Pick = {}
        self.once: list[str] = []
        self.each: list[str] = []  # for every item
        self._names: dict[str, str] = {}

    def named(self, expression: str, per_item: bool) -> str:
        if expression not in self._names:
            self._names[expression] = name = f"entry{len(self._names)}"
            (self.each if per_item else self.once).append(f"{name} = {expression}")
        return self._names[expression]


@dataclass(frozen=True)
class Field:
    program: Program
    kind: str
    row: str  # the expression of the tuple that holds it, or of itself if it is a list's number
    pick: Pick  # what that tuple holds
    key: str = ""  # its path within that tuple
    length: int = 0  # as in `Layout`
    per_item: bool = False
    may_lack: bool = False  # it is None if a list on its way is too short
    parent: "Field | None" = None

    @property
    def is_record(self) -> bool:
        return not self.length and is_message(self.kind)

    @property
    def type_text(self) -> str:
        brackets = {0: "", SEQUENCE: "[]"}.get(self.length, f"[{self.length}]")
        return self.kind.rpartition("/")[2] + brackets

    def holds(self, *kinds: str) -> bool:
        """Whether it is one value, of a built-in type whose name starts so."""
        return not (self.length or is_message(self.kind)) and self.kind.startswith(kinds)

    def children(self) -> dict[str, "Field"]:
        prefix = f"{self.key}." if self.key else ""
        return {
            name: replace(self, kind=kind, length=length, key=prefix + name, parent=self)
            for name, kind, length in (self.program.layout(self.kind) if self.is_record else ())
        }

    def ancestry(self) -> Iterator["Field"]:
        """Itself first."""
        yield self
        if self.parent:
            yield from self.parent.ancestry()

    def read(self) -> str:
        """Its expression. From now on it is decoded."""
        if not self.key:
            return self.row
        self.pick.setdefault(self.key, {})
        return f"{self.row}[{list(self.pick).index(self.key)}]"

    def follow(self, path: str) -> "Field":
        field = self
        for step in STEP.findall(path):
            is_index = step[0] == "[" or step.lstrip("-").isdecimal()
            if field.length:
                field = field.entry(step.strip("[]") if is_index else "")
                if is_index:
                    continue
            if not (child := field.children().get(step)):
                raise NoFieldError("names no field")
            field = child
        return field

    def entry(self, choice: str) -> "Field":
        """Of a list: by number, by `max:` and a path, or else the one in the item's own place."""
        inner = replace(self.each_entry(""), per_item=self.per_item, may_lack=True)
        values, absent = self.read(), "NO_ROW" if is_message(self.kind) else "None"
        if re.fullmatch(r"-?\d+", choice):
            number = int(choice)
            needed = number + 1 if number >= 0 else -number
            if 0 < self.length < needed:
                raise InputError(f"goes past the end of a {self.type_text}")
            if self.length > 0 and not self.may_lack:
                return replace(inner, row=f"{values}[{number}]", may_lack=False)
            chosen = f"{values}[{number}] if len({values} or ()) >= {needed} else {absent}"
        elif choice.startswith(GREATEST):
            if not (key := inner.follow(choice.removeprefix(GREATEST))).holds(*NUMBERS):
                raise InputError(f"compares a {key.type_text}, which is no number")
            key = replace(key, row="its")
            if key.pick is not inner.pick:
                raise InputError("compares what is in another list")
            best = f"{values}[0] if len({values}) == 1 else max({values}, key=lambda its: "
            chosen = f"({best}{key.read()})) if {values} else {absent}"
        elif choice or self.per_item:
            raise InputError(f"leads into a list. Name an entry, as in [0] or [{GREATEST}score]")
        else:
            chosen = f"beside({values}, row, len(items), {absent})"
            inner = replace(inner, per_item=True)
        return replace(inner, row=self.program.named(chosen, inner.per_item))

    def each_entry(self, name: str) -> "Field":
        """Of a list, for a loop whose variable has this name."""
        self.read()
        return Field(self.program, self.kind, name, self.pick[self.key], per_item=True, parent=self)
