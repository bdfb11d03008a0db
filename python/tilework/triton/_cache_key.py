"""Triton's cache holds the paths of a kernel's sources, but its key leaves them out.

A fault in a kernel that was first compiled in another folder would be reported in that folder.
"""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from triton.compiler import compiler
from triton.language import constexpr
from triton.runtime.jit import JITFunction

from .._patching import Replacement


def _source_files(roots: Iterable[object]) -> list[str]:
    """Of these functions, and of those that they name."""
    found: dict[int, str] = {}
    pending = list(roots)
    while pending:
        value: Any = pending.pop()
        if isinstance(value, constexpr):
            pending.append(value.value)
        elif isinstance(value, tuple):
            pending.extend(value)
        elif isinstance(value, JITFunction) and id(value) not in found:
            found[id(value)] = value.fn.__code__.co_filename
            pending.extend(_named(value.get_capture_scope(), value.fn.__code__))
    return sorted(set(found.values()))


def _named(scope: dict[str, Any], code: Any) -> list[object]:
    """What the code's names may mean, as globals or as attributes of modules."""
    names = (*code.co_names, *code.co_freevars)
    scopes, values = [scope], []
    for each in scopes:
        for value in (each[name] for name in names if name in each):
            if not isinstance(value, ModuleType):
                values.append(value)
            elif all(vars(value) is not known for known in scopes):
                scopes.append(vars(value))
    return values


def replacements() -> list[Replacement]:
    original = compiler.get_cache_key

    def get_cache_key(src: Any, *args: Any, **kwargs: Any) -> str:
        roots = [getattr(src, "fn", None), *getattr(src, "constants", {}).values()]
        return f"{original(src, *args, **kwargs)}-{_source_files(roots)}"

    return [(compiler, "get_cache_key", get_cache_key)]
