"""What the vendors' tools say of a file, and what is in the bytes that a report cites."""

import csv
import io
import json
import math
import re
import struct
import zlib

import lz4.block
import msgpack
import yaml
import zstandard

from tests.inspect.samples import tool


def json_of(tilework, *args, **options):
    return json.loads(tilework(*args, "--json", **options).stdout)


def csv_rows(tilework, *args):
    return list(csv.DictReader(io.StringIO(tilework("inspect", *args, "--csv").stdout)))


def inspect(tilework, *args, status=0):
    """The report of one file."""
    (report,) = json_of(tilework, "inspect", *args, status=status)["files"]
    return report


def kernels_of(tilework, path, *args):
    """The kernels by name, once their sources have been checked."""
    report = inspect(tilework, path, "--kernels", *args)
    check_sources(report, (tilework.folder / path).read_bytes())
    return {kernel["name"]: kernel for kernel in report["kernels"]}


def payloads(report):
    containers = ("member", "native-section", "cuda-fatbin", "hip-bundle", "offload-binary")
    containers += ("rocm-kpack", "compressed-stream")
    return [o for o in report["objects"] if not o["kind"].startswith((*containers, "host"))]


def layout(kernel):
    return [(parameter["offset"], parameter["size"]) for parameter in kernel["parameters"]]


def resource_usage(path):
    """cuobjdump's (name, registers, stack, shared) for each function, in order."""
    row = r"Function (\S+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+)"
    return [
        (name, int(registers), None if stack == "UNKNOWN" else int(stack), int(shared))
        for name, registers, stack, shared in re.findall(row, tool("cuobjdump", "-res-usage", path))
    ]


def usage(kernel):
    """In the form of `resource_usage`."""
    registers = kernel["registers"]["physical"]
    return kernel["name"], registers, kernel["private_bytes"], kernel["shared_bytes"]


def amd_metadata(path):
    """The kernels in every note, by name, as llvm-readelf prints them."""
    notes = re.findall(r"(?ms)^ *---$(.*?)^\.\.\.$", tool("llvm-readelf-22", "--notes", path))
    loaded = [yaml.load(note, yaml.CSafeLoader) for note in notes]
    kernels = [k for note in loaded for k in note.get("amdhsa.kernels") or note["Kernels"]]
    return {kernel.get(".name") or kernel["Name"]: kernel for kernel in kernels}


def assert_amd_kernel_agrees(kernel, noted):
    ours = kernel | kernel["registers"] | kernel["launch"]
    for field, key in {
        "symbol": ".symbol",
        "sgpr": ".sgpr_count",
        "vgpr": ".vgpr_count",
        "agpr": ".agpr_count",
        "shared_bytes": ".group_segment_fixed_size",
        "private_bytes": ".private_segment_fixed_size",
        "parameter_bytes": ".kernarg_segment_size",
        "sgpr_spills": ".sgpr_spill_count",
        "vgpr_spills": ".vgpr_spill_count",
        "wavefront_size": ".wavefront_size",
        "max_threads": ".max_flat_workgroup_size",
        "required_block": ".reqd_workgroup_size",
        "dynamic_stack": ".uses_dynamic_stack",
    }.items():
        assert ours[field] == noted.get(key), (kernel["name"], field)
    assert [(p["offset"], p["size"], p["name"], p["hidden"]) for p in kernel["parameters"]] == [
        (a[".offset"], a[".size"], a.get(".name"), a[".value_kind"].startswith("hidden_"))
        for a in noted.get(".args", [])
    ]


class Contents:
    """Follows a report's locations with Python's own decoders."""

    def __init__(self, report, data):
        self.objects = {o["id"]: o for o in report["objects"]}
        self.decoded = {None: data}

    def at(self, location):
        container = self.container(location["container_id"])
        found = container[location["offset"] : location["offset"] + location["size"]]
        assert len(found) == location["size"]
        return found

    def container(self, identity):
        if identity not in self.decoded:
            found = self.objects[identity]
            size = found["decoded_size"]
            self.decoded[identity] = {
                "none": lambda stored: stored,
                "zstd": lambda stored: zstandard.decompress(stored, size),
                "lz4": lambda stored: lz4.block.decompress(stored, size),
                "zlib": zlib.decompress,
                "deflate": lambda stored: zlib.decompress(stored, -15),
            }[found["compression"]](self.at(found["location"]))
            assert len(self.decoded[identity]) == size
        return self.decoded[identity]


