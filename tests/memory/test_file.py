import errno
import hashlib
import io
import os
import pickle
import signal
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.core.transforms import Pose
from edge_pred.localisation.sketch import Sketch
from edge_pred.memory import file as memory_file
from edge_pred.memory.cells import CELL_M, MAX_CELLS, SLOTS
from edge_pred.memory.file import (
    HEADER,
    MAGIC,
    MAX_FILE_BYTES,
    StoredMemory,
    read_memory,
    write_memory,
)
from edge_pred.memory.format import (
    CELL,
    HOUR_KEYFRAMES,
    MAX_PIECES,
    RECORD,
    SKETCH,
    UNSEEN,
    sketch_bytes,
)
from edge_pred.memory.grid import Memory
from edge_pred.memory.pieces import TRAVERSAL_KEYFRAMES, traversal_of
from tests.memories import by_place, random_memory

STORED = random_memory()
SKETCHED = Sketch(Pose(3.0, -4.0, 0.5), 0.25, np.arange(15, dtype=np.uint8).reshape(3, 5) % 4)


@pytest.fixture
def path(tmp_path):
    write_memory(tmp_path / "site.memory", STORED)
    return tmp_path / "site.memory"


def with_pieces(stored=STORED, **columns):
    return stored._replace(pieces=stored.pieces._replace(**columns))


def bytes_of(stored, folder):
    write_memory(folder / "other.memory", stored)
    return (folder / "other.memory").read_bytes()


def through_a_memory(stored, rounds=0):
    memory = Memory.of(stored.pieces, stored.grid_in_site)
    memory.keyframe += rounds
    return StoredMemory(stored.frame, memory.grid_in_site, memory.pieces())


def assert_refused_and_kept(path, cause):
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        read_memory(path)
    with pytest.raises(InputError, match=f"{cause}.*left as it is"):
        write_memory(path, STORED)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("seed", range(3))
def test_pieces_come_back_to_the_millimetre(tmp_path, seed):
    stored = random_memory(40, 110, seed)._replace(frame="étage_2/map")
    write_memory(tmp_path / "m", stored)
    read = read_memory(tmp_path / "m")
    assert read[:2] == stored[:2]
    for old, new in zip(stored.pieces[:3], by_place(read.pieces, stored.pieces)[:3], strict=True):
        np.testing.assert_allclose(new, old, rtol=0, atol=7.2e-4)


def test_an_empty_memory_comes_back_empty(tmp_path):
    write_memory(tmp_path / "m", StoredMemory("map", None, Memory().pieces()))
    read = read_memory(tmp_path / "m")
    assert read.grid_in_site is None and len(Memory.of(read.pieces, None)) == 0


def test_only_nearness_within_a_pass_is_kept(path):
    old = STORED.pieces.traversals.astype(int)
    new = by_place(read_memory(path).pieces, STORED.pieces).traversals.astype(int)
    near = [np.abs(one - one[:, None]) < TRAVERSAL_KEYFRAMES for one in (old, new)]
    assert (near[0] == near[1]).all() and near[0].sum() > 2 * len(old)
    assert new.min() == 1 and np.diff(np.sort(new)).max() == TRAVERSAL_KEYFRAMES


def test_the_bytes_tell_nothing_of_ids_times_or_the_order_of_arrival(tmp_path):
    rng, count, files = np.random.default_rng(0), len(STORED.pieces.points), set()
    people, rounds = np.arange(count) % 50, rng.integers(0, 60, count)
    for _ in range(3):
        tracks, arrivals = rng.permutation(5000)[people], rng.integers(0, 10**6, 50)[people]
        # Within the last hour, who came when is not kept at all.
        ages = rng.integers(2, HOUR_KEYFRAMES, count)
        stored = with_pieces(traversals=traversal_of(tracks, arrivals + rounds), age_keyframes=ages)
        shuffled = stored._replace(pieces=stored.pieces.rows(rng.permutation(count)))
        files.add(bytes_of(shuffled, tmp_path))
    assert len(files) == 1


def test_ages_are_whole_hours_and_never_fresh(path):
    hours = by_place(read_memory(path).pieces, STORED.pieces).age_keyframes / HOUR_KEYFRAMES
    assert set(hours) <= set(range(1, 12)) and hours.min() == 1
    assert np.abs(hours - STORED.pieces.age_keyframes / HOUR_KEYFRAMES).max() < 1


def test_loading_and_saving_again_changes_no_byte(path, tmp_path):
    assert bytes_of(through_a_memory(read_memory(path)), tmp_path) == path.read_bytes()


def test_short_spells_age_a_memory_by_their_sum(tmp_path):
    stored, rng = random_memory(1, 7), np.random.default_rng(0)
    write_memory(path := tmp_path / "m", stored)
    before, spells = read_memory(path).pieces.age_keyframes, rng.integers(1500, 3000, 80)
    for rounds in spells:
        write_memory(path, through_a_memory(read_memory(path), rounds))
    assert read_memory(path).pieces.age_keyframes - before == pytest.approx(spells.sum(), rel=0.4)


