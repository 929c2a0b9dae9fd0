"""The public face of the pipeline: loading, the lock, and the checks of arguments."""

import logging
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from time import perf_counter

from numpy.typing import ArrayLike

from edge_pred.artifacts.manifest import DEFAULT_MODEL, ExportedModel, Manifest
from edge_pred.backends.failover import Failover
from edge_pred.backends.selection import Request, choose_backends
from edge_pred.core.errors import BackendError, InputError
from edge_pred.core.forks import ProcessLock, fork_safe_lock
from edge_pred.core.kernels import load_kernels
from edge_pred.core.settings import Tracking
from edge_pred.core.transforms import Pose
from edge_pred.core.types import PersonId
from edge_pred.forecast import Forecast
from edge_pred.localisation.relocalisations import Correction
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.grid import Memory
from edge_pred.pipeline import Pipeline
from edge_pred.planning import cost_grid  # noqa: F401  (so that `load` readies its kernels too)
from edge_pred.site.saves import Saves
from edge_pred.site_files import require_memory, usable_map, usable_memory, usable_venues
from edge_pred.tracking.cadence import Cadence
from edge_pred.tracking.details import checked_details
from edge_pred.tracking.health import Counts
from edge_pred.tracking.observation import Measurements, checked_observation, checked_stamp
from edge_pred.tracking.reasons import Cause
from edge_pred.unseen.view import ALL_ROUND, View
from edge_pred.venues.venues import Venues
from edge_pred.walls.occupancy import OccupancyMap, checked_pose
from edge_pred.walls.sketching import sketch_of
from edge_pred.walls.walls import prepare

logger = logging.getLogger("edge_pred")


