"""What a user may have to say about recordings, beyond their paths."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.offline.data.columns import parse_mapping
from edge_pred.ros.intake.roles import parse_fields
from edge_pred.ros.intake.selection import PEOPLE_LABELS

BAG_FIELDS = (
    "topic",
    "tf_topic",
    "odometry_topic",
    "min_score",
    "labels",
    "trust_stamps",
    "fields",
)


@dataclass(frozen=True)
class Reading:
    fps: float | None = None  # for files that count frames and do not state their rate
    odometry: Path | None = None  # the folder of JRDB's odometry files
    columns: tuple[str, ...] = ()  # a table's own names for ours, as in "id=who"
    xy_frame: str | None = None  # of a table with the robot's pose: "robot" or "world"
    labels: tuple[str, ...] = PEOPLE_LABELS  # the classes that are people, in a table or a bag
    # The rest is for bags. None takes the only topic of the right type, or the odometry frame.
    topic: str | None = None
    fields: tuple[str, ...] = ()  # where the tracker's messages keep what, as in "id=track_id"
    tf_topic: str | None = None
    odometry_topic: str | None = None
    frame: str | None = None
    min_score: float = 0.0
    trust_stamps: bool = False  # the clocks agreed, however late the messages were recorded
    # The fields that a reader has had a use for. Copies by `replace` share it.
    used: set[str] = field(default_factory=set, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.fps is not None and not (math.isfinite(self.fps) and self.fps > 0):
            raise InputError(f"--fps must be a finite number above 0, not {self.fps}")
        if self.xy_frame not in (None, "robot", "world"):
            raise InputError(f"--xy-frame must be robot or world, not {self.xy_frame!r}")
        pairs = {parse_mapping(pair) for pair in self.columns}
        if len({theirs for _, theirs in pairs}) < len(pairs):
            raise InputError(f"--column gives one column two meanings: {', '.join(self.columns)}")
        parse_fields(self.fields, "--field")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"--min-score must be from 0 to 1, not {self.min_score}")

    def frame_rate(self) -> float | None:
        """For a file that does not state its own."""
        self.used.add("fps")
        return self.fps

    def unused(self) -> list[str]:
        """Of the fields that only some formats read."""
        some = ("fps", "odometry", "columns", "xy_frame", *BAG_FIELDS)
        return [name for name in some if name not in self.used]
