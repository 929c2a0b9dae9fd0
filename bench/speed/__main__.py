"""Speed and memory of what users call, against the stored figures. Keep the machine quiet.

Milliseconds vary between machines, so each time is also given in "references": multiples of a fixed
workload that runs between the calls. Those are what is compared with the stored figures.
"""

import argparse

from bench.figures import run
from bench.speed import footprint, pytorch, replay, ticks

USUAL = {
    "ticks": ticks.ticks,
    "planning": ticks.planning,
    "growth": ticks.growth,
    "replay": replay.replay,
    "start": footprint.start,
}
OTHERS = {"endurance": footprint.endurance, "pytorch": pytorch.pytorch}

parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
parser.add_argument("--ticks", type=int, choices=range(1, 151), default=80, metavar="1..150")
parser.add_argument("--model", choices=("spu-bert", "led"), default="spu-bert", help="for pytorch")
run("speed", parser, USUAL, OTHERS, comparable=("ticks",))
