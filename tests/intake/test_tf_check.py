"""Conflicting transforms and wrong clocks. Each scene goes through a bag and through the node."""

import cmath
import re

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.ros.serving.result import Status
from tests.intake.rig import (
    MOUNT_M,
    START_S,
    as_bag,
    driving,
    fixed_at,
    live,
    read,
    serve,
    shifted,
    static,
    tracker,
)

BASE = "'base_link' to 'odom'"
STANDS, MOUNT = fixed_at(), fixed_at(MOUNT_M + 0j)


def jittery(pose, metres, radians):
    normal = np.random.default_rng(0).normal
    return lambda time_s: shifted(complex(*normal(0, metres, 2)), normal(0, radians), pose)(time_s)


def jumping(time_s):
    return (2 + 1j, 0.5) if time_s > 2 else (0j, 0.0)


def in_bursts(rows, every_s):
    return [(np.ceil(at_s / every_s) * every_s, *rest) for at_s, *rest in rows]


def amcl(pose=STANDS, **more):
    return live("map", "odom", pose, **{"rate_hz": 10, "clock_s": 1.0, "span_s": (-1.2, 4)} | more)


def after(ticks, start_s, stop_s=np.inf):
    chosen = [tick for tick in ticks if start_s <= tick.at_s < stop_s]
    assert chosen
    return chosen


def assert_ok(ticks, within_m=0.15):
    assert {(tick.status, tick.reason) for tick in ticks} == {(Status.OK, "")}
    assert all(len(tick.forecast.ids) == 2 and tick.off_m < within_m for tick in ticks)


def assert_named(ticks, cause):
    for tick in ticks:
        assert tick.status != Status.OK and re.search(cause, tick.reason), (tick.at_s, tick.reason)


