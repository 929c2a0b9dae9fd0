"""The folder of built engines, which every install of one user shares."""

import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.core.errors import BackendError, InputError
from edge_pred.core.files import sha256, write_whole

ENGINES_VARIABLE = "EDGE_PRED_ENGINES"
# Raised when the same model would compile to another engine, which makes older ones stale.
RECIPE_VERSION = 2
DEFAULT_COMPILER, TORCH_COMPILER = "tensorrt", "torch-tensorrt"


def engine_folder() -> Path:
    if override := os.environ.get(ENGINES_VARIABLE):
        return Path(override).expanduser()
    return platformdirs.user_cache_path("edge-pred") / "engines"


@dataclass(frozen=True)
class EngineFile:
    """An engine's place, with its graph and a record of its origin beside it."""

    folder: Path
    model: ExportedModel
    precision: str
    batch: int
    tag: str  # the TensorRT version and the GPU

    @cached_property
    def _source_sha256(self) -> str:
        graph_sha256 = str(self.model.manifest.graph_sha256)
        ranges = self.model.ranges().to_bytes() if self.precision == "int8" else b""
        return sha256(graph_sha256.encode() + ranges) if ranges else graph_sha256

    @property
    def path(self) -> Path:
        name = re.sub(r"[^\w-]", "_", f"{self.model.manifest.model}-{self._source_sha256[:10]}")
        return self.folder / f"{name}-{self.precision}-b{self.batch}-{self.tag}.engine"

    @property
    def graph_path(self) -> Path:
        return self.path.with_suffix(".onnx")

    @property
    def timings_path(self) -> Path:
        """TensorRT's timing cache, which all engines with this tag share."""
        return self.folder / "timings" / f"{self.tag}.cache"

    @property
    def kernels_path(self) -> Path:
        """TensorRT-RTX's runtime cache: the kernels compiled at this engine's first load."""
        return self.folder / "runtime" / f"{self.path.stem}.cache"

    def record_path(self, engine: bytes) -> Path:
        """Named by the engine's hash, so that no other build's record can ever replace it."""
        return self.folder / "records" / f"{self.path.stem}-{sha256(engine)}.json"

    @property
    def _origin(self) -> dict[str, object]:
        return {
            "recipe_version": RECIPE_VERSION,
            "onnx_sha256": self.model.manifest.graph_sha256,
            "with_ranges_sha256": self._source_sha256,
            "precision": self.precision,
            "batch": self.batch,
            "tensorrt_and_gpu": self.tag,
        }

    def write(self, engine: bytes, graph: bytes, compiler: str = DEFAULT_COMPILER) -> None:
        record = json.dumps(self._origin | {"compiler": compiler}, indent=2)
        write_whole(self.record_path(engine), record.encode())
        write_whole(self.graph_path, graph)
        self.kernels_path.unlink(missing_ok=True)
        # Last, and in one step: until then the earlier engine and its record stay whole.
        write_whole(self.path, engine)

    def read(self, compiler: str | None = None) -> bytes:
        """The engine, if it is whole and was built from this model for this place."""
        wanted = self._origin | ({"compiler": compiler} if compiler else {})
        try:
            engine = self.path.read_bytes()
            stored = json.loads(self.record_path(engine).read_bytes())
            wrong = [f"other {key}" for key, value in wanted.items() if stored[key] != value]
        except (OSError, ValueError, KeyError, TypeError):
            wrong = ["no build record matches it"]
        if wrong:
            raise BackendError(
                f"{self.path} is damaged or stale ({', '.join(wrong)}). "
                f"Run `{build_command(self.model, self.precision)}`"
            )
        return engine

    def is_current(self, compiler: str | None) -> bool:
        try:
            self.read(compiler)
        except BackendError:
            return False
        return self.graph_path.is_file()


def keep(path: Path, cache: bytes) -> None:
    """Store one of TensorRT's caches, if the folder allows. An engine is good without them."""
    with suppress(OSError, InputError):
        write_whole(path, sha256(cache).encode() + b"\n" + cache)


def kept(path: Path) -> bytes | None:
    """What `keep` stored. Its hash keeps damaged bytes from TensorRT."""
    with suppress(OSError):
        digest, _, cache = path.read_bytes().partition(b"\n")
        if digest == sha256(cache).encode():
            return cache
    return None


def build_command(model: ExportedModel, precision: str) -> str:
    return f"edge-pred build {shlex.quote(model.source)} --precision {precision}"
