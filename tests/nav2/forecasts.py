"""Stands in for the node, so that a test can send the critic whatever it likes."""

import time

import numpy as np
from edge_pred_msgs.msg import Forecast, State

from tests.nav2.world import stamp

TIMES_S = 0.2 * np.arange(1, 21)


def flat(places):
    return np.stack([np.real(places), np.imag(places)], -1).ravel().tolist()


class Forecasts:
    def __init__(self, robot):
        self._forecast = robot.node.create_publisher(Forecast, "edge_pred/forecast", 5)
        self._state = robot.node.create_publisher(State, "edge_pred/state", 5)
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