def test_pieces_at_the_edge_of_a_full_cell_stay_in_it(tmp_path):
    stored = random_memory()
    points = stored.pieces.points
    points.real = (
        np.floor(points.real / CELL_M) + np.arange(len(points)) % 2 * (1 - 1e-12)
    ) * CELL_M
    write_memory(tmp_path / "m", through_a_memory(stored))
    assert len(through_a_memory(read_memory(tmp_path / "m")).pieces.points) == len(points)


def test_a_full_memory_with_a_full_reserve_comes_back_whole(tmp_path):
    write_memory(tmp_path / "m", random_memory(MAX_PIECES // SLOTS))
    assert (tmp_path / "m").stat().st_size < 27e6 < MAX_FILE_BYTES < 50e6
    memory = Memory.of(read_memory(tmp_path / "m").pieces, None)
    assert (len(memory), len(memory.pieces().points)) == (MAX_CELLS * SLOTS, MAX_PIECES)


def test_a_sketch_comes_back_and_only_a_file_that_needs_it_has_version_2(tmp_path):
    crowded = random_memory(1, 3 * SLOTS)
    for stored, version in ((STORED, 1), (crowded, 2), (STORED._replace(sketch=SKETCHED), 2)):
        assert HEADER.unpack_from(bytes_of(stored, tmp_path))[1] == version
        np.testing.assert_equal(read_memory(tmp_path / "other.memory").sketch, stored.sketch)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [(0, 2**32 - 1, "cut short"), (2, 0.0, "no possible size"), (5, np.nan, "no possible size")],
)
def test_an_absurd_sketch_is_refused(path, field, value, cause):
    write_memory(path, STORED._replace(sketch=SKETCHED))
    whole, at = bytearray(path.read_bytes()[:-32]), -sketch_bytes(5, 3)
    fields = list(SKETCH.unpack_from(whole, at))
    fields[field] = value
    SKETCH.pack_into(whole, at, *fields)
    path.write_bytes(sealed(whole))
    assert_refused_and_kept(path, cause)


@pytest.mark.parametrize("sketch", [None, SKETCHED], ids=["version 1", "version 2"])
def test_every_cut_and_every_flipped_bit_is_refused(tmp_path, sketch):
    whole, path = bytes_of(random_memory(2, 1)._replace(sketch=sketch), tmp_path), tmp_path / "m"
    for at in range(len(whole)):
        flipped = whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
        for content, cause in ((whole[:at], "cut short|empty"), (flipped, "damaged")):
            path.write_bytes(content)
            with pytest.raises(InputError, match=cause):
                read_memory(path)


def npz(**arrays):
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda whole: b"", "is damaged: it is empty"),
        (lambda whole: whole[:-500], "is damaged: it is cut short"),
        (lambda whole: whole + b"\n", "goes on past its end"),
        (lambda whole: whole[:900] + bytes(64) + whole[964:], "checksum is wrong"),
        (lambda whole: b"time,id,x,y\n", "is not a memory file"),
        (lambda whole: pickle.dumps(STORED), "is not a memory file"),
        (lambda whole: npz(points=STORED.pieces.points), "is not a memory file"),
    ],
)
def test_a_bad_file_is_refused_and_never_replaced(path, change, cause):
    path.write_bytes(change(path.read_bytes()))
    assert_refused_and_kept(path, cause)


def sealed(body):
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("header", 1, 0, "no format version"),
        ("header", 2, 2**32 - 1, "cut short"),
        ("header", 3, 2**32 - 1, "cut short"),
        ("header", 4, np.nan, "grid is at no possible place"),
        ("header", 5, 1e300, "grid is at no possible place"),
        ("header", 6, np.inf, "grid is at no possible place"),
        ("header", 7, b"", "frame needs a name"),
        ("header", 7, b"\xff", "is damaged"),
        ("cells", "pieces", SLOTS + 1, "a cell has 129 pieces"),
        ("cells", "pieces", 3, "do not add up"),
        ("cells", "index", (-1, -1), "cells repeat"),
        ("cells", "index", (2**31 - 1, 0), "no possible place"),
        ("records", "in_cell_mm", 2500, "outside its cell"),
        ("records", "velocity_mm_s", UNSEEN, "impossible speed"),
        ("records", "offsets_mm", 20_000, "impossible speed"),
        ("records", "offsets_mm", (UNSEEN, 0), "only one coordinate"),
        ("records", "pass", 0, "no possible pass"),
        ("records", "age_hours", 0, "no age"),
    ],
)
def test_absurd_content_is_refused_even_with_a_right_checksum(path, part, field, value, cause):
    whole = bytearray(path.read_bytes()[:-32])
    header = list(HEADER.unpack_from(whole))
    cells = np.frombuffer(whole, CELL, header[2], HEADER.size)
    records = np.frombuffer(whole, RECORD, header[3], HEADER.size + cells.nbytes)
    if part == "header":
        header[field] = value
    else:
        {"cells": cells, "records": records}[part][field][-1] = value
    HEADER.pack_into(whole, 0, *header)
    path.write_bytes(sealed(whole))
    assert_refused_and_kept(path, cause)


