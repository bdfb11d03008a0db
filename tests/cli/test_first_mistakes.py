"""What people try before they read the docs gets a message that says what to do instead."""

import shutil
from pathlib import Path

import pytest

from tests.harness import EXAMPLES
from tests.inspect.samples import zipped

PTX = ".version 8.0 .target sm_90 .address_size 64 .entry k() {ret;}"
AUDIT = "audit k.ptx --budgets b.toml"


@pytest.mark.parametrize(
    ("line", "name", "content", "words"),
    [
        ("run p.bas --device gpu", "p.bas", "END", "did you mean cuda?"),
        ("run p.bas ALPHA=0.5", "p.bas", "INPUT ALPHA", "must call it ALPHA!"),
        ("run p.bas", "p.bas", "PRINT 2 \u00d7 3", "type an asterisk"),
        ("run p.bas -o -", "p.bas", "END", "write /dev/stdout"),
        ("run k.py", "k.py", "import cuda.tile", "TILEWORK_CUTILE=1 python"),
        ("show k.cubin", "k.cubin", b"\x7fELF\2\1\1\0", "`tilework inspect` reads it"),
        (AUDIT, "b.toml", "version = 1\nmax_size = 200MB", "goes in quotes"),
        (AUDIT, "b.toml", 'version = 1\nruns_on = "H100,T4"', "go in a list"),
        ("audit k.ptx --no-spills --waive-single-arch", "p.bas", "", "name some with --runs-on"),
    ],
)
def test_advice(tilework, line, name, content, words):
    tilework.write(PTX, "k.ptx")
    tilework.write(content, name)
    done = tilework(*line.split(), status=None)
    assert done.returncode in (1, 2)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("size k.ptx --block-size 64", "no effect without --html"),
        ("inspect top.json", "only diff and audit read it"),
        ("extract top.json -o out", "only diff and audit read it"),
    ],
)
def test_what_does_nothing_says_so(tilework, line, words):
    tilework.write(PTX, "k.ptx")
    tilework.write(tilework("inspect", "k.ptx", "--fields=name", "--json").stdout, "top.json")
    assert words in tilework(*line.split()).stderr


@pytest.mark.parametrize(
    "line",
    [
        "inspect k.ptx --html",
        "size k.ptx --html",
        "run p.bas -o",
        "run m.tosa --random --save-variables",
        "compile p.bas -o",
        "compile p.bas -o k.tilebc --meta",
    ],
)
@pytest.mark.parametrize("kind", ["text", "zip", "program"])
def test_an_output_replaces_only_its_own_kind(tilework, line, kind):
    precious = {
        "text": b"precious",
        "zip": zipped({"model/weights": b"precious", "a.npy": b""}),
        "program": Path("/bin/sh").read_bytes(),
    }[kind]
    tilework.write(PTX, "k.ptx")
    tilework.write("PRINT 1")
    shutil.copy(EXAMPLES / "tosa/small_cnn.tosa", tilework.folder / "m.tosa")
    other = tilework.folder / tilework.write(precious, "other")
    assert "other exists and is no" in tilework(*line.split(), "other", status=2).stderr
    assert other.read_bytes() == precious
    other.unlink()
    for _ in range(2):
        tilework(*line.split(), "other")


def test_a_missing_package_is_named_as_it_was_typed(tilework):
    assert tilework("run", "m.mlpackage", status=1).stderr.startswith("m.mlpackage: error: cannot")


def test_meta_does_not_replace_the_scales(tilework):
    shutil.copytree(EXAMPLES / "tosa", tilework.folder, dirs_exist_ok=True)
    flags = ["-o", "m.mlpackage", "--meta", "small_cnn.tosa.json"]
    assert "would replace" in tilework("compile", "small_cnn.tosa", *flags, status=2).stderr
