"""What `diff` and `size` learn from kernels' code: lambdas, instructions and equal code."""

import random
import re

import pytest

from tests.inspect.audit_samples import audit, ptx, saved_report, shared_library
from tests.inspect.oracles import json_of
from tests.inspect.samples import tool

pytestmark = pytest.mark.slow

LAMBDAS = """
template <class F> __global__ void each(F f) { f(threadIdx.x); }
template <int N> __device__ void mix(float* p) {
  float v[N];
  for (int i = 0; i < N; i++) v[i] = ((volatile float*)p)[i * 32];
  for (int i = 0; i < N; i++) ((volatile float*)p)[i] = v[N - 1 - i];
}
void step(float* p) { %s }
"""


def lambdas(samples, *bodies):
    launches = "".join(f"each<<<1, 32>>>([=] __device__(int i) {{ {body}; }});" for body in bodies)
    source = samples.file(LAMBDAS % launches, ".cu")
    return samples.make(".fatbin", "nvcc", "-fatbin", "--extended-lambda", "-arch=sm_90", source)


def counts(result):
    return [result["summary"][key] for key in ("added", "removed", "changed", "unchanged")]


def test_lambdas_pair_by_their_code(tilework, samples):
    old = lambdas(samples, "mix<16>(p)", "mix<48>(p)")
    inserted = lambdas(samples, "p[i] = 0", "mix<16>(p)", "mix<48>(p)")
    for before in (old, saved_report(tilework, old)):
        assert counts(json_of(tilework, "diff", before, inserted)) == [2, 0, 0, 4]
        audit(tilework, inserted, "--baseline", before)
    swapped = lambdas(samples, "mix<48>(p)", "mix<16>(p)")
    assert counts(json_of(tilework, "diff", old, swapped, "--instructions")) == [0, 0, 0, 4]
    grown = lambdas(samples, "p[i] = 0", "mix<16>(p)", "mix<52>(p)")
    result = json_of(tilework, "diff", old, grown, "--kind=cubin")
    assert counts(result) == [1, 0, 1, 1]
    (changed,) = (kernel for kernel in result["kernels"] if kernel["status"] == "changed")
    assert (
        0 < changed["new"]["registers"]["physical"] - changed["old"]["registers"]["physical"] <= 8
    )


def cubin(samples, body, *flags, target="sm_90"):
    source = f"""#include <mma.h>
extern "C" __global__ void same(float* p) {{ p[0] = 1; }}
extern "C" __global__ void k(float* p, int n) {{ {body} }}"""
    return samples.make(
        ".cubin", "nvcc", "-cubin", f"-arch={target}", samples.file(source, ".cu"), *flags
    )


def instructions(tilework, old, new):
    (kernel,) = json_of(tilework, "diff", old, new, "--instructions")["kernels"]
    return kernel["instructions"]


def changed_lines(code):
    return [line for hunk in code["hunks"] for line in hunk["lines"] if line[0] != " "]


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "sm_120"])
def test_a_change_that_no_figure_shows(tilework, samples, target):
    old, new = (cubin(samples, f"p[n] {op}= 3;", target=target) for op in "+*")
    assert "No differences" in tilework("diff", old, new).stdout
    assert "byte for byte" in tilework("diff", old, old, "--instructions").stdout
    code = instructions(tilework, old, new)
    assert changed_lines(code) == ["-FADD R, R, 3", "+FMUL R, R, 3"]
    assert code["old"] == code["new"]
    assert re.search(
        r"\n +-FADD R, R, 3\n +\+FMUL", tilework("diff", old, new, "--instructions").stdout
    )
    comment = tilework("diff", old, new, "--instructions", "--markdown").stdout
    assert re.search(r"(?s)```diff\n@@.*\n-FADD R, R, 3\n.*\n```\n$", comment)


