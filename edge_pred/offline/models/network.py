"""What every network offers, and the parts of a forecast that they all treat alike."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.offline.models.transformer import NORM_EPSILON

NLL_WEIGHT = 0.03
CLOSEST_PATH_WEIGHT, CLOSEST_END_WEIGHT = 2.0, 0.7


class Network(nn.Module):
    """`architecture` is a frozen dataclass with at least `paths` and `packed`.

    `forward` takes the named inputs as arguments. It gives (batch, paths, steps, 2) metres in each
    person's frame, and (batch, paths) probabilities. `loss` also takes the (batch, steps, 2)
    `future`, of which the (batch, steps) `known` steps count.
    """

    loss: Callable[..., Tensor]

    def __init__(self, architecture: Any, sampling: Sampling):
        super().__init__()
        self.architecture, self.sampling = architecture, sampling
        self.paths: int = architecture.paths
        # The published layouts choose among paths, so rounding can change one by a jump.
        self.continuous: bool = architecture.packed or self.paths == 1


def mlp(*widths: int, normed: bool = False, leading_relu: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = [nn.ReLU()] if leading_relu else []
    for inputs, outputs in pairwise(widths[:-1]):
        norm = [nn.LayerNorm(outputs, NORM_EPSILON)] if normed else []
        layers += [nn.Linear(inputs, outputs), *norm, nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))


def as_normal(uniform: Tensor) -> Tensor:
    return torch.special.ndtri(uniform.clamp(1e-4, 1 - 1e-4))


def even_normal_points(count: int, size: int) -> Tensor:
    """Always the same. Sobol points cover N(0, I) more evenly than independent ones."""
    return as_normal(torch.quasirandom.SobolEngine(size, scramble=True, seed=0).draw(count))


def straight_line(steps: int) -> Tensor:
    """The (2, 2 * steps) matrix that takes a goal to the straight path there, at an even pace."""
    progress = torch.arange(1, steps + 1) / steps
    return torch.kron(progress[None], torch.eye(2))


def distance(offsets: Tensor) -> Tensor:
    """Length along the last axis, with a finite gradient at zero."""
    return ((offsets * offsets).sum(dim=-1) + 2e-8).sqrt()


def step_errors(paths: Tensor, future: Tensor, known: Tensor) -> Tensor:
    """(batch, paths, steps) metres, and zero where the future is unknown."""
    return distance(paths - future[:, None]) * known[:, None]


def anchored_loss(
    paths: Tensor,
    probabilities: Tensor,
    future: Tensor,
    known: Tensor,
    end_weight: float = CLOSEST_END_WEIGHT,
    nll_weight: float = NLL_WEIGHT,
) -> Tensor:
    """(batch,): the errors of path 0, the closest path and the closest end, and a likelihood."""
    offsets = paths - future[:, None]
    # Only three paths of each person count, so the others stay out of the backward pass.
    with torch.no_grad():
        off_m = (offsets[..., 0] ** 2 + offsets[..., 1] ** 2).sqrt() * known[:, None]
        closest, ends_closest = off_m.sum(dim=-1).argmin(dim=1), off_m[..., -1].argmin(dim=1)
    each = torch.arange(len(paths), device=paths.device)
    chosen = torch.stack([torch.zeros_like(closest), closest, ends_closest])
    first_m, closest_m, end_m = distance(offsets[each, chosen]) * known
    nll = -(probabilities[each, closest] + 1e-9).log() * known.mean(dim=1)
    return (
        first_m.mean(dim=1)
        + CLOSEST_PATH_WEIGHT * closest_m.mean(dim=1)
        + end_weight * end_m[:, -1]
        + nll_weight * nll
    )


def best_first(ends: Tensor, probabilities: Tensor) -> Tensor:
    """(batch, paths) indices that swap the end with the least expected error to the front."""
    expected_error = distance(ends[:, :, None] - ends[:, None]) @ probabilities[..., None]
    best = expected_error.argmin(dim=1)
    slots = torch.arange(ends.shape[1], device=ends.device)
    return torch.where(slots == 0, best, torch.where(slots == best, 0, slots))


def hold_unknown_people(paths: Tensor, tracks: Tensor) -> Tensor:
    """Path 0 stands still for anyone with a single sample, whose direction is unknown."""
    (_, agents, steps, _), count = tracks.shape, paths.shape[1]
    earlier = tracks.new_tensor([0, 0, 1] * (steps - 1) + [0, 0, 0] * (1 + (agents - 1) * steps))
    not_first = torch.arange(count, device=paths.device).clamp(max=1).to(paths.dtype)
    # One operator counts the earlier samples, and gives exactly 0 or 1 at any precision.
    votes = earlier[:, None].repeat(1, count)
    moves = nn.functional.hardsigmoid(
        torch.addmm(12 * not_first - 6, tracks.flatten(1), 12 * votes)
    )
    return paths * moves.reshape(-1, count, 1, 1)
