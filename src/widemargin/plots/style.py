"""What all figures share: colours, and text that shows as it was written."""

from functools import cache
from typing import Any

from matplotlib import colormaps, font_manager, rcParams

# The usual fonts with Chinese characters on Windows, macOS and Linux.
CJK_FONTS = (
    *("Microsoft YaHei", "SimHei", "PingFang SC", "Heiti SC", "Arial Unicode MS"),
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
)
MARKERS = "os^Dv<>pPX"


@cache
def _installed_cjk_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in CJK_FONTS if name in installed]


def literal_text() -> dict[str, Any]:
    """Text properties for users' names and labels: no $math$, and a fallback for Chinese."""
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *_installed_cjk_fonts()]}


def class_colours(count: int) -> list[Any]:
    if count <= 10:
        return [colormaps["tab10"](number) for number in range(count)]
    return [colormaps["turbo"](number / (count - 1)) for number in range(count)]
