"""What a conversion returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .. import _core


class Quantization(NamedTuple):
    """A stored integer q stands for `scale` * (q - `zero_point`)."""

    scale: float
    zero_point: int


class Tensor(NamedTuple):
    """An input or output of a converted model, with its `name` and `shape`.

    `dtype` is a name such as "i8" or "f32". `quantization` is None if the tensor has no scale.
    """

    name: str
    shape: tuple[int, ...]
    dtype: str
    quantization: Quantization | None


class Accuracy(NamedTuple):
    """How a quantised model compares with the float one, on the calibration data.

    - `cosines`: the cosine similarity of each output.
    - `losses`: each layer's relative error in 8 bits, the worst first.
    - `in_16_bits`, `in_float`: the layers that were given 16 bits, and those left in floats.
    """

    cosines: dict[str, float]  # For each output.
    losses: dict[str, float]  # The error of each layer in 8 bits, as a share of its spread.
    in_16_bits: tuple[str, ...]
    in_float: tuple[str, ...]


class _Written(NamedTuple):
    path: Path
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


class Conversion(_Written):
    """A TOSA file that has been written at `path`.

    `inputs` and `outputs` are tuples of `Tensor`, in the source model's order. `accuracy` is an
    `Accuracy` if `int8` was given, and otherwise None.
    """

    accuracy: Accuracy | None = None

    @property
    def quantized(self) -> bool:
        """Whether any input or output has a scale."""
        return any(tensor.quantization for tensor in self.inputs + self.outputs)


def conversion_of(path: Path, ports: _core.Ports, accuracy: Accuracy | None = None) -> Conversion:
    def tensor(port: _core.Port) -> Tensor:
        scales = None if port.scale is None else Quantization(port.scale, port.zero_point)
        return Tensor(port.name, tuple(port.shape), port.dtype, scales)

    result = Conversion(path, tuple(map(tensor, ports.inputs)), tuple(map(tensor, ports.outputs)))
    result.accuracy = accuracy
    return result


def format_shape(shape: Iterable[object]) -> str:
    return f"[{', '.join(map(str, shape))}]"
