"""All that is learned of one floor, which is set aside and comes back as a whole."""

from collections.abc import Callable
from pathlib import Path

from edge_pred.core.settings import Sampling
from edge_pred.localisation.relocalisations import Verdict
from edge_pred.localisation.site_log import SiteLog
from edge_pred.localisation.sketch import Sketch
from edge_pred.memory.file import StoredMemory
from edge_pred.memory.grid import FIRST_DOUBT, Memory
from edge_pred.memory.writer import Writer
from edge_pred.uncertainty.scorer import ForecastScorer
from edge_pred.walls.walls import Walls

# Networks from before the varied recall answer as they were released, with a file in this doubt.
UNVARIED_DOUBT = 0.95

NewScorer = Callable[[], ForecastScorer | None]


class Learning:
    """What is being learned in one frame. A model with no memory has no writer."""

    def __init__(self, memory: Memory | None, is_anchored: bool) -> None:
        self.log = SiteLog(0 if memory is None else memory.keyframe, is_anchored)
        self.memory = memory
        self.writer = None if memory is None else Writer(memory)


class Floor:
    """`loaded` is the file that it starts from, which it takes in at its first `reset`."""

    def __init__(
        self, sampling: Sampling, new_scorer: NewScorer, loaded: StoredMemory | None = None
    ) -> None:
        self._has_memory, self._new_scorer = sampling.pieces > 0, new_scorer
        self._first_doubt = FIRST_DOUBT if sampling.varied_pieces else UNVARIED_DOUBT
        self.loaded, self.walls = loaded, Walls(sampling.period_s)
        self.learning = Learning(None, is_anchored=bool(loaded))
        self.scorer: ForecastScorer | None = None
        self.saved: dict[Path, bytes] = {}  # its files, and the digest that each was given
        self.file: Path | None = None  # the one that the node keeps it in
        self.sketch = loaded.sketch if loaded else None  # of its fullest map
        self.part: Sketch | None = None  # of a later map, that shows less
        # Since when no map has shown the whole floor, so that the robot may be on another.
        self.unsure_keyframe: int | None = 0

    @property
    def keyframe(self) -> int:
        return self.learning.log.clock.number

    @property
    def pieces(self) -> int:
        return len(self.learning.memory or ())

    @property
    def changes(self) -> int:
        """It grows whenever the memory learns or forgets."""
        return self.learning.writer.changes if self.learning.writer else 0

    @property
    def has_learned(self) -> bool:
        """Whether anything has a place in its frame."""
        memory = self.learning.memory
        has_pieces = memory is not None and memory.grid_in_site is not None
        return bool(self.loaded or self.walls.has_learned or has_pieces)

    def reset(self, is_anchored: bool, memory: Memory | None = None) -> None:
        """Go on from `memory`, or else from what was loaded."""
        if memory is None and self._has_memory:
            loaded = self.loaded
            memory = (
                Memory.of(loaded.pieces, loaded.grid_in_site, loaded.traffic)
                if loaded
                else Memory()
            )
            memory.doubt = self._first_doubt
        self.learning = Learning(memory, is_anchored or bool(self.loaded))
        self.scorer = self._new_scorer()
        self.walls.reset()
        self.saved.clear()  # Replacing those files would now lose what they hold.
        if self.unsure_keyframe is not None:
            self.unsure_keyframe = self.keyframe

    def empty_learning(self, is_anchored: bool) -> Learning:
        return Learning(Memory() if self._has_memory else None, is_anchored)

    def follow(self, verdict: Verdict) -> None:
        if self.learning.writer:
            self.learning.writer.follow(verdict)
        self.walls.follow(verdict)

    def mapped(self, sketch: Sketch | None, is_whole: bool) -> None:
        """The sketch must not shrink, or a map that grew from the lift could become any floor."""
        if is_whole:
            self.sketch, self.part, self.unsure_keyframe = sketch, None, None
            return
        self.part = sketch or self.part
        if self.unsure_keyframe is None:
            self.unsure_keyframe = self.keyframe

    def leave(self, since_keyframe: int) -> None:
        """What was learned since then is another floor's."""
        self.walls.replace(None)
        self.part = None
        if self.learning.log.is_anchored:
            self.follow(self.learning.log.left(since_keyframe))
        else:  # It was never told where the site is, so nothing has a place to come back to.
            self.learning = self.empty_learning(is_anchored=True)
