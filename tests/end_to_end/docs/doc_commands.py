"""Runs the commands that the docs show, or checks what it can of those that must not run here."""

import functools
import json
import re
import shlex
import subprocess
import tomllib
from dataclasses import dataclass

from tests.harness import PROGRAM, ROOT

RUN = {"tilework", "python", "python3", "pytest"}
FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"


def said(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def help_of(*command):
    return said(PROGRAM, *command, "--help")


def subcommands():
    listed = help_of().split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listed, re.MULTILINE)


def flags_of(*command):
    return set(re.findall(FLAG, help_of(*command)))


def check_tilework(text):
    """The subcommand exists, and has the flags."""
    command = re.findall(r"^tilework ([a-z]+)\b", text)
    assert set(command) <= set(subcommands()), text
    assert set(re.findall(FLAG, text)) <= flags_of(*command), text


def check_dev(text):
    """The command exists, and so do the tests that it names."""
    for command in text.split()[1:2]:
        listed = re.findall(r"^  ([\w-]+)", said(ROOT / "dev", "help"), re.MULTILINE)
        assert command in ["help", *listed], text
    assert all((ROOT / path).exists() for path in re.findall(r"tests/\S+", text)), text


def check_pip(text):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"\[(.*?)\]", text):
        assert set(extras.split(",")) <= set(project["optional-dependencies"]), text


def check_apt(text):
    """It installs our own package, or those that ./dev would."""
    packages = text.split()[3:]
    needed = re.search(r"^BUILD_PACKAGES=\((.*?)\)", (ROOT / "dev").read_text(), re.M | re.S)[1]
    assert packages in (["./dist/tilework_*.deb"], needed.split())


def check_cmake(text):
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    for name in re.findall(r"(?:--preset |build/)(\w+)", text):
        assert name in [preset["name"] for preset in presets], text


# How the command starts, what can be checked of it, and why it is not run.
NOT_RUN = [
    (r"\./dev ", check_dev, "it builds, installs packages, or runs these tests"),
    (r"pip install ", check_pip, "it fetches packages; ./dev installs does so"),
    (r"pip download ", check_pip, "it fetches packages; ./dev test does so"),
    (r"sudo apt-get install ", check_apt, "it changes the system"),
    (r"cmake ", check_cmake, "it builds for minutes"),
    (r"tar -xf dist/tilework-", lambda _: None, "tests/end_to_end/install unpacks the tarball"),
    (r"tilework convert \S+\.pt2 ", check_tilework, "it needs timm; see ./dev models"),
]


@dataclass
class Command:
    """`output` is None if the block shows none."""

    text: str
    output: str | None = None

    def words(self):
        lexer = shlex.shlex(self.text, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return list(lexer)

    def programs(self):
        words = [word for word in self.words() if not re.match(r"[A-Z_]+=", word)]
        pairs = zip([";", *words], words, strict=False)
        return {word for before, word in pairs if before in (";", "|", "&&", "||", "(", "<(")}

    def statuses(self):
        stated = re.search(r"#.*\b[Ee]xits with (\d+(?: or \d+)*)", self.text)
        return [int(each) for each in stated[1].split(" or ")] if stated else [0]

    def check_in_place_of_running(self):
        """False for a command that is to be run."""
        for start, check, _ in NOT_RUN:
            if re.match(start, self.text):
                check(" ".join(self.words()))
                return True
        assert self.programs() <= RUN, f"add this to RUN, or with a reason to NOT_RUN: {self.text}"
        return False


def commands_of(block):
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "sh":
        return [Command(line) for line in lines if line and not line.startswith("#")]
    commands = []
    for line in lines:
        if line.startswith("$ "):
            commands.append(Command(line[2:], ""))
        else:
            commands[-1].output += line + "\n"
    return commands


# What depends on the machine or its load.
VARYING = [
    (r"^ +[\d.]+ ms +[\d.]+% ", "<time and share>"),
    (r"\d+ threads? of \S+ with [\w-]+", "<processor>"),
    (r"[\d.]+ (ms|GFLOP/s)\b", "<time>"),
]


def steady_lines(text):
    """The lines, and apart from them a profile's rows, whose order depends on their times."""
    for pattern, mask in VARYING:
        text = re.sub(pattern, mask, text, flags=re.MULTILINE)
    lines = [line.rstrip() for line in text.rstrip().splitlines()]
    rows = {line for line in lines if line.startswith("<time and share>")}
    return [line for line in lines if line not in rows], rows


def assert_shows(shown, real):
    """A line of `...` stands for any number of lines."""
    (shown_lines, shown_rows), (real_lines, real_rows) = steady_lines(shown), steady_lines(real)
    pattern = "".join(
        r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + r"\n" for line in shown_lines
    )
    agrees = re.fullmatch(pattern, "".join(line + "\n" for line in real_lines))
    message = f"the page shows:\n{shown}\nbut the output is:\n{real}"
    assert agrees, message
    assert shown_rows <= real_rows, message
