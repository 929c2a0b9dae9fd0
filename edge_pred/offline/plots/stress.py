"""The stress test's errors, with one panel for each fault."""

from matplotlib.figure import Figure

from edge_pred.offline.evaluation.faults import FAULTS
from edge_pred.offline.evaluation.stress_report import CLEAN, StressReport
from edge_pred.offline.plots.files import picture


def stress_picture(report: StressReport, kind: str) -> bytes:
    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True).flat[:]
    for panel, (name, fault) in zip(panels, FAULTS.items(), strict=True):
        levels, cases = (0, *fault.levels), [CLEAN, *((name, level) for level in fault.levels)]
        for label, model, error in report.columns():
            errors_m = [report.errors[case][model][error] for case in cases]
            style, colour = "o-" if error == "ade_m" else "o--", list(report.jumps_m).index(model)
            panel.plot(levels, errors_m, style, color=f"C{colour}", label=label.replace("$", r"\$"))
        panel.set(title=name, xlabel=fault.unit)
        panel.grid(alpha=0.3)
    panels[0].set_ylim(bottom=0)
    figure.supylabel("ADE, m")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return picture(figure, kind, verb="eval")
