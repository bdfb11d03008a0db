"""Computes PyTorch's f16 and bf16 matrix products in f32, as a GPU accumulates them.

Most CPUs have no arithmetic in those types, and PyTorch is then many times slower in them.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ._hooks import Replacement

PRODUCTS = ("matmul", "mm", "bmm", "addmm", "baddbmm")


def widened(torch: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    def float_types(value: object) -> set[Any]:
        if isinstance(value, list | tuple):
            return {found for item in value for found in float_types(item)}
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        return {value.dtype} if is_float else set()  # type: ignore[attr-defined]

    def widen(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [widen(item) for item in value]
        return value.float() if float_types(value) else value

    @functools.wraps(function)
    def product(*args: Any, **kwargs: Any) -> Any:
        operands = {name: v for name, v in kwargs.items() if name not in ("out", "out_dtype")}
        types = float_types([args, list(operands.values())])
        if types not in ({torch.float16}, {torch.bfloat16}):
            return function(*args, **kwargs)
        result = function(*widen(args), **{name: widen(v) for name, v in operands.items()})
        if result is NotImplemented:
            return result
        result = result.to(kwargs.get("out_dtype") or types.pop())
        out = kwargs.get("out")
        return result if out is None else out.resize_(result.shape).copy_(result)

    return product


def on_any_backend(function: Callable[..., Any]) -> Callable[..., Any]:
    """A script may have chosen only backends of attention that need a GPU."""

    @functools.wraps(function)
    def attend(*args: Any, **kwargs: Any) -> Any:
        attention = importlib.import_module("torch.nn.attention")
        backends = attention.SDPBackend
        with attention.sdpa_kernel([backends.FLASH_ATTENTION, backends.MATH]):
            return function(*args, **kwargs)

    return attend


def replacements(torch: Any) -> list[Replacement]:
    functional = torch.nn.functional
    places = [
        *((torch, name) for name in (*PRODUCTS, "einsum")),
        *((torch.Tensor, name) for name in (*PRODUCTS, "__matmul__")),
        (functional, "linear"),
    ]
    attend = widened(torch, on_any_backend(functional.scaled_dot_product_attention))
    return [
        *((owner, name, widened(torch, getattr(owner, name))) for owner, name in places),
        (functional, "scaled_dot_product_attention", attend),
    ]
