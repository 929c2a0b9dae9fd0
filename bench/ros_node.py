"""The ROS node against the library in one run, and its endurance. `make bench-ros` runs it.

The node has its own process. This one is the robot: 64 people whose ids keep changing, as
`vision_msgs` at 10 Hz, and odometry at 50 Hz.
"""

import argparse
import bisect
import os
import random
import statistics
import struct
import sys
import time
from pathlib import Path

import numpy as np
from edge_pred_msgs.msg import Forecast
from nav_msgs.msg import OccupancyGrid
from visualization_msgs.msg import MarkerArray

from bench.targets import all_met
from edge_pred import Predictor
from edge_pred.core.settings import TICK_S
from edge_pred.data.generated import generated_crowd
from edge_pred.evaluation.tables import markdown_table
from edge_pred.evaluation.timing import paced
from edge_pred.serving.health import RECENT_TICKS
from tests import messages
from tests.ros.harness import LATCHED, Robot

PEOPLE, ROUNDS, POSES_PER_TICK = 64, 3, 5
# Two circles of the generated robot, after which the crowd starts again with new ids.
LAP_TICKS = 628
ALLOWED_MS, ALLOWED_SHARE, ALLOWED_LATE, ALLOWED_GROWTH_MB = 3.0, 0.25, 0.001, 2.0
KEEP_S = 0.3


