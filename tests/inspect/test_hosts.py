"""The files that GPU code comes in."""

import io
import os
import struct
import zipfile

import pytest

from tests.harness import PROGRAM
from tests.inspect.oracles import (
    Contents,
    check_sources,
    inspect,
    json_of,
    payloads,
    resource_usage,
    usage,
)
from tests.inspect.samples import SEVEN_ZIP, tool

ELF_TRIPLES = ["x86_64-linux-gnu", "i386-linux-gnu", "powerpc64-linux-gnu", "mips-linux-gnu"]


def section(name, path, flags="a"):
    return f'.section {name},"{flags}"\n.incbin "{path}"\n'


def where(report):
    return [(o["kind"], o["location"]["section_name"]) for o in payloads(report)]


def check(tilework, path, kernel_count):
    report = inspect(tilework, path, "--kernels")
    assert (report["coverage"], len(report["kernels"])) == ("complete", kernel_count)
    check_sources(report, (tilework.folder / path).read_bytes())
    return report


def test_object_from_nvcc(tilework, samples):
    path = samples.fatbin("-Xcompiler=-fPIC", suffix=".o", output="-c")
    report = inspect(tilework, path, "--kernels", "--kind", "cubin")
    assert sorted(map(usage, report["kernels"])) == sorted(resource_usage(path))
    assert (report["format"], report["objects"][0]["name"]) == ("elf", ".nv_fatbin")


def test_link_inputs_are_labelled(tilework, samples):
    report = inspect(tilework, samples.nvcc(".o", "-dc", "-arch=sm_90"))
    assert set(where(report)) == {("cubin", "__nv_relfatbin"), ("ptx", "__nv_relfatbin")}
    assert all(o["relocatable"] for o in report["objects"])


@pytest.mark.parametrize("triple", [*ELF_TRIPLES, "x86_64-windows-msvc"])
def test_any_data_section_at_any_alignment(tilework, samples, triple):
    flags = "dr" if "windows" in triple else "a"
    decoys = r'.ascii "\x50\xed\x55\xba\1\0\20\0 __CLANG_OFFLOAD_BUNDLE__ CCOB \177ELF"' + "\n"
    assembly = section(".nv_fatbin", samples.tiny_fatbin(), flags)
    assembly += f'.section .anything_else,"{flags}"\n'
    for path in (
        samples.tiny_fatbin(),
        samples.cubin(),
        samples.compressed_bundle(3),
        samples.code_object(),
    ):
        assembly += f'{decoys}.fill 300001, 1, 7\n.incbin "{path}"\n'
    report = check(tilework, samples.host(assembly, triple), 2 + 2 + 10 + 6 + 4)
    assert report["format"] == ("coff" if "windows" in triple else "elf")
    assert [kind for kind, _ in where(report)] == ["cubin", "ptx"] * 2 + ["cubin"] + ["amdgpu"] * 3
    assert {name for _, name in where(report)} == {".nv_fatbin", ".anything_else", None}
    embedded = payloads(report)[4]["location"]
    data = samples.host(assembly, triple).read_bytes()
    assert Contents(report, data).at(embedded) == samples.cubin().read_bytes()


def test_a_match_on_every_side_of_a_window_boundary(tilework, samples):
    fatbin = samples.tiny_fatbin().read_bytes()
    offsets = [
        edge + shift for edge in (1024, 3072, 2**19 - 1024 + 2**17) for shift in range(-20, 3)
    ]
    for offset in offsets:
        tilework.write(b"\1" * offset + fatbin + b"\1" * 9, str(offset))
    files = json_of(tilework, "inspect", *offsets)["files"]
    assert [file["objects"][0]["location"]["offset"] for file in files] == offsets


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "mips-linux-gnu", "x86_64-windows-msvc"])
def test_more_sections_than_sixteen_bits_can_number(tilework, samples, triple):
    flags = "dr" if "windows" in triple else "a"
    many = "".join(f'.section .s{i},"{flags}"\n.byte 1\n' for i in range(66_000))
    report = check(
        tilework,
        samples.host(many + section(".nv_fatbin", samples.tiny_fatbin(), flags), triple),
        2,
    )
    location = report["objects"][0]["location"]
    assert (location["section_name"], location["section_index"] > 66_000) == (".nv_fatbin", True)


