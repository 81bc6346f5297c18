"""What the driver asks of the machine that does the arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from widemargin.solvers.smo.problem import Problem, Solution


class Survey(NamedTuple):
    gap: float  # the largest group's, among the awake rows
    levels: list[float]
    awake: int
    idle: int  # awake rows that are far from violating anything
    variables: int  # of the awake rows
    free: int  # of those, the ones strictly between their bounds


class Order(NamedTuple):
    """How to solve the next block."""

    size: int
    tolerance: float
    steps: int
    newton_budget: float  # multiplications for Newton steps ahead of SMO, in float64
    deadline: float  # for those, on the `time.monotonic` clock
    is_local: bool = False  # whether to take the neighbours of the worst pair of violators


class Round(NamedTuple):
    """Costs are nanoseconds per awake row, from a model, so that they repeat from run to run."""

    steps: int
    moved: int
    repeat_cost: float  # of updating for variables that had moved before
    restart_cost: float  # of computing again what a change of the awake rows would discard


class Workspace(Protocol):
    """One problem in progress. Only *awake* rows have a current gradient and can move."""

    @property
    def entry_cost(self) -> float:
        """Nanoseconds per kernel value."""

    @property
    def is_narrow(self) -> bool:
        """Whether kernel values are computed in less than float64."""

    @property
    def is_short_sighted(self) -> bool:
        """Whether nearly all of a row's kernel values lie with its neighbours."""

    def survey(self) -> Survey: ...

    def step(self, order: Order) -> None:
        """Solve a block of the last survey's worst violators, and update."""

    def last_round(self) -> Round:
        """What that came to. Until it is asked, a backend may gather other problems' steps."""

    def shrink(self) -> None:
        """Put the last survey's idle rows to sleep."""

    def wake(self) -> bool:
        """Bring every row up to date. Returns whether any was asleep."""

    def wake_seconds(self) -> float:
        """How long `wake` would take."""

    def noise(self) -> float:
        """The gradient's rounding error, as the norms and the coefficients predict it."""

    def audit(self) -> float:
        """How much larger than the last survey's the gap may be in float64, by measurement."""

    def refresh(self) -> None:
        """Recompute in float64 the gradient of the rows that the last audit left in doubt."""

    def widen(self) -> None:
        """Recompute every gradient in float64, and stay there."""

    def close(self) -> Solution:
        """The point of the last survey, in which every row was awake."""


class Backend(Protocol):
    @property
    def lanes(self) -> int:
        """How many problems advance at once."""

    def open(self, problem: Problem) -> Workspace:
        """Start from the problem's repaired start."""

    def attempt(self, problem: Problem) -> Solution | None:
        """A short cut for one of many problems on the same rows. It may leave it unsolved."""
        return None

    def is_small(self, variables: int) -> bool:
        """Whether a problem of this size is one for `attempt_small`."""
        return False

    def attempt_small(self, problems: Sequence[Problem], max_steps: float) -> list[Solution]:
        """A short cut for many small problems at once. It may leave some unsolved."""
        return []

    def run(self, start: Callable[[int], Iterator[None]], numbers: Sequence[int]) -> None:
        """Exhaust `start(number)` for each number. Each yields between its rounds."""
