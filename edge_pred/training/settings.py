"""Settings of a training run: a preset's defaults, then a file's, then the command line's."""

import difflib
import math
from dataclasses import dataclass, fields, replace
from typing import Any

from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, DEFAULT_MODEL, VENUE_GRAPH
from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling
from edge_pred.models.registry import preset_architecture, sampling_for

LED_ARCHITECTURE = ("denoising_steps", "first_step_weight", "last_step_weight")
GRAPH_ARCHITECTURE = ("collision_weight",)
RANGES = {
    "steps": (1, 10**8),
    "pretraining_steps": (0, 10**8),
    "batch_size": (1, 65_536),
    "learning_rate": (1e-9, 10),
    "muon_learning_rate": (0, 10),
    "weight_decay": (0, 1),
    "warmup_steps": (0, 10**8),
    "extra_share": (0, 0.95),
    "seed": (0, 2**32 - 1),
    "period_s": (0.02, 1),
    "history_steps": (2, 100),
    "future_steps": (3, 200),
    "denoising_steps": (0, 5),
    "first_step_weight": (0, 100),
    "last_step_weight": (0, 100),
    "collision_weight": (0, 1000),
}


@dataclass(frozen=True)
class Settings:
    model: str = DEFAULT_MODEL
    preset: str = "edge"
    steps: int = 16_000
    # LED's stage 1, which trains its denoiser; or SPU-BERT's masked-trajectory pre-training.
    pretraining_steps: int = 0
    batch_size: int = 128  # over all processes
    learning_rate: float = 2e-3
    # Above 0, the hidden layers' matrices learn by Muon at this rate, instead of by AdamW.
    muon_learning_rate: float = 0.0
    weight_decay: float = 0.05
    warmup_steps: int = 200
    # The share of each batch that comes from the extra recordings, if there are any.
    extra_share: float = 0.5
    mixed_precision: bool = False
    seed: int = 0
    period_s: float = Sampling.period_s
    history_steps: int = Sampling.history_steps
    future_steps: int = Sampling.future_steps
    # LED's alone. None keeps the architecture's.
    denoising_steps: int | None = None
    first_step_weight: float | None = None
    last_step_weight: float | None = None
    # The venue graph's alone.
    collision_weight: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kinds: Any = field.type | int if issubclass(float, field.type) else field.type  # type: ignore[arg-type,operator]
            if not isinstance(value, kinds) or isinstance(value, bool) != (field.type is bool):
                kind = getattr(field.type, "__name__", field.type)
                raise InputError(f"{field.name} must be of the type {kind}, not {value!r}")
            low, high = RANGES.get(field.name, (-math.inf, math.inf))
            if isinstance(value, int | float) and not low <= value <= high:
                raise InputError(f"{field.name} must be from {low:g} to {high:g}, not {value!r}")
        given = self.architecture_changes
        if not self.is_led and (names := [name for name in given if name in LED_ARCHITECTURE]):
            raise InputError(f"{', '.join(names)}: only LED has this setting")
        if self.model != VENUE_GRAPH and self.collision_weight is not None:
            raise InputError(f"collision_weight: only {VENUE_GRAPH} has this setting")
        if self.model == VENUE_GRAPH and self.pretraining_steps:
            raise InputError(f"pretraining_steps: {VENUE_GRAPH} has no pre-training")
        if self.first_step_weight == self.last_step_weight == 0:
            raise InputError("first_step_weight and last_step_weight cannot both be 0")

    @property
    def is_led(self) -> bool:
        return self.model.startswith("led")

    @property
    def sampling(self) -> Sampling:
        max_gap_s = max(Sampling.max_gap_s, 1.25 * self.period_s)
        timed = Sampling(self.period_s, self.history_steps, self.future_steps, max_gap_s=max_gap_s)
        return sampling_for(self.model, timed)

    @property
    def architecture_changes(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in LED_ARCHITECTURE + GRAPH_ARCHITECTURE}
        return {name: value for name, value in values.items() if value is not None}


def resolve_settings(given: dict[str, Any], weights: dict[str, Any] | None = None) -> Settings:
    """`weights` holds the settings that are fixed by the model being fine-tuned, if one is."""
    names = [field.name for field in fields(Settings)]
    for name in given.keys() - names:
        close = difflib.get_close_matches(name.lower(), names, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(names)}."
        raise InputError(f"no setting is called {name!r}. {hint}")
    for name, fixed in (weights or {}).items():
        if given.get(name, fixed) != fixed:
            raise InputError(f"{name} is {fixed!r} in the weights of --from, and cannot change")
    given = given | (weights or {})
    asked = Settings(**given)
    if asked.model != CONSTANT_VELOCITY:
        preset_architecture(asked.model, asked.preset)

    defaults: dict[str, Any] = {"steps": 8000} if asked.model.endswith("-single") else {}
    if asked.preset == "paper":
        defaults = {"steps": 400_000, "batch_size": 32, "learning_rate": 1e-4}
        defaults |= {"weight_decay": 0.01, "warmup_steps": 1000}
        if asked.model == VENUE_GRAPH:
            defaults |= {"learning_rate": 5e-4, "weight_decay": 1e-4}
    if weights:
        defaults |= {"steps": 3000, "learning_rate": defaults.get("learning_rate", 1e-3)}
    elif asked.model in ("spu-bert", VENUE_GRAPH) and asked.preset == "edge":
        # The two rates rise and fall together, so that --learning-rate governs every weight.
        rate = given.get("learning_rate", 3e-3)
        defaults = {"steps": 10_000} if asked.model == VENUE_GRAPH else {"batch_size": 192}
        defaults["learning_rate"] = rate
        defaults["muon_learning_rate"] = min(round(rate / 0.3, 12), 10.0)
    elif asked.is_led:
        defaults["pretraining_steps"] = (defaults | given).get("steps", asked.steps) // 4 + 1
    settings = replace(asked, **(defaults | given))
    if (
        settings.is_led
        and not weights
        and settings.pretraining_steps == 0 != settings.denoising_steps
    ):
        raise InputError("LED's denoiser is trained in pretraining_steps, so they cannot be 0")
    return settings
