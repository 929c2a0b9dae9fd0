"""How the shipped models are made. A model that is already in its folder is kept."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from edge_pred.artifacts.manifest import MANIFEST_FILE, ExportedModel, Manifest
from edge_pred.core.errors import InputError
from edge_pred.offline.data import catalogue
from edge_pred.offline.data.read import read_recordings, track_files
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.coverage import measure_residuals
from edge_pred.offline.simulation.synthetic.hallways import hallway_recording
from edge_pred.offline.simulation.synthetic.recording import synthetic_recording
from edge_pred.offline.training.checkpoint import Checkpoint
from edge_pred.offline.training.export import export
from edge_pred.offline.training.processes import joined
from edge_pred.offline.training.run import Sources, train
from edge_pred.offline.training.settings import resolve_settings
from edge_pred.uncertainty.radii import Radii, Residuals

FINAL_STEPS, FOLD_STEPS = {"site-memory": 40_000, "spu-bert": 40_000}, 4000
SPU_BERT_SITES, SPU_BERT_EXTRA_SHARE, FEWEST_SITES = 60, 0.65, 4
# `site-memory` learns forks from many hallways. A second run with few then makes it expect
# real people again, who are less steady.
SECOND_RUN_SHARE = 0.45
SECOND_RUN = {"seed": 1, "batch_size": 192, "learning_rate": 2e-3, "muon_learning_rate": 6e-3}
# For each of `site-memory`'s runs: how often NavWareSet counts, and how many hallways there are.
ROBOT_COPIES, HALLWAYS = (4, 7), (110, 32)
CAFE = "tressider"
# By the start of a sequence's name. The two from one hall are held out together.
FOLDS = (("hewlett",), ("food-trucks", "huang"), (CAFE,))


def fetch(folder: Path, *data_sets: str) -> None:
    for name in data_sets:
        print(f"{name}: licence {catalogue.DATA_SETS[name].licence}.")
        for file in catalogue.source_files(name):
            catalogue.fetch(file, folder)


def public_sources(folder: Path) -> Sources:
    fetch(folder, "jrdb-tracks", "eth-ucy")
    # ETH's time base runs fast, which would teach a robot the wrong walking speed.
    extra = [file for file in track_files(folder / "eth-ucy") if file.stem != "biwi_eth"]
    train_, val = (read_recordings([folder / "jrdb-tracks" / part]) for part in ("train", "val"))
    return Sources(train_, read_recordings(extra), val)


def with_more_sites(sources: Sources, folder: Path) -> Sources:
    """Twice over, the small sets weigh as much as Stanford Drone."""
    fetch(folder, "sdd-trajnet", "trajnetpp")
    small = [*sources.extra, *read_recordings([folder / "trajnetpp"])]
    return replace(sources, extra=2 * small + read_recordings([folder / "sdd-trajnet" / "train"]))


def synthetic_sites(first_seed: int, count: float, **shares: float) -> list[Recording]:
    seeds = range(first_seed, first_seed + max(round(count), FEWEST_SITES))
    return [synthetic_recording(one, **shares) for one in tqdm(seeds, "Simulating", disable=None)]


def hallways(count: float) -> list[Recording]:
    return [hallway_recording(seed) for seed in range(max(round(count), FEWEST_SITES))]


def with_synthetic(sources: Sources, folder: Path, steps: int | None = None) -> Sources:
    """The data of `spu-bert`. Its recordings already have streets, and clean tracks."""
    count = SPU_BERT_SITES * min((steps or FINAL_STEPS["spu-bert"]) / FINAL_STEPS["spu-bert"], 1)
    sources = with_more_sites(sources, folder)
    sites = synthetic_sites(0, count, street_share=0, precise_share=0)
    return replace(sources, extra=[*sources.extra, *sites])


def with_robot(sources: Sources, folder: Path, run: int = 0) -> Sources:
    """For `site-memory`: also forks, and the only people who meet a driving robot."""
    fetch(folder, "navwareset")
    sources, scenes = with_more_sites(sources, folder), (folder / "navwareset" / "train").iterdir()
    more = [*ROBOT_COPIES[run] * read_recordings(sorted(scenes)), *hallways(HALLWAYS[run])]
    return replace(sources, extra=[*sources.extra, *more])


def with_drone(sources: Sources, folder: Path) -> Sources:
    """The venue graph's data. Stanford Drone has the most sites with venues."""
    fetch(folder, "sdd-trajnet")
    drone = read_recordings([folder / "sdd-trajnet" / "train"])
    return replace(sources, extra=[*sources.extra, *drone])


def balanced(sequences: Sequence[Recording]) -> list[Recording]:
    """One café has half of all sightings, and few walkers. The others count thrice."""
    return [*sequences, *2 * [one for one in sequences if not one.short_name.startswith(CAFE)]]


def trained(
    folder: Path,
    sources: Sources,
    given: dict[str, object],
    threads: int | None = None,
    start: Checkpoint | None = None,
) -> Path:
    if not (folder / MANIFEST_FILE).is_file():
        print(f"Training {folder}", flush=True)
        with joined("auto", threads) as processes:
            train(resolve_settings(given), sources, folder, processes, start)
    if (found := Manifest.read(folder / MANIFEST_FILE).model) != given["model"]:
        raise InputError(f"{folder} holds {found}, and not {given['model']}. Move it away.")
    return folder


def trained_twice(folder: Path, first: Sources, second: Sources, given: dict[str, object]) -> Path:
    begun = Checkpoint.open(trained(folder.parent / "first-runs" / folder.name, first, given))
    # With no radii it is no candidate, which one validation sequence could choose by chance.
    start = replace(begun, radii=None)
    steps = math.ceil(SECOND_RUN_SHARE * resolve_settings(given).steps)
    return trained(folder, second, given | SECOND_RUN | {"steps": steps}, start=start)


def held_out(
    sources: Sources, out: Path, given: dict[str, object]
) -> Iterator[tuple[Recording, Path]]:
    """Each sequence, with a model that neither learned from it nor was chosen on it."""
    sequences = [*sources.train, *sources.val]
    for fold in FOLDS:
        others = [one for one in sequences if not one.short_name.startswith(fold)]
        folder = out / "folds" / str(given["model"]) / "+".join(fold)
        trained(folder, Sources(balanced(others), sources.extra), {"steps": FOLD_STEPS} | given)
        yield from ((one, folder) for one in sequences if one.short_name.startswith(fold))


def residuals_by_sequence(models: Sequence[tuple[Recording, Path]]) -> dict[str, Residuals]:
    return {
        one.short_name: measure_residuals(ExportedModel.open(folder), [one])
        for one, folder in models
    }


def cross_validated(
    model: str, sources: Sources, out: Path, given: dict[str, object], second: Sources | None = None
) -> Path:
    """One validation sequence says little of other sites, so the radii come from all the folds."""
    given = {"model": model} | given
    first = replace(sources, train=balanced(sources.train))
    final = {"steps": FINAL_STEPS[model]} | given
    if second:
        folder = trained_twice(out / model, first, replace(second, train=first.train), final)
    else:
        folder = trained(out / model, first, final)
    residuals = residuals_by_sequence(list(held_out(sources, out, given)))
    radii = Radii.fit(Residuals.joined(list(residuals.values())))
    export(replace(Checkpoint.open(folder), radii=radii), folder)
    return folder
