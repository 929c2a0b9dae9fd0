"""How the open models are made. Run alone, it measures the shipped one's INT8 ranges again."""

import argparse
from dataclasses import replace
from pathlib import Path

from bench.training import recipe
from edge_pred.artifacts.manifest import (
    CONSTANT_VELOCITY,
    CONSTANT_VELOCITY_OPEN,
    SHIPPED_FOLDER,
    SITE_MEMORY_OPEN,
    ExportedModel,
)
from edge_pred.artifacts.ranges import RANGES_FILE
from edge_pred.cli.calibrate import REPORT_FILE, SAMPLES_FILE
from edge_pred.core.files import write_together
from edge_pred.offline.calibration.ranges import calibrate_ranges
from edge_pred.offline.data.read import read_recordings
from edge_pred.offline.training.run import Sources

STEPS, REAL_SHARE = 44_000, 0.33
# A shorter trial makes fewer sites, in proportion.
TRAINING_SITES, VALIDATION_SITES, CALIBRATION_SITES, HALLWAYS_PER_SITE = 360, 36, 12, 0.5
FIRST_VALIDATION_SEED = 1_000_000
FIRST_VALIDATION_SCENE = "19"  # of NavWareSet
CALIBRATION_SAMPLES = 1024


def open_sources(folder: Path, sites: float, validation_sites: float) -> Sources:
    """THÖR-MAGNI's last short run is held out. Short recordings count more than once."""
    recipe.fetch(folder, "thor-magni", "thor-magni-more", "navwareset")
    *runs, last_run = read_recordings([folder / "thor-magni"])
    scenes = read_recordings(sorted((folder / "navwareset" / "train").iterdir()))
    early = [one for one in scenes if one.short_name < FIRST_VALIDATION_SCENE]
    held_out = recipe.synthetic_sites(FIRST_VALIDATION_SEED, validation_sites)
    return Sources(
        [*recipe.synthetic_sites(0, sites), *recipe.hallways(HALLWAYS_PER_SITE * sites)],
        [*read_recordings([folder / "thor-magni-more"]), *2 * runs, *3 * early],
        [last_run, *scenes[len(early) :], *held_out],
    )


def open_models(data: Path, out: Path, steps: int | None) -> dict[str, Path]:
    share = min((steps or STEPS) / STEPS, 1)
    sources = open_sources(data, share * TRAINING_SITES, share * VALIDATION_SITES)
    given = {"model": SITE_MEMORY_OPEN, "steps": steps or STEPS, "extra_share": REAL_SHARE}
    baseline = replace(sources, train=(), extra=())
    return {
        SITE_MEMORY_OPEN: recipe.trained(out / SITE_MEMORY_OPEN, sources, given),
        CONSTANT_VELOCITY_OPEN: recipe.trained(
            out / CONSTANT_VELOCITY_OPEN, baseline, {"model": CONSTANT_VELOCITY}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--model", type=Path, default=SHIPPED_FOLDER / SITE_MEMORY_OPEN)
    parser.add_argument("--report", type=Path, default=Path("calibration", SITE_MEMORY_OPEN))
    arguments = parser.parse_args()
    sources = open_sources(arguments.data, CALIBRATION_SITES, recipe.FEWEST_SITES)
    each_once = {one.name: one for one in (*sources.train, *sources.extra)}
    ranges, taken, text = calibrate_ranges(
        ExportedModel.open(arguments.model), [*each_once.values()], sources.val, CALIBRATION_SAMPLES
    )
    files = {
        RANGES_FILE: ranges.to_bytes(),
        SAMPLES_FILE: taken.as_csv(),
        REPORT_FILE: text.encode(),
    }
    reported = {arguments.report / name: content for name, content in files.items()}
    write_together(reported | {arguments.model / RANGES_FILE: files[RANGES_FILE]})
    print(text)


if __name__ == "__main__":
    main()
