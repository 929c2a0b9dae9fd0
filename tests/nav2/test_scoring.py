"""The critic's scoring headers, compiled by themselves and held to `risk` and `unseen_risk`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edge_pred import Predictor, View
from edge_pred.core.transforms import as_points, as_xy
from tests import beds
from tests.approaches import ROBOT_M, drawn_approach

INCLUDE = Path(__file__).parents[2] / "ros2_ws/src/edge_pred_nav2/include"
ARRAYS = ["times_s", "age_s", "positions", "velocities", "paths", "probabilities", "spreads_m"]
ARRAYS += ["courses"]
STEP_S, HALF_LIFE_S = 0.2, 1.0


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not (compiler := shutil.which("c++")):
        pytest.skip("there is no C++ compiler")
    path = tmp_path_factory.mktemp("scoring") / "scoring"
    # MPPI's own -ffast-math, under which a plain check for NaN passes everything.
    flags = ["-std=c++17", "-O1", "-ffast-math", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}"]
    subprocess.run(
        [compiler, *flags, Path(__file__).with_name("scoring.cpp"), "-o", path], check=True
    )
    return path


def forecast_of(places, velocities, model="spu-bert"):
    predictor, places, velocities = Predictor.load(model), np.array(places), np.array(velocities)
    for time_s in np.arange(-20, 1) / 10:
        predictor.observe(100 + time_s, range(len(places)), as_xy(places + velocities * time_s))
    return predictor.predict(100.0)


def arrays_of(forecast):
    arrays = {name: np.array(getattr(forecast, name), float) for name in ARRAYS}
    arrays |= {"course_owners": forecast.course_owners, "things": np.nonzero(~forecast.is_person)}
    arrays |= zip(("body_owners", "body_sizes_m", "body_headings"), forecast.bodies, strict=True)
    return {"counts": forecast.paths.shape[:2]} | arrays


def answers(
    program, arrays, plans, contact_m=0.6, age_s=0.0, pose=(0, 0, 0), step_s=STEP_S, person_m=0.3
):
    """The (plans, steps) risks and costs of complex plans, and who may be hidden; or ValueError."""
    rows = [*arrays.values(), pose, (contact_m, HALF_LIFE_S, age_s, step_s, person_m)]
    *risks, costs, hidden = output(program, "crowd", rows, plans)
    return np.transpose(risks), costs, hidden


def output(program, part, rows, plans):
    rows = rows + [axis for step in plans.T for axis in (step.real, step.imag)]
    text = "".join(" ".join(map(str, np.ravel(row))) + "\n" for row in rows)
    ran = subprocess.run([program, part], input=text, capture_output=True, text=True)
    if ran.returncode == 1:
        raise ValueError(ran.stderr)
    assert ran.returncode == 0
    return [np.array(line.split(), float) for line in ran.stdout.splitlines()]


def scored(*arguments, **named):
    return answers(*arguments, **named)[:2]


@pytest.mark.parametrize("seed", range(6))
def test_its_risk_is_the_forecasts_whatever_the_age_and_frame(program, seed):
    rng, centre = np.random.default_rng(seed), 40 - 25j
    places, velocities = as_points(rng.normal(0, 1, (2, 12, 2))) * [[2.5], [0.7]]
    forecast = forecast_of(centre + places, velocities, ("spu-bert", "constant-velocity")[seed % 2])
    age_s, radius_m = rng.uniform(0, 0.5), rng.uniform(0.05, 0.8)
    times_s = STEP_S * np.arange(1, 18)
    # Both close together, as MPPI's are, and far apart.
    moves = 0.5 + as_points(rng.normal(0, (0.1, 1.0)[seed // 3], (300, 1, 2)))
    plans = centre - 1 + moves * times_s
    x, y, yaw = rng.uniform(-3, 3, 3)
    placed = complex(x, y) + plans * np.exp(1j * yaw)

    risks, costs = scored(program, arrays_of(forecast), placed, radius_m + 0.3, age_s, (x, y, yaw))

    expected = forecast.risk(as_xy(plans), age_s + times_s, radius_m)
    assert expected.max() > 0.1
    assert risks == pytest.approx(expected, abs=1e-3)
    assert costs == pytest.approx(expected @ (STEP_S * 0.5 ** (times_s / HALF_LIFE_S)), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_its_floor_is_the_forecasts_also_between_the_steps_of_fast_plans(program, seed):
    rng, step_s = np.random.default_rng(seed), (0.2, 0.25, 0.6)[seed % 3]
    times_s = np.arange(step_s, 3.9, step_s)
    velocities = as_points(rng.normal(0, 3, (40, 1, 2))) * (np.arange(40) > 0)[:, None]
    plans = ROBOT_M + velocities * (times_s - rng.uniform(0, 2, (40, 1)))
    for _, forecast in [*drawn_approach(seed)[1]][::4]:
        risks, _ = scored(program, arrays_of(forecast), plans, age_s=0.05, step_s=step_s)
        assert risks == pytest.approx(forecast.risk(as_xy(plans), 0.05 + times_s), abs=1e-3)
        assert risks[0].max() >= 0.1


@pytest.fixture(scope="module")
def model():
    return Predictor.load()


@pytest.mark.parametrize("seed", range(12))
def test_its_risk_is_the_forecasts_for_bodies_among_people(program, model, seed):
    rng, step_s = np.random.default_rng(seed), (0.2, 0.6)[seed % 2]
    size_m = (beds.BED_M, (0.8, 0.3), (0.5, 1.4))[seed % 3]
    motion = {"heading_rad": rng.uniform(-4, 4), "turn_rad_s": (0, 0.4)[seed // 6]}
    motion |= {"velocity": complex(*rng.normal(0, 1, 2)) * (seed % 5 > 0)}
    forecast = beds.forecast_of(model, size_m, seed % 4 > 0, [1.5, -1j], **motion)
    (robot_m, person_m), pose = rng.uniform(0.05, 0.6, 2), rng.uniform(-3, 3, 3)
    times_s, (starts, moves) = (
        np.arange(step_s, 3.7, step_s),
        as_points(rng.normal(0, 1.5, (2, 300, 1, 2))),
    )
    plans = beds.AT_M + starts + moves * times_s * (0.1, 1)[seed % 4 // 2]
    placed = complex(*pose[:2]) + plans * np.exp(1j * pose[2])

    risks, _ = scored(
        program, arrays_of(forecast), placed, robot_m + person_m, 0.13, pose, step_s, person_m
    )

    expected = forecast.risk(as_xy(plans), 0.13 + times_s, robot_m, person_radius_m=person_m)
    assert forecast.bodies.owners.tolist() == [2]
    assert risks == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("size_m", "is_hidden"), [((0.8, 0.7), 1), ((1.1, 0.7), 0), (None, 1)])
def test_only_people_may_be_hidden_from_the_costmap(program, model, size_m, is_hidden):
    forecast = beds.forecast_of(model, size_m, others=[3], velocity=1j)
    assert answers(program, arrays_of(forecast), np.ones((1, 3), complex))[2].tolist() == [
        1,
        is_hidden,
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"things": [1]}, "things must name"),
        ({"body_owners": [1]}, "body_owners must name"),
        ({"body_sizes_m": [2, -1]}, "body_sizes_m"),
        ({"body_sizes_m": [2, np.nan]}, "body_sizes_m"),
        ({"body_headings": np.ones(21 * 2)}, "body_headings has 42"),
        ({"body_headings": -np.ones(2 * 21 * 2)}, "swing"),
    ],
)
def test_a_malformed_body_is_refused(program, baseline, change, cause):
    with pytest.raises(ValueError, match=cause):
        scored(program, arrays_of(beds.forecast_of(baseline)) | change, np.ones((1, 3), complex))


def crossing_costs(program, contact_m):
    """At 0.8 m/s, with a walker who crosses 2.4 m ahead: with the robot, or gone by then."""
    plan = 0.8 * STEP_S * np.arange(1, 15)[None] + 0j
    forecasts = [forecast_of([2.4 - 1.2j * arrives_s], [1.2j]) for arrives_s in (3.0, 0.5)]
    return [scored(program, arrays_of(one), plan, contact_m)[1][0] for one in forecasts]


@pytest.mark.parametrize("contact_m", [0.6, 0.9])
def test_a_collision_costs_five_times_a_safe_pass(program, contact_m):
    collision, safe_pass = crossing_costs(program, contact_m)
    assert collision > 0.01 and collision >= 5 * safe_pass


@pytest.fixture(scope="module")
def pair():
    return forecast_of([1, 50], [0, 0], "constant-velocity")


def test_nothing_is_read_past_the_horizon(program, pair):
    risks, _ = scored(program, arrays_of(pair), np.ones((1, 25), complex), age_s=0.1)
    assert risks[0, :19].all() and not risks[0, 19:].any()


@pytest.mark.parametrize(
    ("ages_s", "counts"), [((0.6, 0), False), ((0.4, 0), True), ((1, 1), True)]
)
def test_someone_missed_for_long_is_left_out_unless_the_tracker_is_slow(
    program, pair, ages_s, counts
):
    _, costs = scored(program, arrays_of(pair) | {"age_s": ages_s}, np.ones((1, 3), complex))
    assert (costs[0] > 0) == counts


@pytest.mark.parametrize("name", ARRAYS)
def test_a_malformed_array_is_refused_by_name(program, pair, name):
    sound = arrays_of(pair)[name].ravel()
    spoilt = [np.append(sound[:-1], value) for value in (np.nan, np.inf, -1e30)]
    for values in [*spoilt, *([] if name == "times_s" else [sound[:-1], []])]:
        with pytest.raises(ValueError, match=name.replace("age_", "ages_")):
            scored(program, arrays_of(pair) | {name: values}, np.ones((1, 3), complex))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"counts": (2, 2**32 - 1)}, "modes"),
        ({"counts": (2, 0)}, "modes"),
        ({"counts": (1001, 1)}, "people"),
        ({"times_s": []}, "steps"),
        ({"times_s": np.ones(20)}, "does not rise"),
        ({"probabilities": (0.0, 1.0)}, "sum to 1"),
        ({"course_owners": (0, 2)}, "must name people"),
        ({"course_owners": [0] * 17, "courses": np.ones((17, 6))}, "at most 16"),
        ({"courses": np.zeros((2, 6))}, "spread"),
    ],
)
def test_impossible_counts_times_and_probabilities_are_refused(program, pair, change, cause):
    with pytest.raises(ValueError, match=cause):
        scored(program, arrays_of(pair) | change, np.ones((1, 3), complex))


GRID = {"step_s": 1, "cell_m": 0.5, "x_m": 0, "y_m": 0, "yaw_rad": 0, "columns": 3, "rows": 2}


def unseen_scored(program, about, risk, plans, pose=(0, 0, 0), robot=0j, speed_m_s=1.0):
    """The plans' risks and costs of speed, and the risk ahead with the first plan as the path."""
    settings = STEP_S, robot.real, robot.imag, speed_m_s
    *risks, costs, ahead = output(program, "unseen", [[*about], risk, pose, settings], plans)
    return np.transpose(risks), costs, ahead[0]


