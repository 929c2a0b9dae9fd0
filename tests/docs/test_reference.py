"""Every option, parameter and public name is in the manual."""

import inspect
import re
from dataclasses import fields

import typer

import edge_pred
from edge_pred import Forecast, Predictor
from edge_pred.cli.main import app
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.tracking.health import Counts
from tests.docs.pages import FENCED, PAGES, text

# For the node, the commands and the simulations, which are inside the package.
INTERNAL = {"assign_memory_file", "cadence", "cause", "correct", "has_lost_backend"}
INTERNAL |= {"memory_changes", "memory_file", "memory_files", "remembered", "reset_to"}
INTERNAL |= {"restart_clock", "switch", "touch_chance", "update"}


def names_in(*pages):
    """The words that these pages set as code."""
    code = []
    for page in pages:
        code += [block for _, block in FENCED.findall(text(page))]
        code += re.findall(r"`([^`]+)`", FENCED.sub("", text(page)))
    return set(re.findall(r"--[\w-]+|\w[\w-]*", " ".join(code)))


def words_of(command):
    options = [one for one in command.params if one.param_type_name == "option"]
    words = {word for one in options for word in (*one.opts, *one.secondary_opts)}
    for name, verb in getattr(command, "commands", {}).items():
        words |= {name, *words_of(verb)}
    return words


def test_every_verb_and_option_is_documented():
    assert words_of(typer.main.get_command(app)) - names_in(*PAGES) == set()


def test_every_parameter_of_the_node_is_documented():
    assert {field.name for field in fields(Parameters)} - names_in("ros.md") == set()


def test_every_name_of_the_api_is_documented():
    names = {*edge_pred.__all__, *(field.name for field in (*fields(Forecast), *fields(Counts)))}
    for owner in (Predictor, Forecast):
        for name, member in inspect.getmembers(owner):
            if not name.startswith("_") and name not in INTERNAL:
                names |= {name, *(inspect.signature(member).parameters if callable(member) else ())}
    public = {name for name in names - INTERNAL - {"self"} if not name.startswith("_")}
    assert public - names_in("api.md", "planning.md", "troubleshooting.md", "jetson.md") == set()
