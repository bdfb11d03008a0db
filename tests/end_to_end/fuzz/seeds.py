"""Writes a starting corpus for each fuzz target into a folder of its name."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import lz4.frame
import msgpack
import numpy as np
import zstandard

from tests.harness import ROOT
from tests.inspect.oracles import amd_metadata
from tests.inspect.packages import conda, docker_save, kpack, oci_layout, tarred
from tests.inspect.samples import TINY_PTX, Samples, tool
from tests.inspect.test_amd import compressed_v1
from tests.inspect.test_ptx import AWKWARD
from tests.ir.tile_registry import CASES, built

DESCRIPTION = b"""{"tosa_file": "m.tosa", "ifm_name": ["a"], "ifm_file": ["a.npy"],
"ofm_name": ["b"], "ofm_file": ["b.npy"], "variable_name": ["v"], "variable_file": ["v.npy"]}"""
LOG = b"""Node type: ADD
Name: bytes DType=INT8 isValid=1 Rank=1 Shape=[2, ]
[ a  b ]
Name: words DType=INT32 isValid=1 Rank=2 Shape=[2, 2, ]
[[ 1  2 ]
[ -3  4 ]
]
Name: floats DType=FP32 isValid=1 Rank=1 Shape=[2, ]
[ 0.500  nan ]
"""


def saved(save, *arguments, **arrays):
    file = io.BytesIO()
    save(file, *arguments, **arrays)
    return file.getvalue()


def packages(samples):
    code = TINY_PTX.encode()
    codecs = [
        gzip.compress,
        zlib.compress,
        bz2.compress,
        lzma.compress,
        lz4.frame.compress,
        zstandard.compress,
    ]
    layers = [{"a/k": code, "b/k": code, "c": (b"1", "a/k")}, {".wh.a": b"", "b/.wh..wh..opq": b""}]
    cpio = b"070701" + b"".join(
        b"%08x" % n for n in (1, 0o100644, 0, 0, 1, 0, len(code), 0, 0, 0, 0, 2, 0)
    )
    cpio += b"k\0" + code
    rpm = b"\xed\xab\xee\xdb".ljust(96, b"\0") + 2 * b"\x8e\xad\xe8\1".ljust(16, b"\0")
    with open(samples.folder / "holes", "wb") as file:
        file.seek(9000)
        file.write(samples.tiny_fatbin().read_bytes())
    sparse = samples.make(
        ".tar", "tar", "-cS", "-b1", "-C", samples.folder, "holes", flag="--file="
    )
    lto_ir = samples.nvcc(
        ".ltoir", "--ltoir", "-gencode=arch=compute_90a,code=lto_90a"
    ).read_bytes()
    entries = [("lib/k.so#0", "gfx942", samples.code_object("gfx942").read_bytes())]
    return {
        "tar": [
            sparse,
            cpio,
            rpm + cpio,
            conda({"k": code}),
            *(codec(tarred({"k" * 200: code})) for codec in [bytes, *codecs]),
        ],
        "image": [
            tarred(files).rstrip(b"\0") + bytes(1024)
            for files in (
                oci_layout(layers),
                oci_layout(layers, compress=bytes),
                docker_save(layers),
            )
        ],
        "embedded": [
            b"\0\1" + each + b"\0 more"
            for each in (code, AWKWARD.encode(), lto_ir[:200], *(codec(code) for codec in codecs))
        ],
        "kpack": [kpack(entries, compressed) for compressed in (False, True)],
    }


def prunable(samples):
    images = [
        f"--image3=kind=elf,sm={sm},file={samples.assemble(TINY_PTX, f'sm_{sm}')}"
        for sm in (80, 90, 100)
    ]
    plain, grouped = (
        samples.make(".fatbin", "fatbinary", "-64", *images, *flags, flag="--create=")
        for flags in ([], ["--compress-all", "--concat"])
    )
    source = f'.section .nv_fatbin,"a"\n.balign 8\na: .incbin "{plain}"\nb: .incbin "{grouped}"\n'
    source += '.section .nvFatBinSegment,"aw"\n'
    source += "".join(f".long 0x466243b1, 1\n.quad {name}, 0\n" for name in "ab")
    host = samples.host(source)
    pinned = samples.host(source + ".text\nlea b(%rip), %rax")
    tool("ar", "rcs", samples.folder / "prunable.a", host)
    linked = [
        samples.make(".so", "ld.lld-22", "--build-id", kind, each)
        for kind in ("-shared", "-static")
        for each in (host, pinned)
    ]
    return [
        plain,
        grouped,
        host,
        samples.folder / "prunable.a",
        *linked,
        samples.bundle(),
        samples.compressed_bundle(3),
    ]


def seeds(samples):
    grid = np.arange(6).reshape(2, 3)
    arrays = [*(grid.astype(code) for code in ("?", "i1", ">u2", "<f2", "f8")), grid.T, np.int32(7)]

    fatbin = samples.tiny_fatbin()
    section = '.section .nv_fatbin,"{}"\n.incbin "{}"\n.data\n.incbin "{}"'
    coff = samples.host(section.format("dr", fatbin, fatbin), "x86_64-windows-msvc")
    old = samples.code_object("gfx900:xnack-", 2)
    bundle = samples.bundle().read_bytes()
    archives = [samples.folder / name for name in ("a.zip", "gnu.a", "bsd.a", "zip64.zip")]
    with zipfile.ZipFile(archives[0], "w") as archive:
        archive.write(fatbin, "stored")
        archive.write(fatbin, "deflated", zipfile.ZIP_DEFLATED)
    for path in archives[1:3]:
        tool("llvm-ar-22", f"--format={path.stem}", "rc", path, fatbin, coff)
    tool("zip", "-fz", archives[3], fatbin)
    modes = ["--compress=false", "--compress-mode=speed", "--compress-mode=size", "--concat"]
    one_of_each_kind = {function: name for name, (function, *_) in CASES.items()}
    report = (ROOT / "tests/inspect/saved_schema1.json").read_text("utf-8")
    return {
        "basic": sorted(
            [*ROOT.glob("examples/*.bas"), *ROOT.glob("tests/frontends/basic/language/*/*.bas")]
        ),
        "npy": [saved(np.lib.format.write_array, a, (v, 0)) for a in arrays for v in (1, 2, 3)],
        "npz": [saved(save, *arrays[:2], x=grid) for save in (np.savez, np.savez_compressed)],
        "hosts": [
            *(samples.host(section.format("a", fatbin, fatbin), t) for t in ("x86_64", "mips")),
            coff,
            samples.make(".dll", "lld-link-22", "/dll", "/noentry", coff, flag="/out:"),
        ],
        "archives": archives,
        **packages(samples),
        "prune": prunable(samples),
        "fatbin": [samples.tiny_fatbin("--compress-all", mode) for mode in modes],
        "cubin": [
            samples.assemble(TINY_PTX, "sm_100f"),
            samples.assemble(AWKWARD, "sm_90", "-c"),
            samples.cubin(),
        ],
        "ptx": [TINY_PTX.encode(), AWKWARD.encode()],
        "bundle": [
            bundle,
            *(compressed_v1(bundle, method) for method in (0, 1)),
            *(samples.compressed_bundle(version) for version in (2, 3)),
            samples.offload_binary(fatbin, "nvptx64-nvidia-cuda", "sm_80"),
        ],
        "code_object": [
            old,
            samples.code_object("gfx906", 3),
            samples.code_object(),
            samples.pal(),
        ],
        "bytecode": [bytes(built(name).data) for name in one_of_each_kind.values()],
        "budgets": [Path(__file__).with_name("budgets.toml")],
        "companions": [ROOT / "examples/tosa/small_cnn.tosa.json", DESCRIPTION, LOG],
        "msgpack": [msgpack.packb(amd_metadata(samples.code_object()))],
        "yaml": [re.search(rb"(?s)---\n.*?\n\.\.\.\n", old.read_bytes())[0]],
        "saved": [report.encode(), report.encode("utf-16")],
        "names": [
            b"_ZN4demo5scaleIdLi3EEEvPT_",
            b"_Z1kIJiZ4mainEUlT_E_EEDTplfp_Li1EEDpRKSt6vectorIT_SaIS2_EE",
        ],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(Samples(Path(scratch))).items():
            folder = Path(sys.argv[1], target)
            folder.mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(inputs):
                content = seed if isinstance(seed, bytes) else seed.read_bytes()
                (folder / f"seed-{number}").write_bytes(content)
