from .boundary import plot_boundary, plot_novelty
from .confusion import plot_confusion
from .importance import plot_importance
from .predictions import plot_predictions
from .roc import plot_roc
from .tube import plot_tube
from .tuning import plot_tuning

__all__ = [
    "plot_boundary",
    "plot_confusion",
    "plot_importance",
    "plot_novelty",
    "plot_predictions",
    "plot_roc",
    "plot_tube",
    "plot_tuning",
]
