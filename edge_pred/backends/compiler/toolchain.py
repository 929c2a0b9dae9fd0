"""Finding TensorRT, and naming what its engines will run on."""

import importlib
import importlib.metadata
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from edge_pred.backends.device.driver import Driver, Gpu, driver_cuda_version
from edge_pred.backends.device.machine import jetpack
from edge_pred.core.errors import BackendError, NotBuiltError

STANDARD, RTX = "tensorrt", "tensorrt_rtx"
OLDEST_STANDARD = (10, 3)
# With no target, TensorRT-RTX builds one engine for all the GPUs that it lists, but for Turing.
PORTABLE, TURING = "any", "sm75"
# JetPack's `tensorrt` comes first there, and cannot load TensorRT-RTX's engines.
JETSON_TARGETS = ("sm87", "sm110")
INSTALL_HINT = (
    "On a Jetson, use JetPack's (`sudo apt install python3-libnvinfer`, then `make jetson`). On a "
    "desktop, `pip install tensorrt-cu{0}`. With an RTX card or no GPU, "
    "`pip install tensorrt-rtx-cu{0}` (in a checkout: `make rtx`) serves too."
)
# JetPack's TensorRT links to it, but some images come without it.
DLA_COMPILER = "libnvdla_compiler"

logger = logging.getLogger("edge_pred")


@dataclass(frozen=True)
class Toolchain:
    package: str
    api: Any

    @classmethod
    def find(cls, packages: tuple[str, ...] = (STANDARD, RTX)) -> "Toolchain":
        """The first of the packages that imports and is new enough."""
        problems = []
        for package in packages:
            try:
                found = cls(package, importlib.import_module(package))
            except (ImportError, OSError) as error:
                problems.append(f"{package}: {error}")
                continue
            if package == RTX or found.version >= OLDEST_STANDARD:
                return found
            problems.append(f"{package} {found.api.__version__} is older than 10.3")
        causes = "; ".join(problems)
        raise NotBuiltError(f"TensorRT is not available ({causes}). {_remedy(causes)}")

    @classmethod
    def for_target(cls, target: str | None) -> tuple["Toolchain", str]:
        """The package to build with, and its engines' tag."""
        if target is not None and not re.fullmatch(r"sm\d+", target):
            raise BackendError(
                f"--target must be a compute capability, such as sm86 or sm120, not {target!r}"
            )
        found = cls.find()
        try:
            gpu, absence = Driver().gpu(), ""
        except BackendError as error:
            gpu, absence = None, str(error)
        if found.package == STANDARD:
            if gpu is not None and target in (None, gpu.target):
                return found, found.tags(gpu)[0]
            try:
                found = cls.find((RTX,))
            except BackendError:
                cause = f"this one is {gpu.target}" if gpu else absence
                raise BackendError(
                    f"`tensorrt` builds only for the GPU that it runs on, and {cause}. Build on "
                    "the target, or `pip install tensorrt-rtx-cu13`, which needs no GPU."
                ) from None
        if target in JETSON_TARGETS:
            raise BackendError(f"{target} is a Jetson, so build on the device, with its `tensorrt`")
        target = target or (gpu.target if gpu else PORTABLE)
        found._require_support(target)
        can_target = found.lists(target) or (gpu is not None and gpu.target == target)
        return found, found._tag(target if can_target else PORTABLE)

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.api.__version__)))

    def tags(self, gpu: Gpu) -> list[str]:
        """The tags of the engines that this package can run on `gpu`, best first."""
        if self.package == STANDARD:
            # Its kernels are chosen by timing, for one model of GPU.
            return [self._tag(f"{gpu.target}-{re.sub(r'[^a-z0-9]+', '', gpu.name.lower())}")]
        self._require_support(gpu.target)
        return [self._tag(gpu.target), self._tag(PORTABLE)]

    def tried_first(self, tag: str) -> str:
        """An unlisted GPU gets engines of its own only if the portable ones fail there."""
        return tag if self.lists(tag.rpartition("-")[2]) else self._tag(PORTABLE)

    def lists(self, target: str) -> bool:
        return self.package == STANDARD or target.upper() in self.api.ComputeCapability.__members__

    def caveat(self, target: str) -> str:
        """What to tell the owner of a GPU that this package does not list. Otherwise empty."""
        if self.lists(target):
            return ""
        return (
            f"TensorRT-RTX does not list {target}, so its engines serve there only if they pass "
            f"their check. If not, `pip install tensorrt-cu{_cuda_major()}` and rebuild"
        )

    def _require_support(self, target: str) -> None:
        """Its builder would accept the graph, and the engine then get no execution context."""
        if target == TURING:
            raise BackendError(
                f"TensorRT-RTX has no FP32 matrix product on {TURING}, and every network needs "
                f"some at any precision. Run `pip install tensorrt-cu{_cuda_major()}` there"
            )

    def local_gpu(self, tag: str) -> Gpu | None:
        """This machine's GPU, if a load here would take the engines that have `tag`."""
        with suppress(BackendError):
            gpu = Driver().gpu()
            if tag in Toolchain.find().tags(gpu):
                return gpu
        return None

    def _tag(self, hardware: str) -> str:
        return f"{'rtx' if self.package == RTX else 'trt'}{self.api.__version__}-{hardware}"

    @property
    def log(self) -> Any:
        return _log_for(self.api)

    @cached_property
    def _distributions(self) -> list[str]:
        """Finding these reads every installed package's metadata, so it is done once."""
        return importlib.metadata.packages_distributions().get(self.package, [])

    def make(self, kind: str) -> Any:
        """TensorRT's Builder or Runtime."""
        served = driver_cuda_version()
        names = self._distributions if served else []
        # Such a TensorRT can crash the process later, so it must not be started at all.
        for found in filter(None, (re.search(r"(.*)[-_]cu(\d+)", name) for name in names)):
            if served and int(found[2]) > served[0]:
                raise BackendError(
                    f"{found[0]} needs a newer driver than this one for CUDA {served[0]}. "
                    f"Uninstall it, and run `pip install {found[1]}-cu{served[0]}`"
                )
        try:
            return getattr(self.api, kind)(self.log)
        except TypeError:
            # This is how its bindings report that CUDA did not start.
            raise BackendError(
                f"TensorRT could not start ({self.take_errors()}). Is the GPU out of memory, or "
                "its driver too old?"
            ) from None

    def take_errors(self) -> str:
        """What TensorRT has complained of since the last call."""
        errors, self.log.errors[:] = "; ".join(self.log.errors), []
        return errors or "TensorRT gave no reason"


