import gc
import importlib
import os
import sys
from pathlib import Path

import pytest

# Numba reads this when it is imported. Without it, a kernel overruns an array silently.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

from edge_pred import Predictor
from edge_pred.artifacts.manifest import shipped_models
from edge_pred.backends.device.driver import Driver
from edge_pred.core.kernel_cache import cache_folder
from edge_pred.core.kernels import load_kernels

SLOW_FILE = Path(__file__).with_name("slow.txt")
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use real hardware, not the stand-ins")


def pytest_configure():
    """The kernels are compiled once: not by each worker, or by each test that has its own HOME."""
    os.environ["EDGE_PRED_KERNELS"] = str(cache_folder())
    importlib.import_module("edge_pred.ros.serving.start")
    load_kernels()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    slow = set(SLOW_FILE.read_text().splitlines())
    for item in items:
        if {item.nodeid, item.nodeid.partition("[")[0]} & slow:
            item.add_marker("slow")


def pytest_collection_finish():
    """Otherwise a fifth of each export goes to searching PyTorch's modules for garbage."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def private_engine_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGE_PRED_ENGINES", str(tmp_path_factory.mktemp("no-engines")))
        yield


@pytest.fixture
def engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_PRED_ENGINES", str(tmp_path / "engines"))
    return tmp_path / "engines"


@pytest.fixture(scope="session")
def real_data():
    if not (SHARED_DATA / "jrdb-tracks").is_dir():
        pytest.skip("the real recordings are not beside the checkout, in ../shared/data")
    return SHARED_DATA


@pytest.fixture(params=shipped_models())
def predictor(request):
    return Predictor.load(request.param)


@pytest.fixture
def baseline():
    """Constant velocity, whose right answer a test can work out."""
    return Predictor.load("constant-velocity")


@pytest.fixture
def fake_cuda(request, monkeypatch):
    if request.config.getoption("--gpu"):
        pytest.skip("it injects a fault into the stand-in, or looks inside it")
    from tests.stand_ins import cuda

    fake = cuda.Driver()
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", fake)
    return fake


@pytest.fixture
def fake_tensorrt(fake_cuda, monkeypatch):
    from tests.stand_ins import tensorrt

    class Module:
        """Hashable, as a module is."""

    fake = Module()
    vars(fake).update(vars(tensorrt.module(fake_cuda.device)))
    monkeypatch.setitem(sys.modules, "tensorrt", fake)
    return fake


@pytest.fixture
def gpu(request):
    """The real one with --gpu, where having none is a failure; else the stand-in."""
    if not request.config.getoption("--gpu"):
        request.getfixturevalue("fake_cuda")
    return Driver().gpu()


@pytest.fixture(params=["cuda-bindings", "pycuda"])
def cuda(request, gpu, monkeypatch):
    """Each package that can supply the stream."""
    if request.param == "pycuda" and request.config.getoption("--gpu"):
        pytest.importorskip("pycuda.driver")
    elif request.param == "pycuda":
        from tests.stand_ins import pycuda

        fake = pycuda.module(request.getfixturevalue("fake_cuda"))
        monkeypatch.setitem(sys.modules, "pycuda.driver", fake)
    return request.param


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, and return its status and all that it printed."""
    from edge_pred.cli.main import main
    from tests.outputs import audited

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["edge-pred", *map(str, arguments)])
        with audited(sys.argv), pytest.raises(SystemExit) as leaving:
            main()
        return leaving.value.code or 0, "".join(capsys.readouterr())

    return run
