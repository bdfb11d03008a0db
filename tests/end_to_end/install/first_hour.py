"""What a new user tries first, with an installed Tilework and nothing of the checkout's."""

import json
import platform
import shutil
import subprocess

import numpy as np

from tests.harness import EXAMPLES, ROOT, nvidia

PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.entry tiny(.param .u64 n) { ret; }\n"


def built(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def wheel(abi="cp311", architecture=None):
    return built(f"tilework-*-{abi}-*_{architecture or platform.machine()}.whl")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_new_user(home, *command):
    return output_of(*command, cwd=home, env={"HOME": str(home), "PATH": "/usr/bin:/bin"})


def operands(tilework):
    """Saves A.npy and B.npy, whose product is exact, and returns it."""
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 150, 150)).astype(np.float32)
    tilework.save(A=a, B=b)
    return a @ b


def assert_works(program, tilework):
    home = tilework.folder
    shutil.copytree(EXAMPLES, home / "examples")

    product = operands(tilework)
    as_new_user(home, program, "run", "examples/gemm.bas", "A=A.npy", "B=B.npy", "-o", "out.npz")
    np.testing.assert_array_equal(tilework.outputs()["C"], product)

    # tests/end_to_end/models holds the build's own program to Arm's reference model.
    model = ["run", "examples/tosa/small_cnn.tosa", "--random", "-o"]
    as_new_user(home, program, *model, "installed.npz")
    tilework(*model, "built.npz")
    np.testing.assert_equal(tilework.outputs("installed.npz"), tilework.outputs("built.npz"))

    nvidia("ptxas", "-arch=sm_80", home / tilework.write(PTX, "k.ptx"), "-o", home / "k.cubin")
    report = json.loads(as_new_user(home, program, "inspect", "--kernels", "--json", "k.cubin"))
    (kernel,) = report["files"][0]["kernels"]
    assert (kernel["name"], kernel["target"], kernel["parameter_bytes"]) == ("tiny", "sm_80", 8)
