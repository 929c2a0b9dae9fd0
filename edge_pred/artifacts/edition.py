"""Which edition is installed: the standard one, or the open one with nothing non-commercial."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path


def _is_open() -> bool:
    """Never judged by which weights are there, or damage would pass for the open edition."""
    # A program that is started in the checkout imports that, in place of the installed package.
    with suppress(metadata.PackageNotFoundError):
        if metadata.version("edge-pred").endswith("+open"):
            return True
    return (Path(__file__).parents[1] / "OPEN_EDITION").is_file()


IS_OPEN_EDITION = _is_open()


def install_command(extra: str = "") -> str:
    """To run in the checkout. It keeps the edition."""
    project = "./editions/open" if IS_OPEN_EDITION else "."
    return f"pip install '{project}[{extra}]'" if extra else f"pip install {project}"
