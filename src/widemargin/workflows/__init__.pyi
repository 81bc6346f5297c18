from .description import info
from .evaluation import evaluate, plot
from .prediction import predict
from .report import Report
from .training import train

__all__ = ["Report", "evaluate", "info", "plot", "predict", "train"]
