"""`ppl fit` on a gzipped h5ad file that is sorted by cell type: its memory, its steps beside those
on a matrix in memory, and its reading beside anndata's.

usage: scripts/bench files [CELLS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anndata
import numpy as np
import scipy.sparse
from workloads import ROOT

os.environ["PPL_LIBRARY"] = str(ROOT / "build/libppl_capi.so")
sys.path.insert(0, str(ROOT / "python"))
import ppl_svi  # type: ignore[import-not-found]

CODE = """
A[component, gene] ~ Normal(0, 1)
z[cell, component] ~ Normal(0, 1)
counts ~ Poisson(sum(counts, gene) * softmax(dot(z, A), gene))
"""


def write_counts(path: Path, cells: int, genes: int) -> None:
    """Ten types, with from 4% to 10% of their counts not zero."""
    random = np.random.default_rng(0)
    parts = []
    for density in np.linspace(0.04, 0.1, 10):
        columns = random.geometric(density, (cells // 10, int(1.2 * density * genes))).cumsum(1) - 1
        inside = columns < genes
        values = 1 + (random.random(inside.sum(), np.float32) < 0.04).astype(np.float32)
        offsets = np.append(0, inside.sum(1).cumsum())
        parts.append(
            scipy.sparse.csr_matrix((values, columns[inside], offsets), (cells // 10, genes))
        )
    anndata.AnnData(scipy.sparse.vstack(parts, "csr")).write_h5ad(path, compression="gzip")


def report(folder: Path, cells: int, genes: int, components: int, batch: int) -> None:
    write_counts(folder / "cells.h5ad", cells, genes)
    start = time.perf_counter()
    adata = anndata.read_h5ad(folder / "cells.h5ad")
    theirs = time.perf_counter() - start
    program = ROOT / "build/ppl"
    subprocess.run([program, "inspect", folder / "cells.h5ad"], check=True, capture_output=True)
    ours = time.perf_counter() - start - theirs
    print(f"{cells} cells: repacked in {ours:.2f} s, where anndata reads in {theirs:.2f} s")

    spec = folder / "spec.toml"
    spec.write_text(
        'data.counts = { file = "cells.h5ad", dims = ["cell", "gene"] }\n'
        f"plates = {{ cell.batch = {batch}, component = {components} }}\n"
        'fit = { learning_rate = 0.01, steps = 400, device = "cpu" }\n'
        f"model.code = '''{CODE}'''\n"
    )
    for guide in ("map", "mean-field"):
        command = [program, "fit", spec, "--guide", guide, "--out", folder / guide, "-q", "--force"]
        subprocess.run(list(map(str, command)), check=True)
        run = json.loads((folder / guide / "run.json").read_text())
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