SOUND = {
    "a localiser dates its link ahead": (live() + amcl() + tracker(), "map"),
    "and its frames have other names": (
        live("wheels") + live("site", "wheels", STANDS, clock_s=0.5, span_s=(-1, 4)) + tracker(),
        "site",
    ),
    "and the tracks are in the map": (live() + amcl() + tracker(frame="map"), "odom"),
    "a mount is live, and dated ahead": (
        live() + live("base_link", "laser", MOUNT, 10, (-1, 4), 0.5) + tracker(on=None),
        "odom",
    ),
    "a mount is repeated slowly on /tf": (
        live() + live("base_link", "laser", MOUNT, 0.5) + tracker(),
        "odom",
    ),
    "a robot that stands is relocalised": (
        static("odom", "base_link") + amcl(jumping) + tracker(STANDS),
        "odom",
    ),
    "its localiser jitters": (
        static("odom", "base_link") + amcl(jittery(STANDS, 0.05, 0.02)) + tracker(STANDS),
        "odom",
    ),
    "TF comes in bursts": (in_bursts(live(), 0.25) + tracker(), "odom"),
    "a lidar's odometry is late": (live(rate_hz=10, late_s=0.2) + tracker(), "odom"),
    "quick odometry comes over a slow link": (live(rate_hz=50, late_s=0.2) + tracker(), "odom"),
    "the tracker is slow": (live() + tracker(late_s=0.3), "odom"),
    "two nodes agree": (live() + live(rate_hz=7) + tracker(), "odom"),
    "links that place nobody are in a mess": (
        live()
        + live("base_link", "arm", rate_hz=5, clock_s=9)
        + live("base_link", "arm", STANDS, rate_hz=5)
        + static("odom", "arm")
        + tracker(),
        "odom",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_transforms_raise_no_alarm(name, tmp_path, caplog):
    rows, frame = SOUND[name]
    recording, off_m, said = read(tmp_path, rows, caplog, frame=None if frame == "odom" else frame)
    assert (recording.frame, len(recording), said) == (frame, 80, "") and off_m < 0.01
    ticks, found = serve(rows, fixed_frame=frame)
    assert_ok(after(ticks, 0.6, 4), 0.5)
    assert found.level == 0


def test_jittery_odometry_is_no_second_publisher():
    ticks, _ = serve(live(pose=jittery(driving, 0.03, 0.012), rate_hz=50) + tracker())
    assert_ok(after(ticks, 0.6, 4), 0.5)


def test_a_localisers_turns_about_a_robot_far_from_its_origin_are_no_second_publisher():
    far, normal = 80 + 0j, np.random.default_rng(0).normal

    def wavering(_):
        yaw_rad = normal(0, 0.01)
        return -far * cmath.exp(1j * yaw_rad), yaw_rad

    rows = live(pose=fixed_at(far)) + amcl(wavering) + tracker(STANDS)
    assert_ok(after(serve(rows, fixed_frame="map")[0], 0.6, 4), 0.5)


def test_one_relocalisation_or_one_glitch_is_no_conflict(tmp_path, caplog):
    rows = live() + live(pose=shifted(3), span_s=(1.03, 1.04)) + amcl(jumping) + tracker()
    recording, _, said = read(tmp_path, rows, caplog, frame="map")
    assert (len(recording), said) == (80, "")
    assert not any("transform" in tick.reason for tick in serve(rows, fixed_frame="map")[0])


@pytest.mark.parametrize("recorder_s", [-3600, -0.5, 0.3, 1.7e9])
def test_the_recorders_own_clock_does_not_matter(recorder_s, tmp_path, caplog):
    recording, off_m, said = read(tmp_path, live() + tracker(), caplog, recorder_s)
    assert (len(recording), said) == (80, "") and off_m < 0.01


@pytest.mark.parametrize(
    "rows", [live() + tracker(late_s=0.3), live(rate_hz=10, late_s=0.25) + tracker()]
)
def test_a_recorder_that_is_behind_by_a_delay_loses_nobody(rows, tmp_path, caplog):
    recording, off_m, _ = read(tmp_path, rows, caplog, recorder_s=-0.25)
    assert len(recording) == 80 and off_m < 0.01


def test_trusted_stamps_may_come_however_late(tmp_path, caplog, cli):
    bag = as_bag(tmp_path / "slow", rows := live(span_s=(-0.1, 6)) + tracker(late_s=1.5))
    status, said = cli("data", "summary", bag)
    assert status == 1 and "--trust-stamps" in said
    status, said = cli("data", "summary", bag, "--trust-stamps")
    assert status == 0 and "warning" not in said
    recording, off_m, _ = read(tmp_path, rows, caplog, trust_stamps=True)
    assert len(recording) == 80 and off_m < 0.01
    rows = live(late_s=0.28) + tracker()
    assert_named(after(serve(rows)[0], 2, 4), "set trust_stamps")
    assert_ok(after(serve(rows, trust_stamps=True)[0], 2, 4))


def test_a_growing_queue_is_no_wrong_clock_but_a_step_back_is(tmp_path, caplog):
    odometry, tracks = live(rate_hz=10, span_s=(-0.1, 12)), tracker(span_s=(0, 6))
    queued = [(max(at_s, 2 * at_s - 1), *rest) for at_s, *rest in tracks]
    recording, off_m, _ = read(tmp_path / "queued", odometry + queued, caplog)
    assert len(recording) == 120 and off_m < 0.01
    stepped = live(span_s=(-0.1, 4)) + live(span_s=(4, 6), clock_s=-2)
    recording, off_m, said = read(tmp_path / "stepped", stepped + tracks, caplog)
    assert off_m < 0.01 and "wrong transform" in said


def test_a_stall_of_tf_costs_a_bag_nothing(tmp_path, caplog):
    rows = [(max(at_s, 3) if at_s > 1 else at_s, *rest) for at_s, *rest in live()] + tracker()
    recording, off_m, said = read(tmp_path, rows, caplog)
    assert (len(recording), said) == (80, "") and off_m < 0.01


@pytest.mark.parametrize(
    "rows",
    [
        static("odom", "base_link") + live(),
        static("odom", "base_link", at_s=2.047) + live(),
        static("world", "base_link", 3j) + live(),
        static("odom", "base_link") + live(topic="/odom"),
    ],
    ids=["first", "later", "with another parent", "beside an odometry topic"],
)
def test_a_live_link_wins_over_a_static_one_with_a_warning(rows, tmp_path, caplog):
    warning = f"{BASE} is also on /tf_static"
    recording, off_m, said = read(tmp_path, rows + tracker(), caplog)
    assert len(recording) == 80 and off_m < 0.01 and warning in said
    ticks, found = serve(rows + tracker())
    assert_ok(after(ticks, 0.3, 4))
    assert found.level == 1 and warning in found.message


@pytest.mark.parametrize("leftover_s", [-0.3, -0.15, 2.047])
def test_a_static_link_never_cuts_off_a_live_footprint(leftover_s, tmp_path, caplog):
    rows = live(child="footprint") + static("footprint", "base_link") + amcl() + tracker()
    rows += static("odom", "base_link", at_s=leftover_s)
    _, off_m, said = read(tmp_path, rows, caplog)
    assert off_m < 0.01 and "also on /tf_static, to 'odom'" in said
    ticks, found = serve(rows)
    assert_ok(after(ticks, 0.3, 4))
    assert "also on /tf_static, to 'odom'" in found.message


def test_the_later_of_two_static_links_wins_with_a_warning(tmp_path, caplog):
    rows = static("base_link", "laser", 1j, at_s=-0.3) + live() + tracker()
    _, off_m, said = read(tmp_path, rows, caplog)
    assert off_m < 0.01 and "'laser' to 'base_link' is also on /tf_static" in said


def test_a_static_link_follows_a_live_one_that_has_ended():
    rows = amcl(fixed_at(5j), span_s=(-4, -3)) + static("map", "odom", at_s=0.5)
    ticks, found = serve(live() + rows + tracker(), fixed_frame="map")
    assert_ok(after(ticks, 2, 4))
    assert found.level == 0


@pytest.mark.parametrize(
    ("rows", "rider", "steady"),
    [
        (live("map", "odom") + static("odom", "base_link"), "odom", "map"),
        (live("slam", "r1/odom") + static("r1/odom", "base_link"), "r1/odom", "slam"),
        (live("map", "odom") + live(pose=STANDS), "odom", "map"),
        (live("world") + static("base_link", "odom"), "odom", "world"),
    ],
)
def test_a_fixed_frame_that_rides_on_the_robot(rows, rider, steady, tmp_path, caplog):
    recording, off_m, said = read(tmp_path, rows + tracker(), caplog)
    assert (recording.frame, len(recording)) == (steady, 80) and off_m < 0.01
    assert "moves with the robot" in said
    ticks, _ = serve(rows + tracker(), fixed_frame=rider)
    assert_named(after(ticks, 1.6), f"Set fixed_frame to '{steady}'")
    assert_ok(after(serve(rows + tracker(), fixed_frame=steady)[0], 0.3, 4))


def test_a_lidars_odometry_above_odom_is_not_taken_for_relocalisations():
    def spinning(time_s):
        return 0j, 1.5 * time_s

    rows = live("map", "odom", spinning, 5, (-0.3, 4)) + static("odom", "base_link")
    assert serve(rows + tracker(spinning), fixed_frame="map")[1].values["site_frame"] == "map"


def test_a_frame_on_the_robot_is_refused_if_it_is_asked_for(tmp_path, caplog):
    with pytest.raises(InputError, match=r"'laser' is no fixed frame.*--frame to 'odom'"):
        read(tmp_path, live() + tracker(), caplog, frame="laser")


TWICE = f"{BASE} jumps back and forth"
WRONG = {
    "1 m apart": (live() + live(pose=shifted(1), span_s=(-0.08, 4)), f"{TWICE} by .* m"),
    "3 m apart, at one stamp": (live() + live(pose=shifted(3j)), TWICE),
    "0.3 m apart, and slow": (live() + live(pose=shifted(0.3j), rate_hz=3), TWICE),
    "only in yaw": (live() + live(pose=shifted(0, 0.15), rate_hz=9), f"{TWICE} by .* degrees"),
    "one comes late": (live() + live(pose=shifted(1), rate_hz=9, late_s=0.3), TWICE),
    "one has another clock": (live() + live(rate_hz=9, clock_s=-60), f"{BASE} .* two clocks"),
    "on an odometry topic": (live(topic="/odom") + live(pose=shifted(1), topic="/odom"), TWICE),
    "two parents": (live() + live("map", rate_hz=9), "two parents.*'map'.*'odom'"),
    "the base is 0.5 s ahead": (live(clock_s=0.5), rf"{BASE} is stamped 0\.4\d+ s ahead.*clock"),
    "the base is 8 s ahead": (live(clock_s=8, span_s=(-9, 4.2)), f"{BASE} .* ahead.*clock"),
    "the base is hours ahead": (live(clock_s=7200, topic="/odom"), f"{BASE} .* ahead.*clock"),
    "the base is 2 s behind": (live(clock_s=-2), f"{BASE} .* behind.*clock"),
    "the base is hours behind": (live(clock_s=-7200), f"{BASE} .* behind.*clock"),
}
WRONG = {name: (rows + tracker(), cause) for name, (rows, cause) in WRONG.items()} | {
    "two give the sensor's mount": (
        live()
        + live("base_link", "laser", MOUNT)
        + live("base_link", "laser", fixed_at(MOUNT_M, 3.14), 9)
        + tracker(on=None),
        "'laser' to 'base_link' jumps",
    ),
    "the tracker is 0.5 s ahead": (live() + tracker(clock_s=0.5), "tracker's .* ahead.*clock"),
    "the tracker is 3 s ahead": (live() + tracker(clock_s=3), "tracker's .* ahead.*clock"),
    "the tracker is 3 s behind": (live() + tracker(clock_s=-3), "tracker's .* behind.*clock"),
}


@pytest.mark.parametrize("name", WRONG)
def test_transforms_that_misplace_people_are_named_and_not_used(name, tmp_path, caplog):
    rows, cause = WRONG[name]
    with pytest.raises(InputError, match=cause):
        read(tmp_path, rows, caplog)
    ticks, _ = serve(rows)
    assert_named(after(ticks, 1.3), cause)
    assert {tick.status for tick in after(ticks, 2.3)} == {Status.NO_INPUT}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            live(clock_s=0.2, span_s=(-0.3, 4)) + tracker(),
            rf"{BASE} is stamped 0\.1.* ahead.*clock",
        ),
        (live(span_s=(0, 4.5)) + tracker(clock_s=0.2), r"tracker's .* ahead.*clock"),
        (live(clock_s=-0.3, span_s=(-0.1, 4.5)) + tracker(), rf"{BASE} is stamped 0\.3.*clock"),
        (live(span_s=(-1, 4.2)) + tracker(clock_s=-0.7), r"tracker's stamps are 0\.7.*clock"),
        (live(clock_s=8) + tracker(frame="odom"), f"{BASE} .* ahead.*clock"),
        (live() + live(pose=shifted(1)) + tracker(frame="odom"), TWICE),
    ],
    ids=[
        "the base is a little ahead",
        "the tracker is",
        "the base may be late",
        "the tracker may be",
        "only the robot's clock",
        "only its link",
    ],
)
def test_people_who_may_be_placed_rightly_are_kept_and_the_cause_is_named(
    rows, cause, tmp_path, caplog
):
    recording, _, said = read(tmp_path, rows, caplog)
    assert len(recording) == 80 and re.search(cause, said)
    ticks = after(serve(rows)[0], 1.3, 4)
    assert_named(ticks, cause)
    assert all(tick.status == Status.DEGRADED and len(tick.forecast.ids) == 2 for tick in ticks)


