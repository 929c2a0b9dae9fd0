"""YAML that people edit by hand, as plain values that keep their lines."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from edge_pred.core.errors import InputError

# Aliases can make a small file stand for any number of values.
MAX_VALUES = 100_000
# YAML takes a word processor's quotes for part of the text.
QUOTES = "\"'\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"

Describe = Callable[[tuple], tuple[str, list[str]]]


def decoded(content: bytes) -> str:
    import ftfy  # late, since `import edge_pred` should not wait for it

    return ftfy.guess_bytes(content)[0]


def tidied(text: str) -> str:
    """Without a word processor's quotes and minus signs."""
    return text.strip().strip(f" {QUOTES}").replace("\u2212", "-")


def plain_yaml(content: bytes, describe: Describe) -> tuple[Any, dict[tuple, int]]:
    """A mapping's dicts, lists and text, or else None; and the line of each value, by its place.

    Names are put in lower case. `describe` names a place, as for `explain`.
    """
    text = decoded(content)
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r"[^#\"']*[\t\xa0]", line):
            raise InputError(f"line {number}: has a tab or a no-break space. Use plain spaces.")
    # Nodes keep their lines and their spelling, and nothing is ever constructed from a tag.
    root = yaml.compose(text, yaml.SafeLoader)
    lines: dict[tuple, int] = {(): 1}
    return _plain(root, (), lines, describe) if isinstance(root, yaml.MappingNode) else None, lines


def _plain(node: yaml.Node, place: tuple, lines: dict[tuple, int], describe: Describe) -> Any:
    """Dicts, lists and text. `lines` gains the line of each value, by its place."""
    line = lines.setdefault(place, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES:
        raise InputError(f"line {line}: the limit is {MAX_VALUES:,} values")
    if isinstance(node, yaml.SequenceNode):
        items = [item for item in node.value if not item.tag.endswith(":null")]
        return [
            _plain(item, (*place, number), lines, describe) for number, item in enumerate(items)
        ]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else tidied(node.value)
    given = {}
    for key, value in node.value:
        name = key.value.strip(QUOTES).lower() if isinstance(key, yaml.ScalarNode) else "?"
        line = lines[(*place, name)] = key.start_mark.line + 1
        if name in given or name.isdecimal():
            cause = "is given twice" if name in given else "follows a decimal comma; write a point"
            raise InputError(f"line {line}: {describe((*place, name))[0]} {cause}")
        given[name] = _plain(value, (*place, name), lines, describe)
    return given


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
