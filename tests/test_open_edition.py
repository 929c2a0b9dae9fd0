"""The open wheel: what is in it, and its verbs, from an environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from email import message_from_bytes
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from edge_pred.artifacts.manifest import NON_COMMERCIAL_MODELS, OPEN_MODELS, ExportedModel
from edge_pred.offline.data.generated import generated_crowd
from scripts import set_up
from tests.scenes import table_of

ROOT = Path(__file__).parents[1]
OPEN, WEIGHTS = Path("editions/open"), Path("edge_pred/weights")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
# One process runs many commands, since most of a command's time goes to its imports.
DRIVER = """
import contextlib, io, json, sys
from edge_pred.cli.main import main
results = {}
for command in sys.argv[1:]:
    sys.argv, printed = ["edge-pred", *command.split()], io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            main()
        except SystemExit as leaving:
            results[command] = leaving.code or 0, printed.getvalue()
print(json.dumps(results))
"""
# Each with what it must print.
WORKING = {
    "--version": "+open",
    "demo --seconds 1 --people 2": "site-memory-open runs on",
    "predict tracks.csv --out forecasts.csv --radius-probability 0.9": "site-memory-open runs on",
    "learn tracks.csv --out site.memory": "site.memory",
    "venues tracks.csv --out found.yaml": "found.yaml",
    "eval tracks.csv --memory site.memory": "site-memory-open without the file",
    "eval tracks.csv --venues site.yaml": "only serve to measure",
    "calibrate tracks.csv --samples 200 --out calibrated": "with credit to",
    "train tracks.csv --from site-memory-open --steps 2 --batch-size 8": "runs/site-memory-open",
    "drive tracks.csv --drives 1": "site-memory-open runs on",
    "bench --people 2 --ticks 3": "site-memory-open",
    "simulate --venues site.yaml --rate 1 --duration 2 --limit 1 --out crowd": "Wrote",
    "doctor": "open, with nothing non-commercial",
    "data list": "thor-magni",
    "train --help": "By default site-memory-open",
}
BUILD = "build --recipe recipe.toml --target sm120 --precision int8 --batch-size 8 --out engines"
if find_spec("tensorrt_rtx"):
    WORKING[BUILD] = "1 of 1"
REFUSED = {
    "demo --model site-memory": "site-memory are non-commercial",
    "train tracks.csv --from led": "led are non-commercial",
    "predict tracks.csv --venues site.yaml --out x.csv": "train TRACKS --model venue-graph",
}


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", *arguments], check=True, env=ENVIRONMENT
    )


def built(project, folder):
    return Path(
        next(WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"]))
    )


def contents(wheel):
    with ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in files}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    pip("wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT / OPEN)
    return {"open": next(folder.glob("*.whl")), "standard": built(ROOT, folder)}


@pytest.fixture(scope="module")
def python(wheels, tmp_path_factory):
    """Runs in an environment where each edition has been installed over the other."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    for edition in ("open", "standard", "open"):
        pip(
            "--python", venv / "bin/python", "install", "--no-deps", "--no-compile", wheels[edition]
        )
        package = {name for name in contents(wheels[edition]) if name.startswith("edge_pred/")}
        assert {f"edge_pred/{name}" for name in files_in(site / "edge_pred")} == package
        assert set_up.installed_edition(venv) == edition
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(folder, *arguments):
        command, environment = [venv / "bin/python", "-c", *arguments], os.environ.copy()
        environment.pop("PYTHONPATH", None)
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def results(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("verbs")
    table_of(folder / "tracks.csv", generated_crowd(6, 45.0))
    shutil.copy(ROOT / "tests/stored/v1/site.yaml", folder)
    shutil.copy(ROOT / "engines/recipe.toml", folder)
    return json.loads(python(folder, DRIVER, *WORKING, *REFUSED).splitlines()[-1])


@pytest.fixture
def checkout(tmp_path):
    for folder in (OPEN, "edge_pred", "ros2_ws/src"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def test_the_wheel_has_all_the_code_and_only_the_open_models(wheels):
    files, standard = (contents(wheels[edition]) for edition in ("open", "standard"))
    folders = tuple(f"{WEIGHTS}/{model}/" for model in NON_COMMERCIAL_MODELS)
    closed = {name for name in standard if name.startswith(folders)}
    ours, theirs = ({n for n in one if n.startswith("edge_pred/")} for one in (files, standard))
    assert ours == theirs - closed | {"edge_pred/OPEN_EDITION"}
    assert not {standard[name] for name in closed} & set(files.values())
    for model in OPEN_MODELS:
        terms = json.loads(files[f"{WEIGHTS}/{model}/manifest.json"])["terms"]
        assert terms["commercial_use"] == "allowed"
        assert all(
            one["name"].encode() in files[f"{WEIGHTS}/LICENSE.md"] for one in terms["credits"]
        )


def test_its_metadata_is_the_standard_editions_but_for_version_and_licence(wheels):
    metadata = {}
    for edition, wheel in wheels.items():
        files = contents(wheel)
        (name,) = (name for name in files if name.endswith(".dist-info/METADATA"))
        metadata[edition] = message_from_bytes(files[name])
        listed = metadata[edition].get_all("License-File")
        texts = b"".join(files[name.replace("METADATA", f"licenses/{one}")] for one in listed)
        assert b"Apache License" in texts and b"NavWareSet" in texts
        assert (b"BY-NC" in texts + files[name]) == (edition == "standard")
    ours, standard = metadata.values()
    assert ours["Version"] == standard["Version"] + "+open"
    assert ours["License-Expression"] == "Apache-2.0 AND CC-BY-4.0"
    for field in ("Name", "Requires-Python", "Requires-Dist", "Provides-Extra"):
        assert ours.get_all(field) == standard.get_all(field)


def test_new_folders_and_stray_files_stay_out(checkout, wheels):
    shutil.copytree(checkout / WEIGHTS / "led", checkout / WEIGHTS / "new-open")
    shutil.copytree(ROOT / "tests/stored/v1/led", checkout / WEIGHTS / "no-terms")
    for stray in (
        "weights/site-memory-open/old.onnx",
        "weights/led/notes.py",
        "offline/data/a.csv",
    ):
        (checkout / "edge_pred" / stray).touch()
    assert contents(built(checkout / OPEN, checkout)).keys() == contents(wheels["open"]).keys()


@pytest.mark.parametrize(
    "name", ["manifest.json", "model.onnx", "checkpoint.safetensors", "ranges.json"]
)
def test_a_non_commercial_file_in_an_open_folder_stops_the_build(checkout, name):
    shutil.copy(checkout / WEIGHTS / "site-memory" / name, checkout / WEIGHTS / "site-memory-open")
    with pytest.raises(RuntimeError, match="needs site-memory-open"):
        built(checkout / OPEN, checkout)


@pytest.mark.parametrize(
    ("builder", "kind"), [(WheelBuilder, "editable"), (SdistBuilder, "standard")]
)
def test_an_editable_install_and_an_sdist_are_refused(tmp_path, builder, kind):
    with pytest.raises(RuntimeError, match="only as a wheel"):
        next(builder(str(ROOT / OPEN)).build(directory=str(tmp_path), versions=[kind]))


@pytest.mark.parametrize("command", [*WORKING, *REFUSED])
def test_a_verb_works_or_says_what_to_do(results, command):
    status, printed = results[command]
    assert status == (command in REFUSED), printed
    assert (WORKING | REFUSED)[command] in " ".join(printed.replace("│", "").split())


@pytest.mark.parametrize("in_checkout", [False, True])
def test_the_library_and_the_node_are_open_wherever_they_start(python, tmp_path, in_checkout):
    program = """
import json, sys, yaml, edge_pred
from edge_pred.artifacts.manifest import shipped_models
from edge_pred.backends.constant_velocity import last_resort_radii
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.start import start
given = yaml.safe_load(open(sys.argv[1]))["/**"]["ros__parameters"]
parameters = Parameters.of(given | {"build_engines": False})
start(parameters)
default = edge_pred.Predictor.load().manifest
radii = last_resort_radii(default), edge_pred.Predictor.load("constant-velocity").manifest.radii
names = [edge_pred.__file__, default.model, parameters.model, shipped_models()]
print(json.dumps([*names, *(one.as_json() for one in radii)]))
"""
    settings = ROOT / "ros2_ws/src/edge_pred_ros/config/predictor.yaml"
    file, *found = json.loads(python(ROOT if in_checkout else tmp_path, program, settings))
    assert Path(file).is_relative_to(ROOT) == in_checkout
    radii = json.loads(json.dumps(ExportedModel.open(OPEN_MODELS[1]).manifest.radii.as_json()))
    assert found == ["site-memory-open", "site-memory-open", sorted(OPEN_MODELS), radii, radii]


def test_make_keeps_an_environments_edition_and_renews_its_copy(checkout, monkeypatch):
    venv, installs = checkout / ".venv", []
    marker = venv / "lib/python3/site-packages/edge_pred-0.1.0+open.dist-info"

    def install(command, check):
        marker.parent.mkdir(parents=True, exist_ok=True)
        if "--no-deps" in command:
            installs.append(command[-1])
            marker.touch() if "open" in command[-1] else marker.unlink()

    monkeypatch.chdir(checkout)
    monkeypatch.setattr(subprocess, "run", install)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "")
    for arguments in (("base", "open"), ("ros",), ("base",)):
        set_up.main(venv, *arguments)
    assert installs == 2 * ["./editions/open"]
    (checkout / "edge_pred/new.py").touch()
    for arguments in (("base",), ("ros", "standard"), ("base", "open")):
        set_up.main(venv, *arguments)
    assert installs[2:] == ["./editions/open", ".", "./editions/open"]


def test_make_warms_the_kernels_once_and_again_after_an_edit_or_an_install(checkout, monkeypatch):
    venv, commands = checkout / ".venv", []
    venv.mkdir()
    monkeypatch.chdir(checkout)
    monkeypatch.setattr(subprocess, "run", lambda command, check: commands.append(command[-1]))
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "")

    def warms(group):
        commands.clear()
        set_up.main(venv, group)
        return set_up.WARM_KERNELS in commands

    assert warms("base") and not warms("base") and not commands
    (checkout / "edge_pred/new.py").touch()
    assert warms("base") and len(commands) == 1
    assert not warms("dev") and warms("base")


@pytest.mark.parametrize("arguments", ["EDITION=opne", "EDITION=Open", "EDITION=open VENV="])
def test_make_refuses_an_edition_that_it_would_not_install(arguments):
    command = ["make", "--dry-run", "engines", *arguments.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and "open" in done.stderr and not done.stdout.count("edge_pred")
