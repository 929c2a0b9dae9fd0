"""The map that a predictor was given."""

from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.site.map_file import read_map
from edge_pred.site.occupancy import OccupancyMap


def usable_map(given: OccupancyMap | str | Path | None) -> OccupancyMap | None:
    if not isinstance(given, OccupancyMap | str | Path | None):
        raise InputError(
            f"map must be a map's YAML file or OccupancyMap, not {type(given).__name__}"
        )
    return read_map(given) if isinstance(given, str | Path) else given
