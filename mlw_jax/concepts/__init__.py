"""Targets: the functions that label instances."""
