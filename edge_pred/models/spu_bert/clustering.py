"""k-means with a fixed number of steps, as a static graph that treats each person alone."""

import torch
from torch import Tensor

# Gives the old centre a little weight, so that an empty cluster stays where it is.
STAY_WEIGHT = 1e-3


def cluster(points: Tensor, count: int, iterations: int) -> tuple[Tensor, Tensor]:
    """(batch, count, 2) centres of (batch, draws, 2) points, and their (batch, count) shares.

    The first `count` points are the seeds. A centre jumps when rounding takes a point from it.
    """
    centres = points[:, :count]
    # With a column of ones, one product gives the logits, and another the sums and the counts.
    lifted = torch.cat([points, torch.ones_like(points[..., :1])], dim=-1)
    for _ in range(iterations):
        half_square = (centres * centres).sum(dim=-1, keepdim=True) * -0.5
        closeness = lifted @ torch.cat([centres, half_square], dim=-1).transpose(1, 2)
        nearest = closeness.argmax(dim=-1, keepdim=True)
        members = (nearest == torch.arange(count, device=points.device)).to(points.dtype)
        sums, sizes = (members.transpose(1, 2) @ lifted).split([2, 1], dim=-1)
        centres = (sums + STAY_WEIGHT * centres) / (sizes + STAY_WEIGHT)
    return centres, sizes[..., 0] / points.shape[1]
