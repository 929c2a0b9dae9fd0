"""Many memories' traffic as one memory's, with what they have inherited counted once."""

import numpy as np

from edge_pred.memory.traffic import MAX_TILES, MAX_WATCHED_S, TILE_SHAPE, WATCHED_S, Tiles


class TrafficMerge:
    """Add the memories whose ancestors have watched longest first.

    Each cell's counts are taken or left together, so that whatever is left out biases no rate.
    """

    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], np.ndarray] = {}  # the ancestors', and all since
        self._ancestors: set[bytes] = set()

    @property
    def tiles(self) -> Tiles:
        """Of too many, the least watched are left out."""
        sums = {key: both.sum(axis=0) for key, both in self._tiles.items()}
        keys = sorted(sums, key=lambda key: (sums[key][WATCHED_S].sum(), key))[-MAX_TILES:]
        return {key: sums[key] / (sums[key][WATCHED_S] / MAX_WATCHED_S).clip(min=1) for key in keys}

    def add(self, traffic: Tiles, inherited: Tiles, is_related: bool) -> None:
        """A memory that has inherited nothing may itself be an ancestor."""
        inherited, nothing = inherited or traffic, np.zeros(TILE_SHAPE, np.float32)
        mark = np.array([tile.sum() for tile in inherited.values()]).tobytes()
        is_related |= mark in self._ancestors
        self._ancestors.add(mark)
        for key in traffic.keys() | inherited.keys():
            counts, start = traffic.get(key, nothing), inherited.get(key, nothing)
            ancestors, since = self._tiles.setdefault(key, np.stack([nothing, nothing]))
            if is_related:
                np.copyto(ancestors, start, where=start[WATCHED_S] > ancestors[WATCHED_S])
            else:
                ancestors += start
            # Where an ancestor has watched for longer, it may be a merge that holds this memory.
            is_new = counts[WATCHED_S] > (ancestors if is_related else start)[WATCHED_S]
            since += (counts - start).clip(min=0) * is_new
