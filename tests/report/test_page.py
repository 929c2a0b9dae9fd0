"""The page as a user gets it, and the commands in it and in its guide."""

import os
import subprocess
from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from edge_pred.offline.report import moments
from edge_pred.offline.report.replays import quoted
from tests import messages
from tests.docs.pages import commands

HOSTILE = "<script>'$(touch x)\"</pre>"


class Page(HTMLParser):
    """Its text under the latest element that has an id, its commands, and its tags."""

    def __init__(self, path):
        super().__init__()
        self.text, self.commands, self.tags, self.links = defaultdict(str), {}, set(), []
        self._id, self._is_command = "", False
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._id, self._is_command = given.get("id", self._id), given.get("class") == "command"
        self.tags.add(tag)
        self.links += [given[name] for name in ("src", "href") if name in given]

    def handle_data(self, data):
        self.text[self._id] += data
        if self._is_command:
            self.commands[self._id], self._is_command = data, False


def words_in_bash(command):
    printed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"])
    return [os.fsdecode(word) for word in printed.split(b"\0")[:-1]]


def write_bag(path, seconds, found):
    """The robot drives along x at 0.5 m/s. `found` gives the detections at a time, or None."""
    sent = []
    for time_s in np.arange(10 * seconds) / 10:
        stamp_s = 1000 + time_s
        sent.append((stamp_s, "/tf", messages.robot_tf(stamp_s, (0.5 * time_s + 0j, 0))))
        if (seen := found(time_s)) is not None:
            tracks = messages.tracks(messages.VISION, stamp_s, "odom", seen)
            sent.append((stamp_s + 0.05, "/tracks", tracks))
    messages.write_bag(Path(path), sent)


def person(name, x_m, y_m, label="person"):
    return messages.detection(messages.VISION, name, (x_m, y_m), label=label)


def test_the_guides_commands_and_a_pages_replay_run(cli, tmp_path, monkeypatch):
    def found(time_s):
        if not 6.5 < time_s < 7.5:
            near, far = person(HOSTILE, 1.5 - time_s, 0.35), person("far", time_s, 3)
            return [near, far, person(7, 2, 2, "<b>nurse")]

    (folder := tmp_path / "it's $(a) <b>\n`bag`").mkdir()
    monkeypatch.chdir(folder)
    write_bag("my_bag", 9, found)
    # Pictures take most of the time.
    monkeypatch.setattr(moments.shortlist, "__defaults__", (1,))
    for words in commands("recordings.md"):
        status, printed = cli(*words)
        assert status == 0, printed
        assert words[0] != "report" or "Forecasts were degraded" in printed

    page = Page("report.html")
    assert "fix the tracker first" in page.text["verdict"] and "label" in page.text["verdict"]
    assert (
        f"Id {HOSTILE} came within 0.35 m" in page.text["pass-1"]
        and "at 1.0 s" in page.text["pass-1"]
    )
    assert "silent for 1.0 s" in page.text["fault-1"] and '"<b>nurse"]' in page.text["change"]
    assert "10.0 Hz" in page.text["tracker"] and "Kalman filter" in page.text["errors"]
    assert not page.tags & {"script", "b", "link"}
    assert all(link.startswith("data:image/png") or link[1:] in page.text for link in page.links)

    monkeypatch.chdir(tmp_path)
    program, *words = words_in_bash(page.commands["fault-1"])
    # Played at once, and one picture drawn.
    monkeypatch.setattr("edge_pred.offline.evaluation.timing.time.sleep", lambda _: None)
    monkeypatch.setattr(
        "edge_pred.offline.plots.animation.Scene.animation", lambda s: s.still(None)
    )
    status, printed = cli(*words)
    assert (program, status) == ("edge-pred", 0) and "Degraded from 7." in printed


def test_a_replay_reads_the_recording_as_the_report_did(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "edge_pred.offline.report.page.overview_pictures", lambda *_: {"arrivals": b""}
    )
    write_bag("-bag", 2, lambda time_s: [person(1, 2 - time_s, 1, "-a b")])
    options = ["--label=-a b", "--trust-stamps", "--model=constant-velocity"]
    assert cli("report", "./-bag", "--out", "a.html", *options)[0] == 0
    page = Page("a.html")
    words = words_in_bash(page.commands["pass-1"])
    assert words[2] == str(tmp_path / "-bag") and set(options) < set(words)
    assert (
        "shows too little" in page.text["verdict"] and "trust_stamps: true" in page.text["change"]
    )


@pytest.mark.parametrize("word", ["a b", "it's!", "\r\n\t\\", "\u202egnp", "caf\udce9", "é$(x)"])
def test_any_word_is_printable_and_reaches_the_command_whole(word):
    assert quoted(word).isprintable() and words_in_bash(quoted(word)) == [word]


def test_recordings_with_nobody_in_them_get_a_page_that_says_why(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag("bag", 1, lambda _: [person(1, 2, 2, "visitor")])
    Path("none.csv").write_text("time,id,x,y\n")
    status, printed = cli("report", ".", "--out", "a.html")
    page = Page("a.html")
    assert status == 0 and "No verdict: nobody was found" in printed
    assert "none.csv has a header but no rows" in page.text["verdict"]
    assert '"visitor"]' in page.text["change"] and "10.0 Hz" in page.text["tracker"]
    assert "must end in .html" in cli("report", "bag", "--out", "none.csv")[1]
