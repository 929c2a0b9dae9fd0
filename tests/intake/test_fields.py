"""The forms that trackers give their values in, and descriptions that do not fit."""

import math

import numpy as np
import pytest
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from edge_pred import InputError
from edge_pred.offline.data.bag_layouts import known_types, layouts_of
from edge_pred.ros.intake.advice import OPTIONS
from edge_pred.ros.intake.reader import Plan, Reader
from edge_pred.ros.intake.roles import parse_fields
from edge_pred.ros.intake.selection import Selection
from edge_pred.ros.intake.topics import tracker_topic
from edge_pred.ros.serving.parameters import Parameters
from tests import made_up
from tests.messages import (
    OBSTACLES,
    SPENCER,
    VISION,
    ZED,
    detection,
    encoded,
    header,
    layout,
    make,
    point,
    tracks,
    turned,
)

TOP, XYZ, GEOMETRY = "own/msg/Top", (1.5, -2.0, 0.5), "geometry_msgs/msg"
AT = ("geometry_msgs/Point at", point(XYZ))
HEADED = ("std_msgs/Header header", header(5, "lidar"))


class Own:
    """A type whose items have these fields, given as their line in a .msg file and a value."""

    def __init__(self, *fields, top=HEADED):
        types = get_types_from_msg("\n".join(line for line, _ in fields), "own/msg/Item")
        types |= get_types_from_msg(f"{top[0]}\nItem[] items", TOP)
        self._store, self._top = get_typestore(Stores.EMPTY), top[1]
        self._store.register(types)
        self._store.fielddefs = known_types().fielddefs | self._store.fielddefs
        self._store.types = known_types().types | self._store.types
        self._item = self._store.types["own/msg/Item"](*(value for _, value in fields))
        text = self._store.generate_msgdef(TOP, ros_version=2)[0]
        (self.layout,) = layouts_of(TOP, MessageDefinition(MessageDefinitionFormat.MSG, text))

    def data(self, count=1):
        message = self._store.types[TOP](self._top, [self._item] * count)
        return bytes(self._store.serialize_cdr(message, TOP))

    def reader(self, fields):
        return Reader(Plan("/t", TOP, self.layout, parse_fields(["items=items", fields], "")))

    def first(self, fields):
        return self.reader(fields)(self.data(), 9.0).found[0]


def read(message, fields=""):
    plan = Plan("/t", message.__msgtype__, layout, parse_fields([fields], ""))
    return Reader(plan)(encoded(message), 9.0).found


@pytest.mark.parametrize(
    ("line", "value", "expected"),
    [
        ("uint64 it", 2**63 + 1, str(2**63 + 1)),
        ("int8 it", 0, "0"),
        ("string it", "Zoë 7", "Zoë 7"),
        ("std_msgs/String it", make("std_msgs/msg/String", data="a"), "a"),
        ("uint8[16] it", np.zeros(16, np.uint8), ""),
        (
            "unique_identifier_msgs/UUID it",
            make("unique_identifier_msgs/msg/UUID", uuid=np.full(16, 171, np.uint8)),
            "ab" * 16,
        ),
    ],
)
def test_the_forms_of_an_id(line, value, expected):
    assert Own((line, value), AT).first("id=it position=at").id == expected


@pytest.mark.parametrize(
    ("line", "value", "path", "expected"),
    [
        ("geometry_msgs/Vector3 it", point(XYZ, "Vector3"), "it", XYZ),
        ("geometry_msgs/Pose2D it", make(f"{GEOMETRY}/Pose2D", x=1, y=2, theta=3), "it", (1, 2, 0)),
        (
            "geometry_msgs/PoseWithCovariance it",
            make(f"{GEOMETRY}/PoseWithCovariance", pose__position=point(XYZ)),
            "it",
            XYZ,
        ),
        ("float32[3] it", np.float32(XYZ), "it", XYZ),
        ("float64[2] it", np.float64(XYZ[:2]), "items[].it", (1.5, -2, 0)),
        ("float32[] it", np.float32(XYZ[:2]), "items.it", (1.5, -2, 0)),
        ("float64[] it", np.float64([]), "it", (0, 0, 0)),
        ("float64[] it", np.float64([1, 2, 3, 4]), "it[0],it.2", (1, 3, 0)),
        ("float64[200] it", np.arange(200.0), "it[7], it[-1]", (7, 199, 0)),
        ("geometry_msgs/Point[] it", [point((9, 9)), point(XYZ)], "it[-1]", XYZ),
        ("geometry_msgs/Point[2] it", [point((1, 9)), point(XYZ)], "it[max:x]", XYZ),
        ("geometry_msgs/Point[] it", [], "it[0]", (0, 0, 0)),
    ],
)
def test_the_forms_of_a_position(line, value, path, expected):
    own = Own(("bool odd", True), (line, value), ("string name", "last"))
    one = own.first(f"id=name position={path}")
    assert (one.id, one.frame, one.position_m) == ("last", "lidar", expected)