def _remedy(causes: str) -> str:
    """Installing TensorRT again is none where it is there, and a library that it needs is not."""
    found = re.search(r"(lib[\w+-]+)(\.so[.\d]*): (?:cannot open shared|file too short)", causes)
    if not found:
        return INSTALL_HINT.format(_cuda_major())
    lacks = f"It is installed, but lacks {found[1]}{found[2]}"
    if found[1] == DLA_COMPILER:
        return (
            f"{lacks}. Run `sudo apt install nvidia-l4t-dla-compiler && sudo ldconfig`; with a "
            "container, on its host"
        )
    if jetpack():
        return f"{lacks}. Run `sudo apt install nvidia-jetpack && sudo ldconfig`"
    return f"{lacks}. Install the package that has it, or add its folder to LD_LIBRARY_PATH"


def _cuda_major() -> int:
    """Of the packages to install for this driver."""
    return min((driver_cuda_version() or (13,))[0], 13)


@cache
def _log_for(api: Any) -> Any:
    """TensorRT keeps the first logger that it is given, so a process has one, for good."""

    class Log(api.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            api.ILogger.__init__(self)
            self.errors: list[str] = []

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(api.ILogger.Severity.ERROR):
                self.errors[:] = [*self.errors[-2:], message]
            logger.debug("TensorRT: %s", message)

    return Log()
