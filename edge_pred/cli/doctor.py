"""`edge-pred doctor`."""

import typer

from edge_pred.artifacts.manifest import shipped_models
from edge_pred.cli import options


def doctor(models: options.Models = None) -> None:
    """Check this machine and its engines, and say how to fix what is wrong."""
    from edge_pred.device.doctor import PROBLEM, diagnose

    problems = 0
    for state, topic, text in diagnose(models or shipped_models()):
        typer.echo(f"{state:8}{topic + ':':24} {text}")
        problems += state == PROBLEM
    if problems:
        raise typer.Exit(1)
