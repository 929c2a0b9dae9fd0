"""What works on this machine, what does not, and the command that fixes it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from edge_pred.artifacts.edition import IS_OPEN_EDITION
from edge_pred.artifacts.manifest import DEFAULT_MODEL, ExportedModel
from edge_pred.artifacts.terms import NOT_ALLOWED, NOT_KNOWN
from edge_pred.backends.compiler.toolchain import Toolchain
from edge_pred.backends.device import machine
from edge_pred.backends.device.driver import Driver, driver_cuda_version
from edge_pred.backends.selection import TIMED_PEOPLE, call_time_s, checked_cpu, checked_engines
from edge_pred.core.errors import BackendError, EdgePredError
from edge_pred.core.settings import BATCH_SIZES, PRECISIONS
from edge_pred.offline.data.inheritance import terms_of_model

OK, NOTE, PROBLEM = "ok", "note", "PROBLEM"
NO_DRIVER = "no NVIDIA driver, so forecasts run on the CPU"


class Finding(NamedTuple):
    state: str
    topic: str
    text: str


def diagnose(models: Sequence[str]) -> Iterator[Finding]:
    yield from _board()
    stack = list(_nvidia_stack())
    yield from stack
    has_gpu = driver_cuda_version() and all(finding.state != PROBLEM for finding in stack)
    yield _edition()
    for name in models:
        try:
            model = ExportedModel.open(name)
        except EdgePredError as error:
            yield Finding(PROBLEM, name, str(error))
            continue
        yield _licence(model)
        if model.manifest.graph_sha256:
            yield _cpu(model)
            if has_gpu:
                yield from (_engines(model, precision) for precision in PRECISIONS)


def _board() -> Iterator[Finding]:
    facts = machine.describe_machine()
    yield Finding(OK, "board", f"{facts['board'] or facts['cpu']}, {facts['cores']} cores")
    yield Finding(OK, "Python", f"{facts['python']}, with NumPy {facts['numpy']}")
    if "onnxruntime" in facts and "onnxruntime-gpu" in facts:
        fix = "Run `pip uninstall onnxruntime onnxruntime-gpu`, then install only one"
        yield Finding(
            NOTE,
            "ONNX Runtime",
            f"onnxruntime and onnxruntime-gpu are both installed, and one hides the other. {fix}",
        )
    rates_mhz = facts["clocks_mhz"]
    clocks = ", ".join(f"{k} {low:.0f}-{high:.0f} MHz" for k, (low, high) in rates_mhz.items())
    jetpack = facts["jetpack"] or ""
    yield Finding(OK, "JetPack", jetpack or "none: this is not a Jetson")
    if jetpack.startswith("6") and not facts["numpy"].startswith("1."):
        fix = "Run `pip install 'numpy<2'`"
        yield Finding(PROBLEM, "NumPy", f"JetPack 6's packages need NumPy 1. {fix}")
    mode = facts["power_mode"] or "unknown"
    if "MAXN" in mode:
        yield Finding(OK, "power mode", mode)
    elif jetpack:
        fix = "find MAXN's number in /etc/nvpmodel.conf; run `sudo nvpmodel -m NUMBER`"
        yield Finding(NOTE, "power mode", f"{mode}. For the fastest, {fix}")
    if jetpack and machine.offline_cores():
        yield Finding(NOTE, "cores", f"{machine.describe_cores()}. That can crash ONNX Runtime")
    if jetpack and any(low < high for low, high in rates_mhz.values()):
        fix = "`sudo jetson_clocks` holds them at their highest"
        yield Finding(NOTE, "clocks", f"{clocks}. The clocks slow down between forecasts; {fix}")
    else:
        yield Finding(OK, "clocks", clocks or "not reported")


def _nvidia_stack() -> Iterator[Finding]:
    cuda, gpu = driver_cuda_version(), None
    bindings = machine.installed("cuda-bindings").get("cuda-bindings")
    if cuda is None and machine.jetpack():
        yield Finding(PROBLEM, "CUDA", f"{NO_DRIVER}. Run `sudo apt install nvidia-jetpack`")
    elif cuda is None:
        yield Finding(NOTE, "CUDA", NO_DRIVER)
    elif bindings is None or int(bindings.split(".")[0]) > cuda[0]:
        text = f"the driver is for {cuda[0]}; cuda-bindings is {bindings or 'missing'}"
        yield Finding(PROBLEM, "CUDA", f"{text}. Run `pip install 'cuda-bindings=={cuda[0]}.*'`")
    else:
        try:
            gpu = Driver().gpu()
            yield Finding(OK, "CUDA", f"{cuda[0]}.{cuda[1]} on {gpu.name} ({gpu.target})")
        except BackendError as error:
            yield Finding(PROBLEM, "CUDA", f"{error}. Is this user in the group `video`?")
    try:
        toolchain = Toolchain.find()
        if gpu:
            toolchain.tags(gpu)  # It raises for a GPU that this package cannot serve.
        yield Finding(OK, "TensorRT", f"{toolchain.package} {toolchain.api.__version__}")
        if gpu and (caveat := toolchain.caveat(gpu.target)):
            yield Finding(NOTE, "GPU", caveat)
    except BackendError as error:
        yield Finding(PROBLEM if cuda else NOTE, "TensorRT", str(error))


def _edition() -> Finding:
    default = f"The default model is {DEFAULT_MODEL}, which allows commercial use"
    if IS_OPEN_EDITION:
        return Finding(OK, "edition", f"open, with nothing non-commercial. {default}")
    fix = "To ship none of the non-commercial models, run `pip install ./editions/open`"
    return Finding(OK, "edition", f"standard. {default}. {fix}")


def _licence(model: ExportedModel) -> Finding:
    terms = terms_of_model(model.manifest, model.folder)
    state = NOTE if terms.commercial_use in (NOT_ALLOWED, NOT_KNOWN) else OK
    return Finding(state, f"{model.source}, licence", terms.summary())


def _cpu(model: ExportedModel) -> Finding:
    try:
        checked_cpu(model, "fp32", None)
    except EdgePredError as error:
        return Finding(PROBLEM, f"{model.source}, CPU", str(error))
    return Finding(OK, f"{model.source}, CPU", "matches its reference answers")


def _engines(model: ExportedModel, precision: str) -> Finding:
    topic = f"{model.source}, {precision}"
    try:
        with closing(checked_engines(model, precision)) as backend:
            time_ms = call_time_s(backend, model.manifest, TIMED_PEOPLE) * 1e3
    except EdgePredError as error:
        optional = precision == "int8" and not model.has_ranges()
        return Finding(NOTE if optional else PROBLEM, topic, str(error))
    sizes = ", ".join(map(str, backend.batch_sizes))
    text = f"engines for {sizes} people pass; {time_ms:.2f} ms for {TIMED_PEOPLE}"
    if len(backend.batch_sizes) < len(BATCH_SIZES):
        return Finding(NOTE, topic, f"{text}. `make engines` builds the other sizes")
    return Finding(OK, topic, text)
