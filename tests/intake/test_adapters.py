import pytest

from edge_pred.ros.intake.selection import PEOPLE_LABELS, Selection
from tests.messages import (
    AUTOWARE,
    PEOPLE,
    TRACKERS,
    VISION,
    YOLO,
    ZED,
    adapt,
    detection,
    header,
    point,
    tracks,
)


def found(kind, *detections, frame="lidar"):
    return adapt(kind, tracks(kind, 5.0, frame, list(detections))).found


def selected(*messages, labels=PEOPLE_LABELS, min_score=0.0):
    """The last message's people, and all that was dropped."""
    selection = Selection(labels, min_score)
    return [selection.people(one, n / 10)[0] for n, one in enumerate(messages)][
        -1
    ], selection.dropped


@pytest.mark.parametrize("kind", TRACKERS)
def test_each_type_gives_id_score_frame_and_position(kind):
    stamp_s, (one,) = adapt(kind, tracks(kind, 1700000000.25, "lidar", {12: (1.5, -2.0)}))
    assert int(one.id, 16 if kind == AUTOWARE else 10) == 12
    assert (stamp_s, one.frame, one.position_m) == (1700000000.25, "lidar", (1.5, -2.0, 0.0))
    assert one.score == pytest.approx(0.9) and selected([one])[0] == [one]
    assert [one.id for one in found(kind, detection(kind, None, (1, 2)))] == [""]


@pytest.mark.parametrize("kind", [VISION, YOLO, ZED, AUTOWARE])
def test_only_people_are_kept(kind):
    both = found(kind, detection(kind, 1, (1, 1), label="chair"), detection(kind, 2, (2, 2)))
    people, dropped = selected(both)
    assert [one.position_m[0] for one in people] == [2] and dropped == {"other_label": 1}
    assert len(selected(both, labels=["*"])[0]) == 2


@pytest.mark.parametrize("kind", [VISION, YOLO])
def test_the_boxs_frame_wins_over_the_headers(kind):
    assert found(kind, detection(kind, 1, (1, 1), frame="base_link"))[0].frame == "base_link"


@pytest.mark.parametrize("size", [(80, 200, 0.01), (0, 0, 0)])
def test_depthais_pixels_are_never_taken_for_metres(size):
    boxes = [
        detection(VISION, None, (320, 240), bbox__size=point(size, "Vector3")) for _ in range(2)
    ]
    boxes[0].results[0].pose.pose.position = point((0.4, 0.1, 3.0))
    people, dropped = selected(found(VISION, *boxes))
    assert [one.position_m for one in people] == [(0.4, 0.1, 3.0)] and dropped == {"at_origin": 1}


def test_a_lone_depthai_box_without_depth_is_dropped():
    box = detection(VISION, None, (320, 240), bbox__size=point((80, 200, 0.01), "Vector3"))
    assert selected(found(VISION, box)) == ([], {"at_origin": 1})


def test_the_likeliest_class_counts_and_no_class_is_a_person():
    torn, bare = detection(VISION, 1, (1, 1), score=0.2), detection(VISION, 2, (2, 2), results=[])
    torn.results += detection(VISION, 1, (1, 1), label="chair").results
    assert [one.id for one in selected(found(VISION, torn, bare))[0]] == ["2"]


def test_a_detections_own_stamp_serves_if_the_arrays_is_zero():
    message = tracks(VISION, 0, "lidar", [detection(VISION, 1, (1, 1), header=header(7.5, ""))])
    assert adapt(VISION, message).stamp_s == 7.5


def test_a_reliability_of_minus_one_is_a_person_and_z_is_kept_for_tilted_frames():
    (one,), _ = selected(found(PEOPLE, detection(PEOPLE, 1, (1, 2, 3.1), score=-1.0)))
    assert one.position_m == (1, 2, 3.1)


@pytest.mark.parametrize("state", [2, 3])
def test_zeds_guesses_are_not_sightings(state):
    guess = found(ZED, detection(ZED, 4, (1, 1), tracking_state=state))
    assert selected(guess) == ([], {"coasted": 1})


def test_a_score_that_falls_to_zero_is_a_guess_but_one_never_set_is_not():
    def scores(*values):
        return found(PEOPLE, *(detection(PEOPLE, n, (1, n), score=s) for n, s in enumerate(values)))

    people, dropped = selected(scores(0.8, 0.0), scores(0.0, 0.0), scores(0.0, 0.0))
    assert [one.id for one in people] == ["1"] and dropped == {"coasted": 2}
    assert selected(scores(0.3, 0.6), min_score=0.5)[1] == {"low_score": 1}


def test_ids_that_repeat_in_a_message_are_no_ids():
    rows = found(VISION, *(detection(VISION, person, (1, n)) for n, person in enumerate([0, 0, 3])))
    assert [one.id for one in selected(rows)[0]] == ["", "", "3"]
    assert [one.id for one in selected(rows, rows[1:])[0]] == ["", "3"]
    classed = found(VISION, detection(VISION, 15, (1, 1), label="15"))
    assert selected(classed, labels=["15"])[0][0].id == ""
