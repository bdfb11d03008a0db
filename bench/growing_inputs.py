"""BASIC programs and GPU libraries of any size."""

import random
import struct
import subprocess
from pathlib import Path

import zstandard
from measuring import TOOLKIT

KERNELS_IN_A_UNIT = 25
TARGETS = 80, 90
PLACEHOLDER = "UUUUUU"  # Each unit has its number here, in its kernels' names.
FATBIN_MAGIC, CUBIN_KIND, ZSTD_FLAGS = 0xBA55ED50, 2, 0x8011
RECORD_MAGIC = 0x466243B1  # The host code registers each fatbin through such a record.


def program(*lines: str) -> str:
    return "\n".join(["INPUT S", "X = S: Y = 1.0", *lines, "PRINT X, Y", ""])


def straight_line(lines: int) -> str:
    steps = (f"X = X * 0.5 + Y + {n}" if n % 2 else f"Y = X / {n + 2} - Y" for n in range(lines))
    return program(*steps)


def stores(lines: int) -> str:
    steps = (f"A({n % 64}) = A({7 * n % 64}) + X" for n in range(lines))
    return program("DIM A(64)", *steps, "X = A(S)")


def short_jumps(lines: int) -> str:
    """Jumps that can all be made into loops and IFs."""
    steps = []
    for n in range(4, lines + 4, 4):
        steps += [f"{n} X = X - 3", f"{n + 1} IF X > 9 THEN {n}"]
        steps += [f"{n + 2} IF Y > X THEN {n + 4}", f"{n + 3} X = X + Y + {n % 17}"]
    return program(*steps, f"{len(steps) + 4} Y = Y + 1")


def tangled_jumps(lines: int) -> str:
    """Jumps to anywhere, of which only the first hundred are taken."""
    numbers = range(1, lines, 2)
    targets = random.Random(0).choices(numbers, k=len(numbers))
    pairs = zip(numbers, targets, strict=True)
    return program(*(f"{n} X = X + {n}: Y = Y + 1\nIF Y < 100 THEN {to}" for n, to in pairs))


def many_variables(count: int) -> str:
    """All are carried round a loop, and each is changed under an IF of its own."""
    starts = (f"V{n} = S + {n}" for n in range(count))
    steps = (f"IF V{n} > X THEN V{n} = V{n} - V{(n + 1) % count}" for n in range(count))
    sums = (f"Y = Y + V{n}" for n in range(count))
    return program(*starts, "FOR I = 1 TO S", *steps, "NEXT I", *sums)


def many_arrays(count: int) -> str:
    return program(*(f"DIM A{n}(4): A{n}(1) = X: X = A{n}(S) + 1" for n in range(count)))


def cubin(folder: Path, target: int, parameters: int) -> bytes:
    taken = ", ".join(f".param .u32 p{n}" for n in range(parameters))
    names = (
        f"_ZN10unit{PLACEHOLDER}4fillILi{n}EEEv{'i' * parameters}" for n in range(KERNELS_IN_A_UNIT)
    )
    entries = "".join(f".visible .entry {name}({taken}) {{ ret; }}\n" for name in names)
    (folder / "unit.ptx").write_text(f".version 9.0\n.target sm_80\n.address_size 64\n{entries}")
    command = [str(TOOLKIT / "bin/ptxas"), f"-arch=sm_{target}", "unit.ptx", "-o", "unit.cubin"]
    subprocess.run(command, cwd=folder, check=True)
    return (folder / "unit.cubin").read_bytes()


def fatbin(cubins: dict[int, bytes]) -> bytes:
    entries = b""
    for target, code in cubins.items():
        packed = zstandard.compress(code)
        padded = packed + bytes(-len(packed) % 8)
        sizes = 64, len(padded), len(packed)
        fields = CUBIN_KIND, 0x101, *sizes, 0, 0, 8, target, 0, 0, ZSTD_FLAGS, 0, len(code)
        entries += struct.pack("<HHIQIIHHIIIQQQ", *fields) + padded
    return struct.pack("<IHHQ", FATBIN_MAGIC, 1, 16, len(entries)) + entries


def write_library(path: Path, kernels: int, changed: bool) -> None:
    """If `changed`, a tenth of the units have other names, and a tenth another parameter."""
    forms = [{target: cubin(path.parent, target, count) for target in TARGETS} for count in (2, 3)]
    records = ""
    with open(path.with_suffix(".fatbin"), "wb") as file:
        for unit in range(kernels // KERNELS_IN_A_UNIT // len(TARGETS)):
            records += f".long {RECORD_MAGIC}, 1\n.quad fatbins + {file.tell()}, 0\n"
            name = f"{'N' if changed and unit % 10 == 0 else 'U'}{unit:05}".encode()
            cubins = forms[changed and unit % 10 == 1].items()
            file.write(
                fatbin({sm: code.replace(PLACEHOLDER.encode(), name) for sm, code in cubins})
            )
    source = f'.section .nv_fatbin,"a"\n.balign 8\nfatbins: .incbin "{file.name}"\n'
    source += f'.section .nvFatBinSegment,"aw"\n.balign 8\n{records}'
    command = ["g++", "-shared", "-nostdlib", "-z", "noexecstack", "-x", "assembler", "-"]
    subprocess.run([*command, "-o", str(path)], input=source, text=True, check=True)
