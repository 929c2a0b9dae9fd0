"""The shell command that replays a moment."""

import math
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from edge_pred.offline.report.moments import Moment
from edge_pred.offline.report.pictures import WITHIN_M

BEFORE_S, AFTER_S, LONGEST_S = 4, 4, 30
# The limits of `demo --warm-up`, and its default.
WARM_UP_S, LONGEST_WARM_UP_S = 300, 86_400


def replay_command(moment: Moment, options: Sequence[str]) -> str:
    """It runs from any folder. `options` say how the report read and forecast the recording."""
    recording = moment.recording
    start_s = max(math.floor(moment.from_s - recording.timeline.span_s[0] - BEFORE_S), 0)
    seconds = min(math.ceil(moment.to_s - moment.from_s) + BEFORE_S + AFTER_S, LONGEST_S)
    words = ["edge-pred", "demo", str(Path(recording.name).absolute())]
    words += [f"--start={start_s}", f"--seconds={seconds}"]
    # From the start, so that the memory and the radii have learned what the report's had.
    if start_s > WARM_UP_S:
        words.append(f"--warm-up={min(start_s, LONGEST_WARM_UP_S)}")
    if moment.is_at_robot and not recording.robot_at_origin:
        words.append(f"--within={WITHIN_M:g}")
    return " ".join(map(quoted, [*words, *options]))


def quoted(word: str) -> str:
    """A page cannot hold a control character or a stray byte, so Bash's $'...' spells those."""
    if word.isprintable():
        return shlex.quote(word)
    plain = set(range(0x20, 0x7F)) - set(b"\\'!")
    return "$'" + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in os.fsencode(word)) + "'"
