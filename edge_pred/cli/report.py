"""`edge-pred report`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.artifacts.manifest import DEFAULT_MODEL, ExportedModel, shipped_models
from edge_pred.cli import options
from edge_pred.cli.site import MemoryFile, SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable, write_whole

MAX_WARNINGS = 10_000


def report(
    runtime: options.Runtime,
    reading: options.Reading,
    tracks: options.Tracks,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    model: options.Model = DEFAULT_MODEL,
    memory_file: MemoryFile = None,
    map_file: options.MapFile = None,
) -> None:
    """Write one page that says whether to go on: the tracker, the errors and the worst moments."""
    from edge_pred.offline.data.intake_log import NobodyError
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.robot import with_robot
    from edge_pred.offline.report.findings import Findings
    from edge_pred.offline.report.health import Health
    from edge_pred.offline.report.page import page
    from edge_pred.offline.report.replays import replay_command
    from edge_pred.offline.report.verdict import checks_of, verdict_of

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must end in .html; got {out}")
    check_writable(out)
    site = SiteFiles.read(reading, None, memory_file, map_file)
    exported = ExportedModel.open(model)
    with _warnings() as logged:
        empty: list[NobodyError] = []
        recordings = [*map(with_robot, read_recordings(tracks, site.reading, empty.append))]
        logs = [one.intake for one in recordings] + [error.log for error in empty]
        health = Health(recordings, [*filter(None, logs)])
        findings = Findings(health, model, exported.manifest, [str(e).rstrip(".") for e in empty])
        if recordings:
            site.warn_if_far(recordings)
            findings.learned_from = site.warn_if_learned(recordings)
            predictor = runtime.load(exported, memory=site.memory, map=site.map, view=health.view)
            findings.replay(predictor, tqdm(recordings, "Replaying", disable=None, leave=False))
        findings.warnings = [*dict.fromkeys(one.getMessage() for one in logged)]

    again = [*_reading_options(reading)]
    if model != DEFAULT_MODEL:
        again.append(f"--model={model if model in shipped_models() else Path(model).absolute()}")
    files = {"--memory": memory_file, "--map": map_file}
    again += [f"{flag}={file.expanduser().absolute()}" for flag, file in files.items() if file]
    title = ", ".join(one.absolute().name for one in tracks)
    command = partial(replay_command, options=again)
    write_whole(out, page(findings, title, site.reading, site.map, command))
    checks = checks_of(findings)
    verdict = verdict_of(checks)
    causes = [one.found for one in checks if not one.is_met and one.otherwise is verdict]
    for line in (verdict.value[1], *causes):
        typer.echo(f"{line[0].upper()}{line[1:]}.")
    options.say(f"Wrote {out}")


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """They are printed too, but the page's reader may not be who ran the command."""
    logger, kept = logging.getLogger("edge_pred"), BufferingHandler(MAX_WARNINGS)
    logger.addHandler(kept)
    try:
        yield kept.buffer
    finally:
        logger.removeHandler(kept)


def _reading_options(reading: options.Reading) -> Iterator[str]:
    """Each is one word, so that a value may start with a dash."""
    for name, (_, flag, _) in options.READING_OPTIONS.items():
        value = getattr(reading, name)
        if value == getattr(options.Reading(), name):
            continue
        for one in value if isinstance(value, tuple) else [value]:
            text = one.absolute() if isinstance(one, Path) else one
            yield flag if one is True else f"{flag}={text}"
