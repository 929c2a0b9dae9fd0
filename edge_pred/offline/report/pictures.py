"""The page's pictures, as PNG files."""

import numpy as np

from edge_pred.core.transforms import as_points
from edge_pred.memory.survey import Survey
from edge_pred.offline.plots.animation import Scene
from edge_pred.offline.plots.labels import short_labels
from edge_pred.offline.plots.memory import memory_picture
from edge_pred.offline.plots.tracker import arrivals_picture, ids_and_view_picture, timeline_picture
from edge_pred.offline.report.findings import Findings
from edge_pred.offline.report.moments import Moment
from edge_pred.uncertainty.radii import COVERAGE_LEVEL
from edge_pred.walls.occupancy import OccupancyMap

# Someone who is first seen this near leaves a robot at walking pace about a second.
SUDDEN_M, WITHIN_M = 2.0, 6.0


def overview_pictures(findings: Findings, occupancy: OccupancyMap | None) -> dict[str, bytes]:
    """By name, those that there is something to draw for."""
    health, pictures = findings.health, {}
    at = findings.largest if health.recordings else 0
    recording = health.recordings[at] if health.recordings else None
    if health.stamps_s and len(messages_s := health.stamps_s[at]) > 1:
        first_s = recording.timeline.span_s[0] if recording else messages_s[0]
        log, late = recording.intake if recording else health.logs[0], np.empty((0, 2))
        if log and len(health.lags_s):
            logged_s, stamps_s = log.messages_s.T
            late = np.column_stack([stamps_s - first_s, logged_s - stamps_s])
        spells = findings.spells[at] if recording else []
        spans_s = [(from_s - first_s, to_s - first_s) for from_s, to_s, _ in spells]
        rows_s = recording.stamps_s - first_s if recording else np.empty(0)
        longest_s = sorted(spans_s, key=lambda span_s: span_s[0] - span_s[1])
        pictures["timeline"] = timeline_picture(messages_s - first_s, rows_s, late, longest_s)
    if not recording:
        return pictures
    pictures["ids"] = ids_and_view_picture(health.lifetimes_s, health.round_robot)
    points, from_robot_m, _ = health.arrivals[at]
    robot = as_points(recording.timeline.robot[:, 1:3].copy())
    pictures["arrivals"] = arrivals_picture(
        points,
        from_robot_m < SUDDEN_M,
        SUDDEN_M,
        recording.sightings.points,
        robot,
        recording.frame,
        occupancy,
    )
    if findings.memory and len(findings.memory.pieces.points):
        pictures["memory"] = memory_picture(Survey.of(findings.memory), "The memory", occupancy)
    return pictures


def moment_picture(moment: Moment, findings: Findings, occupancy: OccupancyMap | None) -> bytes:
    forecast, manifest = moment.forecast, findings.manifest
    assert forecast
    labels, probability = short_labels(forecast.ids), COVERAGE_LEVEL if manifest.radii else None
    # A fault may be anyone's, so everyone is shown.
    within_m = None if forecast.ids else WITHIN_M
    scene = Scene(
        moment.recording,
        [forecast],
        manifest.model,
        labels,
        probability,
        within_m,
        occupancy,
        moment.places,
    )
    return scene.still(moment.person)
