"""The venue graph's experiments on Stanford Drone, and the shipped model on a robot's tracks.

Models that are already in the output folder are kept, and an unfinished one is resumed.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.accuracy.papers import Sites, crowd_scores, split
from bench.training import recipe
from edge_pred import EdgePredError, Predictor
from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, VENUE_GRAPH
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.venues import venues_if_any
from edge_pred.offline.evaluation.crowd_measures import Comparison
from edge_pred.offline.evaluation.protocol import baseline_for
from edge_pred.offline.evaluation.tables import markdown_table
from edge_pred.offline.training.run import Sources

SCENES = ("bookstore_0", "deathCircle_0", "gates_0", "hyang_0", "nexus_0")
VALIDATION = ("bookstore_3", "deathCircle_3", "gates_3", "hyang_4", "hyang_5", "nexus_7")
SETTINGS = {"model": VENUE_GRAPH, "period_s": 0.4, "history_steps": 16, "future_steps": 12}
MAIN = "16 steps"
VARIANTS = {MAIN: {}, "8 steps": {"history_steps": 8}, "no collision loss": {"collision_weight": 0}}
HEADERS = ["windows", "ADE / FDE, m", "collisions, % (real)", "velocity MAE", "path MAE"]
HEADERS += ["density MAE", "flow MAE"]


def cells(
    predictor: Predictor, recordings: Sequence[Recording], sites: Sites, told: bool = False
) -> list[object]:
    def error(compared: Comparison | None, decimals: int) -> str:
        return f"{compared.error:.{decimals}f}" if compared else ""

    found, crowd = crowd_scores(predictor, recordings, sites, told)
    close = crowd["collision_rate"]
    return [
        f"{found.windows:,}",
        found.one_path_text,
        f"{100 * close.forecast:.3f} ({100 * close.recorded:.3f})" if close else "",
        *(error(crowd[name], 3) for name in ("speed_m_s", "path_m")),
        *(error(crowd[name], 4) for name in ("density_m2", "flow_s")),
    ]


def beside_baseline(
    name: str, predictor: Predictor, recordings: list[Recording]
) -> list[list[object]]:
    sites = {one.name: venues_if_any(one) for one in recordings}
    models = {VENUE_GRAPH: predictor, CONSTANT_VELOCITY: baseline_for(predictor.manifest.sampling)}
    return [[name, model, *cells(one, recordings, sites)] for model, one in models.items()]


def experiments(
    data: Path, out: Path, given: dict[str, object], sit: Path | None
) -> dict[str, list]:
    training, test = (read_recordings([data / "sdd-trajnet" / part]) for part in ("train", "test"))
    parts = {one.short_name: split(one) for one in training + test if one.short_name in SCENES}
    sites = {early.name: venues_if_any(early) for early, _ in parts.values()}
    # hyang_0 is test data, so its first part gives venues and is never learned from.
    learned = [parts.get(one.short_name, (one,))[0] for one in training]
    sources = Sources(
        [one for one in learned if one.short_name not in VALIDATION],
        val=[one for one in learned if one.short_name in VALIDATION],
    )
    models = {
        name: Predictor.load(
            recipe.trained(out / name.replace(" ", "-"), sources, SETTINGS | given | changes)
        )
        for name, changes in VARIANTS.items()
    }
    main, late = models[MAIN], [parts[scene][1] for scene in SCENES]
    by_scene = [
        [
            scene,
            f"{len(sites[part.name] or ())} venues" if told else "none",
            *cells(main, [part], sites, told),
        ]
        for scene, part in zip(SCENES, late, strict=True)
        for told in (False, True)
    ]
    together = [[MAIN, "none", *cells(main, late, sites)]]
    together += [[name, "given", *cells(one, late, sites, True)] for name, one in models.items()]
    together += [[CONSTANT_VELOCITY, "", *cells(baseline_for(main.manifest.sampling), late, sites)]]
    unseen = beside_baseline("sdd-trajnet/test, 16 → 12", main, test)
    robots = {"jrdb-tracks/test": data / "jrdb-tracks" / "test", "SiT": sit}
    for name, path in robots.items():
        if path:
            shipped = Predictor.load(VENUE_GRAPH)
            unseen += beside_baseline(f"{name}, shipped", shipped, read_recordings([path]))
    return {
        "The last 30% of each scene": [by_scene, ["scene", "venues", *HEADERS]],
        "The five scenes together": [together, ["model", "venues", *HEADERS]],
        "Recordings never seen, without venues": [unseen, ["data", "model", *HEADERS]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--sit", type=Path, help="a folder of SiT's recordings, to score too")
    parser.add_argument("--preset", default="edge")
    parser.add_argument("--steps", type=int, help="fewer steps, for a trial run")
    parser.add_argument("--out", type=Path, default=Path("runs/paper-b"))
    arguments = parser.parse_args()
    recipe.fetch(arguments.data, "sdd-trajnet", "jrdb-tracks")
    given = {"preset": arguments.preset} | ({"steps": arguments.steps} if arguments.steps else {})
    # Other settings get other folders, so that a trial's models never pass for the real ones.
    out = arguments.out / "-".join(map(str, given.values()))
    for title, (rows, headers) in experiments(arguments.data, out, given, arguments.sit).items():
        print(f"\n## {title}\n\n{markdown_table(rows, headers, text_columns=2)}")


if __name__ == "__main__":
    try:
        main()
    except EdgePredError as error:
        sys.exit(f"error: {error}")
