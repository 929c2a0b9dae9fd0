"""Times that are not plain seconds: dates, times of day, and counts of a smaller unit."""

import re
import sys
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from edge_pred.core.errors import InputError
from edge_pred.core.types import Floats

CLOCK = re.compile(
    r"(?:(.{6,40}?)(?:T|[ ,_]+))?([01]?\d|2[0-3]):([0-5]\d):([0-6]\d(?:[.,]\d+)?) ?([ap]m)? ?"
    r"(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
DAY_S = 86400
# 2001 to 2096. No count of another unit falls in this range, if it too is from 1970.
UNIX_S = (1e9, 4e9)
# 200 Hz to 0.5 Hz.
NANOSECOND_STEPS = (5e6, 2e9)


def split_clock(cell: str) -> tuple[str, float]:
    """The date, if there is one, and the seconds since its start in UTC; NaN for other text."""
    if not (found := CLOCK.fullmatch(cell.strip())):
        return "", np.nan
    date, hours, minutes, seconds, half, sign, zone_h, zone_min = found.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    ahead_min = int(f"{sign}1") * (60 * int(zone_h or 0) + int(zone_min or 0))
    whole_s = 60 * (60 * hour + int(minutes) - ahead_min)
    return sys.intern(date), whole_s + float(seconds.replace(",", "."))


def dated_s(name: object, dates: np.ndarray, clock_s: Floats, lines: np.ndarray) -> Floats:
    """Unix time; or with no dates, the seconds since midnight."""
    codes, distinct = pd.factorize(dates)
    if list(distinct) == [""]:
        if np.diff(np.unique(clock_s)).max(initial=0) > DAY_S / 2:
            raise InputError(f"{name} seems to pass midnight, and its times have no date. Add it.")
        return clock_s
    readings = np.array([_midnights_s(date) for date in distinct])
    # One date such as 13/02 settles the order of day and month for all.
    possible = readings[:, np.isfinite(readings).all(axis=0)]
    if possible.size and (possible == possible[:, :1]).all():
        return possible[codes, 0] + clock_s
    unreadable = np.isnan(readings).all(axis=1)
    date = np.argmax(unreadable if unreadable.any() else readings[:, 0] != readings[:, 1])
    cause = "is no date" if unreadable.any() else "could have the day or the month first"
    raise InputError(
        f"{name}, line {lines[np.argmax(codes == date)]}: {distinct[date]!r} {cause}. Write the "
        "time as in 2026-03-01T12:00:00.1, or in seconds."
    )


def _midnights_s(date: str) -> list[float]:
    """If the day comes first, and if the month does. NaN where that makes no date."""
    if numbers := re.fullmatch(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d|\d{4})", date):
        first, mark, second, year = numbers.groups()
        day_first, month_first = (
            f"{year:0>4}-{m}-{d}" for d, m in ((first, second), (second, first))
        )
        spellings = [day_first, day_first if mark == "." else month_first]
        return [_midnight_s(re.sub("^00", "20", one), "%Y-%m-%d") for one in spellings]
    has_year = re.search(r"\d{4}|\d-[a-z]{3}-\d\d", date, re.IGNORECASE)
    return 2 * [_midnight_s(date, None) if has_year else np.nan]


def _midnight_s(date: str, layout: str | None) -> float:
    with suppress(ValueError, OverflowError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pd.to_datetime(date, format=layout, utc=True).timestamp()
    return np.nan


def unit_of(stamps: Floats, ids: np.ndarray) -> str:
    """Of a time column that states none: "s", unless the numbers fit just one other unit."""
    if np.abs(stamps).max() < NANOSECOND_STEPS[0]:
        return "s"
    tracks = pd.factorize(ids)[0]
    order = np.lexsort((stamps, tracks))
    steps = np.diff(stamps[order])[np.diff(tracks[order]) == 0]
    steps = steps[steps > 0]
    # A simulation's clock, or one that counts from the boot, is not Unix time.
    if len(steps) and NANOSECOND_STEPS[0] <= np.median(steps) <= NANOSECOND_STEPS[1]:
        return "ns"
    middle = np.median(stamps)
    units = {"ms": 1e3, "us": 1e6, "ns": 1e9}
    return next((u for u, per_s in units.items() if UNIX_S[0] < middle / per_s < UNIX_S[1]), "s")
