"""Links lead somewhere, and every page can be found. No address outside the project is visited."""

import re

import pytest

from tests.end_to_end.docs.doc_pages import PAGES, Page
from tests.harness import ROOT

SHIPPED = {"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "docs", "examples"}


@pytest.mark.parametrize("page", [*PAGES.values(), Page(ROOT / "CHANGELOG.md")], ids=str)
def test_links_and_anchors_resolve(page):
    for link in page.links():
        if link.startswith("https://"):
            continue
        file, _, anchor = link.partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        assert target.is_file(), link
        assert target.relative_to(ROOT).parts[0] in SHIPPED, link
        assert not anchor or anchor in Page(target).anchors(), link


@pytest.mark.parametrize("page", PAGES.values(), ids=str)
def test_named_files_exist(page):
    for code in page.code():
        for path in re.findall(r"(?<![\w/])(?:src|tests|examples|bench)/[\w./*-]*", code):
            assert list(ROOT.glob(path)), path


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(PAGES["README.md"].links()) == {"README.md"}
