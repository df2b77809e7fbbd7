"""Explicit and implicit graphs, and one step of a walk on each."""
