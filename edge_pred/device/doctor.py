"""What works on this machine, what does not, and the command that fixes it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.compiler.toolchain import Toolchain
from edge_pred.core.errors import BackendError, EdgePredError
from edge_pred.core.settings import BATCH_SIZES, PRECISIONS
from edge_pred.device import machine
from edge_pred.device.driver import Driver, driver_cuda_version
from edge_pred.runtime.selection import TIMED_PEOPLE, call_time_s, checked_cpu, checked_engines

OK, NOTE, PROBLEM = "ok", "note", "PROBLEM"


class Finding(NamedTuple):
    state: str
    topic: str
    text: str


def diagnose(models: Sequence[str]) -> Iterator[Finding]:
    yield from _board()
    stack = list(_nvidia_stack())
    yield from stack
    for name in models:
        try:
            model = ExportedModel.open(name)
        except EdgePredError as error:
            yield Finding(PROBLEM, name, str(error))
            continue
        if model.manifest.graph_sha256:
            yield _cpu(model)
            if all(finding.state == OK for finding in stack):
                yield from (_engines(model, precision) for precision in PRECISIONS)


def _board() -> Iterator[Finding]:
    facts = machine.describe_machine()
    yield Finding(OK, "board", f"{facts['board'] or facts['cpu']}, {facts['cores']} cores")
    yield Finding(OK, "Python", f"{facts['python']}, with NumPy {facts['numpy']}")
    if "onnxruntime" in facts and "onnxruntime-gpu" in facts:
        fix = "Run `pip uninstall onnxruntime onnxruntime-gpu`, then install only one"
        yield Finding(
            NOTE, "ONNX Runtime", f"two packages provide it, and one hides the other. {fix}"
        )
    clocks = ", ".join(
        f"{k} {low:.0f}-{high:.0f} MHz" for k, (low, high) in facts["clocks_mhz"].items()
    )
    if not facts["jetpack"]:
        yield Finding(OK, "JetPack", "none: this is not a Jetson")
        yield Finding(OK, "clocks", clocks or "not reported")
        return
    yield Finding(OK, "JetPack", facts["jetpack"])
    if facts["jetpack"].startswith("6") and not facts["numpy"].startswith("1."):
        yield Finding(
            PROBLEM, "NumPy", "JetPack 6's packages need NumPy 1. Run `pip install 'numpy<2'`"
        )
    mode = facts["power_mode"] or "unknown"
    faster = (
        ". For the fastest, find MAXN's number in /etc/nvpmodel.conf; run `sudo nvpmodel -m NUMBER`"
    )
    yield (
        Finding(OK, "power mode", mode)
        if "MAXN" in mode
        else Finding(NOTE, "power mode", mode + faster)
    )
    if any(low < high for low, high in facts["clocks_mhz"].values()):
        yield Finding(
            NOTE, "clocks", f"{clocks}. They fall between ticks; `sudo jetson_clocks` holds them"
        )
    else:
        yield Finding(OK, "clocks", clocks or "not reported")


def _nvidia_stack() -> Iterator[Finding]:
    cuda = driver_cuda_version()
    if cuda is None:
        # A machine without an NVIDIA GPU is no fault, but a Jetson without its driver is.
        state, fix = (
            (PROBLEM, ". Run `sudo apt install nvidia-jetpack`")
            if machine.jetpack()
            else (NOTE, "")
        )
        yield Finding(state, "CUDA", f"no NVIDIA driver, so forecasts run on the CPU{fix}")
    else:
        bindings = machine.installed("cuda-bindings").get("cuda-bindings")
        fix = f"Run `pip install 'cuda-bindings=={cuda[0]}.*'`"
        if bindings is None or int(bindings.split(".")[0]) > cuda[0]:
            text = f"the driver is for {cuda[0]}; cuda-bindings is {bindings or 'missing'}"
            yield Finding(PROBLEM, "CUDA", f"{text}. {fix}")
        else:
            try:
                gpu = Driver().gpu()
                yield Finding(OK, "CUDA", f"{cuda[0]}.{cuda[1]} on {gpu.name} ({gpu.target})")
            except BackendError as error:
                yield Finding(PROBLEM, "CUDA", f"{error}. Is this user in the group `video`?")
    try:
        toolchain = Toolchain.find()
        yield Finding(OK, "TensorRT", f"{toolchain.package} {toolchain.api.__version__}")
    except BackendError as error:
        yield Finding(PROBLEM if cuda else NOTE, "TensorRT", str(error))


def _cpu(model: ExportedModel) -> Finding:
    try:
        checked_cpu(model, "fp32", None)
    except EdgePredError as error:
        return Finding(PROBLEM, f"{model.source}, CPU", str(error))
    return Finding(OK, f"{model.source}, CPU", "matches its reference answers")


def _engines(model: ExportedModel, precision: str) -> Finding:
    topic = f"{model.source}, {precision}"
    try:
        backend = checked_engines(model, precision)
        time_ms = call_time_s(backend, model.manifest, TIMED_PEOPLE) * 1e3
    except EdgePredError as error:
        optional = precision == "int8" and not model.has_ranges()
        return Finding(NOTE if optional else PROBLEM, topic, str(error))
    backend.close()
    sizes = ", ".join(map(str, backend.batch_sizes))
    text = f"engines for {sizes} people pass; {time_ms:.2f} ms for {TIMED_PEOPLE}"
    if len(backend.batch_sizes) < len(BATCH_SIZES):
        return Finding(NOTE, topic, f"{text}. `make engines` builds the other sizes")
    return Finding(OK, topic, text)