@pytest.mark.parametrize("seed", range(3))
def test_its_unseen_risk_is_the_forecasts_whatever_the_frame(program, seed):
    rng, robot = np.random.default_rng(seed), 40 - 25j
    predictor = Predictor.load("constant-velocity", view=View(10, 1.9))
    # A walker leaves the view, and is dropped.
    for time_s in np.arange(-30, 1) / 10:
        seen = [[1.5, 3.5 + 1.2 * time_s]] if time_s < -1.3 else np.empty((0, 2))
        predictor.observe(100 + time_s, range(len(seen)), seen, (robot.real, robot.imag, seed))
    forecast, pose = predictor.predict(100.0), rng.uniform(-3, 3, 3)
    grid, times_s = forecast.unseen_grid(), STEP_S * np.arange(1, 15)
    velocities = rng.uniform(0, 1.5, (300, 1)) * np.exp(1j * rng.uniform(-4, 4, (300, 1)))
    plans = robot + velocities * times_s
    start, placed = (complex(*pose[:2]) + one * np.exp(1j * pose[2]) for one in (robot, plans))
    about = grid.step_s, grid.cell_m, *grid.origin, *grid.risk.shape[:0:-1]

    risks, costs, _ = unseen_scored(program, about, grid.risk, placed, pose, start, 0.8)

    expected = forecast.unseen_risk(as_xy(plans.reshape(-1, 1)), [0.0]).reshape(plans.shape)
    assert np.ptp(expected) > 0.02 and risks == pytest.approx(expected, abs=1e-4)
    weights_s = STEP_S * 0.5 ** (times_s / HALF_LIFE_S)
    assert costs == pytest.approx(np.abs(velocities[:, 0] / 0.8) ** 2 * weights_s.sum(), abs=1e-3)


