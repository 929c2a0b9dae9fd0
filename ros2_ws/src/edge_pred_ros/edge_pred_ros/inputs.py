"""Finding the tracker, TF, odometry and the map, and passing their messages to the service."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from edge_pred import InputError
from edge_pred.ros.intake.advice import PARAMETERS
from edge_pred.ros.intake.reader import Plan, Reader
from edge_pred.ros.intake.roles import parse_fields
from edge_pred.ros.intake.topics import ODOMETRY_TYPE, TF_TYPE, nearest_topic, tracker_topic
from edge_pred.ros.intake.trackers import TRACKERS
from edge_pred.ros.serving.grid_message import GRID_TYPE
from edge_pred.ros.serving.service import Service
from edge_pred_ros.decoding import decoder, layout, message_class

# A best-effort subscriber hears reliable publishers too; the reverse hears nothing.
TRACKS_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
# A tick's worth of TF at 2 kHz.
POSES_QOS = QoSProfile(depth=400, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# As Nav2's map server latches it.
MAP_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DEMO_NAMESPACE = "edge_pred_demo/"


class _Source(NamedTuple):
    subscription: Any
    receive: Callable[[bytes], None]
    delivered: list[bytes]  # by the executor, and not yet received

    def take_queued(self) -> None:
        while self.delivered:
            self.receive(self.delivered.pop(0))
        subscription = self.subscription
        handle, kind = subscription.handle, subscription.msg_type
        with handle:
            for _ in range(subscription.qos_profile.depth):
                if not (taken := handle.take_message(kind, True)):
                    break
                self.receive(taken[0])


class _WhileWaiting(ReentrantCallbackGroup):
    """Poses wake the node only while detections wait for one. A wake costs more than a pose."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._intake = service.intake

    def can_execute(self, entity: Any) -> bool:
        return self._intake.waiting_since_s is not None