def test_windows(tilework, samples):
    coff = samples.hip(".obj", "--target=x86_64-pc-windows-msvc", "-c")
    assert set(where(check(tilework, coff, 6))) == {("amdgpu", ".hip_fatbin")}
    nvidia = samples.host(section(".nv_fatbin", samples.tiny_fatbin(), "dr"), "x86_64-windows-msvc")
    flags = ["/dll", "/noentry", "/nodefaultlib", "/force:unresolved", "/opt:noref"]
    report = check(
        tilework, samples.make(".dll", "lld-link-22", *flags, coff, nvidia, flag="/out:"), 8
    )
    assert (report["format"], {name for _, name in where(report)}) == (
        "pe",
        {".hip_fat", ".nv_fatb"},
    )


def test_without_a_section_table_and_appended(tilework, samples):
    host = samples.host(section(".nv_fatbin", samples.tiny_fatbin())).read_bytes()
    check(tilework, tilework.write(host[:40] + bytes(8) + host[48:], "stripped"), 2)
    check(tilework, tilework.write(host + samples.bundle().read_bytes(), "appended"), 8)


@pytest.mark.parametrize("style", ["gnu", "bsd", "coff"])
def test_archives(tilework, samples, style):
    members = {
        "a_name_that_is_longer_than_sixteen.o": samples.hip(".o", "-c").read_bytes(),
        "odd.txt": b"odd",
        "k.cubin": samples.cubin().read_bytes(),
    }
    for name, content in members.items():
        tilework.write(content, name)
    tool("llvm-ar-22", f"--format={style}", "rcs", "lib.a", *members, cwd=tilework.folder)
    report = inspect(tilework, "lib.a", "--kernels")
    check_sources(report, (tilework.folder / "lib.a").read_bytes())
    assert (report["coverage"], len(report["kernels"])) == ("complete", 16)
    assert [o["name"] for o in report["objects"] if o["kind"] == "member"] == [
        n for n in members if n != "odd.txt"
    ]


@pytest.mark.parametrize("form", ["stored", "deflated", "zip64", "streamed"])
def test_zips(tilework, samples, form):
    (tilework.folder / "pkg").mkdir()
    # This one is too large to be decoded in memory.
    padded = ".section .rodata\n.fill 20000000\n" + section(".nv_fatbin", samples.tiny_fatbin())
    tilework.write(samples.host(padded).read_bytes(), "pkg/no_extension")
    tilework.write("print('hello')\n" * 9, "pkg/fake.so")
    tilework.write(samples.compressed_bundle(2).read_bytes(), "b")
    tool("ar", "rc", "pkg/lib.a", "b", cwd=tilework.folder)
    flags = {"stored": "-0 w.zip", "deflated": "w.zip", "zip64": "-fz w.zip", "streamed": "- "}[
        form
    ]
    tool(
        "sh",
        "-c",
        f"zip -qr {flags} pkg" + (" | cat >w.zip" if form == "streamed" else ""),
        cwd=tilework.folder,
    )
    assert (b"PK\6\6" in (tilework.folder / "w.zip").read_bytes()) == (form == "zip64")
    (tilework.folder / "tmp").mkdir()
    tilework.env["TMPDIR"] = "tmp"
    report = check(tilework, "w.zip", 8)
    names = {o["name"] for o in report["objects"] if o["kind"] == "member"}
    assert names == {"pkg/no_extension", "pkg/lib.a", "b"}
    assert not os.listdir(tilework.folder / "tmp")


