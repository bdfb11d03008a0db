"""The `tilework` command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    if sys.argv[1:2] == ["convert"]:
        from .convert._command import main as convert

        return convert(sys.argv[2:])
    # Python ignores this signal, but a command should end quietly when its reader does.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([os.fsencode(argument) for argument in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
