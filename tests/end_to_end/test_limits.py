"""Goes past each limit in docs/limits.md, with 1 GB of memory and 10 s of processor time."""

import io
import itertools
import lzma
import random
import re
import resource
import struct
import subprocess
import zipfile
import zlib

import pytest
import zstandard
from cuda.tile._bytecode.attribute import Dictionary

from tests.frontends.tosa.tosa_graphs import Graph
from tests.frontends.triton.test_ttir import kernel
from tests.harness import EXAMPLES, ROOT, capped
from tests.inspect.packages import oci_layout, tarred
from tests.ir.tile_builder import Builder, Value

pytestmark = pytest.mark.slow

MIB = 2**20
UNITS = {"": 1, "MiB": MIB, "GiB": 2**30}
NUMBER = re.compile(r"2\^(\d+)( - 1)?|(\d+(?:,\d{3})*)(?: ([MG]iB))?")
PTX = b".version 8.0\n.target sm_80\n.entry k() { ret; }\n"
GRAPH = EXAMPLES / "tosa/small_cnn.tosa"


def numbers(text):
    return [
        2 ** int(power) - bool(less) if power else int(digits.replace(",", "")) * UNITS[unit]
        for power, less, digits, unit in NUMBER.findall(text)
    ]


def documented():
    page = (ROOT / "docs/limits.md").read_text().split("## Other bounds")[0]
    rows = re.findall(r"^\| (.+?) \| (\d.*?) \|", page, re.MULTILINE)
    return {what: numbers(limit)[0] for what, limit in rows}


def confined(tilework, *args, status=1, start=b"", gigabytes=1):
    """An argument (name, content) is a file to write. A number for content is so many zeros.

    Standard input is `start`, and then zeros without end.
    """

    def written(name, content):
        if not isinstance(content, int):
            return tilework.write(content, name)
        with open(tilework.folder / name, "wb") as file:
            file.truncate(content)
        return name

    words = [written(*each) if isinstance(each, tuple) else each for each in args]
    source = ["cat", tilework.folder / tilework.write(start, "start"), "/dev/zero"]
    caps = capped(memory=resource.RLIMIT_AS, gigabytes=gigabytes)
    with subprocess.Popen(source, stdout=subprocess.PIPE) as pipe:
        done = tilework(*words, status=status, stdin=pipe.stdout, preexec_fn=caps)
    assert len(done.stderr) < 10_000
    return done.stderr


def basic(source, *flags):
    return ["run", ("p.bas", source), *flags]


def lines(pattern, count):
    """`n` counts from 1, and `any` is some value of `n`."""
    rng = random.Random(0)
    values = ({"n": n, "next": n + 1, "any": rng.randint(1, count)} for n in range(1, count + 1))
    return "".join(pattern.format(**each) + "\n" for each in values)


def budgets(content):
    return ["audit", ("k.ptx", PTX), "--budgets", ("b.toml", content)]


def triton(source):
    return ["show", ("k.ttir", source)]


def doubling_calls(depth):
    call = "tt.call @f{}() : () -> ()\n"
    bodies = [call.format(i + 1) * 2 for i in range(depth)] + [""]
    functions = (
        f"tt.func private @f{i}() {{\n{body}tt.return\n}}\n" for i, body in enumerate(bodies)
    )
    return kernel(call.format(0)) + "".join(functions)


def description(content):
    return ["show", ("desc.json", content)]


def bytecode(fill, hints=None):
    k = Builder()
    with k.module(), k.kernel([], hints=hints):
        fill(k)
    return ["show", ("k.tilebc", bytes(k.data))]


def nested_regions(k, depth):
    """An `if` is its head, a region of one op, and an `else` of one op; each op is a yield."""
    condition = k.compare(k.block(), "EQUAL", 0)
    start = len(k.code.buf)
    k.branch(condition, list)
    flat = bytes(k.code.buf[start:])
    k.code.buf[start:] = (flat[:6] + b"\2") * depth + flat + flat[7:] * depth
    k.code.debug_attr_per_op += k.code.debug_attr_per_op[-1:] * (3 * depth)


class NestedHint:
    def __init__(self, depth):
        self.depth = depth

    def as_dictionary(self):
        return Dictionary([("a", NestedHint(self.depth - 1).as_dictionary())] if self.depth else [])


