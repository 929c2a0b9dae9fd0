"""People who walk and wait together, and the velocities that they want."""

from collections import abc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Points
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.simulation.synthetic.draws import (
    Generator,
    bearing,
    log_uniform,
    smooth_noise,
)

SPACING_M, LOOK_AHEAD = 0.2, 12
BRAKING_M_S2, LEAST_SPEED_M_S = (0.25, 0.9), 0.15
# A right angle takes this share off the speed.
TURN_SLOWING = 0.35
# How far a path strays from the straight line and its speed from the usual, and over what length.
STRAY_M, STRAY_OVER_M = (0.06, 0.55), (1.2, 4.0)
PACE_SHARE, PACE_OVER_M = (0.04, 0.17), (0.8, 3.5)
ABREAST_M, CIRCLE_M = (0.55, 0.9), 0.55
CATCH_UP_PER_S, MAX_CATCH_UP_M_S = 0.6, 0.35
# Whoever waits returns to a spot, which a shuffle moves.
RETURN_PER_S, DAMPING, SHUFFLE_M_S, SHUFFLE_M = 2.4, 0.8, 0.7, (0.07, 0.36)
# A shuffle mostly shifts the weight to one side, and is soon followed by another, often back.
FORWARD_SHARE, AGAIN_PER_S, BACK_SHARE, SETTLED_SHARE = 0.5, 0.45, 0.4, 0.3
# A party that is held up for this many times its walk's duration gives up, and is gone.
PATIENCE = 4.0


class Walk(NamedTuple):
    corners: list[complex]
    speed_m_s: float
    ease: Callable[[Points], Floats]  # the share of that speed at each place
    stops: bool = True
    unsteadiness: float = 1.0  # scales how far the path and the pace stray


class Wait(NamedTuple):
    duration_s: float
    shuffles_per_s: float = 0.0  # of each member


Script = abc.Generator[Walk | Wait, None, None]


