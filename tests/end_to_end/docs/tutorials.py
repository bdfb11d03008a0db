"""Follows a tutorial from top to bottom in one folder, which starts empty.

A block that names a file is saved as that file. Any other is commands, or Python to run.
"""

import subprocess

from tests.end_to_end.docs.doc_commands import Command, assert_shows, commands_of
from tests.end_to_end.docs.doc_pages import PAGES

TUTORIALS = [page for name, page in PAGES.items() if name.startswith("docs/tutorials/")]


def enter(command, folder, env):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.text],
        cwd=folder,
        env=env | {"COLUMNS": "100"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1500,
    )
    assert done.returncode in command.statuses(), f"{command.text}\n{done.stdout}"
    if command.output is not None:
        assert_shows(command.output, done.stdout.replace(f"{folder}/", ""))


def follow(page, folder, env, pip):
    """`pip` is given each of pip's commands."""
    for block in page.blocks():
        if block.file:
            (folder / block.file).write_text(block.text)
        elif block.language == "python":
            (folder / "example.py").write_text(block.text)
            enter(Command("python example.py", block.output), folder, env)
        elif block.language in ("sh", "console"):
            for command in commands_of(block):
                pip(command) if command.text.startswith("pip ") else enter(command, folder, env)
