"""The GPU code in binaries. Each function gives what its command prints with --json."""

import json
import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack, overload

from . import _core
from ._arguments import require_known, words
from ._errors import ArgumentTypeError, ArgumentValueError, Error, TileworkWarning

_Path = str | os.PathLike[str]
_Words = str | Sequence[str]
_Size = int | str


class Reading(TypedDict, total=False):
    """The options that all these functions take."""

    block_size: int | None
    dynamic_shared: _Size
    threads: int | None
    max_object_bytes: _Size | None
    max_decoded_bytes: _Size | None
    max_work: _Size | None
    max_objects: int | None
    max_depth: int | None


def _options(arguments: dict[str, Any], *lists: str) -> dict[str, object]:
    reading = arguments["reading"]
    own = [name for name in arguments if name not in ("paths", "old", "new", "reading")]
    require_known(list(reading), [*own, *Reading.__annotations__])
    return {**arguments, **reading, **{name: words(name, arguments[name]) for name in lists}}


def _paths(given: _Path | Sequence[_Path]) -> list[_Path]:
    paths: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not paths:
        raise ArgumentValueError("no file was given")
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise ArgumentTypeError(f"a file must be given by its path, and not as {path!r:.60}")
    return list(paths)


def _warn(messages: list[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, TileworkWarning, stacklevel=stacklevel)


def _report_of_files(text: bytes, errors: list[str], remarks: list[str]) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(text)
    if any(file["size"] is None for file in report["files"]):
        raise Error("\n".join(errors), "input")
    _warn(errors + remarks, stacklevel=4)
    return report


def inspect(
    *paths: _Path,
    kernels: bool = True,
    targets: _Words = (),
    name: str | None = None,
    hash: bool = False,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """The report of `tilework inspect --kernels --json`, or without `kernels` the inventory.

    A file that cannot be read raises Error. Damage inside one is a warning, and is in the report.
    """
    options = _options(locals(), "targets")
    return _report_of_files(*_core.inspect(_paths(paths), options))


def size(
    *paths: _Path,
    by: _Words = (),
    top: int | None = None,
    compress_modes: Literal["sample", "all"] | None = None,
    html: _Path | None = None,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Where every byte of the files goes, and what could be saved. `html` names a page to write."""
    options = _options(locals(), "by")
    return _report_of_files(*_core.size(_paths(paths), options))


@overload
def diff(
    old: _Path | Sequence[_Path],
    new: _Path | Sequence[_Path],
    *,
    markdown: Literal[False] = False,
    targets: _Words = (),
    kinds: _Words = (),
    name: str | None = None,
    top: int | None = None,
    allow_partial: bool = False,
    instructions: bool = False,
    **reading: Unpack[Reading],
) -> dict[str, Any]: ...
@overload
def diff(
    old: _Path | Sequence[_Path],
    new: _Path | Sequence[_Path],
    *,
    markdown: Literal[True],
    targets: _Words = (),
    kinds: _Words = (),
    name: str | None = None,
    top: int | None = None,
    allow_partial: bool = False,
    instructions: bool = False,
    **reading: Unpack[Reading],
) -> str: ...
def diff(
    old: _Path | Sequence[_Path],
    new: _Path | Sequence[_Path],
    *,
    markdown: bool = False,
    targets: _Words = (),
    kinds: _Words = (),
    name: str | None = None,
    top: int | None = None,
    allow_partial: bool = False,
    instructions: bool = False,
    **reading: Unpack[Reading],
) -> dict[str, Any] | str:
    """What changed in the kernels. Either side may be binaries, folders or saved reports.

    Damage raises Error. So does code that could not be read, or having nothing to compare, unless
    `allow_partial` is set.
    """
    options = _options(locals(), "targets", "kinds")
    text, _, remarks = _core.diff(_paths(old), _paths(new), options)
    _warn(remarks)
    result: dict[str, Any] | str = text.decode() if markdown else json.loads(text)
    return result


def audit(
    *paths: _Path,
    runs_on: _Words = (),
    driver: str | int | None = None,
    require_native: bool = False,
    waive_single_arch: bool = False,
    max_registers: int | None = None,
    max_spills: int | None = None,
    no_spills: bool = False,
    max_shared: _Size | None = None,
    max_stack: _Size | None = None,
    max_code_size: _Size | None = None,
    min_occupancy: int | None = None,
    max_size: _Size | None = None,
    budgets: _Path | None = None,
    baseline: _Path | Sequence[_Path] | None = None,
    no_regressions: bool = False,
    allow: _Words = (),
    allow_unknown: bool = False,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Checks the files as the command does. A finding raises nothing: see the result's "passed"."""
    options = _options(locals(), "runs_on", "allow")
    if isinstance(driver, int):
        options["driver"] = str(driver)
    if no_spills:
        if max_spills is not None:
            raise ArgumentValueError("no_spills excludes max_spills")
        options["max_spills"] = 0
    text, _, remarks = _core.audit(
        _paths(paths), [] if baseline is None else _paths(baseline), options
    )
    _warn(remarks)
    report: dict[str, Any] = json.loads(text)
    return report


def prune(
    path: _Path, output: _Path, *, keep: _Words, **reading: Unpack[Reading]
) -> dict[str, Any]:
    """Copies a binary, a wheel or a folder with only the GPU code that the cards in `keep` load.

    The input is never changed. If anything is wrong, this raises Error and writes nothing.
    """
    options = _options(locals(), "keep")
    source, destination = _paths([path, output])
    text, _, remarks = _core.prune(source, destination, options)
    _warn(remarks)
    report: dict[str, Any] = json.loads(text)
    return report
