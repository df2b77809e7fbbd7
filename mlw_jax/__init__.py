"""Exact, fast simulation of online learners of decision lists, in JAX."""

import lazy_loader

__version__ = "0.3.0"

# The stub beside this file lists the names. They load on first use, so that `mlw --help` needs no JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
