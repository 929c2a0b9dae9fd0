"""The script's choice of data and its tables. Training itself is tested elsewhere."""

import shutil
from dataclasses import replace

from bench.training import paper_b, recipe
from edge_pred.artifacts.manifest import SHIPPED_FOLDER
from tests import sites


def test_no_scored_row_is_learned_from_or_gives_a_venue(monkeypatch, tmp_path):
    site, runs, surveyed = sites.recording_of(sites.corridor, people=6, every_s=3), [], {}

    def read_recordings(paths):
        names = {"train": ["gates_0", "gates_3"], "test": ["hyang_0"]}[paths[0].name]
        return [replace(site, name=name) for name in names]

    def train(settings, sources, folder, processes, start):
        runs.append((settings, sources))
        shutil.copytree(SHIPPED_FOLDER / settings.model, folder)

    def venues_if_any(recording):
        surveyed.setdefault(recording.name, recording.stamps_s[-1])

    monkeypatch.setattr(recipe, "train", train)
    monkeypatch.setattr(paper_b, "SCENES", ("gates_0", "hyang_0"))
    for stand_in in (read_recordings, venues_if_any):
        monkeypatch.setattr(paper_b, stand_in.__name__, stand_in)
    tables = paper_b.experiments(tmp_path, tmp_path, {}, sit=tmp_path / "test")
    assert [len(rows) for rows, _ in tables.values()] == [4, 5, 6]
    varied = [(one.history_steps, one.collision_weight) for one, _ in runs]
    assert varied == [(16, None), (8, None), (16, 0)]
    late_s = paper_b.split(site)[1].stamps_s[0]
    assert max(surveyed.values()) < late_s
    for _, sources in runs:
        assert sources.names() == {"train": ["gates_0"], "extra": [], "val": ["gates_3"]}
        assert sources.train[0].stamps_s[-1] < late_s
