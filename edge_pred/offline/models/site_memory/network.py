"""The person's token reads the others, then each of 20 anchors becomes a goal and a path."""

from typing import Any

import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.offline.models.network import Network, anchored_loss, hold_unknown_people, mlp
from edge_pred.offline.models.site_memory.anchors import AnchoredGoals, PathDecoder
from edge_pred.offline.models.site_memory.architecture import Architecture
from edge_pred.offline.models.site_memory.following import Following, Forking
from edge_pred.offline.models.site_memory.pieces import PieceTokens, Recalled
from edge_pred.offline.models.track_features import feature_count, track_features
from edge_pred.offline.models.transformer import FIRST, FirstTokenEncoder, key_bias

# At the other networks' weight, a fork's arms hold their shares less well.
NLL_WEIGHT = 0.06


class Scene(nn.Module):
    """No token has a slot number, so the order of neighbours and of pieces cannot matter."""

    def __init__(self, architecture: Architecture, sampling: Sampling):
        super().__init__()
        features, size = feature_count(sampling), architecture.encoder
        self.own = mlp(features, size.hidden, size.width)
        self.other, self.robot = nn.Linear(features, size.width), nn.Linear(features, size.width)
        self.pieces = PieceTokens(sampling, size.width)
        self.encoder = FirstTokenEncoder(size, architecture.dropout)
        # Layer norms bound what passes through them, so speed also takes this way round.
        self.shortcut = nn.Linear(features, size.width, bias=False)

    def forward(self, tracks: Tensor, robot: Tensor, pieces: Tensor) -> tuple[Tensor, Recalled]:
        features = track_features(torch.cat([tracks, robot], dim=1))
        (_, agents, count), features = features.shape, features.flatten(1)
        own, others, robots = features.split([count, (agents - 2) * count, count], dim=1)
        recalled, width = self.pieces(pieces, own), self.other.out_features
        others = self.other(others.reshape(-1, count)).relu().reshape(-1, (agents - 2) * width)
        tokens = [self.own(own), others, self.robot(robots).relu(), recalled.tokens.flatten(1)]
        now = torch.arange(agents, device=tracks.device) * count + 3 * tracks.shape[2] - 1
        bias = key_bias(torch.cat([features.index_select(1, now), recalled.present], dim=1))
        summary = self.encoder(torch.cat(tokens, 1).unflatten(1, (-1, width)), bias, FIRST)
        return torch.addmm(summary, own, self.shortcut.weight.T), recalled


class SiteMemory(Network):
    def __init__(self, architecture: Architecture, sampling: Sampling):
        super().__init__(architecture, sampling)
        width, paths = architecture.encoder.width, architecture.paths
        self.scene, self.goals = Scene(architecture, sampling), AnchoredGoals(width, paths)
        self.path_encoder = PathDecoder(width, architecture.path_hidden, paths, sampling)
        self.following: Any = self._new_following(width, paths)

    def _new_following(self, width: int, paths: int) -> Following:
        return Forking(self.sampling, width, paths)

    def forward(self, tracks: Tensor, robot: Tensor, pieces: Tensor) -> tuple[Tensor, Tensor]:
        summary, recalled = self.scene(tracks, robot, pieces)
        forks = self.following.forks(summary, recalled)
        goals, probabilities = self.goals(summary, forks)
        paths = self.following.bent(self.path_encoder(summary, goals), forks.shares, recalled)
        return hold_unknown_people(paths, tracks), probabilities

    def loss(
        self, tracks: Tensor, robot: Tensor, pieces: Tensor, future: Tensor, known: Tensor
    ) -> Tensor:
        paths, probabilities = self(tracks, robot, pieces)
        return anchored_loss(paths, probabilities, future, known, nll_weight=NLL_WEIGHT).mean()
