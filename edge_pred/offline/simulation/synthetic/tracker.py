"""What a detector and a tracker on the robot make of the people round it."""

from typing import NamedTuple

import numpy as np

from edge_pred.core.types import Floats, Indices, Mask, Points
from edge_pred.offline.discovery.walks import direction
from edge_pred.offline.simulation.synthetic.draws import (
    Generator,
    drifted,
    happens,
    log_uniform,
    normal_points,
)
from edge_pred.offline.simulation.synthetic.scene import Frame
from edge_pred.offline.simulation.walls import Walls

SHADOW_M, MERGE_M = 0.25, 0.9
STRIDE_M = 1.4
# A glitch puts the detection on a bag, a chair or the part of a body that shows. It is likelier
# behind someone, and a few people flicker between two places all the time.
GLITCH_M, GLITCH_S, SHADOWED_GLITCHES, FLICKER_SHARE, FLICKERS_PER_S = 0.13, 0.2, 8.0, 0.03, 3.0
NOISE_DOUBLES_AT_M, SLOW_NOISE_S, CONTRAST_S = 20.0, 6.0, 1.5
OUTLIER_SHARE, OUTLIER_SCALE = 0.03, 3.5
UNFILTERED_SHARE, MAX_GHOSTS = 0.3, 5
# Motion capture, ceiling cameras and a simulator's own positions have this much of the noise.
PRECISE_NOISE_SHARE = 0.02, 0.5


class Quality(NamedTuple):
    """One tracker, from motion capture to a poor camera. Deviations are for each axis."""

    range_m: float
    jitter_m: float  # new in each frame
    wobble_m: float  # lasts for `wobble_s`
    wobble_s: float
    wander_m: float  # lasts for seconds, as a body leans
    depth_ratio: float  # of the noise along the line of sight to that across it
    sway_m: float  # of the gait
    near_side_m: float  # a sensor sees the side that faces it
    merging: float  # the share of the way to a close neighbour that a detection moves
    threshold: float  # of contrast, under which nobody is detected; in deviations
    filter_s: float  # 0 reports the detections as they are
    coast_s: float  # how long a lost track is still reported
    keep_s: float  # and how long it keeps its id
    swaps_per_s: float  # between close neighbours
    glitches_per_s: float
    standing_share: float  # of a walker's noise

    @classmethod
    def drawn(cls, rng: Generator, precise_share: float = 0.0) -> "Quality":
        noise = log_uniform(*PRECISE_NOISE_SHARE, rng) if happens(precise_share, rng) else 1.0
        return cls(
            range_m=rng.uniform(10, 30),
            jitter_m=noise * log_uniform(0.008, 0.06, rng),
            wobble_m=noise * log_uniform(0.008, 0.05, rng),
            wobble_s=log_uniform(0.2, 1.2, rng),
            wander_m=noise * log_uniform(0.01, 0.06, rng),
            depth_ratio=log_uniform(1, 2, rng),
            sway_m=noise * rng.uniform(0, 0.035),
            near_side_m=rng.uniform(0, 0.12),
            merging=rng.uniform(0, 0.2),
            threshold=rng.uniform(-3.5, -1.8),
            filter_s=log_uniform(0.04, 0.3, rng) * (rng.random() > UNFILTERED_SHARE),
            coast_s=rng.choice([0, 0, 0.1, 0.2, 0.5]),
            keep_s=log_uniform(0.15, 1.5, rng),
            swaps_per_s=log_uniform(0.002, 0.06, rng),
            glitches_per_s=noise * log_uniform(0.02, 0.3, rng),
            standing_share=rng.uniform(0.2, 0.7),
        )


# What is kept for each thing that can be detected.
STATE = np.dtype(
    [(name, np.complex128) for name in ("wobble", "wander", "contrast", "point", "velocity_m_s")]
    + [("glitch_m", np.complex128), ("in_glitch", bool), ("flickers", bool)]
    + [("noisiness", float), ("phase_rad", float), ("lost_s", float), ("id", np.int64)]
)


def _shadowed(rays: Points, is_ghost: Mask) -> Mask:
    others = rays * direction(rays).conj()[:, None]
    in_front = (others.real > 0) & (others.real < np.abs(rays)[:, None] - SHADOW_M)
    return np.any(in_front & (np.abs(others.imag) < SHADOW_M) & ~is_ghost, axis=1)


