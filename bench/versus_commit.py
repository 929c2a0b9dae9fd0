"""This checkout's tick against an earlier commit's, with that commit's weights, in one run.

Each side has its own process. They take turns, so that all are paced at 10 Hz, and a machine's
slow spells hit them alike. Each commit runs the graph that it ships for those weights, and this
checkout also runs the earlier graph. It exits with 1 on a miss.
"""

import argparse
import filecmp
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
RELEASED, WEIGHTS = "4803773", "checkpoint.safetensors"
MAX_RATIOS = {1: None, 32: 0.85, 128: 0.65}
GROWTH_PEOPLE, MAX_GROWTH = (1000, 10_000), 12
HISTORY_TICKS, TICK_S = 30, 0.1
# It uses only what the manual documents, and so runs on any commit.
TICKING = f"""
import sys, time
import numpy as np
from edge_pred import Predictor

with np.load(sys.argv[2]) as crowd:
    ticks = zip(crowd["stamps_s"].tolist(), crowd["ids"].tolist(), crowd["xy"], crowd["poses"])
predictor = Predictor.load(sys.argv[1], "onnxruntime", keep_s=0.0)
for number, tick in enumerate(ticks):
    if number >= {HISTORY_TICKS}:
        input()
    started_s = time.perf_counter()
    forecast = predictor.step(*tick)
    if number >= {HISTORY_TICKS - 1}:
        print((time.perf_counter() - started_s) * 1e3, flush=True)
"""


@contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def median_ticks_ms(sides: list[tuple[Path, Path, int]], ticks: int) -> list[float]:
    """For each checkout, model folder and crowd size."""
    from edge_pred.data.generated import generated_crowd

    with ExitStack() as stack:
        folder, children = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for number, (source, model, people) in enumerate(sides):
            crowd = generated_crowd(people, (HISTORY_TICKS + ticks - 1) * TICK_S)
            columns = zip(*crowd.observations(), strict=True)
            file, names = folder / f"{number}.npz", ("stamps_s", "ids", "xy", "poses")
            np.savez(file, **dict(zip(names, columns, strict=True)))
            child = subprocess.Popen(
                [sys.executable, "-c", TICKING, model, file],
                cwd=source,
                env=os.environ | {"PYTHONPATH": str(source)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            )
            children.append(stack.enter_context(child))
            child.stdout.readline()
        times_ms: list[list[float]] = [[] for _ in sides]
        for _ in range(ticks):
            for child, own_ms in zip(children, times_ms, strict=True):
                time.sleep(TICK_S / len(sides))
                child.stdin.write(b"\n")
                own_ms.append(float(child.stdout.readline()))
    return [statistics.median(own_ms) for own_ms in times_ms]


def main() -> bool:
    from targets import all_met

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=RELEASED)
    parser.add_argument("--model", default="spu-bert")
    parser.add_argument("--ticks", type=int, default=300)
    arguments, targets = parser.parse_args(), {}
    with checked_out(arguments.commit) as earlier:
        old, new = (root / "edge_pred" / "weights" / arguments.model for root in (earlier, ROOT))
        if not filecmp.cmp(old / WEIGHTS, new / WEIGHTS, shallow=False):
            new = old
        for people, most in MAX_RATIOS.items():
            sides = [(earlier, old, people), (ROOT, new, people), (ROOT, old, people)]
            before_ms, now_ms, old_graph_ms = median_ticks_ms(sides, arguments.ticks)
            ratio = now_ms / before_ms
            print(
                f"{people:,} people: {now_ms:.2f} ms against {before_ms:.2f}, so {ratio:.2f}; "
                f"with the earlier graph {old_graph_ms / before_ms:.2f}"
            )
            if most:
                targets[f"at most {most} of its time for {people} people"] = ratio <= most
        sides = [(ROOT, new, people) for people in GROWTH_PEOPLE]
        few_ms, many_ms = median_ticks_ms(sides, min(arguments.ticks, 40))
    print("{:,} and {:,} people:".format(*GROWTH_PEOPLE), f"{few_ms:.1f} and {many_ms:.1f} ms")
    growth = many_ms / few_ms
    targets[f"that is {growth:.1f} times as long; at most {MAX_GROWTH}"] = growth <= MAX_GROWTH
    return all_met(targets)


if __name__ == "__main__":
    sys.exit(not main())
