"""Loading, running and compiling programs."""

from __future__ import annotations

import functools
import importlib
import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack

from . import _core
from ._arguments import passing, require_known, require_types, words
from ._errors import ArgumentTypeError, ArgumentValueError, TileworkWarning
from ._gpu_arrays import borrow, stream_handle
from ._outputs import Outputs, require_agreement

if TYPE_CHECKING:
    from pathlib import Path

Level = Literal["8k", "none"]
_Made = TypeVar("_Made")


class CompileOptions(TypedDict, total=False):
    """As the options of `tilework compile`."""

    gpu_arch: str | None
    num_ctas: int | None
    bytecode_version: str | None
    checks: bool
    assume_aligned: Sequence[str]


class Program:
    """A kernel or a model that has been read and analysed. Get one from `load`.

    Any number of threads may run it at once. Other threads keep running while it works, and may
    fork. Signal handlers run within a tenth of a second, or once the current kernel has been
    compiled. A handler that raises, as for Ctrl-C, ends the work with its exception.

    The methods that compile take these keywords, as `options`:

    - `gpu_arch`: such as "sm_90" or "H100". By default it is CUDA device 0's, or else "sm_120".
    - `num_ctas`: a hint for the number of CTAs in a cluster.
    - `bytecode_version`: "13.1" to "13.5". By default it is the oldest from 13.2 that the program
        and the architecture allow.
    - `checks`: if false, leaves out the run-time checks.
    - `assume_aligned`: names of arrays that will be 16-byte aligned, and of integers that will be
        multiples of 16.
    """

    def __init__(self, native: _core.Program) -> None:
        if not isinstance(native, _core.Program):
            raise ArgumentTypeError("a Program comes from tilework.load or Program.from_basic")
        self._native = native
        for warning in native.warnings():
            warnings.warn(warning, TileworkWarning, stacklevel=3)

    @classmethod
    def from_basic(cls, source: str, name: str = "<source>") -> Program:
        """Reads the BASIC text `source`. `name` is the file name that diagnostics give."""
        with passing(source=source, name=name):
            native = _core.Program.from_basic(source, name)
        return cls(native)

    @classmethod
    def from_bytecode(cls, code: bytes, name: str = "<bytecode>") -> Program:
        """Reads the Tile IR bytecode `code`. `name` is the file name that diagnostics give."""
        require_types(code=code, name=name)
        return cls(_core.Program.from_bytecode(bytes(code), name))

    @classmethod
    def from_tosa(
        cls,
        graph: bytes,
        name: str = "<graph>",
        *,
        level: Level | None = None,
        features: Sequence[str] = (),
    ) -> Program:
        """Reads `graph`, the bytes of a TOSA file. `name` is the file name that diagnostics give.

        `level` and `features` are as for `load`. Only `load` finds the scales that `convert` saved
        beside a file.
        """
        require_types(graph=graph, name=name, level=level)
        return cls(_core.Program.from_tosa(bytes(graph), name, level, words("features", features)))

    def run(
        self,
        *inputs: object,
        grid: int | Sequence[int] | None = None,
        check: bool = False,
        checks: bool = True,
        device: Literal["cpu", "cuda"] = "cpu",
        stream: object = None,
        threads: int | None = None,
        cpu_features: str | None = None,
        kernel: str | None = None,
        max_steps: int | None = None,
        repeat: int = 1,
        random: bool = False,
        variables: Mapping[str, object] | None = None,
        dequantize: bool = False,
        tensors: bool = False,
        profile: bool = False,
        dump: str | os.PathLike[str] | None = None,
        compare: str | os.PathLike[str] | None = None,
        tolerance: float | None = None,
        **arrays: object,
    ) -> Outputs:
        """Runs the program and returns its outputs. What it prints goes to `sys.stdout`.

        Give inputs by name, as `arrays`. The positional `inputs` are a graph's arrays in order, or
        a dict for names that cannot be keywords, as in `run({"N%": 8}, A=a)`. The inputs of
        bytecode are named `arg0`, `arg1` and so on.

        An input is a number, a list, or an array from NumPy, PyTorch or any DLPack source. An array
        in host memory is never changed. It is copied only if it is strided, has another type, or is
        written by the program. Later runs never change an earlier result.

        - `grid`: the blocks to launch, along up to three axes. By default it is derived.
        - `kernel`: which kernel to run, if the bytecode has several.
        - `random`: fills the inputs that are not given, from a fixed seed.
        - `repeat`: how many times to launch, for timing.
        - `check`: runs on the checker, which finds races and other faults.
        - `max_steps`: with `check`, limits each block's operations and a WHILE_LOOP's iterations.
        - `checks`: if false, leaves the run-time checks out of GPU code and graphs.
        - `threads`: how many threads to use, by default one for each core.
        - `cpu_features`: the newest instruction set to use, such as "avx2".
        - `device`, `stream`: with "cuda", arrays in GPU memory are read and written in place, on
            that stream. Such an array may be given for an output too.

        For a graph:

        - `variables`: the variables' starting values. Pass an earlier result's to carry state
            forward. By default, every run starts from the model's initial values.
        - `dequantize`: returns quantised outputs as float32.
        - `tensors`, `profile`: fill the result's attributes of those names.
        - `dump`: a folder in which to save every tensor.
        - `compare`: the path of saved tensors. If one differs, this raises `ComparisonError`.
        - `tolerance`: compared floats may differ by this times the larger of 1 and the saved
            magnitude. The default is 0.
        """
        ordered: list[object] = []
        named: dict[str, object] = {}
        for item in (*inputs, arrays):
            if isinstance(item, Mapping):
                for name in named.keys() & item.keys():
                    raise ArgumentTypeError(f"input {name} is given more than once")
                named.update(_as_inputs(item))
            elif item is not None or len(inputs) > 1:
                ordered.append(_as_input(item))
        extents = None if grid is None else tuple(grid) if isinstance(grid, Sequence) else (grid,)
        given: dict[str, Any] = {
            "checks": checks,
            "kernel": kernel,
            "max_steps": max_steps,
            "threads": threads,
            "cpu_features": cpu_features,
            "repeat": repeat,
            "random": random,
            "dequantize": dequantize,
            "tensors": tensors,
            "profile": profile,
            "dump": dump,
            "compare": compare,
            "tolerance": tolerance,
        }
        handle = 0
        if device == "cuda":
            handle = stream_handle(stream, [*ordered, *named.values()])
            ordered = [borrow(each, handle) for each in ordered]
            named = {name: borrow(each, handle) for name, each in named.items()}
        elif stream is not None:
            raise ArgumentValueError(
                "a stream needs device='cuda'; an input named stream goes in a dict"
            )
        with passing(**given):
            options = _core.RunOptions(_device(device, check), stream=handle, **given)
        results, notes, seconds, report = self._native.run(
            ordered, named, _as_inputs(variables or {}), extents, options, _ml_dtypes()
        )
        for warning in notes:
            warnings.warn(warning, TileworkWarning, stacklevel=2)
        outputs = Outputs(results, seconds, **report)
        require_agreement(outputs)
        return outputs

    def metadata(self, *, checks: bool = True) -> dict[str, Any]:
        """Returns what `tilework compile --meta` writes.

        That is a kernel's parameters and shapes, or a graph's buffers, kernels and steps. `checks`
        says whether it describes the code with run-time checks.
        """
        require_types(checks=checks)
        metadata: dict[str, Any] = json.loads(self._native.metadata(checks=checks))
        return metadata

    def listing(self) -> str:
        """Returns what `tilework show` prints: a graph's operators, or else `ir_text()`."""
        return self._native.listing().decode(errors="replace")

    def plan(
        self, *, checks: bool = True, kernel: str | None = None, cpu_features: str | None = None
    ) -> str:
        """Returns what `tilework show --plan` prints: what the JIT does with each line.

        `checks`, `kernel` and `cpu_features` are as for `run`.
        """
        require_types(checks=checks, kernel=kernel, cpu_features=cpu_features)
        return self._native.plan(checks, kernel, cpu_features)

    def ir_text(self, **options: Unpack[CompileOptions]) -> str:
        """Returns the Tile IR as text. The class's docstring lists the `options`."""
        return _compile(self._native.ir_text, options).decode(errors="replace")

    def bytecode(self, **options: Unpack[CompileOptions]) -> bytes:
        """Returns Tile IR bytecode. The class's docstring lists the `options`."""
        return _compile(self._native.bytecode, options)

    def cubin(self, **options: Unpack[CompileOptions]) -> bytes:
        """Returns a cubin. The class's docstring lists the `options`.

        It needs tileiras, unless the result is in the cache.
        """
        return _compile(self._native.cubin, options)

    def compile_folder(
        self,
        folder: str | os.PathLike[str],
        format: Literal["tilebc", "cubin"],
        **options: Unpack[CompileOptions],
    ) -> list[Path]:
        """Writes a graph's kernels, constants and steps in `folder`. Returns the kernels' paths.

        For a graph, use this instead of `bytecode` or `cubin`. `format` is "tilebc" or "cubin", and
        the class's docstring lists the `options`.
        """
        if format not in ("tilebc", "cubin"):
            raise ArgumentValueError(f"the format is {format!r}, but must be 'tilebc' or 'cubin'")
        require_types(folder=folder)
        write = functools.partial(self._native.compile_folder, folder, format == "cubin")
        return _compile(write, options)

    def to_coreml(
        self,
        path: str | os.PathLike[str],
        *,
        min_macos: Literal[14, 15, 26] | None = None,
        exact: bool = False,
        strict: bool = True,
        test_kit: str | os.PathLike[str] | None = None,
        precision: Literal["exact", "fp32", "fp16", "int8"] | None = None,
        samples: Any = None,
        max_error: float | None = None,
        float_ports: bool = False,
        image: Literal["rgb", "bgr", "gray"] | None = None,
        image_scale: float | Sequence[float] = (),
        image_bias: float | Sequence[float] = (),
        labels: Sequence[str] = (),
        batch_sizes: Sequence[int] = (),
        description: str = "",
        author: str = "",
        license: str = "",
        model_version: str = "",
    ) -> dict[str, Any]:
        """Writes a graph as a Core ML model, and returns the metadata that `--meta` would write.

        `path` ends in .mlpackage or .mlmodel. The keywords are the flags of `tilework compile`:

        - `precision`: the tier. By default the model keeps the graph's own arithmetic. `exact`
            means `precision="exact"`.
        - `samples`: inputs to measure the error on, stacked along the first axis. Give an array for
            the only input, or a mapping from the inputs' names to arrays.
        - `max_error`: raises `Error`, and writes nothing, if any output's error is larger.
        - `min_macos`: the oldest system to support.
        - `strict`: if false, each range warning is a Python warning instead of an error.
        - `test_kit`: a folder to write, with a script that checks the model on a Mac.
        - `float_ports`: makes quantised inputs and outputs float32.
        - `image`: makes each input of an image's shape take an image, with this order of channels.
        - `image_scale`, `image_bias`: the input is pixel * scale + bias. Give one number, or one
            for each channel.
        - `labels`: makes a classifier with these classes.
        - `batch_sizes`: the sizes that the first axis may have. The first is the default.
        - `description`, `author`, `license`, `model_version`: what Xcode shows.
        """
        options: dict[str, object] = {
            "min_macos": min_macos,
            "exact": exact,
            "strict": strict,
            "test_kit": test_kit,
            "precision": precision,
            "max_error": max_error,
            "float_ports": float_ports,
            "image": image,
            "image_scale": [image_scale] if isinstance(image_scale, int | float) else image_scale,
            "image_bias": [image_bias] if isinstance(image_bias, int | float) else image_bias,
            "labels": labels,
            "batch_sizes": batch_sizes,
            "description": description,
            "author": author,
            "license": license,
            "model_version": model_version,
        }
        named = dict(samples) if isinstance(samples, Mapping) else {}
        ordered = [] if samples is None or isinstance(samples, Mapping) else [samples]
        with passing(path=path, **options):
            described, notes = self._native.to_coreml(path, ordered, named, options)
        for warning in notes:
            warnings.warn(warning, TileworkWarning, stacklevel=2)
        metadata: dict[str, Any] = json.loads(described)
        return metadata