def test_every_role_arrives():
    twist = make(f"{GEOMETRY}/TwistWithCovariance", twist__linear=point((1, 2), "Vector3"))
    own = Own(
        *[AT, ("uint8 kind", 3), ("float32 p", 0.5), ("bool lost", True), ("float32 yaw", 1.0)],
        *[("geometry_msgs/TwistWithCovariance v", twist), ("float32 l", 2.0), ("float32 w", 1.0)],
    )
    one = own.first(
        "position=at label=kind score=p hidden=lost orientation=yaw velocity=v size=l,w"
    )
    assert one[:6] == ("", "3", 0.5, "lidar", XYZ, True)
    assert one.more == pytest.approx((1, 2, 0, 2, 1, 0, *turned(1.0)))


def test_items_with_headers_of_their_own_and_messages_with_nobody_keep_one_clock():
    own = Own(("std_msgs/Header head", header(5, "camera")), AT, top=("int8 other", 0))
    reader = own.reader("position=at")
    stamp_s, (one,) = reader(own.data(), 5.25)
    assert (stamp_s, one.frame) == (5, "camera") and reader(own.data(0), 6.25) == (6, [])


def test_with_no_header_the_frame_is_asked_for_and_the_time_is_the_arrivals():
    own = Own(AT, top=("int8 other", 0))
    with pytest.raises(InputError, match="in_frame=NAME"):
        own.reader("position=at")
    stamp_s, (one,) = own.reader("position=at in_frame=laser")(own.data(), 9.0)
    assert (stamp_s, one.frame) == (9, "laser")
    assert Own(AT).reader("position=at stamp=")(Own(AT).data(), 9.0).stamp_s == 9


@pytest.mark.parametrize("per_s", [1, 10**3, 10**6, 10**9])
def test_unix_time_as_a_number(per_s):
    own = Own(AT, top=("uint64 timestamp", 1_700_000_000 * per_s))
    assert own.reader("position=at in_frame=a")(own.data(), 0).stamp_s == 1.7e9


def test_lists_that_are_too_long_or_out_of_step_are_errors():
    with pytest.raises(ValueError, match=r"4 numbers.*state\[0\]"):
        Own(("float32[] it", np.ones(4, np.float32))).first("position=it")
    message = made_up.tracks(made_up.LISTS, 5, "odom", {1: XYZ, 2: XYZ})
    fields = made_up.FIELDS[made_up.LISTS] + " velocity=velocities"
    assert [(one.id, math.isnan(one.more[0])) for one in read(message, fields)] == [
        ("1", True),
        ("2", True),
    ]
    message.uuids.pop()
    with pytest.raises(ValueError, match="1 entries, beside 2 items"):
        read(message, fields)


def test_what_is_suggested_for_separate_numbers_and_for_lists_side_by_side():
    numbers = [(f"float32 {name}", 0.0) for name in ("pos_x", "pos_y", "pos_z", "vx", "vy")]
    own = Own(("int32 detection_id", 1), ("int32 id", 1), ("int32 track_id", 1), *numbers)
    with pytest.raises(
        InputError, match=r"id=track_id \S+ position=pos_x,pos_y,pos_z \S+ velocity=vx,vy$"
    ):
        Plan("/t", TOP, own.layout, {})
    with pytest.raises(InputError, match=r"score=conf "):
        Plan("/t", TOP, Own(("float32 conf", 0.5), *numbers).layout, {})
    made_up.register()
    with pytest.raises(InputError, match=r"items=poses \S+ id=uuids .* velocity=velocities$"):
        Plan("/t", made_up.LISTS, layout, {})


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("MSG", "uint8 person=1 # a = b\r\nstring s = #\r\n\tfloat64[2]  at\r\nbyte b 7\r\nbool c"),
        (
            "IDL",
            "module own { module msg { struct Top { double at[2]; octet b; boolean c; }; }; };",
        ),
    ],
)
def test_definitions_as_recorders_store_them(form, text):
    (stored,) = layouts_of(TOP, MessageDefinition(MessageDefinitionFormat[form], text))
    assert stored(TOP) == [("at", "float64", 2), ("b", "byte", 0), ("c", "bool", 0)]


