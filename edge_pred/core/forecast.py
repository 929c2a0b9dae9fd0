"""What a tick returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from edge_pred.core.types import Floats, PersonId

STAGES = ("observe", "encode", "network", "decode")


@dataclass(frozen=True, eq=False)
class Forecast:
    """Where people will be, in the fixed frame. Later ticks never change its arrays."""

    ids: list[PersonId]
    # (people, modes, steps, 2), metres. Mode 0 has the least expected error; the others follow
    # by falling probability.
    paths: Floats = field(repr=False)
    probabilities: Floats = field(repr=False)  # (people, modes), each row summing to 1
    stamp_s: float  # NaN only if nothing was observed yet and no time was given
    times_s: Floats = field(repr=False)  # (steps,), offsets from stamp_s
    age_s: Floats = field(repr=False)  # (people,), since each person was seen
    backend: str
    precision: str
    latency_ms: float
    stage_ms: dict[str, float] = field(repr=False)  # "observe" is since the previous forecast
    dropped_samples: int  # non-finite or impossible positions since the previous forecast
    reason: str  # why people may be missing or wrong; empty if there is no sign of that
    _radius_m: Callable[[float], Floats] = field(repr=False)

    @property
    def status(self) -> Literal["ok", "degraded"]:
        return "degraded" if self.reason else "ok"

    def radius(self, probability: float = 0.9) -> Floats:
        """(people, steps): within how many metres of `paths[:, 0]` the person will be."""
        return self._radius_m(probability)
