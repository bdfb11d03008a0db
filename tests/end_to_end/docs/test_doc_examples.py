"""Runs every fenced block of the docs in a scratch folder. Its language says how:

    sh                 commands, which must succeed unless a comment says "Exits with N"
    console            the same after `$ `, each followed by its output; `...` skips lines
    python, cpp, basic a whole program, which an `output` block may follow
    toml               a budget file
    yaml               a workflow, which ./dev installs gives to actionlint
    json, cmake, text  checked, but not run; `text` is for a synopsis or a diagram

A word after the language names a file: the one that the block quotes, or that commands find it in.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.end_to_end.docs.doc_commands import (
    Command,
    assert_shows,
    check_dev,
    check_pip,
    check_tilework,
    commands_of,
)
from tests.end_to_end.docs.doc_files import supply
from tests.end_to_end.docs.doc_pages import BLOCKS, PAGES
from tests.end_to_end.docs.tutorials import enter
from tests.harness import EXAMPLES, PROGRAM, ROOT
from tests.inspect.samples import Samples

pytestmark = pytest.mark.slow

LIBRARY = ROOT / "build/release/lib"
# Python that mentions one of these is only compiled. ./dev models has the tools that it needs.
NEEDS_PYTORCH_TOOLS = ["import timm", "from tilework.convert import convert"]


class Reader:
    """Someone at a terminal of 100 columns, beside the examples, with Tilework installed."""

    def __init__(self, tilework, samples):
        self.folder = tilework.folder
        self.samples = samples
        shutil.copytree(EXAMPLES, self.folder / "examples")
        command = self.folder / ".bin/tilework"
        command.parent.mkdir()
        command.symlink_to(PROGRAM)
        path = f"{command.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = tilework.env | {"PATH": path, "HOME": str(self.folder)}
        # cuTile imports PyTorch if it can, which takes seconds, and only Triton's examples need it.
        (command.parent / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
        self.without_torch = self.env | {"PYTHONPATH": str(command.parent)}

    def enter(self, command):
        supply(self, command.text)
        enter(command, self.folder, self.env if "triton" in command.text else self.without_torch)

    def save(self, block, name):
        supply(self, block.text)
        (self.folder / name).write_text(block.text)


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    return Samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture
def reader(tilework, samples):
    return Reader(tilework, samples)


def shell(reader, block):
    for command in commands_of(block):
        if not command.check_in_place_of_running():
            reader.enter(command)


def python(reader, block):
    compile(block.text, str(block), "exec")
    if not any(words in block.text for words in NEEDS_PYTORCH_TOOLS):
        reader.save(block, "example.py")
        reader.enter(Command("python example.py", block.output or ""))


def cpp(reader, block):
    reader.save(block, "example.cpp")
    link = f"-L'{LIBRARY}' -Wl,-rpath,'{LIBRARY}' -ltilework"
    reader.enter(Command(f"g++ -std=c++20 -Wall -I'{ROOT}/include' example.cpp {link}", ""))
    reader.enter(Command("./a.out", block.output))


def basic(reader, block):
    """It compiles without a warning, and the checker finds no fault with every scalar at 100."""
    reader.save(block, "example.bas")
    reader.enter(Command("tilework compile example.bas -o example.tilebc --meta meta.json"))
    reader.enter(Command("tilework show example.bas > /dev/null", ""))
    scalars = json.loads((reader.folder / "meta.json").read_text()).get("scalar_params", [])
    sizes = " ".join(f"'{name}=100'" for name in scalars)
    reader.enter(Command(f"tilework run example.bas {sizes} --random --check 2>log", block.output))
    if block.file:
        quoted = (ROOT / block.file).read_text().splitlines()
        assert block.text.splitlines() == [line for line in quoted if not line.startswith("'")]


def toml(reader, block):
    reader.save(block, "example.toml")
    reader.enter(Command("tilework audit dist/new.whl --budgets example.toml"))


def cmake(_, block):
    """tests/end_to_end/install builds a project that has these lines."""
    built = "".join(
        path.read_text() for path in ROOT.glob("tests/end_to_end/install/**/CMakeLists.txt")
    )
    for call in re.findall(r"find_package\(.*\)|\w+::\w+", block.text):
        assert call in built


def workflow(_, block):
    for job in yaml.safe_load(block.text)["jobs"].values():
        for line in "\n".join(step.get("run", "") for step in job["steps"]).splitlines():
            if line.startswith("tilework "):
                check_tilework(line)
            elif line.startswith("pip install"):
                check_pip(line)
            elif line.startswith("pytest"):
                options = (ROOT / "python/tilework/pytest_plugin.py").read_text()
                assert all(f'"{flag}"' in options for flag in re.findall(r"--[\w-]+", line))


def text(_, block):
    for line in block.text.splitlines():
        assert not re.match(r"\$ |.*: error: ", line), "show this in a console block"
        if line.startswith("tilework "):
            check_tilework(line)


LANGUAGES = {
    "sh": shell,
    "console": shell,
    "python": python,
    "cpp": cpp,
    "basic": basic,
    "toml": toml,
    "json": lambda _, block: json.loads(block.text),
    "cmake": cmake,
    "yaml": workflow,
    "text": text,
}


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_block(reader, block):
    assert block.language in LANGUAGES, f"give the block one of these languages: {[*LANGUAGES]}"
    LANGUAGES[block.language](reader, block)


def test_the_demo_prints_what_the_readme_shows(reader):
    """./dev builds first, so this runs the command that it announces."""
    (block,) = (each for each in PAGES["README.md"].blocks() if "$ ./dev demo" in each.text)
    demo = commands_of(block)[0]
    command, output = re.search(r"==> (tilework .*?)\n(.*)", demo.output, re.DOTALL).groups()
    script = (ROOT / "dev").read_text()
    size = re.search(r"local size=(\d+)", script)[1]
    assert f'say "{command}"' in script.replace("$size", size)
    reader.enter(Command(command, re.sub(r"speed: .*\n", "", output)))


@pytest.mark.parametrize("page", PAGES.values(), ids=str)
def test_commands_in_running_text_exist(page):
    for code in page.code():
        if code.startswith("tilework "):
            check_tilework(code)
        elif code.startswith("./dev"):
            check_dev(code)


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("a\n", "b\n"),
        ("a\n", "a\nb\n"),
        ("", "warning\n"),
        ("b\n...\na\n", "a\nb\n"),
        ("grid: 4 in 1.0 ms\n", "grid: 5 in 1.0 ms\n"),
        ("  0.1 ms  50.0%  ADD\n", "  0.1 ms  50.0%  SUB\n"),
    ],
)
def test_other_output_is_noticed(shown, real):
    with pytest.raises(AssertionError):
        assert_shows(shown, real)


@pytest.mark.parametrize("text", ["make", "tilework doctor && make", "./dev nothing"])
def test_an_unknown_command_is_noticed(text):
    with pytest.raises(AssertionError):
        Command(text).check_in_place_of_running()
