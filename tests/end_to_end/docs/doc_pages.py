"""The README, CONTRIBUTING and docs/, as GitHub's Markdown parses them."""

import re
from collections import Counter
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.harness import ROOT


@dataclass
class Block:
    """A fenced block. `file` is the word after its language; `output` is the next block's text."""

    page: str
    line: int
    text: str
    language: str = ""
    file: str = ""
    output: str | None = None

    def __str__(self):
        return f"{self.page}:{self.line}"


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text(encoding="utf-8")
        self.tokens = MarkdownIt("commonmark").enable("table").parse(self.text)

    def __str__(self):
        return self.name

    def blocks(self):
        found = []
        for token in self.tokens:
            if token.type == "fence" and token.info == "output":
                found[-1].output = token.content
            elif token.type in ("fence", "code_block"):
                found.append(Block(self.name, token.map[0] + 1, token.content, *token.info.split()))
        return found

    def inlines(self):
        return [child for token in self.tokens for child in token.children or []]

    def links(self):
        attributes = [inline.attrs for inline in self.inlines()]
        return [each[key] for each in attributes for key in ("href", "src") if key in each]

    def code(self):
        """What stands between backquotes."""
        return [inline.content for inline in self.inlines() if inline.type == "code_inline"]

    def sections(self):
        """Each heading, with what stands between backquotes from there to the next."""
        found = []
        for before, token in zip([None, *self.tokens], self.tokens, strict=False):
            if token.type != "inline":
                continue
            if before.type == "heading_open":
                found.append(("".join(child.content for child in token.children), []))
            else:
                found[-1][1].extend(c.content for c in token.children if c.type == "code_inline")
        return found

    def anchors(self):
        """GitHub numbers a heading that comes again."""
        plain = (re.sub(r"[^\w\- ]", "", heading.lower()) for heading, _ in self.sections())
        counts = Counter(heading.replace(" ", "-") for heading in plain)
        return {f"{name}-{n}" if n else name for name in counts for n in range(counts[name])}


PATHS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {page.name: page for page in map(Page, PATHS)}
# A tutorial's blocks depend on each other, so they are run together.
BLOCKS = [b for page in PAGES.values() if "/tutorials/" not in page.name for b in page.blocks()]
