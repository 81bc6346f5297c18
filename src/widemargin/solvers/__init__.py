"""Solvers for the machines' optimisation problems."""
