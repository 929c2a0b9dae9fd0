"""Which edition is installed: the standard one, or the open one with nothing non-commercial."""

import json
import shlex
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote


def _is_open() -> bool:
    """Never judged by which weights are there, or damage would pass for the open edition."""
    # A program that is started in the checkout imports that, in place of the installed package.
    with suppress(metadata.PackageNotFoundError):
        if metadata.version("edge-pred").endswith("+open"):
            return True
    return (Path(__file__).parents[1] / "OPEN_EDITION").is_file()


IS_OPEN_EDITION = _is_open()


def install_command(extra: str = "") -> str:
    """It keeps the edition. With no extra, it puts back the package's own files."""
    options, extras = ("", f"[{extra}]") if extra else ("--force-reinstall --no-deps ", "")
    if wheel := _installed_wheel():
        return (
            f"{shlex.quote(sys.executable)} -m pip install {options}{shlex.quote(wheel + extras)}"
        )
    project = "./editions/open" if IS_OPEN_EDITION else "."
    return f"pip install {shlex.quote(project + extras)} (in the checkout)"


def _installed_wheel() -> str:
    """The file that this was installed from, if it was one. Such a robot has no checkout."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("edge-pred").read_text("direct_url.json") or "{}")
        if (url := origin.get("url", "")).endswith(".whl"):
            return unquote(url).removeprefix("file://")
    return ""
