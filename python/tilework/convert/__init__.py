"""Converts TFLite and PyTorch models to TOSA files, by driving Arm's and PyTorch's own tools."""

from ._convert import convert
from ._graph import Conversion, Quantization, Tensor

__all__ = ["Conversion", "Quantization", "Tensor", "convert"]
