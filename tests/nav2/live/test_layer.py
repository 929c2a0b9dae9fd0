"""When a walker's marks are hidden under the shipped configuration, and when not."""

import time

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from edge_pred_msgs.msg import Forecast

from tests.nav2.beside import SOON, scene_with
from tests.nav2.marks import watched
from tests.nav2.world import transform


@pytest.fixture(scope="module")
def shared():
    with scene_with(watched()) as scene:
        yield scene


@pytest.fixture
def scene(shared):
    assert shared.hides()
    return shared


@pytest.mark.parametrize(
    "changes",
    [
        {"status": Forecast.DEGRADED},
        {"status": Forecast.NO_INPUT},
        {"age_s": 0.35},
        {"age_s": -5.0},
        {"stamp": Time(sec=-1)},
        {"ages_s": [0.4]},
        {"velocities": [0.1, 0.1]},
        {"probabilities": [np.nan]},
        {"frame": "nowhere"},
    ],
    ids=str,
)
def test_marks_come_back_under_a_forecast_that_will_not_do(scene, changes):
    assert scene.shows(lambda: scene.send(**changes))


def test_marks_come_back_in_silence(scene):
    assert scene.shows(lambda: None)


def test_marks_come_back_without_a_new_scan(scene):
    scene.world.has_laser, place = False, scene.walker()[0]
    scene.shows(lambda: None)
    scene.world.has_laser = True
    assert scene.marks.near(place)


def test_someone_close_is_never_hidden(scene):
    def walker(time_s=None):
        arm = 0.9 * np.exp(0.6j * (scene.world.time_s if time_s is None else time_s))
        return scene.placed(arm), scene.placed(0.6j * arm) - scene.placed(0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scene, "walker", walker)
        assert scene.shows()


def test_marks_come_back_while_the_critic_is_off(scene):
    scene.robot.set("FollowPath.ForecastCritic.enabled", False)
    shows = scene.shows()
    scene.robot.set("FollowPath.ForecastCritic.enabled", True)
    assert shows


def test_marks_come_back_for_other_users_of_the_costmap_when_mppi_stops(scene):
    scene.robot.stop()
    shows = scene.shows()
    scene.drive()
    assert shows


def test_a_forecast_in_another_frame_hides_the_right_place_while_its_transform_lasts(scene):
    shift, turn = 3 - 20j, np.exp(2j)

    def send():
        place, velocity = scene.walker()
        scene.forecasts.send((place - shift) / turn, velocity / turn, frame="site")

    def send_both():
        scene.world.tf.publish(transform(time.time(), "odom", "site", shift, 2.0))
        send()

    assert scene.shows(send) and scene.hides(send_both) and scene.shows(send, 10 + SOON)
