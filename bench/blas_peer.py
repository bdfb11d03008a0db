"""The peer for gemm.bas: NumPy's OpenBLAS, in a process of its own so that its threads end.

Usage: blas_peer.py INPUTS.npz THREADS REPEATS. Prints its kernel, then each repeat's seconds.
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

# OpenBLAS falls back to an old kernel on a processor that it does not know.
PROPER_KERNELS = {
    "avx512f": {"SkylakeX", "Cooperlake", "SapphireRapids"},
    "avx2": {"Haswell", "Zen"},
}


def kernel_name() -> str:
    (library,) = (info for info in threadpool_info() if info["internal_api"] == "openblas")
    name = str(library["architecture"])
    with open("/proc/cpuinfo") as file:
        flags = file.read().split()
    best = next((feature for feature in PROPER_KERNELS if feature in flags), None)
    if best and name not in PROPER_KERNELS[best]:
        sys.exit(
            f"OpenBLAS runs its {name} kernel on a processor with {best}, so it is no fair peer"
        )
    return f"OpenBLAS {library['version']} {name}"


def main() -> None:
    path, threads, repeats = sys.argv[1:]
    with np.load(path) as inputs:
        a, b = inputs["A"], inputs["B"]
    with threadpool_limits(int(threads)):
        product = a @ b
        print(kernel_name())
        for _ in range(int(repeats)):
            start = time.perf_counter()
            np.matmul(a, b, out=product)
            print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
