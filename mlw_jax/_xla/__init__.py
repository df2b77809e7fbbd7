"""Compiling with XLA, and keeping what was compiled."""
