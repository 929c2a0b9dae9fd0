"""The node's diagnostics, as plain values."""

import statistics
from collections import deque
from typing import NamedTuple

from edge_pred.ros.serving.engine_builds import EngineBuilds
from edge_pred.ros.serving.result import Status, TickResult
from edge_pred.ros.serving.service import Service
from edge_pred.tracking.told_velocities import ALL_ZEROS

RECENT_TICKS = 100
# Listed even at zero, so that a dashboard has them from the start.
DROP_CAUSES = "no_transform wrong_stamp non_finite at_origin impossible coasted other_label"
ALWAYS_COUNTED = ("missed_ticks", *(f"dropped_{cause}" for cause in DROP_CAUSES.split()))


class Diagnostics(NamedTuple):
    level: int  # diagnostic_msgs' OK, WARN and ERROR, which are numbered like Status
    message: str
    values: dict[str, str]


class TickTimes:
    """A tick's time is its own, plus that of the messages since the last."""

    def __init__(self) -> None:
        self.recent_ms: deque[float] = deque([0.0], RECENT_TICKS)
        self._spent_ms = 0.0

    def add(self, spent_s: float, ends_tick: bool) -> None:
        self._spent_ms += spent_s * 1e3
        if ends_tick:
            self.recent_ms.append(self._spent_ms)
            self._spent_ms = 0.0


def diagnostics(
    service: Service, result: TickResult, times: TickTimes, builds: EngineBuilds | None
) -> Diagnostics:
    predictor = service.predictor
    warnings = [
        service.unmatched_labels(),
        *service.intake.tf.warnings,
        *service.site.warnings,
        *(builds.failures if builds else []),
    ]
    # A message must have the field, so zeros are how a tracker says that it has no velocities.
    if predictor.velocity_warning != ALL_ZEROS:
        warnings.append(predictor.velocity_warning)
    if predictor.has_lost_backend:
        warnings.append(predictor.backend_reason)
    warning = next(filter(None, warnings), "")
    counts = dict.fromkeys(ALWAYS_COUNTED, 0) | service.counts
    values = {
        "status": result.status.name.lower().replace("_", " "),
        "people": len(result.forecast.ids),
        "model": predictor.manifest.model,
        "backend": predictor.backend,
        "precision": predictor.precision,
        "backend_reason": predictor.backend_reason,
        "failed_calls": predictor.failed_calls,
        "engines": builds.state if builds else "not built by the node",
        "latency_p50_ms": f"{statistics.median(times.recent_ms):.3f}",
        "latency_max_ms": f"{max(times.recent_ms):.3f}",
        "input_age_s": f"{service.input_age_s:.3f}",
        "stamp_offset_s": f"{service.stamp_offset_s:.3f}",
        **{f"coverage_{at_s:g}s": f"{share:.3f}" for at_s, share in predictor.coverage.items()},
        **service.site.values(),
        "velocity_warning": predictor.velocity_warning,
        "other_labels": ", ".join(sorted(service.intake.selection.other_labels)),
        **dict(sorted(counts.items())),
    }
    return Diagnostics(
        max(result.status, Status.DEGRADED if warning else Status.OK),
        result.reason or warning or "ok",
        {name: str(value) for name, value in values.items()},
    )
