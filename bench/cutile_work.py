"""cuTile Python kernels, timed in a process of their own so that their threads end.

Usage: cutile_work.py WORK REPEATS. Checks the result, then prints each repeat's seconds.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cuda.tile as ct
import numpy as np
from tilework.cutile import launch

ROWS, COLUMNS = 1024, 4096
TINY_LAUNCHES = 2000


def matmul(a: Any, b: Any, c: Any) -> None:
    row, column = ct.bid(1), ct.bid(0)
    total = ct.zeros((128, 128), ct.float32)
    for k in range(ct.num_tiles(a, 1, (128, 32))):
        left = ct.load(a, (row, k), (128, 32), padding_mode=ct.PaddingMode.ZERO)
        right = ct.load(b, (k, column), (32, 128), padding_mode=ct.PaddingMode.ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (row, column), total)


def add(a: Any, b: Any, c: Any) -> None:
    ct.store(c, (0,), ct.load(a, (0,), (128,)) + ct.load(b, (0,), (128,)))


def softmax(x: Any, y: Any) -> None:
    row = ct.load(x, (ct.bid(0), 0), (1, COLUMNS))
    powers = ct.exp(row - ct.max(row, 1, keepdims=True))
    ct.store(y, (ct.bid(0), 0), powers / ct.sum(powers, 1, keepdims=True))


def layer_norm(x: Any, weight: Any, bias: Any, y: Any) -> None:
    row = ct.load(x, (ct.bid(0), 0), (1, COLUMNS))
    centred = row - ct.sum(row, 1, keepdims=True) / COLUMNS
    scale = ct.rsqrt(ct.sum(centred * centred, 1, keepdims=True) / COLUMNS + 1e-5)
    scaled = centred * scale * ct.load(weight, (0,), (COLUMNS,))
    ct.store(y, (ct.bid(0), 0), scaled + ct.load(bias, (0,), (COLUMNS,)))


def prepare(work: str) -> Callable[[], object]:
    """Runs the work once, checks it, and returns a call that does it again."""
    name, _, variant = work.partition(":")
    x = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32)
    grid: tuple[int, ...] = (ROWS,)
    inputs: tuple[Any, ...] = (x,)
    if name == "matmul":
        with np.load("in.npz") as saved:
            inputs = saved["A"], saved["B"]
        expected, grid = inputs[0] @ inputs[1], (len(inputs[0]) // 128,) * 2
    elif name == "add":
        inputs, grid = (x[0, :128], x[1, :128]), (1,)
        expected = inputs[0] + inputs[1]
    elif name == "softmax":
        expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    else:
        inputs = (x, x[0].copy(), x[1].copy())
        normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        expected = normal * x[0] + x[1]
    result = np.zeros_like(expected)
    call: Callable[[], object] = partial(np.add, *inputs, result)
    if variant != "numpy":
        kernel = ct.kernel(globals()[name])
        call = partial(launch, None, grid, kernel, (*inputs, result), variant == "check")
    call()
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-3 if name != "softmax" else 0)
    return call


def main() -> None:
    work, repeats = sys.argv[1:]
    call = prepare(work)
    calls = TINY_LAUNCHES if work.startswith("add") else 1
    for _ in range(int(repeats)):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        print((time.perf_counter() - start) / calls)


if __name__ == "__main__":
    main()
