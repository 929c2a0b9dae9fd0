"""What a tick returns."""

from dataclasses import dataclass, field
from functools import cached_property

from edge_pred.artifacts.difficulty import Difficulty
from edge_pred.artifacts.radii import Radii
from edge_pred.core.errors import ModelError
from edge_pred.core.types import Floats, Floats32, PersonId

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
    # The network's input, paths and probabilities, which only `radius` needs.
    _tensors: tuple[Floats32, Floats32, Floats32] = field(repr=False)
    _period_s: float = field(repr=False)
    _radii: Radii | None = field(repr=False)

    def radius(self, probability: float = 0.9) -> Floats:
        """(people, steps): within how many metres of `paths[:, 0]` the person will be."""
        if self._radii is None:
            raise ModelError("this model has no radii; `edge-pred train` fits them")
        return self._radii.radius_m(probability, self._difficulty, self.age_s / self._period_s)

    @cached_property
    def _difficulty(self) -> Difficulty:
        return Difficulty.of(*self._tensors, self._period_s)
