"""The layouts of a bag's messages: stored in it, installed on this machine, or as published."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat, Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from edge_pred.core.errors import InputError
from edge_pred.ros.intake.cdr import SEQUENCE, Layout
from edge_pred.ros.intake.layouts import LAYOUTS, OTHER_VERSIONS

EMPTY_FIELD = "structure_needs_at_least_one_member"
IDL_NAMES = {"octet": "byte"}


@cache
def known_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(_parsed(LAYOUTS))
    return store


def layouts_of(kind: str, stored: MessageDefinition) -> list[Layout]:
    """Those that the messages may have, the likeliest first."""
    if stored.format != MessageDefinitionFormat.NONE and stored.data.strip():
        return [layout_from(stored_types(kind, stored))]
    published = [
        layout_from({}),
        *(layout_from(_parsed(one)) for one in OTHER_VERSIONS.get(kind, ())),
    ]
    installed = [layout_from({}, is_installed=True)] if _installed(kind) else []
    return installed + published if kind in known_types().fielddefs else installed or published


@cache
def stored_types(kind: str, stored: MessageDefinition) -> dict[str, Any]:
    """One type at a time, since other topics' layouts may be beyond the parser."""
    return _parsed({kind: stored.data}, is_idl=stored.format != MessageDefinitionFormat.MSG)


def _parsed(texts: Mapping[str, str], is_idl: bool = False) -> dict[str, Any]:
    types: dict[str, Any] = {}
    for kind, text in texts.items():
        try:
            if is_idl:
                for part in filter(str.strip, re.split(r"={80}\nIDL: .*\n", text)):
                    types |= get_types_from_idl(part)
            else:
                types |= get_types_from_msg(_fields_only(text), kind)
        except Exception:  # The parser's message is the whole text.
            raise InputError(f"the definition of {kind} cannot be parsed") from None
    return types


def _fields_only(text: str) -> str:
    """The parser refuses some of what ROS 1 allows, such as constants in small letters."""
    lines = (line.partition("#")[0].split() for line in text.splitlines())
    fields = (words for words in lines if not re.match(r"\w+ ?=", " ".join(words[1:])))
    return "".join(" ".join(words[:2]) + "\n" for words in fields if words)


def _installed(kind: str) -> Path | None:
    """Its .msg file, in the workspaces that are sourced."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    files = (Path(prefix, "share", f"{kind}.msg") for prefix in prefixes)
    return next((file for file in files if file.is_file()), None)


def layout_from(types: Mapping[str, Any], is_installed: bool = False) -> Layout:
    @cache
    def layout(kind: str) -> list[tuple[str, str, int]]:
        if is_installed and (file := _installed(kind)):
            found = _parsed({kind: file.read_text("utf-8-sig", "replace")})[kind]
        elif not (found := types.get(kind) or known_types().fielddefs.get(kind)):
            raise InputError(
                f"the bag does not store the layout of {kind}. Source the workspace that has "
                f"{kind.partition('/')[0]}, or record with `-s mcap`, which stores it"
            )
        return [_field(name, *detail) for name, detail in found[1] if name != EMPTY_FIELD]

    return layout


def _field(name: str, node: Nodetype, detail: Any) -> tuple[str, str, int]:
    length = 0
    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        length = detail[1] if node == Nodetype.ARRAY else SEQUENCE
        node, detail = detail[0]
    return name, detail if node == Nodetype.NAME else IDL_NAMES.get(detail[0], detail[0]), length
