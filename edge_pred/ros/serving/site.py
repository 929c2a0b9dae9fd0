"""Keeping the site's venues, memory and map where TF says that they are."""

from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import Pose
from edge_pred.memory.file import StoredMemory, memory_path
from edge_pred.predictor import Predictor
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.links import NoTransformError
from edge_pred.ros.intake.placement import Intake
from edge_pred.ros.serving.maps import Maps
from edge_pred.ros.serving.memory_saves import Claim, MemorySaves
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.site_frame import SiteFrame
from edge_pred.venues.venues import Venues
from edge_pred.walls.occupancy import OccupancyMap

OTHER_FLOOR = (
    "the map is of another floor than the memory file, so that file is not used here, and what is "
    "learned here is not saved. Name a folder as memory, to keep every floor"
)
NO_MAP = "no map has come yet, so no file of the memory folder is used, and nothing is saved"


class SiteFiles(NamedTuple):
    """What the parameters name. The predictor has loaded the memory itself."""

    venues: Venues | None = None
    map: OccupancyMap | None = None
    claim: Claim | None = None  # of the memory file, if that is to be written
    floors: Mapping[Path, StoredMemory] | None = None  # what it holds, if it is a folder


class ServedSite:
    def __init__(
        self, parameters: Parameters, predictor: Predictor, intake: Intake, files: SiteFiles
    ) -> None:
        self._parameters, self._predictor, self._intake = parameters, predictor, intake
        self._files = files
        self.frame = SiteFrame(parameters.site_frame, intake, predictor.tracking)
        self._unplaced, self._has_been_placed = "nothing has arrived yet", False
        self._pose: Pose | None = None
        predictor.place_site(None)
        if parameters.memory:
            predictor.assign_memory_file(memory_path(parameters.memory).resolve(), files.floors)
        self.maps = Maps(predictor, intake.frames, self.frame.name, files.map)
        self.saves = files.claim and MemorySaves(
            files.claim, predictor, self.frame.name, parameters.memory_period_s
        )

    @property
    def warnings(self) -> list[str]:
        """Of faults that leave the forecasts as they are."""
        has_no_file = self._parameters.memory and not self._predictor.memory_file
        return [
            self.saves.problem if self.saves else "",
            self.maps.refusal,
            self._predictor.map_warning,
            (OTHER_FLOOR if self._files.floors is None else NO_MAP) if has_no_file else "",
        ]

    def place(self, now_s: float, observed_s: float) -> None:
        """Before each observation and each forecast, since odometry drifts."""
        if correction := self.frame.follow(now_s):
            self._predictor.correct(correction)
        try:
            if (pose := self.frame.pose(now_s, observed_s)) != self._pose:
                self._predictor.place_site(pose)
                self._pose = pose
            self._unplaced, self._has_been_placed = "", True
        except InputError as error:
            self._predictor.place_site(None)
            self._pose, self._unplaced = None, str(error)

    def before_forecast(self) -> str:
        """Returns why a file that the user has named is left out of it."""
        return self._place_venues() or self._unplaced_files()

    def ticked(self, now_s: float) -> None:
        if self.saves:
            self.saves.ticked(now_s, self._predictor.memory_changes, not self._unplaced)
        self.maps.ticked()

    def close(self) -> None:
        if self.saves:
            # Once it has been placed, the memory takes in nothing while TF does not give its frame.
            self.saves.close(self._predictor.memory_changes if self._has_been_placed else 0)
        self.maps.close()

    def values(self) -> dict[str, object]:
        """For the diagnostics."""
        name = self.frame.name
        values: dict[str, object] = {
            "site_frame": f"{name} is not placed: {self._unplaced}" if self._unplaced else name,
            "map": self._map_state(),
        }
        if self._predictor.manifest.sampling.pieces:
            values["memory_pieces"] = self._predictor.memory_pieces
            values["memory_frame"] = self._intake.fixed_frame if self._unplaced else name
            values["memory_file"] = self._predictor.memory_file or "none"
            values["memory_saved"] = self._saved()
        return values

    def _place_venues(self) -> str:
        if (venues := self._files.venues) is None:
            return ""
        try:
            pose = self._intake.frames.pose(
                self._intake.fixed_frame, frame_name(venues.frame), None
            )
        except NoTransformError as error:
            self._predictor.set_venues(None)
            return f"the venues are left out, since {error}"
        self._predictor.set_venues(venues.moved(pose))
        return ""

    def _unplaced_files(self) -> str:
        if self._unplaced and self._parameters.memory:
            return f"the memory file is neither used nor written, since {self._unplaced}"
        if self._unplaced and self._files.map:
            return f"the map is left out, since {self._unplaced}"
        return ""

    def _map_state(self) -> str:
        maps, newest = self.maps, self.maps.newest
        if newest is None:
            return "none"
        if cause := maps.unplaced or self._unplaced:
            return f"not in use, since {cause}"
        height, width = newest.occupied.shape
        size = f"{width} by {height} cells of {newest.resolution_m:g} m, in {newest.frame}"
        return f"in use: {size}" if maps.is_handed_over else "being read"

    def _saved(self) -> str:
        if not self.saves:
            return f"never: {'adapt is false' if self._parameters.memory else 'no file is named'}"
        if self.saves.saved_at_s is None:
            return "not yet"
        return datetime.fromtimestamp(self.saves.saved_at_s, timezone.utc).isoformat("T", "seconds")
