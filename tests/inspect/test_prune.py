"""`tilework prune`, against the vendors' tools, the loader, the linker and pip."""

import base64
import csv
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
import tilework as package

from tests.harness import ROOT
from tests.inspect.audit_samples import answers, audit, cubin_image, fatbin, ptx, shared_library
from tests.inspect.oracles import inspect, json_of, payloads
from tests.inspect.packages import tarred
from tests.inspect.samples import HERE, HIP, library, tool, zipped

pytestmark = pytest.mark.slow

CODES = [
    "-gencode=arch=compute_80,code=[sm_80,compute_80]",
    "-gencode=arch=compute_90,code=sm_90",
    "-gencode=arch=compute_120,code=sm_120",
]
SOURCE = """
template <int N> __global__ void {0}(float* p) {{
  for (int i = 0; i < 40 * N; ++i) p[i] *= p[i + N];
}}
template __global__ void {0}<1>(float*);
template __global__ void {0}<2>(float*);
extern "C" int {0}_host() {{ return 7; }}
"""
UNRESOLVED = "-Wl,--unresolved-symbols=ignore-all"


def unit(samples, name, *flags, codes=CODES):
    source = samples.file(SOURCE.format(name), ".cu")
    return samples.make(".o", "nvcc", "-c", "-Xcompiler=-fPIC", source, *codes, *flags)


def units(samples, *flags):
    return [
        unit(samples, "one", *flags),
        unit(samples, "none", *flags, codes=CODES[2:]),
        unit(samples, "two", *flags),
    ]


def program(samples, *inputs):
    """One that registers its containers with a stand-in for the runtime, and unwinds a stack."""
    main = samples.file(
        "int main() { try { throw 0; } catch (int status) { return status; } }", ".cpp"
    )
    registry = samples.make(".o", "gcc", "-c", "-fPIC", HERE / "registry.c")
    return samples.make(
        ".exe", "g++", main, *inputs, registry, "-rdynamic", "-Wl,-z,lazy", UNRESOLVED
    )


def prune(tilework, path, keep="H100", output="small"):
    before = Path(tilework.folder, path).read_bytes()
    result = json_of(tilework, "prune", path, "--keep", keep, "-o", output)
    assert Path(tilework.folder, path).read_bytes() == before
    assert result["bytes_after"] == (tilework.folder / output).stat().st_size
    return tilework.folder / output, result


def images(path, *flags):
    """The target and the bytes of each image, as cuobjdump extracts them."""
    with tempfile.TemporaryDirectory() as folder:
        printed = tool("cuobjdump", "-xelf", "all", "-xptx", "all", *flags, path, cwd=folder)
        names = re.findall(r"(?m)^Extracting .*: (\S+)", printed)
        return sorted(
            (re.search(r"sm_\w+\.\w+$", n)[0], Path(folder, n).read_bytes()) for n in names
        )


def only(found, *names):
    kept = [image for image in found if image[0] in names]
    assert kept
    return kept


