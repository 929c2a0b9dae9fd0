"""Retrain the shipped models, and print the comparison of SPU-BERT with LED.

Models that are already in the output folder are kept, and an unfinished one is resumed.
"""

import argparse
import sys
from pathlib import Path

from bench.accuracy.papers import SINGLE, unaligned
from bench.training import open_recipe, recipe
from edge_pred import EdgePredError, Predictor
from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, SITE_MEMORY, VENUE_GRAPH
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.evaluation.metrics import Score
from edge_pred.offline.evaluation.protocol import score
from edge_pred.offline.evaluation.tables import markdown_table, score_table
from edge_pred.offline.evaluation.timing import time_crowd
from edge_pred.offline.training.run import Sources

MODELS = (SITE_MEMORY, "spu-bert", "led", *SINGLE, VENUE_GRAPH, CONSTANT_VELOCITY)
CITR_STEPS = 2000
# The published comparison states no split, so the official validation sequences are the test set.
JRDB_HELD_OUT = (
    "clark-center-2019-02-28_1",
    "gates-ai-lab-2019-02-08_0",
    "huang-2-2019-01-25_0",
    "meyer-green-2019-03-16_0",
    "nvidia-aud-2019-04-18_0",
    "tressider-2019-03-16_1",
    "tressider-2019-04-26_2",
)


def alignment_table(
    training: list[Recording], test: list[Recording], out: Path, given: dict[str, object]
) -> str:
    rows: list[list[object]] = []
    for model in (*SINGLE, CONSTANT_VELOCITY):
        rows.append([model])
        for name, view in (("unaligned", unaligned), ("aligned", list)):
            folder = recipe.trained(
                out / name / model, Sources(view(training)), {"model": model} | given
            )
            found = score(Predictor.load(folder), view(test))["all"]
            rows[-1].append(found.one_path_text)
        rows[-1].append(f"{found.windows:,}")
    return markdown_table(rows, ["model", "unaligned, m", "aligned, m", "windows"], text_columns=1)


def comparison_tables(folders: dict[str, Path], test: list[Recording], ticks: int) -> list[str]:
    scores: dict[str, dict[str, Score]] = {}
    paths: dict[str, int] = {}
    rows: list[list[object]] = []
    for model, folder in folders.items():
        predictor = Predictor.load(folder)
        scores[model], paths[model] = score(predictor, test), predictor.manifest.paths
        found = scores[model]["all"]
        best = found.best_path_text if paths[model] > 1 else ""
        times = [f"{time_crowd(predictor, people, ticks).p50_ms:.2f}" for people in (10, 32)]
        rows.append([model, predictor.backend, found.one_path_text, best, *times])
    headers = ["model", "backend", "one path, m", "best of 20, m", "ms, 10 people", "ms, 32 people"]
    return [markdown_table(rows, headers, text_columns=2), score_table(scores, paths)]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--jrdb", type=Path, help="the folder of JRDB's official labels")
    parser.add_argument("--odometry", type=Path, help="the folder of JRDB's odometry files")
    parser.add_argument("--preset", default="edge")
    parser.add_argument("--steps", type=int, help="fewer steps, for a trial run")
    parser.add_argument("--ticks", type=int, default=50)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    arguments = parser.parse_args(argv)
    given: dict[str, object] = {"preset": arguments.preset}
    # Other settings get other folders, so that a trial's models never pass for the real ones.
    out = arguments.out / "paper" if arguments.preset == "paper" else arguments.out
    if arguments.steps:
        given["steps"], out = arguments.steps, out / f"{arguments.steps}-steps"

    open_folders: dict[str, Path] = {}
    if arguments.jrdb:
        recordings = read_recordings([arguments.jrdb], Reading(odometry=arguments.odometry))
        test = [one for one in recordings if one.short_name in JRDB_HELD_OUT]
        training = [one for one in recordings if one.short_name not in JRDB_HELD_OUT]
        if not (test and training):
            sys.exit(f"error: {arguments.jrdb} must hold JRDB's training and validation sequences")
        where, sources = "JRDB's official labels", Sources(training)
        alignment = f"## Alignment, on {where}\n\n" + alignment_table(
            training, test, out / "jrdb", given
        )
        out = out / "jrdb" / "aligned"
    else:
        sources = recipe.public_sources(arguments.data)
        recipe.fetch(arguments.data, "citr")
        test, clips = (
            read_recordings([arguments.data / part]) for part in ("jrdb-tracks/test", "citr")
        )
        where = "a tracker's output, so not comparable with figures from JRDB's labels"
        training = [clip for number, clip in enumerate(clips, 1) if number % 4]
        table = alignment_table(training, clips[3::4], out / "citr", {"steps": CITR_STEPS} | given)
        alignment = f"## Alignment, on every fourth CITR clip\n\n{table}"
        recipe.trained(
            out / VENUE_GRAPH,
            recipe.with_drone(sources, arguments.data),
            {"model": VENUE_GRAPH} | given,
        )
        if arguments.preset == "edge":
            open_folders = open_recipe.open_models(arguments.data, out, arguments.steps)
            first, second = (recipe.with_robot(sources, arguments.data, run) for run in (0, 1))
            recipe.cross_validated(SITE_MEMORY, first, out, given, second)
            recipe.cross_validated(
                "spu-bert",
                recipe.with_synthetic(sources, arguments.data, arguments.steps),
                out,
                given | {"extra_share": recipe.SPU_BERT_EXTRA_SHARE},
            )
    models = [one for one in MODELS if arguments.preset == "edge" or one != SITE_MEMORY]
    folders = {m: recipe.trained(out / m, sources, {"model": m} | given) for m in models}
    overall, by_class = comparison_tables(folders | open_folders, test, arguments.ticks)
    print(f"\n{alignment}\n\n## One path against 20, on {where}\n\n{overall}")
    print(f"\n## By motion class\n\n{by_class}")


if __name__ == "__main__":
    try:
        main()
    except EdgePredError as error:
        sys.exit(f"error: {error}")
