"""The findings as one HTML page, which holds its pictures and runs no script."""

import base64
import math
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined

from edge_pred.offline.data.reading import Reading
from edge_pred.offline.evaluation.playback import stamp_text
from edge_pred.offline.evaluation.tables import HORIZON_HEADERS, horizon_rows
from edge_pred.offline.report.advice import DROPS, advice_of
from edge_pred.offline.report.faults import COUNT_NAMES
from edge_pred.offline.report.findings import Findings
from edge_pred.offline.report.health import Health
from edge_pred.offline.report.moments import Moment
from edge_pred.offline.report.pictures import SUDDEN_M, moment_picture, overview_pictures
from edge_pred.offline.report.verdict import checks_of, verdict_of
from edge_pred.walls.occupancy import OccupancyMap


def page(
    findings: Findings,
    title: str,
    reading: Reading,
    occupancy: OccupancyMap | None,
    command: Callable[[Moment], str],
) -> bytes:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "png": _as_uri,
        "clock": _clock,
        "stamp": stamp_text,
        "count": "{:,}".format,
    }
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    checks, health = checks_of(findings), findings.health
    from_robot_m = np.concatenate([[], *(one.from_robot_m for one in health.arrivals)])
    return template.render(
        title=title,
        findings=findings,
        health=health,
        checks=checks,
        verdict=verdict_of(checks),
        advice=advice_of(findings, checks, reading),
        facts=list(_facts(health)),
        drops=[(DROPS.get(cause, (cause,))[0], cause, n) for cause, n in health.dropped.items()],
        repairs=[(COUNT_NAMES.get(name, name), name, n) for name, n in findings.counts.items()],
        error_headers=HORIZON_HEADERS,
        error_rows=horizon_rows(findings.scores),
        arrivals=len(from_robot_m),
        sudden=int((from_robot_m < SUDDEN_M).sum()),
        sudden_m=SUDDEN_M,
        pictures=overview_pictures(findings, occupancy),
        picture_of=partial(moment_picture, findings=findings, occupancy=occupancy),
        command=command,
    ).encode()


def _facts(health: Health) -> Iterator[tuple[str, str]]:
    for log in {(log.topic, log.fixed_frame): log for log in health.logs}.values():
        yield "Topic", f"{log.topic}, of type {log.message_type}, read in {log.fixed_frame}"
    messages = sum(map(len, health.stamps_s))
    rate = f"{health.rate_hz:.1f} Hz" if health.rate_hz else "Unknown"
    yield "Rate", f"{rate}, from {messages:,} usable {'messages' if health.logs else 'stamps'}"
    if len(health.lags_s):
        usual_s, late_s, worst_s = np.quantile(health.lags_s, [0.5, 0.95, 1])
        lag = f"{usual_s:.2f} s from stamp to recording at the median, {late_s:.2f} s at the "
        yield "Lag", f"{lag}95th percentile, and {worst_s:.2f} s at worst"
    elif health.logs and messages:
        yield "Lag", "Unknown, since the recorder and the tracker had different clocks"
    else:
        yield "Lag", "Unknown, since only a bag's messages say when they arrived"
    if not health.recordings:
        return
    if health.noise_m is not None:
        yield "Noise", f"{100 * health.noise_m:.1f} cm on each axis, from one sighting to the next"
    lifetimes_s, renamed = health.lifetimes_s, sum(one.renamed for one in health.arrivals)
    yield (
        "Ids",
        (
            f"{len(lifetimes_s):,}, which lasted {np.median(lifetimes_s):.1f} s at the median. "
            f"{np.mean(lifetimes_s < 1):.0%} lasted under 1 s, and "
            f"{renamed / len(lifetimes_s):.0%} "
            "began where another had just ended"
        ),
    )
    if not (view := health.view):
        yield "View", "Unknown, since too few people were seen from a robot whose pose is known"
    elif view.fov_rad == math.tau:
        yield "View", f"All round, out to {view.range_m:.1f} m"
    else:
        fov, yaw = round(math.degrees(view.fov_rad)), round(math.degrees(view.yaw_rad))
        way = f"{abs(yaw)}° to the {'left' if yaw > 0 else 'right'}" if yaw else "straight ahead"
        yield "View", f"{fov}° wide, centred {way}, out to {view.range_m:.1f} m"


def _printable(value: object) -> object:
    """Control characters could hide or reorder what stands beside a user's text."""
    if type(value) is not str or value.isprintable():
        return value
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in value)


def _as_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(max(seconds, 0), 1), 60)
    return f"{minutes:,.0f} min {rest:.1f} s" if minutes else f"{rest:.1f} s"
