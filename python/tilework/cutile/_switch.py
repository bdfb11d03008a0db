"""The switch, which makes code that was written for a GPU run on the CPU."""

import sys
import time
from typing import Any

from .. import _patching, _switch
from .._errors import ArgumentTypeError
from .._settings import settings
from . import _private, _signature, _tuning
from ._launch import launch


def enable(check: bool = False, arch: str | None = None) -> None:
    """Sends `cuda.tile.launch` to the CPU, and gives PyTorch a stand-in for its `cuda` device.

    This lasts for the process and its children. Call it again to change an option.

    - `check`: runs every launch on the checker.
    - `arch`: the GPU to stand in for. By default it is `TILEWORK_CUTILE_ARCH`, or else "sm_120".
    """
    was_on = settings.cutile.enabled
    _switch.turn_on(settings.cutile, check, arch, _patch)
    if was_on and "cuda.tile" in sys.modules:
        _private.forget_architecture()


def _patch() -> None:
    _patching.when_imported("cuda.tile._cext", _patch_driver)
    _patching.when_imported("cuda.tile", _patch_cutile)
    _patching.when_imported("torch", _patch_torch)


def _launch(
    stream: object,
    grid: tuple[int, ...],
    kernel: Any,
    kernel_args: tuple[Any, ...],
    /,
    *,
    programmatic_dependent_launch: bool = False,
) -> None:
    __tracebackhide__ = True
    if stream is None:
        raise ArgumentTypeError("the stream is None, which cuTile refuses on a GPU")
    if not isinstance(programmatic_dependent_launch, bool):
        raise ArgumentTypeError("programmatic_dependent_launch must be a bool")
    launch(stream, grid, kernel, kernel_args, settings.cutile.check)


def _timed_launch(*arguments: Any) -> float:
    """In microseconds."""
    start = time.perf_counter()
    _launch(*arguments)
    return (time.perf_counter() - start) * 1e6


def _patch_driver() -> _patching.Successor:
    replacements = _private.driver_replacements(
        launch=_launch,
        timed_launch=_timed_launch,
        constraints=_signature.constraints,
        capability=lambda device_id=0: settings.capability,
    )
    return _patching.replace(replacements)


def _patch_cutile() -> _patching.Successor:
    successor = _patching.replace(_private.compiler_replacements(_tuning.first_valid))
    _private.forget_architecture()
    return successor


def _patch_torch() -> None:
    from .._stand_in.backend import untraced

    # To torch.compile, a launch is then what it is on a GPU: a call that ends a graph.
    for function in (_launch, launch, _tuning.first_valid):
        untraced(function)
