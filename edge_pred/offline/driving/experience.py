"""What a robot would have learned of the site before each drive, in one pass of a recording."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from edge_pred.core.settings import STAMP_TOLERANCE_S, TICK_S
from edge_pred.localisation.keyframes import MAX_PAUSE_S, keyframes_in
from edge_pred.memory.file import StoredMemory
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.driving.crossings import WARM_UP_S, Crossing, true_places
from edge_pred.offline.driving.indoors.patrol import passes
from edge_pred.offline.driving.scene import Scene, tracked
from edge_pred.pipeline import Pipeline
from edge_pred.predictor import Predictor
from edge_pred.tracking.observation import Measurements
from edge_pred.walls.occupancy import OccupancyMap

TICKS_AT_ONCE = 100


def experienced_scenes(
    crossings: Sequence[Crossing],
    noise_m: float | None,
    predictor: Predictor,
    loaded: StoredMemory | None = None,
    patrolled: Sequence[Crossing] = (),
) -> Iterator[tuple[int, Scene]]:
    """Each crossing's index and scene, by recording and time. `loaded` is the predictor's file.

    Among walls the robot has learned on the routes of `patrolled`, by default the crossings' own.
    """
    by_recording: dict[int, list[tuple[int, Crossing]]] = {}
    for index, crossing in sorted(enumerate(crossings), key=lambda one: one[1].start_s):
        by_recording.setdefault(id(crossing.recording), []).append((index, crossing))
    for own in by_recording.values():
        scenes = ((index, Scene.of(crossing, noise_m)) for index, crossing in own)
        if predictor.manifest.sampling.pieces:
            first = own[0][1]
            here = [one for one in patrolled or crossings if one.recording is first.recording]
            runs = passes(here, noise_m) if first.route else [_messages(first.recording, noise_m)]
            occupancy = first.route.building.map if first.route else None
            yield from _with_memories(scenes, runs, predictor, loaded, occupancy)
        else:
            yield from scenes


def _with_memories(
    scenes: Iterator[tuple[int, Scene]],
    runs: Iterable[Iterable[Measurements]],
    predictor: Predictor,
    loaded: StoredMemory | None,
    occupancy: OccupancyMap | None,
) -> Iterator[tuple[int, Scene]]:
    sampling, view = predictor.manifest.sampling, predictor.view
    pipeline = Pipeline(sampling, predictor.tracking, predictor.adapt, loaded, view=view)
    pipeline.site.take_map(occupancy)

    def in_turn() -> Iterator[Measurements]:
        for number, run in enumerate(runs):
            # A pass starts somewhere else, which must not be taken for a relocalisation.
            if number and pipeline.site.memory is not None:
                pipeline.reset(pipeline.site.memory.part())
            yield from run

    messages = in_turn()
    due = next(messages, None)
    for index, scene in scenes:
        until_s = scene.crossing.start_s - WARM_UP_S
        while due and due.stamp_s < until_s - STAMP_TOLERANCE_S:
            pipeline.observe(due)
            due = next(messages, None)
        assert pipeline.site.memory is not None
        # Among walls a cost may ask where people could be, so where they are must not show.
        needed = None if scene.crossing.route else scene.places[np.isfinite(scene.places)]
        memory = pipeline.site.memory.part(needed)
        # A table has no rows while nobody is there, and the memory ages meanwhile.
        if np.isfinite(paused_s := until_s - pipeline.tracker.newest_stamp_s):
            memory.keyframe += keyframes_in(paused_s)
        yield index, scene._replace(memory=memory)


def _messages(recording: Recording, noise_m: float | None) -> Iterator[Measurements]:
    if noise_m is None:
        yield from (one.in_world() for one in recording.observations())
        return
    rng, stamps_s, ticks = np.random.default_rng(0), recording.stamps_s, np.arange(TICKS_AT_ONCE)
    from_s = float(stamps_s[0])
    while from_s <= stamps_s[-1]:
        times_s = from_s + ticks * TICK_S
        tracks, places = true_places(recording, times_s)
        for at_s, (rows, points) in zip(
            times_s.tolist(), tracked(places, noise_m, rng), strict=True
        ):
            yield Measurements(at_s, tracks[rows].tolist(), points)
        from_s += TICKS_AT_ONCE * TICK_S
        # A long pause ages the memory no more than a short one, so it is skipped.
        next_s = float(stamps_s[min(int(stamps_s.searchsorted(from_s)), len(stamps_s) - 1)])
        if next_s - from_s > MAX_PAUSE_S:
            from_s = next_s
