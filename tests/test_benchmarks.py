"""A benchmark fails when a figure is worse than the stored one, and only then."""

import argparse
import json
import math
import runpy
import shutil
import sys
import time
from pathlib import Path

import pytest

from bench import figures, stored
from bench.figures import Measure
from bench.page import writing
from bench.speed import timing
from edge_pred.artifacts.manifest import SHIPPED_FOLDER

ERROR, SHOWN = Measure("error", ".3f", share=0.01), Measure("shown", ".1f")
COVERS = Measure("covers", ".1%", margin=0.01, best=0.9)
FIRST = {ERROR: 0.5, COVERS: 0.92, SHOWN: 1.0}


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    """Runs one that finds these figures, and returns why it failed. FIRST is stored."""

    def run(found, *arguments):
        monkeypatch.setattr(sys, "argv", ["bench", "--stored", str(tmp_path), *arguments])
        parser = argparse.ArgumentParser()
        parser.add_argument("--model")
        parts = {"usual": lambda _: [("row", found)]}, {"other": lambda _: [("row", found)]}
        try:
            figures.run("suite", parser, *parts)
        except SystemExit as leaving:
            return leaving.code

    assert not run(FIRST, "--store")
    return run


@pytest.mark.parametrize(
    "change", [{}, {ERROR: 0.504}, {ERROR: 0.1}, {COVERS: 0.929}, {COVERS: 0.875}, {SHOWN: 99}]
)
def test_as_good_or_better_passes(benchmark, change):
    assert not benchmark(FIRST | change)


@pytest.mark.parametrize(
    "change", [{ERROR: 0.506}, {ERROR: math.nan}, {COVERS: 0.931}, {COVERS: 0.869}]
)
def test_worse_fails_and_is_named(benchmark, capsys, change):
    assert "usual" in benchmark(FIRST | change)
    assert f"WORSE: row: {next(iter(change)).title} is" in capsys.readouterr().out


def test_a_figure_that_is_gone_fails(benchmark):
    assert benchmark({ERROR: 0.5})


def test_only_store_changes_what_is_stored_and_only_for_its_part_and_options(benchmark):
    worse = FIRST | {ERROR: 0.6}
    assert benchmark(worse) and benchmark(worse)
    assert not benchmark(worse, "other", "--store")
    assert not benchmark(worse, "--model", "mine", "--store")
    assert benchmark(worse) and benchmark(FIRST | {ERROR: 0.7}, "--model", "mine")
    assert not benchmark(worse, "--store") and not benchmark(worse)


def test_storing_keeps_every_column_and_rewrites_the_page(benchmark, tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(writing, "write", lambda: pages.append(stored.read_parts(path)))
    monkeypatch.setattr(figures, "STORED", tmp_path)
    path = tmp_path / "suite.json"
    assert not benchmark(FIRST) and not pages
    assert not benchmark(FIRST | {SHOWN: 7.0}, "--store")
    assert pages[0]["usual"]["figures"] == {"row": {"error": 0.5, "covers": 0.92, "shown": 7.0}}
    assert not benchmark({ERROR: 0.5, COVERS: 0.92})


def test_a_slower_machine_gives_the_same_ratio_and_slower_code_does_not(monkeypatch):
    def row(machine, code):
        monkeypatch.setattr(timing, "reference_ms", lambda: machine)
        return [("tick", timing.paced(iter(9 * [(machine * code, machine * 0.5)]), 8))]

    monkeypatch.setattr(time, "sleep", lambda _: None)
    before = figures.stored_form(row(1.0, 2.0))
    assert not list(figures.regressions(row(5.0, 2.0), before))
    assert len(list(figures.regressions(row(0.5, 3.0), before))) == 3


def test_a_worse_model_fails_on_real_tracks(real_data, tmp_path, monkeypatch, capsys):
    def score(shipped, *more):
        shutil.copytree(SHIPPED_FOLDER / shipped, tmp_path / "model", dirs_exist_ok=True)
        options = ["--data", real_data, "--stored", tmp_path, "--model", tmp_path / "model"]
        monkeypatch.setattr(sys, "argv", ["accuracy", "models", *map(str, options), *more])
        runpy.run_module("bench.accuracy", run_name="__main__")

    monkeypatch.setattr("bench.accuracy.errors.TEST_SETS", {"JRDB": "jrdb-tracks/val"})
    score("site-memory", "--store")
    with pytest.raises(SystemExit, match="worse than the stored figures: models"):
        score("constant-velocity")
    assert "best ADE is" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["accuracy", "speed", "closed_loop", "training.held_out"])
def test_it_starts(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(f"bench.{name}", run_name="__main__")
    assert "--store" in capsys.readouterr().out


@pytest.mark.parametrize("path", sorted(figures.STORED.glob("*.json")), ids=lambda one: one.name)
def test_the_stored_figures_open(path: Path):
    assert json.loads(path.read_bytes())["format_version"] == stored.FORMAT_VERSION
    assert all(any(part["figures"].values()) for part in stored.read_parts(path).values())
