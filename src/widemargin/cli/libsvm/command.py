"""What the three commands share: LIBSVM's way of reading flags, and how they end."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence

from widemargin.cli.process import discard_output, prepare, warning_once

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


def _say(kind: str, message: object) -> None:
    print(f"{kind}:", *str(message).split(), file=sys.stderr)


def run(command: Callable[[Arguments], None], usage: str, words: Sequence[str] | None) -> int:
    """The exit status. A warning or a bad input gets one line on standard error."""
    if words is None:
        prepare()
        words = sys.argv[1:]
    with warning_once(lambda message: _say("WARNING", message)):
        try:
            command(Arguments(words))
            sys.stdout.flush()
            return 0
        except ValueError as error:
            if str(error):
                _say("ERROR", error)
                return 1
            print(usage, end="")
            return int("--help" not in words)
        except MemoryError:
            _say("ERROR", "there is not enough memory. Lower -m, or use fewer rows.")
            return 1
        except BrokenPipeError:
            discard_output()
            return 1
        except KeyboardInterrupt:
            return 130
