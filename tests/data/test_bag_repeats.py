"""A frozen camera on a driving robot, as the node hears it and as a bag holds it."""

import numpy as np
import pytest

from edge_pred.offline.data.read import read_recording
from edge_pred.ros.serving.result import Status
from tests.messages import CAMERA, VISION, camera_tf, in_camera, robot_pose, tf, tracks, write_bag
from tests.serving.test_service import play, serving

START_S, FREEZE_S = 1000.0, 2.0


def sent(pitch_rad, frame=CAMERA, noise_m=0.02):
    """One person walks and one stands. All positions are repeated from `FREEZE_S` on."""
    rng, messages = np.random.default_rng(0), [(START_S - 0.2, "/tf_static", camera_tf())]
    for tick, time_s in enumerate(np.arange(45) / 10):
        stamp_s, (place, yaw_rad) = START_S + time_s, robot_pose(time_s)
        turn, half_rad = np.exp(0.5j * yaw_rad), pitch_rad / 2 * np.sin(9 * time_s)
        xyzw = -turn.imag * half_rad, turn.real * half_rad, turn.imag, turn.real
        link = tf(stamp_s, "odom", "base_link", (place.real, place.imag), xyzw)
        if time_s <= FREEZE_S:
            xy = rng.normal([[6 + 1.2 * time_s, 1], [5, -3]], noise_m)
            seen = [in_camera(one, (place, yaw_rad)) if frame == CAMERA else one for one in xy]
        found = {row + 1: tuple(seen[row]) for row in (tick % 2, 1 - tick % 2)}
        messages += [(stamp_s, "/tf", link)]
        messages += [(stamp_s + 0.02, "/tracks", tracks(VISION, stamp_s, frame, found))]
    return messages


@pytest.mark.parametrize(("pitch_rad", "frame"), [(0, CAMERA), (0.03, CAMERA), (0.03, "odom")])
def test_a_frozen_tracker_is_named_by_the_node_and_in_a_bag(baseline, tmp_path, pitch_rad, frame):
    messages = sent(pitch_rad, frame)
    results = play(serving(), messages)
    assert {one.status for one in results[4:22]} == {Status.OK}
    assert all("frozen" in one.reason for one in results[31:])
    recording = read_recording(write_bag(tmp_path / "run", messages))
    reasons = [baseline.step(*one).reason for one in recording.observations()]
    assert not any(reasons[:21]) and all("frozen" in reason for reason in reasons[29:])


def test_people_who_stand_exactly_in_the_fixed_frame_stay_where_they_are(baseline, tmp_path):
    recording = read_recording(write_bag(tmp_path / "run", sent(0.03, "odom", noise_m=0)))
    forecasts = [baseline.step(*one) for one in recording.observations()]
    assert {one.status for one in forecasts} == {"ok"}
    np.testing.assert_allclose(forecasts[-1].positions, [[8.4, 1], [5, -3]], atol=1e-3)
