"""Users' names and labels, shown as they were written and in the room there is."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from unicodedata import category, east_asian_width

import numpy as np
from matplotlib import font_manager, rcParams

# The usual fonts with Chinese characters on Windows, macOS and Linux.
CJK_FONTS = (
    *("Microsoft YaHei", "SimHei", "Microsoft JhengHei", "SimSun"),
    *("PingFang SC", "Hiragino Sans GB", "Heiti SC", "Heiti TC", "Arial Unicode MS"),
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC"),
    *("Source Han Sans CN", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)


@cache
def _installed_cjk_fonts() -> list[str]:
    manager = font_manager.fontManager
    if not set(CJK_FONTS) & set(manager.get_font_names()):
        # Matplotlib lists the fonts once and for all, so it misses any installed since.
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError, ValueError):  # Not a font that it can draw.
                manager.addfont(path)
    installed = set(manager.get_font_names())
    return [name for name in CJK_FONTS if name in installed]


def literal_text() -> dict[str, Any]:
    """Text properties for users' names and labels: no $math$, and a fallback for Chinese."""
    families = [*rcParams["font.family"], *_installed_cjk_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def text_width(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def _start(text: str, width: int) -> str:
    text = text[:width]
    while text_width(text) > width:
        text = text[:-1]
    return text


def shorten(label: Any, width: int = 28) -> str:
    """One line of at most `width` letters. The middle goes, since names often differ at the end."""
    if isinstance(label, float | np.floating):
        label = str(label).removesuffix(".0")
    text = "".join(" " if category(each) == "Cc" else each for each in str(label))
    if text_width(text) <= width:
        return text
    return f"{_start(text, width // 2)}…{_start(text[::-1], (width - 1) // 2)[::-1]}"


def short_names(labels: Iterable[Any], width: int = 28) -> list[str]:
    """The labels shortened, and numbered where that makes two alike."""
    names = [shorten(label, width) for label in labels]
    counts = Counter(names)
    return [
        f"{name} ({number})" if counts[name] > 1 and "…" in name else name
        for number, name in enumerate(names, 1)
    ]


def figure_near_one(value: float) -> str:
    """Three decimals, or as many as keep a figure short of 1 from reading as 1."""
    decimals = 3 if not 0.99 < value < 1 else min(2 - int(np.log10(1 - value)), 8)
    return f"{value:.{decimals}f}"


def figure(value: float) -> str:
    """Three significant digits, but thousands in full."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
