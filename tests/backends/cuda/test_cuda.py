"""`--device cuda` against a stand-in for the driver, and on a real GPU where there is one."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.end_to_end.example_runs import EXAMPLE_RUNS
from tests.harness import CPU_DEVICES, EXAMPLES, ROOT, has_gpu
from tests.harness import driver_calls as calls

pytestmark = pytest.mark.slow

AXPY = """INPUT N, S!, A(): OUTPUT C: DIM A(N), C(N): TILE A(4), C(4)
C(BID) = C(BID) + A(BID) * S!"""
A = np.arange(10, dtype=np.float32)
CALLS = [
    "cuInit 0",
    "cuDeviceGetCount",
    "cuDeviceGet 0",
    "cuDeviceGetName",
    "cuDeviceGetAttribute",
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxRetain",
    "cuModuleLoadData 90",
    "cuModuleGetFunction main",
    *["cuMemAlloc_v2 40"] * 2,
    *["cuMemcpyHtoDAsync_v2 40"] * 2,
    "cuLaunchKernel module 0 grid 3 1 1 block 1 1 1 shared 0",
    "cuStreamSynchronize",
    "cuMemcpyDtoHAsync_v2 40",
    "cuStreamSynchronize",
]
RELEASES = ["cuMemFree_v2 40", "cuMemFree_v2 40", "cuModuleUnload", "cuDevicePrimaryCtxRelease_v2"]


def run_axpy(gpu, *args, status=0):
    gpu.env["FAKE_CUDA_KERNEL"] = "1"
    inputs = ["S=2.5", *gpu.save(A=A)]
    return gpu(
        "run", gpu.write(AXPY), *inputs, "--device", "cuda", "-o", "out.npz", *args, status=status
    )


def test_copies_launches_and_reads_back(gpu):
    assert "Stand-in (sm_90)" in run_axpy(gpu).stderr
    assert calls(gpu) == CALLS + RELEASES
    np.testing.assert_array_equal(gpu.outputs()["C"], A * 2.5)


@pytest.mark.parametrize("function", sorted({call.split()[0] for call in CALLS}))
def test_every_call_is_checked(gpu, function):
    gpu.env["FAKE_CUDA_FAIL"] = function
    done = run_axpy(gpu, status=3 if function == "cuInit" else 1)
    assert "CUDA_ERROR_LAUNCH_FAILED (as the test asked)" in done.stderr
    assert function == "cuInit" or function in done.stderr
    assert not (gpu.folder / "out.npz").exists()
    failed = [call.split()[0] for call in calls(gpu)].index(function)
    assert set(calls(gpu)[failed + 1 :]) <= {"cuStreamSynchronize", *RELEASES}


def test_repeat_restores_only_what_is_read_and_written(gpu):
    run_axpy(gpu, "--repeat", 3)
    assert len(calls(gpu, "cuLaunchKernel")) == 3
    assert len(calls(gpu, "cuMemcpyHtoD")) == 2 + 2
    np.testing.assert_array_equal(gpu.outputs()["C"], A * 2.5)


def test_repeat_prints_once(gpu):
    gpu("run", gpu.write("PRINT BID"), "--device", "cuda", "--repeat", 3, "--grid", "2,3,4")
    launch = "cuLaunchKernel module {} grid 2 3 4 block 1 1 1 shared 0"
    assert calls(gpu, "cuLaunchKernel") == [launch.format(module) for module in (0, 1, 1)]


@pytest.mark.parametrize("grid", ["16777216", "1,65536", "1,1,65536"])
def test_a_grid_that_no_gpu_takes(gpu, grid):
    done = gpu("run", gpu.write("PRINT BID"), "--device", "cuda", "--grid", grid, status=2)
    assert "(16777215, 65535, 65535)" in done.stderr
    assert not (gpu.folder / "log").exists()


MIB = 2**20
LOCAL_ARRAY = """INPUT N: OUTPUT C: DIM C(N), L(65536): GRID N
L(BID) = 1: C(BID) = L(N MOD 65536)"""


def pools(gpu):
    return {call.split()[1]: int(call.split()[2]) for call in calls(gpu, "cuCtxSetLimit")}


@pytest.mark.parametrize(("blocks", "resident"), [(1000, 1000), (50_000, 132 * 32)])
def test_the_heap_holds_the_local_arrays_of_all_resident_blocks(gpu, blocks, resident):
    gpu("run", gpu.write(LOCAL_ARRAY), f"N={blocks}", "--device", "cuda")
    assert pools(gpu).keys() == {"heap"}
    assert 1 < pools(gpu)["heap"] / (resident * 65536 * 4) < 1.5
    names = [call.split()[0] for call in calls(gpu)]
    assert names.index("cuCtxSetLimit") < names.index("cuModuleLoadData")


@pytest.mark.parametrize(
    ("source", "blocks", "least", "most"),
    [
        ("PRINT BID", 1, 128, 128),
        ("PRINT BID", 10**7, 10**7 * 256 / MIB, 10_000),
        ("IF BID = 0 THEN PRINT BID", 10**7, 1024, 1024),
    ],
)
def test_the_print_buffer_grows_with_the_grid(gpu, source, blocks, least, most):
    gpu("run", gpu.write(source), "--grid", blocks, "--device", "cuda")
    assert pools(gpu).keys() == {"print"}
    assert least <= pools(gpu)["print"] / MIB <= most


@pytest.mark.parametrize(
    ("source", "size", "words"),
    [(LOCAL_ARRAY, "N={}", "heap"), ("PRINT BID", "--grid={}", "print buffer")],
    ids=["heap", "print"],
)
def test_a_pool_that_cannot_grow_must_be_large_enough(gpu, source, size, words):
    gpu.env["FAKE_CUDA_POOLS_USED"] = "1"
    command = ["run", gpu.write(source), "--device", "cuda"]
    assert f"needs a {words} of" in gpu(*command, size.format(5000), status=1).stderr
    assert not calls(gpu, "cuLaunchKernel")
    gpu(*command, size.format(8))


def test_basic_converts_floats_for_a_gpu_as_it_does_on_the_cpu(tilework):
    """tileiras takes it that a float fits its integer. An I8 is the low byte of the I32."""
    source = "INPUT X(): OUTPUT B, W: DIM X(16) AS F64, B(16) AS I8, W(16) AS I32\n"
    source += "TILE X(16), B(16), W(16): B(0) = I8(X(0)): W(0) = I32(F32(X(0)))"
    x = np.array([0.9, 127.9, 200, 2**31 - 128, 2**31, 2**31 + 256, 1e30, np.inf])
    x = np.concatenate([x, -x])
    x[8] = np.nan
    words = np.clip(np.nan_to_num(x), -(2**31), 2**31 - 1).astype(np.int32)
    for flags in CPU_DEVICES.values():
        outputs = tilework.compute(tilework.write(source), *flags, X=x)
        np.testing.assert_array_equal(outputs["W"], words)
        np.testing.assert_array_equal(outputs["B"], words.astype(np.int8))
    # As bytecode it has no promise of BASIC's, so the checker would report a value out of range.
    tilework("compile", "p.bas", "-o", "p.tilebc", "--gpu-arch", "sm_90")
    arrays = {"arg0": x, "arg1": np.zeros(16, np.int8), "arg2": np.zeros(16, np.int32)}
    again = tilework.compute("p.tilebc", "--check", "--grid", 1, **arrays)
    assert [again["arg1"].tolist(), again["arg2"].tolist()] == [outputs[n].tolist() for n in "BW"]


def test_empty_arrays_launch_nothing(gpu):
    outputs = gpu.compute(EXAMPLES / "vector_add.bas", "--device", "cuda", A=A[:0], B=A[:0])
    assert outputs["C"].shape == (0,)
    assert not calls(gpu, "cuLaunchKernel")


def test_compile_targets_device_0(gpu):
    gpu.env["FAKE_CUDA_ARCH"] = "86"
    assert "for sm_86" in gpu("compile", EXAMPLES / "hello.bas", "-o", "p.cubin").stderr


def test_a_card_stands_for_its_architecture(tilework):
    for target, output in (("h100 PCIe", "card.cubin"), ("sm_90", "arch.cubin")):
        done = tilework("compile", EXAMPLES / "hello.bas", "-o", output, "--target", target)
        assert "for sm_90" in done.stderr
    assert (tilework.folder / "card.cubin").read_bytes() == (
        tilework.folder / "arch.cubin"
    ).read_bytes()
    done = tilework("compile", EXAMPLES / "hello.bas", "--target", "MI300X", status=2)
    assert "Tile IR has no target 'gfx942" in done.stderr


@pytest.mark.parametrize(("arch", "words"), [("", "reports no GPU"), ("75", "(sm_75) is not")])
def test_no_usable_gpu(gpu, arch, words):
    gpu.env["FAKE_CUDA_ARCH"] = arch
    assert words in run_axpy(gpu, status=3).stderr
    assert "for sm_120" in gpu("compile", EXAMPLES / "hello.bas", "-o", "p.cubin").stderr


def test_the_callers_own_arrays_and_stream(gpu):
    """In a process of their own, which finds the stand-in as it starts."""
    gpu.env |= {
        "FAKE_CUDA_LOG": str(gpu.folder / "log"),
        "TILEWORK_CACHE_DIR": str(gpu.folder / "cache"),
    }
    cases = ROOT / "tests/backends/cuda/fake_cuda/tensor_cases.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    done = subprocess.run(command, capture_output=True, timeout=300, **gpu.context())
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_driver(tilework):
    tilework.write("not a library", "libcuda.so.1")
    tilework.env["LD_LIBRARY_PATH"] = str(tilework.folder)
    done = tilework("run", EXAMPLES / "hello.bas", "--device", "cuda", status=3)
    assert "no CUDA driver was found" in done.stderr
    assert done.stdout == ""


@pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")
@pytest.mark.parametrize("arguments", EXAMPLE_RUNS)
def test_real_gpu_agrees_with_the_cpu(tilework, arguments):
    name, *scalars = arguments.split()
    command = ["run", EXAMPLES / f"{name}.bas", *scalars, "--random"]
    on_cpu = tilework(*command, "-o", "cpu.npz")
    assert tilework(*command, "-o", "gpu.npz", "--device", "cuda").stdout == on_cpu.stdout
    for name, expected in tilework.outputs("cpu.npz").items():
        np.testing.assert_allclose(tilework.outputs("gpu.npz")[name], expected, atol=1e-4)


@pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU")
def test_real_gpu_gives_a_tosa_network_the_cpus_integers(tilework):
    command = ["run", EXAMPLES / "tosa/small_cnn.tosa", "--random"]
    tilework(*command, "--dump", "cpu", "-o", "cpu.npz")
    # The outputs alone are compared with fused kernels, and the dump with one for each operator.
    for saved in ("cpu.npz", "cpu"):
        assert " 0 differing" in tilework(*command, "--device", "cuda", "--compare", saved).stderr


def test_a_tosa_network_is_launched_as_its_metadata_says(gpu):
    model = EXAMPLES / "tosa/small_cnn.tosa"
    gpu("compile", model, "-o", "m.tilebc", "--meta", "meta.json")
    meta = json.loads((gpu.folder / "meta.json").read_text())
    gpu("run", model, "--random", "--device", "cuda")
    names = [call.split()[1] for call in calls(gpu, "cuModuleGetFunction")]
    assert names == [kernel["name"] for kernel in meta["kernels"]]
    launch = "cuLaunchKernel module {} grid {} {} {} block 1 1 1 shared 0"
    assert calls(gpu, "cuLaunchKernel") == [
        launch.format(names.index(step["kernel"]), *step["grid"])
        for step in meta["steps"]
        if step["kind"] == "launch"
    ]
    assert calls(gpu, "cuMemAlloc") == [
        f"cuMemAlloc_v2 {each['bytes']}" for each in meta["buffers"]
    ]
    uploaded = sum(int(call.split()[1]) for call in calls(gpu, "cuMemcpyHtoD"))
    assert uploaded == meta["constant_bytes"] + 3 * 32 * 32
