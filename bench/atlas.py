"""`ppl fit` at scale: the memory of an encoder as cells grow, and the throughput of two ranks.

usage: scripts/bench atlas-scale [memory | ranks]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from counts import fit, write_counts, write_spec

ROUNDS = 3


def memory(counts: Path) -> None:
    for cells in (100_000, 1_000_000):
        write_counts(counts, cells, 1000, gzip=False)
        spec = write_spec(counts, 32, 256)
        for options in (["--amortize", "z"], []):
            run = fit(spec, "--epochs", "1", *options)
            print(
                f"{cells:>8} cells {' '.join(options):<13} plan {run['planned_bytes'] / 2**20:.1f} "
                f"MiB, RSS {run['peak_rss_bytes'] / 2**20:.1f} MiB, {run['step_ms']:.3g} ms a step",
                flush=True,
            )


def ranks(counts: Path) -> None:
    write_counts(counts, 100_000, 20_000, gzip=False)
    spec = write_spec(counts, 32, 256)
    times: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(ROUNDS):
        for count, found in times.items():
            run = fit(spec, "--threads", "1", "--steps", "200", "--draws", "1", ranks=count)
            found.append(run["step_ms"])
    for count, found in times.items():
        step = statistics.median(found)
        print(
            f"{count} ranks: {step:.3g} ms a step ({min(found):.3g} to {max(found):.3g}), "
            f"{1e3 * count * 256 / step:.0f} cells a second"
        )


with tempfile.TemporaryDirectory() as scratch:
    for part in (memory, ranks):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(Path(scratch) / "cells.h5ad")
