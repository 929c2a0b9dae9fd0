"""Telling the formats of text files apart, by their contents."""

import re
from itertools import islice, takewhile
from pathlib import Path

from edge_pred.core.errors import InputError
from edge_pred.offline.data import (
    atc,
    citr,
    eth_ucy,
    jrdb,
    navwareset,
    petrack,
    sit,
    stanford_drone,
    table,
    thor_magni,
    trajnetpp,
)
from edge_pred.offline.data.origins import identified
from edge_pred.offline.data.reading import Reading
from edge_pred.offline.data.recording import Recording
from edge_pred.offline.data.rows import number
from edge_pred.offline.data.text import NotTextError, Text, no_known_format, read_text, with_spaces

# Formats with no header, by how many values a row has and where its first word is.
HEADERLESS = {
    (4, None): eth_ucy.read_eth_ucy,
    (6, 1): sit.read_sit,
    (10, 9): stanford_drone.read_stanford_drone,
    (12, None): jrdb.read_jrdb_traj,
    (17, 2): jrdb.read_kitti,
    (18, 2): jrdb.read_kitti,  # with a score
}
JSON = re.compile(r"""\s*(?:\[\s*)*(?:\{\s*["'}]|\[\s*\]\s*\Z|\[\s*[-\d.]+\s*,)""")


def read_text_file(path: Path, reading: Reading) -> list[Recording]:
    try:
        text = read_text(path)
    except NotTextError:
        raise no_known_format(path, "it is not a text file. Save a table as CSV in UTF-8") from None
    return identified(_read_text(text, reading), text.sha256)


def _read_text(text: Text, reading: Reading) -> list[Recording]:
    path = text.path
    above = list(takewhile(lambda line: not _is_data(line), text.lines()))
    first = next(islice(text.lines(), len(above), None), "").strip()
    if not first:
        raise InputError(f"{path} is empty")
    if trajnetpp.SIGN.match(first):
        return [trajnetpp.read_trajnetpp(text, reading)]
    if JSON.match(text.content):
        if jrdb.SIGN.search(text.content):
            reading.used.add("odometry")
            return [jrdb.read_jrdb(path, reading.odometry)]
        raise no_known_format(path, "it is JSON, but neither JRDB's labels nor TrajNet++")
    if petrack.SIGNS.search(comments := "\n".join(above)) and first[0].isdigit():
        return [petrack.read_petrack(_headerless(text, len(above), first), comments, reading)]
    text = table.with_header(text, reading.columns)
    if not table.is_complete(text, reading.columns):
        if {*citr.COLUMNS.values()} <= {*text.names}:
            return [citr.read_citr(text, reading.frame_rate())]
        if {*thor_magni.COLUMNS.values()} <= {*text.names}:
            return thor_magni.read_thor_magni(text)
        if navwareset.is_clip(text):
            return [navwareset.read_clip(text)]
    return [
        table.read_table(text, reading)
        if text.names
        else _read_headerless(text, first, reading.frame_rate())
    ]


def _read_headerless(text: Text, first: str, fps: float | None) -> Recording:
    title_widths = set()
    for titles, line in enumerate(islice(text.lines(), table.HEADER_WITHIN_LINES)):
        cells = with_spaces(line, line).split() if _is_data(line) else []
        if cells and cells[0][0].isdigit():
            words = [n for n, cell in enumerate(cells) if number(cell) is None]
            if atc.is_atc(cells) and len(cells) not in title_widths:
                return atc.read_atc(_headerless(text, titles, line))
            read = HEADERLESS.get((len(cells), words[0] if words else None))
            # A title may stand above the rows, but a header of other names may mean another order.
            # Each format has one word at most, or with ids in text two.
            if read and len(cells) not in title_widths and len(words) <= 2:
                return read(_headerless(text, titles, line), fps)
            break
        title_widths |= {len(cells), *(len(line.split(mark)) for mark in ",;\t")}
    raise no_known_format(
        text.path,
        f"it starts with {first[:60]!r}. A table needs a header that names time (or frame), id, x "
        "and y; --column maps other names, as in --column id=who. In the formats without one, "
        "every row must have all of its numbers",
    )


def _is_data(line: str) -> bool:
    return bool(line.strip().strip(" \t,;")) and not line.lstrip().startswith("#")


def _headerless(text: Text, titles: int, first_row: str) -> Text:
    cells = with_spaces(first_row, first_row).split()
    return Text(text.path, with_spaces(text.content, first_row), titles, names=cells)
