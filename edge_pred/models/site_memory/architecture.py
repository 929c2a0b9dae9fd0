"""The sizes of `site-memory`. It follows no paper, and so has one preset."""

from dataclasses import dataclass

from edge_pred.artifacts.manifest import SITE_MEMORY
from edge_pred.models.transformer import EncoderSize

SLOTS = {"pieces": 8, "robots": 1}


@dataclass(frozen=True)
class Architecture:
    paths: int
    encoder: EncoderSize
    piece_hidden: int
    path_hidden: int
    dropout: float
    packed: bool = True  # a whole track is one token


_EDGE = Architecture(
    paths=20,
    encoder=EncoderSize(width=96, layers=2, heads=4, hidden=192),
    piece_hidden=96,
    path_hidden=64,
    dropout=0.0,
)
PRESETS = {SITE_MEMORY: {"edge": _EDGE}}
