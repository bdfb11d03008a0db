"""What the kit runs. Each case writes its files, and gives its entry in the runner's plan."""

import functools
import math
import shutil
import tempfile
from pathlib import Path

import numpy as np

from tests.end_to_end.example_runs import EXAMPLE_RUNS
from tests.harness import EXAMPLES, TOOLKIT, nvidia
from tests.ir.tile_cases import Case
from tests.ir.tile_numbers import FLOATS, UNSIGNED_FLOATS, to_bits, width
from tests.ir.tile_registry import CASES, built

GEMM_SIZE = 4096
PTX = """.version {}
.target {}
.address_size 64
.visible .entry main() {{ ret; }}
"""


def copy_example(folder, name):
    """With whatever accompanies it."""
    for path in EXAMPLES.glob(name + "*"):
        shutil.copy(path, folder)
    return f"cases/{name.rpartition('/')[2]}"


def example(run, folder):
    name, *scalars = run.split()
    program = copy_example(folder, name + ".bas")
    saves = "OUTPUT" in (EXAMPLES / f"{name}.bas").read_text()
    return {"arguments": [program, *scalars, "--random"], "tolerance": 1e-4, "saves": saves}


def model(folder):
    return {"arguments": [copy_example(folder, "tosa/small_cnn.tosa"), "--random"]}


def timed_gemm(name, folder):
    sizes = [f"{axis}={GEMM_SIZE}" for axis in "MNK"]
    arguments = [copy_example(folder, name + ".bas"), *sizes, "--random", "--repeat", "20"]
    return {"arguments": arguments, "operations": 2 * GEMM_SIZE**3}


