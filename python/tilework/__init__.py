"""Compiles, runs and inspects accelerator kernels on any machine.

PYTEST_DONT_REWRITE: a switch's variable imports this package before pytest could rewrite it.
"""

from . import _core, checker, cutile, triton
from ._binaries import audit, diff, inspect, prune, size
from ._core import detect_gpu_arch
from ._errors import Diagnostic, Error, TileworkWarning
from ._outputs import Comparison, ComparisonError, Outputs, ProfileEntry
from ._program import CompilationResult, Program, compile_basic_to_cubin, load

__version__ = _core.VERSION
__all__ = [
    "Comparison",
    "ComparisonError",
    "CompilationResult",
    "Diagnostic",
    "Error",
    "Outputs",
    "ProfileEntry",
    "Program",
    "TileworkWarning",
    "audit",
    "checker",
    "compile_basic_to_cubin",
    "cutile",
    "detect_gpu_arch",
    "diff",
    "inspect",
    "load",
    "prune",
    "size",
    "triton",
]
