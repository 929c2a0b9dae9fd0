"""No option's value is dropped silently, in any command."""

import re
from pathlib import Path

import pytest
import typer

from edge_pred.cli.main import app
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.ros.serving.parameters import Parameters
from tests.scenes import table_of


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


COMMANDS = dict(commands(root := typer.main.get_command(app)))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Building the parser anew for each of some two hundred runs would take seconds.
    monkeypatch.setattr("typer.main.get_command", lambda _: root)


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_an_option_that_takes_one_value_is_refused_twice(cli, words):
    for option in COMMANDS[words].params:
        if option.param_type_name != "option" or option.multiple:
            continue
        first, last = option.opts[0], (option.secondary_opts or option.opts)[-1]
        if option.secondary_opts or not option.is_flag:
            twice = [first, last] if option.is_flag else [first, 3, f"{last}=4"]
            status, printed = cli(*words, *twice)
            assert status == 1 and first in printed and "is given 2 times" in printed
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("demo a.csv --people 24", "--people has no effect on a recording"),
        ("demo --fps 10 --within 0", "--fps has no effect without TRACKS"),
        ("drive --topic a --label b --model none", "--topic and --label have no effect"),
        ("learn --draw a.memory --frame map", "--frame has no effect"),
        ("simulate --venues a --out b --rate 1 --start 2", "--start has no effect"),
        ("simulate a.csv --venues a --out b --duration 2", "--duration has no effect"),
        ("venues a.csv --out b --metres-per-pixel 1", "no effect without --image"),
        ("venues a.csv --out b --redraw --overwrite", "--overwrite has no effect"),
    ],
)
def test_an_option_that_the_others_leave_idle_is_told(cli, command, cause):
    """Each then goes on, as far as a fault that ends it quickly."""
    assert re.search(f"(?s)warning: [^\n]*{cause}.*error: ", cli(*command.split())[1])


def test_a_column_with_two_meanings_is_refused(cli):
    status, printed = cli(*["data", "summary", "a.csv", "--column", "id=n", "--column", "frame=n"])
    assert status == 1 and "one column two meanings" in printed


def test_an_option_that_the_data_or_the_model_leaves_idle_is_told(cli):
    table_of(Path("a.csv"), generated_crowd(2, 1.0))
    Path("b.csv").write_text("frame,id,x,y\n0,1,0,1\n1,1,0.1,1\n")
    _, printed = cli("data", "summary", "a.csv", "--fps", 10, "--min-score", 0.5)
    assert "--fps and --min-score have no effect on these recordings" in printed
    status, printed = cli("data", "summary", "a.csv", "b.csv", "--fps", 10)
    assert status == 0 and "no effect" not in printed
    command = "predict a.csv --out c.csv --model constant-velocity --precision fp32"
    assert "--precision has no effect on constant-velocity" in cli(*command.split())[1]


def test_the_node_tells_of_parameters_that_the_others_leave_idle():
    assert not Parameters(map="a.yaml", adapt=False, build_engines=False).idle()
    assert not Parameters(memory="a", memory_period_s=5, map_topic="floor").idle()
    told = Parameters(map="a.yaml", map_topic="floor", memory_period_s=5).idle()
    assert [one.split()[0] for one in told] == ["map_topic", "memory_period_s"]
