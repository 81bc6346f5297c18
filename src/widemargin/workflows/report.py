"""What a job found, as data and as text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from widemargin.workflows.wording import describe


@dataclass(frozen=True, eq=False, repr=False)
class Report(Mapping[str, Any]):
    """Its keys are those of `--json`, and `print` shows what the command does."""

    facts: dict[str, Any]
    model: Any

    def __getitem__(self, key: str) -> Any:
        return self.facts[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.facts)

    def __len__(self) -> int:
        return len(self.facts)

    def __repr__(self) -> str:
        return describe(self.facts)
