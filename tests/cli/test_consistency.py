"""The commands have one manner: in their help, their flags, their messages and their JSON."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.cli import help_pages
from tests.frontends.tflite.cases import make
from tests.harness import EXAMPLES, nvidia

# The least that each command needs. @ stands for its input.
LEAST = {
    "run": "@",
    "compile": "@ -o out.tilebc",
    "show": "@",
    "convert": "@ -o out.tosa",
    "inspect": "@",
    "size": "@",
    "diff": "@ k.cubin",
    "audit": "@ --runs-on sm_90",
    "extract": "@ -o out",
    "prune": "@ --keep sm_90 -o out",
    "doctor": "",
    "completions": "bash",
    "help": "",
}
READ_PROGRAMS = ["run", "compile", "show"]
READ_BINARIES = ["inspect", "size", "diff", "audit", "extract", "prune"]
PLACEHOLDERS = (
    r"(N|NUMBER|SIZE|FILE(\.[a-z]+)?|DIR|PATH|NAME|TARGET|VERSION|LEVEL|DEVICE|KIND|FIELD|GROUPING"
    r"|ID|REGEX|TEXT|HEX|X\[,Y\[,Z\]\])(,?\.\.\.)?"
)


@pytest.fixture(scope="session")
def cubin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubin")
    (folder / "k.ptx").write_text(".version 8.0 .target sm_90 .address_size 64 .entry k() {ret;}")
    nvidia("ptxas", "-arch=sm_90", folder / "k.ptx", "-o", folder / "k.cubin")
    image = f"--image3=kind=elf,sm=90,file={folder}/k.cubin"
    nvidia("fatbinary", f"--create={folder}/k.fatbin", image)
    return folder / "k.cubin"


@pytest.fixture
def call(tilework, cubin):
    """Runs a command on a good input, or on the one that is named."""
    shutil.copy(cubin, tilework.folder)
    shutil.copy(cubin.with_suffix(".fatbin"), tilework.folder)
    tilework.write("PRINT 1")

    def run(command, *flags, file=None, status=0):
        if file is None:
            file = "p.bas" if command in READ_PROGRAMS else "k.cubin"
            file = "k.fatbin" if command == "prune" else file
        least = [file if word == "@" else word for word in LEAST[command].split()]
        if {"-o", "--output"} & set(flags):
            least = least[:-2] if "-o" in least else least
        return tilework(command, *least, *flags, status=status)

    return run


def refusal(call, command, *flags):
    """The message for wrong usage, without what all of them have."""
    done = call(command, *flags, status=2)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert line.startswith("tilework: error: ")
    return line.removeprefix("tilework: error: ").removesuffix(f"; see `tilework {command} --help`")


def test_these_are_all_the_commands():
    assert help_pages.commands() == list(LEAST)


@pytest.mark.parametrize("command", LEAST)
def test_help_page(tilework, command):
    page = help_pages.page(command)
    assert f"\nUsage: tilework {command}" in page
    assert max(map(len, page.splitlines())) <= 100
    assert not re.search(r"\./dev|examples/", page)
    examples = help_pages.examples(command)
    assert examples
    assert all(example.split()[:2] == ["tilework", command] for example in examples)
    tilework.env["COLUMNS"] = "60"
    narrow = tilework("help", command).stdout
    assert narrow.split() == page.split()
    assert max(map(len, narrow.partition("\n\n")[0].splitlines())) <= 60
    assert max(map(len, re.findall(r"(?m)^  .*", narrow.partition("Example:")[0]))) <= 60


@pytest.mark.parametrize("command", LEAST)
def test_examples_work(tilework, cubin, command):
    shutil.copy(EXAMPLES / "gemm.bas", tilework.folder)
    shutil.copy(EXAMPLES / "tosa/small_cnn.tosa", tilework.folder / "model.tosa")
    shutil.copy(cubin.with_suffix(".fatbin"), tilework.folder / "libkernels.so")
    tilework.save(a=np.ones((8, 8), np.float32), b=np.ones((8, 8), np.float32))
    tilework.write(tilework("inspect", "libkernels.so", "--kernels", "--json").stdout, "main.json")
    tilework.write(make("add-int8-0").content, "model.tflite")
    tilework.write(b"PK", "model.pt2")
    for example in help_pages.examples(command):
        # The standalone program reads the flags, and then says where PyTorch's work is done.
        tilework(*shlex.split(example)[1:], status=3 if ".pt2" in example else 0)


def test_a_flag_has_one_form_everywhere():
    forms = {}
    for command in LEAST:
        for flag, placeholder in help_pages.flags(command).items():
            assert placeholder == "" or re.fullmatch(PLACEHOLDERS, placeholder), flag
            forms.setdefault(flag, set()).add(placeholder.removesuffix(",..."))
    assert [flag for flag, seen in forms.items() if len(seen) > 1] == ["-o", "--output"]


def test_a_family_shares_its_flags():
    def shared(commands):
        return set.intersection(*(set(help_pages.flags(command)) for command in commands))

    assert shared(READ_BINARIES) >= {"--json", "--threads", "--max-work", "--max-depth"}
    assert shared(READ_PROGRAMS) >= {"--checks", "--no-checks", "--level", "--features"}
    assert "--expect-sha256" in shared(["inspect", "size", "extract"])


def test_a_digest_is_checked(call):
    for command in ("inspect", "size", "extract"):
        assert "SHA-256" in call(command, "--expect-sha256", "0" * 64, status=1).stderr


def test_target_names_the_gpu_for_compile_too(call, tilework):
    made = []
    for flags in (["--target", "sm_90"], ["--gpu-arch", "sm_90"], []):
        call("compile", *flags)
        made.append((tilework.folder / "out.tilebc").read_bytes())
    assert made[0] == made[1] != made[2]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("rnu", "run"),
        ("complie p.bas", "compile"),
        ("help inpsect", "inspect"),
        ("version", "--version"),
        ("--verison", "--version"),
        ("run p.bas --thread 2", "--threads"),
        ("run --randon", "--random"),
        ("compile p.bas --gpu_arch=sm_90", "--gpu-arch"),
        ("inspect k.cubin -json", "--json"),
        ("convert m -o n --bacth 2", "--batch"),
        ("run p.bas --device cdua", "cuda"),
    ],
)
def test_a_slip_gets_a_suggestion(tilework, typed, meant):
    assert tilework(*typed.split(), status=2).stderr.endswith(f"; did you mean {meant}?\n")


@pytest.mark.parametrize("command", LEAST)
def test_every_flag_refuses_alike(call, command):
    assert refusal(call, command, "--zzz") == f"{command} has no flag --zzz"
    for flag, placeholder in help_pages.flags(command).items():
        if not placeholder:
            continue
        assert refusal(call, command, flag) == f"{flag} needs a value"
        if placeholder != "REGEX":
            assert re.fullmatch(r"--[a-z0-9-]+ is empty", refusal(call, command, flag, ""))
        if placeholder == "N":
            for bad in ("-1", "1.5", "0x2"):
                assert refusal(call, command, flag, bad) == f"{flag}: '{bad}' is not a count"
            assert refusal(call, command, flag, 2**64) == f"{flag}: {2**64} is too large"
            assert refusal(call, command, flag, 1, flag, 1) == f"{flag} is given more than once"
        if placeholder == "SIZE":
            assert refusal(call, command, flag, "3X").startswith(f"{flag}: '3X' is not a size")
            fits_no_card = (command, flag) == ("audit", "--dynamic-shared")
            call(command, flag, "1.5GB", status=int(fits_no_card))


def test_a_value_is_not_taken_from_past_an_equals_sign(call):
    assert refusal(call, "audit", "--driver=", "--require-native") == "--driver is empty"


def test_a_list_needs_an_item(call):
    assert refusal(call, "audit", "--allow", ",") == "--allow is empty"
    call("audit", "--allow", "fact,,unread,")


def test_brackets_are_part_of_a_name(call, tilework):
    done = call("inspect", file=tilework.write("", "[k.cubin]"))
    assert done.stdout.startswith("[k.cubin]: ")
    assert refusal(call, "show", "[a]") == "'[a]' is one argument too many"


def test_counts_are_decimal(call):
    assert "over 10 launches" in call("run", "--repeat", "010").stderr


@pytest.mark.parametrize(
    ("commands", "flags"),
    [
        (["run", *READ_BINARIES], ["--threads", "0"]),
        (["run", *READ_BINARIES], ["--threads", "9999"]),
        (["inspect", "diff", "extract"], ["--name", "("]),
        (["inspect", "diff", "extract"], ["--kind", "sass"]),
        (["inspect", "size", "diff", "audit"], ["--block-size", "0"]),
        (READ_PROGRAMS, ["--level", "8k"]),
    ],
)
def test_one_mistake_has_one_message(call, commands, flags):
    assert len({refusal(call, command, *flags) for command in commands}) == 1


@pytest.mark.parametrize("command", READ_PROGRAMS + READ_BINARIES)
def test_an_input_that_is_missing_or_empty(call, tilework, command):
    done = call(command, file="absent", status=1)
    assert done.stderr == "absent: error: cannot read this file: No such file or directory\n"
    assert done.stdout == ""
    assert " is empty; see " in call(command, file="", status=2).stderr
    needs_code = command in ("audit", "diff", "prune")
    done = call(command, file=tilework.write("", "void"), status=int(needs_code))
    assert re.search("void: .*(is empty|no GPU code|no kernel)", done.stderr + done.stdout)


@pytest.mark.parametrize(
    "flags",
    ["run -o", "compile -o", "compile --meta", "inspect --html", "size --html", "extract -o"],
)
def test_an_output_that_cannot_be_written(call, tilework, flags):
    last = call(*flags.split(), "p.bas/x.tilebc", status=1).stderr.splitlines()[-1]
    assert re.fullmatch(
        r"p\.bas/x\.tilebc\S*: error: cannot write this file: Not a directory", last
    )
    call(*flags.split(), "new/folder/x.tilebc")
    assert (tilework.folder / "new/folder/x.tilebc").exists()


@pytest.mark.parametrize("output", ["p.bas/out.npz", "."])
def test_an_output_that_cannot_be_written_is_refused_before_the_run(tilework, output):
    done = tilework("run", tilework.write('PRINT "ran"'), "-o", output, status=1)
    assert (done.stdout, "cannot write this file" in done.stderr) == ("", True)


def test_convert_words_these_as_the_others_do(call, tilework):
    def convert(*args):
        command = [sys.executable, "-m", "tilework", "convert", *args]
        done = subprocess.run(command, capture_output=True, timeout=150, **tilework.context())
        assert done.returncode == 1
        return done.stderr

    assert convert("absent", "-o", "m") == call("show", file="absent", status=1).stderr
    assert convert(".", "-o", "m") == call("show", file=".", status=1).stderr
    unwritable = ["-o", "p.bas/x.tilebc"]
    assert convert("p.bas", *unwritable) == call("compile", *unwritable, status=1).stderr


@pytest.mark.parametrize("command", [*READ_BINARIES, "doctor"])
def test_json(call, command):
    def check_keys(pairs):
        assert all(re.fullmatch(r"[a-z][a-z0-9_]*", key) for key, _ in pairs)
        return pairs

    printed = call(command, "--json").stdout
    assert json.loads(printed, object_pairs_hook=check_keys)[0] == ("schema", 1)
    assert printed.endswith("}\n")


@pytest.mark.parametrize("command", ["size", "diff", "audit"])
def test_json_describes_a_file_as_inspect_does(call, command):
    keys = ["path", "size", "format", "coverage", "limitations", "errors"]
    report = json.loads(call(command, "--json").stdout)
    (ours,) = report.get("old", report)["files"]
    (inspected,) = json.loads(call("inspect", "--kernels", "--json").stdout)["files"]
    assert [ours[key] for key in keys] == [inspected[key] for key in keys]


def test_extract_lists_the_same_files_in_json(call, tilework):
    (path,) = call("extract").stdout.splitlines()
    listed = json.loads(call("extract", "--json").stdout)
    assert listed == {"schema": 1, "folder": "out", "written": [path]}
    assert (tilework.folder / path).read_bytes() == (tilework.folder / "k.cubin").read_bytes()
