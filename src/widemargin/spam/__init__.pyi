from .evaluation import evaluate
from .filtering import SpamFilter
from .sources import read_messages
from .tables import read_table

__all__ = ["SpamFilter", "evaluate", "read_messages", "read_table"]
