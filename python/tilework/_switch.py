"""What the switches for cuTile and for Triton have in common."""

import importlib
import os
import re
import sys
from collections.abc import Callable

from . import _core, _patching, _stand_in
from ._errors import ArgumentValueError, Error
from ._settings import Settings, Switch, settings
from .checker._options import configure, options

SWITCHES = (settings.cutile, settings.triton)


def turn_on(switch: Switch, check: bool, arch: str | None, patch: Callable[[], None]) -> None:
    """Calls `patch` if the switch was off. It stays off if that fails."""
    is_first = not any(each.enabled for each in SWITCHES)
    arch = arch or os.environ.get(f"{switch.variable}_ARCH")
    arch = _core.gpu_arch_of(arch or (Settings.arch if is_first else settings.arch))
    if not re.fullmatch("sm_[1-9][0-9]{1,2}", arch):
        raise ArgumentValueError(
            f"the architecture is {arch!r}, but must be like 'sm_120' or 'H100'"
        )
    if check and not options.is_read:
        configure()
    switch.check, settings.arch = bool(check), arch
    os.environ[switch.variable] = "check" if check else "1"
    os.environ.update(
        {f"{each.variable}_ARCH": arch for each in SWITCHES if each.enabled or each is switch}
    )
    if is_first:
        _patching.when_imported("torch", lambda: _stand_in.install(lambda: settings.capability))
    if not switch.enabled:
        patch()
        switch.enabled = True


def enable_from_environment() -> None:
    """tilework.pth calls this as Python starts, if either variable is set."""
    try:
        for switch in SWITCHES:
            mode = os.environ.get(switch.variable) or "0"
            if mode not in ("0", "1", "check"):
                raise ArgumentValueError(
                    f"{switch.variable} is {mode!r}, but must be 0, 1 or check"
                )
            if mode != "0":
                importlib.import_module(f"tilework.{switch.language.lower()}").enable(
                    mode == "check"
                )
    except Error as error:
        # Python would report an exception from here and then carry on without the switch.
        print(
            error if error.diagnostics else f"tilework: error: {error}", file=sys.stderr, flush=True
        )
        os._exit(2)
