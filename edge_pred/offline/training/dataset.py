"""The examples of a training run, and drawing batches of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from edge_pred.core.errors import InputError
from edge_pred.core.settings import EPSILON, Sampling
from edge_pred.core.types import Floats, Indices
from edge_pred.offline.data.examples import Examples, examples, learnable
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.venues import venues_to_learn
from edge_pred.offline.training.augment import augmented, corrupted_examples, some_stamps
from edge_pred.uncertainty.radii import MIN_ERRORS
from edge_pred.venues.venues import Venues

# From each source: 0.5 GB, or 1.5 GB with pieces. Without pieces, one whole pass may give more.
EXAMPLES_PER_SOURCE, VALIDATION_EXAMPLES = 600_000, 100_000
MAX_COPIES = 8
# Examples with pieces are large, and those of successive stamps differ little.
STAMPS_SHARE = 0.4
# Nor does one teach much if its future ends at once. This share of those is kept.
CUT_SHORT_SHARE = 1 / 6
# A tracker's output is noisy already. Extra data mostly is not, and must be made so.
NOISY_SHARE, EXTRA_NOISY_SHARE = 0.3, 0.9
LONE_SHARE = 0.3


@dataclass(frozen=True)
class Dataset:
    sampling: Sampling
    main: Examples
    extra: Examples
    validation: Examples

    @classmethod
    def prepare(
        cls,
        main: Sequence[Recording],
        extra: Sequence[Recording],
        validation: Sequence[Recording],
        sampling: Sampling,
        draws: int,
        seed: int,
    ) -> "Dataset":
        """For a network of that `sampling`, whose run will draw so many examples."""
        _check_disjoint([*main, *extra], validation)
        shares = _stamp_shares(main, sampling, EXAMPLES_PER_SOURCE)
        as_recorded = _as_recorded(main, shares, sampling)
        held_out = _as_recorded(
            validation, _stamp_shares(validation, sampling, VALIDATION_EXAMPLES), sampling
        )
        for purpose, found in (("training", as_recorded), ("validation", held_out)):
            if (whole := int(found.known.all(axis=1).sum())) < MIN_ERRORS:
                raise InputError(
                    f"the {purpose} data is too short: it follows a person for the next "
                    f"{sampling.future_offsets_s[-1]:g} s only {whole} times, and must "
                    f"{MIN_ERRORS} times. Gaps over {sampling.max_gap_s:g} s end a track, so "
                    "check the frame rate too."
                )
        wanted = min(draws, EXAMPLES_PER_SOURCE)
        rng, extra_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        # Data that had to be thinned is varied enough after one pass.
        copies = _corrupted(main, NOISY_SHARE, sampling, wanted if shares.min() == 1 else 1, rng)
        others = _corrupted(extra, EXTRA_NOISY_SHARE, sampling, wanted, extra_rng)
        main_examples = Examples.joined([as_recorded, *copies], sampling)
        return cls(sampling, main_examples, Examples.joined(others, sampling), held_out)

    def batch(self, size: int, extra_share: float, rng: np.random.Generator) -> Examples:
        from_extra = int(size * extra_share) if len(self.extra.known) else 0
        drawn = [
            source.rows(rng.integers(len(source.known), size=count))
            for source, count in ((self.main, size - from_extra), (self.extra, from_extra))
            if count
        ]
        return augmented(
            Examples.joined(drawn, self.sampling), LONE_SHARE, self.sampling.period_s, rng
        )


def _check_disjoint(training: Sequence[Recording], validation: Sequence[Recording]) -> None:
    def fingerprints(recording: Recording) -> Indices:
        table = recording.sightings
        rows = pd.DataFrame({"x": table.points.real, "y": table.points.imag, "t": table.stamps_s})
        return pd.util.hash_pandas_object(rows, index=False).to_numpy()

    learned = np.concatenate([np.empty(0, np.uint64), *map(fingerprints, training)])
    for held_out in validation:
        if np.isin(fingerprints(held_out), learned).sum() > len(held_out.sightings) / 2:
            raise InputError(
                f"{held_out.name} is both training and validation data, which would make the "
                "radii too small. Give each recording once; without --val, its end is held out."
            )


def _stamp_shares(source: Sequence[Recording], sampling: Sampling, most: int) -> Floats:
    """Of each recording, for about `most` examples. A fast tracker's stamps are dropped first."""
    rows = np.array([len(one) for one in source])
    if not sampling.pieces or rows.sum() <= most:
        return np.ones(len(source))
    intervals_s = np.array([one.interval_s for one in source])
    return np.minimum(intervals_s * most / max(rows @ intervals_s, EPSILON), 1)


def _as_recorded(source: Sequence[Recording], shares: Floats, sampling: Sampling) -> Examples:
    rng = np.random.default_rng(0)
    parts = [
        examples(learnable(one, sampling), sampling, wanted=some_stamps(share, rng))
        for one, share in zip(source, shares, strict=True)
    ]
    return Examples.joined(parts, sampling)


def _corrupted(
    source: Sequence[Recording],
    noisy_share: float,
    sampling: Sampling,
    wanted: int,
    rng: np.random.Generator,
) -> list[Examples]:
    usable = [learnable(one, sampling) for one in source if one.interval_s]
    shares = np.minimum(_stamp_shares(usable, sampling, EXAMPLES_PER_SOURCE), STAMPS_SHARE)
    sites = [
        (one, venues_to_learn(one, sampling), share)
        for one, share in zip(usable, shares, strict=True)
    ]
    parts: list[Examples] = []
    for _ in tqdm(range(MAX_COPIES), "Augmenting", disable=None, leave=False):
        if sum(len(part.known) for part in parts) < wanted:
            parts += [_thinned(*site, sampling, noisy_share, rng) for site in sites]
    return parts


def _thinned(
    recording: Recording,
    venues: Venues | None,
    share: float,
    sampling: Sampling,
    noisy_share: float,
    rng: np.random.Generator,
) -> Examples:
    if not sampling.pieces:
        return corrupted_examples(recording, sampling, noisy_share, rng, venues)
    found = corrupted_examples(recording, sampling, noisy_share, rng, venues, share)
    shares = np.interp(found.known.mean(axis=1), (0, 1), (CUT_SHORT_SHARE, 1))
    return found.rows(rng.random(len(shares)) < shares)
