"""MkDocs' hook, for what the pages write in GitHub's way."""

import re


def on_page_markdown(markdown: str, **_: object) -> str:
    """The word after a block's language is the name of its file."""
    return re.sub(r"(?m)^( *```\w+) (\S+)$", r'\1 title="\2"', markdown)
