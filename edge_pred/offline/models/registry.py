"""The networks by name and preset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling
from edge_pred.legacy.anchor_network import AnchorNetwork
from edge_pred.legacy.unforked import UnforkedSiteMemory
from edge_pred.offline.models.led import architecture as led
from edge_pred.offline.models.led.network import Led
from edge_pred.offline.models.network import Network
from edge_pred.offline.models.site_memory import architecture as site_memory
from edge_pred.offline.models.site_memory.network import SiteMemory
from edge_pred.offline.models.spu_bert import architecture as spu_bert
from edge_pred.offline.models.spu_bert.network import spu_bert_network
from edge_pred.offline.models.transformer import EncoderSize
from edge_pred.offline.models.venue_graph import architecture as venue_graph
from edge_pred.offline.models.venue_graph.network import VenueGraph

PRESETS: dict[str, dict[str, Any]] = {
    **site_memory.PRESETS,
    **spu_bert.PRESETS,
    **led.PRESETS,
    **venue_graph.PRESETS,
    **site_memory.ANCESTOR_PRESETS,
}


def _site_memory(architecture: site_memory.Architecture, sampling: Sampling) -> Network:
    return (SiteMemory if architecture.forks else UnforkedSiteMemory)(architecture, sampling)


FAMILIES: dict[type, Callable[[Any, Sampling], Network]] = {
    site_memory.Architecture: _site_memory,
    site_memory.AncestorArchitecture: AnchorNetwork,
    spu_bert.Architecture: spu_bert_network,
    led.Architecture: Led,
    venue_graph.Architecture: VenueGraph,
}


def preset_architecture(model: str, preset: str) -> Any:
    if model not in PRESETS:
        raise InputError(f"no network is called {model!r}; choose from {', '.join(PRESETS)}")
    if preset not in PRESETS[model]:
        raise InputError(
            f"{model} has no preset called {preset!r}; choose {' or '.join(PRESETS[model])}"
        )
    return PRESETS[model][preset]


def sampling_for(model: str, sampling: Sampling) -> Sampling:
    """The same timing, with the slots that this model reads."""
    for family in (site_memory, venue_graph):
        if model in family.PRESETS:
            return replace(sampling, **family.SLOTS)
    return sampling


def stored_architecture(model: str, stored: dict[str, Any]) -> Any:
    """The reverse of `dataclasses.asdict`."""
    sizes = {
        name: EncoderSize(**value) for name, value in stored.items() if isinstance(value, dict)
    }
    return type(PRESETS[model]["edge"])(**(stored | sizes))


def build_network(architecture: Any, sampling: Sampling) -> Network:
    return FAMILIES[type(architecture)](architecture, sampling).eval()
