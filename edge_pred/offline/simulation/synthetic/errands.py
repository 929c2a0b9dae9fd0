"""What people come to a site for: to pass through, look round, chat, sit, or queue."""

from functools import partial

import numpy as np

from edge_pred.offline.simulation.synthetic.draws import Generator, bearing, log_uniform
from edge_pred.offline.simulation.synthetic.habits import Habits
from edge_pred.offline.simulation.synthetic.layout import Layout
from edge_pred.offline.simulation.synthetic.parties import Party, Script, Wait, Walk

# Free speeds and the slowing of groups follow Weidmann (1993) and Moussaïd et al. (2010).
SITE_SPEED_M_S, SPEED_SPREAD, SLOWER_PER_MEMBER = (1.15, 1.6), 0.15, 0.06
STROLLER_SHARE, STROLL_M_S = 0.07, (0.4, 0.9)
STREET_UNSTEADINESS = 0.15, 0.8
RUNNER_SHARE, RUN_M_S = 0.025, (1.9, 4.0)
# Of those who pass through, so many stop on the way, and so many then change their minds.
PAUSE_SHARE, CHANGE_SHARE, PAUSE_S = (0.02, 0.25), 0.35, (0.5, 20.0)
VISITS, CHAT_S, SEATED_S, SERVICE_S = (2, 14), (10.0, 150.0), (40.0, 600.0), (4.0, 25.0)
SEATED_SHUFFLES_PER_S = 0.003, 0.08
SHUFFLES_PER_S, HOP_M, HOP_M_S = (0.03, 0.6), (0.6, 4.0), (0.35, 1.0)
QUEUE_GAP_M, QUEUE_PLACES = (0.7, 1.1), 8


