"""What `tilework doctor` says of the package's optional parts."""

import importlib.metadata
import importlib.util
from typing import NamedTuple

from ._errors import Error
from ._extras import install_command
from .cutile import _private
from .triton._switch import is_too_old


class Finding(NamedTuple):
    """As in tilework.h."""

    subject: str
    found: bool
    detail: str
    needed_for: str
    remedy: str = ""


def remedy(extra: str) -> str:
    return f"run `{install_command(extra)}`"


def find_cutile() -> Finding:
    use = "cuTile Python"
    try:
        package, bytecode = _private.cutile(), _private.bytecode_version()
    except Error as error:
        return Finding("cuTile", False, str(error).partition("; ")[0], use, remedy("cutile"))
    detail = f"cuda-tile {package.__version__}, with bytecode {bytecode}"
    if _private.release(package) > _private.NEWEST_TESTED:
        detail += "; Tilework was tested up to {}.{}".format(*_private.NEWEST_TESTED)
    return Finding("cuTile", True, detail, use)


def find_pytorch() -> Finding:
    use = "converting PyTorch models, and kernels that take tensors"
    if not importlib.util.find_spec("torch"):
        return Finding("PyTorch", False, "not installed", use, remedy("pytorch"))
    return Finding("PyTorch", True, f"torch {importlib.metadata.version('torch')}", use)


def find_triton() -> Finding:
    use = "Triton kernels"
    if not importlib.util.find_spec("triton"):
        return Finding("Triton", False, "not installed", use, remedy("triton"))
    version = importlib.metadata.version("triton")
    if is_too_old(version):
        return Finding("Triton", False, f"triton {version} is too old", use, remedy("triton"))
    return Finding("Triton", True, f"triton {version}", use)


def findings() -> list[Finding]:
    return [find_cutile(), find_pytorch(), find_triton()]
