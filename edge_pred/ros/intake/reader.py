"""From the bytes of a tracker's message to its detections, by a description of its type."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from edge_pred.core.errors import InputError
from edge_pred.ros.intake import cdr
from edge_pred.ros.intake.adapters import NOTHING_MORE, Detections, as_detection
from edge_pred.ros.intake.advice import OPTIONS, Wording, advice
from edge_pred.ros.intake.paths import Field, NoFieldError, Program
from edge_pred.ros.intake.roles import IN_FRAME, ITEMS, ROLES, SCOPE, as_it_is, innermost_position
from edge_pred.ros.intake.trackers import TRACKERS, described

# One value for a whole message would put everyone at one place, or under one id.
OWN_ROLES = ("id", "position", "velocity")
BOX_ROLES = {"velocity": "nan, " * 3, "size": "nan, " * 3, "orientation": "nan, " * 4}
# Where a message with no header may keep what one would hold.
HEADER_NAMES = {"stamp": ("stamp", "timestamp"), "frame": ("frame_id",)}
FUNCTION = """def read(message, believes_seen):
    {once}
    found, stamp_s, newest_s, items = [], {stamp}, 0.0, {items}
    for {loop}:
        {each}
        if not stamp_s: newest_s = max(newest_s, {own_stamp})
        found.append({row})
    return stamp_s or newest_s, found
"""


def top_of(type_name: str, layout: cdr.Layout) -> Field:
    program = Program(layout)
    return Field(program, type_name, "message", program.pick)


class Plan:
    """A description, fitted to one version of a type. If it does not fit, the error says why."""

    def __init__(
        self,
        topic: str,
        type_name: str,
        layout: cdr.Layout,
        fields: Mapping[str, str],
        wording: Wording = OPTIONS,
    ) -> None:
        self.description = described(type_name, fields)
        self.message, self._fields = top_of(type_name, layout), self.description.fields
        self._role = ""  # the one that an error would be about
        try:
            if not (fields or type_name in TRACKERS):
                raise InputError(f"it is not built in, so {wording.fields} must describe it")
            self.source = self._written()
        except InputError as error:
            path = self._fields.get(self._role)
            cause = f"{self._role}={path} {error}" if path else str(error)
            # A whole new description would lose the quirks of the built-in one that is amended.
            amends = bool(fields) and ITEMS not in fields and type_name in TRACKERS
            top = top_of(type_name, layout)
            more = advice(top, self._fields, self._role, None if amends else wording)
            raise InputError(f"{topic} has the type {type_name}, and {cause}. {more}") from None

    def _written(self) -> str:
        items = self._items()
        named = {role: self._named(role) for role in ROLES}
        values = {role: self._value(role, found) for role, found in named.items() if found}
        self._role = "position"
        if "position" not in values:
            raise InputError("no position is named")
        stamps, frames = (self._sources(role, named) for role in ("stamp", "frame"))
        self.has_stamps = bool(stamps)
        # Zero means that it was not set. The whole message's stamp wins, but an item's own frame.
        whole = [self._value("stamp", [one]) for one in stamps if not one.per_item]
        own = [self._value("stamp", [one]) for one in stamps if one.per_item]
        self.has_own_stamps, self.has_seen = bool(own), "seen" in values
        program = self.message.program
        row = self._row(values, self._frame(frames))
        has_row = any("beside(" in line for line in program.each)
        return FUNCTION.format(
            once="; ".join(program.once),
            stamp=" or ".join(whole) or "0.0",
            items=items,
            loop="row, item in enumerate(items)" if has_row else "item in items",
            each="; ".join(program.each),
            own_stamp=" or ".join(own) or "0.0",
            row=row,
        )

    def _items(self) -> str:
        self._role = ITEMS
        if not (path := self._fields.get(ITEMS)):
            raise InputError("no items are named")
        items = self.message.follow(path.removesuffix("[]").lstrip("/"))
        if items is self.message:
            self._item = Field(items.program, items.kind, "item", items.pick, per_item=True)
            return "[message]"
        if not items.length or items.per_item:
            raise InputError(f"is of the type {items.type_text}, but must be one list")
        self._item = items.each_entry("item")
        return f"{items.read()} or ()"

    def _named(self, role: str) -> list[Field]:
        """Empty if the role is not given, or if this version may lack it and does."""
        self._role = role
        for paths in self._fields.get(role, "").split("|"):
            with suppress(NoFieldError):
                found = [self._found(path.strip()) for path in paths.split(",")] if paths else []
                # A list at the top has an entry for each item.
                return [one.entry("") if one.length and not one.per_item else one for one in found]
        raise NoFieldError("names no field")

    def _found(self, path: str) -> Field:
        """A path starts in an item, or else at the message's top."""
        starts = [self.message] if path.startswith("/") else [self._item, self.message]
        *others, last = starts[::-1] if self._role == "stamp" else starts
        for start in others:
            with suppress(NoFieldError):
                return start.follow(path)
        return last.follow(path.lstrip("/"))

    def _value(self, role: str, found: list[Field]) -> str:
        self._role = role
        if role in OWN_ROLES and not all(one.per_item for one in found):
            raise InputError("is one value for the whole message, and not each item's own")
        return ROLES[role](found)

    def _sources(self, role: str, named: Mapping[str, list[Field]]) -> list[Field]:
        """The one that is named, and else the headers round the position, from the inside out."""
        if role in self._fields and (role == "stamp" or not named[role]):
            return named[role]
        position, found = innermost_position(named["position"][0]), list(named[role])
        for owner in position.ancestry():
            for name, child in owner.children().items():
                if child.kind.endswith("/Header") or name in HEADER_NAMES[role]:
                    with suppress(InputError):
                        ROLES[role]([child])
                        found.append(child)
        return found

    def _frame(self, sources: Iterable[Field]) -> str:
        if name := self._fields.get(IN_FRAME):
            return repr(name)
        if frames := [self._value("frame", [one]) for one in sources]:
            return " or ".join(frames)
        self._role = ""
        raise InputError(f"it states no frame. Add frame=PATH, or {IN_FRAME}=NAME with the frame")

    def _row(self, values: Mapping[str, str], frame: str) -> str:
        guesses = [f"(believes_seen and not {values['seen']})"] if "seen" in values else []
        guesses += [values["hidden"]] if "hidden" in values else []
        more = ", ".join(values.get(role, absent[:-2]) for role, absent in BOX_ROLES.items())
        parts = [values.get("id", "''"), values.get("label", "''"), values.get("score", "1.0")]
        parts += [frame, f"({values['position']},)", " or ".join(guesses) or "False"]
        parts += [f"({more},)" if values.keys() & BOX_ROLES else "NOTHING_MORE"]
        self._role = ""
        for path in self.description.extras:
            try:
                parts.append(as_it_is(self._item.follow(path)))
            except NoFieldError:
                raise InputError(f"this version of it has no field {path}") from None
        row = f"({', '.join(parts)})"
        return row if self.description.quirk else f"as_detection({row})"


