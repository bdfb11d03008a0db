"""What a run returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import Diagnostic, Error

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ProfileEntry(NamedTuple):
    """One operator, or several that were fused. With none, it is the copies between buffers."""

    operators: list[str]
    launches: int
    seconds: float


class Comparison(NamedTuple):
    """Counts of tensors, then the first to differ and how it does. Those are empty if none does."""

    compared: int
    partial: int
    missing: int
    differing: int
    first_tensor: str
    difference: str


class Outputs(dict[str, "NDArray[Any]"]):
    """The outputs by name. Of the attributes, all but `seconds` are for TOSA graphs."""

    __module__ = "tilework"

    def __init__(
        self,
        outputs: Any = (),
        seconds: Sequence[float] = (),
        *,
        variables: Mapping[str, NDArray[Any]] | None = None,
        tensors: Mapping[str, NDArray[Any]] | None = None,
        notes: Sequence[str] = (),
        profile: Sequence[tuple[list[str], int, float]] = (),
        comparison: tuple[int, int, int, int, str, str] | None = None,
    ) -> None:
        super().__init__(outputs)
        self.seconds = list(seconds)
        self.variables = dict(variables or {})
        self.tensors = dict(tensors or {})
        self.notes = list(notes)
        self.profile = list(map(ProfileEntry._make, profile))
        self.comparison = None if comparison is None else Comparison(*comparison)


class ComparisonError(Error):
    """A tensor differs from the saved one. `outputs` is what the run would have returned."""

    __module__ = "tilework"
    outputs: Outputs


def require_agreement(outputs: Outputs) -> None:
    if outputs.comparison is None or outputs.comparison.differing == 0:
        return
    message = outputs.comparison.difference
    error = ComparisonError(message, "input", [Diagnostic("error", message, "", 0, 0)])
    error.outputs = outputs
    raise error
