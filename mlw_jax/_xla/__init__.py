"""Compiling with XLA, and keeping what was compiled. This file imports no JAX."""

NO_UNROLLING = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
"""It saves a tenth of the time to compile for a CPU, and changes no result. Only `XLA_FLAGS` can set it."""
