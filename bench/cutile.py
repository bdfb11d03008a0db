"""The speed of cuTile Python kernels: a matrix product, a launch, and the checker."""

import os
import statistics
import sys
from collections.abc import Iterator

import numpy as np
from measuring import ROOT, Argument, Bench, Row, compare, milliseconds


class CutileBench(Bench):
    def seconds(self, work: str, repeats: int) -> float:
        # A launch uses every core that it may. NumPy's own threads would spin beside it.
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.threads]))
        limits = ["env", "OPENBLAS_NUM_THREADS=1", "taskset", "-c", cores]
        done = self.call(*limits, sys.executable, ROOT / "bench/cutile_work.py", work, repeats)
        return statistics.median(map(float, done.stdout.split()))

    def matmul(self, size: int, repeats: int) -> Row:
        a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
        np.savez(self.folder / "in.npz", A=a, B=b)
        peer: list[Argument] = [sys.executable, ROOT / "bench/blas_peer.py", "in.npz", self.threads]
        times = compare(
            lambda: self.seconds("matmul", repeats),
            lambda: statistics.median(
                map(float, self.call(*peer, repeats).stdout.splitlines()[1:])
            ),
            self.rounds,
        )
        ours, theirs = (f"{2e-9 * size**3 / t:.0f} GFLOP/s" for t in (times.ours, times.peer))
        return Row(
            f"cuTile matmul, f32, {size} cubed", ours, f"{theirs} (OpenBLAS)", times.ratios, 0.75
        )

    def slowdown(self, name: str, work: str, peer: str, peer_name: str, bar: float) -> Row:
        times = compare(lambda: self.seconds(work, 7), lambda: self.seconds(peer, 51), self.rounds)
        theirs = f"{milliseconds(times.peer)} ({peer_name})"
        return Row(name, milliseconds(times.ours), theirs, [1 / r for r in times.ratios], bar, True)

    def rows(self) -> Iterator[Row]:
        yield self.matmul(1024, 30)
        yield self.matmul(2048, 7)
        yield self.slowdown("a cached launch, 128 elements", "add", "add:numpy", "numpy.add", 20)
        for kernel in ("softmax", "layer_norm"):
            yield self.slowdown(
                f"the checker on {kernel}", f"{kernel}:check", kernel, "the JIT", 50
            )
