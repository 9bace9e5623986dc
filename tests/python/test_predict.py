"""ppl predict, against closed forms."""

import json

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats

TWO_LEVELS = """
[data]
houses = { file = "houses.csv", dims = ["house"] }
[model]
code = '''
a[county] ~ Normal(1, 2)
centred = x - mean(x, house)
y ~ Normal(a[county] + 3 * centred, 1)
'''
"""


def elpd(loo):
    """ArviZ 1 has renamed it."""
    return loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo


def summary(folder):
    return pd.read_csv(folder / "summary.csv", index_col="name")


def check(row, mean, sd):
    """To within four standard errors of 1,000 draws, and a little for the fit."""
    assert row["mean"] == pytest.approx(mean, abs=0.15 * sd)
    assert row["sd"] == pytest.approx(sd, rel=0.12)


@pytest.fixture
def houses(fit, tmp_path):
    """In county A the residuals add up to 8 over 4 houses, so a[A] is Normal(33/17, 4/17)."""
    (tmp_path / "houses.csv").write_text(
        "county,x,y\nA,10,2\nA,10,2\nA,11,5\nA,9,-1\nB,10,0\nB,10,NA\n"
    )
    return fit(TWO_LEVELS)


def test_the_fitted_rows_are_predicted_with_their_log_likelihood(houses, ppl, tmp_path):
    (tmp_path / "houses.csv").unlink()
    ppl("predict", houses, "--out", "checks", "--log-likelihood")
    table = summary(tmp_path / "checks")
    check(table.loc["y[3]"], 33 / 17 + 3, np.sqrt(1 + 4 / 17))
    check(table.loc["y[6]"], 0.2, np.sqrt(1.8))

    data = arviz.from_netcdf(tmp_path / "checks" / "posterior.nc")
    np.testing.assert_array_equal(data.observed_data["y"], [2, 2, 5, -1, 0, np.nan])
    level = data.posterior["a"].sel(county="A").values
    pointwise = data.log_likelihood["y"]
    np.testing.assert_allclose(pointwise.sel(house=3), stats.norm.logpdf(5, level + 3), rtol=1e-4)
    assert data.posterior_predictive["y"].dims == ("chain", "draw", "house")
    assert np.isfinite(elpd(arviz.loo(data)))


def test_new_rows_keep_the_training_mean_and_need_no_outcome(houses, ppl, tmp_path):
    (tmp_path / "houses.csv").unlink()
    (tmp_path / "new.csv").write_text("house,x,county\nh1,20,B\nh2,12,A\n")
    ppl("predict", houses, "--out", "new", "--set", "data.houses.file=new.csv")
    table = summary(tmp_path / "new")
    assert list(table.index) == ["y[h1]", "y[h2]"]
    check(table.loc["y[h1]"], 30.2, np.sqrt(1.8))
    check(table.loc["y[h2]"], 33 / 17 + 6, np.sqrt(1 + 4 / 17))


def test_an_unseen_level_needs_a_policy(houses, ppl, tmp_path):
    (tmp_path / "new.csv").write_text("x,county,y\n10,C,6\n10,A,50\n")
    call = ["predict", houses, "--set", "data.houses.file=new.csv", "--out"]
    message = ppl(*call, "refused", status=2).stderr
    assert 'holds "C" at house "1"' in message and "--new-levels prior" in message
    assert not (tmp_path / "refused").exists()

    ppl(*call, "prior", "--new-levels", "prior")
    check(summary(tmp_path / "prior").loc["y[1]"], 1, np.sqrt(5))
    ppl(*call, "fitted", "--new-levels", "fit")
    table = summary(tmp_path / "fitted")
    check(table.loc["a[C]"], 5, np.sqrt(0.8))
    check(table.loc["a[A]"], 33 / 17, np.sqrt(4 / 17))


def test_new_rows_must_have_their_covariates(houses, ppl, tmp_path):
    (tmp_path / "new.csv").write_text("county\nA\n")
    done = ppl("predict", houses, "--out", "new", "--set", "data.houses.file=new.csv", status=2)
    assert 'needs "houses.x", which is missing' in done.stderr


