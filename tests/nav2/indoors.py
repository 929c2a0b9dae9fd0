"""The simulated robot among walls. Places are in the map's frame."""

import cmath
from collections import deque

import numpy as np
import yaml
from geometry_msgs.msg import PoseArray
from PIL import Image

from edge_pred.core.transforms import Pose
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.walls.occupancy import OccupancyMap
from tests.nav2.world import ANGLES_RAD, STEP_S, TRACKER_NOISE_M, World, pose, stamp

CELL_M, WALL_CELLS = 0.05, 3
# The odometry's frame is far from the map's and turned, so that a wrong frame shows.
ODOM_SHIFT_M, ODOM_YAW_RAD = 12 - 7j, 0.6
CARRIED_M_S, CARRIED_RAD_S = 1.5, 2.5
DIRECTIONS = np.exp(1j * ANGLES_RAD)


def corridor(width_m, length_m, door_m=None):
    """Along x from 0, and round y = 0. A door is in a wall across its middle."""
    rows, columns = round(width_m / CELL_M), round(length_m / CELL_M)
    inside = np.zeros((rows, columns), bool)
    if door_m:
        is_jamb = np.abs(np.arange(rows) + 0.5 - rows / 2) * CELL_M > door_m / 2
        inside[is_jamb, columns // 2 : columns // 2 + WALL_CELLS] = True
    wall_m = WALL_CELLS * CELL_M
    origin, walls = (
        Pose(-wall_m, -wall_m - width_m / 2, 0),
        np.pad(inside, WALL_CELLS, constant_values=True),
    )
    return Building(OccupancyMap("map", CELL_M, origin, walls))


def write_map(occupancy, folder):
    shades = np.where(occupancy.occupied, 0, 254).astype(np.uint8)
    if occupancy.unknown is not None:
        shades[occupancy.unknown] = 205
    Image.fromarray(shades[::-1]).save(folder / "map.pgm")
    document = {"image": "map.pgm", "resolution": occupancy.resolution_m, "negate": 0}
    document |= {"origin": [*map(float, occupancy.origin)], "occupied_thresh": 0.65}
    (folder / "map.yaml").write_text(yaml.safe_dump(document | {"free_thresh": 0.196}))
    return folder / "map.yaml"


def _faces(occupancy):
    """The two ends of each straight run of the walls' outline."""
    ends = []
    for cells, along, across in ((occupancy.occupied, 1, 1j), (occupancy.occupied.T, 1j, 1)):
        rows, columns = np.nonzero(np.diff(np.pad(np.diff(cells, axis=0), ((0, 0), (1, 1)))))
        ends.append(occupancy.frame_from_cells(along * columns + across * (rows + 1)))
    return np.concatenate(ends).reshape(-1, 2).T


class Indoors(World):
    """The laser sees all round. The tracker has the building's view and lag, and gives no ids."""

    def __init__(self, node, command_topic, building, place, yaw_rad):
        super().__init__(node, command_topic)
        self.building, self.place, self.yaw_rad = building, place, yaw_rad
        self._faces, self._unsent, self._carried_to = _faces(building.map), deque(), None

    def carry(self, place, yaw_rad):
        """As if pushed by hand: the odometry and the laser go on, so the localiser keeps up."""
        self._carried_to = place, yaw_rad
        while self._carried_to:
            self.step()

    def _move(self, for_s):
        if not self._carried_to:
            return super()._move(for_s)
        place, yaw_rad = self._carried_to
        left_m, left_rad = place - self.place, cmath.phase(cmath.rect(1, yaw_rad - self.yaw_rad))
        steps = max(abs(left_m) / CARRIED_M_S / STEP_S, abs(left_rad) / CARRIED_RAD_S / STEP_S, 1)
        self.place, self.yaw_rad = self.place + left_m / steps, self.yaw_rad + left_rad / steps
        self.speed_m_s = self.turn_rad_s = 0.0
        self._carried_to = self._carried_to if steps > 1 else None
        return None

    def _in_odom(self):
        return ODOM_SHIFT_M + self.place * cmath.rect(1, ODOM_YAW_RAD), self.yaw_rad + ODOM_YAW_RAD

    def _ranges_m(self):
        first, last = (self._faces - self.place) * cmath.rect(1, -self.yaw_rad)
        # Each face is met by the beams between its ends, which are few for most.
        is_clockwise = (last * first.conj()).imag < 0
        first, last = np.where(is_clockwise, (last, first), (first, last))
        start, end = np.searchsorted(ANGLES_RAD, np.angle([first, last]))
        counts = (end - start) % len(ANGLES_RAD)
        faces = np.repeat(np.arange(len(first)), counts)
        beams = (np.arange(len(faces)) + (start + counts - counts.cumsum())[faces]) % len(
            ANGLES_RAD
        )
        normals, ranges_m = (last - first).conj()[faces], super()._ranges_m()
        hits_m = (first[faces] * normals).imag / (DIRECTIONS[beams] * normals).imag
        np.minimum.at(ranges_m, beams, hits_m)
        return ranges_m

    def _publish_people(self):
        places = self.cast.places(self.time_s)
        places = places[
            self.building.sees(Pose(self.place.real, self.place.imag, self.yaw_rad), places)
        ]
        places += self._rng.normal(0, TRACKER_NOISE_M, (len(places), 2)) @ [1, 1j]
        seen = (places - self.place) * cmath.rect(1, -self.yaw_rad)
        message = PoseArray(poses=[pose(place) for place in seen])
        message.header.stamp, message.header.frame_id = stamp(self._now_s), "base_link"
        self._unsent.append((self._now_s, message))
        while self._unsent and self._now_s - self._unsent[0][0] > self.building.lag_s - STEP_S:
            self._people.publish(self._unsent.popleft()[1])
