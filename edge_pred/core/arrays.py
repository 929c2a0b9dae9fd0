"""What callers pass as numbers, as arrays."""

from typing import Any

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.types import Floats


def real_numbers(value: Any, name: str) -> Floats:
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    try:
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(np.float64), np.nan)
        array = np.asarray(value)
        # A table with text ids gives its numbers as objects.
        casting: Any = "unsafe" if array.dtype == object else "same_kind"
        return array.astype(np.float64, casting=casting, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers in a regular shape: {error}") from None