class Feed:
    """Messages are encoded beforehand, so that the robot takes little of the node's CPU."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.tick, self.sent_s = robot, 0, []
        self.observations = list(generated_crowd(PEOPLE, (LAP_TICKS - 1) * TICK_S).observations())
        self._tracks, self._poses = [], []
        for _, ids, xy, (x_m, y_m, yaw_rad) in self.observations:
            people = {f"LAP00-{person}": at for person, at in zip(ids, xy, strict=True)}
            self._tracks.append(
                messages.encoded(messages.tracks(messages.VISION, 0, "base_link", people))
            )
            for part in range(POSES_PER_TICK):
                turn = np.exp(1j * part * self.observations[1].robot_pose.yaw_rad / POSES_PER_TICK)
                pose = (complex(x_m, y_m) * turn, yaw_rad + np.angle(turn))
                self._poses.append(messages.encoded(messages.robot_odometry(0, pose)))
        robot.advertise("tracks", messages.VISION)
        robot.advertise("odom", "nav_msgs/msg/Odometry")

    def run(self, ticks: int) -> None:
        # Each run starts at another phase of the node's timer, and drifts through all of them.
        due_s, period_s = time.time() + random.uniform(0, TICK_S), 0.99 * TICK_S / POSES_PER_TICK
        for _ in range(ticks):
            lap, tick = divmod(self.tick, LAP_TICKS)
            for part in range(POSES_PER_TICK):
                time.sleep(max((due_s := due_s + period_s) - time.time(), 0))
                now_ns = time.time_ns()
                stamp = struct.pack("<iI", *divmod(now_ns, 10**9))
                sent = {"odom": self._poses[tick * POSES_PER_TICK + part]}
                if not part:
                    sent["tracks"] = self._tracks[tick].replace(b"LAP00", b"%05d" % lap)
                    self.sent_s.append(now_ns / 1e9)
                for topic, data in sent.items():
                    self.robot.publish(topic, data[:4] + stamp + data[12:])
            self.tick += 1


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def library_ms(feed: Feed, first_tick: int) -> float:
    """The median `step` on the crowd that the node has just had, while the node has no input."""
    predictor, times_ms = Predictor.load(keep_s=KEEP_S), []
    observations = feed.observations[first_tick : feed.tick]
    for observation in observations[:-RECENT_TICKS]:
        predictor.step(*observation)
    for observation in paced(observations[-RECENT_TICKS:]):
        times_ms.append(predictor.step(*observation).latency_ms)
    return statistics.median(times_ms)


def node_ms(feed: Feed) -> float:
    feed.run(RECENT_TICKS + 30)
    assert feed.robot.diagnostics["status"] == "ok", feed.robot.diagnostics
    return float(feed.robot.diagnostics["latency_p50_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="of the endurance run")
    minutes = parser.parse_args().minutes
    heard: list[tuple[float, float, float, int]] = []  # when, its stamp, its input's age, status

    def hear(message: Forecast) -> None:
        stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        heard.append((time.time(), stamp_s, min(message.ages_s, default=np.nan), message.status))

    with Robot(check_fields=False, on_forecast=hear) as robot:
        feed, pid = Feed(robot), robot.start(keep_s=KEEP_S).pid
        robot.connected()
        rounds = []
        for _ in range(ROUNDS):
            first_tick = feed.tick
            rounds.append((node_ms(feed), library_ms(feed, first_tick)))
        node, library = np.median(rounds, axis=0)

        feed.run(30)
        heard.clear()
        missed, used_s, started_s = int(robot.diagnostics["missed_ticks"]), cpu_s(pid), time.time()
        memory_mb = []
        for _ in range(10):
            feed.run(round(minutes * 60 / 0.99))
            memory_mb.append(resident_mb(pid))
        cpu_share = (cpu_s(pid) - used_s) / (time.time() - started_s)
        missed = int(robot.diagnostics["missed_ticks"]) - missed
        received_s, stamps_s, ages_s, statuses = np.array(heard).T
        robot.node.create_subscription(OccupancyGrid, "edge_pred/grid", len, LATCHED, raw=True)
        with_grid = node_ms(feed)
        robot.node.create_subscription(MarkerArray, "edge_pred/markers", len, 1, raw=True)
        with_markers = node_ms(feed)

    # A tick is late if it starts half a period late, or is not received within its period.
    skipped = np.maximum(np.round(np.diff(stamps_s) / TICK_S) - 1, 0).sum()
    late = max(missed, int(skipped)) + int((received_s - stamps_s > TICK_S).sum())
    newest_s = np.fmax.accumulate(stamps_s - ages_s)
    answers = [(bisect.bisect(newest_s, sent_s - 1e-3), sent_s) for sent_s in feed.sent_s]
    through_ms = [
        (received_s[at] - sent_s) * 1e3 for at, sent_s in answers if 0 < at < len(newest_s)
    ]

    def spread(times_ms: object) -> str:
        return "{:.1f} / {:.1f} / {:.1f} ms".format(*np.percentile(times_ms, [50, 99, 100]))

    limit_ms, growth_mb = (
        library + max(ALLOWED_MS, ALLOWED_SHARE * library),
        memory_mb[-1] - memory_mb[0],
    )
    checks = {
        f"the node's tick is at most {limit_ms:.2f} ms": node <= limit_ms,
        f"under {ALLOWED_LATE:.1%} of ticks are late": late < ALLOWED_LATE * len(stamps_s),
        f"memory grows by under {ALLOWED_GROWTH_MB:g} MB": growth_mb < ALLOWED_GROWTH_MB,
    }
    rows: list[list[object]] = [
        ["The library's tick", f"{library:.2f} ms"],
        ["The node's tick", f"{node:.2f} ms"],
        ["With the grid", f"{with_grid:.2f} ms"],
        ["With the grid and markers", f"{with_markers:.2f} ms"],
        ["Tick to forecast received: p50 / p99 / worst", spread((received_s - stamps_s) * 1e3)],
        ["Message sent to forecast received: p50 / p99 / worst", spread(through_ms)],
        [f"Late ticks in {minutes:g} minutes", f"{late} of {len(stamps_s):,}"],
        ["Ticks whose status was not OK", f"{int((statuses > 0).sum())}"],
        ["Memory after the first and last tenth", f"{memory_mb[0]:.1f}, {memory_mb[-1]:.1f} MB"],
        ["CPU, with 50 Hz odometry", f"{cpu_share:.0%} of a core"],
    ]
    print(markdown_table(rows, [f"{PEOPLE} people, 20 paths", ""], text_columns=1))
    sys.exit(not all_met(checks))


if __name__ == "__main__":
    main()