def load(
    path: str | os.PathLike[str],
    *,
    level: Level | None = None,
    features: Sequence[str] = (),
    match: Literal["litert", "tflite-micro"] | None = None,
    signature: str | None = None,
    batch: int | None = None,
) -> Program:
    """Reads the kernel or the model at `path`.

    The file may be BASIC, Tile IR bytecode, Triton IR, CUDA Tile C++, a TFLite model, a Core ML
    model that Tilework wrote, a TOSA graph, or the TOSA reference model's desc.json.

    - `level`: refuses a graph that exceeds this TOSA level.
    - `features`: refuses a graph that needs any other profile or extension than these, such as
        "PRO-INT" and "EXT-INT16". By default all are allowed.
    - `match`: the runtime whose integers a TFLite model gives, by default "litert".
    - `signature`: which signature to use, if a TFLite model has several.
    - `batch`: the size of a dynamic first dimension.
    """
    with passing(path=path, level=level, match=match, signature=signature, batch=batch):
        native = _core.Program.load(
            path, level, words("features", features), match, signature, batch
        )
    return Program(native)


class CompilationResult(NamedTuple):
    """The cubin's path, as `cubin_path`, and what `Program.metadata` returns, as `meta`."""

    cubin_path: str
    meta: dict[str, Any]


