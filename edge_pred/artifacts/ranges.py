"""INT8 ranges: which layers of one graph are quantised, and how large their inputs get."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path

from edge_pred.artifacts.sealed_json import read_sealed_json, sealed_json
from edge_pred.core.errors import ModelError

FORMAT_VERSION = 1
RANGES_FILE = "ranges.json"


@dataclass(frozen=True)
class Ranges:
    graph_sha256: str
    method: str
    int8_share: float  # of the multiply-adds that have weights
    # By the name of a matrix product: the largest size of its input that is not clipped.
    limits: dict[str, float]

    def to_bytes(self) -> bytes:
        return sealed_json(asdict(self), FORMAT_VERSION)

    @classmethod
    def read(cls, path: Path, graph_sha256: str | None, source: str) -> "Ranges":
        remedy = f"Run `edge-pred calibrate TRACKS --model {source} --out {source}`."
        if not path.is_file():
            raise ModelError(f"{source} has no INT8 ranges. {remedy}")
        stored = read_sealed_json(path, FORMAT_VERSION, remedy)
        if stored.get("graph_sha256") != graph_sha256:
            raise ModelError(f"{path} was made for other weights. {remedy}")
        return cls(**{field.name: stored[field.name] for field in fields(cls)})
