"""Gives PyTorch's products and norms on the host the precision that they have on a GPU.

A GPU accumulates f16 and bf16 in f32. On a CPU, PyTorch's products in those types are many times
slower, and the gradients of its norms are much less accurate.
"""

import functools
import importlib
from collections.abc import Callable, Container
from typing import Any

from ._hooks import Replacement

# The positions of each product's factors.
PRODUCTS = {"matmul": (0, 1), "mm": (0, 1), "bmm": (0, 1), "addmm": (1, 2), "baddbmm": (1, 2)}
FACTOR_KEYWORDS = ("other", "mat1", "mat2", "batch1", "batch2", "weight")
NORMS = ("layer_norm", "group_norm", "rms_norm")
ATTENTION = "scaled_dot_product_attention"
TF32_DROPPED_BITS = 13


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
        if types == {kwargs.get("out_dtype")}:  # Only a GPU's products take this keyword.
            del kwargs["out_dtype"]
        if types not in ({torch.float16}, {torch.bfloat16}):
            return function(*args, **kwargs)
        result = function(*widen(args), **{name: widen(v) for name, v in operands.items()})
        if result is NotImplemented:
            return result
        result = result.to(kwargs.get("out_dtype") or types.pop())
        out = kwargs.get("out")
        return result if out is None else out.resize_(result.shape).copy_(result)

    return product


def honouring_tf32(
    torch: Any, function: Callable[..., Any], factors: Container[int]
) -> Callable[..., Any]:
    """Rounds f32 factors to tf32 if the script allows that, as its kernels then do too."""

    def rounded(value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or value.dtype != torch.float32:
            return value
        exact = value.detach()
        bits, unit = exact.view(torch.int32), 1 << TF32_DROPPED_BITS
        nearest_even = (bits + (unit // 2 - 1) + (bits >> TF32_DROPPED_BITS & 1)) & -unit
        # Adding the change keeps the gradient, and leaves infinities and NaNs alone.
        return value + (nearest_even.view(torch.float32) - exact).nan_to_num()

    @functools.wraps(function)
    def product(*args: Any, **kwargs: Any) -> Any:
        options = torch.backends.cuda.matmul
        precision = getattr(options, "fp32_precision", None)
        if not (options.allow_tf32 if precision is None else precision == "tf32"):
            return function(*args, **kwargs)
        return function(
            *(rounded(v) if index in factors else v for index, v in enumerate(args)),
            **{name: rounded(v) if name in FACTOR_KEYWORDS else v for name, v in kwargs.items()},
        )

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
    products = [
        *((owner, *product) for owner in (torch, torch.Tensor) for product in PRODUCTS.items()),
        (torch.Tensor, "__matmul__", (0, 1)),
        (torch, "einsum", (1, 2)),
        (functional, "linear", (0, 1)),
    ]
    functions = [
        *((o, name, honouring_tf32(torch, getattr(o, name), at)) for o, name, at in products),
        *((functional, name, getattr(functional, name)) for name in NORMS),
        (functional, ATTENTION, on_any_backend(getattr(functional, ATTENTION))),
    ]
    return [(owner, name, widened(torch, function)) for owner, name, function in functions]
