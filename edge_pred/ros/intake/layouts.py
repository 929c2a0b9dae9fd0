"""The trackers' message layouts, for Humble's sqlite3 bags, which do not store any."""

_HEADER = "std_msgs/Header header"
_YOLO = {
    "DetectionArray": f"{_HEADER}, Detection[] detections",
    "Detection": "int32 class_id, string class_name, float64 score, string id, "
    "BoundingBox2D bbox, BoundingBox3D bbox3d, Mask mask, KeyPoint2DArray keypoints, "
    "KeyPoint3DArray keypoints3d",
    "BoundingBox2D": "Pose2D center, Vector2 size",
    "BoundingBox3D": "geometry_msgs/Pose center, geometry_msgs/Vector3 size, string frame_id",
    "Pose2D": "Point2D position, float64 theta",
    "Point2D": "float64 x, float64 y",
    "Vector2": "float64 x, float64 y",
    "Mask": "int32 height, int32 width, Point2D[] data",
    "KeyPoint2DArray": "KeyPoint2D[] data",
    "KeyPoint2D": "int32 id, Point2D point, float64 score",
    "KeyPoint3DArray": "KeyPoint3D[] data, string frame_id",
    "KeyPoint3D": "int32 id, geometry_msgs/Point point, float64 score",
}
_ZED = {
    "ObjectsStamped": f"{_HEADER}, Object[] objects",
    "Object": "string label, int16 label_id, string sublabel, float32 confidence, "
    "float32[3] position, float32[6] position_covariance, float32[3] velocity, "
    "bool tracking_available, int8 tracking_state, int8 action_state, "
    "BoundingBox2Di bounding_box_2d, BoundingBox3D bounding_box_3d, float32[3] dimensions_3d, "
    "bool skeleton_available, int8 body_format, BoundingBox2Df head_bounding_box_2d, "
    "BoundingBox3D head_bounding_box_3d, float32[3] head_position, Skeleton2D skeleton_2d, "
    "Skeleton3D skeleton_3d",
    "BoundingBox2Di": "Keypoint2Di[4] corners",
    "BoundingBox2Df": "Keypoint2Df[4] corners",
    "BoundingBox3D": "Keypoint3D[8] corners",
    "Skeleton2D": "Keypoint2Df[70] keypoints",
    "Skeleton3D": "Keypoint3D[70] keypoints",
    "Keypoint2Di": "uint32[2] kp",
    "Keypoint2Df": "float32[2] kp",
    "Keypoint3D": "float32[3] kp",
}
_OBSTACLE = (
    "unique_identifier_msgs/UUID uuid, float32 score, geometry_msgs/Point position, "
    "{}geometry_msgs/Vector3 velocity, geometry_msgs/Vector3 size{}"
)
_COVARIANCES = ", float64[9] position_covariance, float64[9] velocity_covariance"
_TRACKED_PERSON = (
    "uint64 track_id, bool is_occluded, bool is_matched, uint64 detection_id, "
    "{}builtin_interfaces/Duration age, geometry_msgs/PoseWithCovariance pose, "
    "geometry_msgs/TwistWithCovariance twist"
)
_PACKAGES = {
    "vision_msgs": {
        "Detection3DArray": f"{_HEADER}, Detection3D[] detections",
        "Detection3D": f"{_HEADER}, ObjectHypothesisWithPose[] results, BoundingBox3D bbox, "
        "string id",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis, "
        "geometry_msgs/PoseWithCovariance pose",
        "ObjectHypothesis": "string class_id, float64 score",
        "BoundingBox3D": "geometry_msgs/Pose center, geometry_msgs/Vector3 size",
    },
    "yolo_msgs": _YOLO,
    "yolov8_msgs": _YOLO,
    "zed_msgs": _ZED,
    "zed_interfaces": _ZED,
    "people_msgs": {
        "People": f"{_HEADER}, Person[] people",
        "Person": "string name, geometry_msgs/Point position, geometry_msgs/Point velocity, "
        "float64 reliability, string[] tagnames, string[] tags",
    },
    "autoware_perception_msgs": {
        "TrackedObjects": f"{_HEADER}, TrackedObject[] objects",
        "TrackedObject": "unique_identifier_msgs/UUID object_id, float32 existence_probability, "
        "ObjectClassification[] classification, TrackedObjectKinematics kinematics, Shape shape",
        "ObjectClassification": "uint8 label, float32 probability",
        "TrackedObjectKinematics": "geometry_msgs/PoseWithCovariance pose_with_covariance, "
        "geometry_msgs/TwistWithCovariance twist_with_covariance, "
        "geometry_msgs/AccelWithCovariance acceleration_with_covariance, "
        "uint8 orientation_availability, bool is_stationary",
        "Shape": "uint8 type, geometry_msgs/Polygon footprint, geometry_msgs/Vector3 dimensions",
    },
    "nav2_dynamic_msgs": {
        "ObstacleArray": f"{_HEADER}, Obstacle[] obstacles",
        "Obstacle": _OBSTACLE.format("", _COVARIANCES),
    },
    "spencer_tracking_msgs": {
        "TrackedPersons": f"{_HEADER}, TrackedPerson[] tracks",
        "TrackedPerson": _TRACKED_PERSON.format(""),
    },
}


def _as_file(fields: str) -> str:
    return fields.replace(", ", "\n") + "\n"


# By full type name, as the text of a .msg file.
LAYOUTS = {
    f"{package}/msg/{name}": _as_file(fields)
    for package, messages in _PACKAGES.items()
    for name, fields in messages.items()
}
# By a tracker's type: what its other published versions have instead. Their lengths differ.
OTHER_VERSIONS = {
    "nav2_dynamic_msgs/msg/ObstacleArray": [
        {"nav2_dynamic_msgs/msg/Obstacle": _as_file(_OBSTACLE.format(*more))}
        for more in [("", ""), ("geometry_msgs/Quaternion orientation, ", _COVARIANCES)]
    ],
    "spencer_tracking_msgs/msg/TrackedPersons": [
        {
            "spencer_tracking_msgs/msg/TrackedPerson": _as_file(
                _TRACKED_PERSON.format("uint64[] detection_ids, ")
            )
        }
    ],
}