def test_a_fit_is_never_replaced_by_its_predictions(houses, ppl):
    assert "holds a fit" in ppl("predict", houses, "--out", houses, "--force", status=2).stderr
    done = ppl("predict", houses, "--out", "new", "--set", "fit.guide=map", status=2)
    assert "takes the guide from the fit" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--set", "plates.row.batch=2"],
        ["--guide", "full-rank"],
        ["--guide", "low-rank"],
        ["--guide", "laplace"],
        ["--blocks", "row"],
        ["--blocks", "row", "--set", "plates.row.batch=2"],
    ],
)
def test_p1_new_rows_get_fresh_latents_under_any_guide(fit, ppl, tmp_path, options):
    spec = """
    [data]
    y = { values = [0, 2, 4, 6, 8], dims = ["row"] }
    [model]
    code = '''
    mu ~ Normal(1, 0.01)
    z[row] ~ Normal(mu, 1)
    y ~ Normal(z, 1)
    '''
    """
    ppl("predict", fit(spec, *options), "--out", "new", "--set", "data.y.values=[3,-1,1,5,7]")
    table = summary(tmp_path / "new")
    for row, mean in enumerate([2, 0, 1, 3, 4], start=1):
        check(table.loc[f"z[{row}]"], mean, np.sqrt(0.5))


