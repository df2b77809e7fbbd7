"""Compile for an H100 without having one, and count a program's kernels and bytes from its text."""

import math
import re
from typing import Any, NamedTuple

_H100 = {
    "threads_per_block_limit": 1024, "threads_per_warp": 32, "threads_per_core_limit": 2048,
    "shared_memory_per_block": 48 * 1024, "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024, "core_count": 132, "fpus_per_core": 128,
    "block_dim_limit_x": 2**31 - 1, "block_dim_limit_y": 65535, "block_dim_limit_z": 65535,
    "memory_bandwidth": 3_352_320_000_000, "l2_cache_size": 50 * 2**20, "clock_rate_ghz": 1.98,
    "device_memory_size": 79 * 2**30, "registers_per_core_limit": 65536, "registers_per_block_limit": 65536,
}  # fmt: skip
H100_MEMORY = _H100["device_memory_size"]
_NO_KERNEL = {"parameter", "get-tuple-element", "tuple", "bitcast", "constant", "opt-barrier"}
_IN_PLACE = {"dynamic-update-slice", "scatter"}


def h100() -> Any:
    """A device that can only be compiled for. It needs JAX's CUDA plugin and `ptxas`."""
    from jax.experimental import topologies

    facts = " ".join(f"{name}: {value}" for name, value in _H100.items())
    config = (
        f"gpu_device_info {{ {facts} cuda_compute_capability {{ major: 9 }} }} platform_name: 'CUDA' "
        "dnn_version_info { major: 9 minor: 12 } runtime_version { major: 13 } "
        "device_description_str: 'NVIDIA H100 80GB HBM3'"
    )
    return topologies.get_topology_desc("h100", "cuda", target_config=config, topology="1x1x1").devices[0]


class Body(NamedTuple):
    """One pass of a loop or branch. `trips` is None where the host must ask the device which way to go."""

    trips: int | None
    kernels: int
    written: int  # bytes
    inner: list["Body"]

    def questions(self) -> int:
        """The loops and branches within, at any depth, that ask the host."""
        return sum((body.trips is None) + body.questions() for body in self.inner)

    def total(self) -> tuple[int, int]:
        """The kernels and bytes of a pass, with its loops of known length and without its branches."""
        parts = [(body.trips, *body.total()) for body in self.inner if body.trips]
        return self.kernels + sum(t * k for t, k, _ in parts), self.written + sum(t * w for t, _, w in parts)


def read(text: str) -> Body:
    computations: dict[str, list[tuple[str, ...]]] = {}
    entry, current = "", []
    for line in text.splitlines():
        if head := re.match(r"(ENTRY )?%(\S+) \(.*\{$", line):
            current = computations[head[2]] = []
            entry = head[2] if head[1] else entry
        elif instruction := re.match(r"\s+(?:ROOT )?%\S+ = (.*?) ([a-z\-]+)\((.*)", line):
            current.append(instruction.groups())

    def body(name: str, trips: int | None) -> Body:
        kernels, written, inner = 0, 0, []
        for shape, operation, rest in computations[name]:
            named = dict(re.findall(r"(body|to_apply|calls)=%([\w.\-]+)", rest))
            if operation == "while":
                known = re.search(r'known_trip_count":\{"n":"(\d+)', rest)
                inner.append(body(named["body"], int(known[1]) if known else None))
            elif operation == "conditional":
                names = re.findall(r"%([\w.\-]+)", rest.split(")", 1)[1].split("metadata")[0])
                branches = [body(branch, None) for branch in names if branch in computations]
                inner.append(max(branches, key=lambda branch: (len(branch.inner), branch.kernels)))
            elif operation == "call":
                inner.append(body(named["to_apply"], 1))
            elif operation not in _NO_KERNEL:
                last = computations[named["calls"]][-1][1] if "calls" in named else operation
                kernels, written = kernels + 1, written + (0 if last in _IN_PLACE else _bytes(shape))
        return Body(trips, kernels, written, inner)

    return body(entry, 1)


def _bytes(shape: str) -> int:
    arrays = re.findall(r"\b(?:pred|(?:[suf]|bf)(\d+))\[([\d,]*)\]", shape)
    return sum(int(bits or 8) // 8 * math.prod(int(d) for d in dims.split(",") if d) for bits, dims in arrays)
