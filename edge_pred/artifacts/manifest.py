"""An exported model: a folder whose manifest describes the graph beside it."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path

from edge_pred.artifacts.edition import IS_OPEN_EDITION, install_command
from edge_pred.artifacts.ranges import RANGES_FILE, Ranges
from edge_pred.artifacts.reference import Reference
from edge_pred.artifacts.sealed_json import read_sealed_json, sealed_json
from edge_pred.artifacts.terms import Terms
from edge_pred.core.errors import ModelError
from edge_pred.core.files import sha256
from edge_pred.core.settings import Sampling
from edge_pred.legacy.manifests import migrate_manifest, with_named_inputs
from edge_pred.uncertainty.radii import Radii

FORMAT_VERSION = 5
MANIFEST_FILE, GRAPH_FILE, CHECKPOINT_FILE = "manifest.json", "model.onnx", "checkpoint.safetensors"
OUTPUTS = PATHS, PROBABILITIES = "paths", "probabilities"
SHIPPED_FOLDER = Path(__file__).parent.parent / "weights"
SITE_MEMORY, CONSTANT_VELOCITY, VENUE_GRAPH = "site-memory", "constant-velocity", "venue-graph"
# The first two again, made only from data that allows commercial use.
OPEN_MODELS = SITE_MEMORY_OPEN, CONSTANT_VELOCITY_OPEN = (
    "site-memory-open",
    "constant-velocity-open",
)
NON_COMMERCIAL_MODELS = (
    *(SITE_MEMORY, CONSTANT_VELOCITY, VENUE_GRAPH),
    *("spu-bert", "spu-bert-single", "led", "led-single"),
)
MEMORY_MODELS = SITE_MEMORY, SITE_MEMORY_OPEN
DEFAULT_MODEL = SITE_MEMORY_OPEN


@dataclass(frozen=True)
class Manifest:
    model: str
    preset: str | None
    sampling: Sampling
    inputs: dict[str, tuple[int, ...]]  # each one's shape for one person
    paths: int
    radii: Radii | None  # None for untrained weights
    # False if rounding can move a path by a jump, as hard clustering does.
    continuous: bool = True
    # Constant velocity has no graph, and leaves the rest as it is.
    graph_sha256: str | None = None
    flops_per_person: int = 0
    reference: Reference | None = None
    packed_venues: bool = False  # True if the graph's file takes the one input of format 1
    terms: Terms | None = None  # None in a folder of a release that recorded none

    def shapes(self, batch: int) -> dict[str, tuple[int, ...]]:
        """The graph's inputs and outputs, which all are float32."""
        outputs = {PATHS: (self.paths, self.sampling.future_steps, 2), PROBABILITIES: (self.paths,)}
        return {name: (batch, *shape) for name, shape in (self.inputs | outputs).items()}

    def to_bytes(self) -> bytes:
        content = {
            **vars(self),
            "sampling": asdict(self.sampling),
            "radii": self.radii and self.radii.as_json(),
            "reference": self.reference and self.reference.as_json(),
            "terms": self.terms and self.terms.as_json(),
            "shapes_per_person": {name: shape[1:] for name, shape in self.shapes(1).items()},
        }
        del content["inputs"]
        return sealed_json(content, FORMAT_VERSION)

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        stored = read_sealed_json(path, FORMAT_VERSION, _remedy(path.parent))
        try:
            if stored["format_version"] < FORMAT_VERSION:
                migrate_manifest(stored)
            shapes = stored["shapes_per_person"].items()
            stored["inputs"] = {name: tuple(one) for name, one in shapes if name not in OUTPUTS}
            stored["sampling"] = Sampling(**stored["sampling"])
            stored["radii"] = stored["radii"] and Radii.from_json(stored["radii"])
            stored["reference"] = stored["reference"] and Reference.from_json(stored["reference"])
            stored["terms"] = stored.get("terms") and Terms.from_json(stored["terms"])
            return cls(**{field.name: stored[field.name] for field in fields(cls)})
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{path} is not a valid manifest ({error!r}). {_remedy(path.parent)}"
            ) from None


