"""Choosing C, gamma and epsilon by cross-validation."""
