import ast
import importlib.metadata
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from edge_pred.offline.data.generated import generated_crowd
from scripts.set_up import requirements
from tests.scenes import table_of

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Run a command against a built wheel, outside the checkout, with no extra importable."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT], check=True
    )
    site = folder / "site"
    (folder / "run.mcap").touch()
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", site, *folder.glob("*.whl")], check=True
    )
    for extra in (
        "torch",
        "safetensors",
        "onnxscript",
        "tensorrt",
        "tensorrt_rtx",
        "cuda",
        "rosbags",
    ):
        (site / f"{extra}.py").write_text(f"raise ModuleNotFoundError('absent', name='{extra}')")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    assert str(site) in run("-c", "import edge_pred; print(edge_pred.__file__)").stdout
    return lambda *arguments: run(*(site / "bin" / a if a == "edge-pred" else a for a in arguments))


def test_the_wheel_runs_demo_and_predict_without_extras(installed, tmp_path):
    tracks = table_of(tmp_path / "tracks.csv", generated_crowd(3, 1.0))
    assert installed("edge-pred", "demo", "--seconds", 1, "--out", tmp_path).returncode == 0
    assert installed("edge-pred", "predict", tracks, "--out", tmp_path / "out.csv").returncode == 0
    assert (tmp_path / "demo.gif").is_file() and (tmp_path / "out.csv").is_file()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["export", "spu-bert", "--out", "x"], ".whl[train]'"),
        (["build"], "pip install tensorrt"),
        (["eval", "run.mcap"], ".whl[bags]'"),
    ],
)
def test_a_verb_that_needs_an_extra_says_what_to_install(installed, arguments, advice):
    result = installed("edge-pred", *arguments)
    assert result.returncode == 1 and advice in result.stderr and "Traceback" not in result.stderr


def test_the_readmes_program_runs_and_loads_nothing_heavy(installed):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    heavy = "{'torch', 'pandas', 'matplotlib', 'onnx'}"
    result = installed("-c", f"{program}\nimport sys; assert not {heavy} & sys.modules.keys()")
    assert result.returncode == 0, result.stderr
    assert "go on: False" in result.stdout


def test_core_imports_only_these_libraries():
    imported = set()
    for path in (ROOT / "edge_pred" / "core").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    packages = {name.split(".")[0] for name in imported} - sys.stdlib_module_names
    assert packages == {"edge_pred", "ftfy", "numba", "numpy", "platformdirs", "pydantic", "yaml"}


def test_set_up_suits_jetpacks_driver_numpy_and_onnx_runtime():
    def wanted(*arguments):
        lines = map(Requirement, requirements(importlib.metadata.requires("edge-pred"), *arguments))
        found = {}
        for line in lines:
            if not line.marker or line.marker.evaluate():
                found[line.name] = line.specifier & found.get(line.name, "")
        return found

    jetpack = wanted("base", 12, {"numpy": "1.21.5", "onnxruntime-gpu": "1.20"})
    assert "12.9" in jetpack["cuda-bindings"] and "13.0" not in jetpack["cuda-bindings"]
    assert (
        "2.0" not in jetpack["numpy"] and not {"onnxruntime", "torch", "tensorrt"} & jetpack.keys()
    )
    assert "1.21.5" not in jetpack["numpy"] and "1.26.4" in jetpack["numpy"]
    assert "6.2" not in jetpack["coverage"] and "7.4.4" not in jetpack["coverage"]
    plain = wanted("base", None, {})
    assert "onnxruntime" in plain and "cuda-bindings" not in plain and "2.0" in plain["numpy"]
    assert {"torch", "onnxscript", "pytest"} <= wanted("dev", None, {}).keys()


def test_the_slow_tests_exist_and_leave_every_subject_a_fast_one():
    def names_in(path):
        found = re.findall(r"^def (test_\w+)", path.read_text("utf-8"), re.MULTILINE)
        return {f"{path.relative_to(ROOT).as_posix()}::{name}" for name in found}

    slow = (ROOT / "tests/slow.txt").read_text().splitlines()
    every = {name for path in ROOT.glob("tests/**/test_*.py") for name in names_in(path)}
    assert not {name.partition("[")[0] for name in slow} - every
    assert {name.split("/")[1] for name in every - set(slow)} >= {
        path.parent.name for path in ROOT.glob("tests/*/test_*.py")
    }


def test_the_set_up_warms_every_kernel():
    warm = runpy.run_path(str(ROOT / "scripts" / "set_up.py"))["WARM_KERNELS"]
    code = warm.replace("edge_pred.core.kernels.load_kernels()", "")
    code += "print(len(edge_pred.core.kernels._kernels))"
    sources = "".join(path.read_text() for path in (ROOT / "edge_pred").rglob("*.py"))
    declared = re.findall(r"^@(?:slow_)?kernel$", sources, re.MULTILINE)
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) == len(declared)
