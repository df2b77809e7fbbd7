"""Compile a program on a thread of its own, with the options that suit its device, unless it is on disk."""

import contextlib
import functools
import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from threading import Thread
from typing import Any
from weakref import WeakKeyDictionary

import jax
from jax.stages import Compiled, Lowered

from mlw_jax._core import checks
from mlw_jax._xla import cache, platforms

Options = dict[str, Any]

_OPTIONS: dict[str, Options] = {
    # These cut the time to compile by half, and the time to run by more.
    "cpu": {
        # They would split sums into passes, undo `compiler.barrier`, share tiny loops among threads, and
        # make a kernel of each small value that a loop does not change.
        "xla_disable_hlo_passes": "tree_reduction_rewriter,cse_barrier_expander,cpu-parallel-task-assigner,"
        "while-loop-invariant-code-motion",
        "xla_cpu_use_fusion_emitters": False,
        "xla_cpu_experimental_ynn_fusion_type": "",
        "xla_cpu_parallel_codegen_split_count": 1,
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_enable_fast_min_max": True,
    },
    # The autotuner would compile and time each of hundreds of small kernels in several forms.
    "gpu": {"xla_gpu_autotune_level": 0, "xla_gpu_experimental_enable_fusion_autotuner": False},
}
_LIGHTLY: dict[str, Options] = {"cpu": {"xla_backend_optimization_level": 1}}
"""LLVM then vectorises loops, and does not unroll them. That saves a quarter of the time to compile."""

_FRAMES = "jax_traceback_in_locations_limit"

jit = functools.partial(jax.jit, keep_unused=True)
"""For all that is compiled here. With unused arguments left out, a text would not say which ones it reads."""


def start(lowered: Lowered, devices: Sequence[jax.Device], chosen: Options) -> Future[Compiled]:
    """For a function of our `jit`. The future is done at once if the cache has the program.

    Compiling leaves Python free, so other programs can compile and run meanwhile, and Ctrl-C is heard.
    """
    future: Future[Compiled] = Future()
    entry = cache.Entry(lowered, chosen, devices)
    if stored := entry.load():
        future.set_result(stored)
        return future

    def serve() -> None:
        try:
            future.set_result(entry.compile())
        except Exception as error:
            future.set_exception(error)

    Thread(target=serve).start()  # no daemon: the process would abort if it ended in mid-compilation
    return future


def kept(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `jit`, with programs that are kept on disk. The `static` arguments must be given by keyword."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        jitted = jit(function, static_argnames=static)
        programs: WeakKeyDictionary[object, dict[jax.Device, Compiled]] = WeakKeyDictionary()

        def call(*arguments: object, **keywords: object) -> Any:
            if checks.is_traced(arguments) or jax.config.values["jax_disable_jit"]:
                return jitted(*arguments, **keywords)
            traced, device = jitted.trace(*arguments, **keywords), platforms.devices()[0]
            by_device = programs.setdefault(traced.jaxpr, {})  # JAX traces once for each shape
            if device not in by_device:
                by_device[device] = start(traced.lower(), [device], {}).result()
            return by_device[device](*arguments)

        return call

    return decorate


def options(platform: str, lightly: bool = False) -> Options:
    """Ours, less those on which the user has decided."""
    lightly &= not jax.config.values["jax_disable_most_optimizations"]
    decided = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in _known_options(platform, lightly).items() if name not in decided}


@functools.cache
def _known_options(platform: str, lightly: bool) -> Options:
    return known(_OPTIONS.get(platform, {}) | (_LIGHTLY.get(platform, {}) if lightly else {}))


def known(wanted: Options) -> Options:
    """Without those that this XLA lacks. They come and go, and only speed depends on them."""
    if _are_known(wanted):
        return wanted
    return {name: value for name, value in wanted.items() if _are_known({name: value})}


def _are_known(some: Options) -> bool:
    def probe() -> None:
        """An empty program, which the benchmarks leave out of their count by its name."""

    try:
        jax.jit(probe).lower().compile(some)
    except jax.errors.JaxRuntimeError:
        return False
    return True


@contextlib.contextmanager
def in_haste() -> Iterator[None]:
    """For tracing and lowering, which make many objects and little garbage.

    A program then names no source lines, whose table would be longer than the program.
    """
    was_collecting, frames = gc.isenabled(), jax.config.values[_FRAMES]
    gc.disable()
    jax.config.update(_FRAMES, 0)
    try:
        yield
    finally:
        jax.config.update(_FRAMES, frames)
        if was_collecting:
            gc.enable()
