import os
import threading
from pathlib import Path

import pytest

from edge_pred import InputError
from edge_pred.core.files import replacing, write_together, write_whole


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_read_only_file_is_kept_and_so_are_those_written_with_it(tmp_path):
    free, locked = tmp_path / "free", tmp_path / "locked"
    write_together({free: b"old", locked: b"old"})
    locked.chmod(0o444)
    with pytest.raises(InputError, match="locked is read-only"):
        write_together({free: b"new", locked: b"new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "target").read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_whole(pipe, b"rows")
    reader.join(10)
    assert (received, pipe.is_fifo()) == ([b"rows"], True)


def test_a_redirected_stream_is_added_to_and_a_private_file_stays_private(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier ")
    with log.open("a") as stream:
        write_whole(Path(f"/dev/fd/{stream.fileno()}"), b"rows")
    assert log.read_text() == "earlier rows"
    log.chmod(0o600)
    write_whole(log, b"new")
    assert log.stat().st_mode & 0o777 == 0o600