class Reader:
    """One for each publisher, since it learns two things of it."""

    def __init__(self, plan: Plan, is_ros1: bool = False, is_exact: bool = False) -> None:
        program, scope = plan.message.program, dict(SCOPE)
        scope |= {"as_detection": as_detection, "NOTHING_MORE": NOTHING_MORE}
        exec(plan.source, scope)
        self._read: Callable[[tuple, bool], tuple[float, list[Any]]] = scope["read"]
        self._decode = cdr.decoder(
            plan.message.kind, program.layout, program.pick, is_ros1, is_exact
        )
        self._plan, self._quirk = plan, plan.description.quirk
        # Some publishers never set their flag for being seen, which must not hide everyone.
        self._believes_seen = not plan.has_seen
        self._lag_s = 0.0

    def __call__(self, data: bytes, arrived_s: float) -> Detections:
        message, plan = self._decode(data), self._plan
        stamp_s, rows = self._read(message, True)
        if not self._believes_seen:
            self._believes_seen = not all(row[5] for row in rows)
            stamp_s, rows = self._read(message, self._believes_seen)
        if stamp_s:
            self._lag_s = arrived_s - stamp_s
        elif not plan.has_stamps or (plan.has_own_stamps and not rows):
            # Where only items have stamps, a message with nobody in it is as late as the last.
            stamp_s = arrived_s - self._lag_s
        return Detections(stamp_s, self._quirk(rows) if self._quirk else rows)
