"""Launching a kernel, and compiling it the first time that it meets such arguments."""

from typing import Any

from .. import _core
from .._errors import ArgumentTypeError
from .._settings import settings
from ..checker._options import configure, options
from . import _private, _signature


class Compiled:
    """The forms of one kernel for one architecture. It is kept on the kernel, and dies with it."""

    def __init__(self, kernel: Any) -> None:
        self.arch = settings.arch
        self.launcher = _core.Launcher(_private.parameters(kernel))
        # A key holds these objects' addresses, so no other object may take one of them.
        self.constants: list[object] = []


def launch(
    stream: object,
    grid: tuple[int, ...],
    kernel: Any,
    args: tuple[Any, ...],
    check: bool = False,
    *,
    threads: int | None = None,
    max_steps: int | None = None,
    programmatic_dependent_launch: bool = False,
) -> None:
    """Runs `kernel` on `grid` with `args`, as `cuda.tile.launch` does, but on the CPU.

    The arrays are in host memory, and are changed in place. It returns when the kernel has
    finished, so `stream` and `programmatic_dependent_launch` have no effect.

    - `check`: runs on the checker.
    - `max_steps`: with `check`, limits the operations that one block may run.
    - `threads`: how many threads the JIT uses, by default one for each core.
    """
    __tracebackhide__ = True
    if check and not options.is_read:
        configure()
    compiled = getattr(kernel, "_tilework", None)
    if compiled is None or compiled.arch != settings.arch:
        compiled = _attach(kernel)
    while missing := compiled.launcher.launch(grid, args, bool(check), threads, max_steps):
        key, objects = missing
        code = _signature.export(kernel, key, objects, compiled.arch)
        compiled.constants += objects
        compiled.launcher.add(key, code, _private.function_name(kernel))


def _attach(kernel: Any) -> Compiled:
    if not isinstance(kernel, _private.cutile().kernel):
        raise ArgumentTypeError(f"launch takes a @ct.kernel, not a {type(kernel).__name__}")
    compiled = kernel._tilework = Compiled(kernel)
    return compiled
