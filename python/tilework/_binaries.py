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
    """Lists the GPU code in the files or folders at `paths`, as `tilework inspect --json` does.

    Damage inside a file gives a warning, and is recorded in the report.

    - `kernels`: if false, lists only the containers and payloads, without opening them.
    - `targets`: keeps only the code for these, such as "sm_90", "sm_1*" or "H100".
    - `name`: keeps only kernels whose stored or demangled name contains this regular expression.
    - `hash`: adds the SHA-256 of each file and payload.
    - `reading`: the shared keywords, which the package's docstring lists.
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
    """Reports where every byte of the files at `paths` goes, and what could be saved.

    Damage inside a file gives a warning, and is recorded in the report.

    - `by`: how to nest the sizes, by any of "file", "member", "section", "target", "kind", "part",
        "family", "kernel" and "library".
    - `top`: the most rows in each list. The rest are merged into one.
    - `compress_modes`: tries nvcc's compression settings on a "sample" of the code, or on "all".
    - `html`: the path of a page to write, with a treemap and a table of kernels.
    - `reading`: the shared keywords, which the package's docstring lists.
    """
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
    """Reports what changed in the kernels from `old` to `new`.

    Each side is a binary, a folder or a saved report, or a list of those. Damage raises `Error`.

    - `markdown`: returns the text of a comment for a pull request, instead of a dict.
    - `targets`, `kinds`, `name`: compare only the code for these targets, only these kinds of
        payload (such as "cubin"), or only kernels whose name contains this regular expression.
    - `top`: lists only this many kernels, the worst first.
    - `allow_partial`: succeeds even if some code could not be read, or there is nothing to compare.
        By default those raise `Error`.
    - `instructions`: also shows changed machine code, which needs nvdisasm or llvm-objdump.
    - `reading`: the shared keywords, which the package's docstring lists.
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
    """Checks that the GPU code at `paths` runs on given cards, and keeps to budgets.

    A failed check raises nothing, so test the result's "passed".

    Where the code must run:

    - `runs_on`: cards or targets, such as "H100" or "gfx942".
    - `driver`: the oldest NVIDIA driver to support, such as "12.4" or 550.
    - `require_native`: code that the driver must compile does not count.
    - `waive_single_arch`: a container for one architecture need not run on others.

    Budgets:

    - `max_registers`, `max_stack`: for each thread.
    - `max_spills`, `max_code_size`, `max_shared` (static shared memory): for each kernel.
    - `no_spills`: the same as `max_spills=0`.
    - `min_occupancy`: in percent.
    - `max_size`: for each file.
    - `budgets`: a TOML file with any of these, and with rules and waivers for some kernels.

    What fails:

    - `baseline`: binaries or saved reports. Only regressions from them fail.
    - `no_regressions`: nothing may be worse than in the baseline, even within budget.
    - `allow`: kinds of unknown that are counted but pass, such as "unread" or "no-code".
    - `allow_unknown`: allows every such kind but "damage".

    `reading` stands for the shared keywords, which the package's docstring lists.
    """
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

    It reads `path`, which it never changes, writes `output`, and returns a report of what it
    removed. If anything is wrong, it raises `Error` and writes nothing. `reading` stands for the
    shared keywords, which the package's docstring lists.
    """
    options = _options(locals(), "keep")
    source, destination = _paths([path, output])
    text, _, remarks = _core.prune(source, destination, options)
    _warn(remarks)
    report: dict[str, Any] = json.loads(text)
    return report