def test_p2_genes_match_by_name(fit, ppl, tmp_path):
    spec = """
    [data]
    counts = { file = "train.csv", dims = ["cell", "gene"] }
    cells = { file = "cells.csv", dims = ["cell"] }
    [model]
    code = '''
    b[gene] ~ Normal(0, 5)
    shift[batch] ~ Normal(0, 0.001)
    counts ~ Poisson(sum(counts, gene) * softmax(b + shift[batch], gene))
    '''
    """
    files = {
        "train.csv": "cell,A,B,C\nc1,1000,2000,7000\nc2,1000,2000,7000\n",
        "cells.csv": "cell,batch\nc2,one\nc1,two\n",
        "query.csv": "cell,C,A,B,D\nq,500,250,250,9000\n",
        "lacking.csv": "cell,C,A\nq,500,250\n",
        "seen.csv": "cell,batch\nq,two\n",
        "unseen.csv": "cell,batch\nq,three\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    fitted = fit(spec)

    def predict(counts, cells, *more, status=0):
        data = ["--set", f"data.counts.file={counts}", "--set", f"data.cells.file={cells}"]
        return ppl("predict", fitted, "--out", "new", "--force", *data, *more, status=status).stderr

    predict("query.csv", "seen.csv")
    warnings = json.loads((tmp_path / "new" / "run.json").read_text())["warnings"]
    assert any(
        '1 of the 4 rows of plate "gene" in "counts" are not used' in warning
        for warning in warnings
    )
    means = summary(tmp_path / "new")["mean"]
    assert list(means.index) == ["counts[q,A]", "counts[q,B]", "counts[q,C]"]
    np.testing.assert_allclose(means, [100, 200, 700], rtol=0.04)

    assert 'lacks "B" of plate "gene"' in predict("lacking.csv", "seen.csv", status=2)
    assert "are missing" in predict("lacking.csv", "seen.csv", "--set", "plates.gene.join=outer")
    assert 'holds "three"' in predict("query.csv", "unseen.csv", status=2)
    predict("query.csv", "unseen.csv", "--new-levels", "prior")


def test_series_go_on_from_the_fitted_end(fit, ppl, tmp_path):
    spec = """
    [data]
    days = { file = "days.csv", dims = ["day"] }
    [model]
    code = '''
    level[day] ~ Normal(prev(level, day, 0), 2)
    y ~ Normal(level, 0.1)
    stock = prev(0.5 * stock + inflow, day, 0)
    total = cumsum(inflow, day)
    report stock
    report total
    '''
    """
    (tmp_path / "days.csv").write_text("day,y,inflow\n1,1,8\n2,3,4\n3,4,2\n")
    (tmp_path / "next.csv").write_text("day,inflow\n4,1\n5,1\n6,1\n7,1\n")
    fitted = fit(spec)
    ppl("predict", fitted, "--out", "new", "--set", "data.days.file=next.csv")
    table = summary(tmp_path / "new")
    check(table.loc["y[4]"], 4, 2)
    check(table.loc["level[7]"], 4, 4)
    assert list(table["mean"].filter(like="stock")) == [6, 4, 3, 2.5]
    assert list(table["mean"].filter(like="total")) == [15, 16, 17, 18]

    done = ppl("predict", fitted, "--out", "again", "--set", "data.days.file=days.csv", status=2)
    assert 'goes on from the last row of "day" in the fit, but "1" comes after "3"' in done.stderr


def test_a_forecast_needs_only_its_length(fit, ppl, tmp_path):
    spec = """
    [data]
    y = { values = [1, 2, 3], dims = ["day"] }
    [model]
    code = '''
    level[day] ~ Normal(prev(level, day, 0) + 1, 1)
    y ~ Normal(level, 0.1)
    '''
    """
    ppl("predict", fit(spec), "--out", "new", "--set", "plates.day.size=9")
    check(summary(tmp_path / "new").loc["y[9]"], 12, 3)


def test_classes_are_predicted_as_probabilities_by_label(fit, ppl, tmp_path):
    spec = """
    [data]
    pets = { file = "pets.csv", dims = ["pet"] }
    [model]
    code = '''
    w[species] ~ Normal(0, 3)
    kind ~ Categorical(logits = w + 0 * (home == "farm"), species)
    '''
    """
    (tmp_path / "pets.csv").write_text("kind,home\n" + "dog,farm\n" * 300 + "cat,flat\n" * 100)
    (tmp_path / "new.csv").write_text("home\nflat\n")
    ppl("predict", fit(spec), "--out", "new", "--set", "data.pets.file=new.csv")
    means = summary(tmp_path / "new")["mean"]
    assert means.to_dict() == pytest.approx({"kind[1,cat]": 0.25, "kind[1,dog]": 0.75}, abs=0.06)


def test_a_large_matrix_is_read_again_only_for_its_own_rows(fit, ppl, tmp_path):
    spec = """
    [data]
    counts = { file = "counts.csv", dims = ["cell", "gene"] }
    [plates]
    cell = { batch = 64 }
    [model]
    code = '''
    b[gene] ~ Normal(0, 1)
    z[cell] ~ Normal(0, 1)
    counts ~ Poisson(sum(counts, gene) * softmax(b, gene) * exp(0.01 * z))
    '''
    """
    counts = pd.DataFrame(np.random.default_rng(0).poisson(9, (600, 500))).add_prefix("g")
    counts.to_csv(tmp_path / "counts.csv", index=False)
    counts[:3].to_csv(tmp_path / "few.csv", index=False)
    fitted = fit(spec, "--steps", 20, "--draws", 2)
    (counts + 1).to_csv(tmp_path / "counts.csv", index=False)

    assert "the data have changed" in ppl("predict", fitted, "--out", "old", status=2).stderr
    ppl("predict", fitted, "--out", "new", "--set", "data.counts.file=few.csv", "--steps", 5)
    assert len(summary(tmp_path / "new")) == 3 * 500 + 3
    assert len(ppl("summary", fitted, "exp(z)").stdout.splitlines()) == 601


WALK = """
data.days = { file = "days.csv", dims = ["day"] }
model.code = '''
level[day] ~ Normal(prev(level, day, 0), 1)
y ~ Normal(level, 0.01)
'''
"""


def test_one_known_outcome_does_not_narrow_the_rest_of_a_forecast(fit, ppl, csv, tmp_path):
    csv("days", day=[10, 20, 30], y=[1, 2, 3])
    csv("next", day=range(40, 140, 10), y=[5] + [None] * 9)
    ppl("predict", fit(WALK), "--out", "new", "--set", "data.days.file=next.csv")
    check(summary(tmp_path / "new").loc["y[130]"], 5, 3)

    ppl("predict", "out", "--out", "sized", "--set", "plates.day.size=4")
    check(summary(tmp_path / "sized").loc["y[70]"], 3, 2)


def test_rows_without_outcomes_pass_a_filter_on_them_and_have_no_likelihood(fit, ppl, csv):
    csv("days", day=[1, 2, 3], y=[1, 2, -9])
    csv("next", day=[3, 4], why=[1, 2])
    fit(WALK + 'plates.day.keep = "y > 0"')
    call = ["predict", "out", "--out", "new", "--set", "data.days.file=next.csv"]
    assert "needs outcomes" in ppl(*call, "--log-likelihood", status=2).stderr
    assert "so all are kept" in ppl(*call).stderr


def test_new_rows_may_lack_one_of_two_modalities(fit, ppl, csv, tmp_path):
    spec = """
    data.t = { file = "t.csv", dims = ["cell"] }
    data.counts = { file = "counts.csv", dims = ["cell", "protein"] }
    model.code = '''
    z[cell] ~ Normal(0, 1)
    y ~ Normal(z, 1)
    b[protein] ~ Normal(0, 1)
    counts ~ Poisson(sum(counts, protein) * softmax(b * z, protein))
    '''
    """
    csv("t", cell=["a", "b"], y=[1, -1])
    csv("counts", cell=["a", "b"], p=[3, 1], q=[1, 4])
    csv("new", cell=["c"], y=[4])
    done = ppl("predict", fit(spec), "--out", "new", "--set", "data.t.file=new.csv")
    assert "are left out" in done.stderr
    check(summary(tmp_path / "new").loc["z[c]"], 2, np.sqrt(0.5))
