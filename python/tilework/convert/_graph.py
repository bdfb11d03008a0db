"""The boundary of a TOSA graph: reading it from a file, and giving it the source model's names.

Only a few fields of the FlatBuffer matter here, and the releases of tosa-tools that the two
routes need have no Python reader in common, so this walks the tables itself.
"""

import math
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .._errors import Error

GRAPH_REGIONS = 1
REGION_NAME, REGION_BLOCKS = 0, 1
BLOCK_OPERATORS, BLOCK_TENSORS, BLOCK_INPUTS, BLOCK_OUTPUTS, BLOCK_SHAPES = 1, 2, 3, 4, 5
TENSOR_NAME, TENSOR_SHAPE, TENSOR_TYPE = 0, 1, 2
SHAPE_NAME = 0
OPERATOR_INPUTS, OPERATOR_OUTPUTS = 3, 4
DTYPES = {
    1: "bool",
    2: "i4",
    3: "i8",
    4: "i16",
    5: "i32",
    6: "i48",
    7: "f32",
    8: "f16",
    9: "bf16",
    11: "f8e4m3",
    12: "f8e5m2",
}
FLATBUFFER_LIMIT = 2**31


class Quantization(NamedTuple):
    """A stored integer q stands for scale * (q - zero_point)."""

    scale: float
    zero_point: int


class Tensor(NamedTuple):
    """An input or output of a converted model."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    quantization: Quantization | None


class Conversion(NamedTuple):
    """A file that has been written, with its inputs and outputs in the source model's order."""

    path: Path
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    @property
    def quantized(self) -> bool:
        return any(tensor.quantization for tensor in self.inputs + self.outputs)


class Port(NamedTuple):
    """An input or output of the source model, and its position among the TOSA graph's."""

    name: str
    shape: tuple[int, ...]
    quantization: Quantization | None
    position: int


class Lowered(NamedTuple):
    """What a route's tools made."""

    data: bytes
    inputs: list[Port]
    outputs: list[Port]


def format_shape(shape: Sequence[object]) -> str:
    return f"[{', '.join(map(str, shape))}]"


class Graph:
    """The entry block of a TOSA file. A "slot" is the place of an offset to something else."""

    def __init__(self, data: bytes) -> None:
        if data[4:8] != b"TOSA" or len(data) >= FLATBUFFER_LIMIT:
            raise Error("the tools did not write a TOSA file of under 2 GB", "input")
        self.data = bytearray(data)
        regions = self.tables(self.follow(0), GRAPH_REGIONS)
        mains = [r for r in regions if self.text(self.field(r, REGION_NAME)) == "main"]
        if len(mains) != 1:
            raise Error(f"the tools made {len(mains)} graphs called main, and not one", "input")
        self.block = self.tables(mains[0], REGION_BLOCKS)[0]
        self.tensors = {
            self.text(self.field(tensor, TENSOR_NAME)): tensor
            for tensor in self.tables(self.block, BLOCK_TENSORS)
        }

    def number(self, code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.data, at)[0])

    def follow(self, slot: int) -> int:
        return slot + self.number("I", slot)

    def field(self, table: int, index: int) -> int:
        """The place of a table's field, or 0 if it is absent."""
        vtable, entry = table - self.number("i", table), 4 + 2 * index
        offset = self.number("H", vtable + entry) if entry < self.number("H", vtable) else 0
        return table + offset if offset else 0

    def elements(self, table: int, index: int) -> range:
        """The places of the elements of a vector, which are four bytes each."""
        if not (slot := self.field(table, index)):
            return range(0)
        vector = self.follow(slot)
        return range(vector + 4, vector + 4 + 4 * self.number("I", vector), 4)

    def tables(self, table: int, index: int) -> list[int]:
        return [self.follow(slot) for slot in self.elements(table, index)]

    def text(self, slot: int) -> str:
        start = self.follow(slot) + 4
        return self.data[start : start + self.number("I", start - 4)].decode()

    def names(self, index: int) -> list[str]:
        return [self.text(slot) for slot in self.elements(self.block, index)]

    def point(self, slots: Sequence[int], name: str) -> None:
        """Offsets only lead forward, so a string at the very end is in reach of every slot."""
        self.data += bytes(-len(self.data) % 4)
        for slot in slots:
            struct.pack_into("<I", self.data, slot, len(self.data) - slot)
        self.data += struct.pack("<I", len(name.encode())) + name.encode() + b"\0"

    def mentions(self) -> dict[str, list[int]]:
        """The slots that hold each name."""
        slots = [self.field(tensor, TENSOR_NAME) for tensor in self.tensors.values()]
        slots += [self.field(shape, SHAPE_NAME) for shape in self.tables(self.block, BLOCK_SHAPES)]
        slots += [*self.elements(self.block, BLOCK_INPUTS)]
        slots += [*self.elements(self.block, BLOCK_OUTPUTS)]
        for operator in self.tables(self.block, BLOCK_OPERATORS):
            slots += [*self.elements(operator, OPERATOR_INPUTS)]
            slots += [*self.elements(operator, OPERATOR_OUTPUTS)]
        mentions: dict[str, list[int]] = {}
        for slot in slots:
            mentions.setdefault(self.text(slot), []).append(slot)
        return mentions

    def tensor(self, name: str, port: Port) -> Tensor:
        """Describes the tensor that stands for a port, having checked that it can."""
        table = self.tensors[name]
        shape = tuple(self.number("i", at) for at in self.elements(table, TENSOR_SHAPE))
        code = self.number("I", at) if (at := self.field(table, TENSOR_TYPE)) else 0
        if code not in DTYPES:
            raise Error(f"{port.name} has an element type that TOSA 1.0 lacks", "input")
        if shape != port.shape and not (port.shape == () and math.prod(shape) == 1):
            raise Error(
                f"{port.name} is {format_shape(port.shape)} in the model, "
                f"but the tools made it {format_shape(shape)}",
                "input",
            )
        return Tensor(name, shape, DTYPES[code], port.quantization)


def plain_name(name: str) -> str:
    """A name that serves in NAME=file.npy, as a file name and as a Python keyword argument."""
    return re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII)


def restore_boundary(lowered: Lowered) -> tuple[bytes, tuple[Tensor, ...], tuple[Tensor, ...]]:
    """Gives inputs and outputs the source model's names and order, which the tools drop."""
    graph = Graph(lowered.data)
    mentions = graph.mentions()
    sides = [(BLOCK_INPUTS, lowered.inputs), (BLOCK_OUTPUTS, lowered.outputs)]
    old_names = {side: graph.names(side) for side, _ in sides}
    taken = set(mentions).difference(*old_names.values())
    renamed: dict[str, str] = {}
    boundary = []
    for side, ports in sides:
        if sorted(port.position for port in ports) != list(range(len(old_names[side]))):
            raise Error(
                f"the model's {', '.join(port.name for port in ports)} do not pair one to one "
                f"with the TOSA graph's {', '.join(old_names[side])}",
                "input",
            )
        tensors = []
        for port in ports:
            old = old_names[side][port.position]
            if old not in renamed:
                new = plain_name(port.name)
                while new in taken:
                    new += "_"
                taken.add(new)
                renamed[old] = new
                graph.point(mentions[old], new)
            tensors.append(graph.tensor(old, port)._replace(name=renamed[old]))
        boundary.append(tuple(tensors))
    for (side, _), ordered in zip(sides, boundary, strict=True):
        for slot, tensor in zip(graph.elements(graph.block, side), ordered, strict=True):
            graph.point([slot], tensor.name)
    return bytes(graph.data), boundary[0], boundary[1]
