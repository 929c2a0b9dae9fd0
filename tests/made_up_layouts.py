"""Trackers' message types that the product has never heard of, as the lines of their .msg files."""

HEADER = "std_msgs/Header header"
# This package is built for the tests on real ROS too.
ACME = {
    "acme_msgs/msg/Objects": f"{HEADER}, Tracked[] objects",
    "acme_msgs/msg/Tracked": "Identity object, geometry_msgs/PoseWithCovariance pose, uint8[] crop",
    "acme_msgs/msg/Identity": "unique_identifier_msgs/UUID uuid, int32 id, string label, "
    "float32 confidence",
}
OTHERS = {
    "flat_msgs/msg/Walkers": "Walker[] walkers, string sensor, float64 time",
    "flat_msgs/msg/Walker": "uint8 kind, string name, float64[] xyz, bool lost",
    "legs_msgs/msg/Legs": f"{HEADER}, Pair[] pairs",
    "legs_msgs/msg/Pair": "bool odd, uint64 number, builtin_interfaces/Time born, "
    "geometry_msgs/PointStamped at, float32[] ranges",
    "lists_msgs/msg/Lists": f"{HEADER}, string[] uuids, geometry_msgs/Pose[] poses, "
    "geometry_msgs/Vector3[] velocities",
}


def as_files(layouts):
    return {name: fields.replace(", ", "\n") + "\n" for name, fields in layouts.items()}
