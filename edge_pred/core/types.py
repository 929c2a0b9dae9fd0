"""Array aliases. A point in the plane is the complex number x + iy, so a rotation is a product."""

import numpy as np
from numpy.typing import NDArray

PersonId = int | str
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Points = NDArray[np.complex128]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer]