def test_more_cells_than_the_grid_has_are_refused(path):
    count = MAX_CELLS + 1
    header = HEADER.pack(MAGIC, 1, count, count, 0, 0, 0, b"map")
    path.write_bytes(sealed(header + bytes(count * (CELL.itemsize + RECORD.itemsize))))
    assert_refused_and_kept(path, "2,049 cells")


def test_a_newer_release_is_named_whatever_its_layout(path):
    path.write_bytes(sealed(MAGIC + struct.pack("<I", 4) + b"anything"))
    assert_refused_and_kept(path, "from a newer release: its format is 4")


def test_a_huge_file_is_refused_unread(path):
    os.truncate(path, 2**36)
    tracemalloc.start()
    for attempt in (read_memory, lambda path: write_memory(path, STORED)):
        with pytest.raises(InputError, match="is too large"):
            attempt(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1e6 and path.stat().st_size == 2**36
    path.unlink()


def test_what_is_no_file_is_named(tmp_path, path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="does not exist"):
        read_memory(tmp_path / "missing")
    for given, cause in ((tmp_path, "is a folder"), (tmp_path / "pipe", "pipe"), (3, "not int")):
        with pytest.raises(InputError, match=cause):
            read_memory(given)
        with pytest.raises(InputError, match=cause):
            write_memory(given, STORED)
    with pytest.raises(InputError, match="could not be saved"):
        write_memory(path / "inside", STORED)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (STORED._replace(frame="m" * 256), "frame needs a name"),
        (STORED._replace(frame=7), "frame needs a name"),
        (STORED._replace(grid_in_site=None), "grid has no place"),
        (STORED._replace(grid_in_site=Pose(np.nan, 0, 0)), "no possible place"),
        (with_pieces(points=STORED.pieces.points * np.nan), "no possible place"),
        (with_pieces(points=STORED.pieces.points / 10 + 1 + 1j), "a cell has"),
        (with_pieces(velocities_m_s=STORED.pieces.velocities_m_s * np.nan), "impossible speed"),
        (with_pieces(offsets_m=STORED.pieces.offsets_m * 1000), "impossible speed"),
    ],
)
def test_what_would_not_read_is_not_written(path, stored, cause):
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        write_memory(path, stored)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    write_memory("~/maps/site.memory", STORED)
    assert list(tmp_path.iterdir()) == [tmp_path / "home"]
    assert read_memory("~/maps/site.memory").frame == "map"


def test_a_full_disk_leaves_the_earlier_file(path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="could not be saved: No space left"):
        write_memory(path, STORED._replace(frame="new"))
    assert read_memory(path).frame == "map" and list(path.parent.iterdir()) == [path]


def test_of_two_saves_at_once_one_wins_and_the_other_is_told(path, monkeypatch):
    known, fsync = {read_memory(path).digest}, os.fsync

    def overtaken(descriptor):
        monkeypatch.setattr(os, "fsync", fsync)
        write_memory(path, STORED._replace(frame="second"), known)

    monkeypatch.setattr(os, "fsync", overtaken)
    with pytest.raises(InputError, match="another program"):
        write_memory(path, STORED._replace(frame="first"), known)
    assert read_memory(path).frame == "second"


KILLED_HALF_WAY = """
import os, signal, sys
from edge_pred.memory import file as memory_file
from tests.memories import random_memory

def encoded(pieces, whole=memory_file.encoded):
    cells, blocks = whole(pieces)
    def half():
        yield next(blocks)
        os.kill(os.getpid(), signal.SIGKILL)
    return cells, half()

memory_file.encoded = encoded
memory_file.write_memory(sys.argv[1], random_memory(64))
"""


def test_a_kill_leaves_the_earlier_file_and_the_next_save_clears_up(tmp_path):
    write_memory(path := tmp_path / "floor[2].memory", STORED)
    before, root = path.read_bytes(), Path(memory_file.__file__).parents[2]
    (others := tmp_path / ".floor2.memory.0123abcd.part").touch()
    killed = subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, path], cwd=root, check=False)
    assert killed.returncode == -signal.SIGKILL and path.read_bytes() == before
    (scratch,) = set(tmp_path.iterdir()) - {path, others}
    assert scratch.stat().st_size > 100_000
    write_memory(path, STORED)
    assert set(tmp_path.iterdir()) == {path, others}
