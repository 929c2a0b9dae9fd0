"""A publisher for each of the node's topics. The library makes the messages' bytes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from edge_pred import InputError
from edge_pred.ros.outputs import topics
from edge_pred.ros.outputs.encoding import Content, encoder
from edge_pred.ros.outputs.topics import Topic
from edge_pred.ros.serving.diagnostics import Diagnostics
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.result import TickResult
from edge_pred_ros.decoding import layout, message_class


class Outputs:
    def __init__(self, node: Node, parameters: Parameters) -> None:
        self._node, self._messages = node, topics.Messages(parameters, self._is_heard)
        self._publishers: dict[Topic, Any] = {}
        self._encoders: dict[Topic, Callable[[Content], bytes]] = {}
        for topic in topics.TOPICS:
            self._advertise(topic)
        for topic in topics.OPTIONAL_TOPICS:
            with suppress(InputError):
                self._advertise(topic)
        if topics.FILTER_INFO in self._publishers:
            grid_topic = self._publishers[topics.GRID].topic_name
            self._send(topics.FILTER_INFO, topics.filter_info(grid_topic))

    def publish(self, result: TickResult, stamp_ns: int) -> None:
        for topic, content in self._messages.of(result, stamp_ns):
            self._send(topic, content)

    def diagnose(self, found: Diagnostics, stamp_ns: int) -> None:
        name = self._node.get_fully_qualified_name().lstrip("/")
        self._send(topics.DIAGNOSTICS, topics.diagnostics_message(found, name, stamp_ns))

    def _advertise(self, topic: Topic) -> None:
        self._encoders[topic] = encoder(topic.type_name, layout)
        kept = DurabilityPolicy.TRANSIENT_LOCAL if topic.is_latched else DurabilityPolicy.VOLATILE
        self._publishers[topic] = self._node.create_publisher(
            message_class(topic.type_name),
            topic.name,
            QoSProfile(depth=topic.depth, durability=kept),
        )

    def _is_heard(self, topic: Topic) -> bool:
        return topic in self._publishers and self._publishers[topic].get_subscription_count() > 0

    def _send(self, topic: Topic, content: Content) -> None:
        try:
            self._publishers[topic].publish(self._encoders[topic](content))
        except InputError as error:
            # Another project's message has changed, which must not end the forecasts.
            if topic not in topics.OPTIONAL_TOPICS:
                raise
            self._node.get_logger().error(f"{topic.name} is not published, since {error}.")
            self._node.destroy_publisher(self._publishers.pop(topic))
