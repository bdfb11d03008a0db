"""Installs as a user would. These need PyPI and conda-forge, and one builds all of Tilework."""

import functools
import os
import platform
import shlex
import sys

import numpy as np
import pytest

from tests.end_to_end.docs.doc_pages import PAGES
from tests.end_to_end.docs.tutorials import TUTORIALS, enter, follow
from tests.end_to_end.install.first_hour import as_new_user, assert_works, output_of, wheel
from tests.harness import EXAMPLES, ROOT

SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
NEWEST = "python>=3.15"
WITH_GIL = "python_abi=*=^.*_cp3[0-9]+$"  # A free-threaded build's name ends in t.
HOST = platform.machine()


@pytest.fixture(scope="session")
def conda(tmp_path_factory):
    """Returns the folder of a new environment with these packages."""

    @functools.cache
    def create(*packages, architecture=HOST):
        folder = tmp_path_factory.mktemp("conda") / "env"
        options = ["--prefix", folder, "--platform", SUBDIRS[architecture], "-c", "conda-forge"]
        output_of("micromamba", "create", "--yes", "--no-pyc", *options, *packages)
        return folder

    return create


@pytest.fixture
def install(conda, tmp_path):
    """Installs into a new virtual environment, and returns the folder of its programs."""

    def pip_install(*requirements, python="python=3.13"):
        output_of(conda(python, WITH_GIL) / "bin/python", "-m", "venv", tmp_path / "env")
        output_of(tmp_path / "env/bin/pip", "install", "--no-compile", *requirements, cwd=tmp_path)
        return tmp_path / "env/bin"

    return pip_install


def assert_tutorials_work(programs, home):
    env = {key: value for key, value in os.environ.items() if not key.startswith("TILEWORK")}
    env |= {"PATH": f"{programs}:/usr/bin:/bin", "XDG_CACHE_HOME": str(home / "cache")}
    for page in TUTORIALS:
        folder = home / page.path.stem
        folder.mkdir()
        follow(page, folder, env, pip=functools.partial(enter, folder=folder, env=env))


@pytest.mark.parametrize("python", ["python=3.12", NEWEST])
def test_one_wheel_serves_the_oldest_python_and_the_newest(install, tilework, python):
    programs = install(wheel("abi3"), python=python)
    assert_works(programs / "tilework", tilework)
    script = """
from tilework._core import intercept
import math
intercept(math.fabs, lambda original, x: original(x) + 1)
intercept(bytes.zfill, lambda original, x, n: original(x, n + 1))
print(next(map(math.fabs, [-2])), *map(bytes.zfill, [b"1"], [2]))
"""
    assert as_new_user(tilework.folder, programs / "python", "-c", script) == "3.0 b'001'\n"


@pytest.mark.parametrize("abi", ["cp311", "abi3"])
@pytest.mark.parametrize("architecture", SUBDIRS)
def test_the_wheel_runs_with_glibc_2_28(conda, tilework, architecture, abi):
    """The sysroot is AlmaLinux 8's. Another architecture runs under QEMU."""
    release = "3.11" if abi == "cp311" else "3.12"
    sysroot = f"sysroot_{SUBDIRS[architecture]}=2.28"
    folder = conda(f"python={release}", sysroot, "libstdcxx", architecture=architecture)
    (root,) = folder.glob("*-conda-linux-gnu/sysroot")
    packages = folder / f"lib/python{release}/site-packages"
    tags = [f"--platform=manylinux{age}_{architecture}" for age in ("_2_28", "2014")]
    options = [*tags, f"--python-version={release}", "--only-binary=:all:", f"--target={packages}"]
    output_of(sys.executable, "-m", "pip", "install", *options, wheel(abi, architecture))

    emulator = [] if architecture == HOST else [f"qemu-{architecture}"]
    (loader,) = (root / "lib64").glob("ld-linux*")
    libraries = f"{root}/lib64:{folder}/lib"
    python = [*emulator, loader, "--library-path", libraries, folder / "bin/python"]
    asking = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.uname().machine)"
    assert output_of(*python, "-c", asking).split() == ["glibc", "2.28", architecture]
    program = tilework.folder / "tilework"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, python))} -m tilework "$@"\n')
    program.chmod(0o755)
    assert_works(program, tilework)


def test_the_extras_install_beside_pytorch_and_the_tutorials_work(install, tilework):
    programs, home = install(f"{wheel('abi3')}[cuda,cutile,triton]", "torch"), tilework.folder
    assert_works(programs / "tilework", tilework)
    assert str(home / "env") in as_new_user(home, programs / "tilework", "doctor")
    as_new_user(home, programs / "tilework", "compile", "examples/gemm.bas", "-o", "gemm.cubin")
    assert (home / "gemm.cubin").read_bytes().startswith(b"\x7fELF")
    saxpy = ["examples/saxpy.cu", "a=2", "x=x.npy", "y=x.npy", "n=4", "--grid=1", "-o", "y.npz"]
    tilework.save(x=np.ones(4, np.float32))
    as_new_user(home, programs / "tilework", "run", *saxpy)
    assert tilework.outputs("y.npz")["y"].tolist() == [3] * 4
    right, wrong, *_ = as_new_user(home, programs / "python", EXAMPLES / "row_sums.py").splitlines()
    assert (right, "error: race" in wrong) == ("atomic: right", True)
    assert_tutorials_work(programs, home)


def test_pip_builds_the_last_commit_and_the_tutorials_work(install, tilework):
    programs = install(f"tilework[triton] @ git+{ROOT.as_uri()}")
    assert_works(programs / "tilework", tilework)
    assert_tutorials_work(programs, tilework.folder)


def test_actionlint_accepts_the_workflows(conda, tmp_path):
    (block,) = PAGES["docs/ci.md"].blocks()
    (tmp_path / "users.yml").write_text(block.text)
    programs = conda("actionlint", "shellcheck") / "bin"
    files = [tmp_path / "users.yml", *ROOT.glob(".github/workflows/*.yml")]
    checking = f"-shellcheck={programs}/shellcheck"
    assert output_of(programs / "actionlint", checking, *files) == ""
