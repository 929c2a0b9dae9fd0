"""Checking what users set with pydantic, and putting its errors in their terms."""

import difflib
import re
import reprlib
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any, TypeVar

import pydantic

from edge_pred.core.errors import InputError

T = TypeVar("T")
# Strict, so that True is no integer and "1" is no number. An integer still serves as a float.
STRICT = pydantic.ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


def validated(plain: type[T]) -> type[T]:
    """A frozen dataclass that checks its annotations, also in `replace`, and raises InputError."""
    checked: Any = pydantic.dataclasses.dataclass(plain, config=STRICT, frozen=True)
    initialise = checked.__init__

    def initialise_or_explain(self: Any, /, *args: Any, **kwargs: Any) -> None:
        try:
            initialise(self, *args, **kwargs)
        except pydantic.ValidationError as error:
            names = [field.name for field in fields(self)]
            # An argument given by position is reported by its number.
            by_number = dict[object, str](enumerate(names))
            _, cause = explain(error, lambda place: (by_number.get(place[0], str(place[0])), names))
            raise InputError(cause) from None

    checked.__init__ = initialise_or_explain
    return checked


def between(low: float, high: float) -> Any:
    return pydantic.Field(ge=low, le=high)


def one_of(known: Collection) -> Any:
    """Unlike `Literal`, this leaves the type's check in force, and suggests a spelling."""

    def check(value: T) -> T:
        if value not in known:
            raise ValueError(f"is {value!r}, which is unknown. {_choices(value, known)}")
        return value

    return pydantic.AfterValidator(check)


def explain(
    error: pydantic.ValidationError, describe: Callable[[tuple], tuple[str, Collection[str]]]
) -> tuple[tuple, str]:
    """The first fault's place and message. `describe` names a place, and its allowed fields."""
    # A misspelt field is missing too, but its spelling is the cause.
    fault = min(error.errors(), key=lambda one: one["type"] == "missing")
    place, kind = fault["loc"], fault["type"]
    name, allowed = describe(place) if place else ("", [])
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        cause = f"is an unknown name. {_choices(place[-1], allowed)}"
    elif kind == "missing":
        cause = "is missing"
    elif kind == "value_error":
        cause = str(fault["ctx"]["error"])
    else:
        # As in "Input should be a valid number, unable to parse string as a number".
        rule = re.sub(r"^\w+ should |(,| after validation| or instance of).*", "", fault["msg"])
        cause = f"must {rule}, not {reprlib.repr(fault['input'])}"
    return place, f"{name} {cause}".strip()


def _choices(given: object, known: Collection) -> str:
    names = [str(one) for one in known]
    close = difflib.get_close_matches(str(given).lower(), names, n=1)
    listed = f"Choose from {', '.join(names)}."
    return f"Did you mean {close[0]}? {listed}" if close else listed
