"""`site-memory` from before its paths forked. No weights ship, but users' folders hold it."""

from torch import Tensor

from edge_pred.offline.models.network import hold_unknown_people
from edge_pred.offline.models.site_memory.following import Following
from edge_pred.offline.models.site_memory.network import SiteMemory
from edge_pred.offline.models.site_memory.pieces import Recalled


class FollowingAlike(Following):
    """Bends all the paths alike, so that path 0's steps become a mix of its own and the pieces'."""

    def forward(self, paths: Tensor, summary: Tensor, recalled: Recalled) -> Tensor:
        """`paths` are (batch, paths, steps, 2)."""
        shares = self._shares(summary, self._scores(summary, recalled) + recalled.bias)
        mixed = (shares.reshape(-1, 1, shares.shape[1]) @ recalled.steps).flatten(1)
        bend = (mixed * self._factors(paths)) @ self.to_path
        return paths + bend.reshape(-1, 1, *paths.shape[2:])


class UnforkedSiteMemory(SiteMemory):
    def _new_following(self, width: int, paths: int) -> Following:
        return FollowingAlike(self.sampling, width, queries=1)

    def forward(self, tracks: Tensor, robot: Tensor, pieces: Tensor) -> tuple[Tensor, Tensor]:
        summary, recalled = self.scene(tracks, robot, pieces)
        goals, probabilities = self.goals(summary)
        paths = self.following(self.path_encoder(summary, goals), summary, recalled)
        return hold_unknown_people(paths, tracks), probabilities
