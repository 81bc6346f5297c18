from .model import PreparedModel

__all__ = ["PreparedModel"]
