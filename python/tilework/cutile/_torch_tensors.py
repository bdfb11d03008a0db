"""Puts the tensors that are asked for on PyTorch's `cuda` device in host memory.

This wraps functions. A TorchFunctionMode would apply to one thread, and not inside backward().
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ._hooks import Replacement
from ._torch_device import select_device

FACTORIES = """
    arange as_tensor asarray bartlett_window blackman_window empty empty_like empty_permuted
    empty_strided eye from_dlpack from_numpy full full_like hamming_window hann_window kaiser_window
    linspace logspace normal ones ones_like rand rand_like randint randint_like randn randn_like
    randperm range scalar_tensor tensor tril_indices triu_indices zeros zeros_like
"""
TENSOR_FACTORIES = "new_empty new_empty_strided new_full new_ones new_tensor new_zeros"
MARK = "_tilework_on_device"


class Placement:
    """Remembers on a storage whether it was made on the device or on the host.

    Of the result of arithmetic, neither is known. Moving it to the device does not copy it, since
    a kernel's writes would be lost if it was there already.
    """

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.default_may_be_cuda = False

    def means_cuda(self, device: object) -> bool:
        if isinstance(device, str):
            cuda = device.partition(":")[0] == "cuda"
        else:
            cuda = type(device) is int or (
                isinstance(device, self.torch.device) and device.type == "cuda"
            )
        if cuda:
            select_device(device)
        return cuda

    def host(self, device: object) -> object:
        return "cpu" if self.means_cuda(device) else device

    def storage(self, tensor: Any) -> object:
        try:
            return tensor.untyped_storage() if isinstance(tensor, self.torch.Tensor) else None
        except RuntimeError:  # Sparse tensors have none, and nor do those inside vmap.
            return None

    def mark(self, tensor: Any, on_device: bool | None) -> Any:
        if on_device is not None and (storage := self.storage(tensor)) is not None:
            setattr(storage, MARK, on_device)
        return tensor

    def on_device(self, tensor: Any) -> bool | None:
        return getattr(self.storage(tensor), MARK, None)

    def factory(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # These may share the memory of what they are given, which a GPU's could not.
        may_share = function.__name__ in ("as_tensor", "asarray", "from_dlpack")

        @functools.wraps(function)
        def make(*args: Any, **kwargs: Any) -> Any:
            kwargs.pop("pin_memory", None)
            device = kwargs.get("device")
            model = args[0] if args and isinstance(args[0], self.torch.Tensor) else None
            if self.means_cuda(device):
                tensor = function(*args, **{**kwargs, "device": "cpu"})
                from_host = may_share and (model is None or self.on_device(model) is False)
                return self.mark(tensor.clone() if from_host else tensor, True)
            tensor = function(*args, **kwargs)
            if may_share or "out" in kwargs:
                return tensor
            if device is not None:
                return self.mark(tensor, False if isinstance(device, str) else None)
            if model is not None:
                return self.mark(tensor, self.on_device(model))
            scoped = self.default_may_be_cuda and self.torch.overrides.has_torch_function((tensor,))
            return self.mark(tensor, None if scoped else False)

        make.__qualname__ = function.__name__  # Pickle finds a function by this name.
        return make

    def to(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def move(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            target = args[0] if args else kwargs.get("device")
            to_device = self.means_cuda(target)
            # Every tensor's `device` is the host's, so only the word is sure to mean a move.
            if not to_device and not (isinstance(target, str) and target == "cpu"):
                return function(tensor, *args, **kwargs)
            if args:
                moved = function(tensor, "cpu", *args[1:], **kwargs)
            else:
                moved = function(tensor, **{**kwargs, "device": "cpu"})
            if moved is tensor and (not to_device or self.on_device(tensor) is False):
                moved = tensor.clone()
            return self.mark(moved, to_device)

        return move

    def generator(self) -> type:
        real, host = self.torch.Generator, self.host

        class AnyGenerator(type(real)):  # type: ignore[misc]
            def __instancecheck__(cls, instance: object) -> bool:
                return isinstance(instance, real)

            def __call__(cls, device: object = "cpu") -> Any:
                return real(host(device))

        return AnyGenerator("Generator", (real,), {})


def replacements(torch: Any) -> list[Replacement]:
    placement = Placement(torch)
    tensor = torch.Tensor
    scopes = importlib.import_module("torch.utils._device")
    # PyTorch lists the factories once, to recognise them later. It must list the real ones.
    scopes._device_constructors()
    start_scope, start_autocast, load = (
        scopes.DeviceContext.__init__,
        torch.autocast.__init__,
        torch.load,
    )

    def cuda(self: Any, device: object = None, non_blocking: bool = False, **kwargs: Any) -> Any:
        return self.to("cuda" if device is None else device, **kwargs)

    def scope_on_host(self: Any, device: object) -> None:
        placement.default_may_be_cuda |= placement.means_cuda(device)
        start_scope(self, placement.host(device))

    def autocast_on_host(
        self: Any, device_type: str, dtype: object = None, *args: Any, **kwargs: Any
    ) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.get_autocast_dtype("cuda")
        start_autocast(self, device_type, dtype, *args, **kwargs)

    @functools.wraps(load)
    def load_on_host(f: object, map_location: object = None, *args: Any, **kwargs: Any) -> Any:
        return load(f, placement.host(map_location or "cpu"), *args, **kwargs)

    factories = ((torch, FACTORIES), (torch.fft, "fftfreq rfftfreq"), (tensor, TENSOR_FACTORIES))
    return [
        *(
            (owner, name, placement.factory(getattr(owner, name)))
            for owner, names in factories
            for name in names.split()
        ),
        (tensor, "to", placement.to(tensor.to)),
        (tensor, "cuda", cuda),
        (tensor, "cpu", lambda self, **kwargs: self.to("cpu", **kwargs)),
        (tensor, "is_cuda", property(lambda self: self.is_cpu)),
        (tensor, "pin_memory", lambda self: self.clone()),
        (tensor, "record_stream", lambda self, stream: None),
        (torch, "Generator", placement.generator()),
        (torch, "load", load_on_host),
        (torch.autocast, "__init__", autocast_on_host),
        # This is behind both set_default_device and `with torch.device(...)`.
        (scopes.DeviceContext, "__init__", scope_on_host),
    ]
