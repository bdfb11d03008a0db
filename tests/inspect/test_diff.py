"""diff, against what the compilers and cuobjdump say of each side."""

import json
import re
import shutil
from collections import Counter

import pytest

from tests.inspect.oracles import inspect, resource_usage
from tests.inspect.samples import (
    HIP_COMPILER,
    LIBRARIES,
    SEVEN_ZIP,
    log_of,
    old_ptxas,
    tool,
    zipped,
)
from tests.inspect.twins import amd_twins, changes, diff, fatbin_twins, nvidia_twins, ptx, save

pytestmark = pytest.mark.slow

WORST_FIRST = ["spills", "registers", "mangled", "widened", "retyped", "stack", "shared"]
WORST_FIRST += ["leaves", "arrives", "leaner"]


def by_name(result):
    return {kernel["demangled"].split("(")[0]: kernel for kernel in result["kernels"]}


def counts(result):
    return [result["summary"][key] for key in ("changed", "added", "removed", "unchanged")]


def archive(tilework, name, members):
    return tilework.write(zipped(members), name)


def assert_layouts_changed(kernels):
    for name in ("widened", "mangled"):
        layouts = changes(kernels[name])["parameters"]
        assert [[(p["offset"], p["size"]) for p in side] for side in layouts] == [
            [(0, 8), (8, 4)],
            [(0, 8), (8, 8)],
        ]
    assert "signature" not in changes(kernels["widened"])
    assert changes(kernels["retyped"]) == {"signature": ("retyped(float*)", "retyped(int*)")}
    assert (kernels["leaves"]["status"], kernels["leaves"]["new"]) == ("removed", None)
    assert (kernels["arrives"]["status"], kernels["arrives"]["old"]) == ("added", None)