def test_two_localisers_cost_the_site_and_not_the_people():
    rows = live() + amcl() + amcl(fixed_at(1j), clock_s=0.23) + tracker()
    ticks, found = serve(rows)
    assert_ok(after(ticks, 0.3, 4))
    assert "'odom' to 'map' jumps" in found.message and "not placed" in found.values["site_frame"]
    assert_named(after(serve(rows, fixed_frame="map")[0], 0.5), "'odom' to 'map' jumps")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (live(span_s=(2, 3.5)) + live(pose=shifted(1), span_s=(2.02, 3.5)), TWICE),
        (live(span_s=(2, 3.5), clock_s=5), "ahead.*clock"),
    ],
)
def test_a_fault_that_ends_costs_only_its_own_time(fault, cause, tmp_path, caplog):
    rows = live(span_s=(-0.1, 2)) + fault + live(span_s=(3.5, 9.2)) + tracker(span_s=(0, 9))
    recording, off_m, said = read(tmp_path, rows, caplog)
    kept_s = recording.stamps_s - START_S
    assert off_m < 0.01 and re.search(cause, said)
    assert (kept_s < 1.35).sum() == 28 and (kept_s > 4.95).sum() == 80
    ticks, _ = serve(rows)
    assert_named(after(ticks, 2.4, 3.5), cause)
    assert_ok(after(ticks, 0.3, 2) + after(ticks, 6, 9))


@pytest.mark.parametrize("verb", ["predict", "eval", "learn", "calibrate", "drive", "demo"])
def test_no_command_takes_a_bag_with_two_publishers(verb, tmp_path, cli):
    rows = live(span_s=(0, 1)) + live(pose=shifted(3), span_s=(0, 1)) + tracker(span_s=(0, 1))
    bag = as_bag(tmp_path / "run", rows)
    status, said = cli(verb, bag, "--frame", "odom", "--out", tmp_path / "out")
    assert status == 1 and TWICE in said
