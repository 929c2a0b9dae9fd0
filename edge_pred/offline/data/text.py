"""Text files, and the lines of a table in one."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import ftfy
import numpy as np

from edge_pred.core.errors import InputError
from edge_pred.core.files import protect, sha256
from edge_pred.core.types import Indices

MAX_FILE_BYTES = 500_000_000
# Empty cells past the header's. After a wider row, pandas makes all the rest as wide.
MAX_SPARE_CELLS = 100
KNOWN_FORMATS = (
    "The known ones are a table of time, id, x and y, a ROS bag, KITTI tracking text, JRDB's "
    "labels, JRDB-Traj, ETH/UCY, Stanford Drone, CITR, PeTrack, THÖR-MAGNI, TrajNet++, SiT and "
    "NavWareSet: see docs/data.md."
)


class NotTextError(InputError):
    """A file holds other bytes than text."""


class Text(NamedTuple):
    path: Path
    content: str
    # Its table, once that is found.
    header_line: int = 0  # counted from 1; the rows start below it
    separator: str = " "
    names: Sequence[str] = ()
    sha256: str = ""  # of the file

    def lines(self) -> Iterator[str]:
        return (line[1] for line in re.finditer(r"(.*)\n?", self.content))


def no_known_format(path: Path, why: str) -> InputError:
    return InputError(f"{path} is in no known format; {why}. {KNOWN_FORMATS}")


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB a file. Split it by time."
        )
    protect(path)
    return path.read_bytes()


def read_text(path: Path) -> Text:
    content, _ = ftfy.guess_bytes(stored := read_bytes(path))
    digest = sha256(stored)
    del stored
    if "\0" in content:
        raise NotTextError(f"{path} is not a text file. Save it as plain text, in UTF-8.")
    content = content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Text(path, content, sha256=digest)


def split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A `csv.reader`."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def with_spaces(text: str, first_row: str) -> str:
    """In the formats with no header, no cell holds a separator, so spaces can stand for all."""
    # Beside another separator, a comma is a decimal mark.
    if re.search(r",\s", first_row) or not re.search(r"[\s;]", first_row.strip()):
        text = text.replace(",", " ")
    return text.replace('"', "").replace(";", " ").replace("\xa0", " ").replace("\n#", "\n# ")


def table_body(text: Text) -> bytes:
    """The rows under numbered columns, with comments, empty rows and repeated headers blanked."""
    top, separator = list(islice(text.lines(), text.header_line)), text.separator
    # An id may start with # too, but then no space follows, and the next cells hold numbers.
    comment = rf" *#(?: .*|[^{separator}\t\n]*(?:[{separator}\t][^\d\n]*)?)"
    skipped = "|".join([comment, '(?:[ \t,;|]|\xa0|"")+', *map(re.escape, top[-1:])])
    names = separator.join(map(str, range(len(text.names))))
    # As bytes at once, since one emoji makes every copy of the text four times as large.
    below = text.content[sum(map(len, top)) + len(top) :].encode(errors="replace")
    pattern = rf"\n(?:{skipped})(?=\n|\Z)".encode(errors="ignore")
    return re.sub(pattern, b"\n", f"{names}\n".encode() + below)


def checked_lines(text: Text, body: bytes, needed: int) -> Indices:
    """The line on which each row of the body starts, if all rows have their `needed` cells.

    pandas would pad a short row, cut a long one, and take all between two stray quotes for a cell.
    """
    if rows := _regular_rows(text, body):
        return text.header_line + 1 + np.arange(rows, dtype=np.int64)
    reader = split(io.TextIOWrapper(io.BytesIO(body), "utf-8"), text.separator, strict=True)
    starts, line, width = array("q"), text.header_line, len(text.names)
    unended_line = text.content.count("\n") + 1
    try:
        for row in reader:
            if row and len(row) != width:
                # Spreadsheets drop empty cells at a row's end. But between spaces a missing value
                # shifts the rest, and a last line with no end may be cut off within a number.
                least = width if text.separator == " " or line == unended_line else needed
                if "".join(row[width:]).strip() or not least <= len(row) <= width + MAX_SPARE_CELLS:
                    cause = f"expected {width} values, found {len(row)}."
                    if len(row) > width and text.separator == ",":
                        cause += " Are decimal commas mixed with commas between values?"
                    raise InputError(f"{text.path}, line {line}: {cause}")
            if row:
                starts.append(line)
            line = text.header_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{text.path} is not a readable table from line {line}: {error}. Is a quote left open?"
        ) from None
    return np.array(starts[1:], np.int64)


def _regular_rows(text: Text, body: bytes) -> int:
    """How many there are, if each line is a whole row with no quote, as programs write them."""
    if text.separator == " " or len(text.names) < 2:
        return 0
    separator = text.separator.encode()
    others = bytes(set(range(256)) - {*separator, *b'"\n'})
    skeleton = body.translate(None, others) + b"\n" * (not body.endswith(b"\n"))
    lines = skeleton.count(b"\n")
    return lines - 1 if skeleton == (separator * (len(text.names) - 1) + b"\n") * lines else 0
