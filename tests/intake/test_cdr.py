"""The decoder against rosbags' encoder, on messages filled at random."""

import struct
from dataclasses import is_dataclass
from operator import attrgetter

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.offline.data.bag_layouts import known_types
from edge_pred.ros.intake import cdr
from edge_pred.ros.intake.reader import Plan, Reader
from edge_pred.ros.intake.topics import ODOMETRY_TYPE, TF_TYPE
from tests.messages import OBSTACLES, SPENCER, TRACKERS, VISION, encoded, layout, tracks


def filled(kind, length, rng):
    """The value for rosbags, and what it should decode to."""
    if length:
        count = rng.integers(4) if length == cdr.SEQUENCE else length
        pairs = [filled(kind, 0, rng) for _ in range(count)]
        given, wanted = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        if length != cdr.SEQUENCE:
            wanted = tuple(wanted) if kind in cdr.CODES and length <= 16 else None
        return np.array(given, kind) if kind in cdr.CODES else given, wanted
    if kind == "string":
        return ("aé"[rng.integers(2)] * int(rng.integers(9)),) * 2
    if kind in cdr.CODES:
        return (np.array(rng.integers(100), kind).item(),) * 2
    given, wanted = zip(*(filled(inner, n, rng) for _, inner, n in layout(kind)), strict=True)
    return known_types().types[kind](*given), wanted


@pytest.mark.parametrize("little_endian", [True, False])
@pytest.mark.parametrize("kind", [*TRACKERS, TF_TYPE, ODOMETRY_TYPE])
def test_every_field_arrives(kind, little_endian):
    decode, rng = cdr.decoder(kind, layout), np.random.default_rng(0)
    for _ in range(10):
        message, wanted = filled(kind, 0, rng)
        data = known_types().serialize_cdr(message, kind, little_endian=little_endian)
        assert decode(bytes(data)) == wanted


def picked(whole, pick):
    """What a pick should give, from the message that rosbags was given."""
    values = []
    for path, inner in pick.items():
        value = attrgetter(path)(whole)
        if isinstance(value, np.ndarray | list):
            value = [picked(one, inner) if is_dataclass(one) else one for one in value]
        values.append(value)
    return values


def as_lists(value):
    return [*map(as_lists, value)] if isinstance(value, tuple | list) else value


@pytest.mark.parametrize("kind", [*TRACKERS, OBSTACLES, SPENCER])
def test_picked_fields_are_the_whole_messages(kind):
    plan, rng = Plan("/tracks", kind, layout, {}), np.random.default_rng(0)
    pick = plan.message.pick
    lean, read = cdr.decoder(kind, layout, pick), Reader(plan)
    for _ in range(10):
        message = filled(kind, 0, rng)[0]
        data = bytes(known_types().serialize_cdr(message, kind))
        assert as_lists(lean(data)) == picked(message, pick)
        assert len(read(data, 0).found) == len(getattr(message, plan.description.fields["items"]))
        with pytest.raises((ValueError, struct.error)):
            lean(data[:-1])


def test_a_version_of_a_type_that_lacks_a_picked_field_is_named():
    def older(type_name):
        return (field for field in layout(type_name) if field[0] != "class_id")

    with pytest.raises(InputError, match=r"hypothesis\.class_id\S* names no field"):
        Plan("/tracks", VISION, older, {})


def test_a_message_cut_short_anywhere_is_an_error():
    decode = cdr.decoder(VISION, layout)
    data = encoded(tracks(VISION, 1.0, "odom", {7: (1, 2)}))
    assert decode(data).detections[0].bbox.center.position.y == 2
    for length in range(len(data)):
        with pytest.raises((ValueError, struct.error)):
            decode(data[:length])
