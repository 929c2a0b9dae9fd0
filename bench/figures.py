"""What the benchmarks share: their command line, and holding figures against the stored ones."""

import argparse
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from bench.stored import STORED, Figures, read_parts, write_part
from edge_pred import EdgePredError
from edge_pred.backends.device.machine import describe_machine


class Measure(NamedTuple):
    """A column. It may be further from `best` than the stored figure by `share`, plus `margin`.

    With neither, it is only shown.
    """

    title: str
    form: str
    share: float = 0.0
    margin: float = 0.0
    best: float = 0.0

    @property
    def is_held(self) -> bool:
        return bool(self.share or self.margin)

    def is_worse(self, found: float, stored: float) -> bool:
        allowed = abs(stored - self.best) * (1 + self.share) + self.margin
        return not abs(found - self.best) <= allowed  # NaN is worse


Row = tuple[str, Mapping[Measure, float]]
Part = Callable[[argparse.Namespace], Iterable[Row]]


def only_shown(found: Mapping[Measure, float]) -> dict[Measure, float]:
    return {Measure(one.title, one.form): value for one, value in found.items()}


def tables(rows: list[Row]) -> Iterator[str]:
    # Its imports would add 30 MB to the processes that measure memory.
    from edge_pred.offline.evaluation.tables import markdown_table

    for measures, alike in groupby(rows, lambda row: list(row[1])):
        cells: list[list[object]] = [
            [name, *(format(found[one], one.form) for one in measures)] for name, found in alike
        ]
        yield markdown_table(cells, ["", *(one.title for one in measures)], text_columns=1)


def stored_form(rows: list[Row]) -> dict[str, Any]:
    figures: Figures = {}
    for name, found in rows:
        figures.setdefault(name, {}).update({one.title: _rounded(x) for one, x in found.items()})
    measures = [one for _, found in rows for one in found]
    forms = {one.title: one.form for one in measures}
    return {
        "machine": "{cpu}, {cores} cores".format(**describe_machine()),
        "forms": forms,
        "only_shown": sorted(set(forms) - {one.title for one in measures if one.is_held}),
        "figures": figures,
    }


def _rounded(value: float) -> float | None:
    if isinstance(value, Integral):
        return int(value)
    return float(f"{value:.6g}") if math.isfinite(value) else None


def regressions(rows: list[Row], stored: dict[str, Any]) -> Iterator[str]:
    found = {(name, one.title): (one, value) for name, row in rows for one, value in row.items()}
    for name, row in stored["figures"].items():
        for title, before in row.items():
            if before is None or title in stored.get("only_shown", ()):
                continue
            if (name, title) not in found:
                yield f"{name}: {title} is no longer measured"
                continue
            measure, value = found[name, title]
            if measure.is_held and measure.is_worse(value, before):
                yield f"{name}: {title} is {value:{measure.form}}, from {before:{measure.form}}"


def run(
    suite: str,
    parser: argparse.ArgumentParser,
    usual: Mapping[str, Part],
    others: Mapping[str, Part] = {},
    comparable: tuple[str, ...] = (),
) -> None:
    """Exits with 1 if a figure is worse. An option gets figures of its own, unless `comparable`."""
    parts = {**usual, **others}
    defaults = {k: v for k, v in vars(parser.parse_args([])).items() if k not in comparable}
    listed = f"by default {', '.join(usual)}" + f"; also {', '.join(others)}" * bool(others)
    parser.add_argument("parts", nargs="*", metavar="PART", help=listed)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the public recordings")
    parser.add_argument(
        "--store", action="store_true", help="keep these figures, and rewrite docs/results.md"
    )
    parser.add_argument("--stored", type=Path, default=STORED, help="the folder that keeps them")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}; choose from {', '.join(parts)}")
    changed = {k: v for k, v in vars(options).items() if v != defaults.get(k, v)}
    path, worse = options.stored / f"{suite}.json", []
    stored = read_parts(path)
    for part in options.parts or usual:
        key = " ".join([part, *(f"{name}={value}" for name, value in changed.items())])
        print(f"\n## {key}", flush=True)
        try:
            rows = list(parts[part](options))
        except EdgePredError as error:
            sys.exit(f"error: {error}")
        text = "\n\n".join(tables(rows))
        print(f"\n{text}\n")
        if key in stored:
            found = [f"WORSE: {one}" for one in regressions(rows, stored[key])]
            print("\n".join(found) or "No figure is worse than the stored one.", flush=True)
            worse += [key] * bool(found)
        elif not options.store:
            print("Nothing is stored to compare with. --store keeps these figures.", flush=True)
        if options.store:
            write_part(path, key, stored_form(rows))
            print(f"Stored in {path}.", flush=True)
    if options.store and options.stored == STORED:
        # Imported late, like the tables, for the processes that measure memory.
        from bench.page import writing

        writing.write()
    if worse and not options.store:
        sys.exit(f"error: worse than the stored figures: {', '.join(worse)}")
