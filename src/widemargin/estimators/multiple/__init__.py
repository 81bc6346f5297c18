"""Learning the weights of several kernels."""
