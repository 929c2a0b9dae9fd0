import numpy as np
import pytest

from edge_pred import InputError
from tests.scenes import walk

XY = [[1.0, 2.0], [3.0, 4.0]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((9, [1, 2], [1.0, 2.0]), r"shape \(people, 2\)"),
        ((9, [1, 2], np.zeros((2, 3))), r"not \(2, 3\)"),
        ((9, [1, 2], [[1, 2], [3]]), "xy must hold real numbers"),
        ((9, [1, 2], [["1", "2"], ["3", "4"]]), "xy must hold real numbers"),
        ((9, [1, 2], np.ones((2, 2), complex)), "xy must hold real numbers"),
        ((9, [1], XY), "1 ids but 2 rows"),
        ((9, ["a", "a"], XY), "'a' is repeated"),
        ((9, [7, np.int32(7)], XY), "7 is repeated"),
        ((9, "ab", XY), "ids must be a sequence"),
        ((9, {1, 2}, XY), "ids must be a sequence"),
        ((9, 5, XY), "ids must be a sequence"),
        ((9, [1.5, None], XY), "integers or strings"),
        ((9, [True, False], XY), "integers or strings"),
        ((9, np.array([[1], [2]]), XY), "integers or strings"),
        ((np.nan, [1, 2], XY), "stamp_s must be one finite"),
        ((np.inf, [1, 2], XY), "stamp_s must be one finite"),
        (([1, 2], [1, 2], XY), "stamp_s must be one finite"),
        ((None, [1, 2], XY), "stamp_s"),
        ((np.float32(1.8e9), [1, 2], XY), "float32"),
        ((1.8e18, [1, 2], XY), "ms or ns"),
        ((-9, [1, 2], XY, (0, 0)), r"robot_pose must be \(x, y, yaw\)"),
        ((-9, [1, 2], XY, (0, 0, np.nan)), "robot_pose must be finite"),
        ((9, range(10_001), np.zeros((10_001, 2))), "the limit is 10,000"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(baseline, arguments, cause):
    walk(baseline, np.arange(10) * 0.1)
    before = baseline.predict()
    with pytest.raises(InputError, match=cause):
        baseline.step(*arguments)
    after = baseline.predict()
    assert (after.ids, after.stamp_s) == (before.ids, before.stamp_s)
    np.testing.assert_array_equal(after.paths, before.paths)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (np.array([4, 2], np.uint8), [4, 2]),
        (np.array(["x", "y"]), ["x", "y"]),
        (np.array([4.0, 2.0]), [4, 2]),
        ((1, "1"), [1, "1"]),
        ({2**70: 0, -1: 0}.keys(), [2**70, -1]),
    ],
)
def test_ids_come_back_as_given(baseline, ids, expected):
    assert baseline.step(0, ids, XY).ids == expected


@pytest.mark.parametrize("xy", [np.ma.masked_equal(XY, 1.0), [[None, None], XY[1]]])
def test_a_masked_or_absent_position_is_missing(baseline, xy):
    assert baseline.step(0, [1, 2], xy).ids == [2]


def test_the_callers_arrays_are_neither_kept_nor_changed(baseline):
    xy, ids = np.array(XY), [1, 2]
    baseline.observe(0, ids, xy)
    assert xy.tolist() == XY
    xy[:], ids[0] = 0, 5
    forecast = baseline.predict()
    assert (forecast.ids, forecast.paths[:, 0, 0].tolist()) == ([1, 2], XY)
