"""Filling the sections' fields from the stored results."""

import re
import sys
from pathlib import Path
from typing import Any

from bench.page import devices
from bench.stored import RESULTS, read_parts, tables
from edge_pred.core.files import write_whole

HERE = Path(__file__).resolve().parent
PAGE, README = HERE.parents[1] / "docs" / "results.md", HERE.parents[1] / "README.md"
HEADLINE = re.compile(r"(?<=<!-- results -->\n).*?(?=<!-- end -->)", re.DOTALL)
NOTICE = "<!-- `make results` writes this page. Its text is in bench/page/sections. -->"


class NotStoredError(Exception):
    pass


class Part:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.machine, self._figures = stored["machine"], stored["figures"]
        self._forms = stored.get("forms", {})

    def __getitem__(self, row: str | int) -> Any:
        # A format field turns a name of digits into a number.
        return self._figures[str(row)]

    def __str__(self) -> str:
        return tables(self._figures, self._forms)


class Suite:
    def __init__(self, path: Path) -> None:
        self._name, self._parts = path.stem, read_parts(path)

    def __getitem__(self, part: str) -> Part:
        if part not in self._parts:
            raise NotStoredError(f"{self._name}[{part}]")
        return Part(self._parts[part])


class Fields:
    def __init__(self, results: Path) -> None:
        self._results = results

    def __getitem__(self, name: str) -> Suite | str:
        if name == "devices":
            return devices.sections(sorted(self._results.glob("*.json")))
        return Suite(self._results / "figures" / f"{name}.json")


def filled(template: Path, results: Path) -> str:
    paragraphs = []
    for paragraph in template.read_text("utf-8").strip().split("\n\n"):
        try:
            paragraphs.append(paragraph.format_map(Fields(results)))
        except NotStoredError as part:
            print(f"Left out a paragraph of {template.name}, since {part} is not stored.")
        except KeyError as name:
            sys.exit(f"error: {template} names the row or column {name}, which its part lacks")
    return "\n\n".join(paragraphs)


def page(results: Path = RESULTS) -> str:
    sections = (filled(one, results) for one in sorted(HERE.glob("sections/*.md")))
    return "\n\n".join([NOTICE, *filter(None, sections)]) + "\n"


def readme() -> str:
    headline = f"\n{filled(HERE / 'headline.md', RESULTS)}\n\n"
    text, count = HEADLINE.subn(lambda _: headline, README.read_text("utf-8"), count=1)
    if not count:
        sys.exit(f"error: add the lines <!-- results --> and <!-- end --> to {README}")
    return text


def write_page(results: Path, path: Path) -> None:
    write_whole(path, page(results).encode())
    print(f"Wrote {path}")


def write() -> None:
    write_page(RESULTS, PAGE)
    write_whole(README, readme().encode())
