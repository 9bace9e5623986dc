"""`ppl fit` at scale: an encoder's memory as cells grow, and the speed and traffic of two ranks.

usage: scripts/bench atlas-scale [memory | ranks | traffic]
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


def traffic(counts: Path) -> None:
    """The bytes are Open MPI's own count, in a longer fit less those in a shorter one."""
    write_counts(counts, 10_240, 20_000, gzip=False, spread=0)
    spec = write_spec(counts, 32, 256)
    log = counts.with_name("sent")
    settings = {"enable": "2", "enable_output": "3", "filename": str(log)}
    mpi = [word for key in settings for word in ("--mca", f"pml_monitoring_{key}", settings[key])]
    for options in ([], ["--amortize", "z"]):
        sent = []
        for steps in ("50", "150"):
            run = fit(spec, "--steps", steps, "--draws", "1", *options, ranks=2, mpi=mpi)
            lines = log.with_suffix(".0.prof").read_text().splitlines()
            sent.append(sum(int(line.split()[3]) for line in lines if line.startswith("I\t")))
        print(
            f"{' '.join(options):<13} a rank sends {(sent[1] - sent[0]) / 100:.0f} bytes in a step "
            f"of {run['step_ms']:.3g} ms, and plans {run['planned_bytes'] / 2**20:.1f} MiB",
            flush=True,
        )


with tempfile.TemporaryDirectory() as scratch:
    for part in (memory, ranks, traffic):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(Path(scratch) / "cells.h5ad")
