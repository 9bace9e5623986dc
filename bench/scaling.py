"""The flagship's step with more data, fewer threads and narrower vectors.

usage: scripts/bench scaling [WORD...]
"""

import sys

from workloads import chosen, measure

CHANGES = ["", "--threads 1", "--avx2", "--cells 10", "--genes 10"]

for workload in chosen(["poisson_softmax", "mean-field", *sys.argv[1:]]):
    if len(workload.name.split()) > 3:
        continue
    print(workload.name)
    for change in CHANGES:
        result = measure(workload.command("ppl", *change.split()))
        plan, scratch = result["planned_bytes"] / 2**20, result["scratch_bytes"] / 2**20
        print(
            f"  {change or 'as it is':<12} {result['step_ms']:>9.4g} ms, plan {plan:.2f} MiB, "
            f"scratch {scratch:.2f} MiB, read from disk {result['read_from_disk_mib']:.0f} MiB",
            flush=True,
        )
