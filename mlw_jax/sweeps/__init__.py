"""Grids of runs: declared, planned, executed, stored and reported."""
