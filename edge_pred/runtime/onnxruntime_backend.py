"""The CPU backend."""

import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from functools import cache

from edge_pred.artifacts.manifest import OUTPUTS, ExportedModel
from edge_pred.core.errors import BackendError
from edge_pred.core.settings import BATCH_SIZES
from edge_pred.features.inputs import Tensors

DEFAULT_THREADS = 2


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(DEFAULT_THREADS, usable or 1)


class OnnxRuntimeBackend:
    """One session serves every batch size exactly: on a CPU, padding would be paid for in full."""

    name = "onnxruntime"
    batch_sizes: Sequence[int] = range(1, BATCH_SIZES[-1] + 1)

    def __init__(self, model: ExportedModel, precision: str, threads: int | None = None) -> None:
        if platform.machine() == "aarch64" and "onnxruntime" not in sys.modules:
            _try_in_child_process()
        try:
            import onnxruntime
        except ImportError as error:
            raise BackendError(f"ONNX Runtime does not import ({error}); reinstall it") from None

        self.precision = precision
        graph = model.graph
        if precision != "fp32":
            from edge_pred.compiler.graphs import compiled_graph

            graph = compiled_graph(model, precision)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or default_threads()
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        # Workers spin between a call's operators, and sleep between ticks.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A plan for each of 128 batch sizes would hold memory and gain nothing measurable.
        options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise BackendError(
                f"ONNX Runtime {onnxruntime.__version__} could not load {model.source}: {error}. "
                "Upgrade it, or export the model again."
            ) from None

    def run(self, inputs: Tensors) -> Tensors:
        try:
            return dict(zip(OUTPUTS, self._session.run(OUTPUTS, inputs), strict=True))
        except Exception as error:
            raise BackendError(f"ONNX Runtime failed: {error}") from None

    def close(self) -> None:
        self._session = None


@cache
def _try_in_child_process() -> None:
    """Some releases abort the process on an Orin, or when cores are switched off."""
    command = [sys.executable, "-c", "import onnxruntime; onnxruntime.SessionOptions()"]
    # Only death by a signal counts: an import error will show plainly in this process.
    if (status := subprocess.run(command, capture_output=True, check=False).returncode) < 0:
        raise BackendError(
            f"ONNX Runtime crashes on this machine (signal {-status}). Install another release: "
            "1.21 and 1.22 are known to crash on Orin."
        )
