"""A check on every command that the tests run, so that no new output can pass the guard by."""

from contextlib import contextmanager
from pathlib import Path
from traceback import walk_stack
from unittest.mock import patch

from edge_pred.cli import guard, own_files
from edge_pred.core import files

# The caches' files have a hash in their names, and a download goes over no file.
EXEMPT = ("cache.py", "kernel_cache.py", "catalogue.py")


@contextmanager
def audited(words):
    """Each file that is written was named, or else was checked and is known again by a rerun."""
    checked, written = {}, set()

    def check_unnamed(path, verb="", *more):
        checked[path.resolve()] = verb
        own_files.check_unnamed(path, verb, *more)

    def check_writable(path, inner=files.check_writable):
        if not any(Path(frame.f_code.co_filename).name in EXEMPT for frame, _ in walk_stack(None)):
            written.add(path.resolve())
        inner(path)

    with (
        patch.object(guard, "check_unnamed", check_unnamed),
        patch.object(files, "check_writable", check_writable),
    ):
        yield
    named = {Path(word.split("=")[-1]).expanduser().resolve() for word in words[1:]}
    for path in filter(Path.is_file, written - named):
        assert path in checked, f"{path} was written unchecked"
        assert own_files.is_own(path, checked[path]), f"a rerun would refuse {path}"
