"""The checks and timings behind `mlw bench`."""
