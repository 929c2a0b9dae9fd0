"""The public data sets, and fetching them by pinned URL and hash."""

from pathlib import Path
from typing import NamedTuple

import requests

from edge_pred.core.errors import InputError
from edge_pred.core.files import sha256, write_whole

SOURCES_FILE = Path(__file__).with_name("sources.tsv")
GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_S = 60


class DataSet(NamedTuple):
    about: str
    credit: str
    licence: str  # as third-party listings report it


class SourceFile(NamedTuple):
    name: str  # below the data folder
    url: str
    sha256: str


_JRDB, _DRONE = "Martín-Martín et al., JRDB", "Robicquet et al., Stanford Drone"
DATA_SETS = {
    "jrdb-tracks": DataSet("a 3D tracker's output on a robot", _JRDB, "CC BY-NC-SA 3.0"),
    "jrdb-labels": DataSet("JRDB's labels for one sequence", _JRDB, "CC BY-NC-SA 3.0"),
    "eth-ucy": DataSet(
        "squares from above", "Pellegrini et al.; Lerner et al.", "research use, with credit"
    ),
    "sdd-trajnet": DataSet("a campus from above, in metres", _DRONE, "CC BY-NC-SA 3.0"),
    "sdd": DataSet("seven raw videos' boxes, and scene images", _DRONE, "CC BY-NC-SA 3.0"),
    "citr": DataSet("people round a cart, with its pose", "Yang et al., CITR", "none stated"),
    "juelich": DataSet(
        "dense crowds", "Forschungszentrum Jülich", "bottleneck CC BY 4.0; others none stated"
    ),
    "thor-magni": DataSet("indoor motion capture", "Schreiter et al., THÖR-MAGNI", "CC BY 4.0"),
    "navwareset": DataSet(
        "people and a driving robot, with its pose", "Brayan et al., NavWareSet", "CC0 or CC BY"
    ),
    "trajnetpp": DataSet("L-CAS, from a robot", "Yan et al., L-CAS", "CC BY-NC-SA 4.0"),
}


def source_files(data_set: str) -> list[SourceFile]:
    if data_set not in DATA_SETS:
        raise InputError(f"no data set is called {data_set!r}; choose from {', '.join(DATA_SETS)}")
    lines = SOURCES_FILE.read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if line.startswith(f"{data_set}/")]
    return [SourceFile(name, f"{GITHUB}/{place}", digest) for name, digest, place in rows]


def is_present(file: SourceFile, folder: Path) -> bool:
    path = folder / file.name
    return path.is_file() and sha256(path.read_bytes()) == file.sha256


def fetch(file: SourceFile, folder: Path, mirror: str | None = None) -> None:
    """`mirror` is a URL or a local folder, laid out like the data folder."""
    path = folder / file.name
    if is_present(file, folder):
        return
    if path.exists():
        raise InputError(f"{path} is not the published file. Move it away to fetch that one.")
    origin = f"{mirror.rstrip('/')}/{file.name}" if mirror else file.url
    if "://" in origin:
        try:
            response = requests.get(origin, timeout=TIMEOUT_S)
            response.raise_for_status()
        except requests.RequestException as error:
            cause = f"could not download {origin}: {error}"
            raise InputError(f"{cause}. --mirror takes a local copy.") from None
    content = response.content if "://" in origin else Path(origin).expanduser().read_bytes()
    if sha256(content) != file.sha256:
        raise InputError(f"{origin} does not have the pinned hash, so it was refused and not kept")
    write_whole(path, content)
