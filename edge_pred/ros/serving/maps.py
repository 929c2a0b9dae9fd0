"""Handing the site's map to the predictor, from a thread of its own."""

import logging
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.transforms import composed
from edge_pred.predictor import Predictor
from edge_pred.ros.intake.frames import Frames
from edge_pred.ros.serving.grid_message import map_from_message
from edge_pred.walls.occupancy import OccupancyMap, warn_of_turn

# The thread rests this many times as long as it has worked, however often maps come.
REST = 9
# A map in another frame than the site's is handed over again once a corner has moved this far.
MOVED_M = 0.05

logger = logging.getLogger("edge_pred")


class Maps:
    """Call it from the ticks' thread. Of the messages that come while it is busy, one is kept."""

    def __init__(
        self, predictor: Predictor, frames: Frames, site_frame: str, given: OccupancyMap | None
    ) -> None:
        self._predictor, self._frames, self._site_frame = predictor, frames, site_frame
        self.refusal = ""  # why the newest message is left out
        self.unplaced = ""  # why the newest map is not in the site's frame
        # A file names no frame.
        self.newest = self._in_site = given and replace(given, frame=site_frame)
        predictor.set_map(self._in_site)
        self._message: bytes | None = None
        self._thread = ThreadPoolExecutor(1, "maps")
        self._job: Future | None = None
        self._rested_s = -math.inf
        self._has_told_of_turn = False

    @property
    def is_handed_over(self) -> bool:
        return self._in_site is not None

    @property
    def is_idle(self) -> bool:
        return (not self._job or self._job.done()) and time.monotonic() >= self._rested_s

    def receive(self, message: bytes) -> None:
        self._message = message

    def ticked(self) -> None:
        if not self.is_idle:
            return
        if self._message is not None:
            self._job, self._message = self._thread.submit(self._work, self._message), None
        elif not _are_one(placed := self._placed(), self._in_site):
            self._job = self._thread.submit(self._work, placed)

    def wait(self) -> None:
        """For a replay, whose ticks are in no hurry, and so need the thread to take no rest."""
        if self._job:
            self._job.result()
        self._rested_s = -math.inf

    def close(self) -> None:
        self._thread.shutdown()

    def _placed(self) -> OccupancyMap | None:
        self.unplaced, newest = "", self.newest
        if newest is None or newest.frame == self._site_frame:
            return newest
        try:
            pose = self._frames.pose(self._site_frame, newest.frame, None)
            return replace(newest, frame=self._site_frame, origin=composed(pose, newest.origin))
        except InputError as error:
            self.unplaced = f"{error}. Is site_frame the map's frame, {newest.frame!r}?"
            return None

    def _work(self, given: bytes | OccupancyMap | None) -> None:
        started_s = time.thread_time()
        try:
            if isinstance(given, bytes):
                self._read(given)
            else:
                self._hand_over(given)
        except Exception as error:  # No map may end the node.
            if not isinstance(given, bytes):
                self.newest = None  # Or it would be tried at every tick.
            refusal = f"the newest map is left out: {str(error) or repr(error)}"
            if not self.refusal:
                logger.warning("%s", refusal)
            self.refusal = refusal
        self._rested_s = time.monotonic() + REST * (time.thread_time() - started_s)

    def _read(self, message: bytes) -> None:
        (new, turn_rad), old = map_from_message(message), self.newest
        self._has_told_of_turn = self._has_told_of_turn or warn_of_turn(turn_rad)
        # Many publishers send one map again and again.
        if not (
            old and _layout(old) == _layout(new) and np.array_equal(old.occupied, new.occupied)
        ):
            # Only the ticks' thread may read TF, so a map in another frame waits for that.
            if new.frame == self._site_frame:
                self._hand_over(new)
            self.newest = new
        self.refusal = ""

    def _hand_over(self, in_site: OccupancyMap | None) -> None:
        self._predictor.set_map(in_site)
        self._in_site = in_site


def _layout(one: OccupancyMap) -> tuple:
    return one.frame, one.resolution_m, one.origin


def _are_one(first: OccupancyMap | None, second: OccupancyMap | None) -> bool:
    if first is None or second is None or first is second:
        return first is second
    moved_m = np.abs(first.corners - second.corners).max()
    return first.occupied is second.occupied and moved_m < MOVED_M
