"""`eval --stress`: its measurements, tables and plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from edge_pred.core.files import replacing
from edge_pred.core.settings import COLLISION_M
from edge_pred.data.recording import Recording
from edge_pred.evaluation.behaviour import Variety, jumps_m, variety
from edge_pred.evaluation.faults import FAULTS
from edge_pred.evaluation.overview import picture_type
from edge_pred.evaluation.stress import NO_FAULT, Course, Stressed, forecasters, stress
from edge_pred.evaluation.tables import markdown_table
from edge_pred.runtime.predictor import Predictor


@dataclass(frozen=True)
class StressReport:
    errors: list[Stressed]
    jumps_m: dict[str, tuple[float, float]]  # by model: the mean, and the 95th percentile
    variety: dict[str, Variety]
    paths: dict[str, int]

    @classmethod
    def measure(
        cls, predictors: dict[str, Predictor], recordings: Sequence[Recording], whole_history: bool
    ) -> "StressReport":
        sampling = next(iter(predictors.values())).manifest.sampling
        starts, jumps = forecasters(predictors), {}
        for model, start in starts.items():
            found_m = np.concatenate([jumps_m(start(), one, sampling) for one in recordings])
            jumps[model] = (float(found_m.mean()), float(np.quantile(found_m, 0.95)))
        return cls(
            stress(Course(recordings, sampling, whole_history), starts),
            jumps,
            {name: variety(one, recordings, whole_history) for name, one in predictors.items()},
            {name: one.manifest.paths for name, one in predictors.items()},
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "errors": [row._asdict() for row in self.errors],
            "jumps_m": {name: {"mean": m[0], "p95": m[1]} for name, m in self.jumps_m.items()},
            "variety": {name: found._asdict() for name, found in self.variety.items()},
        }

    def tables(self) -> str:
        return f"{self._error_table()}\n\n{self._behaviour_table()}"

    def write_plot(self, path: Path) -> None:
        figure = Figure(figsize=(12, 6), layout="constrained")
        *panels, spare = figure.subplots(2, 4, sharey=True).flat
        for panel, (name, fault) in zip(panels, FAULTS.items(), strict=True):
            for label, model, error in self._columns():
                rows = [r for r in self.errors if r.model == model and r.fault in (NO_FAULT, name)]
                panel.plot(
                    [row.level for row in rows],
                    [getattr(row, error) for row in rows],
                    "o-" if error == "ade_m" else "o--",
                    color=f"C{list(self.jumps_m).index(model)}",
                    label=label.replace("$", r"\$"),
                )
            panel.set(title=name, xlabel=fault.unit)
            panel.grid(alpha=0.3)
        panels[0].set_ylim(bottom=0)
        figure.supylabel("ADE, m")
        spare.axis("off")
        spare.legend(*panels[0].get_legend_handles_labels(), loc="center")
        with replacing(path) as scratch:
            figure.savefig(scratch, format=picture_type(path))

    def _columns(self) -> list[tuple[str, str, str]]:
        """Label, model and field."""
        several = {model: count for model, count in self.paths.items() if count > 1}
        best = [(f"{model}, best of {n}", model, "min_ade_m") for model, n in several.items()]
        return [*((model, model, "ade_m") for model in self.jumps_m), *best]

    def _error_table(self) -> str:
        clean = {row.model: row for row in self.errors if row.fault == NO_FAULT}
        rows: list[list[object]] = []
        for (fault, level), group in groupby(self.errors, lambda row: row[:2]):
            found = {row.model: row for row in group}
            rows.append([fault, f"{level:g} {FAULTS[fault].unit}" if level else ""])
            for _, model, error in self._columns():
                now_m, clean_m = getattr(found[model], error), getattr(clean[model], error)
                rise = f" ({now_m / clean_m - 1:+.0%})" if level and clean_m else ""
                rows[-1].append(f"{now_m:.3f}{rise}")
            rows[-1].append(max(row.unforecast for row in found.values()))
        labels = [label for label, _, _ in self._columns()]
        return markdown_table(rows, ["ADE, m, under", "level", *labels, "no forecast"], 2)

    def _behaviour_table(self) -> str:
        rows: list[list[object]] = []
        for model, (mean_m, p95_m) in self.jumps_m.items():
            rows.append([model, f"{mean_m:.3f} / {p95_m:.3f}", "", ""])
            if found := self.variety.get(model):
                spread = f"{found.diversity_m:.2f}" * (self.paths[model] > 1)
                rows[-1][2:] = spread, " / ".join(f"{share:.1%}" for share in found[1:])
        near = f"within {COLLISION_M} m of another: path 0 / all paths / real"
        return markdown_table(
            rows, ["model", "jump a tick, m: mean / p95", "diversity, m", near], 1
        )
