"""Which engines to build: the defaults, or a recipe file."""

from dataclasses import dataclass, fields
from typing import Any

from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.core.errors import InputError
from edge_pred.core.settings import BATCH_SIZES, PRECISIONS


@dataclass(frozen=True)
class BuildRecipe:
    models: tuple[str, ...] = (DEFAULT_MODEL,)
    precisions: tuple[str, ...] = PRECISIONS
    batch_sizes: tuple[int, ...] = BATCH_SIZES

    def __post_init__(self) -> None:
        if not self.models or not all(isinstance(model, str) for model in self.models):
            raise InputError(f"models must be names or folders, not {list(self.models)}")
        for name, known in (("precisions", PRECISIONS), ("batch_sizes", BATCH_SIZES)):
            asked = getattr(self, name)
            if not asked or any(repr(value) not in map(repr, known) for value in asked):
                raise InputError(f"{name} must be among {list(known)}, not {list(asked)}")

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "BuildRecipe":
        names = [field.name for field in fields(cls)]
        for name, value in stored.items():
            if name not in names or not isinstance(value, list):
                raise InputError(
                    f"a recipe holds the lists {', '.join(names)}, not {name} = {value!r}"
                )
        return cls(**{name: tuple(value) for name, value in stored.items()})
