"""Prints, as JSON, the CPU seconds of Table 1's nine MLW cells at two patiences, without compilation."""

import json
import time

from mlw_jax.sweeps import table1
from mlw_jax.sweeps.results import results


def seconds(seeds: int, patience: int) -> float:
    jobs = [job for job in table1.jobs(seeds, patience) if job.learner.name == "mlw"]
    began = time.process_time()
    results(jobs, "leap")
    return time.process_time() - began


if __name__ == "__main__":
    seconds(seeds=1, patience=1)
    print(json.dumps([seconds(10, 10**7), seconds(10, 10**12)]))
