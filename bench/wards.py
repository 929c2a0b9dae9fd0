"""`edge-pred drive` among walls: in generated wards, and through real tracks with real walls."""

import argparse
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from bench.accuracy.atc import hour
from bench.accuracy.unseen import honesty, spread_in_time
from bench.accuracy.walls import garage
from bench.figures import Measure, Row, run
from bench.sites import NOISE_M, fetched
from edge_pred import OccupancyMap, Predictor
from edge_pred.core.transforms import Pose
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.costs import ARMS_AMONG_WALLS as ARMS
from edge_pred.offline.driving.costs import KALMAN, RISK, UNSEEN
from edge_pred.offline.driving.crossings import Crossing, hard_crossings
from edge_pred.offline.driving.experience import experienced_scenes
from edge_pred.offline.driving.indoors.building import CAMERA, Building
from edge_pred.offline.driving.indoors.routing import FreeRoutes, OwnRoutes
from edge_pred.offline.driving.indoors.ward import Ward
from edge_pred.offline.driving.robot import Robot
from edge_pred.offline.driving.scene import Scene
from edge_pred.offline.driving.trial import Trial
from edge_pred.offline.plots.driving import trade_off_picture
from edge_pred.unseen.view import View
from edge_pred.walls.map_image import occupied_and_unknown
from edge_pred.walls.map_yaml import map_document

# Costs may be tuned in the first wards, and are reported in the second.
TUNING, REPORTED = (100, 101, 102), (1, 2, 3)
ROBOT = Robot()
# A drive is chaotic, so rounding alone moves these by a few people.
OUTCOMES = {
    "time_s": (Measure("time, s", ".1f", share=0.05), 1),
    "drove_into": (Measure("drove into", ".1f", share=0.2, margin=5), 100),
    "drove_into_just_seen": (Measure("of those, just seen", ".1f", share=0.2, margin=5), 100),
    "walked_into": (Measure("walked into by", ".1f", share=0.2, margin=5), 100),
    "collision": (Measure("drives that touched anyone", ".1f", share=0.2, margin=5), 100),
    "timeout": (Measure("timeouts", ".1%", margin=0.01), 1),
}
# Of the difference from the arm with `unseen_risk`.
INTERVALS = {
    "drove_into": "drove into",
    "drove_into_just_seen": "just seen",
    "collision": "touched",
}


def wards(options: argparse.Namespace) -> Iterator[Row]:
    numbers = TUNING if options.tuning else REPORTED
    drives = math.ceil(options.drives / len(numbers))
    each = (Ward(number, _view(options)).crossings(drives, ROBOT) for number in numbers)
    return _rows(Trial.joined([_driven(one, options) for one in each]), options)


def scene_13(options: argparse.Namespace) -> Iterator[Row]:
    return _rows(_driven(_recorded(*garage(options.data), options), options), options)


def atc(options: argparse.Namespace) -> Iterator[Row]:
    return _rows(_driven(_recorded(*_atc(options), options), options), options)


def honest(options: argparse.Namespace) -> Iterator[Row]:
    number = (TUNING if options.tuning else REPORTED)[0]
    sites = {
        "ATC": _recorded(*_atc(options), options),
        "NavWareSet's scene 13": _recorded(*garage(options.data), options),
        "A generated ward": Ward(number, _view(options)).crossings(options.drives, ROBOT),
    }
    if options.tuning:
        del sites["NavWareSet's scene 13"]
    for name, crossings in sites.items():
        passes = spread_in_time(crossings)
        predictor = _predictor(passes, options)
        yield name, honesty(_scenes(passes, predictor, options), predictor)


def _atc(options: argparse.Namespace) -> tuple[Recording, OccupancyMap]:
    # Its YAML file names an image that is not published.
    (file,), (image,) = (fetched(options.data, f"atc/*.{kind}") for kind in ("yaml", "png"))
    stored = map_document(file.read_bytes(), str(file))
    cells = occupied_and_unknown(image, stored)
    occupancy = OccupancyMap("map", stored.resolution, Pose(*stored.origin), *cells)
    return hour(options.data, 14 if options.tuning else 15), occupancy


def _recorded(
    recording: Recording, occupancy: OccupancyMap, options: argparse.Namespace
) -> list[Crossing]:
    building = Building(occupancy, _view(options))
    router = (
        OwnRoutes(building, ROBOT, [recording])
        if options.own_route
        else FreeRoutes(building, ROBOT)
    )
    return hard_crossings([recording], options.drives, ROBOT, router=router)


def _view(options: argparse.Namespace) -> View:
    return View(CAMERA.range_m, math.radians(options.view_fov))


def _predictor(crossings: Sequence[Crossing], options: argparse.Namespace) -> Predictor:
    assert crossings[0].route
    building = crossings[0].route.building
    return Predictor.load(options.model, map=building.map, view=building.view, threads=1)


def _scenes(
    crossings: Sequence[Crossing], predictor: Predictor, options: argparse.Namespace
) -> Iterable[tuple[int, Scene]]:
    scenes: Iterable[tuple[int, Scene]] = (
        enumerate(Scene.of(one, NOISE_M) for one in crossings)
        if options.empty_memory
        else experienced_scenes(crossings, NOISE_M, predictor)
    )
    return tqdm(scenes, total=len(crossings), disable=None)


def _driven(crossings: Sequence[Crossing], options: argparse.Namespace) -> Trial:
    predictor = _predictor(crossings, options)
    # Times are matched to the filter's middle weight, between the others' two ends.
    arms = {
        name: arm._replace(weights=arm.weights[1:2] if name == KALMAN else arm.weights[::2])
        for name, arm in ARMS.items()
        if name in (KALMAN, RISK, UNSEEN, *(options.arm or ()))
    }
    return Trial.run(_scenes(crossings, predictor, options), arms, ROBOT, predictor, options.react)


def _rows(trial: Trial, options: argparse.Namespace) -> Iterator[Row]:
    print(f"\n{trial.report()}")
    if options.plot:
        options.plot.write_bytes(trade_off_picture(trial))
    for arm, (mean, low, high) in trial.compared.items():
        found = {one: factor * getattr(mean, name) for name, (one, factor) in OUTCOMES.items()}
        for end, title in ((low, "from"), (high, "to")):
            found |= {
                Measure(f"more {words}, {title}", "+.1f"): 100 * getattr(end, name)
                for name, words in INTERVALS.items()
            }
        yield arm, found | {Measure("drives", ","): len(trial.crossings)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--drives", type=int, default=120, help="in each part")
    parser.add_argument("--arm", action="append", choices=ARMS, help="beside the filter and ours")
    parser.add_argument("--react", action="store_true", help="people give way to the robot")
    parser.add_argument(
        "--tuning", action="store_true", help="in the wards, or the hour, for tuning"
    )
    parser.add_argument("--empty-memory", action="store_true", help="each drive is a first pass")
    parser.add_argument("--own-route", action="store_true", help="where the recorded robot went")
    parser.add_argument("--view-fov", type=float, default=110.0, help="in degrees")
    parser.add_argument("--plot", type=Path, help="a PNG to write")
    run(
        "wards",
        parser,
        {"wards": wards},
        {"scene-13": scene_13, "atc": atc, "honest": honest},
        comparable=("plot", "arm"),
    )
