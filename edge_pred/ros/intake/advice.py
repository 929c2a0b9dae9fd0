"""What to tell a user whose message type is not described, or is described wrongly."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.ros.intake.cdr import is_message
from edge_pred.ros.intake.paths import Field
from edge_pred.ros.intake.roles import ITEMS, ROLES

LISTED_FIELDS = 60
# Messages that are listed as one value.
WHOLE = re.compile(r"(geometry|builtin|std|sensor|unique_identifier|uuid)_\w+/")
# How trackers tend to end the path of each role, the likeliest first.
USUAL_NAMES = {
    "id": (
        r"(track|tracking|instance)_?ids?",
        r"(?<!\w)ids?",
        "(object|person)_?ids?|uuids?|^name",
    ),
    "position": (
        "positions?|poses?|pos|pose_with_covariance",
        "cent(er|re|roid)|point|location|xyz?",
    ),
    "label": ("labels?|class_name", "class|class_id|classification|category|kind|_type"),
    "score": ("scores?|conf|confidence|probability|reliability",),
    "velocity": ("vel|velocity|velocities|twist|twist_with_covariance",),
    "size": ("size|dimensions|extent",),
}
# Or how they name the first of two numbers.
USUAL_X = {
    "position": r"(.*\.)?(p|c|pos|position|center|centre)?_?x",
    "velocity": r"(.*\.)?(v|vel|velocity)_?x",
}


class Wording(NamedTuple):
    """How the user names a topic, and gives fields."""

    topic: str
    fields: str
    before: str
    between: str
    after: str = ""

    def spelled(self, fields: Mapping[str, str]) -> str:
        pairs = (f"{role}={path}" for role, path in fields.items())
        return self.before + self.between.join(pairs) + self.after


OPTIONS = Wording("--topic", "--field", "--field ", " --field ")
PARAMETERS = Wording("the parameter tracker_topic", "the parameter fields", 'fields:="', " ", '"')


def advice(message: Field, fields: Mapping[str, str], role: str, wording: Wording | None) -> str:
    """The message's fields, those that can have the role that is at fault, and what to try.

    With no wording, no description is suggested.
    """
    lists = _lists(message)
    items = fields[ITEMS] if fields.get(ITEMS) in lists else _likeliest(lists)
    text = f"Its fields are {_listed(dict(_values(message, into_lists=False)))}."
    if not items:
        return text
    inside = dict(_values(lists[items]))
    if inside and lists[items].is_record:
        text += f" Each of {items} has {_listed(inside)}."
    if able := [path for path, one in inside.items() if role in ROLES and _can_be(role, one)]:
        text += f" For {role}, these would do: {', '.join(able)}."
    if not wording:
        return text
    places = [path for path, one in inside.items() if _can_be("position", one)]
    guess = {ITEMS: items} | _guess(lists[items])
    guess.setdefault("position", places[0] if places else "PATH")
    return f"{text} Try {wording.spelled(guess)}"


def may_be_tracks(message: Field) -> bool:
    return any(
        "position" in _guess(item) or any(_can_be("position", one) for _, one in _values(item))
        for item in _lists(message).values()
    )


def _values(field: Field, prefix: str = "", into_lists: bool = True) -> Iterator[tuple[str, Field]]:
    for name, child in field.children().items():
        is_own = is_message(child.kind) and not WHOLE.match(child.kind)
        if is_own and not child.length:
            yield from _values(child, f"{prefix}{name}.", into_lists)
        elif is_own and into_lists:
            yield from _values(child.entry("0"), f"{prefix}{name}.0.")
        else:
            yield prefix + name, child


def _lists(message: Field) -> dict[str, Field]:
    """An entry of each list of messages."""
    found = _values(message, into_lists=False)
    return {path: one.each_entry("") for path, one in found if one.length and is_message(one.kind)}


def _likeliest(lists: Mapping[str, Field]) -> str:
    guesses = {path: _guess(item) for path, item in lists.items()}
    return max(
        lists, key=lambda path: ("position" in guesses[path], len(guesses[path])), default=""
    )


def _guess(item: Field) -> dict[str, str]:
    values, guess = dict(_values(item)), {}
    *_, message = item.ancestry()
    beside = {name: one.entry("") for name, one in message.children().items() if one.length}
    for role, endings in USUAL_NAMES.items():
        able = [path for path, one in (beside | values).items() if _can_be(role, one)]
        able.sort(key=lambda path: (path not in values, path.count(".")))
        named = [path for one in endings for path in able if re.search(f"({one})$", path.lower())]
        named += [
            ",".join(filter(values.__contains__, (path[:-1] + axis for axis in "xyz")))
            for path, one in values.items()
            if re.fullmatch(USUAL_X.get(role, ""), path)
            and one.holds("float")
            and f"{path[:-1]}y" in values
        ]
        if named:
            guess[role] = named[0]
    return guess


def _can_be(role: str, field: Field) -> bool:
    with suppress(InputError):
        return bool(ROLES[role]([field]))
    return False


def _listed(values: Mapping[str, Field]) -> str:
    shown = [f"{path} ({one.type_text})" for path, one in islice(values.items(), LISTED_FIELDS)]
    more = f", and {len(values) - len(shown)} more" if len(values) > len(shown) else ""
    return (", ".join(shown) or "none") + more
