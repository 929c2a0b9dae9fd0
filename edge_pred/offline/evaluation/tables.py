"""Results as Markdown tables, which read as well in a terminal as in a page."""

from collections.abc import Iterable, Sequence

import numpy as np
from tabulate import tabulate

from edge_pred.core.settings import Sampling
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.windows import protocol_windows
from edge_pred.offline.evaluation.crowd_measures import CrowdScore, Series, mean_flow_s
from edge_pred.offline.evaluation.horizons import HorizonScore
from edge_pred.offline.evaluation.metrics import (
    COVERAGE_LEVEL,
    LIKELIEST_COUNTS,
    MOTION_CLASSES,
    Score,
)
from edge_pred.offline.evaluation.timing import DEADLINE_MS, Latency
from edge_pred.venues.venues import Venues

# Each metric's title, factor and decimals.
CROWD_ROWS = {
    "collision_rate": ("collisions, % of pair-steps", 100, 3),
    "density_m2": ("venue density, people/m²", 1, 4),
    "flow_s": ("venue flow, people/s", 1, 4),
    "speed_m_s": ("velocity, m/s", 1, 3),
    "path_m": ("path length, m", 1, 3),
}
HORIZON_HEADERS = ["ahead", "model", "scored (share)", "mean error, m", "moving people, m"]
HORIZON_HEADERS += ["95th percentile, m", f"in radius({COVERAGE_LEVEL})"]


def markdown_table(rows: list[list[object]], headers: list[str], text_columns: int) -> str:
    align = ["left"] * text_columns + ["right"] * (len(headers) - text_columns)
    return tabulate(rows, headers, "pipe", disable_numparse=True, colalign=align)


def shares_text(shares: Iterable[float]) -> str:
    return " / ".join("-" if np.isnan(share) else f"{share:.1%}" for share in shares)


def score_table(
    scores: dict[str, dict[str, Score]], paths: dict[str, int], by: str = "model"
) -> str:
    rows: list[list[object]] = []
    times_s: list[float] = []
    for motion in MOTION_CLASSES:
        for model, by_class in scores.items():
            if score := by_class.get(motion):
                one = score.one_path_text
                best = score.best_path_text if paths[model] > 1 else ""
                inside = " / ".join(
                    f"{share:.0%}" for share in (score.coverage_at_s or {}).values()
                )
                times_s = times_s or list(score.coverage_at_s or {})
                bends = f"{score.acceleration_m_s2:.2f} / {score.true_acceleration_m_s2:.2f}"
                rows.append([motion, model, f"{score.windows:,}", one, best, inside, bends])
    most = max(paths.values())
    best_of = f"best of {most}" if most > 1 else "best of several"
    at = f" at {' / '.join(f'{time_s:g}' for time_s in times_s)} s" if times_s else ""
    headers = ["class", by, "windows", "ADE / FDE, m", best_of, f"in radius({COVERAGE_LEVEL}){at}"]
    return markdown_table(rows, [*headers, "m/s², ours / real"], text_columns=2)


def horizon_rows(scores: dict[str, list[HorizonScore]]) -> list[list[object]]:
    """Under `HORIZON_HEADERS`, by horizon and then by forecaster."""

    def text(value: float | None, style: str) -> str:
        return "-" if value is None else format(value, style)

    return [
        [
            f"{one.time_s:g} s",
            model,
            f"{one.windows:,} ({one.scored_share:.0%})",
            *(text(m, ".3f") for m in (one.error_m, one.moving_error_m, one.p95_error_m)),
            text(one.coverage, ".0%"),
        ]
        for at_horizon in zip(*scores.values(), strict=True)
        for model, one in zip(scores, at_horizon, strict=True)
    ]


def horizon_table(scores: dict[str, list[HorizonScore]]) -> str:
    return markdown_table(horizon_rows(scores), HORIZON_HEADERS, text_columns=2)


def probability_table(scores: dict[str, dict[str, Score]]) -> str:
    """Empty if no model has several paths."""
    rows: list[list[object]] = []
    for model, by_class in scores.items():
        if found := by_class["all"].probabilities:
            best = [f"{ade:.3f} / {fde:.3f}" for ade, fde in found.best_of_likeliest_m.values()]
            rows.append([model, *best, f"{found.brier:.3f}", f"{found.nll:.2f}"])
    headers = ["model", *(f"likeliest {count}" for count in LIKELIEST_COUNTS), "Brier", "NLL"]
    return markdown_table(rows, headers, text_columns=1) if rows else ""


def latency_table(latencies: Iterable[Latency]) -> str:
    rows: list[list[object]] = []
    for row in latencies:
        times_ms = (row.p50_ms, row.p99_ms, row.worst_ms, row.outside_network_p50_ms)
        model = f"{row.model} (paper)" if row.preset == "paper" else row.model
        start = [model, f"{row.backend} {row.precision}", row.people]
        rows.append([*start, *(f"{ms:.2f}" for ms in times_ms), f"{row.late_ticks} of {row.ticks}"])
    times = ["p50 ms", "p99 ms", "worst ms", "outside net ms", f"over {DEADLINE_MS:.0f} ms"]
    return markdown_table(rows, ["model", "backend", "people", *times], text_columns=2)


def summary_table(recordings: Sequence[Recording]) -> str:
    rows: list[list[object]] = []
    for recording in recordings:
        table, speeds_m_s = recording.sightings, recording.speeds_m_s()
        last = table.last_rows()
        lengths_s = table.stamps_s[last] - table.stamps_s[np.append(0, last[:-1] + 1)]
        row = {
            "recording": recording.short_name,
            "pose": "no" if recording.robot_poses is None else "yes",
            "s": f"{np.ptp(recording.stamps_s):.1f}",
            "Hz": f"{1 / recording.interval_s:.1f}" if recording.interval_s else "",
            "ids": len(last),
            "most at once": np.unique(recording.stamps_s, return_counts=True)[1].max(),
            "median track s": f"{np.median(lengths_s):.1f}",
            "median m/s": f"{np.median(speeds_m_s):.2f}" if len(speeds_m_s) else "",
            "windows": f"{len(protocol_windows(recording, Sampling()).tracks):,}",
        }
        rows.append(list(row.values()))
    return markdown_table(rows, list(row), text_columns=2)


def series_table(series: Series, venues: Venues) -> str:
    rows: list[list[object]] = []
    for label, times_s, m2 in zip(venues.labels, series.entries_s, series.density_m2, strict=True):
        figures = (mean_flow_s(times_s), m2.mean(), m2.max())
        rows.append([label, len(times_s), *(f"{figure:.2f}" for figure in figures)])
    headers = ["venue", "people entering", "flow, people/s", "mean people/m²", "peak people/m²"]
    return markdown_table(rows, headers, text_columns=1)


def crowd_table(scores: dict[str, CrowdScore]) -> str:
    rows: list[list[object]] = [
        [title, model, *(f"{value * factor:.{decimals}f}" for value in compared)]
        for name, (title, factor, decimals) in CROWD_ROWS.items()
        for model, score in scores.items()
        if (compared := score[name])
    ]
    return markdown_table(rows, ["metric", "model", "forecast", "recorded", "mean error"], 2)
