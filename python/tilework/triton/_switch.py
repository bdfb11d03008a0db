"""The switch, which makes Tilework's back end the one that Triton uses."""

import os
import sys
from typing import Any

from .. import _patching, _switch
from .._errors import ArgumentValueError, Error
from .._settings import settings

OLDEST_RELEASE = (3, 8)


def enable(check: bool = False, arch: str | None = None, all_configs: bool | None = None) -> None:
    """Sends Triton's launches to the CPU, and gives PyTorch a stand-in for its `cuda` device.

    This lasts for the process and its children. Call it again to change an option.

    - `check`: runs every launch on the checker.
    - `arch`: the GPU to stand in for. By default it is `TILEWORK_TRITON_ARCH`, or else "sm_120".
    - `all_configs`: makes the autotuner run every configuration once. `TILEWORK_TRITON_CONFIGS=all`
        does the same.
    """
    if all_configs is None:
        configs = os.environ.get("TILEWORK_TRITON_CONFIGS") or "first"
        if configs not in ("first", "all"):
            raise ArgumentValueError(
                f"TILEWORK_TRITON_CONFIGS is {configs!r}, but must be first or all"
            )
        all_configs = configs == "all"
    _switch.turn_on(settings.triton, check, arch, _patch)
    settings.all_configs = all_configs
    os.environ["TILEWORK_TRITON_CONFIGS"] = "all" if all_configs else "first"


def _patch() -> None:
    _patching.when_imported("triton.knobs", _overrule_interpreter)
    _patching.when_imported("triton", _patch_triton)
    _patching.when_imported("torch._inductor.compile_fx", _patch_inductor)


def is_too_old(version: str) -> bool:
    return tuple(map(int, version.split(".")[:2])) < OLDEST_RELEASE


def _overrule_interpreter() -> None:
    """Or a project that asks for it would go unchecked. Triton reads this as it is imported."""
    sys.modules["triton.knobs"].runtime.interpret = False


def _patch_triton() -> _patching.Successor:
    from . import _cache_key, _tuning

    triton: Any = sys.modules["triton"]
    if is_too_old(triton.__version__):
        wanted = "triton>={}.{}".format(*OLDEST_RELEASE)
        message = f"Triton {triton.__version__} is too old; run: pip install '{wanted}'"
        raise Error(message, "unavailable")
    backends = triton.backends.backends
    if "tilework" not in backends:
        message = "Triton has not found Tilework's back end; unset TRITON_BACKENDS_IN_TREE"
        raise Error(message, "unavailable")
    ours = backends.pop("tilework")
    # NVIDIA's driver would take the stand-in for its own, and Triton wants exactly one.
    inactive = [
        (each.driver, "is_active", staticmethod(lambda: False)) for each in backends.values()
    ]
    # Inductor looks for this name. As the entry point's, it would change what Inductor does with
    # the switch off.
    backends["cpu"] = ours
    successor = _patching.replace([*inactive, *_tuning.replacements(), *_cache_key.replacements()])
    triton.runtime.driver.set_active(ours.driver())
    return successor


def _patch_inductor() -> _patching.Successor:
    from . import _inductor

    return _patching.replace([*_inductor.tuning(), *_inductor.compiling()])
