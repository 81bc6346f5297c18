"""Importing scikit-learn in a third of the time, for a process that runs one command.

It imports much that no command uses unless it tunes or draws. Each such module is put off until
something in it is asked for, so a release that does need one at once only takes longer.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

SELDOM_USED = "scipy.stats", "numpy.f2py", "numpy.testing"


class _StandIn(ModuleType):
    def withdraw(self) -> None:
        parent, _, own = self.__name__.rpartition(".")
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
            delattr(sys.modules[parent], own)

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks that of every module.
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)


def load_scikit_learn(*, with_pandas: bool) -> None:
    """Later imports are ordinary ones. To scikit-learn, pandas is optional."""
    stand_ins = []
    for name in SELDOM_USED:
        parent, _, own = name.rpartition(".")
        package = import_module(parent)
        if name not in sys.modules:
            stand_ins.append(sys.modules.setdefault(name, _StandIn(name)))
            setattr(package, own, stand_ins[-1])
    if hides_pandas := not with_pandas and "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import_module("sklearn.base")
    finally:
        for each in stand_ins:
            each.withdraw()
        if hides_pandas:
            del sys.modules["pandas"]
