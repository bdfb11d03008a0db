"""`torch.cuda` for one device, the host, on which all work has finished when its call returns."""

import contextlib
import os
import time
from types import SimpleNamespace
from typing import Any, NoReturn, Self

from .._errors import Error
from ._hooks import Replacement
from ._settings import settings

NAME = "Tilework CPU"


class Event:
    def __init__(self, enable_timing: bool = False, *flags: bool, **named_flags: bool) -> None:
        self.recorded: float | None = None

    def record(self, stream: object = None) -> None:
        self.recorded = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds."""
        if self.recorded is None or end_event.recorded is None:
            raise Error("elapsed_time needs two events that have been recorded")
        return (end_event.recorded - self.recorded) * 1e3

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        pass

    def synchronize(self) -> None:
        pass


class Stream:
    cuda_stream = 0
    device_index = 0

    def __init__(self, device: object = None, priority: int = 0) -> None:
        self.priority = priority

    @property
    def device(self) -> Any:
        return __import__("torch").device("cuda", 0)

    def __enter__(self) -> Self:
        entered_streams.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        entered_streams.pop()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    def wait_event(self, event: Event) -> None:
        pass

    def wait_stream(self, stream: "Stream") -> None:
        pass

    def synchronize(self) -> None:
        pass


default_stream = Stream()
entered_streams = [default_stream]


def set_stream(stream: Stream) -> None:
    entered_streams[-1] = stream


def properties(device: object = None) -> SimpleNamespace:
    """The cores and the memory are the host's. The rest is typical of a GPU."""
    major, minor = settings.capability
    return SimpleNamespace(
        name=NAME,
        major=major,
        minor=minor,
        multi_processor_count=len(os.sched_getaffinity(0)),
        total_memory=memory("SC_PHYS_PAGES"),
        L2_cache_size=4 << 20,
        warp_size=32,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=1536,
        regs_per_multiprocessor=64 << 10,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=99 << 10,
        shared_memory_per_multiprocessor=100 << 10,
        is_integrated=1,
        is_multi_gpu_board=0,
        gcnArchName=NAME,
    )


def memory(pages: str) -> int:
    return os.sysconf(pages) * os.sysconf("SC_PAGE_SIZE")


def select_device(device: object) -> None:
    index = device if isinstance(device, int) else str(device).partition(":")[2] or 0
    if int(index) > 0:
        raise Error(f"there is no device {device!r}: Tilework stands in for one GPU")


class DeviceScope(contextlib.nullcontext[None]):
    def __init__(self, device: object) -> None:
        select_device(device)
        super().__init__()


class Graph:
    def __new__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise Error("Tilework cannot capture CUDA graphs", "unavailable")


def replacements(torch: Any) -> list[Replacement]:
    def constant(value: object) -> object:
        return lambda *args, **kwargs: value

    values = {
        "is_available": constant(True),
        "is_bf16_supported": constant(True),
        "is_current_stream_capturing": constant(False),
        "device_count": constant(1),
        "current_device": constant(0),
        "set_device": select_device,
        "device": DeviceScope,
        "get_device_name": constant(NAME),
        "get_device_capability": lambda device=None: settings.capability,
        "get_device_properties": properties,
        "mem_get_info": lambda device=None: (memory("SC_AVPHYS_PAGES"), memory("SC_PHYS_PAGES")),
        "Event": Event,
        "Stream": Stream,
        "stream": lambda stream: stream or contextlib.nullcontext(),
        "set_stream": set_stream,
        "current_stream": lambda device=None: entered_streams[-1],
        "default_stream": constant(default_stream),
        "CUDAGraph": Graph,
        # The host's generator makes the device's random numbers too.
        "manual_seed": lambda seed: torch.default_generator.manual_seed(int(seed)),
        "manual_seed_all": lambda seed: torch.default_generator.manual_seed(int(seed)),
        "initial_seed": torch.default_generator.initial_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
    }
    for name in ("init", "synchronize", "empty_cache", "reset_peak_memory_stats"):
        values[name] = constant(None)
    # Optimisers and other parts of PyTorch reach the device through torch.accelerator.
    shared = ("current_stream", "set_stream", "synchronize", "empty_cache", "device_count")
    generic = {name: values[name] for name in shared}
    generic |= {"current_device_index": constant(0), "set_device_index": select_device}
    modules = [
        (torch.cuda, values),
        (torch.cuda.streams, {"Stream": Stream, "Event": Event}),
        (getattr(torch, "accelerator", torch.cuda), generic),
    ]
    return [(module, name, value) for module, names in modules for name, value in names.items()]
