"""Decides what becomes of all that a checked launch has found."""

import atexit
import linecache
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _core
from .._errors import Diagnostic, Error, TileworkWarning
from ._fault import Fault
from ._options import options

# The packages that stand between a user's call and its launch.
INTERMEDIARIES = ("tilework", "tilework_triton", "triton", "cuda", "torch", "contextlib")

Described = list[tuple[Diagnostic, str]]  # Each with its text.


class LineCount(NamedTuple):
    """What one line of a kernel has done, over all checked launches.

    - `file`, `line`, `source`: the line's place and its text.
    - `runs`: how often it ran.
    - `bytes_loaded`, `bytes_stored`, `flops`: its memory traffic and floating-point operations.
    - `lanes`, `masked_lanes`: the lanes of its memory accesses, and how many were masked off.
    """

    file: str
    line: int
    source: str
    runs: int
    bytes_loaded: int
    bytes_stored: int
    flops: int
    lanes: int
    masked_lanes: int


counts: dict[tuple[str, int], LineCount] = {}
# Each is shown every fault. With none, advice becomes warnings.
listeners: list[Callable[[Fault], None]] = []
advised: set[tuple[str, int]] = set()


def line_counts() -> list[LineCount]:
    """Returns what each line has done since the last call, if "lines" are being reported.

    Counts that are never collected are printed at exit.
    """
    taken = sorted(counts.values())
    counts.clear()
    return taken


@atexit.register
def print_counts() -> None:
    if counts:
        print(_core.line_table(line_counts()), file=sys.stderr)


def add_counts(lines: Sequence[Sequence[Any]]) -> None:
    for file, line, source, *numbers in lines:
        if known := counts.get((file, line)):
            numbers = [old + new for old, new in zip(known[3:], numbers, strict=True)]
        counts[file, line] = LineCount(file, line, source, *numbers)


def described(diagnostic: Diagnostic) -> tuple[Diagnostic, str]:
    severity, message, file, line, column = diagnostic
    source = linecache.getline(file, line).rstrip()
    return diagnostic, f"{file}:{line}:{column}: {severity}: {message}\n{source}".rstrip()


def at_caller(message: str) -> Described:
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in INTERMEDIARIES:
        frame = frame.f_back
    if frame is None:
        return []
    file, line = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, line)
    return [
        described(Diagnostic("note", message, file, line, len(source) - len(source.lstrip()) + 1))
    ]


def judge(
    kernel: str, faults: list[tuple[Described, bool]], is_final: bool, end: Described
) -> None:
    """Raises Error with the faults that nothing excuses, and then the notes of `end`."""
    __tracebackhide__ = True
    errors: Described = []
    for parts, has_comment in faults:
        fault = Fault(kernel, tuple(each for each, _ in parts + end[-1:]))
        is_known = not is_final and (options.excuses_all or fault in options.baseline)
        fault = fault._replace(excused_by="comment" if has_comment else "baseline" * is_known)
        for listener in listeners:
            listener(fault)
        if fault.is_error:
            errors += parts
        elif not (fault.excused_by or listeners or (fault.first.file, fault.first.line) in advised):
            advised.add((fault.first.file, fault.first.line))
            warnings.warn("\n".join(text for _, text in parts), TileworkWarning, stacklevel=1)
    if errors:
        diagnostics, texts = zip(*errors, *end, strict=True)
        raise Error("\n".join(texts), "input", diagnostics)


def conclude(
    kernel: str,
    faults: list[tuple[Described, bool]],
    is_cut_short: bool,
    notes: Described,
    lines: list[tuple[Any, ...]],
) -> None:
    """native/checking.cpp calls this after a launch."""
    __tracebackhide__ = True
    add_counts(lines)
    if faults:
        judge(kernel, faults, is_cut_short, notes + at_caller(f"{kernel} was launched from here"))
