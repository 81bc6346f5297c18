"""The manual's pages, parsed as GitHub parses them."""

from functools import cache

from markdown_it import MarkdownIt
from support import ROOT

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def spans(page):
    """The tokens within lines, such as links and `code`."""
    return [span for token in tokens(page) for span in token.children or ()]


def blocks(page):
    return [token for token in tokens(page) if token.type == "fence"]
