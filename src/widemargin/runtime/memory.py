"""How much memory this process may use."""

from functools import cache
from pathlib import Path

import psutil

# A container's limit, which psutil does not see, under each version of Linux's control groups.
_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


@cache
def total_memory() -> int:
    limits = [Path(file).read_text().strip() for file in _LIMIT_FILES if Path(file).exists()]
    return min([psutil.virtual_memory().total, *(int(each) for each in limits if each.isdecimal())])


def available_memory() -> int:
    own = psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, total_memory() - own))
