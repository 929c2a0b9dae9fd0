"""What a recording holds, as a table and as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from edge_pred.core.errors import InputError
from edge_pred.core.files import replacing
from edge_pred.core.settings import Sampling
from edge_pred.core.transforms import as_xy
from edge_pred.data.recording import Recording
from edge_pred.data.windows import protocol_windows
from edge_pred.evaluation.tables import markdown_table

PICTURE_TYPES = ("png", "svg", "pdf", "jpg")


def summary_table(recordings: Sequence[Recording]) -> str:
    rows: list[list[object]] = []
    for recording in recordings:
        table, speeds_m_s = recording.sightings, recording.speeds_m_s()
        last = table.last_rows()
        lengths_s = table.stamps_s[last] - table.stamps_s[np.append(0, last[:-1] + 1)]
        rows.append(
            [
                recording.short_name,
                "no" if recording.robot_poses is None else "yes",
                f"{np.ptp(recording.stamps_s):.1f}",
                f"{1 / recording.interval_s:.1f}" if recording.interval_s else "",
                len(last),
                np.unique(recording.stamps_s, return_counts=True)[1].max(),
                f"{np.median(lengths_s):.1f}",
                f"{np.median(speeds_m_s):.2f}" if len(speeds_m_s) else "",
                f"{len(protocol_windows(recording, Sampling()).tracks):,}",
            ]
        )
    headers = ["recording", "pose", "s", "Hz", "ids", "most at once", "median track s"]
    return markdown_table(rows, [*headers, "median m/s", "windows"], text_columns=2)


def picture_type(path: Path) -> str:
    kind = path.suffix.lower().lstrip(".")
    if kind not in PICTURE_TYPES:
        raise InputError(f"{path} must end in one of {', '.join(PICTURE_TYPES)}")
    return kind


def write_picture(path: Path, recording: Recording) -> None:
    kind = picture_type(path)
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    figure.suptitle(recording.short_name, parse_math=False)
    ground, speeds = figure.subplots(1, 2, width_ratios=(2, 1))

    table = recording.sightings
    gaps = np.diff(table.stamps_s) > max(Sampling.max_gap_s, 1.5 * recording.interval_s)
    breaks = np.flatnonzero((np.diff(table.tracks) != 0) | gaps) + 1
    pieces = np.split(as_xy(table.points), breaks)
    colours = [f"C{track % 10}" for track in table.tracks[np.append(0, breaks)]]
    ground.add_collection(LineCollection(pieces, colors=colours, linewidths=0.8, alpha=0.7))
    starts = np.array([piece[0] for piece in pieces])
    ground.scatter(*starts.T, s=6, c=colours, label="a track starts")
    if recording.robot_poses is not None:
        ground.plot(*recording.robot_poses[:, :2].T, color="black", linewidth=2, label="robot")
    ground.set(xlabel="x, m", ylabel="y, m")
    ground.set_aspect("equal", adjustable="datalim")
    ground.legend(loc="upper right")
    speeds.hist(recording.speeds_m_s(), bins=40)
    speeds.set(xlabel="speed, m/s", ylabel="sightings")
    with replacing(path) as scratch:
        figure.savefig(scratch, format=kind)
