"""The recalled pieces' pull on the paths.

The network gives only shares of the pieces' steps. So it can follow a route of a shape that it
never trained on.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge_pred.core.settings import KEYFRAME_S, Sampling
from edge_pred.memory.pieces import AFTER, BEFORE
from edge_pred.offline.models.site_memory.pieces import (
    STEP_SCALE_M,
    Recalled,
    constant,
    for_x_and_y,
)

# At first the network trusts itself more than any piece.
OWN_LOGIT = 2.0
# After path 0, this many take no steps from any piece.
FREE_PATHS = 3
# The other paths at first take most of what they are offered.
TAKING_LOGIT = 1.5


class Following(nn.Module):
    """Scores the pieces, and turns shares of their steps into a bend of a path."""

    def __init__(self, sampling: Sampling, width: int, queries: int):
        super().__init__()
        self.query, self.own_logit = nn.Linear(width, queries * width), nn.Linear(width, 1)
        path_s = np.append(0, sampling.future_offsets_s)
        piece_s = np.arange(AFTER + 1) * KEYFRAME_S
        at_rounds = np.array([np.interp(piece_s, path_s, one) for one in np.eye(len(path_s))[1:]])
        at_steps = [np.interp(path_s[1:], piece_s, one) for one in np.tri(AFTER + 1).T[1:]]
        # A piece's steps before its moment are not followed.
        to_steps = np.pad(np.diff(at_rounds), ((0, 0), (BEFORE, 0))) / STEP_SCALE_M
        to_path = np.pad(at_steps, ((BEFORE, 0), (0, 0))) * STEP_SCALE_M
        # The pieces' steps are added, and path 0's are taken away as far as the pieces' are known.
        self.to_factors = for_x_and_y(np.hstack([0 * to_steps, -to_steps]))
        self.factors = constant(torch.tensor([1, 0]).repeat_interleave(2 * len(to_path)))
        self.to_path = for_x_and_y(np.vstack([to_path, to_path]))

    def _scores(self, summary: Tensor, recalled: Recalled) -> Tensor:
        """(batch, queries * pieces)."""
        width, weight = summary.shape[1], self.query.weight
        query = torch.addmm(self.query.bias * width**-0.5, summary, weight.T * width**-0.5)
        queries = query.reshape(-1, len(weight) // width, width)
        return (queries @ recalled.tokens.transpose(1, 2)).flatten(1)

    def _shares(self, summary: Tensor, logits: Tensor) -> Tensor:
        own_logit = torch.addmm(self.own_logit.bias + OWN_LOGIT, summary, self.own_logit.weight.T)
        shares = torch.softmax(torch.cat([own_logit, logits], dim=1), dim=1)
        return shares.split([1, logits.shape[1]], dim=1)[1]

    def _factors(self, paths: Tensor) -> Tensor:
        return torch.addmm(self.factors, paths[:, 0].flatten(1), self.to_factors)


class Forks(NamedTuple):
    shares: Tensor  # (batch, paths, pieces): how much of each piece's steps each path takes
    anchored: Tensor  # (batch, 2 * paths): how far each goal keeps its anchor's offset
    logits: Tensor  # (batch, paths), which add to the anchors'


class Forking(Following):
    """Each of the last paths follows one piece, and is an ordinary anchor where that is absent.

    Path 0 follows the mix, the free paths follow nothing, and the rest take a part of the mix.
    """

    def __init__(self, sampling: Sampling, width: int, paths: int):
        super().__init__(sampling, width, queries=3)
        pieces = sampling.pieces
        self.mixing = nn.Linear(width, paths)
        # Far enough out, a sigmoid is 0 or 1 in any precision.
        fixed = torch.tensor([30] + [-30] * FREE_PATHS + [0] * (paths - 1 - FREE_PATHS))
        self.fixed, self.is_learned = constant(fixed), constant(fixed == 0)
        own_path = torch.eye(paths)[-pieces:]
        self.to_paths, self.ones = constant(own_path), constant(torch.ones(2 * paths))
        self.to_offsets = constant(-own_path.repeat_interleave(2, dim=1))
        self.to_own_piece = constant((own_path[..., None] * torch.eye(pieces)[:, None]).flatten(1))
        self.to_each_piece = constant(torch.eye(paths).repeat_interleave(pieces, dim=1))
        nn.init.constant_(self.mixing.bias, TAKING_LOGIT)

    def forks(self, summary: Tensor, recalled: Recalled) -> Forks:
        pieces, paths = self.to_paths.shape
        mix, follow, odds = self._scores(summary, recalled).split([pieces] * 3, dim=1)
        followed = torch.sigmoid(follow + recalled.bias + TAKING_LOGIT)
        anchored = torch.addmm(self.ones, followed, self.to_offsets)
        bias = self.mixing.bias * self.is_learned + self.fixed
        gates = torch.sigmoid(torch.addmm(bias, summary, self.mixing.weight.T * self.is_learned))
        gates = gates * torch.addmm(self.ones[:paths], followed, -self.to_paths)
        mixed = self._shares(summary, mix + recalled.bias).repeat(1, paths)
        shares = (gates @ self.to_each_piece) * mixed + followed @ self.to_own_piece
        logits = (odds * recalled.present) @ self.to_paths
        return Forks(shares.reshape(-1, paths, pieces), anchored, logits)

    def bent(self, paths: Tensor, shares: Tensor, recalled: Recalled) -> Tensor:
        steps = recalled.steps * self._factors(paths)[:, None]
        bends = (steps.flatten(0, 1) @ self.to_path).unflatten(0, (-1, shares.shape[2]))
        return paths + (shares @ bends).reshape(-1, *paths.shape[1:])
