"""JSON with versions and its own hash. A changed number would give wrong forecasts unseen."""

import json
from pathlib import Path
from typing import Any

from edge_pred.core.errors import ModelError
from edge_pred.core.files import sha256
from edge_pred.features.encoding import FEATURE_VERSION


def sealed(content: dict[str, Any], format_version: int, payload: bytes = b"") -> dict[str, Any]:
    """The content with its versions, and a hash over it and any payload stored beside it."""
    stored = {"format_version": format_version, "feature_version": FEATURE_VERSION, **content}
    return stored | {"sha256": _seal(stored, payload)}


def resealed(stored: dict[str, Any], payload: bytes) -> dict[str, Any]:
    """With a new hash, and the versions that it has."""
    content = {name: value for name, value in stored.items() if name != "sha256"}
    return content | {"sha256": _seal(content, payload)}


def sealed_json(content: dict[str, Any], format_version: int) -> bytes:
    """One line for each entry."""
    stored = sealed(content, format_version)
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read_sealed_json(path: Path, format_version: int, remedy: str) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        unseal(path, stored, format_version)
    except ModelError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged ({error!r}). {remedy}") from None
    return stored


def unseal(path: Path, stored: dict[str, Any], format_version: int, payload: bytes = b"") -> None:
    """Check the versions and the hash, and take the hash out. The caller migrates older formats."""
    readable = {"format_version": (1, format_version), "feature_version": (FEATURE_VERSION,) * 2}
    for name, (oldest, known) in readable.items():
        if not oldest <= stored[name] <= known:
            raise ModelError(
                f"{path} has {name} {stored[name]!r}, and this release reads {known}. "
                "Upgrade edge-pred."
            )
    if stored.pop("sha256") != _seal(stored, payload):
        raise ValueError("its contents do not match its own hash")


def _seal(stored: dict[str, Any], payload: bytes) -> str:
    return sha256(payload + json.dumps(stored, sort_keys=True).encode())
