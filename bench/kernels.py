"""The speed of kernels on the CPU, and of compiling them."""

import re
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import BUILD, ROOT, TOOLKIT, Argument, Bench, Comparison, Row, compare, milliseconds

GEMM = ROOT / "examples/gemm.bas"
VECTOR_ADD = ROOT / "examples/vector_add.bas"


class KernelBench(Bench):
    def run_command(self, program: Path) -> list[Argument]:
        return [BUILD / "tilework", "run", program, "in.npz", "--threads", self.threads]

    def launch_time(self, program: Path, repeats: int) -> float:
        summary = self.call(*self.run_command(program), "--repeat", repeats).stderr
        return float(re.findall(r"median (\S+) ms", summary)[0]) / 1000

    def prepare(self, program: Path, shape: tuple[int, ...], operation: np.ufunc) -> None:
        """Saves two inputs, and checks the program's result on them."""
        a, b = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
        np.savez(self.folder / "in.npz", A=a, B=b)
        self.call(*self.run_command(program), "-o", "out.npz")
        with np.load(self.folder / "out.npz") as outputs:
            np.testing.assert_allclose(outputs["C"], operation(a, b), atol=1e-3)

    def gemm_of(self, size: int, repeats: int) -> Row:
        self.prepare(GEMM, (size, size), np.matmul)
        peer: list[Argument] = [sys.executable, ROOT / "bench/blas_peer.py", "in.npz", self.threads]
        kernel = self.call(*peer, 0).stdout.strip()
        times = compare(
            lambda: self.launch_time(GEMM, repeats),
            lambda: statistics.median(
                map(float, self.call(*peer, repeats).stdout.splitlines()[1:])
            ),
            self.rounds,
        )
        ours, theirs = (f"{2e-9 * size**3 / t:.0f} GFLOP/s" for t in (times.ours, times.peer))
        return Row(f"gemm.bas, f32, {size} cubed", ours, f"{theirs} ({kernel})", times.ratios, 0.75)

    def gemm(self) -> Iterator[Row]:
        yield self.gemm_of(1024, 30)
        yield self.gemm_of(2048, 7)

    def vector_add(self) -> Iterator[Row]:
        count, repeats = 2**24, 40
        array_bytes = 3 * 4 * count
        self.prepare(VECTOR_ADD, (count,), np.add)
        peer: list[Argument] = [BUILD / "vector_add_peer", count, self.threads, repeats]
        times = compare(
            lambda: self.launch_time(VECTOR_ADD, repeats),
            lambda: statistics.median(map(float, self.call(*peer).stdout.split())),
            self.rounds,
        )
        ours, theirs = (f"{1e-9 * array_bytes / t:.1f} GB/s" for t in (times.ours, times.peer))
        yield Row("vector_add.bas, 16M", ours, f"{theirs} (-O3 -march=native)", times.ratios, 0.9)

        # The peak of a child of this process would count this process's own memory.
        peaks = []
        for _ in range(self.rounds):
            self.empty_cache()
            done = self.call(
                "/usr/bin/time", "-f", "%M", *self.run_command(VECTOR_ADD), "-o", "out.npz"
            )
            peaks.append(1024 * int(done.stderr.split()[-1]))
        ours, theirs = f"{statistics.median(peaks) / 1e6:.0f} MB", f"{array_bytes / 1e6:.0f} MB"
        ratios = [peak / array_bytes for peak in peaks]
        yield Row(
            "  its peak memory, empty cache", ours, f"{theirs} (the arrays)", ratios, 1.2, True
        )

    def empty_cache(self) -> None:
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def latency(self) -> Iterator[Row]:
        def row(name: str, times: Comparison, peer: str, bar: float) -> Row:
            theirs = f"{milliseconds(times.peer)} ({peer})"
            return Row(name, milliseconds(times.ours), theirs, times.ratios, bar)

        def compile_to(output: str) -> float:
            return self.wall_time(
                BUILD / "tilework", "compile", GEMM, "-o", output, "--gpu-arch", "sm_120"
            )

        def tileiras() -> float:
            tool = TOOLKIT / "bin/tileiras"
            return self.wall_time(tool, "--gpu-name=sm_120", "gemm.tilebc", "-o", "peer.cubin")

        def python() -> float:
            return self.wall_time("/usr/bin/python3", "-c", "pass")

        def first_run() -> float:
            self.empty_cache()
            return self.wall_time(*self.run_command(GEMM), "-o", "out.npz")

        times = compare(lambda: compile_to("gemm.tilebc"), python, 20 * self.rounds)
        yield row("BASIC to .tilebc, whole process", times, "python3 -c pass", 2)
        self.prepare(GEMM, (128, 128), np.matmul)
        yield row(
            "First run, GEMM of 128", compare(first_run, tileiras, self.rounds), "tileiras", 20
        )
        compile_to("gemm.cubin")
        times = compare(lambda: compile_to("gemm.cubin"), tileiras, self.rounds)
        yield row(".cubin from the cache", times, "tileiras", 100)
