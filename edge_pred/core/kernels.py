"""Loops compiled by Numba: each for one signature, before the first tick, and kept on disk.

A `kernel` is called from Python, and an `inner` function from kernels. Neither takes `fastmath`,
which removes tests for NaN, or `parallel`, whose threads spin between ticks and break forks.
"""

import logging
import math
from collections.abc import Callable
from functools import wraps
from time import perf_counter
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import ArrayLike, DTypeLike

from edge_pred.core.forks import fork_safe_lock
from edge_pred.core.kernel_cache import KernelFile, cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives inf or NaN, as in NumPy. Numba still raises for a complex quotient.
# Inlined code lies together, which counts when caches have gone cold between ticks.
OPTIONS: Any = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
SCALARS = {float: numba.float64, int: numba.int64, bool: numba.boolean, complex: numba.complex128}
# NUMBA_DISABLE_JIT=1 leaves every kernel as Python, for a debugger.
IS_PLAIN = cast(Any, numba.config).DISABLE_JIT

logger = logging.getLogger("edge_pred")
_kernels: list["_Kernel"] = []
# A child that is forked during a compile would wait for ever for Numba's own lock.
_compiling = fork_safe_lock()


def kernel(function: Function) -> Function:
    """Compile for the annotated types alone. Others raise a TypeError, and never a new compile.

    Those are scalars, arrays with a `Layout`, and named tuples of them.
    """
    return _Kernel(function, OPTIONS).caller()


def slow_kernel(function: Function) -> Function:
    """A `kernel` that lets other threads run. A tick's should not, since it then waits its turn."""
    return _Kernel(function, OPTIONS | {"nogil": True}).caller()


def inner(function: Function) -> Function:
    """Compiled into the kernels that call it. Called from Python, it runs as Python."""
    return register_jitable(**OPTIONS)(function)


def leaf(function: Function) -> Function:
    """An `inner` that allocates and returns no array, and so skips counting their references."""
    return register_jitable(**OPTIONS, _nrt=False)(function)


def kernel_array(values: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """As kernels take it. It is a copy only if it has to be."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.behaved else array.copy()


def load_kernels() -> None:
    """Make every imported kernel ready. Only a cold cache makes this slow, and that is logged."""
    with _compiling:
        waiting = [one for one in _kernels if not (one.compiled or IS_PLAIN)]
        cold = sum(not one.file().exists() for one in waiting)
        if cold:
            logger.warning(
                "Compiling %d functions with Numba into %s. That happens once, and can take "
                "a few minutes.",
                cold,
                cache_folder(),
            )
        started_s = perf_counter()
        for one in waiting:
            one.load()
        if cold:
            logger.info("Compiled the kernels in %.0f s.", perf_counter() - started_s)


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._file: KernelFile | None = None
        self.compiled: Callable[..., Any] | None = None
        _kernels.append(self)

    def caller(self) -> Any:
        @wraps(self._function)
        def call(*arguments: Any) -> Any:
            return (self.compiled or self.load())(*arguments)

        # So that one kernel can call another.
        overload(call, strict=False, jit_options=OPTIONS)(lambda *_: self._function)
        return call

    def file(self) -> KernelFile:
        self._file = self._file or KernelFile(self._function, self._signature(), self._options)
        return self._file

    def load(self) -> Callable[..., Any]:
        with _compiling:
            if not self.compiled:
                dispatcher = cast(Any, numba.njit(**self._options)(self._function))
                if not IS_PLAIN:
                    dispatcher._cache = self.file()
                    dispatcher.compile(self._signature())
                    dispatcher.disable_compile()
                self.compiled = dispatcher
            return self.compiled

    def _signature(self) -> tuple[Any, ...]:
        hints = get_type_hints(self._function, include_extras=True)
        return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        dtype, dimensions = get_args(hint)[-1]
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")
    if hint in SCALARS:
        return SCALARS[hint]
    fields = get_type_hints(hint, include_extras=True).values()
    return numba.types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)


@leaf
def squared(point: complex) -> float:
    """The square of a point's distance from the origin."""
    return point.real * point.real + point.imag * point.imag


@leaf
def length(point: complex) -> float:
    """`abs`, without the slow guard against overflow that no position needs."""
    return math.sqrt(squared(point))
