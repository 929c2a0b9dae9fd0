"""Which of a message's detections are people who were really seen."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from edge_pred.core.settings import MAX_COORDINATE_M
from edge_pred.ros.intake.adapters import NO_ID, ORIGIN, Detection
from edge_pred.tracking.details import PERSON, THING, UNTOLD

# No numbers: class 0 is a person for YOLO, but a car or the background for others.
PEOPLE_LABELS = ("person", "pedestrian", "people", "human")
ANY_LABEL = "*"
# ZED's body tracking numbers its labels.
BODY_LABEL = re.compile(r"body[_ ]?\d+")
# An id that has been away for longer may have gone to something else.
TRACK_ENDS_S, MAX_REMEMBERED_PEOPLE = 2.0, 5000
LISTED_LABELS, LABEL_CHARACTERS, MAX_FALSE_IDS = 20, 40, 100
# What common detectors report in a place with nobody in it. Any other label might mean a person.
_THINGS = """
    animal, backpack, bag, bed, bench, bicycle, bird, book, bottle, bowl, bus, car, cat, cell phone,
    chair, clock, couch, cup, dining table, dog, electronics, fire hydrant, handbag, keyboard,
    laptop, microwave, motorcycle, mouse, oven, potted plant, refrigerator, remote, sink, sofa,
    stop sign, suitcase, table, toilet, traffic light, trailer, truck, tv, umbrella, vase, vehicle
"""
THINGS = {name.strip() for name in _THINGS.split(",")}


class Selection:
    """Counts what it leaves out in `dropped`, by cause."""

    def __init__(self, labels: Sequence[str], min_score: float) -> None:
        self._labels = {"", *(label.strip().casefold() for label in labels)}
        self._takes_bodies = not self._labels.isdisjoint(PEOPLE_LABELS)
        self._people_seen_s: dict[str, float] = {}  # by id, whatever its label is now
        self._min_score, self.dropped = min_score, Counter[str]()
        self._scored: set[str] = set()
        self._no_ids = set(NO_ID)
        self._has_own_ids = False
        self.has_seen_people = False
        self.other_labels = Counter[str]()  # how many detections of each were left out
        self.detections = 0

    def people(self, found: list[Detection], stamp_s: float) -> tuple[list[Detection], int]:
        """The people, with an empty id where theirs is of no use; and how many had no position."""
        kept: list[Detection] = []
        unusable = 0
        self.detections += len(found)
        for one, is_person in zip(found, self._are_people(found, stamp_s), strict=True):
            if cause := self._objection(one, is_person):
                self.dropped[cause] += 1
                unusable += cause in ("non_finite", "at_origin")
            else:
                kept.append(one)
        self._scored = {one.id for one in found if one.score > 0 or one.id in self._scored}
        self._scored.difference_update(NO_ID)
        # Some detectors put the class, or a constant, in the id.
        if len(self._no_ids) < MAX_FALSE_IDS:
            self._no_ids |= _repeated_ids(kept)
        # Where classes are numbers, a real id can equal its class. Other ids show that it is real.
        self._has_own_ids = self._has_own_ids or any(
            one.id != one.label and one.id not in self._no_ids for one in kept
        )
        named = set(self._no_ids)
        for row, one in enumerate(kept):
            if one.id and (one.id in named or (one.id == one.label and not self._has_own_ids)):
                kept[row] = one._replace(id="")
            named.add(one.id)
        return kept, unusable

    def kind_of(self, label: str) -> int:
        """Of a detection that was kept. A number, or a label that has flickered, says nothing."""
        label = label.strip().casefold()
        if label in PEOPLE_LABELS or BODY_LABEL.fullmatch(label):
            return PERSON
        return THING if label and not label.isdigit() and self._means_person(label) else UNTOLD

    @property
    def may_hide_people(self) -> bool:
        """Whether no label has matched yet, and one that was seen could mean a person."""
        if self.has_seen_people:
            return False
        return any(label.casefold() not in THINGS for label in self.other_labels)

    def _are_people(self, found: list[Detection], stamp_s: float) -> list[bool]:
        """An id that was a person stays one while it is tracked, since classifiers flicker."""
        labelled = {label: self._means_person(label) for label in {one.label for one in found}}
        # Some trackers number each class from 0, and some give no ids.
        no_ids = self._no_ids | _repeated_ids(found)
        seen_s = {
            name: last_s
            for name, last_s in list(self._people_seen_s.items())[-MAX_REMEMBERED_PEOPLE:]
            if abs(stamp_s - last_s) <= TRACK_ENDS_S and name not in no_ids
        }
        for name, label, score, _, _, _, _ in found:
            if name in seen_s or (
                labelled[label]
                and (not self._min_score or score >= self._min_score)
                and name not in no_ids
                and name != label
            ):
                seen_s[name] = stamp_s
        self._people_seen_s = seen_s
        return [labelled[one.label] or one.id in seen_s for one in found]

    def _means_person(self, label: str) -> bool:
        label = label.strip().casefold()
        if label in self._labels or ANY_LABEL in self._labels:
            return True
        return self._takes_bodies and bool(BODY_LABEL.fullmatch(label))

    def _objection(self, one: Detection, is_person: bool) -> str | None:
        if not is_person:
            label = one.label[:LABEL_CHARACTERS]
            if label in self.other_labels or len(self.other_labels) < LISTED_LABELS:
                self.other_labels[label] += 1
            return "other_label"
        self.has_seen_people = True
        # Messages with no flag for it show a coasting track by a score that falls to 0.
        if one.guessed or (one.score == 0 and one.id in self._scored):
            return "coasted"
        if self._min_score and one.score < self._min_score:
            return "low_score"
        if not math.hypot(*one.position_m) <= MAX_COORDINATE_M:
            return "non_finite"
        return "at_origin" if one.position_m == ORIGIN else None


def _repeated_ids(found: list[Detection]) -> set[str]:
    names = [one.id for one in found]
    if len(set(names)) == len(names):
        return set()
    return {name for name, uses in Counter(names).items() if uses > 1}
