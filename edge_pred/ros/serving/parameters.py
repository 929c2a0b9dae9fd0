"""The node's parameters, their defaults and their limits."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.core.errors import InputError
from edge_pred.core.settings import Tracking
from edge_pred.core.validation import between, validated
from edge_pred.planning.cost_grid import GridSettings
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.frames import is_odometry
from edge_pred.ros.intake.placement import ROBOT_FRAME
from edge_pred.ros.intake.roles import parse_fields
from edge_pred.ros.intake.selection import PEOPLE_LABELS
from edge_pred.unseen.view import FULL_TURN_RAD, MAX_RANGE_M, View
from edge_pred.venues.venues import DEFAULT_FRAME

MAX_GRID_SIDE_CELLS = 1000
GRID = GridSettings()


@validated
@dataclass(frozen=True)
class Parameters:
    """config/predictor.yaml says what each one means."""

    tracker_topic: str = ""
    fields: str = ""
    labels: Annotated[tuple[str, ...], Field(strict=False)] = PEOPLE_LABELS
    min_score: Annotated[float, between(0, 1)] = 0.0
    fixed_frame: str = "odom"
    robot_frame: str = ROBOT_FRAME
    site_frame: str = DEFAULT_FRAME
    odometry_topic: str = "odom"
    transform_wait_s: Annotated[float, between(0, 1)] = 0.75
    trust_stamps: bool = False
    input_timeout_s: Annotated[float, between(0.2, 10)] = 1.0
    keep_s: Annotated[float, between(0.2, 10)] = Tracking.keep_s
    view_range_m: Annotated[float, between(0.1, MAX_RANGE_M)] = View.range_m
    view_fov_rad: Annotated[float, between(0.01, FULL_TURN_RAD)] = FULL_TURN_RAD
    view_yaw_rad: Annotated[float, between(-FULL_TURN_RAD, FULL_TURN_RAD)] = 0.0
    model: str = DEFAULT_MODEL
    venues: str = ""
    memory: str = ""
    memory_period_s: Annotated[float, between(1, 86_400)] = 300.0
    map: str = ""
    map_topic: str = "map"
    backend: str = "auto"
    precision: str = "auto"
    threads: Annotated[int, between(0, 256)] = 0
    build_engines: bool = True
    build_memory_mb: Annotated[int, between(100, 1_000_000)] = 3000
    radius_probability: Annotated[float, between(0.1, 0.99)] = 0.9
    adapt: bool = True
    grid_size_m: Annotated[float, between(1, 200)] = GRID.size_m
    grid_resolution_m: Annotated[float, between(0.02, 1)] = GRID.resolution_m
    # Nav2 reads 100 as lethal, and from 99 on as nearly so.
    grid_max_cost: Annotated[int, between(1, 95)] = GRID.max_cost
    grid_half_life_s: Annotated[float, between(0.1, 100)] = GRID.half_life_s
    person_radius_m: Annotated[float, between(0.05, 2)] = GRID.person_radius_m
    robot_radius_m: Annotated[float, between(0, 2)] = GRID.robot_radius_m
    robot_speed_m_s: Annotated[float, between(0, 5)] = 0.0
    # Nav2 reads a limit of 0 as no limit.
    cautious_speed_percent: Annotated[float, between(1, 100)] = 30.0

    def __post_init__(self) -> None:
        for name in ("fixed_frame", "robot_frame", "site_frame", "model"):
            if not getattr(self, name).strip("/ "):
                raise InputError(f"{name} must not be empty")
        site_frame = frame_name(self.site_frame)
        if is_odometry(site_frame) or site_frame == frame_name(self.robot_frame):
            cause = "starts afresh at every boot" if is_odometry(site_frame) else "is the robot's"
            raise InputError(
                f"site_frame is {site_frame!r}, which {cause}. Name the localiser's frame. With no "
                "localiser, leave site_frame and memory at their defaults: the node still learns"
            )
        parse_fields([self.fields], "fields")
        if not any(self.labels):
            raise InputError('labels must not be empty; ["*"] takes every detection')
        if self.grid_size_m / self.grid_resolution_m > MAX_GRID_SIDE_CELLS:
            raise InputError(
                f"grid_size_m / grid_resolution_m must be at most {MAX_GRID_SIDE_CELLS} cells"
            )

    @property
    def view(self) -> View:
        return View(self.view_range_m, min(self.view_fov_rad, View.fov_rad), self.view_yaw_rad)

    @property
    def listens_for_maps(self) -> bool:
        return not self.map and self._names_map_topic

    @property
    def _names_map_topic(self) -> bool:
        """A launch argument cannot be empty, so a word turns the topic off too."""
        return self.map_topic.lower() not in ("", "none")

    def idle(self) -> list[str]:
        """Of those that were changed, and that the others leave with no effect."""
        causes = {
            "map_topic": "map names a file" if self.map and self._names_map_topic else "",
            "memory_period_s": "" if self.memory and self.adapt else "no memory file is written",
            "build_memory_mb": "" if self.build_engines else "build_engines is false",
        }
        return [
            f"{name} has no effect, since {cause}"
            for name, cause in causes.items()
            if cause and getattr(self, name) != getattr(Parameters, name)
        ]

    def grid(self, measured_m_s: float) -> GridSettings:
        shape = self.grid_size_m, self.grid_resolution_m, self.grid_max_cost, self.grid_half_life_s
        speed_m_s = self.robot_speed_m_s or measured_m_s
        return GridSettings(*shape, self.person_radius_m, self.robot_radius_m, speed_m_s)

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Parameters":
        # YAML reads the label 0 as a number, and a launch argument gives a list as text.
        labels = given.get("labels", cls.labels)
        if isinstance(labels, str | int | float):
            labels = str(labels).split(",")
        given = given | {"labels": tuple(str(label).strip("[]'\" ") for label in labels or ())}
        if isinstance(given.get("fields"), list | tuple):
            given["fields"] = " ".join(map(str, given["fields"]))
        if given.get("model") == "":
            del given["model"]
        return cls(**given)
