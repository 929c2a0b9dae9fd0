"""Anchors: each path has weights of its own, for its goal, its probability and its bend."""

from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.offline.models.network import even_normal_points, straight_line
from edge_pred.offline.models.site_memory.following import Forks
from edge_pred.offline.models.track_features import POSITION_SCALE_M


def _off_centre(paths: int) -> Tensor:
    return nn.Buffer(
        torch.arange(paths).clamp(max=1).float().repeat_interleave(2), persistent=False
    )


def _goals(centres: Tensor, spread: Tensor, cloud: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The goals lie side by side until the end, since a last axis of two runs slowly."""
    paths = logits.shape[1]
    goals = centres + cloud * nn.functional.softplus(spread).repeat(1, paths)
    return goals.reshape(-1, paths, 2), torch.softmax(logits, dim=-1)


class AnchoredGoals(nn.Module):
    """Learned anchors round a centre, which is goal 0. The scene spreads and moves them."""

    def __init__(self, width: int, paths: int):
        super().__init__()
        self.parts = [2, 2, 2 * paths, paths]
        self.head = nn.Linear(width, sum(self.parts))
        self.anchors = nn.Parameter(even_normal_points(paths, 2).flatten())
        self.off_centre = _off_centre(paths)
        with torch.no_grad():
            self.head.weight[sum(self.parts[:2]) :] *= 0.1

    def forward(self, summary: Tensor, forks: Forks | None = None) -> tuple[Tensor, Tensor]:
        # What is linear is done to the head's weights and bias, and so only once, at export.
        head = torch.cat([self.head.weight.T, self.head.bias[None]])
        ends = pairwise(accumulate(self.parts, initial=0))
        centre, spread, offsets, logits = (head[:, start:end] for start, end in ends)
        cloud = torch.cat([offsets[:-1], offsets[-1:] + self.anchors]) * self.off_centre
        parts = [centre.repeat(1, logits.shape[1]), spread, cloud, logits]
        head, sizes = torch.cat(parts, dim=1), [part.shape[1] for part in parts]
        centres, spread, cloud, logits = torch.addmm(head[-1], summary, head[:-1]).split(sizes, 1)
        if forks:
            cloud, logits = cloud * forks.anchored, logits + forks.logits
        return _goals(centres, spread, cloud, logits)


class BentGoals(nn.Module):
    """Each anchor is a fixed code instead, which a small layer bends by the scene."""

    HIDDEN = 32

    def __init__(self, width: int, paths: int, code_size: int):
        super().__init__()
        self.parts = [2, 2, self.HIDDEN, 2 * paths, paths]
        self.head = nn.Linear(width, sum(self.parts))
        self.from_code = nn.Linear(code_size, self.HIDDEN, bias=False)
        self.bend = nn.Linear(self.HIDDEN, 2)
        self.codes = nn.Buffer(even_normal_points(paths, code_size))
        self.off_centre = _off_centre(paths)
        with torch.no_grad():
            self.head.weight[sum(self.parts[:3]) :] *= 0.1

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        centre, spread, hidden, offsets, logits = self.head(summary).split(self.parts, dim=-1)
        bends = self.bend(torch.relu(hidden[:, None] + self.from_code(self.codes)).flatten(0, 1))
        cloud = bends.reshape(-1, self.parts[3]) + offsets + self.codes[:, :2].flatten()
        return _goals(centre.repeat(1, logits.shape[1]), spread, cloud * self.off_centre, logits)


class PathDecoder(nn.Module):
    """One hidden layer for each goal, on that goal and the scene's summary."""

    def __init__(self, summary_width: int, width: int, paths: int, sampling: Sampling):
        super().__init__()
        self.steps = sampling.future_steps
        self.context = nn.Linear(summary_width, width)
        self.goal = nn.Linear(2, width, bias=False)
        # These let paths to nearby goals differ in their bend and timing.
        self.mode_embeddings = nn.Parameter(0.1 * torch.randn(paths, width))
        self.head = nn.Linear(width, 2 * self.steps)
        self.straight = nn.Buffer(straight_line(self.steps), persistent=False)
        nn.init.normal_(self.goal.weight, std=0.4 / POSITION_SCALE_M)
        nn.init.normal_(self.head.weight, std=0.002)
        nn.init.zeros_(self.head.bias)

    def forward(self, summary: Tensor, goals: Tensor) -> Tensor:
        """(batch, goals, steps, 2): each path is the straight line to its goal, plus a bend."""
        ends, (count, width) = goals.reshape(-1, 2), self.mode_embeddings.shape
        context = self.context(summary).repeat(1, count) + self.mode_embeddings.flatten()
        tokens = torch.addmm(context.reshape(-1, width), ends, self.goal.weight.T).relu()
        lines = torch.addmm(self.head.bias, ends, self.straight)
        paths = torch.addmm(lines, tokens, self.head.weight.T)
        return paths.reshape(-1, goals.shape[1], self.steps, 2)
