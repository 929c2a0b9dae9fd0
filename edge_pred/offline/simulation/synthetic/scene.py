"""The life of a site, step by step: who comes, and where everyone truly is."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Indices, Points
from edge_pred.offline.simulation.synthetic import bodies
from edge_pred.offline.simulation.synthetic.draws import Generator, log_uniform, smooth_noise
from edge_pred.offline.simulation.synthetic.errands import Errands
from edge_pred.offline.simulation.synthetic.habits import Habits
from edge_pred.offline.simulation.synthetic.layout import Layout
from edge_pred.offline.simulation.synthetic.parties import Party, Script, Walk

# At a site where people go in groups, each further member is this likely.
COMPANY_SHARE, MAX_PARTY = (0.05, 0.45), 4
PARTIES_PASSING, PARTIES_STAYING, STOPPING_SHARE = (2.0, 14.0), 8, (0.04, 0.5)
STREET_STOPPING_SHARE = 0.02, 0.15
STAY_WEIGHTS = 1.0, 0.7, 0.7, 0.4  # visiting, lingering, sitting, queueing
# In a café or at a reception, this many more parties stand about for minutes.
GATHERING_SHARE, PARTIES_GATHERED = 0.45, (3, 8)
# Arrivals come in waves, as between classes or trains.
WAVE_S, WAVE_SIZE = 8.0, 0.6
ROBOT_STANDS_SHARE, ROBOT_SPEED_M_S = 0.45, (0.3, 1.3)
BERTH_M, ROBOT_BERTH_M = (0.6, 0.95), (0.7, 1.5)
# Nobody comes in while the floor holds more than this.
PEOPLE_PER_M2, FEWEST_ADMITTED = (0.02, 0.12), 6


class Frame(NamedTuple):
    people: Indices  # in order of appearance, from 1
    points: Points
    velocities_m_s: Points
    robot: complex
    robot_m_s: complex


class Scene:
    """Body 0 is the robot."""

    def __init__(self, layout: Layout, duration_s: float, rng: Generator) -> None:
        self._habits = Habits(layout, rng)
        self._errands = errands = Errands(layout, self._habits, rng)
        self._walls, self._rng, self._time_s = layout.walls(), rng, 0.0
        self._points = self._velocities_m_s = np.empty(0, np.complex128)
        self._builds = np.empty(0, bodies.BUILD)
        self.parties: list[Party] = []
        self._berth_m, self._robot_berth_m = rng.uniform(*BERTH_M), rng.uniform(*ROBOT_BERTH_M)
        self._company_share = rng.uniform(*COMPANY_SHARE)
        stopping_share = STREET_STOPPING_SHARE if layout.is_street else STOPPING_SHARE
        self._stopping_share = log_uniform(*stopping_share, rng)
        self._stays = errands.visiting, errands.lingering, errands.sitting, errands.queueing
        self._stay_shares = rng.dirichlet(STAY_WEIGHTS)
        area_m2 = 4 * layout.half_size_m.prod()
        self._capacity = FEWEST_ADMITTED + area_m2 * log_uniform(*PEOPLE_PER_M2, rng)
        crossing_s = 2 * layout.half_size_m.max()
        crowding = min(1.0, area_m2 / 200) ** 0.5
        waves = np.exp(WAVE_SIZE * smooth_noise(round(duration_s) + 2, WAVE_S, rng))
        self._arrivals_per_s = waves * crowding * log_uniform(*PARTIES_PASSING, rng) / crossing_s

        speed_m_s = rng.uniform(*ROBOT_SPEED_M_S) * (rng.random() > ROBOT_STANDS_SHARE)
        self._robot_stands = not speed_m_s
        self._add(layout.free_point(rng, 0.6), partial(errands.patrolling, speed_m_s=speed_m_s), 1)
        for _ in range(rng.integers(min(PARTIES_STAYING, int(self._capacity / 3)))):
            self._add(layout.free_point(rng), self._stay(arrives=False), self._party_size())
        for _ in range(rng.integers(*PARTIES_GATHERED) * (rng.random() < GATHERING_SHARE)):
            party = self._add(layout.free_point(rng), errands.gathering, self._party_size())
            self._capacity += len(party.members)

    def _party_size(self) -> int:
        return min(int(self._rng.geometric(1 - self._company_share)), MAX_PARTY)

    def _stay(self, arrives: bool) -> Callable[[Party], Script]:
        kind = self._rng.choice(len(self._stays), p=self._stay_shares)
        return partial(self._stays[kind], arrives=arrives)

    def _add(self, centre: complex, script: Callable[[Party], Script], count: int) -> Party:
        party = Party(len(self._points) + np.arange(count), centre, script, self._rng)
        self._points = np.append(self._points, centre + party.circle_m)
        self._velocities_m_s = np.append(self._velocities_m_s, np.zeros(count))
        build = bodies.drawn_build(self._rng) if self.parties else bodies.USUAL_BUILD
        self._builds = np.append(self._builds, build.repeat(count))
        self.parties.append(party)
        return party

    def _arrive(self, step_s: float) -> None:
        """Already at their pace, since the door is not where they set out."""
        door, *stops = self._habits.way_through()
        script = partial(self._errands.passing, stops=stops)
        stays = self._rng.random() < self._stopping_share
        party = self._add(door, self._stay(arrives=True) if stays else script, self._party_size())
        own = party.members
        wanted_m_s = party.wanted_m_s(self._points[own], self._velocities_m_s[own], step_s)
        self._velocities_m_s[own] = wanted_m_s

    def step(self, step_s: float) -> Frame:
        self._time_s += step_s
        has_room = sum(len(party.members) for party in self.parties) < self._capacity
        if has_room and self._rng.random() < self._arrivals_per_s[int(self._time_s)] * step_s:
            self._arrive(step_s)
        wishes = {}
        for party in self.parties:
            own = party.members
            wanted_m_s = party.wanted_m_s(self._points[own], self._velocities_m_s[own], step_s)
            if wanted_m_s is not None or own[0] == 0:
                wishes[party] = np.zeros(1, np.complex128) if wanted_m_s is None else wanted_m_s
            else:
                party.leave()
        self.parties = list(wishes)
        here = np.concatenate([party.members for party in wishes])
        numbers = np.arange(len(wishes)).repeat([len(party.members) for party in wishes])
        walking = np.array([isinstance(party.leg, Walk) for party in wishes])[numbers]
        berths_m = np.where(here, self._berth_m, self._robot_berth_m)
        points, velocities_m_s = self._points[here], self._velocities_m_s[here]
        avoiding_m_s2 = bodies.avoidance_m_s2(points, velocities_m_s, numbers, berths_m, walking)
        avoiding_m_s2[0] *= 0.0 if self._robot_stands else 0.3
        wanted_m_s = np.concatenate(list(wishes.values()))
        velocities_m_s = bodies.accelerated(
            points,
            velocities_m_s,
            wanted_m_s,
            avoiding_m_s2,
            self._builds[here],
            self._walls,
            step_s,
        )
        points = points + velocities_m_s * step_s
        self._points[here], self._velocities_m_s[here] = points, velocities_m_s
        return Frame(here[1:], points[1:], velocities_m_s[1:], points[0], velocities_m_s[0])
