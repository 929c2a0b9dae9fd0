"""THÖR-MAGNI's tracklet table, which stacks several runs and has no column for them."""

import math

from edge_pred.data.recording import Recording
from edge_pred.data.rows import read_rows, recording_of, where
from edge_pred.data.text import Text

COLUMNS = {"time": "time", "id": "ag_id", "kind": "ag_id", "x": "x", "y": "y"}


def read_thor_magni(text: Text) -> list[Recording]:
    """One recording a run. A run ends where some helmet's clock starts again."""
    # People wear the helmets. The other rigid bodies are robots and carried objects.
    rows = read_rows(text, COLUMNS, "helmet.*")
    starts = [0]
    last_seen_s: dict[str, float] = {}
    for row, (person, stamp_s) in enumerate(zip(rows["id"], rows["time"], strict=True)):
        if stamp_s < last_seen_s.get(person, -math.inf):
            starts.append(row)
            last_seen_s.clear()
        last_seen_s[person] = stamp_s
    runs = [where(rows, slice(*ends)) for ends in zip(starts, [*starts[1:], None], strict=True)]
    if len(runs) == 1:
        return [recording_of(text.path, rows)]
    return [recording_of(f"{text.path}#{number}", run) for number, run in enumerate(runs, 1)]
