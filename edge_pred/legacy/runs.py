"""Resuming a killed run whose command meant another network, or other weights, when it began."""

from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from edge_pred.artifacts.manifest import MEMORY_MODELS, SITE_MEMORY, SITE_MEMORY_OPEN
from edge_pred.legacy.manifests import ANCHOR_NETWORK, ANCHOR_NETWORK_WAS
from edge_pred.offline.models.registry import build_network
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.progress import PROGRESS_FILE, Progress
from edge_pred.offline.training.settings import Settings

# Of the checkpoints that `--from` once found under these names.
SHIPPED_THEN_SHA256 = {
    ANCHOR_NETWORK_WAS: "e789576837e1189fed139ed0cd6040ffdd168e2ec1a3b4e6131d36f2b0811a9b",
    SITE_MEMORY: "fc0b94631215c0f5712c080d04533a10173222a69793723b695b91d725e5df8c",
    SITE_MEMORY_OPEN: "dff04c3fc4e5733ca0e4a56361aaf1e21231ff931ad7476d8c1992ba9e2b5385",
}


def as_begun(
    work: Path, settings: Settings, trained: Checkpoint | None
) -> tuple[Settings, Checkpoint | None] | None:
    """The settings and starting weights that the same command had when it began the run.

    None if they cannot have changed.
    """
    name = settings.model
    if name not in SHIPPED_THEN_SHA256 or not (work / PROGRESS_FILE).is_file():
        return None
    run, then_sha256 = Progress.read(work).run, SHIPPED_THEN_SHA256[name]
    if (name, settings.preset, run["model"]) == (ANCHOR_NETWORK_WAS, "edge", ANCHOR_NETWORK):
        tqdm.write(f"{work} holds a run of the network that is now called {ANCHOR_NETWORK}.")
        settings = replace(settings, model=ANCHOR_NETWORK)
    was_shipped = run["starting weights"] == then_sha256
    if trained and was_shipped and trained.sha256() == Checkpoint.open(name).sha256():
        # Those weights no longer ship, but the run holds its own, and the notes on them.
        best = Checkpoint.open(work)
        notes = best.training["fine_tuned_from"]
        trained = replace(best, training=notes, migrated_from_sha256=then_sha256)
    return settings, trained


def network_as_begun(start: Checkpoint, progress: Progress) -> Checkpoint:
    """A memory model's run that began before its paths forked goes on without forks."""
    has_forks = any(".mixing." in name for name in progress.tensors)
    if start.model not in MEMORY_MODELS or has_forks or not progress.tensors:
        return start
    architecture = replace(start.network.architecture, forks=False)
    sampling = replace(start.network.sampling, varied_pieces=False)
    return replace(start, network=build_network(architecture, sampling))
