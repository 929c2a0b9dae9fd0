"""What a simulation leaves behind: an animation, and each venue's figures."""

import io
import math
from collections.abc import Iterator

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from PIL import Image

from edge_pred.data.recording import Recording
from edge_pred.evaluation.crowd_measures import Series, mean_flow_s
from edge_pred.evaluation.tables import markdown_table
from edge_pred.plots.venues import draw_site
from edge_pred.simulation.rules import BODY_M, STEP_S
from edge_pred.site.venues import Venues

# A longer run plays faster.
MAX_FRAMES, FRAME_MS = 300, 100


def series_csv(series: Series, venues: Venues) -> bytes:
    lines = ["time_s,venue,type,density_per_m2,flow_per_s\n"]
    for number, venue in enumerate(venues):
        rows = zip(series.times_s, series.density_m2[number], series.flow_s[number], strict=True)
        lines += [f"{t:g},{number + 1},{venue.type},{m2:.4f},{s:g}\n" for t, m2, s in rows]
    return "".join(lines).encode()


def series_table(series: Series, venues: Venues) -> str:
    rows: list[list[object]] = [
        [label, len(times_s), f"{mean_flow_s(times_s):.2f}", f"{m2.mean():.2f}", f"{m2.max():.2f}"]
        for label, times_s, m2 in zip(
            venues.labels, series.entries_s, series.density_m2, strict=True
        )
    ]
    headers = ["venue", "people entering", "flow, people/s", "mean people/m²", "peak people/m²"]
    return markdown_table(rows, headers, text_columns=1)


def animation(tracks: Recording, venues: Venues) -> bytes:
    frames, gif = _frames(tracks, venues), io.BytesIO()
    next(frames).save(gif, "GIF", save_all=True, append_images=frames, duration=FRAME_MS, loop=0)
    return gif.getvalue()


def _frames(tracks: Recording, venues: Venues) -> Iterator[Image.Image]:
    figure = Figure(figsize=(6.4, 6.4), dpi=100)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0.11, 0.14, 0.86, 0.8))
    keys = draw_site(axes, venues, tracks.sightings.points)
    figure.legend(
        handles=keys,
        loc="lower center",
        ncol=len(keys),
        frameon=False,
        columnspacing=0.4,
        handletextpad=0,
    )
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    # On a large site a body would be less than a pixel.
    size_m = max(BODY_M, np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1).max() / 130)
    steps = np.round(tracks.stamps_s / STEP_S)
    for step in range(0, int(steps[-1]) + 1, math.ceil((steps[-1] + 1) / MAX_FRAMES)):
        xy = tracks.xy[slice(*steps.searchsorted([step, step + 1]))]
        people = EllipseCollection(
            size_m,
            size_m,
            0,
            units="xy",
            offsets=xy,
            offset_transform=axes.transData,
            facecolors="#44546a",
            edgecolors="white",
            linewidths=0.4,
        )
        canvas.restore_region(background)
        title = figure.text(0.5, 0.96, f"{step * STEP_S:.1f} s, {len(xy)} people", ha="center")
        for artist in (axes.add_collection(people, autolim=False), title):
            figure.draw_artist(artist)
            artist.remove()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        yield image.quantize(64, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
