"""Four-second forecasts for every pedestrian that a robot tracks."""

from edge_pred.core.errors import BackendError, EdgePredError, InputError, ModelError
from edge_pred.core.forecast import Forecast
from edge_pred.runtime.predictor import Predictor
from edge_pred.site.map_file import read_map
from edge_pred.site.occupancy import OccupancyMap
from edge_pred.site.venue_file import read_venues
from edge_pred.site.venues import Venues

__all__ = [
    "BackendError",
    "EdgePredError",
    "Forecast",
    "InputError",
    "ModelError",
    "OccupancyMap",
    "Predictor",
    "Venues",
    "read_map",
    "read_venues",
]
