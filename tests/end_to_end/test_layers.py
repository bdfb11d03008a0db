"""The sources keep the rules of docs/architecture.md."""

import re

import pytest

from tests.cli.help_pages import commands, flags
from tests.harness import ROOT

FRONT_ENDS = [f"frontends/{name}" for name in ("basic", "bytecode", "tflite", "tosa", "triton")]
BACK_ENDS = ["backends/checker", "backends/coreml", "backends/cpu", "backends/cuda"]
# In each list, a folder may include only those of the rows after its own. "." is for the files that
# lie directly in the parent.
LAYERS = {
    "": [
        ["cli"],
        ["api"],
        ["runtime", "inspect"],
        FRONT_ENDS + BACK_ENDS,
        ["graph"],
        ["ir"],
        ["targets"],
        ["support"],
    ],
    "inspect/": [["render"], ["analyses"], ["scan"], ["formats"], ["report"], ["io"]],
    "backends/cpu/": [
        ["."],
        ["codegen", "runtime"],
        ["analysis"],
        ["abi", "levels", "llvm", "target"],
    ],
}
SIDEWAYS = {("backends/cuda", "frontends/bytecode"), ("backends/cuda", "inspect")}
INSPECTOR_HEADERS = {
    f"tilework/{name}.h" for name in ("inspect", "size", "diff", "audit", "saved", "prune")
}
# These use less than their row allows.
ONLY = {
    "cli": {"support"},
    "inspect": {"frontends/bytecode", "ir", "targets", "support"},
    "backends/coreml": {"graph", "ir", "support"},
    "frontends/tflite": {"graph", "support"},
    "frontends/tosa": {"graph", "support"},
}


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp", ".def")]
    assert found
    return {str(path.relative_to(ROOT)).removeprefix("src/"): path.read_text() for path in found}


def includes(folder, mark='"'):
    pattern = rf'(?m)^#include {mark}(.+?)[>"]'
    return [
        (file, name) for file, text in sources(folder).items() for name in re.findall(pattern, text)
    ]


def part_of(parent, path):
    rest = path.removeprefix(parent)
    parts = [part for row in LAYERS[parent] for part in row]
    found = [part for part in parts if re.match(re.escape(part) + "[/.]", rest)]
    assert found or ("." in parts and "/" not in rest), f"{path} is in no layer"
    return found[0] if found else "."


@pytest.mark.parametrize("parent", LAYERS)
def test_includes_point_down(parent):
    row = {part: place for place, parts in enumerate(LAYERS[parent]) for part in parts}
    wrong = []
    for file, name in includes("src/" + parent):
        if name in INSPECTOR_HEADERS and not parent and not file.startswith("cli/"):
            name = name.replace("tilework", "inspect")
        if "/" not in name or name.startswith("tilework/") or not name.startswith(parent):
            continue
        user, used = part_of(parent, file), part_of(parent, name)
        is_below = row[used] > row[user] and (parent or used in ONLY.get(user, row))
        is_foot = parent and row[user] == row[used] == len(LAYERS[parent]) - 1
        if not (user == used or is_below or is_foot or (user, used) in SIDEWAYS):
            wrong.append((file, name))
    assert wrong == []


def test_python_uses_what_the_command_does():
    """But for the bindings of the graph layer, through which the PyTorch front end builds one."""
    used = [name for file, name in includes("python/native") if not file.endswith("/graph.cpp")]
    folders = {name.split("/")[0] for name in used if "/" in name}
    assert folders <= {"tilework", "cli", "targets", "support"}


def test_only_the_jit_sees_llvm():
    ours = ("backends/cpu/codegen/", "backends/cpu/llvm.h")
    users = [file for file, name in includes("src", '[<"]') if name.startswith(("llvm", *ours))]
    assert [file for file in users if not file.startswith("backends/cpu/")] == []
    assert [file for file in users if file.endswith(".h") and not file.startswith(ours)] == []


def test_the_public_headers_need_only_the_standard_library():
    assert {name.split("/")[0] for _, name in includes("include/tilework")} == {"tilework"}
    names = [name for _, name in includes("include/tilework", "<")]
    assert [name for name in names if not re.fullmatch(r"[a-z_]+", name)] == []


@pytest.mark.parametrize("device", ["cpu", "checker"])
def test_a_device_has_no_catch_all_case(device):
    texts = sources(f"src/backends/{device}")
    assert [file for file, text in texts.items() if re.search(r"\bdefault:", text)] == []


def test_the_library_names_options_only_by_id():
    library = "".join(text for file, text in sources("src").items() if not file.startswith("cli/"))
    literals = " ".join(re.findall(r'"(?:\\.|[^"\\\n])*"', re.sub(r"(?m)^\s*//.*", "", library)))
    known = set().union(*map(flags, commands()))
    ids = set(re.findall(r'option_name\(\s*"(\w+)"', library))
    assert len(ids) > 30
    assert {"--" + each.replace("_", "-") for each in ids} <= known
    assert set(re.findall(r"--[a-z][a-z-]*(?![\w-])", literals)) & known == set()
