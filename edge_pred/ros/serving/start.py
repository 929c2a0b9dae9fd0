"""From parameters to a service that is checked and warm."""

import gc
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge_pred.artifacts.manifest import ExportedModel
from edge_pred.backends.selection import Request
from edge_pred.core.errors import EdgePredError, InputError
from edge_pred.core.files import check_writable
from edge_pred.memory.file import StoredMemory, memory_path, read_memory
from edge_pred.predictor import Predictor
from edge_pred.ros.intake.adapters import frame_name
from edge_pred.ros.intake.frames import is_odometry
from edge_pred.ros.serving.engine_builds import EngineBuilds
from edge_pred.ros.serving.memory_saves import Claim
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.service import Service
from edge_pred.ros.serving.site import SiteFiles
from edge_pred.site.folder import read_folder
from edge_pred.site_files import require_memory, usable_map, usable_venues
from edge_pred.venues.venues import Venues

YOUNG_OBJECTS = 20_000

logger = logging.getLogger("edge_pred")


def start(parameters: Parameters) -> tuple[Service, EngineBuilds | None]:
    """Each error names its parameter. Missing engines are built while the service answers."""
    for warning in parameters.idle():
        logger.warning(warning)
    request = Request(parameters.backend, parameters.precision, parameters.threads or None)
    with _naming("model"):
        model = ExportedModel.open(parameters.model)
    with _naming("venues"):
        venues = _venues(parameters, model)
    with _naming("map"):
        occupancy = usable_map(parameters.map or None)
    with ExitStack() as if_refused:
        with _naming("memory"):
            if claim := _claim(parameters, model):
                if_refused.callback(claim.release)
            floors = _floors(parameters) if _is_folder(parameters) else None
            memory = _memory(parameters) if floors is None else None
        predictor = Predictor.load(
            model,
            request.backend,
            request.precision,
            memory=memory,
            view=parameters.view,
            threads=request.threads,
            keep_s=parameters.keep_s,
            adapt=parameters.adapt,
        )
        # Loading warms the backend. This warms the rest, and shows that the model has radii.
        predictor.step(0, [0, 1], [[0, 0], [1, 0]]).radius(parameters.radius_probability)
        service = Service(parameters, predictor, SiteFiles(venues, occupancy, claim, floors))
        if_refused.pop_all()
    # A full collection of all that was imported would take a good part of a tick.
    gc.freeze()
    # One message of a crowd would otherwise set off several collections.
    gc.set_threshold(YOUNG_OBJECTS)
    wanted = parameters.build_engines and request.backend != "onnxruntime" and model.graph
    builds = EngineBuilds(predictor, model, request, parameters.build_memory_mb) if wanted else None
    return service, builds


@contextmanager
def _naming(parameter: str) -> Iterator[None]:
    try:
        yield
    except (EdgePredError, OSError) as error:
        raise InputError(f"{parameter}: {error}") from None


def _venues(parameters: Parameters, model: ExportedModel) -> Venues | None:
    venues = usable_venues(parameters.venues or None, model.manifest)
    if venues is not None:
        _refuse_odometry(parameters.venues, venues.frame, "Find the venues in")
    return venues


def _claim(parameters: Parameters, model: ExportedModel) -> Claim | None:
    if not parameters.memory:
        return None
    require_memory(model.manifest)
    return (
        Claim(memory_path(parameters.memory), _is_folder(parameters)) if parameters.adapt else None
    )


def _is_folder(parameters: Parameters) -> bool:
    """One that does not exist yet is named with a slash at its end."""
    given = parameters.memory
    return bool(given) and (given.endswith("/") or memory_path(given).is_dir())


def _floors(parameters: Parameters) -> dict[Path, StoredMemory]:
    folder = memory_path(parameters.memory).resolve()
    if not (parameters.map or parameters.listens_for_maps):
        raise InputError(
            f"{folder} is a folder, whose files are chosen by the map, but the node takes no map. "
            "Name a file, or set map or map_topic"
        )
    floors = read_folder(folder) if folder.exists() else {}
    if not (floors or parameters.adapt):
        raise InputError(f"{folder} has no memory file, and with adapt false none is written")
    for path, memory in floors.items():
        _check_frame(path, memory, parameters)
        if parameters.adapt:
            check_writable(path)
    return floors


def _memory(parameters: Parameters) -> StoredMemory | None:
    if not parameters.memory:
        return None
    if not (path := memory_path(parameters.memory)).exists():
        if parameters.adapt:
            return None
        raise InputError(f"{path} does not exist, and with adapt false it is never written")
    _check_frame(path, memory := read_memory(path), parameters)
    return memory


def _check_frame(path: Path, memory: StoredMemory, parameters: Parameters) -> None:
    _refuse_odometry(str(path), memory.frame, "Learn from")
    if frame_name(memory.frame) != frame_name(parameters.site_frame):
        raise InputError(
            f"{path} is in the frame {memory.frame!r}, but site_frame is {parameters.site_frame!r}"
        )


def _refuse_odometry(file: str, frame: str, remedy: str) -> None:
    if is_odometry(frame):
        raise InputError(
            f"{file} is in the frame {frame!r}, which starts afresh at every boot. {remedy} a bag "
            "that has the map frame"
        )
