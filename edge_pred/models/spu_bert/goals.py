"""The goal CVAE: from a summary of the scene to where the person may be at the horizon."""

import torch
from torch import Tensor, nn

from edge_pred.models.network import best_first, distance
from edge_pred.models.spu_bert.architecture import Architecture
from edge_pred.models.spu_bert.clustering import cluster
from edge_pred.models.transformer import NORM_EPSILON

GOAL_CODE_WIDTH = 64
POSTERIOR_DRAWS = 20


class GoalCvae(nn.Module):
    """The prior is N(0, I). Its draws are stored, so a forecast has no randomness.

    `forward` gives (batch, paths, 2) goals and their probabilities. Goal 0 has the least expected
    error.
    """

    def __init__(self, architecture: Architecture):
        super().__init__()
        self.architecture = architecture
        self.goal_code = nn.Sequential(
            nn.Linear(2, GOAL_CODE_WIDTH),
            nn.GELU(),
            nn.LayerNorm(GOAL_CODE_WIDTH, NORM_EPSILON),
            nn.Dropout(architecture.dropout),
        )
        self.posterior = nn.Sequential(
            nn.Linear(architecture.goal_encoder.width + GOAL_CODE_WIDTH, 128),
            nn.GELU(),
            nn.Linear(128, 64),
            nn.GELU(),
            nn.Linear(64, 2 * architecture.latent_size),
        )
        # Sobol points cover the prior evenly, which matters when there are few.
        sobol = torch.quasirandom.SobolEngine(architecture.latent_size, scramble=True, seed=0)
        uniform = sobol.draw(architecture.latent_draws).clamp(1e-4, 1 - 1e-4)
        self.latents = nn.Buffer(torch.special.ndtri(uniform))

    def decode(self, summary: Tensor, latents: Tensor) -> Tensor:
        """(batch, draws, 2) goals, for (draws, latent) or (batch, draws, latent) latents."""
        raise NotImplementedError

    def variational_loss(self, summary: Tensor, true_goals: Tensor) -> Tensor:
        """(batch,): the KL term plus the distance of the best posterior draw."""
        moments = self.posterior(torch.cat([summary, self.goal_code(true_goals)], dim=-1))
        mean, log_variance = moments[:, None].chunk(2, dim=-1)
        noise = torch.randn_like(mean.expand(-1, POSTERIOR_DRAWS, -1))
        goals = self.decode(summary, mean + (log_variance / 2).exp() * noise)
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=(1, 2)) / 2
        return divergence + distance(goals - true_goals[:, None]).amin(dim=1)


class PublishedGoals(GoalCvae):
    """Hard k-means, whose shares serve as probabilities."""

    def __init__(self, architecture: Architecture):
        super().__init__(architecture)
        self.from_summary = nn.Linear(architecture.goal_encoder.width, 128)
        self.from_latent = nn.Linear(architecture.latent_size, 128, bias=False)
        self.head = nn.Sequential(nn.GELU(), nn.LayerNorm(128, NORM_EPSILON), nn.Linear(128, 2))

    def decode(self, summary: Tensor, latents: Tensor) -> Tensor:
        return self.head(self.from_summary(summary)[:, None] + self.from_latent(latents))

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        count, iterations = self.architecture.paths, self.architecture.cluster_iterations
        goals, shares = cluster(self.decode(summary, self.latents), count, iterations)
        order = best_first(goals, shares)
        return goals.gather(1, order[..., None].expand(-1, -1, 2)), shares.gather(1, order)


class EdgeGoals(GoalCvae):
    """One stored draw a path, round a learned centre, which is also goal 0.

    k-means would spread the goals over the likely places. A learned offset for each draw does
    that in a tenth of the operators.
    """

    HIDDEN = 32

    def __init__(self, architecture: Architecture):
        super().__init__(architecture)
        paths = architecture.paths
        # One product gives the centre, the spread, the decoder's share, the offsets and the logits.
        self.parts = [2, 2, self.HIDDEN, 2 * paths, paths]
        self.head = nn.Linear(architecture.goal_encoder.width, sum(self.parts))
        self.from_latent = nn.Linear(architecture.latent_size, self.HIDDEN, bias=False)
        self.bend = nn.Linear(self.HIDDEN, 2)
        off_centre = torch.arange(paths).clamp(max=1).float().repeat_interleave(2)
        self.off_centre = nn.Buffer(off_centre, persistent=False)
        with torch.no_grad():
            self.head.weight[sum(self.parts[:3]) :] *= 0.1

    def _bends(self, hidden: Tensor, latents: Tensor) -> Tensor:
        """(batch * draws, 2)."""
        return self.bend(torch.relu(hidden[:, None] + self.from_latent(latents)).flatten(0, 1))

    def decode(self, summary: Tensor, latents: Tensor) -> Tensor:
        centre, spread, hidden, _, _ = self.head(summary).split(self.parts, dim=-1)
        cloud = self._bends(hidden, latents).reshape(len(summary), -1, 2) + latents[..., :2]
        return centre[:, None] + cloud * nn.functional.softplus(spread)[:, None]

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        """The goals lie side by side until the end, since a last axis of two runs slowly."""
        paths = self.architecture.paths
        centre, spread, hidden, offsets, logits = self.head(summary).split(self.parts, dim=-1)
        cloud = self._bends(hidden, self.latents).reshape(-1, 2 * paths) + offsets
        cloud = (cloud + self.latents[:, :2].flatten()) * self.off_centre
        goals = centre.repeat(1, paths) + cloud * nn.functional.softplus(spread).repeat(1, paths)
        return goals.reshape(-1, paths, 2), torch.softmax(logits, dim=-1)
