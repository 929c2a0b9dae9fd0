"""Figures and animations as the bytes of a file."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from edge_pred.core.errors import InputError
from edge_pred.core.files import PICTURE_MARK

PICTURE_TYPES = ("png", "svg", "pdf", "jpg")
FRAME_MS = 100


def picture_type(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in PICTURE_TYPES:
        raise InputError(f"{path} must end in one of {', '.join(PICTURE_TYPES)}")
    return kind


def picture(figure: Figure, kind: str = "png", cropped: bool = False, verb: str = "") -> bytes:
    """`verb` is for a picture that is named after another file, as another verb's may be."""
    marked = {"Comment": f"{PICTURE_MARK} {verb}"} if kind == "png" else None
    content = io.BytesIO()
    figure.savefig(content, format=kind, bbox_inches="tight" if cropped else None, metadata=marked)
    return content.getvalue()


def gif(figure: Figure, frames: Iterable[None], colours: int, method: Image.Quantize) -> bytes:
    """Taking each item of `frames` draws one frame, on any of the figure's axes or on itself."""
    # The axes and the legend take most of the drawing time, and never change.
    canvas = FigureCanvasAgg(figure)
    canvas.draw()

    def artists() -> list[Artist]:
        return [*(one for axes in figure.axes for one in axes.get_children()), *figure.texts]

    background, fixed = canvas.copy_from_bbox(figure.bbox), set(artists())

    def image() -> Image.Image:
        canvas.restore_region(background)
        for artist in sorted((one for one in artists() if one not in fixed), key=Artist.get_zorder):
            figure.draw_artist(artist)
            artist.remove()
        rgb = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        return rgb.quantize(colours, method, dither=Image.Dither.NONE)

    images, file = (image() for _ in frames), io.BytesIO()
    next(images).save(
        file,
        "GIF",
        save_all=True,
        append_images=images,
        duration=FRAME_MS,
        loop=0,
        comment=PICTURE_MARK,
    )
    return file.getvalue()
