"""Whether to go on, from a few checks that the page shows with their limits."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from edge_pred.offline.report.findings import Findings
from edge_pred.tracking.cadence import LEAST_PATIENCE_S

# These are judgements, and no measurements, so the page states each beside its figure.
MAX_DEGRADED_SHARE, MAX_LOST_SHARE, LEAST_SCORED_SHARE = 0.02, 0.05, 0.33
LEAST_WALKERS, LEAST_MOVING_WINDOWS, LEAST_DURATION_S = 5, 100, 10.0
LEAST_COVERAGE, CLEAR_GAIN, MAX_MEAN_LOSS, MAX_TAIL_LOSS = 0.8, 0.05, 0.05, 0.1


class Verdict(Enum):
    """Each has a style, a headline and the next step."""

    NOBODY = (
        "open",
        "No verdict: nobody was found",
        "If people were there, see what to change. Otherwise, record where they walk.",
    )
    TRACKER = (
        "stop",
        "Not yet: fix the tracker first",
        "No predictor makes up for that. See what to change, and then record again.",
    )
    EVIDENCE = (
        "open",
        "No verdict: this recording shows too little",
        "Record ten minutes or more where people walk, and run this again.",
    )
    MODEL = (
        "stop",
        "Not yet: the model does not fit this site",
        "Do not let a planner act on these forecasts. See what to change.",
    )
    LEVEL = (
        "open",
        "Go on only if you need the radii and the risk",
        "The forecasts are sound here, but a simple baseline's are about as accurate.",
    )
    GO = (
        "go",
        "Go on",
        "Next, run the node on the robot beside your planner, and then give the planner its cost.",
    )


class Check(NamedTuple):
    name: str
    found: str
    wanted: str
    is_met: bool
    otherwise: Verdict


def checks_of(findings: Findings) -> list[Check]:
    """Those that the recordings allow, in the order in which they decide."""
    if not findings.scores:
        return []
    checks = _tracker_checks(findings) + _evidence_checks(findings)
    has_evidence = all(one.is_met for one in checks if one.otherwise is Verdict.EVIDENCE)
    return checks + (_model_checks(findings) if has_evidence else [])


def verdict_of(checks: list[Check]) -> Verdict:
    unmet = (one.otherwise for one in checks if not one.is_met)
    return next(unmet, Verdict.GO if checks else Verdict.NOBODY)


def _tracker_checks(findings: Findings) -> list[Check]:
    health, first = findings.health, findings.scores[findings.model][0]
    share = min(sum(findings.degraded_s.values()) / (health.duration_s or 1), 1)
    rows = [
        (
            "The tracker is steady",
            f"forecasts were degraded {share:.1%} of the time",
            f"at most {MAX_DEGRADED_SHARE:.0%}",
            share <= MAX_DEGRADED_SHARE,
        )
    ]
    if (lost := health.lost_share) is not None:
        found, wanted = f"{lost:.1%} of the detections were lost", f"at most {MAX_LOST_SHARE:.0%}"
        rows.append(("People can be placed", found, wanted, lost <= MAX_LOST_SHARE))
    if len(health.lags_s):
        lag_s = float(np.quantile(health.lags_s, 0.95))
        found, wanted = (
            f"95% of the messages came within {lag_s:.2f} s",
            f"at most {LEAST_PATIENCE_S:g} s",
        )
        rows.append(("The tracker is prompt", found, wanted, lag_s <= LEAST_PATIENCE_S))
    if health.duration_s >= LEAST_DURATION_S and len(health.lifetimes_s) >= LEAST_WALKERS:
        found = f"{first.scored_share:.0%} of the forecasts could be scored at {first.time_s:g} s"
        is_met = first.scored_share >= LEAST_SCORED_SHARE
        rows.append(("Ids last", found, f"at least {LEAST_SCORED_SHARE:.0%}", is_met))
    return [Check(*row, Verdict.TRACKER) for row in rows]


def _evidence_checks(findings: Findings) -> list[Check]:
    scores = findings.scores[findings.model]
    middle = scores[len(scores) // 2]
    rows = [
        (
            "Enough people walked",
            f"{middle.moving_windows:,} forecasts of {findings.walkers:,} moving "
            f"{'person' if findings.walkers == 1 else 'people'} were scored at {middle.time_s:g} s",
            f"{LEAST_MOVING_WINDOWS}, of {LEAST_WALKERS} people",
            middle.moving_windows >= LEAST_MOVING_WINDOWS and findings.walkers >= LEAST_WALKERS,
        )
    ]
    if findings.learned_from:
        found = f"the memory was learned from {', '.join(findings.learned_from)}"
        rows.append(("The score is fair", found, "a recording that it has not seen", False))
    return [Check(*row, Verdict.EVIDENCE) for row in rows]


def _model_checks(findings: Findings) -> list[Check]:
    scores = dict(findings.scores)
    ours = scores.pop(findings.model)
    at = len(ours) // 2

    def compared(figure: str, name: str) -> tuple[str, float]:
        theirs_m, best = min((getattr(own[at], figure), model) for model, own in scores.items())
        ours_m = getattr(ours[at], figure)
        found = f"{name} at {ours[at].time_s:g} s was {ours_m:.2f} m, against {theirs_m:.2f} m"
        # To the centimetre, so that two forecasters that are both exact count as level.
        return f"{found} for the best baseline ({best})", (ours_m + 0.01) / (theirs_m + 0.01)

    judged = [one for one in ours if one.windows >= LEAST_MOVING_WINDOWS]
    worst = min(judged, key=lambda one: one.coverage or 0)
    held = f"the 90% radius held {worst.coverage or 0:.0%} of the people at {worst.time_s:g} s"
    held += ", and no fewer at the other times" if judged[1:] else ""
    mean, ratio = compared("error_m", "the mean error")
    tail, tail_ratio = compared("p95_error_m", "the 95th percentile of the error")
    return [
        Check(
            "The radii hold",
            "the model has no radii" if worst.coverage is None else held,
            f"at least {LEAST_COVERAGE:.0%}",
            (worst.coverage or 0) >= LEAST_COVERAGE,
            Verdict.MODEL,
        ),
        Check(
            "Large errors are no worse",
            tail,
            f"at most {MAX_TAIL_LOSS:.0%} more",
            tail_ratio <= 1 + MAX_TAIL_LOSS,
            Verdict.MODEL,
        ),
        Check(
            "It beats the baselines",
            mean,
            f"at least {CLEAR_GAIN:.0%} less",
            ratio <= 1 - CLEAR_GAIN,
            Verdict.MODEL if ratio > 1 + MAX_MEAN_LOSS else Verdict.LEVEL,
        ),
    ]
