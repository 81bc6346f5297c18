"""Kernel values on a GPU."""
