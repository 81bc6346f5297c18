"""What a caller can tell the reader: orders, and hints."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each overrides what the reader would find for itself."""

    encoding: str | None = None
    sep: str | None = None  # one character, or "tab", "space" or "none"
    header: bool | None = None
    sheet: str | None = None  # a name, or a number from 1
    decimal: str | None = None  # "." or ","


@dataclass(frozen=True)
class Expected:
    """What the file probably holds. It settles what a small or all-text file leaves open."""

    names: Sequence[str] = ()  # of training's columns with the target, or of the target alone
    has_header: bool | None = None  # whether the training file had one; None while training


NO_OPTIONS, NO_HINTS = ReadOptions(), Expected()
