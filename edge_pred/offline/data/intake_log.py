"""What reading a bag showed of its tracker, beyond the people that it gave."""

from typing import NamedTuple

from edge_pred.core.errors import InputError
from edge_pred.core.types import Floats


class IntakeLog(NamedTuple):
    """Where a bag holds several runs, each has its own messages, and the whole bag's counts."""

    bag: str
    topic: str
    message_type: str
    fixed_frame: str
    messages_s: Floats  # (usable messages, 2): when each was recorded, and its stamp
    detections: int
    dropped: dict[str, int]  # by cause
    other_labels: dict[str, int]  # detections that were left out, by label


class NobodyError(InputError):
    """A recording reads well, but gives no people. A bag's `log` may show why."""

    def __init__(self, message: str, log: IntakeLog | None = None) -> None:
        super().__init__(message)
        self.log = log
