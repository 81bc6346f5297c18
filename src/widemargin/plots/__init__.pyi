from .boundary import plot_boundary

__all__ = ["plot_boundary"]
