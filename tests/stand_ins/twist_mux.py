"""A stand-in for twist_mux 4.3, with its rules for passing a command on.

It publishes only when a command arrives. A topic is masked if it is stale or below a closed lock.
"""

import math
import time
from functools import partial

from std_msgs.msg import Bool


class TwistMux:
    def __init__(self, node, kind, parameters, output):
        self._topics, self._locks = parameters["topics"].values(), parameters["locks"].values()
        self._publisher = node.create_publisher(kind, output, 1)
        for one in self._topics:
            node.create_subscription(kind, one["topic"], partial(self._command, one), 1)
        for one in self._locks:
            node.create_subscription(Bool, one["topic"], partial(self._note, one), 1)

    def _note(self, source, message):
        source.update(heard_s=time.monotonic(), message=message)

    def _command(self, source, message):
        self._note(source, message)
        closed = [one["priority"] for one in self._locks if _is_stale(one) or one["message"].data]
        live = [
            one
            for one in self._topics
            if not _is_stale(one) and one["priority"] >= max(closed, default=0)
        ]
        if source is max(live, key=lambda one: one["priority"], default=None):
            self._publisher.publish(message)


def _is_stale(source):
    return time.monotonic() - source.get("heard_s", -math.inf) > source["timeout"]
