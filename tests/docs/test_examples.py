"""The manual's examples work. Pages that are not in `RUN_HERE` run theirs with their subject."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import typer

from edge_pred import Predictor
from edge_pred.artifacts.manifest import DEFAULT_MODEL, SHIPPED_FOLDER
from edge_pred.cli.main import app
from tests.docs.pages import PAGES, ROOT, blocks, commands
from tests.maps import drawn, saved
from tests.messages import drive, tf, write_bag
from tests.scenes import table_of
from tests.sites import recording_of

RUN_HERE = ["README.md", "api.md", "planning.md", "commands.md", "data.md", "venues.md"]
RUN_HERE += ["models.md", "jetson.md", "licences.md"]
# These take too long, or need a GPU or a download. Their own tests run them.
ONLY_PARSED = {"build", "calibrate", "doctor", "download", "drive", "train"}
SHORTENED = {"--duration": "2", "--seconds": "1"}


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    seen = [(t, [1, 2], [(6 + t, 1), (7, 2 - t)]) for t in np.arange(0, 5, 0.1)]
    localiser = (999.7, "/tf_static", tf(0.0, "map", "odom", (0, 0, 0)))
    write_bag(folder / "my_bag", [localiser, *drive(seen)])
    for seed, name in enumerate(["tracks.csv", "another-day.csv"]):
        way = recording_of(lambda rng, _: (np.array([1, 8]) + 0.3j * rng.random(), 1.3), 8, 2, seed)
        table_of(folder / name, way)
    saved(folder, drawn([-5 + 5j, 14 + 5j], resolution_m=0.1))
    shutil.copytree(SHIPPED_FOLDER / DEFAULT_MODEL, folder / "runs" / "mine")
    return folder


@pytest.fixture
def in_users_folder(users_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "user"))


def write_venue_file():
    (venues,) = blocks("venues.md", "yaml")
    Path("site.yaml").write_text(venues)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while words and words[0] in getattr(command, "commands", {}):
            command, words = command.commands[words[0]], words[1:]
        context = command.make_context("edge-pred", list(words))
        assert not hasattr(command, "commands") or context.params["show_version"], words


@pytest.mark.parametrize("page", PAGES)
def test_every_make_target_exists(page):
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert {
        word for words in commands(page, "make") for word in words if "=" not in word
    } <= targets


@pytest.mark.parametrize("page", [page for page in RUN_HERE if blocks(page, "python")])
def test_the_programs_run(page, in_users_folder):
    write_venue_file()
    names = {}
    for program in blocks(page, "python"):
        exec(compile(program, page, "exec"), names)
    assert isinstance(names["predictor"], Predictor)
    assert "forecast" not in names or names["forecast"].status == "ok"
    if page == "planning.md":
        standing_s, slow_s, _ = names["cost_s"]
        assert standing_s < 0.1 < slow_s, "the slow plan meets the walker"
        assert 0 == names["speeding_s"][0].sum() < names["speeding_s"][2].sum()


@pytest.mark.parametrize("page", [page for page in RUN_HERE if commands(page)])
def test_the_commands_run(page, in_users_folder, cli):
    for words in commands(page):
        if ONLY_PARSED & set(words[:2]):
            continue
        if words[0] == "simulate":
            write_venue_file()
        short = [SHORTENED.get(before, word) for before, word in pairwise(["", *words])]
        status, printed = cli(*short)
        assert status == 0, (words, printed)
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()
