"""Builds the open wheel from the checkout round this folder. A file gets in only by a rule here."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from hatchling.version.source.regex import RegexSource

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CODE = ("**/*.py", "py.typed", "offline/data/sources.tsv", "offline/data/landmarks.tsv")
CODE += ("offline/report/*.html",)
ROS = ("CMakeLists.txt", "*.xml", "*.msg", "*.py", "*.in", "*.yaml", "*.rviz", "*.?pp", ".clang-*")
GRAPH, CHECKPOINT, RANGES = "model.onnx", "checkpoint.safetensors", "ranges.json"
MODEL_FILES = ("manifest.json", "LICENSE.md", "README.md", GRAPH, CHECKPOINT, RANGES)
NEEDED_MODELS = ("site-memory-open", "constant-velocity-open")
# Those that the wheel's metadata names.
LICENCES = ("Apache-2.0", "CC-BY-4.0")


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        checkout = Path(self.root).parents[1]
        standard = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))
        source = RegexSource(str(checkout), standard["tool"]["hatch"]["version"])
        project = standard["project"] | {"version": source.get_version_data()["version"] + "+open"}
        metadata.update({name: project[name] for name in metadata["dynamic"]})


class Contents(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (self.target_name, version) != ("wheel", "standard"):
            raise RuntimeError(
                "The open edition is built only as a wheel, since the checkout holds "
                "non-commercial weights. Run `pip install ./editions/open` with no --editable, or "
                "`pip wheel --no-deps ./editions/open`."
            )
        own = Path(self.root)
        package = own.parents[1] / "edge_pred"
        weights = package / "weights"
        folders = [path.parent for path in weights.glob("*/manifest.json") if is_open(path.parent)]
        if missing := set(NEEDED_MODELS) - {folder.name for folder in folders}:
            raise RuntimeError(
                f"The open edition needs {' and '.join(sorted(missing))} in {weights}, whole and "
                "under terms that allow commercial use. Restore that folder from git."
            )
        files = [path for pattern in CODE for path in package.glob(pattern)]
        files = [path for path in files if weights not in path.parents]
        files += [path for one in folders for name in MODEL_FILES if (path := one / name).is_file()]
        places = {path: path.relative_to(package).as_posix() for path in files}
        ros = own.parents[1] / "ros2_ws" / "src"
        for path in (path for pattern in ROS for path in ros.glob(f"edge_pred_*/**/{pattern}")):
            places[path] = f"ros/src/{path.relative_to(ros).as_posix()}"
        places[own / "OPEN_EDITION"] = "OPEN_EDITION"
        places[own / "LICENSE-MODELS.md"] = "weights/LICENSE.md"
        build_data["force_include"] |= {str(path): f"edge_pred/{to}" for path, to in places.items()}


def is_open(folder: Path) -> bool:
    """Whether the manifest allows commercial use, and speaks for every file beside it."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        terms, graph_sha256 = manifest["terms"], manifest["graph_sha256"]
        if terms["commercial_use"] != "allowed" or terms["licence"] not in LICENCES:
            return False
        if graph_sha256 is None:
            agrees = not any((folder / name).exists() for name in (GRAPH, CHECKPOINT, RANGES))
        else:
            agrees = (
                hashlib.sha256((folder / GRAPH).read_bytes()).hexdigest() == graph_sha256
                and json.loads((folder / RANGES).read_bytes())["graph_sha256"] == graph_sha256
                and _notes(folder / CHECKPOINT)["terms"] == terms
            )
        return agrees and (folder / "LICENSE.md").is_file()
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _notes(checkpoint: Path) -> dict[str, Any]:
    content = checkpoint.read_bytes()
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(header["__metadata__"]["edge-pred"])["training"]
