"""A checkpoint's training notes, read and stamped without PyTorch, which a robot lacks."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_pred.artifacts.sealed_json import resealed
from edge_pred.artifacts.terms import Terms

METADATA_KEY, TERMS_KEY = "edge-pred", "terms"
# safetensors: the header's length, the header as JSON, and the tensors, which start aligned.
LENGTH_BYTES = 8


@dataclass(frozen=True)
class CheckpointFile:
    tensors: dict[str, Any]  # each one's type, shape and place in `weights`
    stored: dict[str, Any]
    weights: bytes

    @classmethod
    def read(cls, path: Path) -> "CheckpointFile | None":
        """None if there is no whole checkpoint."""
        try:
            content = path.read_bytes()
            end = LENGTH_BYTES + int.from_bytes(content[:LENGTH_BYTES], "little")
            tensors = json.loads(content[LENGTH_BYTES:end])
            stored = json.loads(tensors.pop("__metadata__")[METADATA_KEY])
            file = cls(tensors, stored, content[end:])
            return file if file._sealed() == stored else None
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            return None

    @property
    def notes(self) -> dict[str, Any]:
        return self.stored["training"]

    def stamped(self, model: str, terms: Terms) -> bytes:
        notes = self.notes | {TERMS_KEY: terms.as_json()}
        stored = replace(self, stored=self.stored | {"model": model, "training": notes})._sealed()
        header = {"__metadata__": {METADATA_KEY: json.dumps(stored)}, **self.tensors}
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-len(text) % LENGTH_BYTES)
        return len(text).to_bytes(LENGTH_BYTES, "little") + text + self.weights

    def _sealed(self) -> dict[str, Any]:
        places = (slice(*self.tensors[name]["data_offsets"]) for name in sorted(self.tensors))
        return resealed(self.stored, b"".join(self.weights[place] for place in places))


def same_checkpoint(one: Path, other: Path) -> bool:
    """Whether two files hold the same weights. Stamping changes the rest."""
    first, second = CheckpointFile.read(one), CheckpointFile.read(other)
    if first and second:
        return first.weights == second.weights
    return one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes()
