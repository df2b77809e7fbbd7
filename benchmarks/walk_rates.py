"""Prints, as JSON, the steps a CPU second of three ways to count records, without compilation."""

import json
import random
import sys

import numpy as np

import mlw_jax as mlw
from mlw_jax._core.arrays import Integers
from mlw_jax.bench.measuring import timed
from mlw_jax.walks import Graph

VERTICES, EDGES, STEPS = 1_000_000, 2_500_000, 1000


def large_graph() -> Graph:
    """A ring, so that it is connected, and random chords."""
    rng, edges = np.random.default_rng(0), np.empty((EDGES, 3), np.int32)
    edges[:, :2], edges[:, 2] = rng.integers(VERTICES, size=(EDGES, 2)), rng.integers(1, 100, EDGES)
    edges[:VERTICES, 0], edges[:VERTICES, 1] = np.arange(VERTICES), np.roll(np.arange(VERTICES), 1)
    return Graph.from_edges(edges)


def ours(graph: Graph, levels: Integers, walks: int) -> Integers:
    return mlw.walks.simulate_records(graph, mlw.walks.Nested(levels), 0, STEPS, seeds=walks)


def vectorised(graph: Graph, levels: Integers, walks: int) -> Integers:
    rng = np.random.default_rng(0)
    vertex, records = np.zeros(walks, np.int64), np.zeros(walks, np.int32)
    highest = levels[vertex]
    for _ in range(STEPS):
        first = graph._offsets.take(vertex)
        slot = first + (rng.random(walks) * (graph._offsets.take(vertex + 1) - first)).astype(np.int64)
        threshold, neighbour, other = graph._slots.take(slot, axis=0).T
        vertex = np.where(rng.integers(2**32, size=walks, dtype=np.uint32) < threshold, neighbour, other)
        level = levels.take(vertex)
        records += level > highest
        highest = np.maximum(highest, level)
    return records


def looped(graph: Graph, levels: Integers, walks: int) -> Integers:
    rng = random.Random(0)
    offsets, slots = graph._offsets, graph._slots
    records = [0] * walks
    for walk in range(walks):
        vertex, highest = 0, levels[0]
        for _ in range(STEPS):
            first = int(offsets[vertex])
            slot = first + int(rng.random() * (int(offsets[vertex + 1]) - first))
            vertex = int(slots[slot, 1 if rng.getrandbits(32) < slots[slot, 0] else 2])
            if levels[vertex] > highest:
                records[walk], highest = records[walk] + 1, levels[vertex]
    return np.array(records)


def graph_rates() -> dict[str, float]:
    graph = large_graph()
    levels = np.random.default_rng(1).permutation(VERTICES).astype(np.int32)
    levels[0] = 0
    ours(graph, levels, 2**12)
    rates, means = {}, []
    for title, method, walks in [
        ("simulate_records", ours, 2**15),
        ("NumPy", vectorised, 2**15),
        ("Python loop", looped, 2**10),
    ]:
        seconds, records = timed(method, graph, levels, walks)
        rates[title] = walks * STEPS / seconds
        means.append(records.mean())
    if np.ptp(means) > 0.4:
        sys.exit(f"The three methods disagree on the mean records: {means}")
    return rates


if __name__ == "__main__":
    print(json.dumps(graph_rates()))
