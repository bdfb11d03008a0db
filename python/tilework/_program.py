"""Loading, running and compiling programs."""

from __future__ import annotations

import functools
import importlib
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

from . import _core
from ._errors import ArgumentValueError, TileworkWarning

if TYPE_CHECKING:
    from numpy.typing import NDArray


class CompileOptions(TypedDict, total=False):
    """As the options of `tilework compile`."""

    gpu_arch: str | None
    num_ctas: int | None
    bytecode_version: str | None
    checks: bool
    assume_aligned: Sequence[str]


class Program:
    """A program that has been read and analysed. Any number of threads may run it at once."""

    def __init__(self, native: _core.Program) -> None:
        self._native = native
        for warning in native.warnings():
            warnings.warn(warning, TileworkWarning, stacklevel=3)

    @classmethod
    def from_basic(cls, source: str, name: str = "<source>") -> Program:
        """`name` is the file name that diagnostics give."""
        return cls(_core.Program.from_basic(source, name))

    @classmethod
    def from_bytecode(cls, code: bytes, name: str = "<bytecode>") -> Program:
        return cls(_core.Program.from_bytecode(bytes(code), name))

    def run(
        self,
        inputs: Mapping[str, object] | None = None,
        /,
        *,
        grid: int | Sequence[int] | None = None,
        check: bool = False,
        device: Literal["cpu", "cuda"] = "cpu",
        threads: int | None = None,
        kernel: str | None = None,
        max_steps: int | None = None,
        **arrays: object,
    ) -> dict[str, NDArray[Any]]:
        """Runs the program and returns its outputs. No input is changed.

        `inputs` is for names that cannot be keywords, or that an option has taken.
        """
        given = {name: _as_input(value) for name, value in {**(inputs or {}), **arrays}.items()}
        extents = None if grid is None else tuple(grid) if isinstance(grid, Sequence) else (grid,)
        outputs, notes = self._native.run(
            given, extents, _device(device, check), threads, kernel, max_steps, _ml_dtypes()
        )
        for warning in notes:
            warnings.warn(warning, TileworkWarning, stacklevel=2)
        return outputs

    def metadata(self) -> dict[str, Any]:
        """The kernel's parameters, array extents and tile shapes."""
        metadata: dict[str, Any] = json.loads(self._native.metadata())
        return metadata

    def ir_text(self, **options: Unpack[CompileOptions]) -> str:
        return self._native.ir_text(**options).decode(errors="replace")

    def bytecode(self, **options: Unpack[CompileOptions]) -> bytes:
        return self._native.bytecode(**options)

    def cubin(self, **options: Unpack[CompileOptions]) -> bytes:
        """Needs tileiras, unless the result is in the cache."""
        return self._native.cubin(**options)


def load(path: str | os.PathLike[str]) -> Program:
    """Reads a file of BASIC or of Tile IR bytecode."""
    return Program(_core.Program.load(path))


class CompilationResult(NamedTuple):
    cubin_path: str
    meta: dict[str, Any]


def compile_basic_to_cubin(
    source: str,
    *,
    gpu_arch: str | None = None,
    array_size: int | None = None,
    num_ctas: int | None = None,
) -> CompilationResult:
    """As the function of `cutile_basic`, where `array_size` has no effect either.

    The cubin is in a new temporary folder, which is the caller's to remove.
    """
    import tempfile

    program = Program.from_basic(source)
    cubin = program.cubin(gpu_arch=gpu_arch, num_ctas=num_ctas)
    path = os.path.join(tempfile.mkdtemp(prefix="tilework-"), "program.cubin")
    with open(path, "wb") as file:
        file.write(cubin)
    return CompilationResult(path, program.metadata())


def _device(name: str, check: bool) -> _core.Device:
    if name == "cpu":
        return _core.Device.CHECKER if check else _core.Device.CPU
    if name != "cuda":
        raise ArgumentValueError(f"the device is {name!r}, but must be 'cpu' or 'cuda'")
    if check:
        raise ArgumentValueError("the checker runs on the CPU, so it cannot go with device='cuda'")
    return _core.Device.CUDA


def _as_input(value: object) -> object:
    # Importing NumPy with the package would slow the command, and fix its threads too early.
    import numpy as np

    if not isinstance(value, list | tuple | np.generic | np.ndarray):
        return value
    array = np.asarray(value)
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


@functools.cache
def _ml_dtypes() -> object:
    try:
        return importlib.import_module("ml_dtypes")
    except ImportError:
        return None
