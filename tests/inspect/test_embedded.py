"""GPU code that lies among a host's data: compressed, as text, or as LTO-IR."""

import bz2
import gzip
import lzma
import random
import struct
import zlib

import lz4.frame
import pytest
import zstandard

from tests.inspect.audit_samples import audit
from tests.inspect.oracles import inspect, json_of, kernels_of, payloads, resource_usage, usage
from tests.inspect.samples import TINY_PTX, library

pytestmark = pytest.mark.slow

CODECS = {
    "zstd": zstandard.compress,
    "zstd, unsized": zstandard.ZstdCompressor(write_content_size=False).compress,
    "zstd, checked": zstandard.ZstdCompressor(write_checksum=True).compress,
    "gzip": gzip.compress,
    **{f"zlib {n}": lambda data, n=n: zlib.compress(data, n) for n in (1, 4, 6, 9)},
    "lz4-frame": lz4.frame.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "bzip2": bz2.compress,
}


def holding(samples, *blobs):
    """A shared library with the blobs end to end in its read-only data."""
    source = f'.section .rodata\n.incbin "{samples.file(b"".join(blobs), ".bin")}"'
    return samples.make(".so", "ld", "-shared", samples.host(source))


def part_sizes(tilework, path):
    parts = json_of(tilework, "size", path)["total"]["children"]
    return {part["name"]: part["stored_bytes"] for part in parts}


def extracted(tilework, path):
    names = tilework("extract", path, "-o", "out").stdout.split()
    return [(tilework.folder / name).read_bytes() for name in names]


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_code_is_found(tilework, samples, codec):
    cubin, compress = samples.cubin(), CODECS[codec]
    forms = [cubin.read_bytes(), samples.code_object().read_bytes(), TINY_PTX.encode()]
    streams = [compress(form) for form in forms]
    other = compress(b"no code " * 500)
    path = holding(samples, b"x", streams[0], streams[1], other, b"\1", streams[2], b"more")
    assert extracted(tilework, path) == forms
    report = inspect(tilework, path, "--kernels")
    found = [each for each in report["objects"] if each["kind"] == "compressed-stream"]
    assert [each["encoded_size"] for each in found] == list(map(len, streams))
    assert report["coverage"] == "complete"
    assert part_sizes(tilework, path)["host"] == path.stat().st_size - sum(map(len, streams))
    ours = {
        usage(kernel)
        for kernel in report["kernels"]
        if kernel["representation"] == "cuda-elf-metadata"
    }
    assert set() < ours <= set(resource_usage(cubin))


def test_a_compressed_fatbin_needs_no_newer_driver(tilework, samples):
    plain = samples.tiny_fatbin("--compress=false")
    path = holding(samples, zstandard.compress(plain.read_bytes()))
    ours, same = (audit(tilework, each, "--runs-on=A100")["targets"][0] for each in (path, plain))
    assert ours["oldest_driver"] == same["oldest_driver"]


def test_code_need_not_start_its_stream(tilework, samples):
    cubin = samples.cubin().read_bytes()
    licensed = ("// A long licence.\n" * 300 + TINY_PTX).encode()
    path = holding(samples, *map(zstandard.compress, [b"HEADER\0\1" + cubin, licensed]))
    assert extracted(tilework, path) == [cubin, licensed]


def test_a_comment_in_the_header_of_ptx(tilework, samples):
    text = TINY_PTX.replace(".target", f"// {'so on ' * 50}\n.target")
    assert list(kernels_of(tilework, holding(samples, text.encode()))) == ["tiny"]


def test_a_damaged_stream_of_code_is_an_error(tilework, samples):
    stream = bytearray(gzip.compress(samples.cubin().read_bytes()))
    stream[-6] ^= 1
    assert "gzip data is damaged" in tilework("inspect", holding(samples, stream), status=1).stderr


