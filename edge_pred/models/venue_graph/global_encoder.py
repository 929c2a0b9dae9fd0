"""The global encoder: gated messages along the edges between people and venues."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from edge_pred.models.transformer import MASKED_LOGIT, NORM_EPSILON, Encoder
from edge_pred.models.venue_graph.architecture import Architecture, mlp
from edge_pred.models.venue_graph.geometry import EDGE_FEATURES

# Person and person, person and venue, venue and venue: an edge's kind is how many venues it has.
EDGE_KINDS = 3


class MessageLayer(nn.Module):
    head_masks: Tensor

    def __init__(self, architecture: Architecture):
        super().__init__()
        size = architecture.global_encoder
        width, self.scale = size.width, (size.width // size.heads) ** -0.5
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.edge_key, self.edge_value = (nn.Linear(architecture.edge_width, width) for _ in "kv")
        self.gate_heard, self.gate_own, self.own, self.mix = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.feed = mlp(width, size.hidden, width, normed=False)
        self.norm, self.feed_norm = (nn.LayerNorm(width, NORM_EPSILON) for _ in range(2))
        self.dropout = nn.Dropout(architecture.dropout)
        masks = torch.eye(size.heads).repeat_interleave(width // size.heads, dim=1)
        self.register_buffer("head_masks", masks, persistent=False)

    def forward(self, nodes: Tensor, rows: slice, edges: Tensor, linked: Tensor) -> Tensor:
        """New values for `rows`, given their (batch, rows, senders, ...) edges."""
        senders = self.norm(nodes)
        own = senders[:, rows]
        heard = self.heard(own, senders, edges, linked)
        gate = torch.sigmoid(self.gate_heard(heard) + self.gate_own(own))
        updated = nodes[:, rows] + self.dropout(self.mix(heard + gate * (self.own(own) - heard)))
        return updated + self.dropout(self.feed(self.feed_norm(updated)))

    def heard(self, own: Tensor, senders: Tensor, edges: Tensor, linked: Tensor) -> Tensor:
        """Attention whose keys and values are a sender's plus its edge's.

        The edges' matrices are applied to the queries and to the weighted sums, which gives the
        same result without a product for every edge.
        """
        (_, rows, count, _), (heads, width) = edges.shape, self.head_masks.shape
        queries = self.query(own)[:, :, None] * (self.head_masks * self.scale)
        keys = self.key(senders) + self.edge_key.bias
        values = self.value(senders) + self.edge_value.bias
        logits = queries.reshape(-1, rows * heads, width) @ keys.transpose(1, 2)
        logits = logits.reshape(-1, rows, heads, count) + (1 - linked) * MASKED_LOGIT
        logits = logits + (queries @ self.edge_key.weight) @ edges.transpose(2, 3)
        # A node with no edges hears nothing.
        weights = torch.softmax(logits, dim=-1) * linked
        heard = (weights.reshape(-1, rows * heads, count) @ values).reshape(-1, rows, heads, width)
        heard = heard + (weights @ edges) @ self.edge_value.weight.T
        return (heard * self.head_masks).sum(dim=2)


class GlobalEncoder(Encoder):
    """It takes `geometry.edges` where its base class takes a bias. Venues are the first nodes."""

    def __init__(self, architecture: Architecture, venues: int):
        size, edge_width = architecture.global_encoder, architecture.edge_width
        super().__init__(replace(size, layers=0), architecture.dropout)
        self.layers.extend(MessageLayer(architecture) for _ in range(size.layers))
        self.venues, self.packed = venues, architecture.packed
        self.edge = mlp(EDGE_FEATURES, edge_width, edge_width, normed=not self.packed)
        self.kinds = nn.Parameter(0.3 * torch.randn(EDGE_KINDS, edge_width))
        self.norm = nn.LayerNorm(size.width, NORM_EPSILON)

    def _encode(self, tokens: Tensor, bias: Tensor | None, read: slice) -> Tensor:
        assert bias is not None
        is_venue = (torch.arange(tokens.shape[1], device=tokens.device) < self.venues).long()
        kinds = self.kinds[is_venue[: bias.shape[1], None] + is_venue]
        edges, linked = self.edge(bias[..., :-1]) + kinds, bias[..., -1][:, :, None]
        relays = slice(0, self.venues if self.packed else None)
        for layer in self.layers[:-1]:
            updated = layer(tokens, relays, edges[:, relays], linked[:, relays])
            tokens = torch.cat([updated, tokens[:, self.venues :]], 1) if self.packed else updated
        return self.norm(self.layers[-1](tokens, read, edges[:, read], linked[:, read]))
