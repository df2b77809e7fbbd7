"""Prints, as JSON, the CPU seconds of Table 1's nine MLW cells at two patiences, without compilation."""

import json
import time

import mlw_jax as mlw
from mlw_jax.sweeps import table1


def seconds(patience: int) -> float:
    arguments = table1.grid(patience=patience, engine="leap").arguments | {
        "learners": mlw.MultiLayeredWinnow()
    }
    began = time.process_time()
    mlw.sweep(**arguments)
    return time.process_time() - began


if __name__ == "__main__":
    seconds(patience=1)
    print(json.dumps([seconds(10**7), seconds(10**12)]))