def reported_value(kernel, fact):
    registers = kernel["registers"]
    special = {
        "registers": registers["physical"] or registers["vgpr"],
        "register_limit": registers["limit"],
    }
    known = kernel | registers | kernel["launch"] | special
    return known[fact] if fact in known else known[f"{fact}_bytes"]


def attributes(raw):
    while raw:
        end = 4 + (int.from_bytes(raw[2:4], "little") if raw[0] == 4 else 0)
        yield raw[1], raw[4:end]
        raw = raw[end:]


def check_cubin_source(kernel, fact, raw):
    if fact == "barriers" and len(raw) == 8:  # The flags of a section, in ABI 7.
        assert int.from_bytes(raw, "little") >> 20 & 0x7F == kernel["barriers"]
        return
    if fact == "parameters":
        records = [(a, *struct.unpack("<4xHHI", v)) for a, v in attributes(raw)]
        sizes = {0x17: lambda word: word >> 18, 0x45: lambda word: word & 0xFFFF}
        found = sorted((offset, sizes[a](word)) for a, _, offset, word in records)
        assert found == layout(kernel)
    elif fact == "spills":
        assert sum(len(v) // 8 for a, v in attributes(raw) if a == 0x55) == kernel["spills"]
    elif len(raw) == 12:
        extent = list(struct.unpack("<3I", raw))
        assert reported_value(kernel, fact) == (math.prod(extent) if "max" in fact else extent)
    else:
        assert int.from_bytes(raw, "little") == reported_value(kernel, fact)


def check_amd_source(kernel, fact, raw, version):
    if fact == "code":
        assert int.from_bytes(raw, "little") == kernel["code_bytes"]
    elif fact == "parameters" and version == "2":
        sizes = [int(size) for size in re.findall(rb"\bSize: +(\d+)", raw)]
        assert sizes == [size for _, size in layout(kernel)]
    elif fact == "parameters":
        assert [(a[".offset"], a[".size"]) for a in msgpack.unpackb(raw)] == layout(kernel)
    else:
        value = yaml.safe_load(raw) if version == "2" else msgpack.unpackb(raw)
        assert value == reported_value(kernel, fact)


def check_ptx_source(kernel, fact, raw):
    words = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", " ", raw.decode())
    if fact == "parameters":
        names = re.findall(r"([\w$%]+)\s*(?:\[\w*\]\s*)*(?:[,;]|$)", words)
        assert names == [parameter["name"] for parameter in kernel["parameters"]]
    elif fact == "registers":
        lists = re.findall(r"\.reg\b[^;(]*?\.\w+\s+([^.;]+);", words)
        names = [re.search(r"<(\d+)>", name) for names in lists for name in names.split(",")]
        total = sum(int(name[1]) if name else 1 for name in names)
        assert total == sum(each["count"] for each in kernel["registers"]["virtual"])
    elif fact in ("shared", "frame"):
        end = 0
        array = r"\.(?:shared|local)\s+(?:\.align (\d+)\s+)?\.[a-z](\d+)\s+[\w$]+(?:\[(\d+)\])?;"
        for alignment, bits, count in re.findall(array, words):
            end += -end % int(alignment or int(bits) // 8) + int(bits) // 8 * int(count or 1)
        assert end == reported_value(kernel, fact)
    else:
        numbers, value = [int(n) for n in words.split(",")], reported_value(kernel, fact)
        assert value == ([*numbers, 1, 1][:3] if isinstance(value, list) else math.prod(numbers))


def check_sources(report, data):
    """For each source of each kernel, the bytes at that location hold the value reported."""
    contents = Contents(report, data)
    for kernel in report["kernels"]:
        assert {"parameters", "registers", "shared", "private"} <= kernel["sources"].keys()
        for fact, location in kernel["sources"].items():
            if location is None:
                continue
            raw = contents.at(location)
            if kernel["representation"] == "cuda-elf-metadata":
                check_cubin_source(kernel, fact, raw)
            elif kernel["representation"] == "ptx":
                check_ptx_source(kernel, fact, raw)
            else:
                version = contents.objects[kernel["object_id"]]["version"]
                check_amd_source(kernel, fact, raw, version)
        # A value other than 0 always has a source.
        for fact in ("registers", "shared", "private"):
            assert kernel["sources"][fact] or not reported_value(kernel, fact)
        assert kernel["sources"]["parameters"] or not kernel["parameters"]
