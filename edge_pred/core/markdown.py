"""Users' text in the Markdown that we write."""

import re


def as_text(name: str) -> str:
    """A code span on one line, in which no link, picture or HTML is live."""
    name = "".join(char if char.isprintable() else "\ufffd" for char in name)
    fence = "`" * (1 + max(map(len, re.findall("`*", name))))
    return f"{fence} {name} {fence}" if "`" in name or not name else f"`{name}`"
