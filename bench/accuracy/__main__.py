"""Errors, radii and risk on real recordings, against the stored figures."""

import argparse

from bench.accuracy import (
    alarms,
    atc,
    baselines,
    crowds,
    errors,
    memory,
    networks,
    newcomers,
    papers,
    pedpy,
    risk,
    walls,
)
from bench.figures import run

USUAL = {
    "models": errors.models,
    "sites": errors.other_sites,
    "radii": errors.radii,
    "faults": errors.faults,
    "memory": memory.memories,
    "atc": atc.shopping_centre,
    "newcomers": newcomers.newcomers,
    "walls": walls.walls,
    "risk": risk.honesty,
    "alarms": alarms.alarms,
}
# These are slow, or need more than the base install.
OTHERS = {
    "kalman": baselines.baselines,
    "papers": papers.transformer_and_diffusion,
    "venues": papers.venues,
    "doors": crowds.doors,
    "bottleneck": crowds.bottleneck,
    "pedpy": pedpy.agreement,
    "prior": networks.prior,
    "denoising": networks.denoising,
}

parser = argparse.ArgumentParser("python -m bench.accuracy", description=__doc__)
parser.add_argument("--model", help="another model, or a folder, in place of each part's own")
run("accuracy", parser, USUAL, OTHERS)
