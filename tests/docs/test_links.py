import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from docs_support import PAGES, spans, tokens
from support import ROOT


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = (b.content for a, b in pairwise(tokens(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link and picture."""
    addresses = [span.attrs.get("href") or span.attrs.get("src") for span in spans(page)]
    addresses += re.findall(r'<img src="(.*?)"', page.read_text("utf-8"))
    return [
        (
            (page.parent / unquote(link.path)).resolve() if link.path else page,
            unquote(link.fragment),
        )
        for link in map(urlsplit, filter(None, addresses))
        if not link.scheme
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{path.name} has no #{anchor}"


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    readme = ROOT / "README.md"
    assert set(PAGES) - {readme} <= {path for path, _ in links(readme)}
    assert set(ROOT.glob("docs/**/*.png")) <= {path for page in PAGES for path, _ in links(page)}
