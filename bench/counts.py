"""Simulated counts in an h5ad file, and `ppl fit` of the flagship on them."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import scipy.sparse
from workloads import ROOT

MPIRUN = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus"]
FEW_STEPS = 'learning_rate = 0.01, steps = 400, device = "cpu"'
CODE = """
A[component, gene] ~ Normal(0, 1)
z[cell, component] ~ Normal(0, 1)
counts ~ Poisson(sum(counts, gene) * softmax(dot(z, A), gene))
"""


def write_counts(path: Path, cells: int, genes: int, *, gzip: bool, spread: float = 0.03) -> None:
    """Ten types in turn, whose shares of non-zero counts rise from 7% - spread to 7% + spread."""
    random = np.random.default_rng(0)
    parts = []
    for density in np.linspace(0.07 - spread, 0.07 + spread, 10):
        columns = random.geometric(density, (cells // 10, int(1.2 * density * genes))).cumsum(1) - 1
        inside = columns < genes
        values = 1 + (random.random(inside.sum(), np.float32) < 0.04).astype(np.float32)
        offsets = np.append(0, inside.sum(1).cumsum())
        parts.append(
            scipy.sparse.csr_matrix((values, columns[inside], offsets), (cells // 10, genes))
        )
    anndata.AnnData(scipy.sparse.vstack(parts, "csr")).write_h5ad(
        path, compression="gzip" if gzip else None
    )


def write_spec(counts: Path, components: int, batch: int, keys: str = FEW_STEPS) -> Path:
    spec = counts.with_suffix(".toml")
    spec.write_text(
        f'data.counts = {{ file = "{counts.name}", dims = ["cell", "gene"] }}\n'
        f"plates = {{ cell.batch = {batch}, component = {components} }}\n"
        f"fit = {{ {keys} }}\n"
        f"model.code = '''{CODE}'''\n"
    )
    return spec


def fit(spec: Path, *options: str, ranks: int = 1, mpi: Sequence[str] = ()) -> dict[str, Any]:
    """What run.json holds afterwards."""
    out = spec.with_suffix("")
    launcher = [*MPIRUN, *mpi, "-n", ranks] if ranks > 1 else []
    command = [*launcher, ROOT / "build/ppl", "fit", spec, "--out", out, "-q", "--force", *options]
    subprocess.run(list(map(str, command)), check=True)
    return dict(json.loads((out / "run.json").read_text()))
