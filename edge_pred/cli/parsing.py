"""No option's value is dropped silently: not for a later one, and not for having no effect."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand

from edge_pred.core.errors import InputError

_given: dict[str, str] = {}  # the running command's options as spelled in its help, by name


class Verb(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, found = self.make_parser(ctx).parse_args(list(args))
        options = Counter(one for one in found if one.param_type_name == "option")
        _given.clear()
        for option, times in options.items():
            spellings = "/".join([*option.opts, *option.secondary_opts])
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not (option.multiple or is_switch):
                raise InputError(f"{spellings} is given {times} times, but takes one value")
            _given[str(option.name)] = option.opts[0]
        return super().parse_args(ctx, args)


def idle(names: Iterable[str], circumstance: str) -> str:
    """What to say, if the user gave any of these parameters. A default does not count."""
    flags = [_given[name] for name in names if name in _given]
    have = "have" if flags[1:] else "has"
    return f"{' and '.join(flags)} {have} no effect {circumstance}" if flags else ""


def refuse_idle(names: Iterable[str], circumstance: str) -> None:
    if cause := idle(names, circumstance):
        raise InputError(cause)
