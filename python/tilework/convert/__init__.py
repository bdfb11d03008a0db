"""Converts TFLite and PyTorch models to TOSA files. `import tilework` does not import this."""

from ._convert import convert
from ._results import Accuracy, Conversion, Quantization, Tensor

__all__ = ["Accuracy", "Conversion", "Quantization", "Tensor", "convert"]
