"""Listing the GPU code in binaries."""

import json
import os
import warnings
from collections.abc import Sequence
from typing import Any

from . import _core
from ._errors import Error, TileworkWarning


def inspect(
    *paths: str | os.PathLike[str],
    kernels: bool = True,
    targets: str | Sequence[str] = (),
    name: str | None = None,
    hash: bool = False,
) -> dict[str, Any]:
    """The report of `tilework inspect --kernels --json`, or without `kernels` the inventory.

    A file that cannot be read raises Error. Damage inside one is a warning, and is in the report.
    """
    selected = [targets] if isinstance(targets, str) else list(targets)
    text, errors = _core.inspect(paths, kernels, hash, selected, name)
    report: dict[str, Any] = json.loads(text)
    if any(file["size"] is None for file in report["files"]):
        raise Error("\n".join(errors), "input")
    for error in errors:
        warnings.warn(error, TileworkWarning, stacklevel=2)
    return report
