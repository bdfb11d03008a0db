"""The tutorials, with the wheels that ./dev has fetched in place of a package index."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.end_to_end.docs.doc_commands import check_pip
from tests.end_to_end.docs.tutorials import TUTORIALS, follow
from tests.harness import PROGRAM
from tests.inspect.samples import library

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", TUTORIALS, ids=str)
def test_tutorial(tilework, tmp_path_factory, page):
    def pip(command):
        check_pip(command.text)
        if command.words()[1] != "download":
            return
        destination = tilework.folder / re.search(r" -d (\S+)", command.text)[1]
        destination.mkdir(exist_ok=True)
        for name, version in re.findall(r"([\w-]+)==([\w.]+)", command.text):
            wheel = library(f"{name.replace('-', '_')}-{version}-*.whl")
            (destination / wheel.name).symlink_to(wheel)

    programs = tmp_path_factory.mktemp("bin")
    (programs / "tilework").symlink_to(PROGRAM)
    path = f"{programs}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    follow(page, tilework.folder, tilework.env | {"PATH": path}, pip)
