"""Four-second forecasts for every pedestrian that a robot tracks."""

from edge_pred.core.errors import BackendError, EdgePredError, InputError, ModelError
from edge_pred.forecast import Forecast
from edge_pred.predictor import Predictor
from edge_pred.unseen.view import View
from edge_pred.venues.file import read_venues
from edge_pred.venues.venues import Venues
from edge_pred.walls.map_file import read_map
from edge_pred.walls.occupancy import OccupancyMap

# The ROS packages' package.xml files repeat it, and a test holds them to it.
__version__ = "0.7.0"
__all__ = [
    "BackendError",
    "EdgePredError",
    "Forecast",
    "InputError",
    "ModelError",
    "OccupancyMap",
    "Predictor",
    "Venues",
    "View",
    "read_map",
    "read_venues",
]
