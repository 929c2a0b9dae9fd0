"""`edge-pred venues`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edge_pred.cli import options
from edge_pred.cli.guard import checked_picture
from edge_pred.core.errors import InputError
from edge_pred.core.files import check_writable, write_together
from edge_pred.venues.file import venue_text
from edge_pred.venues.venues import DEFAULT_FRAME


def venues(
    reading: options.Reading,
    tracks: Annotated[Path, typer.Argument(help="A recording of the site.")],
    out: Annotated[Path, typer.Option(help="The YAML file to write.")],
    picture: Annotated[
        Path | None,
        typer.Option(help="The picture to write. By default, the name of --out with .png added."),
    ] = None,
    map_file: options.MapFile = None,
    image: Annotated[
        Path | None, typer.Option(help="An image of the site from above, to draw the venues over.")
    ] = None,
    metres_per_pixel: Annotated[
        float | None,
        typer.Option(
            help="The scale of --image, if its top left corner is the origin and y points down."
        ),
    ] = None,
    image_extent: Annotated[
        str | None, typer.Option(help="The edges of --image in metres, as LEFT,RIGHT,BOTTOM,TOP.")
    ] = None,
    redraw: Annotated[
        bool,
        typer.Option(
            "--redraw", help="Draw the existing venue file again, after you have edited it."
        ),
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the venue file, and lose your edits to it.")
    ] = False,
) -> None:
    """Find a site's doors, bottlenecks and other venues. A bag is read in the map frame."""
    from edge_pred.offline.data.read import read_recording
    from edge_pred.offline.discovery.venues import survey
    from edge_pred.offline.plots.venues import read_background, survey_picture

    if not image:
        options.warn_idle(["metres_per_pixel", "image_extent"], "without --image")
    if redraw:
        options.warn_idle(["overwrite"], "with --redraw")
    else:
        check_writable(out)
    if picture and picture.suffix.lower() != ".png":
        raise InputError(f"--picture must end in .png; got {picture}")
    if out.is_file() and not (overwrite or redraw):
        raise InputError(
            f"{out} exists, and may hold corrections. Choose another name, add --overwrite to "
            "replace it, or add --redraw to draw it."
        )
    extent_m = options.numbers([image_extent] if image_extent else [], "--image-extent")
    background = read_background(image, metres_per_pixel, extent_m) if image else None
    corrected, reading = options.read_site(out, reading) if redraw else (None, reading)
    occupancy, reading = options.read_site_map(map_file, reading)
    picture = checked_picture(picture, out.with_name(out.name + ".png"), "venues", out)
    # Odometry restarts at every boot, so venues in its frame would be wrong tomorrow.
    recording = read_recording(tracks, replace(reading, frame=reading.frame or DEFAULT_FRAME))
    unnamed = DEFAULT_FRAME if recording.robot_poses is None else "odom"
    found = survey(recording, recording.frame or reading.frame or unnamed)
    if corrected is not None:
        found = found._replace(venues=corrected)
        options.warn_of_misfit(corrected, recording.sightings.points)
    options.warn_of_misfit(occupancy, recording.sightings.points)
    files = {picture: survey_picture(found, recording.short_name, background, occupancy)}
    write_together(files if redraw else {out: venue_text(found.venues).encode(), **files})

    counts = Counter(one.type for one in found.venues)
    listed = ", ".join(f"{count} {name}" for name, count in counts.items())
    typer.echo(
        listed
        or ("No venue was found, since no place is used often enough. Is the recording too short?")
    )
    if not (recording.frame or reading.frame):
        options.say(f"The recording names no frame, so it is called {unnamed!r}; --frame names it.")
    options.say(f"Wrote {picture}" if redraw else f"Wrote {out} and {picture}")
