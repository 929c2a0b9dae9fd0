"""TrajNet++ ndjson: a line for each sighting, and for each scene one that states the rate."""

import json
import re
import sys
from array import array
from dataclasses import replace

import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.text import Text

SIGN = re.compile(r'\{\s*"(?:scene"\s*:\s*\{|track"\s*:\s*\{[^{}]*"f"\s*:)')


def read_trajnetpp(text: Text, reading: Reading) -> Recording:
    path, rows, ids, sample_rates_hz = text.path, array("d"), [], set()
    for number, line in enumerate(text.lines(), 1):
        try:
            entry = json.loads(line) if line.strip() else {}
            if "scene" in entry and entry["scene"].get("fps"):
                sample_rates_hz.add(float(entry["scene"]["fps"]))
            # A file of results also holds forecasts, which are not sightings.
            if "track" in entry and entry["track"].get("prediction_number") is None:
                rows.extend([float(entry["track"][key]) for key in "fxy"])
                ids.append(sys.intern(str(entry["track"]["p"])))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: not a TrajNet++ row ({error!r})") from None
    table = np.array(rows).reshape(-1, 3)
    by_frame = Recording.from_rows(str(path), table[:, 0], ids, table[:, 1:])
    if len(sample_rates_hz) == 1:
        # The stated rate is that of the samples, which keep their video's frame numbers.
        fps = sample_rates_hz.pop() * (by_frame.interval_s or 1)
    else:
        fps = reading.frame_rate() or 0.0
    if not 0 < fps < np.inf:
        raise InputError(f"{path} does not state one sample rate. Give its frame rate with --fps.")
    return replace(by_frame, stamps_s=by_frame.stamps_s / fps)