def test_folders(tilework, samples):
    (tilework.folder / "top/sub").mkdir(parents=True)
    tilework.write(samples.tiny_fatbin().read_bytes(), "top/sub/lib.so.1")
    tilework.write("words", "top/README")
    (tilework.folder / "top/sub/lib.so").symlink_to("lib.so.1")
    (tilework.folder / "top/outside").symlink_to(samples.bundle())
    (tilework.folder / "top/loop").symlink_to(".")
    os.mkfifo(tilework.folder / "top/pipe")
    files = json_of(tilework, "inspect", "top")["files"]
    assert [file["path"] for file in files] == ["top/README", "top/outside", "top/sub/lib.so.1"]
    assert tilework("inspect", "top").stdout.endswith("1 other file: no GPU code\n")


def test_a_pipe(tilework, samples):
    listing = tool(
        "sh", "-c", f"cat {samples.tiny_fatbin()} | {PROGRAM} inspect /dev/stdin --kernels"
    )
    assert listing.count("tiny") == 2


@pytest.mark.parametrize(
    "content", [b"", b"text", b"MZ" + bytes(200), b"PK\5\6" + bytes(18), b"!<arch>\n", None]
)
def test_no_gpu_code(tilework, content):
    """The command itself holds every magic number."""
    path = PROGRAM if content is None else tilework.write(content, "k")
    assert "no GPU code" in tilework("inspect", path).stdout
    assert "no GPU code" in tilework("inspect", path, "--kernels").stderr
    report = inspect(tilework, path, "--kernels")
    assert (report["coverage"], report["objects"]) == ("complete", [])


def test_source_code_is_to_be_compiled_first(tilework):
    path = tilework.write("__global__ void k() {}\n", "k.cu")
    assert "compile it, and give the binary" in tilework("inspect", path).stderr
    assert "compile it" not in tilework("inspect", ".").stderr


def test_code_that_cannot_be_seen_is_not_called_absent(tilework, samples):
    split = '.section .hip_fatbin,"a"\n.fill 4096\n.section .rocm_kpack_ref,"a"\n.ascii "x.kpack"'
    tilework.write(samples.host(split).read_bytes(), "split.so")
    tool("ar", "rcT", "thin.a", "split.so", cwd=tilework.folder)
    with zipfile.ZipFile(tilework.folder / "k.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.write(samples.cubin(), "k")
    tool("tar", "cf", "k.tar", tilework.write(SEVEN_ZIP, "k.7z"), cwd=tilework.folder)
    future = b"CCOB" + struct.pack("<HH", 9, 1) + bytes(100)
    # An archive that is not opened is an error.
    for path, words, status in [
        ("split.so", "code is elsewhere", 0),
        ("thin.a", "code is elsewhere", 1),
        ("k.7z", "unpack it first", 1),
        ("k.tar", "unpack it first", 1),
        ("k.zip", "method 14", 1),
        (tilework.write(future, "future"), "version 9", 0),
    ]:
        tilework("size", path, status=status)
        tilework("extract", path, "-o", "out", status=status)
        summary = tilework("inspect", path, status=status).stdout
        assert words in summary
        assert "no GPU code" not in summary
        assert inspect(tilework, path, status=status)["coverage"] == "partial"


@pytest.mark.parametrize("offsets_count_the_script", [False, True])
def test_a_zip_after_a_script_is_opened(tilework, samples, offsets_count_the_script):
    script = b"#!/usr/bin/env python3\n"
    stream = io.BytesIO(script if offsets_count_the_script else b"")
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.write(samples.cubin(), "k")
    data = (b"" if offsets_count_the_script else script) + stream.getvalue()
    report = inspect(tilework, tilework.write(data, "app"), "--kernels")
    assert (report["format"], report["coverage"]) == ("zip", "complete")
    assert [payload["target"] for payload in payloads(report)] == ["sm_90"]
    check_sources(report, data)