def test_the_mix_is_cuobjdumps(tilework, samples):
    heavy = """using namespace nvcuda::wmma; float v[99]; for (int i = 0; i < n; ++i) v[i] = p[i];
      fragment<matrix_a, 16, 16, 16, half, row_major> a;
      fragment<matrix_b, 16, 16, 16, half, row_major> b;
      fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, v[n / 2]);
      load_matrix_sync(a, (half*)p, 16); load_matrix_sync(b, (half*)p, 16); mma_sync(c, a, b, c);
      store_matrix_sync(p, c, 16, mem_row_major);"""
    old, new = cubin(samples, "p[n] += 1;"), cubin(samples, heavy)
    code = instructions(tilework, old, new)
    for side, path in [("old", old), ("new", new)]:
        opcodes = re.findall(
            r"/\*[0-9a-f]{4}\*/ +(?:@\S+ )?(\w+)", tool("cuobjdump", "-sass", "-fun", "k", path)
        )
        while opcodes[-1] == "NOP":
            opcodes.pop()
        kinds = {
            "loads": ["LDG", "LD"],
            "stores": ["STG", "ST"],
            "spills": ["LDL", "STL"],
            "tensor": ["HMMA"],
        }
        assert code[side] == {"total": len(opcodes)} | {
            k: sum(map(opcodes.count, v)) for k, v in kinds.items()
        }
    assert all(code["new"].values())
    assert re.search(
        r"tensor-core ops +0 -> \d", tilework("diff", old, new, "--instructions").stdout
    )


def test_other_registers_are_a_change_with_no_lines(tilework, samples):
    old, new = (
        cubin(
            samples,
            f"volatile float* v = p; float a = v[0], b = v[1]; v[2] = a; v[3] = b; v[4] = {x};",
        )
        for x in "ab"
    )
    assert instructions(tilework, old, new)["hunks"] == []
    assert "but for registers" in tilework("diff", old, new, "--instructions").stdout


USER = """
__device__ __noinline__ float f2(float x) {{ return x * {factor}; }}
__device__ __noinline__ float f3(float x) {{ return x + 9; }}
__device__ float A, B, initial[2] = {{1, {initial}}};
__constant__ float table[2] = {{1, {constant}}};
extern "C" __global__ void k(float* p, int n) {{
  p[0] = {callee}(p[1]) + {variable} + table[n] + initial[n];
}}
{more}
"""
BASE = {"factor": 2, "initial": 5, "constant": 5, "callee": "f2", "variable": "A", "more": ""}


def user(samples, form, **changes):
    text = USER.format(**BASE | changes)
    if form != "hip":
        return samples.make(".cubin", "nvcc", "-cubin", *form.split(), samples.file(text, ".cu"))
    words = "".join(
        f"#define __{word}__ __attribute__(({word}))\n" for word in ("device", "global", "constant")
    )
    source = samples.file(words + text.replace("__noinline__", "__attribute__((noinline))"), ".hip")
    flags = ["--offload-arch=gfx90a", "--offload-device-only", "-nogpulib", "-nogpuinc", "-O2"]
    return samples.make(".hipfb", "clang-22", "-B/usr/lib/llvm-22/bin", *flags, source)


@pytest.mark.parametrize("form", ["-arch=sm_80", "-arch=sm_120 -rdc=true", "-arch=sm_90 -G", "hip"])
def test_a_change_in_what_a_kernel_uses(tilework, samples, form):
    old = user(samples, form)
    changes = {"factor": 3, "initial": 6, "constant": 6, "callee": "f3", "variable": "B"}
    for key, value in changes.items():
        new = user(samples, form, **{key: value})
        assert counts(json_of(tilework, "diff", old, new, "--instructions")) == [0, 0, 1, 0], key
    printed = tilework("diff", old, user(samples, form, constant=6), "--instructions").stdout
    assert "a device function or data that it may use differs" in printed
    if form != "hip":
        new = user(samples, form, more='extern "C" __global__ void other(int* p) { *p = 1; }')
        assert counts(json_of(tilework, "diff", old, new, "--instructions")) == [1, 0, 0, 1]


def test_ptx_has_no_machine_code_to_compare(tilework, samples):
    path = samples.ptx()
    assert "were not compared" in tilework("diff", path, path, "--instructions").stdout


def amd(samples, lines, target="gfx90a"):
    body = "".join(f'__asm__ volatile("{line}");' for line in lines)
    source = samples.file(
        f"kernel void k() {{ {body} }} kernel void same(global int* p) {{ *p = 1; }}", ".cl"
    )
    flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-O2"]
    return samples.make(".hsaco", "clang-22", *flags, source)


