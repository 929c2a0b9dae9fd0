"""What `make bench` and `make gpu-check` measured, with a heading for each device."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.stored import table
from edge_pred.artifacts.manifest import DEFAULT_MODEL
from edge_pred.offline.evaluation.timing import DEADLINE_MS, RESULT_FORMAT_VERSION

# The batch that the published comparison times.
PEOPLE = 10
ERRORS = ("ade_m", "fde_m", "min_ade_m", "min_fde_m")
TORCH_ON_GPU = "pytorch-cuda"
BACKENDS = {
    "tensorrt": "TensorRT",
    "onnxruntime": "ONNX Runtime",
    "pytorch-cpu": "PyTorch",
    TORCH_ON_GPU: "PyTorch on CUDA, network only",
}
NO_GPU = "**No TensorRT engine has run on a GPU.** `make gpu-check` adds your GPU to this page."

Row = dict[str, Any]


def read(path: Path) -> Row:
    try:
        result = json.loads(path.read_bytes())
        if result["format_version"] != RESULT_FORMAT_VERSION:
            sys.exit(f"error: {path} is from a newer release. Upgrade edge-pred.")
        return {"device": result["machine"]["gpu"] or result["machine"]["cpu"]} | dict(result)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"error: {path} is not a result file ({error!r}). Move it out of {path.parent}.")


def sections(files: list[Path]) -> str:
    results = [read(path) for path in files]
    has_engine = any(row["backend"] == "tensorrt" for one in results for row in one["latency"])
    paragraphs = [] if has_engine else [NO_GPU]
    for result in results:
        rows = [row for row in result["latency"] if row["backend"] in BACKENDS]
        idle = [row for row in rows if not row["more"].get("contended")]
        notes = [*_checks(result), *_default_model(idle), *_contention(rows), *_precisions(idle)]
        paragraphs += [f"### {result['device']}", _times(idle), " ".join(notes)]
    return "\n\n".join(filter(None, paragraphs))


def _runtime(row: Row) -> str:
    name = BACKENDS[row["backend"]]
    name += "" if "pytorch" in row["backend"] else f" {row['precision'].upper()}"
    return f"Full size, {name}" if row["preset"] == "paper" else name


def _ms(value: float) -> str:
    return f"{value:,.{1 if value < 100 else 0}f}"


def _times(rows: list[Row]) -> str:
    if not rows:
        return ""
    people = min({row["people"] for row in rows}, key=lambda size: abs(size - PEOPLE))
    cells = {
        (row["model"], _runtime(row)): _ms(
            # No robot runs this way, so only the network's share says something of the GPU.
            row["stage_p50_ms"]["network"] if row["backend"] == TORCH_ON_GPU else row["p50_ms"]
        )
        for row in sorted(rows, key=lambda row: row["preset"] == "paper")
        if row["people"] == people
    }
    runtimes = list(dict.fromkeys(runtime for _, runtime in cells))
    lines = [
        [f"`{model}`", *(cells.get((model, runtime), "") for runtime in runtimes)]
        for model in sorted({model for model, _ in cells})
    ]
    return table([f"Median for {people} people, ms", *runtimes], lines)


def _checks(result: Row) -> Iterator[str]:
    if result.get("engines"):
        yield f"The engines were {result['engines']}."
    elif result.get("gpu_check"):
        yield "No engine ran here."
    if result.get("failures"):
        yield f"**Failed:** {'; '.join(result['failures'])}."
    elif result.get("gpu_check"):
        yield "`make gpu-check` passed."


def _default_model(rows: list[Row]) -> Iterator[str]:
    own = [row for row in rows if row["model"] == DEFAULT_MODEL and "pytorch" not in row["backend"]]
    if own:
        late, ticks = (sum(row[name] for row in own) for name in ("late_ticks", "ticks"))
        yield (
            f"With up to {max(row['people'] for row in own)} people, the default model's slowest "
            f"tick took {_ms(max(row['worst_ms'] for row in own))} ms, and {late} of {ticks} took "
            f"over {DEADLINE_MS:.0f} ms."
        )
    if watts := [row["watts"] for row in own if row["watts"]]:
        yield f"The device drew up to {max(watts)} W."


def _contention(rows: list[Row]) -> Iterator[str]:
    if worst_ms := [row["worst_ms"] for row in rows if row["more"].get("contended")]:
        people = max(row["people"] for row in rows if row["more"].get("contended"))
        yield (
            f"Beside a process that kept the same processor busy, the slowest tick for up to "
            f"{people} people took {_ms(max(worst_ms))} ms."
        )


def _precisions(rows: list[Row]) -> Iterator[str]:
    scored = [row for row in rows if "ade_m" in row["more"]]
    exact = {row["model"]: row["more"] for row in scored if row["precision"] == "fp32"}
    rises: dict[tuple[str, str], list[float]] = {}
    for row in scored:
        if row["precision"] != "fp32" and row["model"] in exact:
            rises.setdefault((_runtime(row), row["more"]["scored_on"]), []).extend(
                row["more"][error] / exact[row["model"]][error] - 1 for error in ERRORS
            )
    for (runtime, tracks), found in rises.items():
        yield f"{runtime} raised a model's errors on {tracks} by at most {max(0, *found):.1%}."
