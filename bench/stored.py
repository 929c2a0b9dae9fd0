"""The files that keep the benchmarks' figures: one for each suite, with an entry for each part."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

from edge_pred.core.files import write_whole

RESULTS = Path(__file__).resolve().parent / "results"
STORED = RESULTS / "figures"
FORMAT_VERSION = 1

Figures = dict[str, dict[str, float | None]]  # by row, then by column; None is not a number


def read_parts(path: Path) -> dict[str, dict[str, Any]]:
    """Each has its `machine` and `figures`, and may have its columns' `forms` and `only_shown`."""
    return dict(json.loads(path.read_bytes())["parts"]) if path.exists() else {}


def write_part(path: Path, key: str, part: dict[str, Any]) -> None:
    """The file is read again, since another run may have stored a part meanwhile."""
    content = {"format_version": FORMAT_VERSION, "parts": read_parts(path) | {key: part}}
    write_whole(path, (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode())


def tables(figures: Figures, forms: dict[str, str]) -> str:
    """One for each run of rows that have the same columns."""
    found = []
    for titles, alike in groupby(figures.items(), lambda row: list(row[1])):
        rows = [
            [name, *("" if x is None else format(x, forms.get(at, "g")) for at, x in row.items())]
            for name, row in alike
        ]
        found.append(table(["", *titles], rows))
    return "\n\n".join(found)


def table(headers: list[str], rows: list[list[str]]) -> str:
    """Markdown, with a name and then figures in each row."""
    lines = [headers, ["---", *["---:"] * (len(headers) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
