"""Keeping a forked child from waiting for what only its parent has."""

import os
import threading
import weakref

_locks: weakref.WeakSet = weakref.WeakSet()
_forking = threading.Lock()
_held: list["threading.RLock"] = []


def fork_safe_lock() -> "threading.RLock":
    """A fork waits for it, so the child finds it free, and what it guards whole."""
    lock = threading.RLock()
    with _forking:
        _locks.add(lock)
    return lock


class ProcessLock:
    """For slow work, which a fork must not wait for. A child has a lock of its own."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()


def _hold_all() -> None:
    _forking.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
