"""Checkpoints of format 1 that release 0.1 wrote, by each method, and with an encoder.

Each was stopped before it had converged, and lies beside the summary that was written with it. The
paths that it records lead nowhere, as after a move to another machine.
"""

import io
import json
import shutil

import h5py
import numpy as np
import pandas as pd
import ppl_svi as ppl
import pytest
from pytest import approx

STEPS = {"fixed-draws": 2, "stochastic": 3000, "amortized": 3000}
OPTIONS = {
    "fixed-draws": [],
    "stochastic": ["--set", "plates.gene.batch=1", "--precision", "float32"],
    "amortized": ["--set", "plates.gene.batch=1", "--precision", "float32", "--amortize", "z"],
}
MEAN = np.array([2, 3, 0.5, 1, 1.5, 2, 0, 3])
SD = np.sqrt([1 / 4] + [1 / 2] * 7)


@pytest.fixture(params=STEPS)
def folder(request, release, tmp_path):
    return shutil.copytree(release / "fits" / request.param, tmp_path / request.param)


@pytest.fixture
def frozen(folder):
    return read_summary(folder / "summary.csv")


def read_summary(source):
    return pd.read_csv(source, index_col="name")[["mean", "sd", "q5", "q50", "q95"]]


def check_same(summary, frozen):
    assert list(summary.index) == list(frozen.index)
    assert summary[frozen.columns].to_numpy() == approx(frozen.to_numpy(), abs=1e-5)


def check_closed_form(summary):
    assert summary["mean"].to_numpy() == approx(MEAN, abs=0.2)
    assert summary["sd"].to_numpy() == approx(SD, abs=0.15)


def test_the_checkpoint_alone_gives_the_summary(cli, folder, frozen):
    (folder / "summary.csv").unlink()
    (folder / "run.json").unlink()
    summary = read_summary(io.StringIO(cli("summary", folder, "--csv").stdout))
    check_same(summary, frozen)
    check_closed_form(summary)


def test_python_loads_it(folder, frozen):
    fit = ppl.load(folder)
    assert (fit.status, fit.steps) == ("step-limit", STEPS[folder.name])
    check_same(fit.summary(), frozen)


def test_predicting(cli, folder, frozen, tmp_path):
    cli("predict", folder, "--out", "new", "--draws", 4000)
    cook, lake, *z = frozen["mean"]
    with h5py.File(tmp_path / "new" / "moments.h5") as moments:
        assert moments["y/mean"][:] == approx([cook, lake, cook, cook], abs=0.1)
        assert moments["counts/mean"][:].ravel() == approx(z, abs=0.1)


def test_resuming_on_the_command_line(cli, release, folder, frozen):
    def resume(*options):
        spec = release / "specs" / "stored.toml"
        cli("fit", spec, "--out", folder, "--resume", *OPTIONS[folder.name], *options)
        return json.loads((folder / "run.json").read_text())

    (folder / "summary.csv").unlink()
    assert resume("--steps", STEPS[folder.name])["steps"] == STEPS[folder.name]
    check_same(read_summary(folder / "summary.csv"), frozen)

    record = resume()
    method = folder.name.replace("amortized", "stochastic")
    assert (record["status"], record["method"]) == ("converged", method)
    assert record["steps"] > STEPS[folder.name]
    check_closed_form(read_summary(folder / "summary.csv"))


def test_resuming_in_python(release, folder):
    data = {"houses": release / "data" / "houses.csv", "counts": release / "data" / "wide.csv"}
    fit = ppl.load(folder, data).run(1)
    assert fit.steps == STEPS[folder.name] + 1
    check_closed_form(fit.summary())
