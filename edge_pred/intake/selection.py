"""Which of a message's detections are people who were really seen."""

import math
from collections import Counter
from collections.abc import Sequence

from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.intake.adapters import NO_ID, ORIGIN, Detection

# No numbers: class 0 is a person for YOLO, but a car or the background for others.
PEOPLE_LABELS = ("person", "pedestrian", "people", "human")
ANY_LABEL = "*"
LISTED_LABELS, LABEL_CHARACTERS = 20, 40


class Selection:
    """Counts what it leaves out in `dropped`, by cause."""

    def __init__(self, labels: Sequence[str], min_score: float, dropped: Counter[str]) -> None:
        self._labels = {"", *(label.strip().casefold() for label in labels)}
        self._min_score, self._dropped = min_score, dropped
        self._scored: set[str] = set()
        self.has_seen_people = False
        self.other_labels: set[str] = set()

    def people(self, found: list[Detection]) -> tuple[list[Detection], int]:
        """The people, with an empty id where theirs is of no use; and how many had no position."""
        kept: list[Detection] = []
        scored, unplaced = set(), 0
        for one in found:
            if one.id not in NO_ID and (one.score > 0 or one.id in self._scored):
                scored.add(one.id)
            if cause := self._objection(one):
                self._dropped[cause] += 1
                unplaced += cause in ("non_finite", "at_origin")
            else:
                kept.append(one)
        self._scored = scored
        # Some detectors put the class, or a constant, in the id.
        uses = Counter(one.id for one in kept)
        return [
            one._replace(id="") if one.id in NO_ID or uses[one.id] > 1 else one for one in kept
        ], unplaced

    def _objection(self, one: Detection) -> str | None:
        if one.label.strip().casefold() not in self._labels and ANY_LABEL not in self._labels:
            if len(self.other_labels) < LISTED_LABELS:
                self.other_labels.add(one.label[:LABEL_CHARACTERS])
            return "other_label"
        self.has_seen_people = True
        # Messages with no flag for it show a coasting track by a score that falls to 0.
        if one.guessed or (one.score == 0 and one.id in self._scored):
            return "coasted"
        if one.score < self._min_score:
            return "low_score"
        if not math.hypot(*one.position_m) <= MAX_COORDINATE_M:
            return "non_finite"
        return "at_origin" if one.position_m == ORIGIN else None