def test_one_person_to_a_message():
    message = make(f"{GEOMETRY}/PoseStamped", header=header(5, "map"), pose__position=point(XYZ))
    (one,) = read(message, "items=. position=pose")
    assert (one.frame, one.position_m) == ("map", XYZ)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("position=pose.position", "position=pose.position names no field.*would do: pose\\."),
        ("position=pose.pose.orientation", "of the type Quaternion, but must be a Point"),
        ("position=object.label", "of the type string, but must be a Point"),
        ("position=pose.covariance", r"float64\[36\], but must be"),
        ("position=pose.covariance[36],pose.covariance[0]", "goes past the end"),
        ("position=objects[0].pose", "one value for the whole message"),
        ("position=pose id=object.confidence", "float32, but.*would do: object.uuid, object.id"),
        ("position=pose id=header.frame_id", "one value for the whole message"),
        ("position=pose score=object.label", "must be a number.*object.confidence"),
        ("position=pose velocity=pose", "must be a Vector3, a Twist"),
        ("position=pose seen=object.id", "must be a bool"),
        ("id=object.id", "no position is named"),
        ("items=header position=pose", "Header, but must be one list"),
        ("items=object position=pose", "items=object names no field"),
    ],
)
def test_a_path_that_does_not_fit_is_refused_with_the_fields_that_do(fields, words):
    made_up.register()
    given = {"items": "objects"} | parse_fields([fields], "")
    with pytest.raises(InputError, match=words) as refusal:
        Plan("/t", made_up.NESTED, layout, given)
    assert "object.id (int32)" in str(refusal.value) and "--field items=objects" in str(
        refusal.value
    )


@pytest.mark.parametrize(
    "given",
    [
        "items=a position=x,y stamp= id=b[0]",
        "items=a,position=x,y,stamp=,id=b[0]",
        "['items=a', 'position=x,y', 'stamp=', 'id=b[0]']",
        ["items = a", "position=x,y", "stamp=", "id=b[0]"],
    ],
)
def test_the_nodes_fields_however_they_are_typed(given):
    fields = parse_fields([Parameters.of({"fields": given}).fields], "fields")
    assert fields == {"items": "a", "position": "x,y", "stamp": "", "id": "b[0]"}


@pytest.mark.parametrize("given", ["objects", "pos=a", "id=a id=b"])
def test_fields_that_make_no_sense_stop_the_start(given):
    with pytest.raises(InputError, match=r"fields (takes ROLE=PATH|gives id two paths)"):
        Parameters.of({"fields": given})


def test_fields_amend_a_built_in_type():
    message = tracks(ZED, 5, "odom", [detection(ZED, 4, XYZ, sublabel="Child")])
    (one,) = read(message, "label=sublabel velocity=")
    assert one[:2] == ("4", "Child") and one.score == pytest.approx(0.9) and math.isnan(one.more[0])
    with pytest.raises(InputError, match=r"label=kind names no field.*sublabel") as refusal:
        read(message, "label=kind")
    assert "items=" not in str(refusal.value)


def test_a_people_tracker_is_chosen_before_an_obstacle_tracker():
    def chosen(types):
        return tracker_topic(types, None, {}, lambda _: layout, OPTIONS)

    assert chosen({"/a": OBSTACLES, "/b": VISION}) == "/b" and chosen({"/a": OBSTACLES}) == "/a"


def test_an_id_may_equal_its_class_number():
    found = [detection(VISION, n, (1, n), label="1") for n in (1, 2)]
    people, _ = Selection(["1"], 0).people(read(tracks(VISION, 5, "odom", found)), 5)
    assert [one.id for one in people] == ["1", "2"]


def spencer(*flags, **more):
    people = [
        make(
            "spencer_tracking_msgs/msg/TrackedPerson",
            track_id=n,
            pose__pose__position=point(XYZ),
            is_matched=matched,
            is_occluded=occluded,
            **more,
        )
        for n, (matched, occluded) in enumerate(flags)
    ]
    return encoded(make(SPENCER, header=header(5, "odom"), tracks=people))


def test_spencers_flags_count_unless_the_publisher_never_sets_them():
    reader = Reader(Plan("/t", SPENCER, layout, {}))

    def guesses(*flags):
        return [one.guessed for one in reader(spencer(*flags), 5).found]

    assert guesses((False, False), (False, True)) == [False, True]
    assert guesses((False, False), (True, False)) == [True, False]
    assert guesses((False, False)) == [True]


@pytest.mark.parametrize(("unset", "velocity"), [(14, (1, 2, 0)), (0, (math.nan,) * 3)])
def test_what_spencer_marks_as_unset_is_not_used(unset, velocity):
    given = {"twist__twist__linear": point((1, 2, 3), "Vector3")}
    given |= {
        "twist__covariance": np.eye(36)[unset] * 1e8,
        "pose__covariance": np.eye(36)[14] * 1e8,
    }
    (one,) = Reader(Plan("/t", SPENCER, layout, {}))(spencer((True, False), **given), 5).found
    np.testing.assert_equal((one.position_m, one.more[:3]), ((1.5, -2, 0), velocity))
