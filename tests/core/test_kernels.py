import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from edge_pred.core.kernels import kernel, kernel_array
from edge_pred.core.types import Floats1

ROOT = Path(__file__).parents[2]
CALLEE = """
    from edge_pred.core.kernels import inner
    GAIN = 2.0
    @inner
    def scaled(value: float) -> float:
        return GAIN * value
"""
CALLER = """
    from callee import scaled
    from edge_pred.core.kernels import kernel
    @kernel
    def answer(value: float) -> float:
        return scaled(value) + 1
"""
# The package's own kernels are left out, since they would take a minute to compile.
START = """
    from edge_pred.core import kernels
    kernels._kernels.clear()
    from numba.core.event import install_recorder
    from caller import answer
    with install_recorder("numba:compile") as compiles:
        kernels.load_kernels()
    print(answer(10.0), "compiled" if compiles.buffer else "loaded")
"""


class Pair(NamedTuple):
    values: Floats1
    index: int


@kernel
def picked(pair: Pair) -> float:
    return pair.values[pair.index]


@kernel
def twice_picked(pair: Pair) -> float:
    return 2 * picked(pair)


@pytest.fixture
def start(tmp_path):
    for name, code in {"callee": CALLEE, "caller": CALLER}.items():
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(code))

    def begin(code=START, **changes):
        settings = {"EDGE_PRED_KERNELS": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        settings |= {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"} | changes
        command, pipe = [sys.executable, "-c", textwrap.dedent(code)], subprocess.PIPE
        return subprocess.Popen(
            command, env=os.environ | settings, stdout=pipe, stderr=pipe, text=True
        )

    return begin


def said(process):
    out, log = process.communicate(timeout=120)
    assert process.returncode == 0, log
    return out.strip(), log


def test_a_kernel_takes_only_its_declared_types_and_is_checked_for_overruns():
    values = np.arange(4.0)
    assert twice_picked(Pair(values, 3)) == 6
    with pytest.raises(IndexError):
        picked(Pair(values, 4))
    for other in (values[::2], np.broadcast_to(values, 4), values.astype(np.float32)):
        with pytest.raises(TypeError, match="No matching definition"):
            picked(Pair(other, 0))
        assert picked(Pair(kernel_array(other, np.float64), 1)) == other[1]


def test_two_first_starts_fill_a_cache_that_an_edit_or_damage_never_spoils(start, tmp_path):
    first = [said(one) for one in [start(), start()]]
    assert all(out.startswith("21.0") for out, _ in first)
    assert any("Compiling 1 functions" in log for _, log in first)
    (stored,) = (tmp_path / "cache").iterdir()
    assert said(start()) == ("21.0 loaded", "")

    whole = stored.read_bytes()
    stored.write_bytes(whole[:-200] + bytes(100) + whole[-100:])
    assert said(start())[0] == "21.0 compiled"
    (tmp_path / "callee.py").write_text(textwrap.dedent(CALLEE).replace("2.0", "3.0"))
    assert said(start())[0] == "31.0 compiled"
    assert said(start(NUMBA_BOUNDSCHECK="0"))[0] == "31.0 compiled"


def test_with_nowhere_to_write_it_compiles_and_says_what_to_set(start, tmp_path):
    out, log = said(start(EDGE_PRED_KERNELS=str(tmp_path / "caller.py" / "cache")))
    assert out == "21.0 compiled" and log.count("Set EDGE_PRED_KERNELS") == 1


def test_a_child_that_is_forked_during_a_compile_can_run_kernels(start):
    code = """
        import os, signal, threading
        from numba.core import event
        from caller import answer
        begun = threading.Event()
        class Listener(event.Listener):
            def on_start(self, _): begun.set()
            def on_end(self, _): pass
        event.register("numba:compile", Listener())
        threading.Thread(target=answer, args=(1.0,)).start()
        begun.wait()
        if not (child := os.fork()):
            signal.alarm(60)
            os._exit(int(answer(10.0)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert said(start(code))[0] == "21"
