"""The sizes of `site-memory` and its ancestor. They follow no paper, and so have one preset."""

from dataclasses import dataclass

from edge_pred.artifacts.manifest import MEMORY_MODELS
from edge_pred.legacy.manifests import ANCHOR_NETWORK
from edge_pred.offline.models.transformer import EncoderSize

SLOTS = {"pieces": 8, "robots": 1, "varied_pieces": True}


@dataclass(frozen=True)
class Architecture:
    paths: int
    encoder: EncoderSize
    path_hidden: int
    dropout: float
    packed: bool = True  # a whole track is one token
    forks: bool = False  # some paths follow single pieces


@dataclass(frozen=True)
class AncestorArchitecture(Architecture):
    code_size: int = 4


_EDGE = Architecture(
    paths=20,
    encoder=EncoderSize(width=96, layers=1, heads=4, hidden=192),
    path_hidden=64,
    dropout=0.0,
    forks=True,
)
PRESETS = {model: {"edge": _EDGE} for model in MEMORY_MODELS}
_ANCESTOR = AncestorArchitecture(
    paths=20,
    encoder=EncoderSize(width=96, layers=1, heads=2, hidden=192),
    path_hidden=64,
    dropout=0.0,
)
ANCESTOR_PRESETS = {ANCHOR_NETWORK: {"edge": _ANCESTOR}}
