"""`edge-pred data`."""

from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from edge_pred.cli import options
from edge_pred.cli.guard import are_one, check_folder
from edge_pred.cli.own_files import note_table
from edge_pred.core.errors import InputError
from edge_pred.core.files import write_whole

app = typer.Typer(no_args_is_help=True, help="List, fetch, summarise, plot and convert recordings.")

Folder = Annotated[Path, typer.Option("--folder", "--out", help="Where the data sets are kept.")]
DATA_FOLDER = Path("data")


@app.command("list")
def list_sets(folder: Folder = DATA_FOLDER) -> None:
    """Show the public data sets, their licences, and how much of each is here."""
    from edge_pred.offline.data.catalogue import DATA_SETS, is_present, source_files
    from edge_pred.offline.evaluation.tables import markdown_table

    rows: list[list[object]] = []
    for name, data_set in DATA_SETS.items():
        present = [is_present(file, folder) for file in source_files(name)]
        rows.append([name, data_set.about, data_set.licence, f"{sum(present)} of {len(present)}"])
    typer.echo(markdown_table(rows, ["name", "what", "licence", "files here"], text_columns=3))


@app.command()
def download(
    names: Annotated[
        list[str],
        typer.Argument(help="The data sets to fetch: names from `edge-pred data list`, or all."),
    ],
    folder: Folder = DATA_FOLDER,
    mirror: Annotated[
        str | None,
        typer.Option(
            help="Fetch from this URL or local folder, which has the same layout as the data "
            "folder."
        ),
    ] = None,
) -> None:
    """Fetch data sets, and check each file against its pinned hash."""
    from edge_pred.offline.data.catalogue import DATA_SETS, fetch, source_files

    wanted = {name: source_files(name) for name in (DATA_SETS if names == ["all"] else names)}
    for name, files in wanted.items():
        typer.echo(f"{name}: by {DATA_SETS[name].credit}. Licence: {DATA_SETS[name].licence}.")
        for file in tqdm(files, name, disable=None, leave=False):
            fetch(file, folder, mirror)
    options.say(f"All files are in {folder}")


@app.command()
def summary(reading: options.Reading, tracks: options.Tracks) -> None:
    """Show each recording's length, rate, crowd and speeds."""
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.evaluation.tables import summary_table

    typer.echo(summary_table(read_recordings(tracks, reading)))


@app.command()
def plot(
    reading: options.Reading,
    tracks: Annotated[Path, typer.Argument(help="The recording to draw: a bag or a track file.")],
    out: Annotated[Path, typer.Option(help="The picture to write.")],
) -> None:
    """Draw a recording's tracks from above, and its speeds."""
    from edge_pred.offline.data.read import read_recording
    from edge_pred.offline.plots.files import picture_type
    from edge_pred.offline.plots.recording import recording_picture

    kind = picture_type(out)
    write_whole(out, recording_picture(read_recording(tracks, reading), kind))
    options.say(f"Wrote {out}")


@app.command()
def convert(
    reading: options.Reading,
    tracks: options.Tracks,
    out: Annotated[
        Path,
        typer.Option(help="The .csv file to write, or a folder if there are several recordings."),
    ],
) -> None:
    """Write recordings as plain tables, in seconds and metres."""
    from edge_pred.offline.data.read import read_recordings
    from edge_pred.offline.data.table import is_table_of, write_table

    recordings = read_recordings(tracks, reading)
    if is_named := out.suffix.lower() == ".csv":
        paths = [out] * len(recordings)
    else:
        paths = [out / f"{recording.short_name}.csv" for recording in recordings]
    if are_one(paths):
        raise InputError(
            f"{len(paths)} recordings would share file names. Give --out a "
            "folder, and convert recordings of the same name separately."
        )
    if not is_named:
        for path, recording in zip(paths, recordings, strict=True):
            if path.is_file() and is_table_of(path, recording):
                note_table(path)
        check_folder(out, *(path.name for path in paths))
    for path, recording in zip(paths, recordings, strict=True):
        write_table(path, recording)
        if not is_named:
            note_table(path)
    options.say(f"Wrote {len(paths)} tables to {out}" if paths[1:] else f"Wrote {paths[0]}")
