"""The public data sets, and fetching them by pinned URL and hash."""

from pathlib import Path
from typing import NamedTuple

from edge_pred.artifacts import credits
from edge_pred.artifacts.credits import Credit
from edge_pred.core.errors import InputError
from edge_pred.core.files import sha256, write_whole

SOURCES_FILE = Path(__file__).with_name("sources.tsv")
GITHUB = "https://raw.githubusercontent.com"
TIMEOUT_S = 60


class DataSet(NamedTuple):
    about: str
    credits: tuple[Credit, ...]

    @property
    def credit(self) -> str:
        return "; ".join(f"{one.by} ({one.name})" for one in self.credits)

    @property
    def licence(self) -> str:
        named = len(self.credits) > 1
        return "; ".join(
            f"{one.name}: {one.licence}" if named else one.licence for one in self.credits
        )


class SourceFile(NamedTuple):
    name: str  # below the data folder
    url: str
    sha256: str


DATA_SETS = {
    "jrdb-tracks": DataSet("a 3D tracker's output on a robot", (credits.JRDB,)),
    "jrdb-labels": DataSet("JRDB's labels for one sequence", (credits.JRDB,)),
    "eth-ucy": DataSet("squares from above", (credits.ETH_UCY,)),
    "sdd-trajnet": DataSet("a campus from above, in metres", (credits.STANFORD_DRONE,)),
    "sdd": DataSet("seven raw videos' boxes, and scene images", (credits.STANFORD_DRONE,)),
    "citr": DataSet("people round a cart, with its pose", (credits.CITR,)),
    "juelich": DataSet("dense crowds", (credits.JUELICH_CORRIDORS, credits.JUELICH_BOTTLENECK)),
    "thor-magni": DataSet("indoor motion capture", (credits.THOR_MAGNI,)),
    "thor-magni-more": DataSet("an hour more of it, as whole tracks", (credits.THOR_MAGNI,)),
    "navwareset": DataSet("people and a driving robot, with its pose", (credits.NAVWARESET,)),
    "atc": DataSet("two hours of a shopping centre, and its map", (credits.ATC,)),
    "trajnetpp": DataSet("L-CAS, from a robot", (credits.L_CAS,)),
}
BOTTLENECK_FILE = "juelich/040_c_56_h-.txt"


def credit_of(file_name: str) -> Credit:
    """For a name below the data folder."""
    if file_name == BOTTLENECK_FILE:
        return credits.JUELICH_BOTTLENECK
    return DATA_SETS[file_name.partition("/")[0]].credits[0]


def pinned_files() -> list[SourceFile]:
    rows = [line.split("\t") for line in SOURCES_FILE.read_text("utf-8").splitlines()]
    return [SourceFile(name, f"{GITHUB}/{place}", digest) for name, digest, place in rows]


def source_files(data_set: str) -> list[SourceFile]:
    if data_set not in DATA_SETS:
        raise InputError(f"no data set is called {data_set!r}; choose from {', '.join(DATA_SETS)}")
    return [file for file in pinned_files() if file.name.startswith(f"{data_set}/")]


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
        import requests  # Every reader of recordings loads this module.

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
