"""Going through a large file a few lines at a time."""

from collections.abc import Iterator

PIECE_BYTES = 1 << 18  # Small enough for the working arrays to stay in the cache.


def pieces(content: bytes) -> Iterator[bytes]:
    """Whole lines. Joined by line ends, the pieces are the content again."""
    start = 0
    while start <= len(content):
        end = content.find(b"\n", start + PIECE_BYTES)
        end = len(content) if end < 0 else end
        yield content[start:end]
        start = end + 1
