from .functions import RBF, ChiSquared, Kernel, Laplacian, Linear, Polynomial, Sigmoid, Sum

__all__ = ["RBF", "ChiSquared", "Kernel", "Laplacian", "Linear", "Polynomial", "Sigmoid", "Sum"]
