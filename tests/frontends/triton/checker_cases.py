"""The kinds of bug that libraries have shipped, each beside a twin that is right."""

import linecache
import warnings

import pytest
import tilework
import torch
import triton
import triton.language as tl

from tests.frontends.triton.fault_cases import reported
from tests.frontends.triton.kernels import copy

DEVICES = ["cpu", "cuda"]


@pytest.fixture
def configure():
    yield tilework.checker.configure
    tilework.checker.configure(report=(), schedules=2)


def errors_of(launch):
    """The text of each faulty line, with the fault's kind."""
    with pytest.raises(tilework.Error) as caught:
        launch()
    found = [each for each in caught.value.diagnostics if each.severity == "error"]
    return [(linecache.getline(f.file, f.line).strip(), f.message.split(":")[0]) for f in found]


# Memory that was never written

EMPTIES = {
    "empty": lambda like: torch.empty(like.shape, dtype=like.dtype, device=like.device),
    "empty_like": torch.empty_like,
    "new_empty": lambda like: like.new_empty(like.shape),
    "empty_strided": lambda x: torch.empty_strided(x.shape, (1,), dtype=x.dtype, device=x.device),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("make", EMPTIES)
@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.int32, torch.float64])
def test_an_output_that_is_left_partly_unwritten(dtype, make, device):
    x = torch.ones(64, dtype=dtype, device=device)
    middle, out = EMPTIES[make](x), torch.zeros_like(x)
    copy[(1,)](x, middle, 48, 64)
    copy[(1,)](middle, out, 48, 64)
    with reported(r"(?s)undefined value.*element \[48\].*nothing has written, in source"):
        copy[(1,)](middle, out, 64, 64)
    middle[48:] = 1
    copy[(1,)](middle, out, 64, 64)
    assert out.tolist() == x.tolist()


