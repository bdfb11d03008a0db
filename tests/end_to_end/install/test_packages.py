"""The tarball, the .deb and the wheel, each used from outside the checkout."""

import re
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.docs.doc_pages import PAGES
from tests.end_to_end.install.first_hour import (
    as_new_user,
    assert_works,
    built,
    operands,
    output_of,
    wheel,
)
from tests.harness import EXAMPLES, ROOT

INSTALL_PAGE = (ROOT / "docs/install.md").read_text()
NOT_EVERYWHERE = ("libbz2", "libre2", "libsleef")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The tarball, unpacked."""
    folder = tmp_path_factory.mktemp("été 1")
    output_of(
        "tar", "-xf", built("tilework-*-linux-*.tar.gz"), "--strip-components=1", "-C", folder
    )
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The programs of a new environment with only the wheel and its needs, made with no index."""
    folder = tmp_path_factory.mktemp("environment")
    output_of("/usr/bin/python3", "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    output_of(*pip, "install", "--no-deps", "--no-index", wheel())
    (packages,) = folder.glob("lib/*/site-packages")
    for needed in ("numpy*", "wrapt*"):
        for part in Path(sysconfig.get_path("purelib")).glob(needed):
            (packages / part.name).symlink_to(part)
    return folder / "bin"


def test_the_tarball(prefix, tilework):
    assert_works(prefix / "bin/tilework", tilework)


@pytest.mark.parametrize("file", ["bin/tilework", "lib/libtilework.so"])
def test_the_tarball_brings_what_not_every_linux_has(prefix, file):
    system = ("libc", "libm", "libstdc++", "libgcc_s")
    found = re.findall(r"(\S+?)\.so\S* => (.*) \(", output_of("ldd", prefix / file))
    others = {name: Path(path).resolve().parent for name, path in found if name not in system}
    assert set(others.values()) == {prefix / "lib/tilework"}


def test_the_deb(tilework):
    deb, root = built("tilework_*.deb"), tilework.folder / "root"
    depends = output_of("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in NOT_EVERYWHERE)
    assert "llvm" not in depends
    output_of("dpkg-deb", "--extract", deb, root)
    assert [path for name in NOT_EVERYWHERE for path in root.rglob(f"{name}*.so*")] == []
    script = (root / "usr/share/bash-completion/completions/tilework").read_text()
    assert script == tilework("completions", "bash").stdout
    assert_works(root / "usr/bin/tilework", tilework)


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_another_project_finds_the_library(prefix, tilework, compiler):
    home = tilework.folder
    shutil.copytree(Path(__file__).with_name("consumer"), home / "consumer")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}", "-GNinja"]
    as_new_user(home, "cmake", "consumer", "-B", "build", *options, "-DCMAKE_CXX_FLAGS=-Wall")
    as_new_user(home, "cmake", "--build", "build")
    product = operands(tilework)
    assert as_new_user(home, "build/consumer", EXAMPLES / "gemm.bas") == "main\nabsent.bas\n"
    np.testing.assert_array_equal(tilework.outputs()["C"], product)


def test_the_library_shows_only_its_api(prefix):
    symbols = output_of("nm", "-DCj", "--defined-only", prefix / "lib/libtilework.so").splitlines()
    assert "tilework::version()" in symbols
    assert [name for name in symbols if not re.match(r"([a-z ]+ for )?tilework::", name)] == []
    assert [name for name in symbols if re.match(r"tilework::(ir|cpu|basic)::", name)] == []


def test_the_wheel(environment, tilework):
    assert_works(environment / "tilework", tilework)


@pytest.mark.parametrize("abi", ["cp311", "abi3"])
def test_the_wheel_has_the_stated_tag(abi):
    (tag,) = set(re.findall(r"manylinux_\d+_\d+", INSTALL_PAGE))
    assert f"-{abi}-{tag}_" in wheel(abi).name
    verdict = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", wheel(abi)).split())
    (oldest,) = re.findall(
        r'consistent with the following platform tag: "manylinux_2_(\d+)', verdict
    )
    assert int(oldest) <= int(tag.split("_")[2])


def test_the_sdist_has_the_sources_and_nothing_built():
    with tarfile.open(built("tilework-*[0-9].[0-9].tar.gz")) as archive:
        names = {Path(*Path(name).parts[1:]) for name in archive.getnames()}
    sources = (ROOT / folder for folder in ("cmake", "include", "python", "src"))
    files = (path for folder in sources for path in folder.rglob("*") if path.is_file())
    assert {path.relative_to(ROOT) for path in files if path.suffix != ".pyc"} <= names
    assert not {name.parts[0] for name in names} & {".venv", "build", "dist"}


def test_no_link_in_the_packaged_manual_is_dead(prefix):
    folder = prefix / "share/doc/tilework"
    assert {str(path.relative_to(folder)) for path in folder.rglob("*.md")} >= set(PAGES)
    for name, page in PAGES.items():
        files = {link.partition("#")[0] for link in page.links() if "://" not in link}
        assert [file for file in files if not ((folder / name).parent / file).exists()] == []


@pytest.mark.parametrize("steps", ["other(); ours(); other()", "ours(); other(); ours()"])
@pytest.mark.parametrize("library", ["libLLVM-14.so.1", "libLLVM-19.so", "libLLVM-22.so"])
def test_the_wheel_works_beside_another_llvm(environment, tmp_path, library, steps):
    script = f"""
import ctypes, os, tempfile
def other():
    llvm = ctypes.CDLL({library!r}, ctypes.RTLD_GLOBAL)
    llvm.LLVMInitializeX86TargetInfo(), llvm.LLVMInitializeX86Target()
    assert llvm.LLVMGetTargetFromName(b"x86-64")
def ours():
    os.environ["TILEWORK_CACHE_DIR"] = tempfile.mkdtemp(dir=".")
    import tilework
    tilework.Program.from_basic("PRINT 6 * 7").run()
{steps}
"""
    printed = as_new_user(tmp_path, environment / "python", "-c", script)
    assert printed.split() == ["42"] * steps.count("ours")


def test_the_page_lists_the_packages_that_a_build_needs():
    needed = re.search(r"(?s)BUILD_PACKAGES=\((.*?)\)", (ROOT / "dev").read_text())[1].split()
    assert set(needed) <= set(INSTALL_PAGE.split())


@pytest.mark.parametrize("abi", ["cp311", "abi3"])
def test_the_wheel_needs_no_llvm_and_exports_one_symbol(tmp_path, abi):
    with zipfile.ZipFile(wheel(abi)) as archive:
        assert {"tilework/py.typed", "tilework/_core.pyi"} <= set(archive.namelist())
        archive.extractall(tmp_path)
    (module,) = tmp_path.glob("tilework/_core.*.so")
    assert output_of("nm", "-D", "--defined-only", "-j", module).split() == ["PyInit__core"]
    # What the stubs of the older glibc lack is left without a version.
    undefined = re.findall(r" U (\S+)", output_of("nm", "-D", "--undefined-only", module))
    unversioned = [name for name in undefined if "@" not in name]
    assert [name for name in unversioned if not re.match("_?Py|Sleef_|BZ2_|_ZNK?3re2", name)] == []
    system = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "libdl.", "libpthread.", "librt.")
    for line in output_of("ldd", module).splitlines():
        assert "=>" not in line or "tilework.libs" in line or line.strip().startswith(system), line
