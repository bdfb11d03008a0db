"""Every use of a private name of the `cuda-tile` package."""

import enum
import functools
import importlib
from collections.abc import Callable
from typing import Any

from .._core import Annotation
from .._errors import Error

OLDEST, NEWEST = (1, 6), (1, 9)


@functools.cache
def cutile() -> Any:
    """The module `cuda.tile`, if its private names are known to be as this file expects."""
    wanted = "cuda-tile>={}.{},<{}.{}".format(*OLDEST, NEWEST[0], NEWEST[1] + 1)
    try:
        package = importlib.import_module("cuda.tile")
    except ImportError as error:
        raise Error(f"cuTile is missing; run: pip install '{wanted}'", "unavailable") from error
    version = str(getattr(package, "__version__", "unknown"))
    release = tuple(int(part) if part.isdecimal() else 0 for part in version.split(".")[:2])
    if not OLDEST <= release <= NEWEST:
        raise Error(
            f"Tilework does not know release {version} of cuTile; run: pip install '{wanted}'",
            "unavailable",
        )
    return package


def module(name: str) -> Any:
    return importlib.import_module(f"cuda.tile.{name}")


def function_name(kernel: Any) -> str:
    return str(kernel._pyfunc.__name__)


def parameters(kernel: Any) -> list[tuple[str, Annotation]]:
    function = kernel._annotated_function
    annotations = map(_annotation, function.parameter_annotations)
    return list(zip(function.pysig.parameters, annotations, strict=True))


def _annotation(node: Any) -> Annotation:
    if node.KIND == "homogeneous_tuple":
        return Annotation.each(_annotation(node.each))
    if node.KIND == "heterogeneous_tuple":
        return Annotation.items([_annotation(item) for item in node.items])
    int64 = cutile().int64
    array = node.list.element if node.list else node.array or cutile().ArrayAnnotation()
    return Annotation.leaf(
        node.constant,
        node.scalar is not None and node.scalar.dtype == int64,
        array.index_dtype == int64,
        array.static_shape_dims,
        array.static_stride_dims,
    )


def has_convention(version: int) -> bool:
    return hasattr(module("compilation").CallingConvention, f"cutile_python_v{version}")


def native_dtype(value: object) -> object:
    """cuTile's type for one of NumPy's or PyTorch's. None for anything else."""
    return module("_cext").foreign_dtype_object_to_native(value)


def is_object_constant(value: object) -> bool:
    """Whether a value that is no number can be passed for a ct.Constant."""
    known = value is None or type(value) is str or isinstance(value, enum.Enum | cutile().DType)
    return has_convention(3) and (known or native_dtype(value) is not None)


def unvalidated_signature(kernel: Any, constraints: list[Any], convention: Any) -> Any:
    """KernelSignature overlooks alias groups inside a dataclass, and so miscounts their members."""
    signature = module("compilation").KernelSignature([], convention, function_name(kernel))
    object.__setattr__(signature, "parameters", tuple(constraints))
    return signature


def driver_replacements(
    *,
    launch: Callable[..., None],
    timed_launch: Callable[..., float],
    constraints: Callable[..., list[Any]],
    capability: Callable[..., tuple[int, int]],
    max_grid: tuple[int, int, int],
    bytecode_version: str,
) -> list[tuple[Any, str, object]]:
    """The module, name and new value of each function that needs a driver or tileiras."""
    cutile()
    native, compiler = module("_cext"), module("_compile")
    probe = compiler._get_max_supported_bytecode_version

    @functools.cache
    def newest_bytecode(temp_dir: str, allow_dev: bool = False) -> Any:
        try:
            return probe(temp_dir, allow_dev=allow_dev)
        except FileNotFoundError:
            return compiler.parse_bytecode_version(bytecode_version)

    driver_version = tuple(map(int, bytecode_version.split(".")))
    return [
        (native, "launch", launch),
        (native, "_benchmark", timed_launch),
        (native, "get_parameter_constraints_from_pyargs", constraints),
        (native, "get_compute_capability", capability),
        (native, "get_driver_version", lambda: driver_version),
        (native, "_get_max_grid_size", lambda device: max_grid),
        # Every launch has finished when it returns, so all streams are the default one.
        (native, "_synchronize_context", lambda: None),
        (native, "_create_stream", lambda: 0),
        (native, "_destroy_stream", lambda stream: None),
        (compiler, "_get_max_supported_bytecode_version", newest_bytecode),
    ]


def forget_architecture() -> None:
    module("_compile").get_sm_arch.cache_clear()
