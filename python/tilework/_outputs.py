"""What a run returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import Diagnostic, Error

if TYPE_CHECKING:
    from numpy.typing import NDArray


class ProfileEntry(NamedTuple):
    """The time of one operator, or of several that were fused.

    `operators` names them, and is empty for the copies between buffers. `launches` and `seconds`
    are for one run. The time is the median if the run was repeated.
    """

    operators: list[str]
    launches: int
    seconds: float


class Comparison(NamedTuple):
    """How a run's tensors compare with saved ones.

    - `compared`: the number of tensors that were compared.
    - `partial`: how many of those were saved only in part.
    - `missing`: how many of the graph's tensors were not saved, or not computed.
    - `differing`: how many differ.
    - `first_tensor`, `difference`: the name of the first that differs, and how it does, in words.
        Both are empty if none differs.
    """

    compared: int
    partial: int
    missing: int
    differing: int
    first_tensor: str
    difference: str


class Outputs(dict[str, "NDArray[Any]"]):
    """A dict of a run's outputs, as NumPy arrays. A graph's are in the graph's order.

    bf16 and the 8-bit floats are `ml_dtypes` arrays, or float32 if that package is not installed.
    `seconds` lists the time of each repeat. The other attributes are for graphs:

    - `variables`: the variables as the run left them.
    - `notes`: which inputs were quantised, and which outputs dequantised.
    - `tensors`: with `tensors=True`, every tensor by name, in execution order.
    - `profile`: with `profile=True`, a `ProfileEntry` for each fused group.
    - `comparison`: with `compare`, a `Comparison`.
    """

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