def registered(*command):
    """The containers that the runtime is given, in order."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True)
        return [path.read_bytes() for path in sorted(Path(folder).glob("registered*"))]


def assert_registers_the_same(samples, old, new, *names):
    assert len(old) == len(new) > 0
    for before, after in zip(old, new, strict=True):
        kept = [image for image in images(samples.file(before, ".fatbin")) if image[0] in names]
        assert (images(samples.file(after, ".fatbin")) if len(after) > 16 else []) == kept


LINKERS = {
    "bfd": [],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-B/usr/lib/llvm-22/bin", "-fuse-ld=lld"],
    "packed relocations": ["-Wl,-z,pack-relative-relocs"],
    "one segment of 2 MiB pages": ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000"],
}


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-shared"])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_linked_binary_runs_and_registers_what_was_kept(tilework, samples, linker, kind):
    if kind == "-shared":
        path = shared_library(samples, *units(samples), *LINKERS[linker])
        start = ["sh", "-c", f'LD_PRELOAD="$0" {program(samples)}']
    else:
        path, start = program(samples, *units(samples), kind, *LINKERS[linker]), []
    small, result = prune(tilework, path)
    assert result["left"] == []
    kept = only(images(path), "sm_90.cubin")
    assert images(small) == kept
    dropped = sum(
        len(data) for name, data in images(path) if name in ("sm_80.cubin", "sm_120.cubin")
    )
    assert path.stat().st_size - small.stat().st_size > dropped - 8192
    original = registered(*start, path)
    assert_registers_the_same(samples, original, pruned := registered(*start, small), "sm_90.cubin")
    assert tool("readelf", "--all", small).count("readelf: ") == 0
    # Packagers strip and patch what they are given.
    for command in (
        ["strip"],
        ["llvm-strip-22"],
        [Path(sys.executable).with_name("patchelf"), "--set-rpath", "/a" * 99],
    ):
        shutil.copy(small, changed := tilework.folder / "changed")
        assert tool(*command, changed) == ""
        assert registered(*start, changed) == pruned
    again, _ = prune(tilework, small, output="again")
    assert again.read_bytes() == small.read_bytes()


@pytest.mark.parametrize(
    ("keep", "names"),
    [
        ("A10", ["sm_80.cubin"]),
        ("B200", ["sm_80.ptx"]),
        ("A100,sm_121", ["sm_80.cubin", "sm_120.cubin"]),
    ],
)
@pytest.mark.parametrize("flags", [[], ["-Xfatbin=-compress-all"], ["--concat"]], ids=str)
def test_it_keeps_what_the_cards_load(tilework, samples, keep, names, flags):
    source = samples.file(SOURCE.format("one"), ".cu")
    path = samples.make(".fatbin", "nvcc", "-fatbin", source, *CODES, *flags)
    small, _ = prune(tilework, path, keep)
    assert images(small) == only(images(path), *names)
    assert answers(audit(tilework, small, "--runs-on", keep)) == answers(
        audit(tilework, path, "--runs-on", keep)
    )


def test_objects_and_static_libraries_still_link(tilework, samples):
    parts = units(samples, "-g")
    tool("ld", "-r", *parts, "-o", tilework.folder / "all.o")
    for number, part in enumerate(parts):
        shutil.copy(part, tilework.folder / f"a_member_with_a_long_name_{number}.o")
    tool(
        "ar",
        "rcs",
        "all.a",
        *sorted(p.name for p in tilework.folder.glob("a_*.o")),
        cwd=tilework.folder,
    )
    wanted = ["-Wl,-u,one_host,-u,none_host,-u,two_host"]
    for name in ("all.o", "all.a"):
        small, result = prune(tilework, name, output=f"small{name[-2:]}")
        assert result["bytes_before"] - result["bytes_after"] > 50_000
        old, new = (
            registered(program(samples, *wanted, each)) for each in (tilework.folder / name, small)
        )
        assert len(old) == 3
        assert_registers_the_same(samples, old, new, "sm_90.cubin")


def test_link_inputs_go_only_once_they_are_linked(tilework, samples):
    parts = [unit(samples, name, "-rdc=true") for name in ("one", "two")]
    linked = samples.make(".o", "nvcc", "-dlink", "-Xcompiler=-fPIC", *CODES, *parts)
    path = shared_library(samples, *parts, linked)
    assert json_of(tilework, "size", path)["savings"]["link_inputs"]["stored_bytes"] == int(
        re.search(r"__nv_relfatbin\s+(\d+)", tool("size", "-A", path))[1]
    )
    small, _ = prune(tilework, path)
    assert images(small, "-all") == only(images(path), "sm_90.cubin")
    start = ["sh", "-c", f'LD_PRELOAD="$0" {program(samples)}']
    assert_registers_the_same(
        samples, registered(*start, path), registered(*start, small), "sm_90.cubin"
    )
    # With no linked code for the card, a driver may link the PTX itself.
    small, _ = prune(tilework, path, "H100,B200")
    assert [name for name, _ in images(small, "-all")].count("sm_80.ptx") == 2

    pruned = [prune(tilework, part, output=f"{n}.o")[0] for n, part in enumerate(parts)]
    assert json_of(tilework, "size", parts[0])["savings"]["link_inputs"]["stored_bytes"] == 0
    tool("nvcc", "-dlink", "-arch=sm_90", *pruned, "-o", tilework.folder / "relinked.o")
    assert "one" in tool("cuobjdump", "-res-usage", tilework.folder / "relinked.o")


@pytest.mark.parametrize("flags", [[], ["--offload-compress"]], ids=str)
def test_amd(tilework, samples, flags):
    targets = [
        f"--offload-arch={name}" for name in ("gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx1100")
    ]
    part = samples.make(".o", *HIP, "-fPIC", "-c", *targets, *flags)
    path = program(samples, part, shutil.copy(part, tilework.folder / "twin.o"), "-Wl,-z,muldefs")
    small, _ = prune(tilework, path, "MI250")

    def unbundled(bundle):
        command = [
            "clang-offload-bundler-22",
            "--type=o",
            f"--input={samples.file(bundle, '.hipfb')}",
        ]
        names = sorted(name for name in tool(*command, "--list").split() if "gfx" in name)
        tool(
            *command,
            "--unbundle",
            f"--targets={','.join(names)}",
            *(f"--output={n}" for n in names),
            cwd=tilework.folder,
        )
        return {name.split("--")[-1]: (tilework.folder / name).read_bytes() for name in names}

    for old, new in zip(registered(path), registered(small), strict=True):
        assert unbundled(new) == {"gfx90a:xnack-": unbundled(old)["gfx90a:xnack-"]}


def test_rocrand(tilework):
    path = library("librocrand.so.1.1")
    small, result = prune(tilework, path, "gfx1030")
    before, after = (inspect(tilework, each, "--hash") for each in (path, small))
    digests = [
        [(p["target"], p["sha256"]) for p in payloads(each) if p["target"]]
        for each in (before, after)
    ]
    assert digests[1] == [image for image in digests[0] if image[0] == "gfx1030"]
    assert result["bytes_before"] - result["bytes_after"] > 9e6


def test_an_aarch64_library(tilework, samples):
    big = fatbin(
        samples,
        *(cubin_image(samples, f"sm_{n}", *(f"k{i}" for i in range(99))) for n in (80, 90, 100)),
    )
    wrapper = '.section .nvFatBinSegment,"aw"\n.word 0x466243b1, 1\n.xword {0}, 0\n'
    data = '.section .nv_fatbin,"a"\n.balign 8\n{0}: .incbin "%s"\n' % big  # noqa: UP031
    source = "".join((data + wrapper).format(name) for name in "abc")
    source += ".text\nadrp x0, c\nnop\nadd x0, x0, :lo12:c\n"
    path = samples.make(".so", "ld.lld-22", "-shared", samples.host(source, "aarch64-linux-gnu"))
    small, result = prune(tilework, path)
    assert [(left["payloads"], "directly" in left["reason"]) for left in result["left"]] == [
        (2, True)
    ]
    assert result["bytes_before"] - result["bytes_after"] >= 65536
    old, new = (dict(re.findall(r"(\w+) r ([abc])", tool("llvm-nm-22", p))) for p in (path, small))
    assert [
        int(a, 16) for a in re.findall(r"RELATIV\w* +(\w+)", tool("readelf", "-rW", small))
    ] == [int(a, 16) for a in new]
    assert list(old)[2] == list(new)[2]


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
@pytest.mark.parametrize("use", ["return data;", "static char* volatile kept = data; return kept;"])
def test_what_the_host_code_refers_to_stays_where_it_is(tilework, samples, kind, use):
    own = samples.tiny_fatbin()
    assembly = (
        f'.section .nv_fatbin,"a"\n.balign 8\n.globl data\n.hidden data\ndata: .incbin "{own}"\n'
    )
    assembly += '.section .nvFatBinSegment,"aw"\n.long 0x466243b1, 1\n.quad data, 0'
    loose = samples.host(f'.section .rodata\n.incbin "{own}"')
    user = samples.file(
        f"#include <cstdio>\nextern char data[]; static char* find() {{ {use} }}\n"
        f"static auto done = fwrite(find(), 1, {own.stat().st_size}, stdout);",
        ".cpp",
    )
    first, _, last = units(samples)
    path = program(
        samples,
        first,
        samples.host(assembly),
        last,
        loose,
        user,
        kind,
        f"-f{kind[1:]}",
        "-Wl,-z,noexecstack",
    )
    small, result = prune(tilework, path)
    assert subprocess.check_output(small, cwd=tilework.folder) == own.read_bytes()
    assert_registers_the_same(samples, registered(path), registered(small), "sm_90.cubin")
    reasons = sorted(left["reason"] for left in result["left"])
    assert ["among data" in reasons[0], "directly" in reasons[1]] == [True, True]
    assert "stays, since" in tilework("prune", path, "--keep=H100", "-o", "small").stdout


def test_a_binary_with_data_after_it_stays_whole(tilework, samples):
    path = tilework.write(
        shared_library(samples, *units(samples)).read_bytes() + b"signature", "k.so"
    )
    small, result = prune(tilework, path)
    assert small.read_bytes() == (tilework.folder / path).read_bytes()
    assert "data follows" in result["left"][0]["reason"]


def test_it_says_what_a_card_lacks(tilework, samples):
    _, result = prune(tilework, shared_library(samples, *units(samples)), keep="H100,sm_120")
    (warning,) = result["warnings"]
    assert "no code for H100 in 2 kernels" in warning["message"]


@pytest.mark.parametrize("padding", [0, 8])
def test_pruning_twice_leaves_no_segment_for_strip_to_misplace(tilework, samples, padding):
    """patchelf moves the first sections away, so prune has none to move."""
    host = samples.host(f".section .rodata\n.zero {64 + padding}")
    path = Path(shutil.copy(shared_library(samples, host, *units(samples)), tilework.folder))
    tool(Path(sys.executable).with_name("patchelf"), "--set-rpath", "/a" * 200, path)
    once, _ = prune(tilework, path, keep="H100,A100", output="once")
    twice, _ = prune(tilework, once)
    segments = tool("readelf", "-lW", twice)
    kinds = re.findall(r"(?m)^  (\w+) +0x", segments)
    sections = re.findall(r"(?m)^   \d\d (.*)", segments)
    pairs = list(zip(kinds, sections, strict=True))
    assert all(names.strip() for kind, names in pairs[1:] if kind == "LOAD")
    tool("strip", twice)
    assert len(registered("sh", "-c", f'LD_PRELOAD="{twice}" {program(samples)}')) == 3


def record_row(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return [name, f"sha256={digest}", str(len(data))]


def assert_recorded(folder):
    (record,) = folder.glob("*.dist-info/RECORD")
    rows = [row for row in csv.reader(record.read_text().splitlines()) if row[1]]
    assert rows == [record_row(row[0], (folder / row[0]).read_bytes()) for row in rows]
    assert len(rows) > 3


@pytest.fixture
def wheel(tilework, samples):
    members = {
        "k/__init__.py": b"",
        'k/lib, "é".so': shared_library(samples, *units(samples)).read_bytes(),
        "k/other.cubin": samples.cubin("sm_80").read_bytes(),
        "k-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: k\nVersion: 1\n",
        "k-1.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    path = tilework.folder / "k-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with tempfile.TemporaryFile("w+", newline="") as rows:
            csv.writer(rows).writerows(
                [*(record_row(*m) for m in members.items()), ["k-1.dist-info/RECORD", "", ""]]
            )
            rows.seek(0)
            archive.writestr("k-1.dist-info/RECORD", rows.read())
        for name, data in members.items():
            entry = zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6))
            entry.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def install(wheel, folder):
    tool(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-compile",
        "--target",
        folder,
        wheel,
    )
    return folder


def test_a_wheel(tilework, wheel):
    with pytest.warns(package.TileworkWarning, match="no code for H100 in 2 kernels"):
        result = package.prune(wheel, f"{tilework.folder}/out/", keep="H100")
    small = tilework.folder / "out" / wheel.name
    assert result["bytes_after"] == small.stat().st_size < 0.8 * wheel.stat().st_size
    assert [left["member"] for left in result["left"]] == ["k/other.cubin"]
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(small) as new:
        new.extractall(tilework.folder / "unzipped")
        facts = [
            {m.filename: (m.date_time, m.external_attr) for m in z.infolist()} for z in (old, new)
        ]
    assert facts[0] == facts[1]
    assert_recorded(tilework.folder / "unzipped")
    (installed,) = install(small, tilework.folder / "site").glob("k/*.so")
    assert {name for name, _ in images(installed)} == {"sm_90.cubin"}


def test_a_folder(tilework, wheel, samples):
    site, out = install(wheel, tilework.folder / "site"), tilework.folder / "out"
    (binary,) = site.glob("k/*.so")
    (site / "empty").mkdir()
    (site / "relative.so").symlink_to(binary.relative_to(site))
    (site / "absolute.so").symlink_to(binary)
    (site / "dangling").symlink_to("nowhere")
    (site / "outside.so").symlink_to(shared_library(samples, unit(samples, "one")))
    os.link(binary, site / "hard.so")
    shutil.copy(wheel, site)
    tilework.write(binary.read_bytes()[:-999], "site/cut.so")
    done = tilework("prune", site, "--keep=H100", "-o", out)
    assert "cut.so: warning: it is copied as it is" in done.stderr
    assert sorted(p.relative_to(out) for p in out.rglob("*")) == sorted(
        p.relative_to(site) for p in site.rglob("*")
    )
    assert_recorded(out)
    for name in ("relative.so", "absolute.so", "hard.so"):
        assert (out / name).samefile(out / binary.relative_to(site))
    assert {name for name, _ in images(out / "outside.so")} == {"sm_90.cubin"}
    assert os.access(out / "hard.so", os.X_OK)
    assert (out / wheel.name).stat().st_size < wheel.stat().st_size
    assert (out / "cut.so").read_bytes() == (site / "cut.so").read_bytes()
    assert (
        "name a new or empty folder"
        in tilework("prune", site, "--keep=H100", "-o", out, status=1).stderr
    )


def test_nothing_is_written_after_a_mistake(tilework, samples):
    data = shared_library(samples, *units(samples)).read_bytes()
    (tilework.folder / "in").mkdir()
    path = tilework.write(data, "in/k.so")
    (tilework.folder / "link.so").symlink_to(path)
    tilework.write("notes", "notes.txt")
    tilework.write(data[:-999], "cut.so")
    tilework.write(tarred({"k.so": data}), "k.tar")
    for name in ("k.whl", "model.pt2"):
        tilework.write(zipped({"k.so": data}), name)
    tilework.write(ptx("sm_80", "k")[:9], "words")
    before = sorted(tilework.folder.rglob("*"))
    for source, keep, output, status, words in [
        (path, "H100,V100", "new/out.so", 1, "no GPU code here for V100"),
        ("in", "MI300X", "out", 1, "no GPU code here for MI300X"),
        (path, "H1000", "out.so", 2, "no card"),
        (path, "H100", "link.so", 2, "the output is the input"),
        (path, "H100", "in", 2, "the output is the input"),
        ("in", "H100", "in/out", 2, "the output is in the input"),
        (path, "H100", "notes.txt", 2, "so it is kept"),
        ("k.whl", "H100", "model.pt2", 2, "so it is kept"),
        ("cut.so", "H100", "out.so", 1, "cut.so: error"),
        ("k.tar", "H100", "out.tar", 1, "does not rewrite the format 'tar'"),
        ("absent", "H100", "out.so", 1, "absent: error"),
    ]:
        assert (
            words in tilework("prune", source, "--keep", keep, "-o", output, status=status).stderr
        )
        assert sorted(p for p in tilework.folder.rglob("*") if p.name != "new") == before
    assert (tilework.folder / path).read_bytes() == data


def test_pytorch_computes_once_it_is_pruned(tilework):
    """The folder has links to all of the installation but the libraries that are pruned."""
    torch, copy = ROOT / "build/torch", tilework.folder / "site"
    shutil.copytree(
        torch, copy, copy_function=os.symlink, ignore=shutil.ignore_patterns("include", "triton")
    )
    for name in (
        "torch/lib/libtorch_cuda.so",
        "nvidia/cu13/lib/libcublas.so.13",
        "nvidia/nccl/lib/libnccl.so.2",
    ):
        (copy / name).unlink()
        result = json_of(tilework, "prune", torch / name, "--keep=H100", "-o", copy / name)
        assert result["bytes_after"] < result["bytes_before"] / 2
    assert set(
        re.findall(r"sm_\w+", tool("cuobjdump", "-lelf", copy / "torch/lib/libtorch_cuda.so"))
    ) <= {"sm_90", "sm_90a"}
    script = "import torch; print(int((torch.ones(3, 3) @ torch.ones(3, 3)).sum()), end=' ')"
    script += "; print(open('/proc/self/maps').read())"
    printed = tool(sys.executable, "-B", "-c", script, env={"PYTHONPATH": str(copy)})
    assert printed.startswith("27 ")
    assert all(
        f"{copy}/{name}" in printed
        for name in ("torch/lib/libtorch_cuda.so", "nvidia/cu13/lib/libcublas.so")
    )
    shutil.rmtree(copy)
