"""People who give way to the robot."""

import io
from contextlib import redirect_stdout

import numpy as np

from edge_pred.core.settings import TICK_S
from edge_pred.core.types import Points
from edge_pred.offline.driving.indoors.building import Building
from edge_pred.offline.driving.scene import Message, Replayed, Scene

# It prints which window systems it has tried.
with redirect_stdout(io.StringIO()):
    from irsim.lib import social_force_model

NOTICED_WITHIN_M = 5.0
# Someone who has given way makes for their recorded place at this rate, and this speed at most.
RETURN_PER_S, RETURN_M_S = 0.5, 0.5
VELOCITY_OVER_TICKS = 5
# A new id this near to one seen this lately is that person, and keeps their detour.
SAME_PERSON_M, SAME_PERSON_TICKS = 0.7, 10
SHOULDER_M, LEAST_DETOUR_M, DETOUR_STEPS = 0.25, 0.02, 20


class Reacting(Replayed):
    """IR-SIM's social force model pushes people off their recorded tracks, and draws them back.

    Only the robot pushes, since the recording already holds how people avoid one another. Among
    walls it pushes only those who can see it.
    """

    def __init__(self, scene: Scene, contact_m: float) -> None:
        super().__init__(scene)
        self._contact_m = contact_m
        self._detours_m, self._detours_m_s = np.zeros((2, len(scene.places)), np.complex128)

    def places_m(self, tick: int) -> Points:
        return super().places_m(tick) + self._detours_m

    def messages(self, tick: int) -> list[Message]:
        return [
            one._replace(points=one.points + self._detours_m[one.people])
            for one in super().messages(tick)
        ]

    def react(self, tick: int, robot_m: complex, robot_m_s: complex) -> None:
        """Move everyone on from this tick to the next."""
        recorded, places_m = self._scene.places, self.places_m(tick)
        moves_m = np.diff(recorded[:, tick - VELOCITY_OVER_TICKS : tick + 2])
        own_m_s = np.nansum(moves_m, 1) / np.maximum(np.isfinite(moves_m).sum(1), 1) / TICK_S
        back_m_s = -RETURN_PER_S * self._detours_m
        back_m_s *= RETURN_M_S / np.maximum(np.abs(back_m_s), RETURN_M_S)
        robot = [robot_m.real, robot_m.imag, robot_m_s.real, robot_m_s.imag, self._contact_m / 2]
        route, noticing = self._scene.crossing.route, np.abs(places_m - robot_m) < NOTICED_WITHIN_M
        moved, in_sight = noticing | (self._detours_m != 0), np.ones(len(places_m), bool)
        if route:
            in_sight[noticing] = route.building.is_open(robot_m, places_m[noticing])
        for row in np.flatnonzero(moved & np.isfinite(places_m)).tolist():
            at, own = complex(places_m[row]), complex(own_m_s[row])
            now, wanted = own + self._detours_m_s[row], own + back_m_s[row]
            state = [at.real, at.imag, now.real, now.imag, robot[-1], wanted.real, wanted.imag, 0]
            person = social_force_model(
                state,
                [robot] if in_sight[row] else [],
                vmax=np.inf,
                step_time=TICK_S,
                neighbor_range=NOTICED_WITHIN_M,
                safety_radius=self._contact_m / 2,
            )
            self._detours_m_s[row] = complex(*person.cal_vel()) - own
            self._detours_m[row] += self._detours_m_s[row] * TICK_S
        self._hand_over(tick + 1)
        if route:
            self._keep_off_walls(route.building, recorded[:, tick + 1])

    def _keep_off_walls(self, building: Building, recorded_m: Points) -> None:
        """A detour is cut short where it would bring someone nearer to a wall than a shoulder."""
        rows = np.flatnonzero((np.abs(self._detours_m) > LEAST_DETOUR_M) & np.isfinite(recorded_m))
        if not len(rows):
            return
        shares = np.linspace(0, 1, DETOUR_STEPS + 1)
        ways_m = recorded_m[rows, None] + self._detours_m[rows, None] * shares
        room_m = building.room_m(ways_m.ravel(), SHOULDER_M).reshape(ways_m.shape)
        fits = np.logical_and.accumulate(room_m >= room_m[:, :1], axis=1)
        self._detours_m[rows] *= shares[fits.sum(axis=1) - 1]
        self._detours_m_s[rows] *= fits[:, -1]

    def _hand_over(self, tick: int) -> None:
        recorded = self._scene.places
        lately = recorded[:, tick - SAME_PERSON_TICKS : tick]
        for row in np.flatnonzero(np.isfinite(recorded[:, tick]) & np.isnan(lately[:, -1])):
            apart_m = np.fmin.reduce(np.abs(lately - recorded[row, tick]), 1, initial=np.inf)
            if apart_m[old := apart_m.argmin()] < SAME_PERSON_M:
                self._detours_m[row] = self._detours_m[old]
                self._detours_m_s[row] = self._detours_m_s[old]
