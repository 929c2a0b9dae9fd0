"""Make one of the Makefile's virtual environments, and change no system package.

Usage: set_up.py VENV GROUP [EDITION]. The groups are the keys of GROUPS. With no edition, an
environment keeps the one that it has.
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

# Each group's extras, and other packages.
GROUPS = {
    "base": (["bags"], []),
    "gpu-check": ([], ["pytest"]),
    "rtx": (["rtx"], []),
    "train": (["train", "bags"], []),
    "ros": (["bags"], []),
    "ros-test": (["bags"], ["hatchling", "mcap", "pytest"]),
    "nav2-test": (["bags"], ["pytest"]),
    "dev": (["dev"], []),
    "jetpack": (["cuda12", "bags"], ["numpy<2", "mcap", "pytest"]),
}
# What pip installs for each edition. An editable one would be the whole checkout.
EDITIONS = {"standard": ["--editable", "."], "open": ["./editions/open"]}
# Tests compile the kernels for themselves, with bounds checks.
TEST_GROUPS = ("dev", "jetpack", "ros-test", "nav2-test")
# The last has the version.
DECLARING = ("pyproject.toml", "scripts/set_up.py", "edge_pred/__init__.py")
COPIED = ("edge_pred/**/*", "ros2_ws/src/**/*", "editions/open/**/*")
KERNELS_STAMP = ".kernels"
WARM_KERNELS = """
import edge_pred.ros.serving.start, edge_pred.core.kernels
from edge_pred.memory import merge, thinning
from edge_pred.offline.driving import planner
from edge_pred.offline.driving.indoors import building, route
from edge_pred.offline.evaluation import coverage, crowd_measures, metrics
from edge_pred.offline.simulation import map_walls
edge_pred.core.kernels.load_kernels()
"""
LIST_REQUIREMENTS = "import importlib.metadata as m; print(*m.requires('edge-pred'), sep='\\n')"


def driver_major() -> int | None:
    """The newest CUDA major version that the NVIDIA driver serves, if there is a driver."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000 or None


def system_versions(group: str) -> dict[str, str]:
    """What the environment takes from the system: nothing, unless TensorRT or ROS is there."""
    if group not in ("ros", "nav2-test") and not importlib.util.find_spec("tensorrt"):
        return {}
    found = importlib.metadata.distributions()
    return {"tensorrt": ""} | {str(one.metadata["Name"]).lower(): one.version for one in found}


def requirements(
    declared: list[str], group: str, cuda_major: int | None, system: dict[str, str]
) -> list[str]:
    extras, wanted = (list(part) for part in GROUPS[group])
    # Left alone, pip takes bindings for CUDA 13, which JetPack 6's driver cannot run.
    if cuda_major is not None and cuda_major >= 12 and "cuda12" not in extras:
        extras.append(f"cuda{min(cuda_major, 13)}")
    for line in declared:
        extra = re.search(r"""extra == ['"](.+?)['"]""", line)
        # Either package provides `onnxruntime`, and a second would hide the system's.
        if line.startswith("onnxruntime") and "onnxruntime-gpu" in system:
            continue
        if extra is None:
            wanted.append(line)
        elif extra[1] in extras:
            line = line.replace("rtx-cu13", "rtx-cu12") if cuda_major == 12 else line
            # Asked for directly, so the marker must hold without the extra.
            wanted.append(line.replace(extra[0], "python_version >= '3'"))
    # The system's other packages were built against its NumPy. Numba needs 1.22, and Ubuntu 22.04
    # has 1.21, so there the environment gets a newer NumPy 1, which those packages work with too.
    return [*wanted, "numpy<2"] if system.get("numpy", "").startswith("1.") else wanted


def installed_edition(venv: Path) -> str:
    return (
        "open" if any(venv.glob("lib/*/site-packages/edge_pred-*+open.dist-info")) else "standard"
    )


def digest_of(*patterns: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in Path().glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(bytes(path) + path.read_bytes())
    return digest.hexdigest()


def warm_kernels(venv: Path) -> None:
    """So that no program's first start waits for the compiler."""
    stamp = venv / KERNELS_STAMP
    state = f"{digest_of('edge_pred/**/*.py')} {os.environ.get('EDGE_PRED_KERNELS')}"
    if not stamp.is_file() or stamp.read_text() != state:
        subprocess.run([str(venv / "bin" / "python"), "-c", WARM_KERNELS], check=True)
        stamp.write_text(state)


def main(venv: Path, group: str, edition: str = "") -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("edge-pred needs Python 3.10 or newer. Try: make PYTHON=python3.10")
    edition = edition or installed_edition(venv)
    if (group, edition) == ("dev", "open"):
        sys.exit("The tests need the standard edition. Give another VENV, or EDITION=standard.")
    install(venv, group, edition)
    if group not in TEST_GROUPS:
        warm_kernels(venv)


def install(venv: Path, group: str, edition: str) -> None:
    python, system = str(venv / "bin" / "python"), system_versions(group)
    # A driver or TensorRT that arrived since the last time changes what is needed.
    state = f"{digest_of(*DECLARING)} {driver_major()} {bool(system)}"
    # The open edition is a copy, which any change to the checkout outdates.
    copied = digest_of(*COPIED) if edition == "open" else ""
    stamps = {venv / f".ready-{group}": state, venv / ".installed": f"{edition} {copied}"}
    is_ready = all(path.is_file() and path.read_text() == text for path, text in stamps.items())
    if is_ready and installed_edition(venv) == edition:
        return
    print(f"Installing the {edition} edition into {venv} ({group}) ...", flush=True)
    if system or not (venv / "bin" / "pip").exists():
        # pip cannot install JetPack's TensorRT, and ROS imports the system's packages.
        shared = ["--system-site-packages"] if system else []
        subprocess.run([sys.executable, "-m", "venv", *shared, str(venv)], check=True)
    pip = [python, "-m", "pip", "install", "--quiet"]
    # Most of an install's time goes to bytecode, of which these tests import little.
    pip += ["--no-compile"] * (group in ("jetpack", "ros-test"))
    subprocess.run([*pip, "pip>=23.1"], check=True)
    subprocess.run([*pip, "--no-deps", *EDITIONS[edition]], check=True)
    declared = subprocess.check_output([python, "-c", LIST_REQUIREMENTS], text=True).splitlines()
    subprocess.run([*pip, *requirements(declared, group, driver_major(), system)], check=True)
    # Another Numba or NumPy compiles them anew.
    (venv / KERNELS_STAMP).unlink(missing_ok=True)
    for path, text in stamps.items():
        path.write_text(text)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), *sys.argv[2:4])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
