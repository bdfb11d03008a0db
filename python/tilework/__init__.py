"""Compiles, runs and inspects accelerator kernels on any machine.

`load` reads a kernel or a model, and returns a `Program`. `detect_gpu_arch()` returns the
architecture of CUDA device 0, or "sm_120" if there is no supported device. `__version__` is the
package's version.

`inspect`, `size`, `diff`, `audit` and `prune` read GPU binaries. Each returns its command's JSON as
dicts and lists, and takes that command's flags as keywords. A list of words may be one string with
commas, and a size may be text such as "200MB". A file that cannot be read raises `Error`, and a
filter that selects nothing gives a warning. All five also take these keywords, as `reading`:

- `threads`: how many threads to use, by default one for each core.
- `block_size`, `dynamic_shared`: the threads and dynamic shared memory of the block that occupancy
    is computed for.
- `max_object_bytes`, `max_decoded_bytes`: the most bytes to decode for one payload, and for one
    file.
- `max_work`, `max_objects`, `max_depth`: for each file, the most bytes to parse and report, the
    most objects, and the deepest nesting of archives.

<!-- PYTEST_DONT_REWRITE: a switch's variable imports this package before pytest can rewrite it. -->
"""

from . import _core, checker, cutile, triton
from ._binaries import audit, diff, inspect, prune, size
from ._core import detect_gpu_arch
from ._errors import Diagnostic, Error, TileworkWarning
from ._outputs import Comparison, ComparisonError, Outputs, ProfileEntry
from ._program import CompilationResult, Program, compile_basic_to_cubin, load

__version__ = _core.VERSION
__all__ = [
    "Comparison",
    "ComparisonError",
    "CompilationResult",
    "Diagnostic",
    "Error",
    "Outputs",
    "ProfileEntry",
    "Program",
    "TileworkWarning",
    "audit",
    "checker",
    "compile_basic_to_cubin",
    "cutile",
    "detect_gpu_arch",
    "diff",
    "inspect",
    "load",
    "prune",
    "size",
    "triton",
]