def one_operator(opcode, shape, count=1, result=None, command="show", **attributes):
    graph = Graph()
    inputs = [graph.input("int8", shape)] * count
    graph.output(graph.op(opcode, inputs, shape=result, **attributes))
    return [command, ("model.tosa", graph.serialize())]


def pool(taps):
    graph = Graph()
    image = graph.input("int8", [1, 2 * taps, 1, 1])
    window = {"kernel": [taps, 1], "stride": [1, 1], "pad": [0] * 4}
    graph.output(graph.op("MAX_POOL2D", [image], shape=[1, taps + 1, 1, 1], **window))
    return ["compile", ("model.tosa", graph.serialize()), "-o", "m.mlpackage"]


def convolution(dilation):
    graph = Graph()
    operands = [graph.input("int8", [1, 4, 4, 1]), graph.input("int8", [1, 2, 2, 1])]
    operands += [graph.const("int32", [0]), *(graph.const("int8", [0]) for _ in "iw")]
    graph.output(graph.op("CONV2D", operands, "int32", dilation=[1, dilation], acc_type="int32"))
    return ["show", ("model.tosa", graph.serialize())]


def resize(numerator):
    graph = Graph()
    shapes = [graph.shape(each) for each in ([numerator, 1, 1, 1], [0, 0], [0, 0])]
    graph.output(graph.op("RESIZE", [graph.input("int8", [1, 1, 1, 1]), *shapes], mode="NEAREST"))
    return ["show", ("model.tosa", graph.serialize())]


def branching(depth):
    """Both branches of each block are the next block."""
    graph = Graph()
    condition = graph.input("bool", [])
    for block, inner in itertools.pairwise([graph, *(graph.block() for _ in range(depth))]):
        block.add("COND_IF", [condition], [], then_graph=inner, else_graph=inner)
    return ["show", ("model.tosa", graph.serialize())]


def npy(shape, padding=0):
    header = f"{{'descr': '<f4', 'fortran_order': True, 'shape': {shape}}}{' ' * padding}"
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode()


def with_array(content):
    return ["run", GRAPH, ("a.npy", content)]


def zipped(name, pieces):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        member.writelines(pieces)
    return stream.getvalue()


def nested_archives(depth):
    return zipped("a", [nested_archives(depth - 1)]) if depth else PTX


def fatbin(*payloads, claimed=None):
    """Of PTX, compressed with zstd."""
    entries = b""
    for payload in payloads:
        packed = zstandard.compress(payload, 1)
        padded = packed + bytes(-len(packed) % 8)
        fields = (1, 0x101, 64, len(padded), len(packed), 0, 0, 8, 80, 0, 0, 0x8011, 0)
        entries += struct.pack("<HHIQIIHHIIIQQQ", *fields, claimed or len(payload)) + padded
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def code_object(metadata):
    """An ELF file for gfx90a, whose one section is a note of MessagePack."""
    note = struct.pack("<III8s", 7, len(metadata), 32, b"AMDGPU") + metadata
    note += bytes(-len(note) % 8)
    header = struct.pack("<HHIQQQI6H", 3, 224, 1, 0, 0, 64 + len(note), 0x3F, 64, 0, 0, 64, 2, 0)
    section = struct.pack("<IIQQQQIIQQ", 0, 7, 0, 0, 64, len(note), 0, 0, 4, 0)
    return b"\177ELF\2\1\1\x40\3" + bytes(7) + header + note + bytes(64) + section


def inspected(content):
    return ["inspect", ("k", content), "--kernels", "--summary", "--threads", 2]


