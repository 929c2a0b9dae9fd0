"""docs/results.md and the README's table say what the stored results say."""

import json
import re

import pytest

from bench import stored
from bench.page import devices, writing

STALE = "It is out of date. Run `make results`."
DEVICES = sorted(stored.RESULTS.glob("*.json"))


def test_the_page_is_what_the_stored_results_give():
    assert writing.PAGE.read_text("utf-8") == writing.page(), STALE


def test_the_readmes_table_is_too():
    assert writing.README.read_text("utf-8") == writing.readme(), STALE


def test_every_figure_of_the_readme_stands_on_the_page():
    def fields(*files):
        return {one for file in files for one in re.findall(r"\{.+?\}", file.read_text("utf-8"))}

    headline = fields(writing.HERE / "headline.md")
    assert headline and headline <= fields(*writing.HERE.glob("sections/*.md"))


@pytest.fixture
def fill(tmp_path):
    figures = {"5": {"a, m": 0.256, "b": None}, "next": {"a, m": 1.0, "b": 1200}}
    part = {"machine": "mine", "forms": {"a, m": ".1f", "b": ","}, "figures": figures}
    stored.write_part(tmp_path / "figures" / "my-suite.json", "part react=True", part)

    def fill(text):
        (tmp_path / "section.md").write_text(text)
        return writing.filled(tmp_path / "section.md", tmp_path)

    return fill


def test_a_field_is_a_figure_a_machine_or_a_table(fill):
    part = "my-suite[part react=True]"
    assert fill(f"{{{part}[5][a, m]:.2f}} on {{{part}.machine}}") == "0.26 on mine"
    assert fill(f"{{{part}}}").splitlines()[2:] == ["| 5 | 0.3 |  |", "| next | 1.0 | 1,200 |"]


def test_a_paragraph_waits_for_its_part_and_a_wrong_name_is_an_error(fill, capsys):
    assert fill("First\n\n{my-suite[other][5][b]}\n\n{nothing[part]}\n\nLast") == "First\n\nLast"
    assert "my-suite[other] is not stored" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="column 'c'"):
        fill("{my-suite[part react=True][5][c]}")


def test_no_result_comes_from_a_stand_in():
    assert DEVICES
    assert not [one for one in DEVICES if "stand-in" in str(devices.read(one)["machine"]).lower()]


def test_a_jetson_gets_its_times_its_power_and_the_cost_of_int8(tmp_path):
    result = devices.read(DEVICES[0]) | {"device": "Orin"}

    def row(precision, people, ms, error_m):
        more = dict.fromkeys(devices.ERRORS, 0.5) | {"fde_m": error_m, "scored_on": "mine"}
        engine = {"model": "site-memory-open", "preset": "edge", "backend": "tensorrt"}
        times = {"people": people, "p50_ms": ms, "worst_ms": 2 * ms, "watts": 9.5, "more": more}
        return result["latency"][0] | engine | times | {"precision": precision}

    rows = [row("fp32", 10, 7.0, 0.5), row("int8", 10, 4.0, 0.51), row("int8", 256, 30.0, 0.51)]
    (tmp_path / "orin.json").write_text(json.dumps(result | {"latency": rows}))
    text = devices.sections([tmp_path / "orin.json"])
    assert text.startswith("### Orin") and "| `site-memory-open` | 7.0 | 4.0 |" in text
    assert "took 60.0 ms" in text and "9.5 W" in text
    assert "TensorRT INT8 raised a model's errors on mine by at most 2.0%" in text


def test_a_file_that_is_no_result_is_named(tmp_path):
    (tmp_path / "notes.json").write_text("[]")
    with pytest.raises(SystemExit, match=r"notes\.json is not a result file"):
        writing.page(tmp_path)
