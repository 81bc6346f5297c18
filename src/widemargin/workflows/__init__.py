"""Whole jobs: a file in, a report out."""