@pytest.mark.parametrize("before", [b"\0", b"another string"])
@pytest.mark.parametrize("after", [b"\0next", b"usage: {} [options];", b"\xff\xfe{", b""])
def test_ptx_text_is_found_whatever_is_around_it(tilework, samples, before, after):
    text = samples.ptx().read_bytes()
    (found,) = extracted(tilework, holding(samples, before, text, after))
    assert found.rstrip() == text.rstrip()


def test_two_modules_of_ptx_end_to_end(tilework, samples):
    path = holding(samples, TINY_PTX.encode(), TINY_PTX.replace("tiny", "next").encode())
    assert list(kernels_of(tilework, path)) == ["tiny", "next"]


def test_what_only_looks_like_code_is_left_alone(tilework, samples):
    noise = random.Random(1).randbytes(2_000_000)
    templates = [TINY_PTX.replace("sm_80", "%s"), TINY_PTX.replace("tiny(", "%s(%s"), TINY_PTX[:40]]
    blobs = [text.encode() + b"\0" for text in templates]
    magics = b"\x28\xb5\x2f\xfd \x1f\x8b\x08 BZh91AY&SY \xed\x43\x4e\x7f x\x9c"
    path = holding(samples, noise, *blobs, *map(gzip.compress, blobs), magics, noise[:99])
    assert "no GPU code" in tilework("inspect", path).stdout
    script = tilework.write(f'PTX = """\n{TINY_PTX}"""\n', "example.py")
    assert "no GPU code" in tilework("inspect", script).stdout


@pytest.mark.parametrize("target", ["80", "90a", "120"])
def test_lto_ir(tilework, samples, target):
    path = samples.nvcc(".ltoir", "--ltoir", f"-gencode=arch=compute_{target},code=lto_{target}")
    data = path.read_bytes()
    for place, count in [(path, 1), (holding(samples, b"abc", data, data, bytes(16), b"x"), 2)]:
        found = payloads(inspect(tilework, place))
        assert [(each["kind"], each["target"]) for each in found] == [
            ("lto-ir", f"sm_{target}")
        ] * count
        assert abs(part_sizes(tilework, place)["intermediate"] - count * len(data)) < 8


def with_tables_first(cubin):
    """The same cubin as some of CUPTI's are laid out, with its code after its section table."""
    (table,), (count,) = struct.unpack_from("<Q", cubin, 40), struct.unpack_from("<H", cubin, 60)
    data = bytearray(cubin)
    for at in range(table, table + 64 * count, 64):
        flags, _, offset, size = struct.unpack_from("<4Q", cubin, at + 8)
        if flags & 4:
            struct.pack_into("<Q", data, at + 24, len(data))
            data += cubin[offset : offset + size]
    return bytes(data)


def test_a_cubin_whose_code_follows_its_tables(tilework, samples):
    cubin = with_tables_first(samples.cubin().read_bytes())
    assert resource_usage(samples.file(cubin, ".cubin")) == resource_usage(samples.cubin())
    assert extracted(tilework, holding(samples, cubin, cubin, b"tail")) == [cubin, cubin]
    done = tilework("extract", tilework.write(cubin[:-8], "cut.cubin"), "-o", "cut", status=1)
    assert "cut short" in done.stderr


def test_cublaslt_has_no_frame_of_code_that_is_missed(tilework):
    path = library("libcublasLt.so.13")
    report, data = inspect(tilework, path), path.read_bytes()
    streams = [each for each in report["objects"] if each["kind"] == "compressed-stream"]
    top = [each["location"] for each in report["objects"] if each["id"].count(".") == 1]
    expected, start = [], 0
    for place in [*(each for each in top if data[each["offset"]] == 0x50), None]:
        end = place["offset"] if place else len(data)
        while (start := data.find(b"\x28\xb5\x2f\xfd", start, end) + 1) > 0:
            try:
                head = (
                    zstandard.ZstdDecompressor()
                    .stream_reader(data[start - 1 : start + 200_000])
                    .read(4)
                )
            except zstandard.ZstdError:
                continue
            expected += [start - 1] * (head == b"\x7fELF")
        start = end + (place["size"] if place else 0)
    assert [each["location"]["offset"] for each in streams] == expected
    assert len(expected) > 100
