"""Whole jobs: a file in, a report out. Each command of the command line is a function here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