class Party:
    """`script` is resumed whenever a walk or a wait ends, and may then read `centre`."""

    def __init__(
        self, members: Indices, centre: complex, script: Callable[["Party"], Script], rng: Generator
    ) -> None:
        self.members, self.centre, self._rng = members, centre, rng
        count = len(members)
        self._abreast_m = (np.arange(count) - (count - 1) / 2) * rng.uniform(*ABREAST_M)
        self.circle_m = (count > 1) * CIRCLE_M * np.exp(2j * np.pi * np.arange(count) / count)
        self._reaches_m = [log_uniform(*SHUFFLE_M, rng) * bearing(rng) for _ in members]
        self._script = script(self)
        self.leg: Walk | Wait = Wait(0)
        self._left_s = 0.0

    def leave(self) -> None:
        """Give up any place in a queue."""
        self._script.close()

    def wanted_m_s(self, points: Points, velocities_m_s: Points, step_s: float) -> Points | None:
        """None once the party has left."""
        self.centre = complex(points.sum()) / len(points)
        self._left_s -= step_s
        if isinstance(self.leg, Walk):
            if self._left_s < 0:
                return None
            done = self._advanced()
        else:
            done = self._left_s < 0
        if done:
            if (leg := next(self._script, None)) is None:
                return None
            self._begin(leg, points, velocities_m_s)
        if isinstance(self.leg, Walk):
            return self._walking_m_s(points)
        self._shuffle(self.leg.shuffles_per_s, step_s)
        back_m_s: Points = (
            RETURN_PER_S * (self._spots + self._aside_m - points) - DAMPING * velocities_m_s
        )
        return back_m_s / np.maximum(np.abs(back_m_s) / SHUFFLE_M_S, 1)

    def _shuffle(self, shuffles_per_s: float, step_s: float) -> None:
        rng, rates_per_s = self._rng, shuffles_per_s + AGAIN_PER_S * (self._aside_m != 0)
        for one in np.flatnonzero(rng.random(len(rates_per_s)) < rates_per_s * step_s):
            kind = rng.random() if self._aside_m[one] else 1.0
            if kind < SETTLED_SHARE:
                self._spots[one] += self._aside_m[one]
            shift = complex(rng.normal(), FORWARD_SHARE * rng.normal())
            self._aside_m[one] = (kind > SETTLED_SHARE + BACK_SHARE) * shift * self._reaches_m[one]

    def _begin(self, leg: Walk | Wait, points: Points, velocities_m_s: Points) -> None:
        was_walking, self.leg = isinstance(self.leg, Walk), leg
        if isinstance(leg, Walk):
            self._plan(leg)
            sides_m = ((points - self.centre) * self._tangents[0].conj()).imag
            self._sides_m = 1j * self._abreast_m[sides_m.argsort().argsort()]
            return
        self._left_s, self._spots = leg.duration_s, points + 0.5 * velocities_m_s
        self._aside_m = np.zeros(len(points), np.complex128)
        if was_walking and len(points) > 1:
            order = np.angle(points - self.centre).argsort().argsort()
            self._spots = self._spots.mean() - self.circle_m[order]

    def _plan(self, walk: Walk) -> None:
        rng, corners = self._rng, np.array([self.centre, *walk.corners])
        at_m = np.append(0, np.abs(np.diff(corners)).cumsum())
        along_m = np.linspace(0, at_m[-1], round(at_m[-1] / SPACING_M) + 2)
        count, path = len(along_m), np.interp(along_m, at_m, corners)
        self._tangents = direction(np.gradient(path))

        def noise(size: tuple[float, float], over_m: tuple[float, float]) -> Floats:
            over = rng.uniform(*over_m) / SPACING_M
            return walk.unsteadiness * log_uniform(*size, rng) * smooth_noise(count, over, rng)

        # Corners and ends stay where they are, since walls are near them.
        from_corner_m = np.abs(along_m[:, None] - at_m).min(axis=1)
        stray_m = noise(STRAY_M, STRAY_OVER_M) * np.tanh(from_corner_m / 3)
        self._path, self._at = path + 1j * self._tangents * stray_m, 0
        ahead = self._tangents[np.minimum(np.arange(count) + LOOK_AHEAD, count - 1)]
        turns = np.abs(np.angle(ahead * self._tangents.conj())) / (np.pi / 2)
        speeds_m_s = walk.speed_m_s * (1 + noise(PACE_SHARE, PACE_OVER_M).real)
        speeds_m_s *= walk.ease(path) * (1 - TURN_SLOWING * turns)
        if walk.stops:
            braking_m_s = (2 * rng.uniform(*BRAKING_M_S2) * (at_m[-1] - along_m)) ** 0.5
            speeds_m_s = np.minimum(speeds_m_s, braking_m_s)
        self._speeds_m_s = np.maximum(speeds_m_s, LEAST_SPEED_M_S)
        self._left_s = PATIENCE * (2 + float((SPACING_M / self._speeds_m_s).sum()))

    def _advanced(self) -> bool:
        """Move on to the path's nearest point, and tell whether that is about its end."""
        near = self._path[self._at : self._at + 2 * LOOK_AHEAD]
        self._at += int(np.abs(near - self.centre).argmin())
        return self._at >= len(self._path) - 2

    def _walking_m_s(self, points: Points) -> Points:
        at, ahead = self._at, min(self._at + LOOK_AHEAD, len(self._path) - 1)
        onward = self._path[ahead] + self._sides_m * self._tangents[ahead] - points
        behind_m = ((self.centre - points) * self._tangents[at].conjugate()).real
        extra_m_s = MAX_CATCH_UP_M_S * np.tanh(behind_m * (CATCH_UP_PER_S / MAX_CATCH_UP_M_S))
        return onward * ((self._speeds_m_s[at] + extra_m_s) / (np.abs(onward) + 1e-9))
