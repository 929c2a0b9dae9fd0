import copy
from pathlib import Path

import pytest

from bench import report

ROOT = Path(__file__).parents[1]
RESULTS = [report.read(path) for path in sorted(ROOT.glob("bench/results/*.json"))]


def test_the_latency_page_is_what_the_result_files_give():
    assert (ROOT / "docs" / "latency.md").read_text(encoding="utf-8") == report.page(RESULTS)


def test_no_result_comes_from_a_stand_in():
    assert not [one["device"] for one in RESULTS if "stand-in" in str(one["machine"]).lower()]


def test_devices_stand_side_by_side(tmp_path):
    other = copy.deepcopy(RESULTS[0]) | {"device": "Another", "graphs": []}
    other["latency"] = [row | {"p50_ms": 77.0, "watts": 9.5} for row in other["latency"][:16]]
    page = report.page([RESULTS[0], other])
    header, _, first = page.split("by device\n\n")[1].splitlines()[:3]
    assert "Another" in header and first.split("|")[-2].strip() == "77.00" and "9.5 W" in page
    report.plot([RESULTS[0], other], tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size > 10_000


def test_a_bound_is_the_larger_of_compute_and_memory_time():
    graph = {"weights": 1e6, "paths": 0, "flops_per_person": 1e10}
    assert report.bound_ms(graph, tflop_s=16, gb_s=100) == pytest.approx(20)
    assert report.bound_ms(graph | {"flops_per_person": 1}, 16, 100) == pytest.approx(0.02)


def test_a_model_with_no_paper_preset_has_the_compilers_gain():
    row = RESULTS[0]["latency"][0] | {"model": "site-memory-open", "preset": "edge", "more": {}}
    times_ms = {"pytorch-cpu": 3.0, "onnxruntime": 2.0}
    rows = [row | {"backend": name, "p50_ms": ms} for name, ms in times_ms.items()]
    cells = report.gains({"latency": rows})[1].splitlines()[-1].split("|")[3:-1]
    assert [cell.strip() for cell in cells] == ["", "", "3.00", "2.00", "", "1.5", ""]


@pytest.mark.parametrize("model", ["site-memory-open", "led"])
def test_the_plot_draws_a_model_that_the_results_hold(tmp_path, monkeypatch, model):
    drawn, row = [], RESULTS[0]["latency"][0] | {"model": model}
    monkeypatch.setattr(
        report.Figure, "savefig", lambda self, path, **_: (drawn.append(self), path.touch())
    )
    report.plot([{"device": "here", "latency": [row]}], tmp_path / "plot.png")
    (axes,) = drawn[0].axes
    assert axes.get_title() == f"{model} on here" and len(axes.lines) == 2
