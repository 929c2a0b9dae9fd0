"""The networks by name and preset."""

from dataclasses import replace
from typing import Any

from edge_pred.core.errors import InputError
from edge_pred.core.settings import Sampling
from edge_pred.models.led import architecture as led
from edge_pred.models.led.network import Led
from edge_pred.models.network import Network
from edge_pred.models.spu_bert import architecture as spu_bert
from edge_pred.models.spu_bert.network import SpuBert
from edge_pred.models.transformer import EncoderSize
from edge_pred.models.venue_graph import architecture as venue_graph
from edge_pred.models.venue_graph.network import VenueGraph

PRESETS: dict[str, dict[str, Any]] = {**spu_bert.PRESETS, **led.PRESETS, **venue_graph.PRESETS}
FAMILIES: dict[type, type[Network]] = {
    spu_bert.Architecture: SpuBert,
    led.Architecture: Led,
    venue_graph.Architecture: VenueGraph,
}


def preset_architecture(model: str, preset: str) -> Any:
    if model not in PRESETS:
        raise InputError(f"no network is called {model!r}; choose from {', '.join(PRESETS)}")
    if preset not in PRESETS[model]:
        raise InputError(f"no preset is called {preset!r}; choose {' or '.join(PRESETS[model])}")
    return PRESETS[model][preset]


def sampling_for(model: str, sampling: Sampling) -> Sampling:
    """The same timing, with the slots that this model reads."""
    return replace(sampling, **venue_graph.SLOTS) if model in venue_graph.PRESETS else sampling


def stored_architecture(model: str, stored: dict[str, Any]) -> Any:
    """The reverse of `dataclasses.asdict`."""
    sizes = {
        name: EncoderSize(**value) for name, value in stored.items() if isinstance(value, dict)
    }
    return type(PRESETS[model]["edge"])(**(stored | sizes))


def build_network(architecture: Any, sampling: Sampling) -> Network:
    return FAMILIES[type(architecture)](architecture, sampling).eval()
