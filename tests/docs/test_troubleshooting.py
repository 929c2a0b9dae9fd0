"""The troubleshooting page quotes every reason of a status, and only messages that exist."""

import ast
import re

from tests.docs.pages import ROOT, text

SOURCES = [*ROOT.glob("edge_pred/**/*.py"), *ROOT.glob("ros2_ws/src/*/edge_pred_ros/*.py")]
# The files in which the reasons are worded.
INTAKE = ["clocks", "depth", "frames", "links", "placement", "tf_check", "topics"]
REASONS = [ROOT / "edge_pred/tracking/reasons.py"]
REASONS += [ROOT / f"edge_pred/ros/intake/{name}.py" for name in INTAKE]
REASONS += [
    ROOT / f"edge_pred/ros/serving/{name}.py"
    for name in ("hysteresis", "service", "site", "site_frame")
]
# These only go on from a reason, or are a value of the diagnostics.
PARTS = ["Do two people or cameras", "cells of", "Synchronise the", "Unless they really come"]
PARTS += [
    "The depth's unit",
    "The later one is used",
    "on /tf_static",
    "as if stopped",
    "known types",
]
WORDS = re.compile(r"[a-z']+[ ,.:?]|[a-z]+$")


def quotes():
    """Those in each row's first cell, as patterns. An ellipsis stands for a value."""
    tables = text("troubleshooting.md").partition("## What is repaired")[0]
    cells = re.findall(r"^\| (.+?) \|", tables, re.MULTILINE)
    found = re.findall(r"`([^`]+)`", " ".join(cells))
    return [".+".join(map(re.escape, quote.split("…"))) for quote in found]


def strings_of(node):
    """With {} for each value. Docstrings are left out."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = getattr(node, "values", [node])
        string = "".join(str(one.value) if isinstance(one, ast.Constant) else "{}" for one in parts)
        yield string
        return
    for child in ast.iter_child_nodes(node):
        yield from strings_of(child)


def strings_in(paths):
    return [one for path in paths for one in strings_of(ast.parse(path.read_text("utf-8")))]


def test_every_reason_is_explained():
    known = re.compile("|".join([*quotes(), *map(re.escape, PARTS)]))
    reasons = [one for one in strings_in(REASONS) if len(WORDS.findall(one)) >= 5]
    assert len(reasons) > 40
    assert [reason for reason in reasons if not known.search(reason)] == []


def test_every_quoted_message_exists():
    said = "\n".join(strings_in(path for path in SOURCES if "offline" not in path.parts))
    assert [quote for quote in quotes() if not re.search(quote, said)] == []
