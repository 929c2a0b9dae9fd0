"""Paper B's measures of a crowd: collisions, and each venue's density and flow."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.settings import COLLISION_M
from edge_pred.core.types import Floats, Mask, Points
from edge_pred.data.recording import Recording
from edge_pred.site.venues import Venues


def collisions(points: Points, groups: np.ndarray) -> tuple[int, int]:
    """Of the pairs of points within one group, how many collide, and how many there are."""
    order = np.lexsort((points.real, groups))
    points, groups = points[order], groups[order]
    sizes = np.unique(groups, return_counts=True)[1]
    close, rows = 0, np.arange(len(points))
    # Sorted along x, a point need only look ahead until the others are too far.
    for ahead in range(1, sizes.max(initial=0)):
        rows = rows[rows + ahead < len(points)]
        apart = points[rows + ahead] - points[rows]
        near = (groups[rows + ahead] == groups[rows]) & (apart.real < COLLISION_M)
        close, rows = close + int((np.abs(apart[near]) < COLLISION_M).sum()), rows[near]
        if not len(rows):
            break
    return close, int((sizes * (sizes - 1) // 2).sum())


def collision_rate(recording: Recording) -> float:
    close, pairs = collisions(recording.sightings.points, recording.sightings.stamps_s)
    return close / max(pairs, 1)


def _areas_m2(venues: Venues) -> Floats:
    return np.pi * venues.radii_m**2


def along_paths(paths: Points, venues: Venues, period_s: float) -> tuple[Floats, Floats]:
    """Each venue's mean density and its flow, over (people, steps) paths that start now."""
    inside: Mask = np.abs(paths[..., None] - venues.centres) <= venues.radii_m
    entering = (inside[:, 1:] & ~inside[:, :-1]).any(axis=1).sum(axis=0)
    density_m2 = inside[:, 1:].sum(axis=0).mean(axis=0) / _areas_m2(venues)
    return density_m2, entering / ((paths.shape[1] - 1) * period_s)


class Series(NamedTuple):
    times_s: Floats  # (bins,), where each starts
    density_m2: Floats  # (venues, bins)
    flow_s: Floats  # (venues, bins): people who enter for the first time, each second
    entries_s: list[Floats]  # for each venue, when they do


def over_time(recording: Recording, venues: Venues, step_s: float, bin_s: float = 1.0) -> Series:
    """For tracks that are sampled every `step_s`. To appear inside enters only an entrance."""
    table = recording.sightings
    steps, per_bin = np.round(table.stamps_s / step_s).astype(np.int64), round(bin_s / step_s)
    bins, tracks = steps // per_bin, table.tracks
    steps_in_bin = np.bincount(np.arange(steps.max() + 1) // per_bin)
    present, entering = np.zeros((2, len(venues), len(steps_in_bin)))
    starts, entries_s = np.diff(tracks, prepend=-1) != 0, []
    for number, venue in enumerate(venues):
        inside = np.abs(table.points - venue.centre) <= venue.radius_m
        rows = np.flatnonzero(
            inside & np.where(starts, venue.type == "entrance", ~np.roll(inside, 1)) & (steps > 0)
        )
        rows = rows[np.unique(tracks[rows], return_index=True)[1]]
        present[number] = np.bincount(bins, inside)
        np.add.at(entering[number], bins[rows], 1)
        entries_s.append(np.sort(table.stamps_s[rows]))
    density_m2 = present / steps_in_bin / _areas_m2(venues)[:, None]
    return Series(
        np.arange(len(steps_in_bin), dtype=np.float64) * bin_s,
        density_m2,
        entering / bin_s,
        entries_s,
    )


def mean_flow_s(times_s: Floats) -> float:
    """People a second, from the first of them to the last."""
    return (len(times_s) - 1) / span_s if len(times_s) and (span_s := np.ptp(times_s)) else 0.0
