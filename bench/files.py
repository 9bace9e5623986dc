"""`ppl fit` on a gzipped h5ad file that is sorted by cell type: its memory, its steps beside those
on a matrix in memory, and its reading beside anndata's.

usage: scripts/bench files [CELLS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
from counts import fit, write_counts, write_spec
from workloads import ROOT

os.environ["PPL_LIBRARY"] = str(ROOT / "build/libppl_capi.so")
sys.path.insert(0, str(ROOT / "python"))
import ppl_svi  # type: ignore[import-not-found]


def report(folder: Path, cells: int, genes: int, components: int, batch: int) -> None:
    write_counts(folder / "cells.h5ad", cells, genes, gzip=True)
    start = time.perf_counter()
    adata = anndata.read_h5ad(folder / "cells.h5ad")
    theirs = time.perf_counter() - start
    program = ROOT / "build/ppl"
    subprocess.run([program, "inspect", folder / "cells.h5ad"], check=True, capture_output=True)
    ours = time.perf_counter() - start - theirs
    print(f"{cells} cells: repacked in {ours:.2f} s, where anndata reads in {theirs:.2f} s")

    spec = write_spec(folder / "cells.h5ad", components, batch)
    for guide in ("map", "mean-field"):
        run = fit(spec, "--guide", guide)
        held = ppl_svi.fit(spec, {"counts": adata}, guide=guide, progress=False).record
        print(
            f"  {guide:<10} plan {run['planned_bytes'] / 2**20:.2f} MiB, "
            f"RSS {run['peak_rss_bytes'] / 2**20:.0f} MiB, {run['step_ms']:.3g} ms a step, "
            f"and {held['step_ms']:.3g} ms from memory",
            flush=True,
        )


with tempfile.TemporaryDirectory() as scratch:
    report(Path(scratch), 200, 2000, 12, 10)
    report(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000, 20_000, 32, 256)
