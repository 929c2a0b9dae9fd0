"""Forecasts as CSV."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from edge_pred.core.files import replacing
from edge_pred.core.forecast import Forecast
from edge_pred.core.settings import MAX_PEOPLE_PER_OBSERVATION
from edge_pred.data.table import text_cell

HEADER = b"stamp_s,id,mode,probability,time_s,x,y\n"


def write_forecasts(path: Path, forecasts: Iterable[Forecast], modes: int) -> int:
    """Write each person's first `modes` paths as they come, and return the number of rows."""
    rows = 0
    # The same ids come back tick after tick.
    cell_of = lru_cache(MAX_PEOPLE_PER_OBSERVATION)(lambda one: text_cell(one).replace("%", "%%"))
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(HEADER)
        for forecast in forecasts:
            # Formatting a whole tick in one call is several times faster than a call for each row.
            ends = ["", *(f",{time_s:g},%.4f,%.4f\n" for time_s in forecast.times_s.tolist())]
            stamp = repr(round(forecast.stamp_s, 6) + 0.0)
            probabilities = forecast.probabilities[:, :modes].tolist()
            template = "".join(
                f"{stamp},{cell},{mode},{probability:.6f}".join(ends)
                for cell, own in zip(map(cell_of, forecast.ids), probabilities, strict=True)
                for mode, probability in enumerate(own)
            )
            paths = forecast.paths[:, :modes].round(4) + 0.0  # no "-0.0000"
            file.write(template.encode() % tuple(paths.ravel().tolist()))
            rows += paths.size // 2
    return rows