def compile_basic_to_cubin(
    source: str,
    *,
    gpu_arch: str | None = None,
    array_size: int | None = None,
    num_ctas: int | None = None,
) -> CompilationResult:
    """Compiles the BASIC text `source`, as the function of this name in `cutile_basic` does.

    The cubin is in a new temporary folder, which you must remove. `gpu_arch` and `num_ctas` are as
    for `Program.cubin`. `array_size` has no effect, as in `cutile_basic`.
    """
    import tempfile

    program = Program.from_basic(source)
    cubin = program.cubin(gpu_arch=gpu_arch, num_ctas=num_ctas)
    path = os.path.join(tempfile.mkdtemp(prefix="tilework-"), "program.cubin")
    _core.write_files([(path, cubin)])
    return CompilationResult(path, program.metadata())


def _device(name: str, check: bool) -> _core.Device:
    if name == "cpu":
        return _core.Device.CHECKER if check else _core.Device.CPU
    if name != "cuda":
        raise ArgumentValueError(f"the device is {name!r}, but must be 'cpu' or 'cuda'")
    if check:
        raise ArgumentValueError("the checker runs on the CPU, so it cannot go with device='cuda'")
    return _core.Device.CUDA


def _compile(make: Callable[..., _Made], options: CompileOptions) -> _Made:
    require_known(list(options), list(CompileOptions.__annotations__))
    given = {
        **options,
        "assume_aligned": words("assume_aligned", options.get("assume_aligned", ())),
    }
    with passing(**given):
        return make(**given)


def _as_inputs(values: Mapping[str, object]) -> dict[str, object]:
    return {name: _as_input(value) for name, value in values.items()}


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
