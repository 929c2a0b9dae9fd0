"""Stands in for the node, so that a test can send the critic whatever it likes."""

import array
import time

import numpy as np
from edge_pred_msgs.msg import Forecast, State, Unseen

from tests.nav2.world import stamp

TIMES_S = 0.2 * np.arange(1, 21)


def flat(places):
    return np.stack([np.real(places), np.imag(places)], -1).ravel().tolist()


class Forecasts:
    def __init__(self, robot):
        self._forecast = robot.node.create_publisher(Forecast, "edge_pred/forecast", 5)
        self._state = robot.node.create_publisher(State, "edge_pred/state", 5)
        self._unseen = robot.node.create_publisher(Unseen, "edge_pred/unseen", 5)
        robot.wait(0.5)

    def send(self, place, velocity=0j, age_s=0.0, frame="odom", **changes):
        """Of one person who is at `place` now. `changes` replace fields of either message."""
        place -= velocity * age_s
        fields = {
            "ids": ["1"],
            "ages_s": [0.0],
            "times_s": TIMES_S.tolist(),
            "modes": 1,
            "paths": flat(place + velocity * TIMES_S),
            "probabilities": [1.0],
            "positions": flat(place),
            "velocities": flat(velocity),
            "spreads_m": [0.3] * len(TIMES_S),
            "course_owners": [0],
            "courses": [*flat(place), *flat(velocity), 0.05, 0.15],
        } | changes
        sent = changes.get("stamp", stamp(time.time() - age_s))
        for publisher in (self._forecast, self._state):
            own = publisher.msg_type.get_fields_and_field_types()
            message = publisher.msg_type(**{key: fields[key] for key in own if key in fields})
            message.header.stamp, message.header.frame_id = sent, frame
            publisher.publish(message)

    def send_unseen(self, place, chance, age_s=0.0, **changes):
        """That chance within 1 m of `place`, at all times, on a turned grid."""
        cells = 0.4 * (np.arange(-20, 20) + 1j * np.arange(-15, 15)[:, None])
        origin = place + cells[0, 0] * np.exp(1j)
        fields = {"step_s": 2.0, "cell_m": 0.4, "columns": 40, "rows": 30, "origin_yaw_rad": 1.0}
        fields |= {"origin_x_m": float(origin.real), "origin_y_m": float(origin.imag)}
        fields["risk"] = array.array("f", np.tile(chance * (np.abs(cells) < 1).ravel(), 3))
        message = Unseen(**fields | changes)
        message.header.stamp, message.header.frame_id = stamp(time.time() - age_s), "odom"
        self._unseen.publish(message)
