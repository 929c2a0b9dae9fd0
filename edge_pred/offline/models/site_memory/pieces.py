"""Recalled pieces as tokens."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.features.inputs import COLUMNS, DOUBT, PIECES, PRESENT
from edge_pred.memory.pieces import BEFORE, SAMPLES
from edge_pred.offline.models.track_features import POSITION_SCALE_M, feature_count
from edge_pred.offline.models.transformer import masking

STEP_SCALE_M, BESIDE_SCALE_M = 0.5, 0.7
# At first the network trusts a doubted piece least.
DOUBT_LOGIT = -1.5


class Recalled(NamedTuple):
    tokens: Tensor  # (batch, pieces, width)
    present: Tensor  # (batch, pieces)
    bias: Tensor  # (batch, pieces), for the logits by which they are followed
    steps: Tensor  # (batch, pieces, 4 * (SAMPLES - 1)): between the samples, and then their mask


def constant(values: Tensor) -> Tensor:
    return nn.Buffer(values.float(), persistent=False)


def for_x_and_y(matrix: np.ndarray) -> Tensor:
    return constant(torch.from_numpy(np.kron(matrix, np.eye(2))))


class PieceTokens(nn.Module):
    """Each piece is read beside the person's own track, so its token says how alike they are."""

    def __init__(self, sampling: Sampling, width: int):
        super().__init__()
        columns = len(COLUMNS[PIECES])
        self.piece = nn.Linear(columns + 2 * (SAMPLES - 1), width)
        self.person = nn.Linear(feature_count(sampling), width, bias=False)
        scale, offsets = torch.ones(self.piece.in_features), np.eye(SAMPLES)
        scale[: 2 * SAMPLES], offsets[BEFORE] = 1 / POSITION_SCALE_M, 0
        scale[2 * BEFORE : 2 * BEFORE + 2] = 1 / BESIDE_SCALE_M
        self.scale, self.to_steps = constant(scale), for_x_and_y(np.diff(offsets) / STEP_SCALE_M)
        ends = torch.eye(SAMPLES).repeat_interleave(2, dim=1)
        self.to_both_seen = constant(ends[:, 2:] + ends[:, :-2])

    def forward(self, pieces: Tensor, person: Tensor) -> Recalled:
        (_, count, columns), width = pieces.shape, self.piece.out_features
        flat, present = pieces.flatten(0, 1), pieces[..., PRESENT]
        offsets, seen, _ = flat.split([2 * SAMPLES, SAMPLES, columns - 3 * SAMPLES], dim=1)
        known = torch.addmm(-torch.ones_like(self.to_both_seen[0]), seen, self.to_both_seen).relu()
        steps = (offsets @ self.to_steps) * known
        shared = torch.addmm(self.piece.bias, person, self.person.weight.T).repeat(1, count)
        own, weight = torch.cat([flat, steps], dim=1), self.piece.weight * self.scale
        tokens = torch.addmm(shared.reshape(-1, width), own, weight.T).relu()
        return Recalled(
            tokens.unflatten(0, (-1, count)),
            present,
            masking(present) + pieces[..., DOUBT] * DOUBT_LOGIT,
            torch.cat([steps, known], dim=1).unflatten(0, (-1, count)),
        )
