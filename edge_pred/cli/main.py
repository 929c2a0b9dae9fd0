"""The verbs, and turning errors into a message and an exit status.

Each verb imports what it needs when it runs, so that none pays for another's libraries.
"""

import logging
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from edge_pred.cli import (
    bench,
    build,
    calibrate,
    data,
    demo,
    doctor,
    evaluate,
    predict,
    simulate,
    train,
    venues,
)
from edge_pred.cli.guard import guarded
from edge_pred.cli.options import say
from edge_pred.core.errors import EdgePredError

EXTRA_OF = dict.fromkeys(("torch", "safetensors", "onnxscript", "tomli_w"), "train")
EXTRA_OF["rosbags"] = "bags"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(predict.predict)
app.command("eval")(evaluate.evaluate)
app.command()(bench.bench)
app.command()(build.build)
app.command()(calibrate.calibrate)
app.command()(doctor.doctor)
app.command()(train.train)
app.command()(train.export)
app.command()(venues.venues)
app.command()(simulate.simulate)
app.add_typer(data.app, name="data")
for command in (*app.registered_commands, *data.app.registered_commands):
    command.callback = command.callback and guarded(command.callback)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"edge-pred {version('edge-pred')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Four-second forecasts for every pedestrian that a robot tracks."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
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
        say(f"error: this needs {error.name}. In the checkout, run: pip install '.[{extra}]'")
        sys.exit(1)
