"""The flagship's step with more data, fewer threads and narrower vectors.

usage: scripts/bench scaling [WORD...]
"""

import statistics
import sys

from workloads import chosen, measure

CHANGES = ["", "--threads 1", "--avx2", "--cells 10", "--genes 10"]
ROUNDS = 3

for workload in chosen(["poisson_softmax", "mean-field", *sys.argv[1:]]):
    if len(workload.name.split()) > 3:
        continue
    print(workload.name)
    rounds = [
        [measure(workload.command("ppl", *change.split())) for change in CHANGES]
        for _ in range(ROUNDS)
    ]
    for change, results in zip(CHANGES, zip(*rounds, strict=True), strict=True):
        times = [result["step_ms"] for result in results]
        plan, scratch = results[0]["planned_bytes"] / 2**20, results[0]["scratch_bytes"] / 2**20
        from_disk = max(result["read_from_disk_mib"] for result in results)
        print(
            f"  {change or 'as it is':<12} {statistics.median(times):>9.4g} ms "
            f"({min(times):.3g} to {max(times):.3g}), plan {plan:.2f} MiB, "
            f"scratch {scratch:.2f} MiB, read from disk {from_disk:.0f} MiB",
            flush=True,
        )
