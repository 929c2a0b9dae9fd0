"""The GPU backend: one captured CUDA graph for each batch size."""

import weakref
from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from edge_pred.artifacts.manifest import OUTPUTS, ExportedModel
from edge_pred.backends.compiler.cache import EngineFile, build_command, engine_folder, keep, kept
from edge_pred.backends.compiler.toolchain import RTX, Toolchain
from edge_pred.backends.cuda_stream import CudaStream
from edge_pred.backends.pycuda_stream import PyCudaStream
from edge_pred.backends.stream import Stream, finishes_within
from edge_pred.core.errors import BackendError, NotBuiltError
from edge_pred.core.settings import BATCH_SIZES
from edge_pred.features.inputs import TRACKS, Tensors

STREAMS: dict[str, Any] = {"cuda-bindings": CudaStream, "pycuda": PyCudaStream}
# A first run may compile kernels.
LOAD_DEADLINE_S = 60.0
# Torch-TensorRT numbers its engines' outputs.
OUR_NAMES = {f"output{number}": name for number, name in enumerate(OUTPUTS)}


class TensorRtBackend:
    """All batch sizes share one set of buffers, allocated at load for the largest."""

    name = "tensorrt"

    def __init__(
        self,
        model: ExportedModel,
        precision: str,
        cuda: str = "cuda-bindings",
        folder: Path | None = None,
    ) -> None:
        self.precision = precision
        self.deadline_s = LOAD_DEADLINE_S
        self._in_flight = False
        self._contexts: dict[int, Any] = {}
        # The driver comes first: without one, TensorRT's libraries need not be loaded at all.
        self._stream: Stream = STREAMS[cuda]()
        try:
            self._toolchain = Toolchain.find()
            tags = self._toolchain.tags(self._stream.gpu)
            files = _find_engines(folder or engine_folder(), model, precision, tags)
            self.batch_sizes: Sequence[int] = [file.batch for file in files]
            self.max_people = self.batch_sizes[-1]
            with self._stream.current():
                shapes = model.manifest.shapes(self.max_people)
                self._buffers = {name: self._stream.allocate(shapes[name]) for name in shapes}
                self._stream.hold(runtime := self._toolchain.make("Runtime"))
                self._launches = {file.batch: self._prepare(runtime, file) for file in files}
        except BaseException:
            self.close()
            raise

    def run(self, inputs: Tensors) -> Tensors:
        """Through the smallest engine that fits."""
        people = len(inputs[TRACKS])
        batch = self.batch_sizes[bisect_left(self.batch_sizes, people)]
        with self._stream.current():
            # A late call still reads and writes the buffers.
            if self._in_flight and not self._stream.is_idle():
                raise BackendError("the GPU has not finished an earlier call")
            for name, values in inputs.items():
                host = self._buffers[name].host
                # Zeros are unseen samples, so padding is masked like any gap.
                host[:people], host[people:batch] = values, 0
            self._in_flight = True
            self._launches[batch]()
            self._wait()
        return {name: self._buffers[name].host[:people].copy() for name in OUTPUTS}

    def close(self) -> None:
        # The stream frees TensorRT's objects in order, so it must hold the last reference.
        self._contexts.clear()
        self._stream.close()

    def _wait(self) -> None:
        if not finishes_within(self._stream.is_idle, self.deadline_s):
            raise BackendError(f"the GPU did not answer within {self.deadline_s * 1e3:.0f} ms")
        self._in_flight = False

    def _prepare(self, runtime: Any, file: EngineFile) -> Callable[[], object]:
        engine = self._load(runtime, file)
        config, new_kernels = self._runtime_config(engine, file)
        self._contexts[file.batch] = self._bound_context(engine, config, file)
        own = weakref.proxy(self)

        def enqueue() -> None:
            for name in file.model.manifest.inputs:
                own._stream.upload(own._buffers[name], file.batch)
            if not own._contexts[file.batch].execute_async_v3(own._stream.handle):
                raise own._error(file, "does not run")
            for name in OUTPUTS:
                own._stream.download(own._buffers[name], file.batch)

        # TensorRT finishes setting up in its first run, which a capture would not allow.
        enqueue()
        self._wait()
        if new_kernels is not None:
            keep(file.kernels_path, bytes(new_kernels.serialize()))
        return self._stream.capture(enqueue)

    def _load(self, runtime: Any, file: EngineFile) -> Any:
        engine = runtime.deserialize_cuda_engine(file.read())
        if engine is None:
            raise self._error(file, "does not load")
        self._stream.hold(engine)
        names = _tensor_names(engine)
        shapes = {OUR_NAMES.get(name, name): tuple(engine.get_tensor_shape(name)) for name in names}
        floats = all(engine.get_tensor_dtype(name) == self._toolchain.api.float32 for name in names)
        if shapes != file.model.manifest.shapes(file.batch) or not floats:
            raise self._error(file, f"has inputs and outputs that do not match its model: {shapes}")
        return engine

    def _runtime_config(self, engine: Any, file: EngineFile) -> tuple[Any, Any]:
        """TensorRT-RTX compiles kernels at each load, unless it is given an earlier load's.

        Also returns its cache, if that is still to be filled.
        """
        if self._toolchain.package != RTX:
            return None, None
        config = engine.create_runtime_config()
        cache = config.create_runtime_cache()
        self._stream.hold(cache)
        self._stream.hold(config)
        stored = kept(file.kernels_path)
        # It refuses the kernels of another GPU, driver or release, which is no fault of the engine.
        is_filled = stored is not None and cache.deserialize(stored)
        self._toolchain.take_errors()
        config.set_runtime_cache(cache)
        return config, None if is_filled else cache

    def _bound_context(self, engine: Any, config: Any, file: EngineFile) -> Any:
        context = engine.create_execution_context(*([] if config is None else [config]))
        if context is None:
            raise self._error(file, "could not create an execution context")
        self._stream.hold(context)
        for name in _tensor_names(engine):
            buffer = self._buffers[OUR_NAMES.get(name, name)]
            if not context.set_tensor_address(name, buffer.device_address):
                raise self._error(file, f"could not bind the buffer for {name}")
        return context

    def _error(self, file: EngineFile, problem: str) -> BackendError:
        advice = [
            f"{file.path} {problem} ({self._toolchain.take_errors()})",
            f"Run `{build_command(file.model, file.precision)} --force`",
            self._toolchain.caveat(self._stream.gpu.target),
        ]
        return BackendError(". ".join(filter(None, advice)))


def _tensor_names(engine: Any) -> list[str]:
    return [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]


def _find_engines(
    folder: Path, model: ExportedModel, precision: str, tags: list[str]
) -> list[EngineFile]:
    files = []
    for batch in BATCH_SIZES:
        candidates = (EngineFile(folder, model, precision, batch, tag) for tag in tags)
        files += [file for file in candidates if file.path.is_file()][:1]
    if not files:
        others = ""
        if any(folder.glob(f"{model.manifest.model}-{'?' * 10}-{precision}-*.engine")):
            others = (
                "; the engines there were built for other weights, another GPU or another TensorRT"
            )
        raise NotBuiltError(
            f"{folder} holds no {precision} engines of {model.source} for {tags[0]}{others}. "
            f"Run `make engines` or `{build_command(model, precision)}`"
        )
    return files
