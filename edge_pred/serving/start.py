"""From parameters to a service that is checked and warm."""

import gc
import re

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.core.errors import EdgePredError, InputError
from edge_pred.intake.frames import ODOMETRY_FRAMES
from edge_pred.runtime.predictor import Predictor
from edge_pred.runtime.selection import Request
from edge_pred.runtime.venues import usable_venues
from edge_pred.serving.engine_builds import EngineBuilds
from edge_pred.serving.parameters import Parameters
from edge_pred.serving.service import Service
from edge_pred.site.venues import Venues

YOUNG_OBJECTS = 20_000


def start(parameters: Parameters) -> tuple[Service, EngineBuilds | None]:
    """Each error names its parameter. Missing engines are built while the service answers."""
    request = Request(parameters.backend, parameters.precision, parameters.threads or None)
    try:
        model = ExportedModel.open(parameters.model)
    except EdgePredError as error:
        raise InputError(f"model: {error}") from None
    venues = _venues(parameters, model)
    predictor = Predictor.load(
        model,
        request.backend,
        request.precision,
        threads=request.threads,
        keep_s=parameters.keep_s,
        adapt=parameters.adapt,
    )
    # Loading warms the backend. This warms the rest, and shows that the model has radii.
    predictor.step(0, [0, 1], [[0, 0], [1, 0]]).radius(parameters.radius_probability)
    # A full collection of all that was imported would take a good part of a tick.
    gc.freeze()
    # One message of a crowd would otherwise set off several collections.
    gc.set_threshold(YOUNG_OBJECTS)
    wanted = parameters.build_engines and request.backend != "onnxruntime" and model.graph
    builds = EngineBuilds(predictor, model, request, parameters.build_memory_mb) if wanted else None
    return Service(parameters, predictor, venues), builds


def _venues(parameters: Parameters, model: ExportedModel) -> Venues | None:
    try:
        venues = usable_venues(parameters.venues or None, model.manifest)
    except (EdgePredError, OSError) as error:
        raise InputError(f"venues: {error}") from None
    if venues is not None and re.fullmatch(ODOMETRY_FRAMES, venues.frame, re.IGNORECASE):
        raise InputError(
            f"venues: {parameters.venues} is in the frame {venues.frame!r}, which starts afresh at "
            "every boot. Find the venues in a bag that has the map frame"
        )
    return venues