def test_amd(tilework, samples):
    old = amd(samples, ["v_add_f32 v1, v2, v3", "s_branch 1", "global_load_dword v1, v[2:3], off"])
    new = amd(
        samples,
        [
            "v_add_f32 v4, v2, v5",
            "s_branch 2",
            "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "buffer_store_dword v0, off, s[0:3], 0",
        ],
    )
    code = instructions(tilework, old, new)
    assert [line.split()[0] for line in changed_lines(code)] == [
        "-global_load_dword",
        "+v_mfma_f32_4x4x1f32",
        "+buffer_store_dword",
    ]
    assert code["old"] == {"total": 4, "loads": 1, "stores": 0, "spills": 0, "tensor": 0}
    assert code["new"] == {"total": 5, "loads": 0, "stores": 0, "spills": 1, "tensor": 1}


@pytest.mark.parametrize(("seed", "count"), [(0, 0), (1, 9), (2, 40), (3, 300), (4, 6000)])
def test_hunks_turn_the_old_code_into_the_new(tilework, samples, seed, count):
    rng = random.Random(seed)
    old, new = (
        [f"s_sleep {rng.randrange(1, 5 if count < 999 else 60)}" for _ in range(n)]
        for n in (count, count + 5)
    )
    code = instructions(tilework, amd(samples, old), amd(samples, new))
    if count > 999:
        kept = [line[1:] for line in changed_lines(code) if line[0] == "-"]
        assert sorted(
            [*old, *(line[1:] for line in changed_lines(code) if line[0] == "+")]
        ) == sorted(new + kept)
        return
    patched = [*old, "s_endpgm"]
    for hunk in code["hunks"]:
        start, lines = hunk["new_start"] - 1, hunk["lines"]
        before = [line[1:] for line in lines if line[0] != "+"]
        assert patched[start : start + len(before)] == before
        patched[start : start + len(before)] = [line[1:] for line in lines if line[0] != "-"]
    assert patched == [*new, "s_endpgm"]
    for name, lines in [("old", old), ("new", new)]:
        tilework.write("".join(f"{line}\n" for line in lines), name)
    fewest = tool("sh", "-c", "diff --minimal old new | grep -c '^[<>]'", cwd=tilework.folder)
    assert len(changed_lines(code)) == int(fewest)


def test_the_tool_runs_only_if_it_is_needed(tilework, samples):
    old, new = (cubin(samples, f"p[n] {op}= 3;") for op in "+*")
    tilework.env["TILEWORK_NVDISASM"] = "/bin/false"
    tilework("diff", old, old, "--instructions")
    assert (
        "false cannot disassemble it"
        in tilework("diff", old, new, "--instructions", status=3).stderr
    )
    done = tilework("diff", saved_report(tilework, old), new, "--instructions", status=2)
    assert "needs the binaries themselves" in done.stderr


def test_equal_code_under_different_names(tilework, samples):
    source = """template <class T> __global__ void copy(T* p) { p[1] = p[0]; }
template __global__ void copy(int*); template __global__ void copy(unsigned*);
template __global__ void copy(float*); template __global__ void copy(double*);"""
    path = samples.make(".cubin", "nvcc", "-cubin", "-arch=sm_90", samples.file(source, ".cu"))
    result = json_of(tilework, "size", path, "--by=kernel")
    (equal,) = result["equal_code"]
    assert sorted(equal["names"]) == [f"_Z4copyI{code}EvPT_" for code in "fij"]
    (one,) = (each for each in result["total"]["children"] if each["name"].startswith("copy<int>"))
    assert (
        equal["stored_bytes"]
        == result["savings"]["equal_code"]["stored_bytes"]
        == 2 * one["stored_bytes"]
    )
    assert "equal code under different names" in tilework("size", path).stdout
    twins = tilework.write(ptx("sm_80", "first", "second"), "k.ptx")
    assert [each["names"] for each in json_of(tilework, "size", twins)["equal_code"]] == [
        ["first", "second"]
    ]


def test_debug_sections_are_a_saving(tilework, samples):
    def debug_bytes(path):
        rows = re.findall(r"\] (\S*debug\S*) +\S+ +\w+ \w+ (\w+)", tool("readelf", "-SW", path))
        return sum(int(size, 16) for name, size in rows if "debug_frame" not in name)

    def saving(path, kind):
        return json_of(tilework, "size", path)["savings"][kind]["stored_bytes"]

    with_lines = samples.cubin("sm_90", "-lineinfo")
    assert saving(with_lines, "device_debug") == debug_bytes(with_lines) > 0
    assert saving(samples.cubin(), "device_debug") == 0
    host = shared_library(samples, samples.nvcc(".o", "-c", "-g", "-Xcompiler=-fPIC"))
    assert saving(host, "host_debug") == debug_bytes(host) > 0
