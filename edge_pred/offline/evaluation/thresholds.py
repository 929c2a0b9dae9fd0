"""Limits on a model's scores, by which `eval` fails a CI job."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.offline.evaluation.horizons import HorizonScore
from edge_pred.offline.evaluation.metrics import Score

NAMES = {
    "ade_m": "ADE",
    "fde_m": "FDE",
    "error_m": "mean error",
    "coverage": "share inside the radius",
    "scored_share": "share scored",
}


class Threshold(NamedTuple):
    flag: str
    limit: float
    time_s: float | None  # the horizon; None for a score of the protocol's windows
    score: str  # one of NAMES

    def failure(self, whole: Score, by_horizon: Sequence[HorizonScore]) -> str:
        """Empty if it is met. A figure that could not be measured meets no threshold."""
        source = next((one for one in by_horizon if one.time_s == self.time_s), whole)
        value, is_floor = getattr(source, self.score), self.flag.startswith("--min")
        what = NAMES[self.score] + ("" if self.time_s is None else f" at {self.time_s:g} s")
        if value is None or math.isnan(value):
            return f"the {what} could not be measured, which {self.flag} needs"
        if value >= self.limit if is_floor else value <= self.limit:
            return ""
        unit, side = ("", "under") if is_floor else (" m", "over")
        return f"the {what} is {value:.4g}{unit}, {side} the {self.limit:g}{unit} of {self.flag}"


def parse_thresholds(
    flag: str, score: str, texts: Sequence[str], times_s: Sequence[float] = ()
) -> Iterator[Threshold]:
    """With `times_s`, a text is SECONDS=LIMIT, or a LIMIT for each of those horizons."""
    is_share = flag.startswith("--min")
    for text in texts:
        *horizon, number = text.split("=", 1) if times_s else [text]
        limit, chosen = _number(number), [_number(one) for one in horizon] or times_s
        if not (0 <= limit <= 1 if is_share else 0 <= limit < math.inf):
            kind = "a share from 0 to 1, as in 0.85" if is_share else "metres, as in 0.6"
            raise InputError(f"{flag} takes {kind}; not {text!r}")
        if not set(chosen) <= set(times_s):
            known = ", ".join(f"{one:g}" for one in times_s)
            raise InputError(
                f"{flag} {text}: the seconds before the = must be one of {known}, as in "
                f"{flag} {times_s[-1]:g}={limit:g}"
            )
        for time_s in chosen if times_s else (None,):
            yield Threshold(flag, limit, time_s, score)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