class Predictor:
    """Keeps each id's history and forecasts everyone at once. Any thread may call it."""

    def __init__(
        self,
        failover: Failover,
        tracking: Tracking,
        adapt: bool = True,
        memory: StoredMemory | None = None,
        view: View = ALL_ROUND,
    ) -> None:
        load_kernels()
        self.manifest: Manifest = failover.manifest
        self.tracking, self.adapt, self.view = tracking, adapt, view
        self._failover = failover
        self._pipeline = Pipeline(
            self.manifest.sampling, tracking, adapt, memory, self.manifest, view
        )
        self._closed, self._observing_s = False, 0.0
        self._lock, self._changing_site = fork_safe_lock(), ProcessLock()
        self._site, self._saves = self._pipeline.site, Saves(self._pipeline.site, self._lock)

    @classmethod
    def load(
        cls,
        model: str | Path | ExportedModel | None = None,
        backend: str = "auto",
        precision: str = "auto",
        *,
        venues: Venues | str | Path | None = None,
        memory: StoredMemory | str | Path | None = None,
        map: OccupancyMap | str | Path | None = None,
        view: View | None = None,
        threads: int | None = None,
        cuda: str = Request.cuda,
        gpu_deadline_s: float | None = None,
        keep_s: float = Tracking.keep_s,
        max_speed_m_s: float = Tracking.max_speed_m_s,
        max_robot_speed_m_s: float = Tracking.max_robot_speed_m_s,
        max_robot_turn_rad_s: float = Tracking.max_robot_turn_rad_s,
        repair_ids: bool = Tracking.repair_ids,
        adapt: bool = True,
    ) -> "Predictor":
        """Load a shipped model by name, or an exported folder, checked and warm.

        `auto` takes the fastest backend that passes its check, and falls back if that fails
        later. A backend asked for by name raises instead. With `adapt`, the radii follow the
        errors that the predictor meets, and its memory of the site grows. `memory` is a file to
        start from, and `map` is a Nav2 map's YAML file. Both are in the forecast's frame. `view`
        is what the tracker can see, for `unseen_risk`.
        """
        if not isinstance(adapt, bool):
            raise InputError(f"adapt must be True or False, not {adapt!r}")
        if not isinstance(view, View | None):
            raise InputError(f"view must be a View(range_m, fov_rad, yaw_rad), not {view!r}")
        tracking = Tracking(
            keep_s, max_speed_m_s, max_robot_speed_m_s, max_robot_turn_rad_s, repair_ids
        )
        request = Request(backend, precision, threads, cuda, gpu_deadline_s)
        exported = (
            model
            if isinstance(model, ExportedModel)
            else ExportedModel.open(DEFAULT_MODEL if model is None else model)
        )
        if exported.manifest.radii is None:
            logger.warning("%s is untrained: use it for timing only", exported.source)
        venues = usable_venues(venues, exported.manifest)
        stored = usable_memory(memory, exported.manifest)
        occupancy = usable_map(map)
        load_kernels()
        predictor = cls(
            choose_backends(exported, request), tracking, adapt, stored, view or ALL_ROUND
        )
        predictor.set_venues(venues)
        predictor.set_map(occupancy)
        return predictor

    @property
    def backend(self) -> str:
        """The one that is asked first. A forecast names the one that answered it."""
        return self._failover.backends[0].name

    @property
    def precision(self) -> str:
        return self._failover.backends[0].precision

    @property
    def backend_reason(self) -> str:
        return self._failover.reason

    @property
    def has_lost_backend(self) -> bool:
        """Whether one kept failing, and was given up. `backend_reason` then says why."""
        return self._failover.has_switched

    @property
    def failed_calls(self) -> int:
        """How many ticks a spare backend has answered since the load."""
        return self._failover.failed_calls

    @property
    def counts(self) -> Counts:
        """Faults met and repaired, since the load or the last `reset`."""
        with self._lock:
            return self._pipeline.tracker.counts

    @property
    def cadence(self) -> Cadence:
        """How often and how late the tracker has been reporting."""
        return self._pipeline.tracker.health.cadence

    @property
    def coverage(self) -> dict[float, float]:
        """By seconds ahead, the share of recent forecasts that `radius(0.9)` held; NaN if none."""
        with self._lock:
            return self._pipeline.scorer.coverage if self._pipeline.scorer else {}

    @property
    def memory_pieces(self) -> int:
        """How many pieces of tracks the forecasts can recall now."""
        with self._lock:
            memory = self._site.usable_memory
            return 0 if memory is None else len(memory)

    @property
    def map_warning(self) -> str:
        """Empty, unless most people have lately stood on the map's walls. It is logged too."""
        return self._site.walls.fit.warning

    @property
    def velocity_warning(self) -> str:
        """Empty, unless the tracker's velocities are ignored for being wrong. It is logged too."""
        return self._pipeline.tracker.velocity_warning

    @property
    def memory_changes(self) -> int:
        """For the node: it changes whenever one of `memory_files` is worth saving."""
        return self._saves.changes

    @property
    def memory_files(self) -> dict[Path, int]:
        """For the node: each floor's file, and how often its memory has learned or forgotten."""
        files = ((self._saves.file_of(floor), floor.changes) for floor in self._site.floors.all)
        return {file: changes for file, changes in files if file}

    @property
    def memory_file(self) -> Path | None:
        """For the node: the one of `memory_files` that is this floor's."""
        return self._saves.file_of(self._site.floors.current)

    def step(
        self,
        stamp_s: float,
        ids: Iterable[PersonId],
        xy: ArrayLike,
        robot_pose: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
        headings: ArrayLike | None = None,
    ) -> Forecast:
        """`observe`, then `predict`. The forecast's latency covers both."""
        started_s = perf_counter()
        with self._lock:
            self.observe(stamp_s, ids, xy, robot_pose, velocities, sizes, headings)
            return self._forecast(None, started_s)

    def observe(
        self,
        stamp_s: float,
        ids: Iterable[PersonId],
        xy: ArrayLike,
        robot_pose: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
        headings: ArrayLike | None = None,
    ) -> None:
        """Add where people were at `stamp_s`, as (N, 2) metres.

        With `robot_pose` (x, y, yaw), `xy` is in the robot's frame; without, in a fixed frame.
        The rest is along the same axes, with NaN for unknown: (N, 2) `velocities` in m/s over the
        ground, (N, 2) `sizes` as length and width in metres, and (N,) `headings` in radians.
        """
        started_s = perf_counter()
        seen = checked_observation(stamp_s, ids, xy, robot_pose)
        yaw_rad = seen.robot_pose.yaw_rad if seen.robot_pose else 0.0
        details = checked_details(len(seen.ids), velocities, sizes, headings, yaw_rad)
        measurements = seen.in_world(details)
        with self._lock:
            self._pipeline.tracker.health.check_pose(robot_pose is not None)
            self._pipeline.observe(measurements)
            self._observing_s += perf_counter() - started_s

    def update(self, measurements: Measurements) -> None:
        """`observe`, for what an intake has checked and put in the fixed frame."""
        with self._lock:
            self._pipeline.observe(measurements)

    def predict(self, now_s: float | None = None) -> Forecast:
        """Forecast everyone seen lately, from `now_s` or else the newest stamp."""
        started_s = perf_counter()
        with self._lock:
            return self._forecast(now_s, started_s)

    def set_venues(self, venues: Venues | str | Path | None) -> None:
        """Use these venues from the next forecast on. They must be in the forecast's frame."""
        venues = usable_venues(venues, self.manifest)
        with self._lock:
            self._site.set_venues(venues)

    def set_map(self, map: OccupancyMap | str | Path | None) -> None:
        """Keep paths out of this map's walls. It is in the site's frame: see `place_site`.

        Other threads' ticks go on while it is read. If it contradicts the last, it is of another
        floor: all that was learned is set aside, and comes back with its own map.
        """
        occupancy, site = usable_map(map), self._site
        with self._changing_site:
            match = site.floors.recognised(sketch_of(occupancy) if occupancy else None)
            with self._lock:
                crossings = match.floor.walls.crossings
            prepared = prepare(occupancy, crossings, match.floor.loaded) if occupancy else None
            with self._lock:
                site.set_map(match, prepared)

    def set_memory(self, memory: StoredMemory | str | Path | None) -> None:
        """Go on from this memory file, or from none, as if it had been given to `load`.

        All that was learned of its floor is dropped, so save that first. The tracks stay, and other
        threads' ticks go on meanwhile. A file of another floor than the map waits for its own map.
        """
        stored, site = usable_memory(memory, self.manifest), self._site
        with self._changing_site:
            floor, old = site.floors.new_floor(stored), site.floors.floor_of(stored)
            occupancy = site.walls.map
            if occupancy and old is not site.floors.current:
                logger.warning("The memory file is of another floor, and waits for its own map.")
                with self._saves.turn, self._lock:
                    site.floors.put(floor, old)
                return
            match = site.floors.match_for(floor, occupancy)
            prepared = prepare(occupancy, set(), stored) if occupancy else None
            with self._saves.turn, self._lock:
                site.set_floor(match, prepared, old)

    def place_site(self, site_in_world: Pose | None) -> None:
        """Say where the site's frame is in the forecast's, as TF does for `map` in `odom`.

        None says that it is unknown, and then no walls apply. Until the first call, the two frames
        are taken to be one.
        """
        if site_in_world is not None:
            site_in_world = checked_pose(site_in_world, "site_in_world")
        with self._lock:
            self._site.place(site_in_world)

    def relocalised(self) -> None:
        """Forget what the last minute taught of the site, since the robot's pose was wrong."""
        self.correct(None)

    def correct(self, correction: Correction | None) -> None:
        """`relocalised`, for the node: it knows each correction of the pose, however small."""
        with self._lock:
            self._site.corrected(correction)

    def remembered(self, frame: str | None = None) -> StoredMemory:
        """A copy of the site's memory. Its frame is called as in the loaded file, or `map`."""
        require_memory(self.manifest)
        return self._saves.stored(self._site.floors.current, frame)

    def save_memory(
        self, path: str | Path, frame: str | None = None, *, overwrite: bool = False
    ) -> None:
        """Write the site's memory, for `load(memory=)`. Other threads' ticks go on meanwhile.

        It replaces a file that this predictor loaded, or has saved since its last `reset`, with the
        memory of that file's floor. Any other path gets this floor's. Another memory needs
        `overwrite`, and a file that does not read as a memory is never replaced.
        """
        require_memory(self.manifest)
        self._saves.write(path, frame, overwrite)

    def assign_memory_file(
        self, path: Path, floors: Mapping[Path, StoredMemory] | None = None
    ) -> None:
        """For the node: the first floor's file, or a folder for all floors and what it holds."""
        with self._changing_site, self._saves.turn:
            self._saves.assign(path, floors)

    def switch(self, failover: Failover) -> None:
        """Answer from other backends of the same model, and keep the histories."""
        with self._lock:
            old, self._failover = self._failover, failover
            failover.failed_calls += old.failed_calls
        old.close()

    def reset(self) -> None:
        """Forget every person, the pose, the counts, and all that was learned since the load."""
        self.reset_to(None)

    def reset_to(self, memory: Memory | None) -> None:
        """`reset`, for simulations: it takes over `memory`, if given, for the loaded one."""
        with self._saves.turn, self._lock:
            self._pipeline.reset(memory)
            self._observing_s = 0.0

    def restart_clock(self) -> None:
        """Forget every person, since the caller's clock has gone back. The counts go on."""
        with self._lock:
            self._pipeline.tracker.restart(Cause.TIME_WENT_BACK)

    def close(self) -> None:
        """Free the backend now, instead of when the predictor is collected."""
        with self._lock:
            self._closed = True
            self._failover.close()

    def __enter__(self) -> "Predictor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forecast(self, now_s: float | None, started_s: float) -> Forecast:
        if self._closed:
            raise BackendError("this predictor is closed; load another")
        now_s = self._resolved(now_s)
        forecast = self._pipeline.forecast(now_s, self._failover, started_s, self._observing_s)
        self._observing_s = 0.0
        return forecast

    def _resolved(self, now_s: float | None) -> float:
        continuity = self._pipeline.tracker.continuity
        if now_s is None:
            return continuity.newest_stamp_s if continuity.newest_stamp_s > -math.inf else math.nan
        now_s = checked_stamp(now_s, "now_s")
        if continuity.is_too_late(now_s):
            raise InputError(
                f"now_s is {continuity.newest_stamp_s - now_s:.6g} s before the newest "
                "observation. Are now_s and stamp_s on the same clock?"
            )
        return now_s
