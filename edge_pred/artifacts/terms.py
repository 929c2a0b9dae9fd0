"""A model's terms of use, which follow from all the data that went into it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from edge_pred.artifacts.credits import RESEARCH_USE, Credit

# What `commercial_use` can be.
ALLOWED, NOT_ALLOWED, NOT_KNOWN = "allowed", "not allowed", "not known"
AS_RECORDINGS_ALLOW = "as your recordings allow"
CODE_LICENCE, ATTRIBUTION = "Apache-2.0", "CC-BY-4.0"
# Each one's SPDX name. Where both apply, the first is named.
SHARE_ALIKE = {"CC BY-NC-SA 3.0": "CC-BY-NC-SA-3.0", "CC BY-NC-SA 4.0": "CC-BY-NC-SA-4.0"}


@dataclass(frozen=True)
class Terms:
    """They only ever add up, by `|`. The empty terms are those of our own simulated crowds."""

    credits: frozenset[Credit] = frozenset()
    # The names of recordings that are not a published file. Their owner knows their terms.
    other_recordings: frozenset[str] = frozenset()
    origin_recorded: bool = True  # False after a model of a release that recorded no terms

    @classmethod
    def of(cls, *credits: Credit) -> "Terms":
        return cls(frozenset(credits))

    @classmethod
    def joined(cls, parts: Iterable["Terms"]) -> "Terms":
        parts = list(parts)
        # A data set counts once. If two releases word its credit differently, the stricter stays.
        every = sorted(
            {credit for part in parts for credit in part.credits},
            key=lambda credit: (not credit.commercial_use, credit),
        )
        return cls(
            frozenset({credit.name: credit for credit in every}.values()),
            frozenset(name for part in parts for name in part.other_recordings),
            all(part.origin_recorded for part in parts),
        )

    def __or__(self, other: "Terms") -> "Terms":
        return Terms.joined((self, other))

    @property
    def restricting(self) -> list[Credit]:
        return sorted(credit for credit in self.credits if not credit.commercial_use)

    @property
    def commercial_use(self) -> str:
        if self.restricting:
            return NOT_ALLOWED
        if not self.origin_recorded:
            return NOT_KNOWN
        return AS_RECORDINGS_ALLOW if self.other_recordings else ALLOWED

    @property
    def licence(self) -> str | None:
        """As SPDX names it. None where no one licence covers all the data, or we cannot know."""
        if self.commercial_use == ALLOWED:
            return ATTRIBUTION if self.credits else CODE_LICENCE
        licences = {credit.licence for credit in self.restricting} - {RESEARCH_USE}
        if not licences <= SHARE_ALIKE.keys():
            return None
        return next((spdx for name, spdx in SHARE_ALIKE.items() if name in licences), None)

    def summary(self) -> str:
        """For one line of a command's output."""
        if self.restricting:
            licence = f" ({self.licence})" if self.licence else ""
            names = ", ".join(credit.name for credit in self.restricting)
            return f"non-commercial{licence}, because of {names}"
        if not self.origin_recorded:
            return "not known, since the origin of its weights or radii is not recorded"
        if not self.other_recordings:
            return f"{self.licence}, commercial use allowed"
        names = ", ".join(credit.name for credit in sorted(self.credits))
        return "that of your recordings" + (f", with credit to {names}" if names else "")

    def as_json(self) -> dict[str, Any]:
        """The first two follow from the rest, and are there for other programs."""
        return {
            "licence": self.licence,
            "commercial_use": self.commercial_use,
            "credits": [credit._asdict() for credit in sorted(self.credits)],
            "other_recordings": sorted(self.other_recordings),
            "origin_recorded": self.origin_recorded,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Terms":
        credits = frozenset(Credit(**credit) for credit in stored["credits"])
        return cls(credits, frozenset(stored["other_recordings"]), stored["origin_recorded"])


UNRECORDED = Terms(origin_recorded=False)
