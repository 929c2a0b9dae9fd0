"""A model folder's LICENSE.md: its terms, for people."""

import logging
from itertools import count
from pathlib import Path

from edge_pred.artifacts.terms import ALLOWED, CODE_LICENCE, Terms
from edge_pred.core.files import sha256
from edge_pred.core.markdown import as_text

LICENCE_FILE = "LICENSE.md"
MAX_LISTED = 20
SEAL = b"<!-- Written by edge-pred. It keeps an edited file under another name. "

logger = logging.getLogger("edge_pred")


def licence_file(folder: Path, terms: Terms) -> dict[Path, bytes]:
    """The file to write with the model's others. One that is not ours is first moved aside."""
    path = folder / LICENCE_FILE
    if path.is_symlink() or (path.is_file() and not _is_ours(path.read_bytes())):
        names = (f"LICENSE-kept-{number}.md" for number in count(1))
        kept = path.rename(next(folder / name for name in names if not (folder / name).exists()))
        logger.warning("%s was not ours to replace, so it is kept as %s.", path, kept.name)
    return {path: licence_text(terms)}


def licence_text(terms: Terms) -> bytes:
    parts = ["# Licence of this model", *_verdict(terms)]
    if terms.credits:
        parts += [
            "## Credits",
            "It was trained or calibrated on this data, resampled and changed for that. The data's "
            "authors do not endorse it, and give no warranty.",
            "\n".join(
                f"- **{one.name}**, by {one.by}: {one.licence}.\n  Stated: {one.stated}"
                for one in sorted(terms.credits)
            ),
        ]
    if names := sorted(terms.other_recordings):
        listed = [f"- {as_text(name)}" for name in names[:MAX_LISTED]]
        if more := len(names) - len(listed):
            listed.append(f"- and {more:,} more, which manifest.json names")
        parts += [
            "## Other recordings",
            "These are not among the published files that edge-pred knows. It claims nothing about "
            "them: their owners' terms apply too.",
            "\n".join(listed),
        ]
    return _sealed(("\n\n".join(parts) + "\n\n").encode())


def _verdict(terms: Terms) -> list[str]:
    subject = "The weights, radii and INT8 ranges in this folder"
    if terms.restricting:
        names = ", ".join(credit.name for credit in terms.restricting)
        under = _link(terms.licence) if terms.licence else "the terms of each data set below"
        said = [
            f"**Not for commercial use.** {subject} come from data that does not grant it: "
            f"{names}. They are under {under}."
        ]
    elif terms.commercial_use == ALLOWED and not terms.credits:
        said = [
            f"**Commercial use is allowed.** {subject} come from no recorded data, and are under "
            f"{CODE_LICENCE}, like edge-pred's code."
        ]
    elif terms.commercial_use == ALLOWED:
        said = [
            f"**Commercial use is allowed, with credit.** {subject} are under "
            f"{_link(str(terms.licence))}. Credit edge-pred and the data below, and say if you "
            "changed them."
        ]
    elif terms.origin_recorded:
        credit = " The rest allows commercial use, with credit to edge-pred and the data below."
        said = [
            f"**Its terms depend on your recordings.** {subject} come from recordings whose terms "
            f"edge-pred does not know.{credit if terms.credits else ''}"
        ]
    else:
        said = []
    if not terms.origin_recorded:
        said.append(
            "**Its origin is not recorded.** It comes from a model that carried no terms, so the "
            "data named here may not be all. Every model that shipped without terms was "
            "non-commercial."
        )
    return [*said, "A model that is fine-tuned, calibrated or exported from it inherits all this."]


def _link(spdx: str) -> str:
    kind, _, version = spdx.removeprefix("CC-").rpartition("-")
    return f"[CC {kind} {version}](https://creativecommons.org/licenses/{kind.lower()}/{version}/)"


def _sealed(text: bytes) -> bytes:
    return text + SEAL + f"{sha256(text)[:16]} -->\n".encode()


def _is_ours(content: bytes) -> bool:
    return content == _sealed(content.rpartition(SEAL)[0])
