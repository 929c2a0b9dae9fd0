"""A network's weights and settings in one safetensors file, which cannot carry code."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from edge_pred.artifacts import sealed_json
from edge_pred.artifacts.manifest import CHECKPOINT_FILE, Manifest, model_folder
from edge_pred.core.errors import ModelError
from edge_pred.core.files import sha256
from edge_pred.core.settings import Sampling
from edge_pred.features.inputs import input_shapes
from edge_pred.legacy.checkpoints import migrate_checkpoint
from edge_pred.legacy.manifests import ANCHOR_NETWORK, ANCHOR_NETWORK_WAS
from edge_pred.offline.models.network import Network
from edge_pred.offline.models.registry import (
    build_network,
    preset_architecture,
    sampling_for,
    stored_architecture,
)
from edge_pred.uncertainty.radii import Radii

FORMAT_VERSION = 4
SINCE_FORMAT_2 = ("pieces", "robots")  # among the fields of a sampling
# Before format 3, the first of these was the second under its name.
SINCE_FORMAT_3 = ((ANCHOR_NETWORK_WAS, "edge"), (ANCHOR_NETWORK, "edge"))
SINCE_FORMAT_4 = ("varied_pieces", "forks")  # of a sampling, and of an architecture
METADATA_KEY = "edge-pred"
# What the files call some of the networks' parts and settings.
STORED_NAMES = {
    "mode_embeddings": "manners",
    "logit_head": "odds",
    "gate_message": "gate_heard",
    "forecast_venues": "venues_heard",
}
OWN_NAMES = {stored: own for own, stored in STORED_NAMES.items()}


@dataclass(frozen=True)
class Checkpoint:
    model: str
    preset: str
    network: Network
    radii: Radii | None = None
    training: dict[str, Any] = field(default_factory=dict)  # settings, data and validation scores
    migrated_from_sha256: str | None = None  # of its file, if `to_bytes` gives another

    @classmethod
    def untrained(
        cls, model: str, preset: str, seed: int = 0, sampling: Sampling | None = None
    ) -> "Checkpoint":
        torch.manual_seed(seed)
        sampling = sampling_for(model, sampling or Sampling())
        return cls(model, preset, build_network(preset_architecture(model, preset), sampling))

    def changed(self, **architecture: Any) -> "Checkpoint":
        """The same weights, with settings that leave their shapes alone."""
        old = self.network
        network = build_network(replace(old.architecture, **architecture), old.sampling)
        network.load_state_dict(old.state_dict())
        return replace(self, network=network)

    def manifest(self) -> Manifest:
        """All that is known before there is a graph."""
        network, sampling = self.network, self.network.sampling
        shapes = sampling, input_shapes(sampling), network.paths
        return Manifest(self.model, self.preset, *shapes, self.radii, network.continuous)

    def to_bytes(self) -> bytes:
        """In the oldest format that holds it, since a run knows its starting weights by these."""
        sampling, architecture = asdict(self.network.sampling), asdict(self.network.architecture)
        for name in SINCE_FORMAT_4:
            for fields in (sampling, architecture):
                if not fields.get(name, True):
                    del fields[name]
        version = 2
        if (sampling | architecture).keys() & SINCE_FORMAT_4:
            version = 4
        elif (self.model, self.preset) in SINCE_FORMAT_3:
            version = 3
        elif not any(sampling[name] for name in SINCE_FORMAT_2):
            sampling = {name: one for name, one in sampling.items() if name not in SINCE_FORMAT_2}
            version = 1
        described = {
            "model": self.model,
            "preset": self.preset,
            "architecture": _renamed(architecture, STORED_NAMES),
            "sampling": sampling,
            "radii": self.radii and self.radii.as_json(),
            "training": self.training,
        }
        return sealed(self.network.state_dict(), described, version)

    def sha256(self) -> str:
        """What a run knows these starting weights by."""
        return self.migrated_from_sha256 or sha256(self.to_bytes())

    @classmethod
    def open(cls, source: str | Path) -> "Checkpoint":
        path = checkpoint_path(source)
        weights, stored = read_sealed(path, FORMAT_VERSION)
        try:
            named, was = stored["model"], None
            if stored["format_version"] < 3:
                weights = migrate_checkpoint(weights, stored)
                was = sha256(path.read_bytes()) if stored["model"] != named else None
            sizes = _renamed(stored["architecture"], OWN_NAMES)
            architecture = stored_architecture(stored["model"], sizes)
            network = build_network(architecture, Sampling(**stored["sampling"]))
            network.load_state_dict(weights)
            radii = stored["radii"] and Radii.from_json(stored["radii"])
            return cls(stored["model"], stored["preset"], network, radii, stored["training"], was)
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise ModelError(
                f"{path} holds no network that this release knows ({error!r}). Upgrade edge-pred."
            ) from None


def checkpoint_path(source: str | Path) -> Path:
    """From a shipped model's name, a model folder or the file itself."""
    path = Path(source) if Path(source).is_file() else model_folder(source) / CHECKPOINT_FILE
    if not path.is_file():
        raise ModelError(f"{source} has no {CHECKPOINT_FILE}; `edge-pred train` writes one")
    return path


def sealed(tensors: dict[str, Tensor], described: dict[str, Any], format_version: int) -> bytes:
    """Tensors and their description, with versions and a hash over both."""
    tensors = _renamed(tensors, STORED_NAMES)
    tensors = {name: value.detach().cpu().clone() for name, value in tensors.items()}
    stored = sealed_json.sealed(described, format_version, _payload(tensors))
    return safetensors.torch.save(tensors, {METADATA_KEY: json.dumps(stored)})


def read_sealed(path: Path, format_version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads(file.metadata()[METADATA_KEY])
        tensors = safetensors.torch.load(path.read_bytes())
        sealed_json.unseal(path, stored, format_version, _payload(tensors))
    except ModelError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(
            f"{path} is damaged, or is not an edge-pred checkpoint ({error!r}). "
            "Copy it again, or train again."
        ) from None
    return _renamed(tensors, OWN_NAMES), stored


def _renamed(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    keys = (".".join(names.get(part, part) for part in key.split(".")) for key in values)
    return dict(zip(keys, values.values(), strict=True))


def _payload(tensors: dict[str, Tensor]) -> bytes:
    return b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))
