"""The release's version, the ROS packages' source, and the Dockerfile's steps."""

import re
import shutil
import sys
from xml.etree import ElementTree

import pytest

import edge_pred
from edge_pred import InputError
from edge_pred.ros import packages
from tests.docs.pages import ROOT, blocks

FILES = ("CMakeLists.txt", "msg/State.msg", "package.xml")


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "SOURCE", shutil.copytree(packages.SOURCE, tmp_path / "release"))
    return packages.SOURCE


def test_the_ros_packages_and_the_changelog_have_the_librarys_version():
    files = list(packages.SOURCE.glob("*/package.xml"))
    versions = [ElementTree.parse(file).findtext("version") for file in files]
    assert versions == [edge_pred.__version__] * 3
    headings = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert headings[0] == edge_pred.__version__
    assert all(re.fullmatch(r"\d+\.\d+\.\d+", heading) for heading in headings)


def test_an_upgrade_replaces_and_removes_only_what_was_written(source, tmp_path):
    folder = tmp_path / "src"
    assert packages.write_packages(folder) == ["edge_pred_msgs", "edge_pred_nav2", "edge_pred_ros"]
    assert (folder / packages.PYTHON_FILE).read_text() == sys.executable
    changed, gone, same = (f"edge_pred_msgs/{name}" for name in FILES)
    (folder / "edge_pred_ros/config/mine.yaml").write_text("mine")
    (source / changed).write_text("newer")
    (source / gone).unlink()
    before = (folder / same).stat()
    packages.write_packages(folder)
    assert (folder / changed).read_text() == "newer" and not (folder / gone).exists()
    assert (folder / "edge_pred_ros/config/mine.yaml").read_text() == "mine"
    assert (folder / same).stat().st_ino == before.st_ino


@pytest.mark.parametrize("hashes", [None, "", "[1]", '{"../outside": 1}'])
def test_an_edited_file_stops_it_and_nothing_changes(source, tmp_path, hashes):
    folder, edited = tmp_path / "src", "edge_pred_ros/config/predictor.yaml"
    packages.write_packages(folder)
    if hashes is not None:
        (folder / packages.HASHES_FILE).write_text(hashes)
    (tmp_path / "outside").touch()
    (folder / edited).write_text("tuned")
    (source / "edge_pred_msgs/new").touch()
    with pytest.raises(InputError, match=f"replaced: {edited}\\. "):
        packages.write_packages(folder)
    assert (folder / edited).read_text() == "tuned" and not (folder / "edge_pred_msgs/new").exists()


def test_the_dockerfile_runs_the_manuals_steps():
    install, build = blocks("ros.md", "sh")[:2]
    steps = (ROOT / "Dockerfile").read_text().replace("${EXTRAS}", "ros")
    for step in (*install.splitlines(), *build.splitlines()[1:2]):
        assert step in steps