def test_data_that_only_looks_unwritten():
    every = torch.arange(-(2**15), 2**15).to(torch.int16)
    for x in (every, every.view(torch.float16), torch.full((64,), -655371, dtype=torch.int32)):
        out = torch.zeros_like(x)
        copy[(len(x) // 64,)](x, out, len(x), 64)
        assert out.view(torch.int8).equal(x.view(torch.int8))


@pytest.mark.parametrize("device", DEVICES)
def test_an_accumulator_that_starts_unwritten(device):
    @triton.jit
    def kernel(total):
        tl.atomic_add(total + tl.arange(0, 8), 1)

    with reported("undefined value: this atomic update of element 0 of total", "atomic_add"):
        kernel[(2,)](torch.empty(8, device=device))
    total = torch.empty(8, device=device).zero_()
    kernel[(2,)](total)
    assert total.tolist() == [2] * 8


READS = {
    "sum": torch.sum,
    "product": lambda x: x * 2,
    "in place": lambda x: x.add_(1),
    "after a copy": lambda x: torch.cat([x, x]).clone().sum(),
}


@pytest.mark.parametrize("read", READS)
def test_pytorch_reads_what_a_kernel_left_unwritten(read):
    out = torch.empty(64, device="cuda")
    copy[(1,)](torch.ones(64), out, 63, 64)
    assert READS[read](out[:63].clone()).isfinite().all()
    assert torch.where(torch.arange(64, device="cuda") < 63, out, 0).sum() == 63
    with reported(r"the stores to target leave \d of the .* first at \[63\]", "tl.store"):
        READS[read](out)


def test_a_move_to_the_host_is_no_use_but_earns_a_warning():
    out = torch.empty(64, device="cuda")
    copy[(1,)](torch.ones(64), out, 63, 64)
    ((source, message),) = advice(out.cpu)
    assert "tl.store" in source
    assert "leave 1 of the 64 elements unwritten" in message
    with reported("undefined value"):
        copy[(1,)](out.cpu(), torch.zeros(64), 64, 64)


# Views


@triton.jit
def row_sums(x, out, stride, width, TILE: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, TILE)
    tl.store(out + row, tl.sum(tl.load(x + row * stride + columns, columns < width, 0)))


@pytest.mark.parametrize(
    ("stride", "width", "place"),
    [
        (288, 128, "element 96 of x, which is in a gap"),
        (96, 96, "element 96 of x, which is in a gap"),
    ],
    ids=["no tail mask", "an ignored stride"],
)
def test_the_gaps_of_a_view(stride, width, place):
    q, out = torch.ones(4, 288)[:, :96], torch.zeros(4)
    with reported(rf"out of bounds.*{place}.*\(4, 96\) and strides \(288, 1\)", "tl.load"):
        row_sums[(3,)](q, out, stride, width, 128)
    row_sums[(4,)](q, out, 288, 96, 128)
    assert out.tolist() == [96] * 4


def test_the_rest_of_a_views_storage():
    whole = torch.ones(256)
    with reported("element 100 of source, which is in its storage, but outside", "tl.load"):
        copy[(1,)](whole[16:116], torch.zeros(128), 128, 128)
    with reported("element 1 of source", "tl.load"):
        copy[(1,)](whole[:1].expand(64, 2), torch.zeros(128), 128, 128)


def test_every_element_of_any_view_is_in_bounds_and_no_other():
    @triton.jit
    def kernel(x, places, out, count):
        at = tl.arange(0, 512)
        tl.store(out + at, tl.load(x + tl.load(places + at, at < count, 0)))

    whole, random = torch.arange(480).reshape(4, 6, 20), torch.Generator().manual_seed(0)
    for _ in range(30):
        starts, steps = torch.randint(1, 4, (2, 3), generator=random).tolist()
        cuts = tuple(slice(start - 1, -1, step) for start, step in zip(starts, steps, strict=True))
        view = whole[cuts].permute(torch.randperm(3, generator=random).tolist())
        inside, out = view.flatten() - view[0, 0, 0], torch.zeros(512, dtype=torch.int64)
        kernel[(1,)](view, inside, out, len(inside))
        assert out[: len(inside)].equal(view.flatten())
        others = sorted(set(range(int(inside.max()) + 2)) - set(inside.tolist()))
        for stray in others[:: len(others) // 4 + 1]:
            with reported("out of bounds"):
                kernel[(1,)](view, torch.tensor([0, stray]), out, 2)


def test_a_store_that_runs_into_the_next_row():
    @triton.jit
    def kernel(out, width, TILE: tl.constexpr):
        row = tl.program_id(0)
        tl.store(out + row * width + tl.arange(0, TILE), row)

    with reported("out of bounds: this store runs past the 96 elements of a row of out.*mask"):
        kernel[(3,)](torch.zeros(4, 96), 96, 128)
    with reported("error: race"):
        kernel[(3,)](torch.zeros(4, 96), 0, 64)


# Barriers


@triton.jit
def reverse(x, spare, out, BARRIER: tl.constexpr):
    at = tl.arange(0, 256)
    tl.store(spare + at, tl.load(x + at))
    if BARRIER:
        tl.debug_barrier()
    tl.store(out + at, tl.load(spare + 255 - at))


@triton.jit
def shift(x, spare, out, BARRIER: tl.constexpr):
    at = tl.arange(0, 256)
    moved = tl.load(x + at + 1, at < 255, 0)
    if BARRIER:
        tl.debug_barrier()
    tl.store(x + at, moved)


@triton.jit
def patch(x, spare, out, BARRIER: tl.constexpr):
    tl.store(out + tl.arange(0, 256), 1)
    if BARRIER:
        tl.debug_barrier()
    tl.store(out + 200, 2)


@pytest.mark.parametrize("kernel", [reverse, shift, patch])
def test_a_missing_barrier(kernel):
    with reported("unordered access: no barrier orders"):
        kernel[(1,)](torch.arange(256.0), torch.zeros(256), torch.zeros(256), False)
    kernel[(1,)](torch.arange(256.0), torch.zeros(256), torch.zeros(256), True)


def test_updates_in_place_need_no_barrier():
    @triton.jit
    def kernel(x):
        at = tl.arange(0, 256)
        first = tl.load(x + 7)
        most = tl.max(tl.load(x + at))
        for _ in range(3):
            tl.store(x + at, tl.load(x + at) + most + first)

    x = torch.arange(256.0)
    kernel[(1,)](x)
    assert x.equal(torch.arange(256.0) + 3 * 262)


# Schedules


def test_atomics_whose_results_are_unused_order_nothing():
    @triton.jit
    def kernel(total, count):
        tl.atomic_add(count, 1)
        tl.store(total, tl.load(total) + 1)
        tl.atomic_add(count, 1)

    with reported("error: race", "tl.load(total)"):
        kernel[(2,)](torch.zeros(1), torch.zeros(1, dtype=torch.int32))


@triton.jit
def after_a_ticket(parts, count, out, IS_LAST: tl.constexpr):
    own = tl.program_id(0)
    tl.store(parts + own, own)
    ticket = tl.atomic_add(count, 1)
    if IS_LAST:
        if ticket == tl.num_programs(0) - 1:
            tl.store(out, tl.sum(tl.load(parts + tl.arange(0, 16))))
    elif ticket > 0 and own > 0:
        tl.store(out + own, tl.load(parts + own - 1))


def test_a_race_that_running_in_order_hides(configure):
    def launch(is_last):
        out, count = torch.zeros(16), torch.zeros(1, dtype=torch.int32)
        after_a_ticket[(16,)](torch.zeros(16), count, out, is_last)
        return out[0], count

    with reported("(?s)error: race.*in the schedule of seed 1"):
        launch(False)
    configure(schedules=20)
    assert launch(True) == (120, 16)
    configure(schedules=0)
    launch(False)


@pytest.mark.parametrize("count", [300, 5000])
def test_a_lock_and_a_chain_are_clean_in_every_schedule(configure, count):
    @triton.jit
    def kernel(total, lock, flags, sums):
        own = tl.program_id(0)
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(total, tl.load(total) + 1)
        tl.atomic_xchg(lock, 0)
        while tl.load(flags + own, volatile=True) == 0:
            pass
        tl.atomic_add(flags + own, 0)
        tl.store(sums + own + 1, tl.load(sums + own) + own)
        tl.atomic_xchg(flags + own + 1, 1)

    configure(schedules=3)
    sizes = 1, 1, count + 1, count + 1
    total, lock, flags, sums = (torch.zeros(n, dtype=torch.int32) for n in sizes)
    flags[0] = 1
    kernel[(count,)](total, lock, flags, sums)
    assert (total, sums[-1]) == (count, sum(range(count)))


# Offsets that overflow


@triton.jit
def scale_rows(x, starts, stride, WIDE: tl.constexpr, LOADED: tl.constexpr):
    row = tl.load(starts + tl.program_id(0)) if LOADED else tl.program_id(0)
    if WIDE:
        row = row.to(tl.int64)
    first = x + row * stride
    tl.store(first + tl.arange(0, 128), 2 * tl.load(first + tl.arange(0, 128)))


def advice(launch):
    tilework.checker._verdicts.advised.clear()
    found = []
    tilework.checker._verdicts.listeners.append(found.append)
    with warnings.catch_warnings(action="ignore"):
        launch()
    tilework.checker._verdicts.listeners.remove(found.append)
    return [(each.source, each.first.message) for each in found]


@pytest.mark.parametrize("loaded", [False, True])
def test_advice_names_the_size_at_which_an_offset_wraps(configure, loaded):
    def launch(wide):
        starts = torch.arange(2, dtype=torch.int32)
        return advice(lambda: scale_rows[(2,)](torch.ones(2, 128), starts, 128, wide, loaded))

    assert launch(False) == []
    configure(report="overflow")
    ((source, message),) = launch(False)
    assert source == "first = x + row * stride"
    assert f"once x has more than {2**31} elements" in message
    assert (f"{2**24} as what is loaded" if loaded else f"{2**24 + 1} programs along") in message
    assert launch(True) == []


@pytest.mark.parametrize("loaded", [False, True])
def test_a_launch_at_full_size_from_shapes_alone(loaded):
    def launch(rows, wide):
        x, starts = torch.empty(rows, 2**17, device="meta"), torch.arange(rows, dtype=torch.int32)
        scale_rows[(rows,)](x, starts, 2**17, wide, loaded)

    with reported("(?s)overflow: this offset.*muli was given 16384 and 131072", "row * stride"):
        launch(2**14 + 1, False)
    launch(2**14, False)
    launch(2**16, True)


def test_shapes_alone_find_a_missing_mask_and_say_what_they_cannot_check():
    x = torch.empty(10**9 + 1, device="meta")
    with reported("out of bounds: this load reaches element 1000000001 of source"):
        copy[(triton.cdiv(len(x), 1024),)](x, x, len(x) + 1, 1024)
    starts = torch.empty(4, dtype=torch.int32, device="meta")
    assert "not checked" in advice(lambda: scale_rows[(4,)](x, starts, 128, False, True))[0][1]


def test_a_hash_may_wrap():
    @triton.jit
    def kernel(table):
        tl.store(table + ((tl.arange(0, 16) * 1640531527 + 7) & 15), 1)

    table = torch.zeros(16)
    kernel[(1,)](table)
    assert table.all()


# Reports


@triton.jit
def several(x, out, total):
    at = tl.arange(0, 8)
    stray = tl.load(x + at)
    tl.store(out + at, stray)
    tl.store(total, tl.program_id(0))
    tl.store(out + 8 + at, tl.load(x + at, at < 3))


def test_one_launch_reports_each_line_once_and_not_what_follows_from_it():
    assert errors_of(lambda: several[(5,)](torch.ones(6), torch.zeros(16), torch.zeros(1))) == [
        ("stray = tl.load(x + at)", "out of bounds"),
        ("tl.store(out + 8 + at, tl.load(x + at, at < 3))", "undefined value"),
        ("tl.store(total, tl.program_id(0))", "race"),
    ]


def test_a_report_shows_the_operands_the_arguments_and_the_call():
    with pytest.raises(tilework.Error) as caught:
        copy[(2,)](torch.arange(128.0), torch.zeros(10, 10), 102, 64)
    _, operands, arguments, call = caught.value.diagnostics
    assert operands.message == (
        "around that lane, the offsets into target are 98 99 [100] 101 102, "
        "the values are 98 99 [100] 101 0, and the mask is 1 1 [1] 1 0"
    )
    assert "target has the shape (10, 10) and the strides (10, 1)" in arguments.message
    assert "is 102" in arguments.message
    assert "copy[(2,)]" in linecache.getline(call.file, call.line)


def test_a_comment_excuses_its_own_kinds_and_the_kernel_goes_on_as_on_a_gpu():
    @triton.jit
    def kernel(x, out, extra):
        at = tl.arange(0, 8)
        row = tl.load(x + at, at < 5 + extra)  # tilework: ignore[race, undefined value]
        tl.store(out, tl.sum(row))

    out = torch.zeros(1)
    kernel[(1,)](torch.ones(5), out, 0)
    assert out == 5
    assert [kind for _, kind in errors_of(lambda: kernel[(1,)](torch.ones(5), out, 2))] == [
        "out of bounds"
    ]


def test_a_fault_that_stops_a_program_cannot_be_excused():
    @triton.jit
    def kernel(x):
        if tl.load(x + 1) > 0:  # tilework: ignore
            tl.store(x, 1)

    with reported("out of bounds"):
        kernel[(1,)](torch.zeros(1))


def test_the_first_op_that_is_not_finite(configure):
    @triton.jit
    def kernel(x, out, SQUASHED: tl.constexpr):
        at = tl.arange(0, 4)
        powers = tl.exp(tl.load(x + at, at < 3, -float("inf")))
        tl.store(out + at, 1 / (1 + powers) if SQUASHED else powers / tl.sum(powers))

    x, out = torch.tensor([1.0, 200, 2]), torch.zeros(4)
    kernel[(1,)](x, out, False)
    configure(report=["nan"])
    with reported("(?s)not finite.*exp was given 200", "tl.exp", "tl.store"):
        kernel[(1,)](x, out, False)
    kernel[(1,)](x, out, True)
    kernel[(1,)](x / 100, out, False)


def test_what_each_line_does(configure):
    @triton.jit
    def kernel(x, out, count):
        at = tl.program_id(0) * 16 + tl.arange(0, 16)
        row = tl.load(x + at, at < count, 0)
        if count > 100:
            tl.store(out, 0)
        tl.store(out + tl.program_id(0), tl.sum(row * row))

    configure(report="lines")
    kernel[(2,)](torch.ones(24), torch.zeros(2), 24)
    counts = {each.source.strip()[:15]: each[3:] for each in tilework.checker.line_counts()}
    assert counts["row = tl.load(x"] == (2, 24 * 4, 0, 0, 32, 8)
    assert counts["tl.store(out + "] == (2, 0, 8, 2 * (16 + 15), 2, 0)
    assert counts["tl.store(out, 0"] == (0, 0, 0, 0, 0, 0)
