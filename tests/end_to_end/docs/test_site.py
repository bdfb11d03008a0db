"""The site that ./dev docs builds. MkDocs has a Markdown of its own, and checks the links."""

import pytest
import tilework

from tests.end_to_end.docs.doc_pages import PAGES
from tests.harness import ROOT

SITE = ROOT / "build/site"


def html_of(name):
    path = SITE / name.replace("README", "index").replace(".md", ".html")
    return path.read_text().partition("<article")[2].partition("</article>")[0]


@pytest.mark.parametrize("name", sorted(PAGES.keys() - {"docs/python-reference.md"}))
def test_a_page_has_the_parts_that_github_shows(name):
    kinds = {"<li>": "list_item_open", "<tr>": "tr_open", "<pre>": "fence"}
    tokens = [token.type for token in PAGES[name].tokens]
    shown = {tag: html_of(name).count(tag) for tag in kinds}
    assert shown == {tag: tokens.count(kind) for tag, kind in kinds.items()}


def test_the_reference_has_the_docstrings():
    page = html_of("docs/python-reference.md")
    assert 'id="tilework.Program.run"' in page
    assert tilework.Program.run.__doc__.split("`")[0].split(".")[0] in page
