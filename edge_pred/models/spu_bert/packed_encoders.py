"""SPU-BERT's encoders made cheap: one token a track, encoded once for all the goals.

Tensors are matrices where they can be, so that a product, its bias and its ReLU are one operator.
"""

import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.models.network import mlp
from edge_pred.models.track_features import (
    POSITION_SCALE_M,
    feature_count,
    presence_bias,
    running_sum,
    track_features,
)
from edge_pred.models.transformer import FIRST, EncoderSize, FirstTokenEncoder


class PackedSequence(nn.Module):
    """The person's token and the neighbours'."""

    def __init__(self, size: EncoderSize, sampling: Sampling, dropout: float):
        super().__init__()
        features, self.width = feature_count(sampling), size.width
        self.own = mlp(features, size.hidden, size.width)
        # Neighbours get no slot number, so their order cannot matter.
        self.other = nn.Sequential(nn.Linear(features, size.width), nn.ReLU())
        self.encoder = FirstTokenEncoder(size, dropout)

    def forward(self, tracks: Tensor, read: slice) -> tuple[Tensor, Tensor]:
        """The tokens that are read, and the person's own features."""
        features = track_features(tracks)
        _, agents, count = features.shape
        own, others = features.flatten(1).split([count, (agents - 1) * count], dim=1)
        others = self.other(others.reshape(-1, count)).reshape(-1, (agents - 1) * self.width)
        tokens = torch.cat([self.own(own), others], dim=1).reshape(-1, agents, self.width)
        return self.encoder(tokens, presence_bias(tracks), read), own


class PackedGoalEncoder(nn.Module):
    def __init__(self, size: EncoderSize, sampling: Sampling, dropout: float):
        super().__init__()
        self.sequence = PackedSequence(size, sampling, dropout)
        # Layer norms bound what passes through them, so speed also takes this way round.
        self.shortcut = nn.Linear(feature_count(sampling), size.width, bias=False)

    def forward(self, tracks: Tensor) -> Tensor:
        summary, features = self.sequence(tracks, FIRST)
        return torch.addmm(summary, features, self.shortcut.weight.T)


class PackedPathEncoder(nn.Module):
    """One token a goal. It shares the goal encoder's summary, instead of attending again."""

    def __init__(self, summary_width: int, width: int, paths: int, sampling: Sampling):
        super().__init__()
        self.steps = sampling.future_steps
        self.context = nn.Linear(summary_width, width)
        self.goal = nn.Linear(2, width, bias=False)
        # These let paths to nearby goals differ in their bend and timing.
        self.mode_embeddings = nn.Parameter(0.1 * torch.randn(paths, width))
        self.head = nn.Linear(width, 2 * self.steps)
        progress = torch.arange(1, self.steps + 1) / self.steps
        self.straight = nn.Buffer(torch.kron(progress[None], torch.eye(2)), persistent=False)
        nn.init.normal_(self.goal.weight, std=0.4 / POSITION_SCALE_M)
        nn.init.normal_(self.head.weight, std=0.002)
        nn.init.zeros_(self.head.bias)

    def forward(self, summary: Tensor, goals: Tensor) -> Tensor:
        """(batch, goals, steps, 2): each path is the straight line to its goal, plus a bend."""
        ends, context = goals.reshape(-1, 2), self.context(summary)[:, None] + self.mode_embeddings
        tokens = torch.addmm(context.flatten(0, 1), ends, self.goal.weight.T).relu()
        lines = torch.addmm(self.head.bias, ends, self.straight)
        paths = torch.addmm(lines, tokens, self.head.weight.T)
        return paths.reshape(-1, goals.shape[1], self.steps, 2)


class PackedSingleEncoder(nn.Module):
    """The goal is masked, so the person's own token carries the whole path."""

    def __init__(self, size: EncoderSize, sampling: Sampling, dropout: float):
        super().__init__()
        self.steps = sampling.future_steps
        self.summary = PackedGoalEncoder(size, sampling, dropout)
        self.head = nn.Linear(size.width, 2 * self.steps)
        self.summed = nn.Buffer(running_sum(self.steps) / self.steps, persistent=False)

    def forward(self, tracks: Tensor, goals: None) -> Tensor:
        return (self.head(self.summary(tracks)) @ self.summed).reshape(-1, 1, self.steps, 2)
