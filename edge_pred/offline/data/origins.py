"""Telling which public data set a recording is, or holds a part of.

Only a file's pinned hash can allow commercial use. Hashes of short stretches find copies that were
converted, cut or mixed, and some formats belong to one data set.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_pred.artifacts.credits import Credit
from edge_pred.artifacts.terms import Terms
from edge_pred.offline.data.catalogue import credit_of, pinned_files
from edge_pred.offline.data.recording import Recording

# Written by scripts/landmarks.py: for each published recording, hashes of a few of its steps.
LANDMARKS_FILE = Path(__file__).with_name("landmarks.tsv")
SIGHTINGS_PER_LANDMARK = 4
# No file's decimals end here, so the rounding of a change of frame cannot cross it.
CELL_EDGE_MM = 0.31415926
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def identified(recordings: list[Recording], file_sha256: str) -> list[Recording]:
    """Those of a published file get its terms, under whatever name it is kept."""
    name = _names_by_hash().get(file_sha256)
    if name is None:
        return recordings
    return [replace(one, terms=Terms.of(credit_of(name))) for one in recordings]


def in_format_of(credit: Credit, recording: Recording) -> Recording:
    """For a format that only one data set has. Anyone can write it, so it vouches for nothing."""
    return replace(recording, terms=Terms(frozenset([credit]), frozenset([recording.short_name])))


def terms_of_recordings(recordings: Iterable[Recording]) -> Terms:
    """What learning from these adds. Only a published file, or our simulation, counts as open."""
    return Terms.joined(map(_terms, {id(one): one for one in recordings}.values()))


def _terms(recording: Recording) -> Terms:
    terms = recording.terms or Terms(other_recordings=frozenset([recording.short_name]))
    if not terms.other_recordings:
        return terms
    # Converted, saved again, cut or mixed with other tracks, it still has the same steps.
    hashes, names = _landmarks()
    found = names[np.isin(hashes, step_hashes(recording))]
    return terms | Terms.of(*map(credit_of, found))


def step_hashes(recording: Recording) -> NDArray[np.uint64]:
    """One for every few sightings in a row of a moving person, from their millimetres alone."""
    table = recording.sightings
    xy_mm = [
        np.floor(axis * 1000 + CELL_EDGE_MM).astype(np.int64).view(np.uint64)
        for axis in (table.points.real, table.points.imag)
    ]
    count = max(len(table) - SIGHTINGS_PER_LANDMARK + 1, 0)
    hashes, usable = np.zeros(count, np.uint64), np.ones(count, bool)
    moved = (np.diff(table.tracks) == 0) & (np.diff(xy_mm) != 0).all(axis=0)
    for offset in range(SIGHTINGS_PER_LANDMARK):
        for axis in xy_mm:
            hashes = (hashes ^ (hashes >> np.uint64(29)) ^ axis[offset:][:count]) * MULTIPLIER
        if offset:
            usable &= moved[offset - 1 :][:count]
    return hashes[usable]


@cache
def _names_by_hash() -> dict[str, str]:
    return {file.sha256: file.name for file in pinned_files()}


@cache
def _landmarks() -> tuple[NDArray[np.uint64], NDArray[np.str_]]:
    rows = [line.split("\t") for line in LANDMARKS_FILE.read_text("utf-8").splitlines()]
    hashes, names = zip(*((int(one, 16), name) for name, *own in rows for one in own), strict=True)
    return np.array(hashes, np.uint64), np.array(names)