def name_under(model: str, terms: Terms) -> str:
    """A model that may not be sold must not pass for the open one."""
    return SITE_MEMORY if model == SITE_MEMORY_OPEN and terms.restricting else model


def _remedy(folder: Path) -> str:
    if folder.parent == SHIPPED_FOLDER:
        return f"Reinstall edge-pred: {install_command()}"
    return f"Copy the model again, or rebuild it with `edge-pred export {folder} --out {folder}`."


def shipped_models() -> list[str]:
    names = sorted(path.parent.name for path in SHIPPED_FOLDER.glob(f"*/{MANIFEST_FILE}"))
    return [name for name in names if not (IS_OPEN_EDITION and name in NON_COMMERCIAL_MODELS)]


def shipped_networks() -> list[str]:
    """The default model first, also if it is missing, so that this is noticed."""
    others = {*shipped_models()} - {DEFAULT_MODEL, CONSTANT_VELOCITY, CONSTANT_VELOCITY_OPEN}
    return [DEFAULT_MODEL, *sorted(others)]


def model_folder(name_or_folder: str | Path) -> Path:
    """A shipped model's name wins over a folder of that name, which `./name` still reaches."""
    name = name_or_folder if isinstance(name_or_folder, str) else ""
    if IS_OPEN_EDITION and name == CONSTANT_VELOCITY:
        name = CONSTANT_VELOCITY_OPEN
    if name in shipped_models():
        return SHIPPED_FOLDER / name
    if (folder := Path(name_or_folder).expanduser()).is_dir():
        return folder
    if IS_OPEN_EDITION and name in NON_COMMERCIAL_MODELS:
        raise ModelError(
            f"the weights of {name} are non-commercial, and so not in this open install. Use "
            f"{SITE_MEMORY_OPEN}, or train your own with `edge-pred train TRACKS --model {name}`, "
            f"and give its folder, runs/{name}, as the model."
        )
    if name in (*OPEN_MODELS, *NON_COMMERCIAL_MODELS):
        raise ModelError(
            f"the shipped model {name} is missing from {SHIPPED_FOLDER}. Name another model, or "
            f"reinstall edge-pred: {install_command()}"
        )
    raise ModelError(
        f"{str(name_or_folder)!r} is neither a model folder nor a shipped model "
        f"({', '.join(shipped_models())})"
    )


@dataclass(frozen=True)
class ExportedModel:
    """A manifest and its graph, checked against each other."""

    source: str  # what to type to name this model in a command
    folder: Path
    manifest: Manifest
    graph: bytes
    given_ranges: Ranges | None = None  # instead of the folder's, while calibrating

    def has_ranges(self) -> bool:
        return self.given_ranges is not None or (self.folder / RANGES_FILE).is_file()

    def ranges(self) -> Ranges:
        """Read only when INT8 is wanted, so that bad ranges cost no other precision."""
        path = self.folder / RANGES_FILE
        return self.given_ranges or Ranges.read(path, self.manifest.graph_sha256, self.source)

    @classmethod
    def open(cls, name_or_folder: str | Path) -> "ExportedModel":
        folder = model_folder(name_or_folder)
        if not (folder / MANIFEST_FILE).is_file():
            raise ModelError(f"{folder} has no {MANIFEST_FILE}. {_remedy(folder)}")
        manifest = Manifest.read(folder / MANIFEST_FILE)
        graph, path = b"", folder / GRAPH_FILE
        if manifest.graph_sha256 is not None:
            if not path.is_file():
                raise ModelError(f"{path} is missing. {_remedy(folder)}")
            graph = path.read_bytes()
            if sha256(graph) != manifest.graph_sha256:
                raise ModelError(
                    f"{path} is damaged, or is not the graph that its manifest describes. "
                    f"{_remedy(folder)}"
                )
        if manifest.packed_venues:
            graph = with_named_inputs(graph, manifest.inputs)
        return cls(str(name_or_folder), folder, manifest, graph)