def region(check):
    """How the runner compares one result, which it sees only as bits."""
    note, place, _, element, ulps, _ = check
    size = max(width(element) // 8, 1)
    entry = {"note": note.strip(), "first": place.start, "end": place.stop, "size": size}
    if element in FLOATS and element not in UNSIGNED_FLOATS and width(element) > 4:
        largest = FLOATS[element].largest if element == "f8E4M3FN" else math.inf
        # Each device may be off by the case's allowance, and in opposite directions.
        entry |= {"nans_above": int(to_bits(largest, element)[0]), "ulps": 2 * ulps}
    return entry


def kernel(name, case, folder):
    stem = name.replace(" ", "_")
    (folder / f"{stem}.tilebc").write_bytes(case.data)
    arrays = {"arg0": case.inputs, "arg1": case.outputs}
    arrays = {key: np.frombuffer(data, np.int8) for key, data in arrays.items()}
    np.savez_compressed(folder / f"{stem}.npz", **arrays)
    grid = ",".join(map(str, case.grid))
    arguments = [f"cases/{stem}.tilebc", f"cases/{stem}.npz", "--grid", grid]
    regions = list(map(region, case.checks))
    return {"arguments": arguments, "regions": regions, "saves": bool(regions)}


def op(name, folder):
    return kernel(name, built(name), folder)


def shift_by_the_width(k):
    k.expect(k.shli(k.given([1, -1], "i32"), 32), [0, 0], "shli")


def overflow(k, size):
    ones, start = k.given(np.ones((size, size)), "i8"), np.full((size, size), 2**31 - 1)
    start_tile = k.given(start, "i32")
    k.expect(*k.emit("mmai", [start_tile], ones, ones, start_tile, "Signed", "Signed"), start)


def float_too_large_for_i8(k):
    x = k.given([200.0, -200.0], "f32")
    k.expect(k.ftoi(x, "Signed", "NEAREST_INT_TO_ZERO", to="i8"), [127, -128], "ftoi")


UNDEFINED = {
    "shift by the width": shift_by_the_width,
    "mmai overflows on tensor cores": functools.partial(overflow, size=64),
    "mmai overflows in a small tile": functools.partial(overflow, size=2),
    "float too large for i8": float_too_large_for_i8,
}


def undefined(name, folder):
    return kernel(name, Case(UNDEFINED[name]), folder) | {"undefined": True}


# The source, its arguments, and the exit status that both devices must give.
LIMITS = {
    "local arrays beyond the default heap": (
        """INPUT N: OUTPUT C: DIM C(N), L(16384): GRID N
        FOR I = 0 TO 63: L(I * 256) = I + BID: NEXT
        C(BID) = L(BID MOD 64 * 256)""",
        ["N=4096"],
        0,
    ),
    "printing beyond the default buffer": ('FOR I = 1 TO 50000: PRINT "line"; I: NEXT', [], 0),
    "the largest grid": (
        "OUTPUT C: DIM C(1): GRID 16777215: IF BID = 16777214 THEN C(0) = 1",
        [],
        0,
    ),
    "an index out of range": ("INPUT I: OUTPUT C: DIM C(4): C(I) = 1", ["I=4", "--checks"], 1),
    "conversions out of range": (
        "INPUT X!: PRINT I8(X!); I8(-X!); I32(X! * X!); I32(-X! * X!); I32((X! - X!) / 0)",
        ["X=1e6"],
        0,
    ),
}


def limit(name, folder):
    source, arguments, status = LIMITS[name]
    file = name.replace(" ", "_") + ".bas"
    (folder / file).write_text(source)
    return {
        "arguments": [f"cases/{file}", *arguments],
        "status": status,
        "saves": "OUTPUT" in source,
    }


# The kind of image, its target, and the version of its PTX.
IMAGES = [
    *(("cubin", f"sm_{target}", "9.0") for target in (80, 90, "90a", 100, 120)),
    *(("ptx", f"sm_{target}", "9.0") for target in (80, 90, "90a", 120)),
    *(("ptx", "sm_90", version) for version in ("8.0", "9.1", "9.5")),
]


def image(kind, target, version, in_fatbin, folder):
    stem = folder / f"{target}_{version.replace('.', '_')}_{kind}"
    path = stem.with_suffix(".ptx")
    path.write_text(PTX.format(version, target))
    if kind == "cubin":
        nvidia("ptxas", f"-arch={target}", path, "-o", path := stem.with_suffix(".cubin"))
    if in_fatbin:
        member = f"kind={'elf' if kind == 'cubin' else 'ptx'},sm={target[3:]},file={path}"
        path = stem.with_suffix(".fatbin")
        nvidia("fatbinary", "--64", f"--create={path}", f"--image3={member}")
    return {"image": f"cases/{path.name}"}


PRUNED = {"plain": [], "grouped": ["--concat"], "linked on the device": ["-rdc=true"]}


def pruned(name, folder):
    source, path = Path(__file__).with_name("pruned.cu"), folder / f"pruned_{name.split()[0]}"
    codes = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (120, 80, 90)]
    with tempfile.TemporaryDirectory() as scratch:
        parts = [f"{scratch}/{part}.o" for part in range(3)]
        for number, part in enumerate(parts):
            own = codes[:1] if number == 0 and "-rdc=true" not in PRUNED[name] else codes
            nvidia("nvcc", "-c", f"-DPART={number}", *own, *PRUNED[name], source, "-o", part)
        nvidia("nvcc", *codes, *parts, f"-L{TOOLKIT}/lib", "-o", path)
    return {"program": f"cases/{path.name}"}


def all_cases():
    """By name, which starts with a group: a function of the folder that takes its files."""
    bind = functools.partial
    return {
        **{f"example {run}": bind(example, run) for run in EXAMPLE_RUNS},
        "model small_cnn": model,
        **{f"limit {name}": bind(limit, name) for name in LIMITS},
        **{f"undefined {name}": bind(undefined, name) for name in UNDEFINED},
        **{f"op {name}": bind(op, name) for name in CASES},
        **{f"prune {name}": bind(pruned, name) for name in PRUNED},
        **{f"speed {name}": bind(timed_gemm, name) for name in ("gemm", "gemm_f16")},
        **{
            f"audit {holder} {kind} {target} PTX {version}": bind(
                image, kind, target, version, holder == "fatbin"
            )
            for holder in ("bare", "fatbin")
            for kind, target, version in IMAGES
        },
    }
