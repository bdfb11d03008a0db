"""Kernels that several tests launch, some of them from other processes."""

import cuda.tile as ct

Size = ct.Constant[int]
ZERO = ct.PaddingMode.ZERO


@ct.kernel
def add(a, b, out, tile: Size):
    index = (ct.bid(0),)
    ct.store(out, index, ct.load(a, index, (tile,)) + ct.load(b, index, (tile,)))


@ct.kernel
def copy_2d(source, target):
    index = (ct.bid(0), ct.bid(1))
    ct.store(target, index, ct.load(source, index, (8, 8)))


@ct.kernel
def matmul(a, b, c, tm: Size, tn: Size, tk: Size):
    row, column = ct.bid(0), ct.bid(1)
    total = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.cdiv(a.shape[1], tk)):
        left = ct.load(a, (row, k), (tm, tk), padding_mode=ZERO)
        right = ct.load(b, (k, column), (tk, tn), padding_mode=ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (row, column), total.astype(c.dtype))


@ct.kernel
def racy_total(values, total):
    part = ct.sum(ct.load(values, (ct.bid(0),), (4,)))
    ct.scatter(total, 0, ct.gather(total, 0) + part)


@ct.kernel
def wait_for_flag(flags):
    ct.atomic_xchg(flags, 1, 1)
    while ct.atomic_add(flags, 0, 0) == 0:
        ct.atomic_add(flags, 2, 1)
