"""Scores and latencies as Markdown tables, which read as well in a terminal as in a page."""

from collections.abc import Iterable

from tabulate import tabulate

from edge_pred.evaluation.metrics import COVERAGE_LEVEL, LIKELIEST_COUNTS, MOTION_CLASSES, Score
from edge_pred.evaluation.timing import DEADLINE_MS, Latency


def markdown_table(rows: list[list[object]], headers: list[str], text_columns: int) -> str:
    align = ["left"] * text_columns + ["right"] * (len(headers) - text_columns)
    return tabulate(rows, headers, "pipe", disable_numparse=True, colalign=align)


def score_table(
    scores: dict[str, dict[str, Score]], paths: dict[str, int], by: str = "model"
) -> str:
    rows: list[list[object]] = []
    for motion in MOTION_CLASSES:
        for model, by_class in scores.items():
            if score := by_class.get(motion):
                one = score.one_path_text
                best = score.best_path_text * (paths[model] > 1)
                inside = "" if score.coverage is None else f"{score.coverage:.0%}"
                bends = f"{score.acceleration_m_s2:.2f} / {score.true_acceleration_m_s2:.2f}"
                rows.append([motion, model, f"{score.windows:,}", one, best, inside, bends])
    most = max(paths.values())
    best_of = f"best of {most}" if most > 1 else "best of several"
    headers = ["class", by, "windows", "ADE / FDE, m", best_of, f"in radius({COVERAGE_LEVEL})"]
    return markdown_table(rows, [*headers, "m/s², ours / real"], text_columns=2)


def odds_table(scores: dict[str, dict[str, Score]]) -> str:
    """Empty if no model has several paths."""
    rows: list[list[object]] = []
    for model, by_class in scores.items():
        if odds := by_class["all"].odds:
            best = [f"{ade:.3f} / {fde:.3f}" for ade, fde in odds.best_of_likeliest_m.values()]
            rows.append([model, *best, f"{odds.brier:.3f}", f"{odds.surprise_nats:.2f}"])
    headers = ["model", *(f"likeliest {count}" for count in LIKELIEST_COUNTS), "Brier", "NLL"]
    return markdown_table(rows, headers, text_columns=1) if rows else ""


def latency_table(latencies: Iterable[Latency]) -> str:
    rows: list[list[object]] = []
    for row in latencies:
        times_ms = (row.p50_ms, row.p99_ms, row.worst_ms, row.outside_network_p50_ms)
        start = [
            row.model + " (paper)" * (row.preset == "paper"),
            f"{row.backend} {row.precision}",
            row.people,
        ]
        rows.append([*start, *(f"{ms:.2f}" for ms in times_ms), f"{row.late_ticks} of {row.ticks}"])
    times = ["p50 ms", "p99 ms", "worst ms", "outside net ms", f"over {DEADLINE_MS:.0f} ms"]
    return markdown_table(rows, ["model", "backend", "people", *times], text_columns=2)
