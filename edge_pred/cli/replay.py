"""`edge-pred predict`, when it writes an MCAP file."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from edge_pred.cli.options import say
from edge_pred.cli.site import SiteFiles
from edge_pred.core.errors import InputError
from edge_pred.core.settings import TICK_S
from edge_pred.offline.data.bag import survey
from edge_pred.offline.data.bag_storage import Bag
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.replay.as_recorded import BagPlayer, clock_fault
from edge_pred.offline.replay.by_stamps import even_ticks
from edge_pred.offline.replay.mcap_file import LAST_STAMP_NS, Message, Tick, write_mcap
from edge_pred.predictor import Predictor
from edge_pred.ros.intake.frames import is_odometry
from edge_pred.ros.serving import site as served
from edge_pred.ros.serving.parameters import Parameters
from edge_pred.ros.serving.service import Service
from edge_pred.unseen.view import View

# A stamp of zero means "the latest" to TF, and none can be earlier.
EARLIEST_STAMP_S = 1.0


def node_parameters(
    reading: Reading, view: View, memory_file: Path | None, radius_probability: float | None
) -> Parameters:
    """The node's defaults, but for what the options say. The frames follow from the recording."""
    given = {} if radius_probability is None else {"radius_probability": radius_probability}
    return Parameters(
        labels=reading.labels,
        min_score=reading.min_score,
        trust_stamps=reading.trust_stamps,
        memory=str(memory_file or ""),
        view_range_m=view.range_m,
        view_fov_rad=view.fov_rad,
        view_yaw_rad=view.yaw_rad,
        **given,  # type: ignore[arg-type]
    )


def write_replay(
    out: Path,
    recording: Recording,
    reading: Reading,
    site: SiteFiles,
    predictor: Predictor,
    parameters: Parameters,
    stretch_s: tuple[float | None, float | None],
) -> None:
    """`reading` is as the user gave it, and `stretch_s` is --start and --seconds."""
    first_s, last_s = recording.timeline.span_s
    start_s, seconds = stretch_s
    if start_s is not None and not start_s <= last_s - first_s:
        raise InputError(
            f"--start is {start_s:g} s, but the recording lasts {last_s - first_s:.1f} s"
        )
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds must be a finite number above 0, not {seconds:g}")
    parameters = replace(parameters, fixed_frame=recording.frame or parameters.fixed_frame)
    shift_s = 0.0
    with ExitStack() as stack:
        if recording.intake and not (fault := _why_not_as_recorded(recording, site)):
            bag = stack.enter_context(closing(Bag(Path(recording.name))))
            player, parameters = _player(bag, reading, site, predictor, parameters, stack)
            events = player.events()
        else:
            if recording.intake:
                say(f"The bag is replayed by its stamps, as a table is, since {fault}.")
            if first_s < 0 or (last_s + 1) * 1e9 >= LAST_STAMP_NS:
                shift_s = EARLIEST_STAMP_S - first_s
                say(f"ROS cannot hold these times, so they are moved by {shift_s:,.1f} s.")
            predictor.set_venues(site.venues)
            predictor.set_map(site.map)
            events = even_ticks(recording, predictor, parameters, site.map, shift_s)
        from_s = first_s + (start_s or 0)
        to_s = min(from_s + (seconds or math.inf), last_s + 1)
        span_ns = range(
            0 if start_s is None else round((from_s + shift_s) * 1e6) * 1000,
            LAST_STAMP_NS if seconds is None else round((to_s + shift_s) * 1e6) * 1000,
        )
        shown = _with_progress(events, round((to_s - first_s) / TICK_S))
        ticks, first_fault = write_mcap(out, shown, parameters, span_ns)
    if first_fault:
        at_s, result = first_fault.stamp_ns / 1e9 - shift_s - first_s, first_fault.result
        say(f"warning: The status is first {result.status.name} at {at_s:.1f} s: {result.reason}")
    counts = ", ".join(f"{count:,} {status.name}" for status, count in sorted(ticks.items()))
    say(f"Wrote {ticks.total():,} forecasts ({counts}) in {parameters.fixed_frame!r} to {out}")


def _why_not_as_recorded(recording: Recording, site: SiteFiles) -> str:
    assert recording.intake
    if not Path(recording.name).exists():
        return "its stamps start again"
    if site.has_files and is_odometry(frame := site.reading.frame or ""):
        return f"the site's files are in {frame!r}, which starts afresh at every boot"
    return clock_fault(recording.intake)


def _player(
    bag: Bag,
    reading: Reading,
    site: SiteFiles,
    predictor: Predictor,
    parameters: Parameters,
    stack: ExitStack,
) -> tuple[BagPlayer, Parameters]:
    topics, _, fixed_frame = survey(bag, reading)
    if site.has_files:
        # The recording was read in the files' frame. The node forecasts in odometry's, as ever.
        parameters = replace(parameters, site_frame=parameters.fixed_frame, fixed_frame=fixed_frame)
    service = Service(parameters, predictor, served.SiteFiles(site.venues, site.map))
    stack.callback(service.close)
    return BagPlayer(bag, topics, service), parameters


def _with_progress(events: Iterable[Tick | Message], ticks: int) -> Iterator[Tick | Message]:
    with tqdm(total=ticks, unit=" ticks", disable=None) as progress:
        for event in events:
            progress.update(isinstance(event, Tick))
            yield event
