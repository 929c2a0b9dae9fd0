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
# How trackers tend to end the path of each role.
USUAL_NAMES = {
    "id": r"(?<!class_)(?<!label_)(?<!frame_)(?<!type_)(?<![a-z])(uu|u)?ids?|^name",
    "position": r"pos(e|ition)?s?|cent(er|re|roid)|point|location|xyz?|pose_with_covariance",
    "label": r"label|class|class_name|class_id|classification|category|type|kind",
    "score": r"score|confidence|probability|reliability",
    "velocity": r"vel|velocity|velocities|twist|twist_with_covariance",
    "size": r"size|dimensions|extent",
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


def advice(message: Field, fields: Mapping[str, str], role: str, wording: Wording) -> str:
    """The message's fields, those that can have the role that is at fault, and what to try."""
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
    guess = _guess(lists[items])
    return f"{text} Try {wording.spelled({ITEMS: items} | guess | _position(guess))}"


def may_be_tracks(message: Field) -> bool:
    return any("position" in _guess(item) for item in _lists(message).values())


def _position(guess: Mapping[str, str]) -> dict[str, str]:
    return {"position": guess.get("position", "PATH")}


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
    for role, names in USUAL_NAMES.items():
        able = [path for path, one in values.items() if _can_be(role, one)]
        if named := [path for path in able if re.search(f"({names})$", path, re.IGNORECASE)]:
            guess[role] = min(named, key=lambda path: path.count("."))
    if "position" not in guess and _can_be("position", item):
        guess["position"] = "."
    return guess


def _can_be(role: str, field: Field) -> bool:
    with suppress(InputError):
        return bool(ROLES[role]([field]))
    return False


def _listed(values: Mapping[str, Field]) -> str:
    shown = [f"{path} ({one.type_text})" for path, one in islice(values.items(), LISTED_FIELDS)]
    more = f", and {len(values) - len(shown)} more" if len(values) > len(shown) else ""
    return (", ".join(shown) or "none") + more
