import numpy as np
import pytest

from edge_pred import InputError, Predictor
from edge_pred.core.transforms import Pose
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import Status
from edge_pred.ros.serving.start import start
from edge_pred.venues.file import read_venues
from tests.messages import VISION, adapt, tf, tracks, turned


def serving(tmp_path, frame, model="venue-graph"):
    file = tmp_path / "site.yaml"
    file.write_text(f"frame: {frame}\nvenues:\n- {{type: exit, x: 103, y: 52, radius: 1.5}}\n")
    return start(Parameters(model=model, venues=str(file), build_engines=False))[0], file


def test_venues_follow_the_map_as_odometry_drifts(tmp_path):
    (service, file), library = serving(tmp_path, "map"), Predictor.load("venue-graph")
    for tick in range(12):
        stamp_s, xy = 1 + tick / 10, (1 + tick / 10, 1.0)
        service.add_detections(adapt(VISION, tracks(VISION, stamp_s, "odom", {1: xy})), stamp_s)
        library.observe(stamp_s, ["1"], [xy])
    unplaced = service.tick(stamp_s)
    assert unplaced.status == Status.DEGRADED and "venues are left out" in unplaced.reason
    np.testing.assert_allclose(unplaced.forecast.paths, library.predict().paths, atol=1e-6)

    for yaw_rad in (0.0, 0.3):
        origin = 100 + 50j + yaw_rad
        link = tf(stamp_s, "map", "odom", (origin.real, origin.imag), turned(yaw_rad))
        service.frames.add_tf(link, static=False)
        back = -origin * np.exp(-1j * yaw_rad)
        library.set_venues(read_venues(file).moved(Pose(back.real, back.imag, -yaw_rad)))
        result = service.tick(stamp_s)
        np.testing.assert_allclose(result.forecast.paths, library.predict().paths, atol=1e-4)
        assert (
            result.status == Status.OK
            and np.abs(result.forecast.paths - unplaced.forecast.paths).max() > 0.005
        )


@pytest.mark.parametrize("frame", ["odom", "/odom", "j100/odom"])
def test_venues_in_the_odometry_frame_are_refused(tmp_path, frame):
    with pytest.raises(InputError, match=r"venues: .*every boot"):
        serving(tmp_path, frame)


def test_venues_for_a_model_that_cannot_use_them_are_refused(tmp_path):
    with pytest.raises(InputError, match="venues: spu-bert cannot use"):
        serving(tmp_path, "map", "spu-bert")
