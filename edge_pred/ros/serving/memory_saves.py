"""The node's memory file or folder: claimed at the start, and saved beside the ticks."""

import errno
import fcntl
import logging
import math
import os
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable
from edge_pred.predictor import Predictor

RETRY_S = 30.0
FULL = (errno.ENOSPC, errno.EDQUOT)

logger = logging.getLogger("edge_pred")


class Claim:
    """The right to write a file, or a folder's, which ends with the process. Take it first."""

    def __init__(self, path: Path, is_folder: bool = False) -> None:
        self.path, self._lock = path.resolve(), -1
        self._folder = self.path if is_folder else self.path.parent
        self._lock_name = ".lock" if is_folder else f".{self.path.name}.lock"
        if not is_folder:
            check_writable(path)
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{path} is not a regular file")
        try:
            self.hold()
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError as error:
            # A full disk may have room by the first save.
            if error.errno not in FULL:
                self.release()
                raise InputError(f"{path} cannot be written: {error}") from None

    def hold(self) -> None:
        """The lock is on a file beside it, since each save replaces the file itself."""
        if self._lock >= 0:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self._folder / self._lock_name, os.O_RDONLY | os.O_CREAT, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(lock)
            if not isinstance(error, BlockingIOError):
                raise
            raise InputError(
                f"another node is learning into {self.path}. Give each its own, or set adapt "
                "to false in those that only read it"
            ) from None
        self._lock = lock

    def release(self) -> None:
        if self._lock >= 0:
            os.close(self._lock)
            self._lock = -1


class MemorySaves:
    """`changes` is a count that moves whenever a floor that has a file learns or forgets."""

    def __init__(self, claim: Claim, predictor: Predictor, frame: str, period_s: float) -> None:
        self.problem = ""  # why the last save failed
        self.saved_at_s: float | None = None  # by the system's clock
        self._claim, self._predictor, self._frame = claim, predictor, frame
        self._period_s, self._waited_s, self._clock_s = period_s, 0.0, math.inf
        self._saved_changes = 0
        self._saved: dict[Path, int] = {}  # each file's own count
        self._thread = ThreadPoolExecutor(1, "memory saves")
        self._saving: Future | None = None

    def ticked(self, now_s: float, changes: int, is_placed: bool) -> None:
        """Straight after a forecast, when the copy has most of a tick to itself."""
        # Summed, so that a clock that keeps going back does not put the save off for ever.
        self._waited_s += max(now_s - self._clock_s, 0)
        self._clock_s = now_s
        is_due = self._waited_s >= min(self._period_s, RETRY_S if self.problem else math.inf)
        is_idle = not self._saving or self._saving.done()
        if is_due and is_idle and is_placed and changes != self._saved_changes:
            self._waited_s, self._saving = 0.0, self._thread.submit(self._save, changes)

    def wait(self) -> None:
        if self._saving:
            self._saving.result()

    def close(self, changes: int) -> None:
        self._thread.shutdown()
        if changes != self._saved_changes:
            self.problem = ""  # Or the last word in the log might be left out as a repeat.
            self._save(changes)
        self._claim.release()

    def _save(self, changes: int) -> None:
        files = self._predictor.memory_files.items()
        due = [(file, count) for file, count in files if count != self._saved.get(file, 0)]
        # One floor's fault must not cost the others their save.
        if faults := [fault for one in due if (fault := self._fault_in_saving(*one))]:
            problem = f"the memory is not saved: {faults[0]}"
            if not self.problem:
                logger.warning("%s", problem)
            self.problem = problem
            return
        if self.problem:
            logger.info("The memory is saved again.")
        self.problem, self._saved_changes = "", changes

    def _fault_in_saving(self, file: Path, changes: int) -> str:
        try:
            self._claim.hold()
            # It refuses to replace what another program has written there since.
            self._predictor.save_memory(file, self._frame)
        except Exception as error:  # Forecasts go on, whatever the cause.
            return str(error) or repr(error)
        self._saved[file], self.saved_at_s = changes, time.time()
        return ""