def test_beyond_its_edges_the_unseen_grid_carries_on(program):
    plans = np.array([[-9 - 9j], [9 - 9j], [0.25 + 9j], [1e9 + 1e9j]])
    risks, *_ = unseen_scored(program, GRID.values(), np.arange(12) / 20, plans)
    assert risks[:, 0] == pytest.approx([0, 0.1, 0.175, 0.25])


@pytest.mark.parametrize(
    ("per_m", "speed_m_s", "length_m", "expected"),
    [(0.002, 1, 4, 0.0038), (0.002, 0.5, 4, 0.0019), (0.1, 1, 4, 0.015), (0.1, 1, 1, 0)],
)
def test_the_risk_ahead_is_of_the_stretch_that_the_robot_commits_to(
    program, per_m, speed_m_s, length_m, expected
):
    grid, path = GRID | {"cell_m": 4}, np.linspace(0, length_m, 401)[None] + 0j
    risk = np.tile(per_m * 4 * np.arange(3), 2)
    ahead = unseen_scored(program, grid.values(), risk, path, speed_m_s=speed_m_s)[2]
    assert ahead == pytest.approx(expected, abs=3e-5)


@pytest.mark.parametrize(
    ("change", "risk", "cause"),
    [
        ({"columns": 1}, [0] * 2, "columns and rows"),
        ({"rows": 2**32 - 1}, [0] * 6, "columns and rows"),
        ({"step_s": 0}, [0] * 6, "step_s"),
        ({"cell_m": np.nan}, [0] * 6, "cell_m"),
        ({"yaw_rad": np.inf}, [0] * 6, "origin"),
        ({}, [], "risk has 0 values"),
        ({}, [0] * 13, "risk has 13 values"),
        *(({}, [0] * 5 + [value], "risk has a value") for value in (np.nan, -0.1, 1.1)),
    ],
)
def test_a_malformed_unseen_grid_is_refused(program, change, risk, cause):
    with pytest.raises(ValueError, match=cause):
        unseen_scored(program, (GRID | change).values(), risk, np.ones((1, 3), complex))


def test_brushing_a_wall_is_no_way_round_a_walker_and_costs_nothing_with_nobody_there(program):
    # The gaps to the wall are 0 to 39 cm. Then comes an unknown cell, and the costmap's end.
    cells = [*range(200, 160, -1), 255]
    plans = np.array([[30, 30], [30, 17], [6, 30], [1, 1], [40, 900]]) / 100 + 0.005 + 0.005j
    with_walker, with_nobody = (
        output(program, "walls", [0.16, cells, costs], plans)[0]
        for costs in ([2, 1, 0, 0, 0], [0] * 5)
    )
    assert with_walker == pytest.approx([2, 1, 2, 3, 0]) and not with_nobody.any()
