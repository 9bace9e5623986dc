"""What the tests of the spec language share."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

# One step too small to move anything, so the ELBO is the log density at the starting values.
STAND_STILL = ["--guide", "map", "--steps", 1, "--learning-rate", 1e-30, "--precision", "float64"]

measures_memory = pytest.mark.skipif(
    "PPL_SANITIZED" in os.environ, reason="the sanitizers hold memory of their own"
)
# Seconds after which a whole fit counts as hung. The sanitizers slow one many times over.
PATIENCE = 3000 if "PPL_SANITIZED" in os.environ else 300


def edit_checkpoint(folder):
    """Takes off the seal, and opens the file for writing."""
    with (folder / "checkpoint.h5").open("r+b") as file:
        file.write(bytes(512))
    return h5py.File(folder / "checkpoint.h5", "r+")


def close(expected, tolerance=1e-8):
    return pytest.approx(np.asarray(expected, float), rel=tolerance, abs=tolerance, nan_ok=True)


def table(name, plate, keys=""):
    """The entry of [data] for NAME.csv."""
    return f'data.{name} = {{ file = "{name}.csv", dims = ["{plate}"]{keys and ", "}{keys} }}\n'


def code(lines):
    return f"model.code = '''\n{lines}\n'''\n"


def reporting(expression, lines=""):
    """A model that reports `r`. It has a latent, since a fit needs one."""
    return code(f"spare ~ Normal(0, 1)\n{lines}\nr = {expression}\nreport r")


def init(**values):
    return "".join(f"fit.init.{k} = {np.asarray(v).tolist()}\n" for k, v in values.items())


@dataclass
class Results:
    folder: Path

    def __getitem__(self, name):
        with h5py.File(self.folder / "moments.h5") as moments:
            return moments[name]["mean"][()]

    def sd(self, name):
        with h5py.File(self.folder / "moments.h5") as moments:
            return moments[name]["sd"][()]

    def labels(self, name):
        """Of each element, as summary.csv has them."""
        names = self.summary.index
        return [each[len(name) + 1 : -1] for each in names if each.startswith(name + "[")]

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text())

    @property
    def summary(self):
        return pd.read_csv(self.folder / "summary.csv", index_col="name")

    @property
    def reliability(self):
        return self.run["diagnostics"]["reliability"]

    @property
    def log_density(self):
        return self.run["elbo"]

    @property
    def warnings(self):
        return "\n".join(self.run["warnings"])


def write_h5ad(path, matrix, obs=None, var=None, layers=None):
    """Cells are c1, c2, ..., genes g1, g2, ... A column of (categories, codes) is categorical."""

    def write_frame(group, labels, columns):
        group.attrs.update({"encoding-type": "dataframe", "_index": "_index"})
        group.attrs.create("column-order", list(columns), dtype=h5py.string_dtype())
        group["_index"] = labels
        for name, column in columns.items():
            if isinstance(column, tuple):
                stored = group.create_group(name)
                stored.attrs["encoding-type"] = "categorical"
                stored["categories"], stored["codes"] = column
            else:
                group[name] = column

    with h5py.File(path, "w") as file:
        file["X"] = np.asarray(matrix, "float32")
        cells, genes = file["X"].shape
        write_frame(file.create_group("obs"), [f"c{i + 1}" for i in range(cells)], obs or {})
        write_frame(file.create_group("var"), [f"g{i + 1}" for i in range(genes)], var or {})
        for name, layer in (layers or {}).items():
            file[f"layers/{name}"] = np.asarray(layer, "float32")
