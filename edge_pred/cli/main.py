"""The verbs, and turning errors into a message and an exit status.

Each verb imports what it needs when it runs, so that none pays for another's libraries.
"""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from edge_pred.artifacts.edition import install_command
from edge_pred.cli import data
from edge_pred.cli.bench import bench
from edge_pred.cli.build import build
from edge_pred.cli.calibrate import calibrate
from edge_pred.cli.demo import demo
from edge_pred.cli.doctor import doctor
from edge_pred.cli.drive import drive
from edge_pred.cli.evaluate import evaluate
from edge_pred.cli.guard import guarded
from edge_pred.cli.learn import learn
from edge_pred.cli.options import say, with_groups
from edge_pred.cli.parsing import Verb
from edge_pred.cli.predict import predict
from edge_pred.cli.report import report
from edge_pred.cli.ros_packages import ros_packages
from edge_pred.cli.simulate import simulate
from edge_pred.cli.train import export, train
from edge_pred.cli.venues import venues
from edge_pred.core.errors import EdgePredError

VERBS: list[Callable[..., None]] = [demo, predict, evaluate, drive, bench, build, calibrate, doctor]
VERBS += [report, train, export, learn, venues, simulate, ros_packages]
EXTRA_OF = dict.fromkeys(("torch", "safetensors", "onnxscript", "tomli_w"), "train")
EXTRA_OF |= {"rosbags": "bags", "irsim": "react"}
NEW_OBJECTS_PER_COLLECTION = 50_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for verb in VERBS:
    app.command("eval" if verb is evaluate else None)(verb)
app.add_typer(data.app, name="data")
for command in (*app.registered_commands, *data.app.registered_commands):
    command.cls = Verb
    command.callback = command.callback and guarded(with_groups(command.callback))


@app.callback(invoke_without_command=True)
def _options(
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Four-second forecasts for every pedestrian that a robot tracks."""
    if show_version:
        typer.echo(f"edge-pred {version('edge-pred')}")
        raise typer.Exit


def main() -> None:
    logging.basicConfig(format="%(message)s")
    # By default the collector keeps walking the libraries' objects, and takes a second to exit.
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # Leaving by an exception lets scratch files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="edge-pred")
    except (EdgePredError, OSError) as error:
        say(f"error: {error}")
        sys.exit(1)
    except ModuleNotFoundError as error:
        if not (extra := EXTRA_OF.get(str(error.name))):
            raise
        say(f"error: this needs {error.name}. Run: {install_command(extra)}")
        sys.exit(1)
