"""The examples of docs/site.md run."""

import shutil
from pathlib import Path

from edge_pred.memory.file import read_memory, write_memory
from tests import maps
from tests.cli.test_learn import bag_with_a_map_frame
from tests.docs.pages import blocks, commands
from tests.memories import corner_site, random_memory
from tests.scenes import table_of


def test_its_commands_and_programs_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("my_bag", "other_bag")):
        shutil.move(bag_with_a_map_frame(corner_site(1, seed, shift=-100)), name)
        write_memory(f"robot-{seed + 1}.memory", random_memory(1, 9, seed))
    table_of(Path("tracks.csv"), corner_site(1, 2, shift=0))
    maps.saved(Path(), maps.drawn([1.2 - 10j, 1.2 + 10j]))
    Path("upstairs.yaml").write_text(Path("map.yaml").read_text())
    write_memory("upstairs.memory", random_memory(1, 7))
    for arguments in commands("site.md"):
        status, printed = cli(*arguments)
        assert status == 0, printed
    exec("".join(blocks("site.md", "python")), names := {})
    assert names["predictor"].memory_pieces == 7 and read_memory("memories/ground.memory").sketch
