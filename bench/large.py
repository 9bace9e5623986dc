"""Whole fits of large models with no setting, optionally beside another build of ppl.

usage: scripts/bench large [--before PROGRAM] [--specs FOLDER] [NAME...]

FOLDER has the specs, if they are to be those of the other build. The atlas is fitted only if it is
named, since the other build may take an hour over it.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from counts import write_counts, write_spec
from large_data import EXAMPLES
from workloads import ROOT, verdict


def fit(program: Path, spec: Path) -> tuple[float, float]:
    """Prints a line, and returns the seconds of the whole command and the ELBO."""
    out = spec.parent / "out"
    start = time.perf_counter()
    subprocess.run(
        [program, "fit", spec, "--out", out, "-q", "--force"], check=True, capture_output=True
    )
    seconds = time.perf_counter() - start
    run = json.loads((out / "run.json").read_text())
    print(
        f"  {run['method']:<10} {seconds:6.1f} s, ELBO {run['elbo']:.0f}, {run['status']} after "
        f"{run['steps']} steps, RSS {run['peak_rss_bytes'] / 2**20:.0f} MiB",
        flush=True,
    )
    return seconds, run["elbo"]


def write_case(name: str, folder: Path, specs: Path) -> Path:
    """Writes the data, and returns the spec."""
    if name == "atlas":
        write_counts(folder / "atlas.h5ad", 100_000, 20_000, gzip=False)
        return write_spec(folder / "atlas.h5ad", components=32, batch=256, keys="")
    EXAMPLES[name](folder, np.random.default_rng(0))
    return Path(shutil.copy(specs / f"{name}.toml", folder))


parser = argparse.ArgumentParser()
parser.add_argument("--before", type=Path)
parser.add_argument("--specs", type=Path, default=ROOT / "examples/specs")
parser.add_argument("names", nargs="*", default=list(EXAMPLES))
arguments = parser.parse_args()
for name in arguments.names:
    print(name, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        spec = write_case(name, Path(scratch), arguments.specs)
        seconds, elbo = fit(ROOT / "build/ppl", spec)
        if arguments.before:
            seconds_before, elbo_before = fit(arguments.before, spec)
            print(
                " ",
                verdict("a fifth of the time", seconds <= seconds_before / 5) + ",",
                verdict("its ELBO", elbo >= elbo_before),
            )
