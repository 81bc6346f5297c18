"""What the three commands share: LIBSVM's way of reading flags, and how they end."""

import gc
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

LAPLACE = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)


class UsageError(ValueError):
    """Without a message, the command's usage is shown."""


class Arguments:
    """Flags come first, each with its values. A value may start with a minus, and -w-1 is a flag,
    which is why no library for options can read these."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._flag = list(words), ""

    def flags(self) -> Iterator[str]:
        while self._words and self._words[0].startswith("-") and self._words[0] != "-":
            self._flag = self._words.pop(0)
            if self._flag == "--help":
                raise UsageError
            yield self._flag

    def unknown(self) -> UsageError:
        return UsageError(f"there is no option {self._flag}. See --help.")

    def text(self) -> str:
        if not self._words:
            raise UsageError(f"{self._flag} needs a value. See --help.")
        return self._words.pop(0)

    def number(
        self, wanted: str = "a number", holds: Callable[[float], bool] = math.isfinite
    ) -> float:
        text = self.text()
        try:
            if math.isfinite(number := float(text)) and holds(number):
                return number
        except ValueError:
            pass
        raise UsageError(f"{self._flag} must be {wanted}, not {text!r}.")

    def positive(self) -> float:
        return self.number("a number above 0", lambda number: number > 0)

    def not_negative(self) -> float:
        return self.number("a number from 0", lambda number: number >= 0)

    def whole(self, least: int, most: float = math.inf) -> int:
        wanted = f"a whole number from {least}" + (f" to {most}" if most < math.inf else "")
        return int(self.number(wanted, lambda number: least <= number <= most and number % 1 == 0))

    def files(self, least: int, most: int) -> list[str]:
        if late := [word for word in self._words if word.startswith("-") and word != "-"]:
            raise UsageError(f"{late[0]} must come before the files' names.")
        if not least <= len(self._words) <= most:
            raise UsageError
        return self._words


def check_output(output: str, *inputs: str) -> None:
    """Refuse a path that would fail or lose data, before the work rather than after."""
    path = Path(output)
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{output}: no file can be written there. Check the path.")
    if path.is_file() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise UsageError(f"{output}: it is also an input, and would be lost. Give another name.")


@contextmanager
def importing() -> Iterator[None]:
    """Importing makes many objects and little garbage, so collecting meanwhile only wastes time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(command: Callable[[Arguments], None], usage: str, words: Sequence[str] | None) -> int:
    """The exit status. A warning or a bad input gets one line on standard error."""
    words = sys.argv[1:] if words is None else words
    said: set[str] = set()

    def say_once(message: object, *_: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            print("WARNING:", *str(message).split(), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = say_once  # type: ignore[assignment]
        try:
            command(Arguments(words))
            sys.stdout.flush()
            return 0
        except ValueError as error:
            if str(error):
                print("ERROR:", *str(error).split(), file=sys.stderr)
                return 1
            print(usage, end="")
            return int("--help" not in words)
        except MemoryError:
            print(
                "ERROR: there is not enough memory. Lower -m, or use fewer rows.", file=sys.stderr
            )
            return 1
        except BrokenPipeError:  # The reader has had enough; keep the last flush quiet too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except KeyboardInterrupt:
            return 130
