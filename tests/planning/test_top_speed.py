import numpy as np

from edge_pred.core.transforms import Pose
from edge_pred.planning.top_speed import TopSpeed


def test_it_follows_the_robots_driving_and_not_its_stops_or_jumps():
    top, clock_s, place_m = TopSpeed(1.0), 100.0, 0.0

    def after(speed_m_s, seconds, jump_m=0.0, clock_jump_s=0.0):
        nonlocal clock_s, place_m
        clock_s, place_m = clock_s + clock_jump_s, place_m + jump_m
        for _ in np.arange(0, seconds, 0.1):
            clock_s, place_m = clock_s + 0.1, place_m + 0.1 * speed_m_s
            top.add(clock_s, Pose(0.6 * place_m, -0.8 * place_m, 0))
        return top.m_s

    assert after(0, 5) == 1.0
    assert after(0.5, 3) == after(0, 300) == after(0.3, 5) == 0.5
    assert after(0.5, 3, jump_m=1) == after(0.5, 3, jump_m=50) == 0.5
    assert after(0.3, 80, clock_jump_s=-200) == 0.3
    assert after(1.4, 2) == 1.4
