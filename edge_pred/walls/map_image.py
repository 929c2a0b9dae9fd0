"""A map's image, in the shades of grey that Jazzy's map server gets from GraphicsMagick."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.types import Mask
from edge_pred.walls.map_yaml import MapDocument
from edge_pred.walls.occupancy import MAX_CELLS, check_size

# Pillow's other readers include one that runs Ghostscript. PPM covers PGM and PBM.
IMAGE_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "PCX", "SGI", "TGA")
# The weights of red, green and blue, and an offset by which Pillow rounds down.
LUMA = (0.299, 0.587, 0.114, -0.498)
# TIFF's tags.
BITS, PHOTOMETRIC, ORIENTATION, SAMPLE_FORMAT, LEAST, GREATEST = 258, 262, 274, 339, 340, 341
REMEDY = "Save it as an 8-bit PGM or PNG."


def occupied_and_unknown(path: Path, stored: MapDocument) -> tuple[Mask, Mask]:
    from PIL import Image  # late, since `import edge_pred` should not wait for it

    if not path.is_file():
        raise InputError(f"its image {path} is missing")
    try:
        # Pillow warns of sizes that are within our own limit.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=IMAGE_FORMATS)
        with image:
            check_size(*image.size)
            if cause := _unlike_nav2(image, stored.mode):
                raise InputError(f"its image {path} {cause}. {REMEDY}")
            # In this order, since loading the pixels drops the layout.
            opaque = True if stored.mode == "raw" else _opaque(image, path)
            shades = _shades(image)
            occupied, is_known = stored.occupied_shades()[shades], stored.known_shades()[shades]
            occupied &= opaque
            is_known &= opaque
    except Image.DecompressionBombError:
        raise InputError(f"its image {path} is over the limit of {MAX_CELLS:,} cells") from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"its image {path} cannot be read: {error}. {REMEDY}") from None
    # An image's first row is its top.
    return occupied[::-1], ~is_known[::-1]


def _unlike_nav2(image: Any, mode: str) -> str | None:
    """Why Pillow's pixels are not what Nav2 gets, or not what the map's maker meant."""
    tags = getattr(image, "tag_v2", {})
    if tags.get(ORIENTATION, 1) != 1:
        return "has an orientation tag, which Nav2 ignores and other programs follow"
    is_deep = image.mode.startswith(("I", "F"))
    if is_deep and image.format == "TIFF":
        samples = tags.get(BITS), tags.get(SAMPLE_FORMAT, (1,)), tags.get(PHOTOMETRIC)
        # Unsigned 16 bits or floats, with black at zero.
        if samples not in (((16,), (1,), 1), ((32,), (3,), 1)) or {LEAST, GREATEST} & {*tags}:
            return "has signed, inverted or rescaled samples of over 8 bits"
    if image.mode == "F":
        values = np.asarray(image)
        if not (image.format == "TIFF" and values.min() >= 0 and values.max() <= 1):
            return "has floating-point pixels, and is not a TIFF of values from 0 to 1"
    elif is_deep and mode == "raw" and 0 < np.asarray(image).max() <= 255:
        return "has 16 bits, which Nav2 scales to 8, so that its raw percentages all become 0"
    return None


def _opaque(image: Any, path: Path) -> Mask | bool:
    if image.format == "BMP" and image.tile[0][3][0] == "BGRX":
        # Pillow skips each pixel's fourth byte. To Nav2 it is alpha, unless it is never set.
        (width, height), (_, _, offset, (_, _, direction)) = image.size, image.tile[0]
        pixels = np.fromfile(path, np.uint8, 4 * width * height, offset=offset)
        alpha = pixels.reshape(height, width, 4)[::direction, :, 3]
        return alpha == 255 if alpha.any() else True
    if "A" not in image.mode and "transparency" not in image.info:
        return True
    if image.mode.startswith("I"):
        return np.asarray(image) != image.info["transparency"]
    return np.asarray(image.convert("RGBA").getchannel("A")) == 255


def _shades(image: Any) -> np.ndarray:
    # Pillow would clip these to 8 bits, and not scale them.
    if image.mode == "F":
        return ((np.asarray(image) * 0xFFFF).round() // 257).astype(np.uint8)
    if image.mode.startswith("I"):
        return (np.asarray(image) // 257).astype(np.uint8)
    if image.mode in ("1", "L", "LA"):
        return np.asarray(image.convert("L"))
    colours = image.convert("RGBA") if image.mode == "P" else image
    return np.asarray(colours.convert("RGB").convert("L", LUMA))
