"""What a field can mean, and the kinds of value that can mean it.

Each function takes the fields that one role names, and gives the expression of its value.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from edge_pred.core.errors import InputError
from edge_pred.core.settings import MAX_STAMP_S
from edge_pred.ros.intake.cdr import SEQUENCE, is_message
from edge_pred.ros.intake.paths import NUMBERS, Field

BYTES = ("uint8", "byte", "char")
WHOLE = ("int", "uint", *BYTES)
# The fields by which a larger message, such as a PoseWithCovariance, holds the value.
TO_POSITION = ("pose", "position", "point", "center", "transform", "translation")
TO_VELOCITY = ("twist", "linear", "vector", "velocity")
TO_SIZE = ("size", "dimensions")
TO_ROTATION = ("pose", "center", "orientation", "transform", "rotation", "quaternion")
XYZ, SIDES = ("x", "y", "z"), ("length", "width", "height")


def _only(fields: Sequence[Field], *ways_in: str) -> Field:
    """It looks inside wrappers, such as a UUID or a std_msgs/String."""
    field, *others = fields
    if others:
        raise InputError("names several fields, where one is needed")
    while inside := field.children():
        names = [*inside] if len(inside) == 1 else [name for name in ways_in if name in inside]
        if not names:
            break
        field = inside[names[0]]
    return field


def innermost_position(field: Field) -> Field:
    return _only([field], *TO_POSITION)


def _wrong(field: Field, wanted: str) -> InputError:
    return InputError(f"is of the type {field.type_text}, but must be {wanted}")


def _value(field: Field, form: str, default: str) -> str:
    value = form.format(field.read())
    return f"({default} if {field.read()} is None else {value})" if field.may_lack else value


def _id(fields: Sequence[Field]) -> str:
    if fields[1:]:
        return " + '/' + ".join(_id([one]) for one in fields)
    if (field := _only(fields)).length and field.kind in BYTES:
        return _value(field, "(bytes({0}).hex() if any({0}) else '')", "''")
    if not field.holds("string", *WHOLE):
        raise _wrong(field, "text, a whole number or a UUID")
    return _value(field, "{}" if field.holds("string") else "str({})", "''")


def _label(fields: Sequence[Field]) -> str:
    if not (field := _only(fields)).holds("string", "bool", *WHOLE):
        raise _wrong(field, "text or a whole number")
    return _value(field, "{}" if field.holds("string") else "str({})", "''")


def _plain(wanted: str, default: str, *kinds: str) -> Callable[[Sequence[Field]], str]:
    def expression(fields: Sequence[Field]) -> str:
        if not (field := _only(fields)).holds(*kinds):
            raise _wrong(field, wanted)
        return _value(field, "{}", default)

    return expression


def _vector(
    wanted: str, default: str, ways_in: Sequence[str], *spellings: Sequence[str]
) -> Callable[[Sequence[Field]], str]:
    """Its expression is three values, with no brackets round them."""

    def expression(fields: Sequence[Field]) -> str:
        field, parts = fields[0], [_only([one]) for one in fields]
        if len(fields) == 1:
            field = _only(fields, *ways_in)
            inside = {} if {*field.children()} == {*"xyzw"} else field.children()
            axes = next((names for names in spellings if {*names[:2]} <= {*inside}), ())
            parts = [inside[name] for name in axes if name in inside]
            if field.kind in ("float32", "float64") and field.length == SEQUENCE:
                return f"*three({field.read()}, {default})"
            if field.length in (2, 3):
                parts = [field.entry(str(number)) for number in range(field.length)]
        if len(parts) not in (2, 3) or not all(one.holds("float") for one in parts):
            raise _wrong(fields[0], f"{wanted}, or two or three floats")
        return ", ".join([*(_value(one, "{}", default) for one in parts), "0.0"][:3])

    return expression


def _orientation(fields: Sequence[Field]) -> str:
    if (field := _only(fields, *TO_ROTATION, "theta")).holds("float"):
        return f"*turned({_value(field, '{}', 'nan')})"
    parts = [one for name in "xyzw" if (one := field.children().get(name)) and one.holds("float")]
    if len(parts) < 4:
        raise _wrong(field, "a Quaternion, a Pose or a yaw in radians")
    return ", ".join(_value(one, "{}", "nan") for one in parts)


def _stamp(fields: Sequence[Field]) -> str:
    if (field := _only(fields, "stamp")).holds("float64", "int64", "uint64"):
        return _value(field, "in_seconds({})", "0.0")
    parts = [field.children().get(name) for name in ("sec", "nanosec")]
    values = [_value(one, "{}", "0") for one in parts if one and one.holds(*WHOLE)]
    if len(values) < 2:
        raise _wrong(field, "a Time, a Header or a 64-bit number")
    return "({} + {} * 1e-9)".format(*values)


def _frame(fields: Sequence[Field]) -> str:
    if not (field := _only(fields, "frame_id")).holds("string"):
        raise _wrong(field, "text or a Header")
    return _value(field, "{}", "''")


ROLES: dict[str, Callable[[Sequence[Field]], str]] = {
    "id": _id,
    # The origin is what trackers give for no position, and is dropped as that.
    "position": _vector("a Point, a Vector3, a Pose", "0.0", TO_POSITION, XYZ),
    "label": _label,
    "score": _plain("a number", "0.0", *NUMBERS),
    "velocity": _vector("a Vector3, a Twist", "nan", TO_VELOCITY, XYZ),
    "size": _vector("a Vector3", "nan", TO_SIZE, SIDES, XYZ),
    "orientation": _orientation,
    "seen": _plain("a bool", "True", "bool"),
    "hidden": _plain("a bool", "False", "bool"),
    "stamp": _stamp,
    "frame": _frame,
}
# These two name no field of an item: the list of the items, and a frame by its own name.
ITEMS, IN_FRAME = "items", "in_frame"


def parse_fields(texts: Iterable[str], option: str) -> dict[str, str]:
    """Paths by role. One text may hold several `ROLE=PATH`, between spaces or commas."""
    fields: dict[str, str] = {}
    roles = (ITEMS, *ROLES, IN_FRAME)
    for text in texts:
        if (text := text.strip()).startswith("[") and text.endswith("]"):
            text = text[1:-1]  # A launch argument gives a list as text.
        tidy = re.sub(r"\s*=\s*(?!\s*\w+\s*=)", "=", re.sub("['\"]", "", text)).strip(" ,\n")
        for pair in filter(None, re.split(r"[\s,]+(?=\w+=)", tidy)):
            role, equals, path = pair.partition("=")
            if not equals or role not in roles:
                raise InputError(
                    f"{option} takes ROLE=PATH, as in id=track_id, and not {pair!r}. "
                    f"The roles are {', '.join(roles)}"
                )
            if fields.setdefault(role, path.strip()) != path.strip():
                raise InputError(f"{option} gives {role} two paths: {fields[role]} and {path}")
    return fields


def as_it_is(field: Field) -> str:
    """For a quirk: a value, a flat message as a tuple, or a list of either."""
    if field.is_record:
        return f"({', '.join(one.read() for one in field.children().values())},)"
    if is_message(field.kind):
        as_it_is(field.each_entry(""))
    return field.read()


def _three(values: Sequence[float] | None, default: float) -> Sequence[float]:
    if not values:
        return default, default, default
    if len(values) not in (2, 3):
        raise ValueError(
            f"a list holds {len(values)} numbers, and not two or three. Name x and y, as in "
            "position=state[0],state[1]"
        )
    return (*values, 0.0)[:3]


def _beside(values: Sequence[Any] | None, row: int, items: int, absent: Any) -> Any:
    if values and len(values) != items:
        raise ValueError(f"a list has {len(values)} entries, beside {items} items")
    return values[row] if values else absent


def _in_seconds(stamp: float) -> float:
    """Unix time shows its unit by its size."""
    return next(
        (stamp / per_s for per_s in (1, 1e3, 1e6) if stamp < MAX_STAMP_S * per_s), stamp / 1e9
    )


def _turned(yaw_rad: float) -> tuple[float, ...]:
    half_rad = yaw_rad / 2 if math.isfinite(yaw_rad) else math.nan
    return 0.0, 0.0, math.sin(half_rad), math.cos(half_rad)


# The names that expressions use.
SCOPE: dict[str, Any] = {"three": _three, "beside": _beside, "in_seconds": _in_seconds}
SCOPE |= {"turned": _turned, "nan": math.nan, "NO_ROW": defaultdict(lambda: None)}