# For each row of the page, a command that goes past the limit `n`.
PAST = {
    "BASIC source": lambda n: basic(n + 1),
    "A budget file": lambda n: budgets(n + 1),
    "Lines in either": lambda n: basic("\n" * 16 * MIB),
    "One line of either": lambda n: budgets("#" * (n + 1)),
    "Parts of a dotted key in a budget file": lambda n: budgets("a." * n + "a = 1"),
    "Rules, or waivers, in a budget file": lambda n: budgets(
        "version = 1\n" + "[[rule]]\n" * (n + 1)
    ),
    "A `desc.json`, or a file of scales": lambda n: description("{" + " " * n),
    "Values in such JSON": lambda n: description('{"a": [' + "{}," * n),
    "Nesting in such JSON": lambda n: description('{"a":' * (n + 1)),
    "Tokens": lambda n: basic((":" * 1023 + "\n") * 16384),
    "Bytes in a name or a number": lambda n: basic("A" * (n + 1) + " = 1"),
    "Nesting of statements and parentheses; each `ELSEIF` is a level": lambda n: basic(
        "IF 1 THEN\n" + "ELSEIF 1 THEN\n" * n
    ),
    "Operations chained in one expression": lambda n: basic("PRINT 1" + "+1" * (n + 1)),
    "Operations that `DEF FN` calls expand to, in all": lambda n: basic(
        lines("DEF FN{next}(X) = FN{n}(X) + FN{n}(X)", 60) + "DEF FN1(X) = X"
    ),
    "Units of work in analysis, and again in lowering": lambda n: basic(
        "INPUT X\n" + lines("X = X * X + {n}", 200_000)
    ),
    "Dimensions in `DIM` and `TILE`": lambda n: basic("DIM A(1" + ", 1" * n + ")"),
    "Elements in a tile": lambda n: basic(f"TILE T(2, {n})"),
    "Elements in a local array": lambda n: basic(f"DIM A({n + 1}): A(0) = 1"),
    "`GOSUB` depth, at run time": lambda n: basic("1 GOSUB 1"),
    "Errors, or warnings, reported in one run": lambda n: basic("X\n" * 100_000),
    "A file of bytecode": lambda n: ["show", ("k.tilebc", n + 1)],
    "A module in memory, with its globals": lambda n: bytecode(
        lambda k: [k.print("x" * MIB) for _ in range(n // MIB + 1)]
    ),
    "Dimensions of a type": lambda n: bytecode(lambda k: k.constant(0, "i32", (1,) * (n + 1))),
    "Regions within regions": lambda n: bytecode(lambda k: nested_regions(k, n)),
    "Nesting in a hint": lambda n: bytecode(lambda k: None, {"sm_120": NestedHint(n)}),
    "Elements of a tile's type": lambda n: bytecode(lambda k: k.iota(2 * n)),
    "Elements of an `alloca`": lambda n: bytecode(
        lambda k: k.emit("alloca", [Value("*i32")], n + 1, 4, False)
    ),
    "Alignment": lambda n: bytecode(lambda k: k.define("g", [1], "i32", alignment=2 * n)),
    "A print's width and precision": lambda n: bytecode(lambda k: k.print(f"%{n + 1}d", k.block())),
    "A file of Triton IR": lambda n: ["show", ("k.ttir", n + 1)],
    "Regions, calls and branches within each other": lambda n: triton(
        kernel(*["scf.if %n {"] * (n + 1), *["}"] * (n + 1))
    ),
    "Dimensions of a tensor": lambda n: triton(
        kernel(f"%x = tt.splat %n : i32 -> tensor<{'1x' * (n + 1)}i32>")
    ),
    "Values of Tile IR, once every call is inlined": lambda n: triton(doubling_calls(40)),
    "Rank": lambda n: one_operator("IDENTITY", [1] * (n + 1)),
    "Dilated kernel, padding, stride, FFT extent": convolution,
    "RESIZE numerator": lambda n: resize(n + 1),
    "Bytes in a tensor": lambda n: one_operator("IDENTITY", [2**30] * 3),
    "Blocks within blocks": lambda n: branching(n + 1),
    "Tensors in a list": lambda n: one_operator("CONCAT", [1], n + 1, [n + 1], axis=0),
    "Elements in a tensor, a kernel or a padded row, to run or compile it": lambda n: [
        *one_operator("IDENTITY", [2, 2**30], command="compile"),
        *("-o", "out"),
    ],
    "Outputs times taps along one axis of an integer window, for Core ML": lambda n: pool(30_000),
    "Operators, with each block copied to where it is called": lambda n: branching(21),
    "Factor by which shared tables may enlarge a file, past the first 64 MiB": lambda n: branching(
        20
    ),
    "The grid's first axis": lambda n: basic("END", "--grid", n + 1),
    "Its second or third": lambda n: basic("END", "--grid", f"1,{n + 1}"),
    "`--threads`": lambda n: basic("END", "--threads", n + 1),
    "`--repeat`": lambda n: basic("END", "--repeat", n + 1),
    "The header of an `.npy`": lambda n: with_array(npy((1,), padding=n)),
    "Axes of an `.npy`": lambda n: with_array(npy((1,) * (n + 1))),
    "One payload, table or saved record in memory": lambda n: inspected(fatbin(PTX, claimed=n + 1)),
    "All that is decompressed": lambda n: [
        *inspected(fatbin(PTX, claimed=2 * n)),
        *("--max-object-bytes", "1T"),
    ],
    "Bytes from a pipe": lambda n: ["inspect", "/dev/stdin"],
    "Bytes parsed and reported for one payload": lambda n: inspected(
        fatbin(PTX + b".entry k{}" * 5_000_000)
    ),
    "Members, containers and payloads": lambda n: inspected(fatbin() * (n + 1)),
    "Archives and compressed containers inside each other": lambda n: inspected(
        nested_archives(n + 2)
    ),
    "Bytes from a device such as `/dev/zero`": lambda n: ["inspect", "/dev/zero"],
    "Nesting in AMD metadata": lambda n: inspected(code_object(b"\x91" * (n + 2) + b"\0")),
    "Bytes in the id of a bundle's entry": lambda n: inspected(
        b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 0, 0, n + 1) + b"h" * (n + 1)
    ),
    "Layers of the images in one archive": lambda n: inspected(tarred(oci_layout([{}] * (n + 1)))),
}
FLAGS = ["The grid's first axis", "Its second or third", "`--threads`", "`--repeat`"]
# What these add for each byte of the file.
GROWING = {
    "All that is decompressed": 100,
    "Bytes parsed and reported for one payload": 2,
}


def test_every_row_has_a_case():
    assert list(documented()) == list(PAST)


@pytest.mark.parametrize("what", PAST)
def test_past_a_limit(tilework, what):
    limit = documented()[what]
    stderr = confined(tilework, *PAST[what](limit), status=2 if what in FLAGS else 1)
    if what in GROWING:
        limit += GROWING[what] * (tilework.folder / "k").stat().st_size
    assert limit in numbers(" ".join(re.findall("error: (.*)", stderr))), stderr


ENTANGLED = {
    "variables and jumps": lambda: lines("{n} V{n} = V{any} + X: IF V{n} > 0 THEN {any}", 20_000),
    "variables in deep loops": lambda: (
        lines("FOR I{n} = 1 TO X", 200) + lines("V{n} = V{n} + X", 20_000) + "NEXT\n" * 200
    ),
    "a shape that spreads backwards": lambda: lines("V{n} = V{next}", 20_000) + "V20001 = IOTA(4)",
    "tiles that live across branches": lambda: (
        lines("V{n} = IOTA(2): V{n} = V{n} + 1", 5000) + lines("IF X > {n} THEN PRINT V{n}", 5000)
    ),
    "extents from a variable": lambda: "N = 2\n" + lines("DIM A{n}(N)", 20_000),
    "outputs": lambda: lines("OUTPUT A{n}: DIM A{n}(2)", 20_000),
    "calls in a loop": lambda: (
        "FOR I = 1 TO X\n"
        + "GOSUB 1\n" * 20_000
        + "NEXT\n1 IF X < 9 THEN GOSUB 1\n"
        + lines("IF X > {n} THEN RETURN", 20_000)
    ),
    "targets of one jump": lambda: "1 ON X GOTO 1" + ",1" * 100_000,
}


@pytest.mark.parametrize("kind", ENTANGLED)
def test_basic_whose_work_outgrows_its_size(tilework, kind):
    assert "units of work" in confined(tilework, *basic("INPUT X\n" + ENTANGLED[kind]()))


@pytest.mark.parametrize(
    "command",
    [
        ["run", "/dev/zero"],
        ["run", EXAMPLES / "gemm.bas", "A=/dev/zero"],
        ["run", EXAMPLES / "gemm.bas", "/dev/zero"],
        ["run", GRAPH, "/dev/zero"],
        ["run", GRAPH, "--random", "--compare", "/dev/zero"],
        description('{"tosa_file": "/dev/zero"}'),
        ["size", "/dev/zero"],
        ["extract", "/dev/zero", "-o", "out"],
        ["diff", "/dev/zero", ("k.ptx", PTX)],
        ["audit", ("k.ptx", PTX), "--budgets", "/dev/zero"],
        ["audit", ("k.ptx", PTX), "--baseline", "/dev/zero"],
    ],
    ids=lambda command: command[0],
)
def test_a_file_without_end(tilework, command):
    assert "/dev/zero: error: " in confined(tilework, *command)


@pytest.mark.parametrize(
    ("command", "start"),
    [
        (["run", "/dev/stdin"], GRAPH.read_bytes()),
        (["run", "/dev/stdin"], b"\x1c\0\0\0TFL3"),
        (["size", "/dev/stdin"], b"\177ELF"),
        (["audit", ("k.ptx", PTX), "--baseline", "/dev/stdin"], b'{"schema": 1'),
    ],
    ids=["tosa", "tflite", "binary", "report"],
)
def test_a_pipe_without_end(tilework, command, start):
    stderr = confined(tilework, *command, start=start, gigabytes=2)
    assert f"longer than the limit of {2**30} bytes" in stderr


def test_a_window_of_gigabytes(tilework):
    frame = bytearray(zstandard.ZstdCompressor(write_content_size=False).compress(PTX))
    frame[5] = (31 - 10) << 3
    stream = bytearray(lzma.compress(PTX))
    stream[16] = 38
    stream[20:24] = struct.pack("<I", zlib.crc32(stream[12:20]))
    for content, message in [(frame, "memory"), (stream, "dictionary is over 512 MiB")]:
        assert message in confined(tilework, *inspected(bytes(content)))


@pytest.mark.parametrize("elements", [2**31, 2**50])
def test_an_array_that_claims_gigabytes(tilework, elements):
    header = npy((elements,))
    assert "a.npy: error: " in confined(tilework, *with_array(header))
    bomb = zipped("a.npy", [header, *[bytes(MIB)] * 16])
    assert "(a.npy): error: " in confined(tilework, *with_array(bomb))


@pytest.mark.parametrize(
    ("rows", "words"), [(2**22, "but this machine has"), (2**31, "cannot be held in int32")]
)
def test_arrays_that_are_too_large(tilework, rows, words):
    sizes = [f"M={rows}", f"N={2**22}", "K=1"]
    assert words in confined(tilework, "run", EXAMPLES / "gemm.bas", *sizes, "--random")


def test_deep_and_wide_documents(tilework):
    assert "nested" in confined(tilework, *budgets("version = 1\na = " + "[" * 100_000))
    assert "--max-object-bytes" in confined(
        tilework, "diff", ("a.json", "[" * 20 * MIB), "a.json", "--max-object-bytes", "64M"
    )
    wide = "{" + lines('"{n}": {{}},', 200_000) + '"last": 0}'
    assert "tosa_file" in confined(tilework, *description(wide))


@pytest.mark.parametrize(
    "command",
    [
        ["run", EXAMPLES / "gemm.bas", "M=256", "N=256", "K=256", "--random", "-o", "out.npz"],
        ["run", EXAMPLES / "hanoi.bas", "--check"],
        ["run", GRAPH, "--random", "--threads", 4],
        ["compile", EXAMPLES / "gemm.bas", "-o", "k.tilebc"],
        ["compile", EXAMPLES / "vector_add.bas", "-o", "k.cubin"],
        ["compile", GRAPH, "-o", "m.mlpackage"],
        ["show", GRAPH],
        ["inspect", ("k", fatbin(PTX)), "--kernels"],
        ["size", ("k", fatbin(PTX))],
        ["diff", ("k", fatbin(PTX)), "k"],
        ["extract", ("k", fatbin(PTX)), "-o", "out"],
        ["audit", ("k", fatbin(PTX)), "--runs-on", "sm_90"],
        ["doctor"],
    ],
    ids=lambda command: command[0],
)
def test_small_inputs_need_no_more(tilework, command):
    confined(tilework, *command, status=0)