class Errands:
    """Scripts for a site's parties. `arrives=False` starts one at its place."""

    def __init__(self, layout: Layout, habits: Habits, rng: Generator) -> None:
        self._layout, self._habits, self._rng = layout, habits, rng
        unsteadiness = rng.uniform(*STREET_UNSTEADINESS) if layout.is_street else 1.0
        self._near = partial(layout.near, rng=rng)
        self._walk = partial(Walk, ease=habits.ease, unsteadiness=unsteadiness)
        self._speed_m_s = rng.uniform(*SITE_SPEED_M_S)
        self._pause_share = log_uniform(*PAUSE_SHARE, rng)
        self._queue: list[Party] = []
        self._places, onward_m = [layout.free_point(rng)], rng.uniform(*QUEUE_GAP_M) * bearing(rng)
        while len(self._places) < QUEUE_PLACES and layout.is_free(self._places[-1] + onward_m):
            self._places.append(self._places[-1] + onward_m)
        self._service_s = log_uniform(*SERVICE_S, rng)

    def _pace_m_s(self, party: Party) -> float:
        rng, others = self._rng, len(party.members) - 1
        if (kind := rng.random()) < STROLLER_SHARE:
            return rng.uniform(*STROLL_M_S)
        if kind > 1 - RUNNER_SHARE and not others:
            return log_uniform(*RUN_M_S, rng)
        return self._speed_m_s * (1 + SPEED_SPREAD * rng.normal() - SLOWER_PER_MEMBER * others)

    def _corners(self, party: Party, *stops: complex) -> list[complex]:
        corners = [party.centre]
        for stop in stops:
            *bends, end = self._layout.route(corners[-1], stop)
            corners += [*(self._near(bend, 0.3) for bend in bends), end]
        return corners[1:]

    def _to(self, party: Party, place: complex) -> Walk:
        return self._walk(self._corners(party, place), self._pace_m_s(party))

    def _standing(self, durations_s: tuple[float, float]) -> Wait:
        return Wait(log_uniform(*durations_s, self._rng), log_uniform(*SHUFFLES_PER_S, self._rng))

    def _leaving(self, party: Party) -> Walk:
        return self._walk(
            self._corners(party, self._habits.way_through()[-1]), self._pace_m_s(party), stops=False
        )

    def passing(self, party: Party, stops: list[complex]) -> Script:
        rng, corners, pace_m_s = self._rng, self._corners(party, *stops), self._pace_m_s(party)
        if rng.random() < self._pause_share:
            leg = int(rng.integers(len(corners)))
            start = [party.centre, *corners][leg]
            yield self._walk(
                [*corners[:leg], start + rng.random() * (corners[leg] - start)], pace_m_s
            )
            yield self._standing(PAUSE_S)
            corners = self._leaving(party).corners if rng.random() < CHANGE_SHARE else corners[leg:]
        yield self._walk(corners, pace_m_s, stops=False)

    def visiting(self, party: Party, arrives: bool) -> Script:
        """From station to station, as a shopper or a worker goes."""
        rng, habits, pace_m_s = self._rng, self._habits, self._pace_m_s(party)
        at = int(rng.integers(len(habits.stations)))
        for _ in range(round(log_uniform(*VISITS, rng))):
            point, spread_m, usual_s = habits.stations[at := habits.next_station(at)]
            corners, stay_s = (
                self._corners(party, self._near(point, spread_m)),
                usual_s * rng.lognormal(0, 0.6),
            )
            yield self._walk(corners, pace_m_s, stops=stay_s > PAUSE_S[0])
            yield Wait(stay_s * (stay_s > PAUSE_S[0]), log_uniform(*SHUFFLES_PER_S, rng))
        yield self._leaving(party)

    def lingering(self, party: Party, arrives: bool) -> Script:
        """Chatting, waiting or working: long stands, and a few steps between them."""
        rng = self._rng
        home = self._layout.free_point(rng) if arrives else party.centre
        if arrives:
            yield self._to(party, home)
        restless = len(party.members) == 1 and rng.random() < 0.5
        for _ in range(rng.integers(3, 12) if restless else rng.integers(2)):
            yield self._standing(PAUSE_S if restless else CHAT_S)
            spot = self._near(home, log_uniform(*HOP_M, rng) / 2)
            yield self._walk(self._corners(party, spot), rng.uniform(*HOP_M_S))
        yield self._standing(CHAT_S)
        yield self._leaving(party)

    def gathering(self, party: Party) -> Script:
        yield self._standing(SEATED_S)
        yield self._leaving(party)

    def sitting(self, party: Party, arrives: bool) -> Script:
        if arrives:
            yield self._to(party, self._layout.free_point(self._rng))
        yield Wait(*(log_uniform(*one, self._rng) for one in (SEATED_S, SEATED_SHUFFLES_PER_S)))
        yield self._leaving(party)

    def queueing(self, party: Party, arrives: bool) -> Script:
        """Each moves up a moment after the one in front. Whoever finds the queue full leaves."""
        rng, queue, place = self._rng, self._queue, len(self._queue)
        if place < len(self._places):
            yield self._to(party, self._near(self._places[place], 0.2))
        if len(queue) < len(self._places):
            queue.append(party)
            try:
                while place or queue.index(party):
                    if (due := queue.index(party)) != place:
                        yield Wait(rng.uniform(0.3, 1.0) * (1 + min(due, 3)))
                        yield self._walk(
                            [self._near(self._places[due], 0.1)], rng.uniform(*HOP_M_S)
                        )
                        place = due
                    yield Wait(0.5, 0.05)
                yield Wait(self._service_s * rng.uniform(0.5, 1.5), 0.1)
            finally:
                queue.remove(party)
        yield self._leaving(party)

    def patrolling(self, party: Party, speed_m_s: float) -> Script:
        """The robot's. At a speed of 0 it stands."""
        while speed_m_s:
            yield self._walk(self._corners(party, self._layout.free_point(self._rng)), speed_m_s)
            yield Wait(log_uniform(*PAUSE_S, self._rng))
        yield Wait(np.inf)