class _Never(ReentrantCallbackGroup):
    """A map wakes nothing, since even its copy takes long enough to delay a forecast."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Inputs:
    """`look` is called again and again, since other nodes come and go.

    A message that wakes the node calls `wake`, which must call `take_queued`.
    """

    def __init__(
        self, node: Node, service: Service, wake: Callable[[], None], now_s: Callable[[], float]
    ) -> None:
        self._node, self._service, self._wake, self._now_s = node, service, wake, now_s
        self._poses = _WhileWaiting(service)
        self._sources: list[_Source] = []
        self.topic = self.type_name = self.tf_topic = ""
        self.problem = "looking for the tracker's topic"
        self._tracker_subscriptions: list[Any] = []
        self._tf_subscriptions: list[Any] = []
        self._asked = self._resolved("tracker_topic")
        self._fields = parse_fields([service.parameters.fields], PARAMETERS.fields)
        self._odometry_topic = self._resolved("odometry_topic")
        if self._odometry_topic:
            take = partial(service.frames.add_odometry, robot_frame=service.intake.robot_frame)
            self._subscribe(ODOMETRY_TYPE, service.parameters.odometry_topic, take, POSES_QOS)
        self._map = self._subscribe_to_map() if service.parameters.listens_for_maps else None

    def take_queued(self) -> None:
        """Take in all that has arrived: the poses, and then the detections that need them."""
        for source in self._sources:
            source.take_queued()

    def look(self) -> None:
        node = self._node
        # Our own subscriptions are listed too, so only publishers count.
        types = {
            topic: publishers[0].topic_type
            for topic, kinds in node.get_topic_names_and_types()
            if self._asked in ("", topic) or {TF_TYPE, ODOMETRY_TYPE, *TRACKERS} & set(kinds)
            if (publishers := node.get_publishers_info_by_topic(topic))
        }
        try:
            self._find_tracker(types)
            self.problem = ""
        except InputError as error:
            self.problem = str(error)
        try:
            self._find_tf(types)
        except InputError as error:
            self._service.transform_hint = str(error)
        if self._map and self._service.site.maps.is_idle:
            self._map.take_queued()

    def _resolved(self, parameter: str) -> str:
        name = getattr(self._service.parameters, parameter)
        try:
            return name and self._node.resolve_topic_name(name)
        except Exception:  # rclpy does not export this error's class.
            raise InputError(f"{parameter} is not a valid topic name: {name!r}") from None

    def _subscribe_to_map(self) -> _Source:
        self._resolved("map_topic")
        subscription = self._node.create_subscription(
            message_class(GRID_TYPE),
            self._service.parameters.map_topic,
            self._service.site.maps.receive,
            MAP_QOS,
            callback_group=_Never(),
            raw=True,
        )
        return _Source(subscription, self._service.site.maps.receive, [])

    def _find_tracker(self, types: dict[str, str]) -> None:
        if not self._asked:
            # Topics outside the node's namespace may be another robot's.
            inside = self._node.get_namespace().rstrip("/") + "/"
            types = {
                topic: kind
                for topic, kind in types.items()
                if topic.startswith(inside) and not topic.startswith(inside + DEMO_NAMESPACE)
            }
        # The choice is for good: no other source may stand in for a tracker that has died.
        if types.get(self.topic) != self.type_name:
            topic = tracker_topic(types, self._asked, self._fields, lambda _: layout, PARAMETERS)
            self._asked = topic
            self._replace(self._tracker_subscriptions)
            self.topic = self.type_name = ""
            plan = Plan(topic, types[topic], layout, self._fields, PARAMETERS)
            take = partial(self._take_detections, Reader(plan))
            self._tracker_subscriptions += [self._listen(types[topic], topic, take, TRACKS_QOS)]
            self.topic, self.type_name = topic, types[topic]
            timing = "" if plan.has_stamps else " It has no stamps, so times of arrival are used."
            self._node.get_logger().info(f"Listening to {topic} ({self.type_name}).{timing}")

    def _take_detections(self, read: Reader, data: bytes) -> None:
        now_s = self._now_s()
        self._service.add_detections(read(data, now_s), now_s)

    def _find_tf(self, types: dict[str, str]) -> None:
        found = {topic.removesuffix("_static") for topic, kind in types.items() if kind == TF_TYPE}
        moving, static = (self._node.resolve_topic_name(name) for name in ("/tf", "/tf_static"))
        if moving == "/tf":
            # A publisher that restarts must not hand us over to another robot's TF.
            known = found | {self.tf_topic}
            insides = (self._node.get_fully_qualified_name(), self._asked or "/")
            nearest = [nearest_topic("tf", known, inside) or "" for inside in insides]
            moving = max(nearest, key=len)
            static = f"{moving}_static"
        hints = [
            f"TF is on {topic}: remap with -r /tf:={topic} -r /tf_static:={topic}_static"
            for topic in sorted(found - {moving})
        ] + [
            f"Odometry is on {topic}: set odometry_topic"
            for topic, kind in types.items()
            if kind == ODOMETRY_TYPE and self._odometry_topic not in types
        ]
        self._service.transform_hint = ". ".join(hints)
        if moving and moving != self.tf_topic:
            self._replace(self._tf_subscriptions)
            frames = self._service.frames
            frames.forget_tf()
            self._tf_subscriptions += [
                self._subscribe(TF_TYPE, moving, partial(frames.add_tf, static=False), POSES_QOS),
                self._subscribe(TF_TYPE, static, partial(frames.add_tf, static=True), STATIC_QOS),
            ]
            self.tf_topic = moving

    def _replace(self, subscriptions: list[Any]) -> None:
        self._sources = [one for one in self._sources if one.subscription not in subscriptions]
        while subscriptions:
            self._node.destroy_subscription(subscriptions.pop())

    def _subscribe(
        self, type_name: str, topic: str, take: Callable[[Any], int | None], qos: QoSProfile
    ) -> Any:
        """To TF or odometry."""
        decode = decoder(type_name)
        return self._listen(type_name, topic, lambda data: take(decode(data)), qos, self._poses)

    def _listen(
        self,
        type_name: str,
        topic: str,
        take: Callable[[bytes], int | None],
        qos: QoSProfile,
        group: Any = None,
    ) -> Any:
        """`take` may return a count of bad transforms."""
        service = self._service

        def receive(data: bytes) -> None:
            try:
                service.intake.dropped["bad_transform"] += take(data) or 0
            except Exception as error:  # No message may end the node.
                service.intake.dropped["bad_message"] += 1
                service.fault(f"a message on {topic} is unusable: {error!r}", self._now_s())

        def deliver(data: bytes) -> None:
            source.delivered.append(data)
            self._wake()

        subscription = self._node.create_subscription(
            message_class(type_name), topic, deliver, qos, callback_group=group, raw=True
        )
        source = _Source(subscription, receive, [])
        self._sources.insert(0 if group else len(self._sources), source)
        return subscription
