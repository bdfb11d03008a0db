"""What Tilework raises and warns of."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Kind = Literal["input", "usage", "unavailable", "interrupted"]


class Diagnostic(NamedTuple):
    """A `message` and its place.

    `severity` is "error", "warning" or "note". `line` and `column` count from 1 in `file`. Parts of
    the place that do not apply are empty or 0.
    """

    severity: Literal["error", "warning", "note"]
    message: str
    file: str
    line: int
    column: int


class Error(Exception):
    """Any failure of Tilework's, including a fault that the checker finds.

    `diagnostics` is a tuple of `Diagnostic`. `kind` is one of:

    - "input": a bad program or bad data, or a failed run-time check.
    - "usage": a wrong request. An error for a wrong argument is also a `TypeError`, a `ValueError`
        or an `OverflowError`.
    - "unavailable": a missing tool or device.
    - "interrupted": the work was cancelled.
    """

    __module__ = "tilework"

    def __init__(
        self, message: str, kind: Kind = "usage", diagnostics: Sequence[Diagnostic] = ()
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.diagnostics = tuple(diagnostics)


def file_error(path: object, message: str) -> Error:
    """Bad input, in the form that the native code gives it."""
    diagnostic = Diagnostic("error", message, str(path), 0, 0)
    return Error(f"{path}: error: {message}", "input", [diagnostic])


class ArgumentTypeError(Error, TypeError):
    pass


class ArgumentValueError(Error, ValueError):
    pass


class ArgumentOverflowError(Error, OverflowError):
    pass


class FailedAssertError(Error, RuntimeError):
    """Of a Triton kernel, for which a GPU gives a RuntimeError."""


class TileworkWarning(UserWarning):
    """The category of every warning that Tilework gives."""

    __module__ = "tilework"