def test_nvidia_twins(tilework, samples):
    paths = nvidia_twins(samples)
    result = diff(tilework, *paths)
    kernels = by_name(result)
    assert list(kernels) == WORST_FIRST
    assert counts(result) == [8, 1, 1, 1]
    assert_layouts_changed(kernels)

    old, new = ({row[0]: row[1:] for row in resource_usage(path)} for path in paths)
    for kernel in (k for k in kernels.values() if k["status"] == "changed"):
        pairs = zip(old[kernel["old"]["name"]], new[kernel["name"]], strict=True)
        for field, pair in zip(("registers", "private_bytes", "shared_bytes"), pairs, strict=True):
            assert changes(kernel).get(field) == (pair if pair[0] != pair[1] else None)
    assert changes(kernels["stack"])["private_bytes"] == (400, 800)
    assert changes(kernels["shared"])["shared_bytes"] == (1024 + 256, 1024 + 512)
    assert {change["direction"] for change in kernels["leaner"]["changes"]} == {"better"}

    spilled = r"properties for (\w+)\s+\d+ bytes stack frame, [1-9]\d* bytes spill stores"
    assert [re.findall(spilled, log_of(p)) for p in paths] == [
        [],
        ["spills"],
    ]
    assert [name for name, kernel in kernels.items() if "spills" in changes(kernel)] == ["spills"]
    text = r"\.text\.spills +PROGBITS +\w+ \w+ (\w+)"
    sizes = [int(re.search(text, tool("readelf", "-SW", path))[1], 16) for path in paths]
    assert changes(kernels["spills"])["code_bytes"] == tuple(sizes)

    # An SM has 65,536 registers and 64 warps, and a warp takes its registers 256 at a time.
    before, after = changes(kernels["registers"])["occupancy"]
    per_warp = -(-new["registers"][0] * 32 // 256) * 256
    assert (before["warps"], after["warps"]) == (64, 65536 // 4 // per_warp * 4)
    assert after["limited_by"] == "registers"


def test_amd_twins(tilework, samples):
    paths = amd_twins(samples)
    kernels = by_name(diff(tilework, *paths))
    assert list(kernels) == WORST_FIRST
    assert_layouts_changed(kernels)

    def remarks(path):
        functions = log_of(path).split("Function Name: ")[1:]
        figure = r"remark: +([A-Za-z ]+?)(?: \[.*?\])?: (\d+)"
        return {f.split()[0]: dict(re.findall(figure, f)) for f in functions}

    old, new = map(remarks, paths)
    fields = {
        "sgpr": "TotalSGPRs",
        "agpr": "AGPRs",
        "private_bytes": "ScratchSize",
        "shared_bytes": "LDS Size",
        "vgpr_spills": "VGPRs Spill",
        "sgpr_spills": "SGPRs Spill",
        "occupancy": "Occupancy",
    }
    for kernel in (k for k in kernels.values() if k["status"] == "changed"):
        found = changes(kernel)
        if "occupancy" in found:
            found["occupancy"] = tuple(side["warps"] for side in found["occupancy"])
        for field, remark in fields.items():
            pair = int(old[kernel["old"]["name"]][remark]), int(new[kernel["name"]][remark])
            assert found.get(field) == (pair if pair[0] != pair[1] else None), field
    assert changes(kernels["leaner"])["vgpr"] == tuple(
        int(s["leaner"]["VGPRs"]) for s in (old, new)
    )
    assert changes(kernels["spills"])["spills"][1] > 0


@pytest.mark.parametrize("twins", [nvidia_twins, amd_twins])
def test_a_clean_twin(tilework, samples, twins):
    path = twins(samples)[1]
    packed = archive(tilework, "k-2.whl", {"k/libk.so.2": path.read_bytes()})
    result = diff(tilework, path, packed)
    assert (counts(result), result["kernels"]) == ([0, 0, 0, 10], [])
    for form in ([], ["--markdown"]):
        done = tilework("diff", path, packed, *form)
        assert "No differences among 10 kernels." in done.stdout
        assert not done.stderr


def test_a_whole_target_is_one_line(tilework, samples):
    paths = fatbin_twins(samples)
    result = diff(tilework, *paths)
    assert [(t["target"], t["kind"], t["status"]) for t in result["targets"]] == [
        ("sm_80", "cubin", "removed"),
        ("sm_90", "cubin", "changed"),
        ("sm_90", "ptx", "added"),
    ]
    assert [kernel["whole_target"] for kernel in result["kernels"]] == [False] * 10 + [True] * 20
    assert [result[side]["size"] for side in ("old", "new")] == [p.stat().st_size for p in paths]
    for form in ([], ["--markdown"]):
        out = tilework("diff", *paths, *form).stdout
        assert out.count("sm_80") == out.count("sm_80 (removed)") == out.count("ptx (added)") == 1
    assert counts(diff(tilework, *paths, "--target", "sm_80")) == [0, 0, 10, 0]
    assert counts(diff(tilework, *paths, "--kind", "cubin", "--name", "^s")) == [3, 0, 4, 1]


def test_the_table(tilework, samples):
    paths = nvidia_twins(samples)
    out = tilework("diff", *paths).stdout
    assert re.findall(r"(?m)^sm_90 +([a-z]+)", out) == WORST_FIRST
    for line in (
        r"stack +400 -> 800 \(\+400\)",
        r"occupancy +100% \(warps\) -> \d+% \(registers\)",
        r"parameter 1 +4 B at 8 -> 8 B at 8",
        r"signature +\(\.\.\., int\) -> \(\.\.\., long\)",
    ):
        assert re.search(line, out), line
    assert tilework("diff", *paths, "--top", 2).stdout.endswith("8 of 10 kernels are left out.\n")
    result = diff(tilework, *paths, "--top", 2)
    assert (list(by_name(result)), result["omitted"]) == (WORST_FIRST[:2], 8)
    tilework.env["COLUMNS"] = "60"
    assert max(map(len, tilework("diff", *paths).stdout.splitlines()[3:])) <= 60


def test_the_launch_applies_to_both_sides(tilework, samples):
    old, new = nvidia_twins(samples)
    for before in (old, save(tilework, "old.json", old)):
        result = diff(tilework, before, new, "--block-size", 32, "--dynamic-shared", "100K")
        kernel = by_name(result)["registers"]
        assert "occupancy" not in changes(kernel)
        assert kernel["old"]["occupancy"]["warps"] == kernel["new"]["occupancy"]["warps"] == 2


def test_a_fact_that_becomes_unknown_is_a_change(tilework, samples):
    body = ".entry k(.param .u64 p) { .local .b8 s[64]; .reg .u64 a, b; ld.param.u64 a, [p];"
    body += " mov.u64 b, s; add.u64 b, b, a; st.volatile.global.u64 [a], b; st.local.u64 [b], a; }"
    older = old_ptxas("12.4")
    paths = [samples.assemble(ptx() + body, ptxas=ptxas) for ptxas in ("ptxas", older)]
    (kernel,) = diff(tilework, *paths)["kernels"]
    assert {"field": "spills", "direction": "unknown", "old": 0, "new": None} in kernel["changes"]
    assert re.search("spills +0 -> unknown", tilework("diff", *paths).stdout)
    assert re.search("spills +unknown -> 0", tilework("diff", *paths[::-1]).stdout)


PRIVATE = """
namespace { struct Tag {}; __global__ void hidden(int* p) { *p = 1; } }
static __global__ void local(int* p) { *p = 2; }
template <typename T> __global__ void generic(int* p) { *p = 3; }
__attribute__((used)) static void (*kept[])(int*) = {hidden, local, generic<Tag>};
__attribute__((used)) static void inner() {
  auto lambda = [] __attribute__((device)) {};
  kept[0] = generic<decltype(lambda)>;
}
"""


def test_leaving_wgp_mode_is_a_change(tilework, samples):
    source = samples.file("kernel void k(global int* p) { *p = 1; }", ".cl")
    flags = ["-x", "cl", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-mcpu=gfx1030", source]
    modes = ("-mno-cumode", "-mcumode")
    paths = [samples.make(".hsaco", "clang-22", *flags, mode) for mode in modes]
    (kernel,) = diff(tilework, *paths)["kernels"]
    assert [launch["wgp_mode"] for launch in changes(kernel)["launch"]] == [True, False]
    assert re.search(r"WGP mode +yes -> no", tilework("diff", *paths).stdout)


def test_records_can_be_joined_with_inspects(tilework, samples):
    old, new = fatbin_twins(samples)
    result = diff(tilework, old, new)
    report = inspect(tilework, new, "--kernels")
    (file,) = result["new"]["files"]
    for key in ("path", "size", "format", "coverage", "limitations", "errors"):
        assert file[key] == report[key]
    kinds = {each["id"]: each["kind"] for each in report["objects"]}
    present = [kernel for kernel in result["kernels"] if kernel["new"]]
    assert {kernel["kind"] for kernel in present} == {"cubin", "ptx"}
    assert all(kernel["kind"] == kinds[kernel["new"]["object_id"]] for kernel in present)


CLANG_PRELUDE = """#define __global__ __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
extern "C" int cudaConfigureCall(dim3, dim3, __SIZE_TYPE__ = 0, void* = 0);
"""
CLANG_CUDA = ["clang-22", "-x", "cuda", "-nocudainc", "-nocudalib", "--offload-arch=sm_80"]


@pytest.mark.parametrize(
    "command",
    [
        ["nvcc", "--extended-lambda", "-cubin"],
        ["nvcc", "--extended-lambda", "-cubin", "-rdc=true"],
        [*CLANG_CUDA, "-fgpu-rdc", "--offload-device-only", "-S"],
        [
            *HIP_COMPILER,
            "--offload-arch=gfx942",
            "-fgpu-rdc",
            "--offload-device-only",
            "-S",
            "-emit-llvm",
        ],
    ],
    ids=["nvcc", "nvcc-rdc", "clang-cuda", "clang-hip"],
)
def test_names_with_a_hash_of_the_build(tilework, command):
    built = []
    for name in ("a/k.cu", "elsewhere/renamed.cu"):
        source = tilework.folder / name
        source.parent.mkdir()
        source.write_text(PRIVATE if command[0] == "nvcc" else CLANG_PRELUDE + PRIVATE)
        path = source.with_suffix(".out")
        tool(*command, source, "-o", path)
        if "-emit-llvm" in command:
            tool("llc-22", "-filetype=obj", path, "-o", path.with_suffix(".o"))
            path = path.with_suffix(".o")
        built.append(path)
    old, new = (tilework("inspect", path, "--fields", "name", "--csv").stdout for path in built)
    assert old != new
    assert counts(diff(tilework, *built)) == [0, 0, 0, 4]


def shared_changes(result):
    return [(k["new"]["member"], changes(k).get("shared_bytes")) for k in result["kernels"]]


def test_copies_of_one_name(tilework):
    def build(name, **sizes):
        return archive(tilework, name, {m: ptx(("k", size)) for m, size in sizes.items()})

    old = build("old.zip", a=1, b=2, c=3)
    assert counts(diff(tilework, old, build("moved.zip", x=3, a=2, y=1))) == [0, 0, 0, 3]
    grown = diff(tilework, old, build("grown.zip", c=10, b=2, a=20))
    assert shared_changes(grown) == [("a", (1, 20)), ("c", (3, 10))]
    more = diff(tilework, old, build("more.zip", d=2, a=1, b=2, c=3))
    assert (counts(more), shared_changes(more)) == ([0, 1, 0, 3], [("d", None)])


def test_files_are_preferred_by_name_whatever_their_version(tilework):
    sides = {"old": {"liba.so.1": 1, "libb.so.1": 2}, "new": {"liba.so.2.1": 20, "libb.so.2.1": 10}}
    for folder, files in sides.items():
        (tilework.folder / folder).mkdir()
        for name, size in files.items():
            tilework.write(ptx(("k", size)), f"{folder}/{name}")
    result = diff(tilework, "old", "new")
    assert shared_changes(result) == [(None, (1, 20)), (None, (2, 10))]
    assert re.search("in +liba.so.2.1", tilework("diff", "old", "new").stdout)


def test_anonymous_kernels_of_different_sources_stay_apart(tilework):
    def build(digest, a, b):
        name = "_ZN35_GLOBAL__N__{}_4_{}_cu_0109bd2b1kEv".format
        return tilework.write(ptx((name(digest, "a"), a), (name(digest, "b"), b)), digest)

    result = diff(tilework, build("00000000", 1, 2), build("ffffffff", 2, 4))
    assert shared_changes(result) == [(None, (2, 4)), (None, (1, 2))]


def test_overloads_are_paired_only_if_there_is_no_choice(tilework):
    def compare(*sides):
        paths = [tilework.write(ptx(*((n, 1) for n in names)), names[-1]) for names in sides]
        return counts(diff(tilework, *paths))

    assert compare(["_Z1kd", "_Z1ki"], ["_Z1kd", "_Z1kl"]) == [1, 0, 0, 1]
    assert compare(["_Z1ki"], ["_Z1kd", "_Z1kl"]) == [0, 2, 1, 0]
    assert compare(["_Z1kIiEvT_"], ["_Z1kIlEvT_"]) == [0, 1, 1, 0]


def test_damage_is_said_first_and_fails(tilework, samples):
    whole = fatbin_twins(samples)[0]
    cut = tilework.write(whole.read_bytes()[:-100], "cut.fatbin")
    for side in (cut, save(tilework, "cut.json", cut, status=1)):
        result = diff(tilework, whole, side, status=1)
        assert (result["old"]["coverage"], result["new"]["coverage"]) == ("complete", "partial")
        assert result["kernels"]
        assert all(kernel["uncertain"] for kernel in result["kernels"])
        done = tilework("diff", whole, side, status=1)
        assert "PARTLY READ: cut.fatbin" in done.stdout.splitlines()[2]
        assert "removed?" in done.stdout
        assert "cut short" in done.stderr
        markdown = tilework("diff", whole, side, "--markdown", "--allow-partial", status=1).stdout
        assert "The new side was only partly read" in markdown.splitlines()[3]


def assert_fails_unless_allowed(tilework, words, *args):
    for form in ([], ["--json"], ["--markdown"]):
        refused = tilework("diff", *args, *form, status=1)
        assert words in refused.stderr.splitlines()[-1]
        allowed = tilework("diff", *args, *form, "--allow-partial")
        assert allowed.stdout == refused.stdout
        assert "warning" in allowed.stderr


def test_code_that_cannot_be_opened_is_no_clean_result(tilework, samples):
    path = samples.nvcc(".fatbin", "-fatbin", "-gencode=arch=compute_90,code=[lto_90,compute_90]")
    out = tilework("diff", path, path, status=1).stdout
    assert out.count("PARTLY READ") == 2
    assert "in what could be read" in out
    assert_fails_unless_allowed(tilework, "with --kind ptx", path, save(tilework, "k.json", path))
    assert not tilework("diff", path, path, "--kind", "ptx").stderr

    done = tilework("extract", path, "-o", "out", status=1)
    assert "1 payload (lto-ir) could not be decoded" in done.stderr
    assert done.stdout == tilework("extract", path, "-o", "out", "--kind", "ptx").stdout != ""


def test_a_change_that_is_hidden_fails(tilework):
    old, new = (
        archive(tilework, f"{n}.whl", {"a": ptx(("a", 1)), "b": SEVEN_ZIP + bytes([n])})
        for n in (1, 2)
    )
    assert_fails_unless_allowed(tilework, "only partly read", old, new)


def test_a_side_with_no_gpu_code(tilework, samples):
    path, host = tilework.write(ptx(("k", 1)), "k.ptx"), samples.host("nop")
    assert counts(diff(tilework, path, host)) == [0, 0, 1, 0]
    assert counts(diff(tilework, host, path)) == [0, 1, 0, 0]
    assert_fails_unless_allowed(tilework, "neither side has GPU code", host, host)
    (tilework.folder / "empty").mkdir()
    assert "the old side has no GPU code" in tilework("diff", "empty", path, status=1).stderr
    page = tilework.write("<html>404</html>", "k.whl")
    assert_fails_unless_allowed(tilework, "the new side has no GPU code", path, page)


@pytest.mark.parametrize("flag", ["--target=sm_70", "--target=V100", "--name=x", "--kind=cubin"])
def test_a_filter_that_selects_nothing_is_no_clean_result(tilework, flag):
    path = tilework.write(ptx(("k", 1)), "k.ptx")
    for form in ([], ["--markdown"]):
        out = tilework("diff", path, path, flag, *form).stdout
        assert "No kernels were compared." in out
        assert "No differences" not in out


def test_wrong_requests(tilework):
    path = tilework.write(ptx(("k", 1)), "k.ptx")
    done = tilework("diff", path, "absent", status=1)
    assert "absent: error: cannot read" in done.stderr
    assert not done.stdout
    for wrong in ([], [path, path], [path, "--json", "--markdown"], [path, "--name", "("]):
        tilework("diff", path, *wrong, status=2)
    assert "nothing is for sm_70" in tilework("diff", path, path, "--target", "sm_70").stderr


def test_names_stay_text(tilework):
    path = tilework.write(ptx(("k", 1)), "k.ptx")
    report = json.loads((tilework.folder / save(tilework, "k.json", path)).read_text())
    name = "a`|<img src=x>@all\n\t\x1b[2J"
    report["files"][0]["kernels"][0]["name"] = report["files"][0]["path"] = name
    odd = tilework.write(json.dumps(report), "odd.json")
    assert diff(tilework, path, odd)["kernels"][1]["name"] == name
    assert tilework("diff", path, odd).stdout.count(r"@all\x0a\x09\x1b[2J") == 2
    markdown = tilework("diff", path, odd, "--markdown").stdout
    assert markdown.count(r"`a\x60\x7c<img src=x>@all\x0a\x09\x1b[2J`") == 2


def test_fifty_thousand_kernels(tilework):
    paths = [
        tilework.write(ptx(*((f"k{i}", i * scale + 1) for i in range(50_000))), f"{scale}.ptx")
        for scale in (1, 2)
    ]
    markdown = tilework("diff", *paths, "--markdown").stdout
    rows = re.findall(r"(?m)^\| `k(\d+)`", markdown)
    assert 50_000 < len(markdown.encode()) < 65_536
    assert rows == [str(49_999 - i) for i in range(len(rows))]
    assert f"{49_999 - len(rows)} of 49999 kernels are left out" in markdown


def cuobjdump_rows(wheel, folder):
    """How many there are of each (target, name, registers, stack, shared)."""
    shutil.unpack_archive(wheel, folder, "zip")
    (library,) = folder.rglob("libnvjpeg.so*")
    rows = Counter()
    for cubin in tool("cuobjdump", "-res-usage", library).split("Fatbin elf code:")[1:]:
        target = re.search(r"arch = (\w+)", cubin)[1]
        row = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)"
        rows.update((target, name, *map(int, rest)) for name, *rest in re.findall(row, cubin))
    return rows


def test_two_releases_of_a_wheel(tilework):
    wheels = sorted(LIBRARIES.glob("wheels/nvidia_nvjpeg-*.whl"))
    old, new = (cuobjdump_rows(wheel, tilework.folder / wheel.stem) for wheel in wheels)
    result = diff(tilework, *wheels, "--kind", "cubin")

    def rows(side):
        facts = ((k["target"], k[side]) for k in result["kernels"] if k[side])
        return Counter(
            (t, f["name"], f["registers"]["physical"], f["private_bytes"], f["shared_bytes"])
            for t, f in facts
        )

    # What diff lists is in cuobjdump's rows, and the rows that are left are the same on both sides.
    assert rows("old") <= old
    assert rows("new") <= new
    assert old - rows("old") == new - rows("new")
    assert (old - rows("old")).total() == result["summary"]["unchanged"] > 1000
    for kernel in (k for k in result["kernels"] if k["status"] == "changed"):
        before, after, found = kernel["old"], kernel["new"], changes(kernel)
        assert (before["name"] != after["name"]) == ("signature" in found)
        for field in ("registers", "private_bytes", "shared_bytes"):
            assert (before[field] != after[field]) == (field in found)
    for target in result["targets"]:
        for side, all_rows in (("old", old), ("new", new)):
            expected = sum(n for row, n in all_rows.items() if row[0] == target["target"])
            assert (target[side] or {"kernels": 0})["kernels"] == expected
    assert [t["target"] for t in result["targets"] if t["status"] == "added"] == ["sm_107"]

    saved = [save(tilework, f"{i}.json", wheel) for i, wheel in enumerate(wheels)]
    assert diff(tilework, *saved, "--kind", "cubin", "--threads", 1) == result
