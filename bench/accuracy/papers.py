"""The two papers' comparisons, with the shipped weights. bench/training repeats their training."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bench.accuracy.measures import ERRORS, errors
from bench.figures import Measure, Row
from bench.sites import JRDB, recordings
from edge_pred import Predictor
from edge_pred.artifacts.manifest import CONSTANT_VELOCITY, VENUE_GRAPH
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.discovery.venues import venues_if_any
from edge_pred.offline.evaluation.crowd_measures import CrowdMetrics, CrowdScore
from edge_pred.offline.evaluation.metrics import Score
from edge_pred.offline.evaluation.protocol import score
from edge_pred.venues.venues import Venues

SINGLE = ("spu-bert-single", "led-single")
EARLY_SHARE = 0.7
COLLISIONS = Measure("collisions", ".3%", share=0.2)
CROWD_ERRORS = {
    "speed_m_s": Measure("velocity, m/s", ".3f", share=0.03),
    "path_m": Measure("path length, m", ".3f", share=0.03),
    "density_m2": Measure("density, people/m²", ".4f", share=0.03),
    "flow_s": Measure("flow, people/s", ".4f", share=0.03),
}

Sites = Mapping[str, Venues | None]


def unaligned(clips: Sequence[Recording]) -> list[Recording]:
    """Every sample stays in the robot's frame at its own time."""
    return [replace(recording, robot_poses=None) for recording in clips]


def transformer_and_diffusion(options: Namespace) -> Iterator[Row]:
    test, clips = (recordings(options.data, name) for name in (JRDB, "citr"))
    for model in (*SINGLE, "spu-bert", "led"):
        row = {}
        for motion, found in score(Predictor.load(model), test).items():
            for error in ("min_ade_m", "min_fde_m"):
                title = f"{motion}, {ERRORS[error].title}"
                row[ERRORS[error]._replace(title=title)] = getattr(found, error)
        yield model, row
    for model in SINGLE:
        for name, given in (("aligned", clips), ("unaligned", unaligned(clips))):
            yield f"{model}, {name}", errors(score(Predictor.load(model), given)["all"])


def split(recording: Recording) -> tuple[Recording, Recording]:
    first_s, last_s = recording.stamps_s[[0, -1]]
    early = recording.stamps_s < first_s + EARLY_SHARE * (last_s - first_s)
    return recording[early], recording[~early]


def crowd_scores(
    predictor: Predictor, scenes: Sequence[Recording], sites: Sites, told: bool
) -> tuple[Score, CrowdScore]:
    """`sites` are where density and flow are measured. The model sees them only if it is told."""

    def with_their_venues() -> Iterator[Recording]:
        for recording in scenes:
            predictor.set_venues(sites[recording.name] if told else None)
            yield recording

    metrics = CrowdMetrics(sites, predictor.manifest.sampling.period_s)
    found = score(predictor, with_their_venues(), on_forecast=metrics)["all"]
    return found, metrics.score()


def venues(options: Namespace) -> Iterator[Row]:
    """The start of each of Stanford Drone's test videos gives its venues, and the end is scored."""
    early, late = zip(*map(split, recordings(options.data, "sdd-trajnet/test")), strict=True)
    sites, model = {one.name: venues_if_any(one) for one in early}, options.model or VENUE_GRAPH
    cases = {
        "with venues": (model, True),
        "without venues": (model, False),
        "constant velocity": (CONSTANT_VELOCITY, False),
    }
    for name, (one, told) in cases.items():
        found, crowd = crowd_scores(Predictor.load(one), late, sites, told)
        row = {ERRORS["ade_m"]: found.ade_m, ERRORS["fde_m"]: found.fde_m}
        if close := crowd["collision_rate"]:
            row |= {COLLISIONS: close.forecast, Measure("real ones", ".3%"): close.recorded}
        row |= {measure: c.error for key, measure in CROWD_ERRORS.items() if (c := crowd[key])}
        yield name, row
