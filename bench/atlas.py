"""`ppl fit` at scale: the memory of an encoder as cells grow, and the throughput of two ranks.

usage: scripts/bench atlas-scale [memory | ranks]
"""

import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from counts import fit, write_counts, write_spec
from workloads import verdict

ROUNDS = 3


def memory(counts: Path) -> None:
    peaks = []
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
            if options:
                peaks.append(run["peak_rss_bytes"])
    print(
        f"{peaks[1] / peaks[0]:.2f}x with an encoder;",
        verdict("1.25x", peaks[1] <= 1.25 * peaks[0]),
    )


def step_ms(spec: Path, ranks: int = 1) -> float:
    return float(fit(spec, "--threads", "1", "--draws", "1", ranks=ranks)["step_ms"])


def ranks(counts: Path) -> None:
    """Two fits side by side, which share nothing, show what the machine allows."""
    for spread in (0, 0.03):
        print(f"From {0.07 - spread:.0%} non-zero in the first rows to {0.07 + spread:.0%}")
        write_counts(counts, 100_000, 20_000, gzip=False, spread=spread)
        spec = write_spec(counts, 32, 256)
        specs = [spec, Path(shutil.copy(spec, spec.with_stem("other")))]
        times: dict[str, list[float]] = {"one rank": [], "two ranks": [], "two fits": []}
        for _ in range(ROUNDS):
            times["one rank"].append(step_ms(spec))
            times["two ranks"].append(step_ms(spec, ranks=2))
            with ThreadPoolExecutor() as pool:
                times["two fits"].append(max(pool.map(step_ms, specs)))
        for name, found in times.items():
            step = statistics.median(found)
            cells = 256 if name == "one rank" else 512
            print(
                f"  {name}: {step:.3g} ms a step ({min(found):.3g} to {max(found):.3g}), "
                f"{1e3 * cells / step:.0f} cells a second",
                flush=True,
            )


with tempfile.TemporaryDirectory() as scratch:
    for part in (memory, ranks):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(Path(scratch) / "cells.h5ad")
