"""SPU-BERT: propose goals, and walk a path to each."""

import torch
from torch import Tensor, nn

from edge_pred.core.settings import Sampling
from edge_pred.models.network import Network, anchored_loss, hold_unknown_people, step_errors
from edge_pred.models.spu_bert.architecture import Architecture
from edge_pred.models.spu_bert.goals import EdgeGoals, PublishedGoals
from edge_pred.models.spu_bert.packed_encoders import (
    PackedGoalEncoder,
    PackedPathEncoder,
    PackedSingleEncoder,
)
from edge_pred.models.spu_bert.step_encoders import StepGoalEncoder, StepPathEncoder

# The edge preset is also trained on what it outputs, and weighs the CVAE's loss less.
PUBLISHED_LOSS_WEIGHT = 0.02


class SpuBert(Network):
    """With one path there are no goals, and only the path encoder remains."""

    def __init__(self, architecture: Architecture, sampling: Sampling):
        super().__init__(architecture, sampling)
        packed, single = architecture.packed, architecture.paths == 1
        if not single:
            goal_encoder = PackedGoalEncoder if packed else StepGoalEncoder
            size = architecture.goal_encoder
            self.goal_encoder: nn.Module = goal_encoder(size, sampling, architecture.dropout)
            self.goals = EdgeGoals(architecture) if packed else PublishedGoals(architecture)
        if packed and not single:
            widths = architecture.goal_encoder.width, architecture.path_encoder.width
            self.path_encoder: nn.Module = PackedPathEncoder(*widths, architecture.paths, sampling)
        else:
            path_encoder = PackedSingleEncoder if packed else StepPathEncoder
            size = architecture.path_encoder
            self.path_encoder = path_encoder(size, sampling, architecture.dropout)
        if not packed:
            self.apply(_initialise_as_bert)

    def forward(self, tracks: Tensor) -> tuple[Tensor, Tensor]:
        if self.paths == 1:
            paths = self.path_encoder(tracks, None)
            probabilities = torch.ones_like(tracks[:, :1, 0, 0])
        else:
            summary = self.goal_encoder(tracks)
            goals, probabilities = self.goals(summary)
            paths = self.path_encoder(summary if self.architecture.packed else tracks, goals)
        return hold_unknown_people(paths, tracks), probabilities

    def loss(self, tracks: Tensor, future: Tensor, known: Tensor) -> Tensor:
        if self.paths == 1:
            return step_errors(self(tracks)[0], future, known).mean()
        true_goals, arrived = future[:, -1:], known[:, -1]
        summary = self.goal_encoder(tracks)
        variational = self.goals.variational_loss(summary, true_goals[:, 0])
        if not self.architecture.packed:
            guided = step_errors(self.path_encoder(tracks, true_goals), future, known)
            return ((variational + guided.mean(dim=(1, 2))) * arrived).mean()

        goals, probabilities = self.goals(summary)
        paths = hold_unknown_people(self.path_encoder(summary, goals), tracks)
        anchored = anchored_loss(paths, probabilities, future, known)
        return (anchored + PUBLISHED_LOSS_WEIGHT * variational * arrived).mean()


def _initialise_as_bert(module: nn.Module) -> None:
    if isinstance(module, nn.Linear | nn.Embedding):
        nn.init.normal_(module.weight, std=0.02)
    if isinstance(module, nn.Linear) and module.bias is not None:
        nn.init.zeros_(module.bias)