class SimulatedTracker:
    """`clutter` is where things stand that now and then pass for people."""

    def __init__(self, quality: Quality, walls: Walls, clutter: Points, rng: Generator) -> None:
        self._quality, self._walls, self._clutter, self._rng = quality, walls, clutter, rng
        self._states, self._ids = np.empty(0, STATE), 0

    def step(self, frame: Frame, step_s: float) -> tuple[Indices, Points]:
        ghosts = len(self._clutter)
        rows = np.append(np.arange(ghosts), ghosts + frame.people)
        points = np.append(self._clutter, frame.points)
        velocities_m_s = np.append(np.zeros(ghosts, np.complex128), frame.velocities_m_s)
        if not len(rows):
            return rows, points
        self._make_room(rows.max() + 1)
        states = self._states[rows]
        apart_m = np.abs(points[:, None] - points) + np.diag(np.full(len(rows), np.inf))
        nearest, is_close = apart_m.argmin(axis=1), apart_m.min(axis=1) < MERGE_M
        points += (
            is_close
            * self._quality.merging
            * self._rng.random(len(rows))
            * (points[nearest] - points)
        )
        shadowed = _shadowed(points - frame.robot, rows < ghosts)
        detected = self._detected(states, points, frame.robot, rows < ghosts, shadowed, step_s)
        detections = points + self._errors_m(states, points - frame.robot, velocities_m_s, step_s)
        detections += self._glitches_m(states, shadowed, step_s)
        swapped = is_close & (self._rng.random(len(rows)) < self._quality.swaps_per_s * step_s)
        for one in np.flatnonzero(swapped):
            pair = np.array([one, nearest[one]])
            for name in ("point", "velocity_m_s", "lost_s", "id"):
                states[name][pair] = states[name][pair[::-1]]
        reported = self._update(states, detections, detected, step_s)
        self._states[rows] = states
        return states["id"][reported], states["point"][reported]

    def _make_room(self, count: int) -> None:
        if (more := count - len(self._states)) > 0:
            new = np.zeros(more, STATE)
            for name in ("wobble", "wander", "contrast"):
                new[name] = normal_points(more, self._rng)
            new["noisiness"], new["lost_s"] = self._rng.lognormal(0, 0.35, more), np.inf
            new["flickers"] = self._rng.random(more) < FLICKER_SHARE
            new["glitch_m"] = GLITCH_M * normal_points(more, self._rng)
            self._states = np.append(self._states, new)

    def _detected(
        self,
        states: np.ndarray,
        points: Points,
        robot: complex,
        is_ghost: Mask,
        shadowed: Mask,
        step_s: float,
    ) -> Mask:
        """Contrast comes and goes, and falls with distance and behind other people."""
        quality, rays = self._quality, points - robot
        states["contrast"] = drifted(states["contrast"], CONTRAST_S, step_s, self._rng)
        contrast = 0.8 * states["contrast"].real + 0.6 * self._rng.normal(size=len(points))
        contrast -= 3.0 * (np.abs(rays) / quality.range_m) ** 3 + 1.2 * shadowed
        needed = np.where(is_ghost, 0.3, quality.threshold)
        return (contrast > needed) & ~self._walls.crossed(np.full(len(points), robot), points)

    def _glitches_m(self, states: np.ndarray, shadowed: Mask, step_s: float) -> Points:
        rng, count = self._rng, len(states)
        starts_per_s = self._quality.glitches_per_s * np.where(shadowed, SHADOWED_GLITCHES, 1)
        starts_per_s += FLICKERS_PER_S * states["flickers"]
        changes_per_s = np.where(states["in_glitch"], 1 / GLITCH_S, starts_per_s)
        states["in_glitch"] ^= rng.exponential(size=count) < changes_per_s * step_s
        renewed = ~(states["in_glitch"] | states["flickers"])
        states["glitch_m"][renewed] = GLITCH_M * normal_points(int(renewed.sum()), rng)
        glitches_m: Points = states["in_glitch"] * states["glitch_m"]
        return glitches_m

    def _errors_m(
        self, states: np.ndarray, rays: Points, velocities_m_s: Points, step_s: float
    ) -> Points:
        quality, rng, count = self._quality, self._rng, len(rays)
        states["wobble"] = drifted(states["wobble"], quality.wobble_s, step_s, rng)
        states["wander"] = drifted(states["wander"], SLOW_NOISE_S, step_s, rng)
        tails: Floats = np.where(rng.random(count) < OUTLIER_SHARE, OUTLIER_SCALE, 1)
        noise_m = quality.jitter_m * tails * normal_points(count, rng)
        noise_m += quality.wobble_m * states["wobble"] + quality.wander_m * states["wander"]
        noise_m.real *= quality.depth_ratio**0.5
        noise_m.imag /= quality.depth_ratio**0.5
        # Swinging limbs make a walker's centre less sure.
        speeds_m_s = np.abs(velocities_m_s)
        stride = np.minimum(speeds_m_s, 1)
        noise_m *= states["noisiness"] * (1 + np.abs(rays) / NOISE_DOUBLES_AT_M)
        noise_m *= quality.standing_share + (1 - quality.standing_share) * stride
        states["phase_rad"] += 2 * np.pi * step_s * (1.3 * speeds_m_s) ** 0.5 / STRIDE_M
        gait = 1j * np.sin(states["phase_rad"]) + 0.5 * np.sin(2 * states["phase_rad"])
        sway_m = quality.sway_m * stride * gait * direction(velocities_m_s)
        return (noise_m - quality.near_side_m) * direction(rays) + sway_m

    def _update(
        self, states: np.ndarray, detections: Points, detected: Mask, step_s: float
    ) -> Mask:
        """An alpha-beta filter whose new tracks start at rest. Tells who is reported."""
        quality = self._quality
        born = detected & (states["lost_s"] > quality.keep_s)
        states["id"][born] = self._ids + np.arange(born.sum())
        self._ids += int(born.sum())
        states["point"][born], states["velocity_m_s"][born] = detections[born], 0
        states["point"] += states["velocity_m_s"] * step_s
        surprise_m = detected * (detections - states["point"])
        alpha = 1 - np.exp(-step_s / quality.filter_s) if quality.filter_s else 1.0
        states["point"] += alpha * surprise_m
        states["velocity_m_s"] += min(alpha**2 / (2 - alpha) / step_s, 2.0) * surprise_m
        states["lost_s"] = np.where(detected, 0, states["lost_s"] + step_s)
        return states["lost_s"] <= min(quality.coast_s, quality.keep_s)
