"""Results in an AnnData, columns that the model did not use, and expressions of a prediction."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import ppl_svi
import pytest
from scipy import sparse, special, stats

DENOISING = Path(__file__).resolve().parents[2] / "examples/specs/denoising.toml"
PLATES = {"component": 2, "cell": {"batch": 64}}
pytestmark = pytest.mark.filterwarnings("ignore:.*plate .gene.")


def simulated(cells, seed):
    """Gene 0 is silent, so the fit leaves it out. Genes are labelled by their symbols."""
    kind = np.arange(cells) % 2
    shares = special.softmax(np.random.default_rng(0).normal(size=(2, 30)), 1)[kind]
    counts = np.random.default_rng(seed).poisson(200 * shares) * (np.arange(30) > 0)
    adata = anndata.AnnData(sparse.csr_matrix(counts.astype("float32")))
    adata.obs_names = [f"c{seed}_{i}" for i in range(cells)]
    adata.var_names = [f"ENSG{i:011}" for i in range(30)]
    adata.var["symbol"] = [f"G{i}" for i in range(30)]
    return adata, kind, 1e4 * shares[:, 1:] / shares[:, 1:].sum(1, keepdims=True)


@pytest.fixture(scope="module")
def fitted():
    adata, kind, truth = simulated(200, 1)
    return ppl_svi.fit(DENOISING, adata, PLATES, guide="structured"), adata, kind, truth


def test_results_go_to_their_places_by_label(fitted):
    fit, adata, _, truth = fitted
    shuffled = fit.to_anndata(adata[::-1].copy(), denoised="expression", first='z["1"]')
    np.testing.assert_allclose(shuffled.obsm["z"][::-1], fit.mean("z"), rtol=1e-6)
    np.testing.assert_allclose(shuffled.varm["A"][1:], fit.mean("A").T, rtol=1e-6)
    np.testing.assert_allclose(shuffled.obs["first"][::-1], fit.mean("z")[:, 0], atol=0.12)
    assert np.isnan(shuffled.var["baseline_mean"].iloc[0])
    raw = 1e4 * adata.X[:, 1:].toarray() / np.asarray(adata.X.sum(1))
    assert np.std(shuffled.layers["denoised"][::-1, 1:] - truth) < np.std(raw - truth) / 2
    with pytest.raises(ppl_svi.InputError, match='lacks some labels of plate "cell"'):
        fit.to_anndata(adata[:5].copy())


def test_an_expression_groups_by_a_column_that_came_after_the_fit(fitted):
    fit, adata, kind, _ = fitted
    for names in (["B", "T"], ["T", "B"], ["1", "0"], [1, 0]):
        adata.obs["cluster"] = np.array(names)[kind]
        found = fit.labelled("mean_by(z, cluster)").to_pandas()
        expected = pd.DataFrame(fit.mean("z")).groupby(adata.obs["cluster"].to_numpy()).mean()
        assert list(found.index) == sorted(names)
        np.testing.assert_allclose(found, expected, atol=0.02)
    fit.annotate(pd.DataFrame({"dose": np.arange(200.0)}, adata.obs_names)[::-1])
    np.testing.assert_allclose(fit.mean("2 * dose"), 2 * np.arange(200))


def test_a_query_takes_expressions_and_has_a_status(fitted):
    query, kind, truth = simulated(90, 2)
    query.obs["kind"] = np.array(["a", "b"])[kind]
    mapped = fitted[0].predict(query)
    assert mapped.status == "converged"
    # The prior pulls the rarest gene from 28 to 37, under NUTS too.
    found = mapped.mean("mean_by(expression, kind)")
    np.testing.assert_allclose(found, truth[:2], rtol=0.25, atol=5)
    assert mapped.to_anndata(query).obsm["z"].shape == (90, 2)
    with pytest.raises(ppl_svi.InputError, match="is the data and not their prediction"):
        mapped.mean("counts > 3")
    assert fitted[0].predict(query, steps=1).status == "step-limit"


def test_the_command_writes_an_h5ad_and_reads_new_columns(ppl, tmp_path):
    adata, kind, _ = simulated(200, 1)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    changes = ["--set=data.counts.file=cells.h5ad", "--set=plates.component=2"]
    ppl("fit", DENOISING, *changes, "--guide=structured", "--out=fit")
    ppl("export", "fit", "denoised=expression", "--out=results.h5ad")
    written, fit = anndata.read_h5ad(tmp_path / "results.h5ad"), ppl_svi.load(tmp_path / "fit")
    assert list(written.obs_names) == list(adata.obs_names)
    np.testing.assert_allclose(written.varm["A"], fit.mean("A").T, rtol=1e-6)
    np.testing.assert_allclose(written.layers["denoised"], fit.mean("expression"), rtol=1e-6)
    assert "own input" in ppl("export", "fit", "--out=cells.h5ad", "--force", status=2).stderr

    adata.obs["cluster"] = pd.Categorical(kind)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata.obs.rename(columns={"cluster": "group"})[::-1].to_csv(tmp_path / "more.csv")
    in_file = ppl("summary", "fit", "mean_by(z, cluster)", "--csv").stdout.splitlines()
    beside = ppl("summary", "fit", "mean_by(z, group)", "--csv", "--columns=more.csv").stdout
    assert len(in_file) == 5 and beside.splitlines()[1:] == in_file[1:]


@pytest.mark.parametrize("batch", [2, 100])
def test_groups_leave_out_what_is_missing(batch):
    table = pd.DataFrame({"g": ["a", "b", "a", None, "b"], "x": [1, 2, 4, 8, np.nan]})
    code = "m ~ Normal(0, 1)\ns = sum_by(x, g)\nr = mean_by(x, g)\nreport s\nreport r"
    fit = ppl_svi.fit(code, table, {"row": {"batch": batch}}, steps=1)
    assert list(fit.mean("s")) == [5, 2] and list(fit.mean("r")) == [2.5, 2]


def test_calls_are_those_of_benjamini_and_hochberg():
    y = np.array([0.1, -5, 3, 1, 2.9, -0.5])
    fit = ppl_svi.fit("m[row] ~ Flat()\ny ~ Normal(m, 1)", {"t": {"y": y}}, guide="mean-field")
    expected = stats.false_discovery_control(2 * stats.norm.sf(abs(y)))
    np.testing.assert_allclose(fit.calls("m", 1)["q"].sort_index(), expected, rtol=1e-3)
    assert set(fit.calls("m").index) == {1, 2, 4}


def test_repeated_names_of_cells_keep_their_places():
    adata = simulated(20, 1)[0]
    adata.obs_names = ["a", "a", *adata.obs_names[2:]]
    fit = ppl_svi.fit("m[cell] ~ Normal(0, 1)\ncounts ~ Poisson(exp(m))", adata, guide="map")
    np.testing.assert_allclose(fit.to_anndata(adata).obs["m_mean"], fit.mean("m"))
