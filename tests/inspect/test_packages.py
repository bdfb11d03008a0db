"""Archives, distributions' packages and container images, against what was put in them."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile

import lz4.frame
import pytest
import zstandard

from tests.inspect.audit_samples import answers, audit, brief, ptx, saved_report
from tests.inspect.oracles import inspect, json_of
from tests.inspect.packages import conda, docker_save, kpack, oci_layout, tarred
from tests.inspect.samples import library, tool, zipped

pytestmark = pytest.mark.slow


def in_halves(compress):
    """As parallel compressors write a file."""
    return lambda data: compress(data[:700]) + compress(data[700:])


CODECS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "zstd": zstandard.compress,
    "lz4": lz4.frame.compress,
    "pigz": in_halves(gzip.compress),
    "pbzip2": in_halves(bz2.compress),
    "pzstd": in_halves(lambda data: b"\x50\x2a\x4d\x18\4\0\0\0size" + zstandard.compress(data)),
}


def module(name):
    return ptx("sm_80", name).encode()


def names(tilework, path):
    return sorted(kernel["name"] for kernel in inspect(tilework, path, "--kernels")["kernels"])


def members_of(tilework, path):
    total = json_of(tilework, "size", path, "--by", "member")["total"]
    assert total["stored_bytes"] == (tilework.folder / path).stat().st_size
    return [member["name"] for member in total["children"] if member["kernels"]]


def assert_holds(tilework, path, cubin, member):
    """Every command finds just that cubin."""
    assert names(tilework, path) == names(tilework, cubin)
    (written,) = tilework("extract", path, "-o", "out").stdout.split()
    assert (tilework.folder / written).read_bytes() == cubin.read_bytes()
    assert members_of(tilework, path) == [member]
    assert "No differences" in tilework("diff", saved_report(tilework, path), cubin).stdout
    assert set(brief(audit(tilework, path, "--runs-on=A100", status=1), "member")) == {member}


@pytest.mark.parametrize("codec", CODECS)
def test_tar(tilework, samples, codec):
    name = "lib/" + "long-" * 30 + "é/k.cubin"
    members = {"BZh91AY&SY": b"text", "lib": None, f"./{name}": samples.cubin().read_bytes()}
    members["link"] = (tarfile.SYMTYPE, name)
    path = tilework.write(CODECS[codec](tarred(members)), "p.tar")
    assert_holds(tilework, path, samples.cubin(), name)


@pytest.mark.parametrize("flags", ["--format=v7", "--format=gnu", "-S", "-Sz --format=pax"])
def test_what_gnu_tar_writes(tilework, samples, flags):
    with open(tilework.folder / "holes", "wb") as file:
        file.write(b"\1")
        file.seek(1 << 20)
        file.write(samples.cubin().read_bytes())
    tool("tar", *flags.split(), "-cf", "p.tar", "holes", cwd=tilework.folder)
    assert_holds(tilework, "p.tar", samples.cubin(), "holes")


@pytest.mark.parametrize("codec", CODECS)
def test_a_compressed_file(tilework, samples, codec):
    path = tilework.write(CODECS[codec](samples.cubin().read_bytes()), "k.z")
    assert names(tilework, path) == names(tilework, samples.cubin())
    text = tilework.write(CODECS[codec](b"words " * 999), "words.z")
    assert "no GPU code" in tilework("inspect", text).stdout


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_archive_keeps_what_came_before(tilework, samples, codec):
    filler = library("libcublas.so.13").read_bytes()[20_000_000:22_000_000].replace(b"P\xed", b"..")
    data = CODECS[codec](tarred({"a": module("first"), "b": filler, "c": module("last")}))
    report = inspect(tilework, tilework.write(data[:-300_000], "cut"), "--kernels", status=1)
    assert [kernel["name"] for kernel in report["kernels"]][:1] == ["first"]
    assert report["coverage"] == "partial"
    tilework("size", "cut", status=1)


def test_a_wrong_checksum_is_an_error(tilework):
    data = bytearray(gzip.compress(tarred({"a": module("k")})))
    data[-5] ^= 1
    assert (
        "gzip data is damaged"
        in tilework("inspect", tilework.write(bytes(data), "p"), status=1).stderr
    )


def test_conda(tilework, samples):
    path = tilework.write(conda({"lib/k.cubin": samples.cubin().read_bytes()}), "k.conda")
    assert_holds(tilework, path, samples.cubin(), "pkg-k-1-0.tar.zst(lib/k.cubin)")


@pytest.mark.parametrize(("codec", "suffix"), [("xz", ".xz"), ("zstd", ".zst"), ("none", "")])
def test_deb(tilework, samples, codec, suffix):
    (tilework.folder / "p/DEBIAN").mkdir(parents=True)
    control = "Package: k\nVersion: 1\nArchitecture: all\nMaintainer: k\nDescription: k\n"
    tilework.write(control, "p/DEBIAN/control")
    tilework.write(samples.cubin().read_bytes(), "p/k.cubin")
    tool("dpkg-deb", "--nocheck", f"-Z{codec}", "--build", "p", "k.deb", cwd=tilework.folder)
    assert_holds(tilework, "k.deb", samples.cubin(), f"data.tar{suffix}(k.cubin)")


def test_debians_own_package_is_as_its_library(tilework):
    (package,) = library("librocrand.so.1.1").parents[4].glob("librocrand1_*.deb")
    assert names(tilework, package) == names(tilework, library("librocrand.so.1.1"))


@pytest.mark.parametrize("payload", ["w9.gzdio", "w6.xzdio", "w3.zstdio", "w9.bzdio", "w.ufdio"])
def test_rpm(tilework, samples, payload):
    fields = "Name: k\nVersion: 1\nRelease: 1\nSummary: k\nLicense: MIT\n"
    fields += "BuildArch: noarch\nAutoReqProv: no"
    install = f"mkdir -p %{{buildroot}}/opt && cp {samples.cubin()} %{{buildroot}}/opt/k.cubin"
    tilework.write(
        f"{fields}\n%description\nk\n%install\n{install}\n%files\n/opt/k.cubin\n", "k.spec"
    )
    settings = [
        f"_topdir {tilework.folder}",
        f"_binary_payload {payload}",
        "__os_install_post %{nil}",
        "_binaries_in_noarch_packages_terminate_build 0",
    ]
    tool(
        "rpmbuild", "-bb", *(f"--define={each}" for each in settings), "k.spec", cwd=tilework.folder
    )
    assert_holds(tilework, "RPMS/noarch/k-1-1.noarch.rpm", samples.cubin(), "opt/k.cubin")


def test_a_zip_of_bzip2(tilework, samples):
    path = tilework.write(zipped({"k": samples.cubin().read_bytes()}, zipfile.ZIP_BZIP2), "k.zip")
    assert_holds(tilework, path, samples.cubin(), "k")


LAYERS = [
    {
        "lib/kept": module("kept"),
        "lib/replaced": module("old"),
        "lib/deleted": module("deleted"),
        "lib/deleted2": module("neighbour"),
        "gone/deep/k": module("in_deleted_folder"),
        "opaque/k": module("under_opaque"),
        "now_a_link/k": module("under_link"),
        "cache/k": module("linked"),
        "env/k": (tarfile.LNKTYPE, "cache/k"),
    },
    {
        "lib": None,
        "lib/replaced": module("new"),
        "lib/.wh.deleted": b"",
        ".wh.gone": b"",
        ".wh.cache": b"",
        "opaque/own": module("beside_opaque"),
        "opaque/.wh..wh..opq": b"",
        "now_a_link": (tarfile.SYMTYPE, "lib"),
    },
    {"./gone/again": module("again")},
]
VISIBLE = ["again", "beside_opaque", "kept", "linked", "neighbour", "new"]


@pytest.mark.parametrize(
    "image",
    [
        tarred(oci_layout(LAYERS)),
        tarred(oci_layout(LAYERS, compress=zstandard.compress)),
        gzip.compress(tarred(oci_layout(LAYERS, compress=bytes))),
        tarred(docker_save(LAYERS)),
    ],
    ids=["oci", "oci of zstd", "gzipped oci", "docker"],
)
def test_an_image_has_what_its_layers_leave(tilework, image):
    path = tilework.write(image, "image.tar")
    assert names(tilework, path) == VISIBLE
    assert set(members_of(tilework, path)) == {
        *("gone/again", "opaque/own", "lib/kept", "env/k", "lib/deleted2", "lib/replaced")
    }
    parts = json_of(tilework, "size", path, "--by", "part")["total"]["children"]
    (deleted,) = (part["decoded_bytes"] for part in parts if part["name"] == "deleted")
    gone = ["old", "deleted", "in_deleted_folder", "under_opaque", "under_link"]
    assert deleted == sum(len(module(name)) for name in gone)


def write_layout(tilework, files):
    (tilework.folder / "image/blobs/sha256").mkdir(parents=True)
    for name, content in files.items():
        tilework.write(content, f"image/{name}")


def test_an_image_as_a_folder(tilework):
    write_layout(tilework, oci_layout(LAYERS))
    files = json_of(tilework, "inspect", "image", "--kernels")["files"]
    assert sorted(kernel["name"] for file in files for kernel in file["kernels"]) == VISIBLE


def test_a_file_counts_if_any_image_has_it(tilework):
    path = tilework.write(tarred(oci_layout(LAYERS, LAYERS[:1])), "two.tar")
    assert {"old", "new", "deleted"} <= set(names(tilework, path))


def test_a_missing_layer_is_an_error(tilework):
    files = oci_layout(LAYERS)
    del files[next(name for name, content in files.items() if content[0] == 0x1F)]
    write_layout(tilework, files)
    for path in ("image", tilework.write(tarred(files), "image.tar")):
        assert "lacks its layer" in tilework("inspect", path, status=1).stderr


@pytest.mark.parametrize("compressed", [False, True])
def test_kpack(tilework, samples, compressed):
    (tilework.folder / "rocm").mkdir()
    for target in ("gfx942", "gfx1100"):
        code = samples.code_object(target)
        entries = [(f"lib/libk.so.1#{n}", target, code.read_bytes()) for n in (0, 1)]
        path = tilework.write(kpack(entries, compressed), f"rocm/k_{target}.kpack")
        assert names(tilework, path) == sorted(names(tilework, code) * 2)
        assert members_of(tilework, path) == ["[no member]"]
    split = samples.host('.section .rocm_kpack_ref,"a"\n.ascii "k.kpack"').read_bytes()
    tilework.write(split, "rocm/libk.so.1.2")
    assert answers(audit(tilework, "rocm", "--runs-on=MI300X,gfx1100")) == ["native", "native"]
    assert answers(audit(tilework, "rocm", "--runs-on=gfx90a", status=1)) == ["no"]
    tilework.write(split, "rocm/libother.so")
    result = audit(tilework, "rocm", "--runs-on=MI300X", status=1)
    assert brief(result, "unknown", "path") == [("unread", "rocm/libother.so")]


def test_limits_hold_in_archives(tilework):
    bomb = tilework.write(gzip.compress(tarred({"zeros": bytes(30_000_000)})), "bomb.tar.gz")
    done = tilework("inspect", bomb, "--max-decoded-bytes=1M", status=1)
    assert "raise --max-decoded-bytes" in done.stderr
    nested = module("k")
    for _ in range(9):
        nested = gzip.compress(tarred({"inner": nested}))
    assert (
        "raise --max-depth" in tilework("inspect", tilework.write(nested, "deep"), status=1).stderr
    )
    assert "sm_80" in tilework("inspect", "deep", "--max-depth=9").stdout


@pytest.mark.parametrize("is_folder", [False, True])
def test_the_first_screen_is_a_total_and_the_largest(tilework, is_folder):
    members = {f"lib{n}.ptx": module("k" * n) for n in range(1, 200)}
    (tilework.folder / "all").mkdir()
    for name, content in members.items():
        tilework.write(content, f"all/{name}")
    path = "all" if is_folder else tilework.write(tarred(oci_layout([members])), "image.tar")
    lines = tilework("inspect", path).stdout.splitlines()
    assert len(lines) < 24
    assert "in 199 libraries" in lines[0]
    assert lines[2].endswith(" lib199.ptx")
    lines = tilework("size", path).stdout.splitlines()
    assert lines[1].endswith(" total")
    assert re.search(r"\[\d+ more\]$", lines[17])
