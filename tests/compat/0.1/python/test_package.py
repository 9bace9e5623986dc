"""Every name of the package, with its methods and keywords."""

import json
import math
import re

import anndata
import h5py
import numpy as np
import pandas as pd
import ppl_svi as ppl
import pytest
import scipy.sparse
import xarray as xr
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

CODE = "a[county] ~ Normal(0, 1)\ny ~ Normal(a[county], 1)"
HOUSES = pd.DataFrame({"county": ["Cook", "Lake", "Cook", "Cook"], "y": [1.0, 6.0, 2.0, 5.0]})
MEAN, SD = np.array([2, 3]), np.sqrt([1 / 4, 1 / 2])
COLUMNS = ["mean", "sd", "q5", "q50", "q95"]
MATRIX = np.array([[1.0, 0, 2], [0, 3, 4]])


def log_density(cook, lake):
    return stats.norm.logpdf([cook, lake, 1 - cook, 6 - lake, 2 - cook, 5 - cook]).sum()


@pytest.fixture(scope="module")
def fit():
    return ppl.fit(model=CODE, data=HOUSES, plates={"county": ["Cook", "Lake"]}, progress=False)


def test_names():
    classes = "Data Fit Labelled LogDensity Plan Prediction Progress Results"
    errors = "BudgetError DivergenceError Error FitError FitWarning InputError"
    assert {*classes.split(), *errors.split(), "fit", "load", "plan"} <= set(ppl.__all__)
    assert re.match(r"\d+\.\d+\.\d+", ppl.__version__)


@pytest.mark.parametrize(
    ("kind", "bases"),
    [
        (ppl.Error, [Exception]),
        (ppl.InputError, [ppl.Error, ValueError]),
        (ppl.FitError, [ppl.Error, RuntimeError]),
        (ppl.DivergenceError, [ppl.FitError]),
        (ppl.BudgetError, [ppl.FitError, MemoryError]),
        (ppl.FitWarning, [UserWarning]),
        (ppl.Fit, [ppl.Results]),
        (ppl.Prediction, [ppl.Results]),
    ],
)
def test_bases(kind, bases):
    assert set(bases) <= set(kind.__mro__)


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
def test_errors():
    with pytest.raises(ppl.InputError):
        ppl.fit("x ~ NoSuchFamily(0, 1)")
    with pytest.raises(ppl.FitError):
        ppl.fit(CODE, HOUSES, device="cuda:999")
    with pytest.raises(ppl.DivergenceError):
        ppl.fit("x ~ Normal(0, 1)\ntarget += sqrt(-1 - x^2)")
    with pytest.raises(ppl.BudgetError):
        ppl.fit(CODE, HOUSES, memory="8B")
    with pytest.warns(ppl.FitWarning, match="missing"):
        ppl.Fit(CODE, HOUSES.assign(y=[1, None, 2, 5]))


def test_a_model_is_code_or_a_spec(houses, monkeypatch):
    monkeypatch.chdir(houses.parent)
    for model, data in [(CODE, HOUSES), (houses, None), ("houses.toml", None)]:
        assert ppl.LogDensity(model, data)([1, 4]) == approx(log_density(1, 4))
    assert ppl.LogDensity(houses.read_text())([1, 4]) == approx(log_density(1, 4))


def seen(entry, name="x", key="x"):
    code = f"spare ~ Normal(0, 1)\nseen = 1 * {name}\nreport seen"
    data = {key: entry} if key else entry
    return ppl.fit(code, data, guide="map").labelled("seen")


def test_kinds_of_matrix(tmp_path):
    dims = ["cell", "gene"]
    frame = pd.DataFrame(MATRIX, ["c1", "c2"], ["g1", "g2", "g3"])
    frame.to_csv(tmp_path / "whole.csv")
    frame[:1].to_csv(tmp_path / "first.csv")
    frame[1:].to_csv(tmp_path / "second.csv")
    frame.T.to_csv(tmp_path / "turned.csv")
    with h5py.File(tmp_path / "matrix.h5", "w") as file:
        for entry in [
            (MATRIX, dims),
            (np.asfortranarray(MATRIX), dims),
            (MATRIX.tolist(), dims),
            (scipy.sparse.csr_matrix(MATRIX), dims),
            (scipy.sparse.csc_matrix(MATRIX), dims),
            (frame, dims),
            (file.create_dataset("x", data=MATRIX), dims),
            (tmp_path / "whole.csv", dims),
            ([tmp_path / "first.csv", tmp_path / "second.csv"], dims),
            {"file": str(tmp_path / "whole.csv"), "dims": dims},
            {"values": MATRIX.tolist(), "dims": dims},
            ppl.Data(values=tmp_path / "turned.csv", dims=dims, transpose=True),
            xr.DataArray(MATRIX, dims=dims),
        ]:
            found = seen(entry)
            assert (found.dims, found.values.tolist()) == (("cell", "gene"), MATRIX.tolist())


def test_numbers_tables_and_anndata():
    assert seen(2.5).values == 2.5
    assert seen((np.array([4, 5]), "row")).coords == {"row": [0, 1]}
    assert seen({"y": [4, 5]}, "y").values.tolist() == [4, 5]
    assert seen(pd.Series([4, 5], pd.Index(["a", "b"], name="id"))).coords == {"id": ["a", "b"]}
    assert seen(HOUSES, "table.y", key=None).coords == {"row": [0, 1, 2, 3]}

    adata = anndata.AnnData(
        MATRIX,
        pd.DataFrame({"depth": [7, 8]}, ["c1", "c2"]),
        pd.DataFrame({"alias": ["A", "B", "C"]}, ["g1", "g2", "g3"]),
        layers={"doubled": 2 * MATRIX},
    )
    assert seen(adata, "counts * depth", key=None).values.tolist() == [[7, 0, 14], [0, 24, 32]]
    data = ppl.Data(adata, ["spot", "marker"], layer="doubled", labels="alias")
    assert data.values is adata
    assert (data.dims, data.keys) == (["spot", "marker"], {"layer": "doubled", "labels": "alias"})
    assert seen(data).coords == {"spot": ["c1", "c2"], "marker": ["A", "B", "C"]}
    assert seen(data).values == approx(2 * MATRIX)


def test_a_plan():
    plan = ppl.plan(model=CODE, data=HOUSES, plates={"row": {"batch": 2}}, progress=False, epochs=3)
    assert isinstance(plan, ppl.Plan)
    assert plan.record["steps"] == 6
    assert plan.planned_bytes == plan.record["planned_bytes"] > 0
    assert "a[county]" in plan.text
    assert repr(plan) == plan.text


def test_steps_and_progress():
    settings = {"guide": "map", "learning_rate": 0.1, "steps": 20, "init": {"a": 0}}
    fit = ppl.Fit(model=CODE, data=HOUSES, plates=None, progress=False, **settings)
    assert fit.step() == approx(log_density(0, 0))
    assert fit.run(steps=2, progress=False) is fit
    assert fit.steps == 3

    told = []
    fit.run(progress=lambda now: told.append(now) or now.step == 5)
    assert fit.status == "interrupted"
    assert told[-1] == ppl.Progress(step=5, steps=20, elbo=told[-1].elbo, attempt=0)
    assert log_density(0, 0) < told[-1].elbo < log_density(*MEAN)
    assert (fit.run().status, fit.steps) == ("step-limit", 20)


def test_the_posterior(fit):
    assert fit.status == fit.record["status"] == "converged"
    evidence = log_density(*MEAN) - stats.norm.logpdf(0, 0, SD).sum()
    assert fit.elbo == approx(evidence, abs=0.05)
    assert fit.variables == {"a": ("county",)}
    assert fit.mean(name="a") == approx(MEAN, abs=0.02)
    assert fit.sd(name="a") == approx(SD, abs=0.02)
    assert fit.mean('a["Cook"] > 2') == approx(0.5, abs=0.08)
    assert fit.draws("a").shape == (1000, 2)
    assert fit.draws(name="2 * a", draws=7) == approx(2 * fit.draws("a", 7))
    assert "converged" in repr(fit)
    assert "a[Cook]" in fit._repr_html_()


def test_summaries(fit):
    expected = np.column_stack(
        [MEAN, SD, *(stats.norm.ppf(q, MEAN, SD) for q in (0.05, 0.5, 0.95))]
    )
    whole, one = fit.summary(), fit.summary(name="a")
    assert (list(whole.index), list(one.index)) == (["a[Cook]", "a[Lake]"], ["Cook", "Lake"])
    assert whole[COLUMNS].to_numpy() == approx(expected, abs=0.04)
    assert one[COLUMNS].to_numpy() == approx(expected, abs=0.04)
    assert fit.labelled("a", "summary").values == approx(expected, abs=0.04)


def test_labelled_values(fit):
    mean = fit.labelled("a")
    assert isinstance(mean, ppl.Labelled)
    assert (mean.name, mean.dims, mean.coords) == ("a", ("county",), {"county": ["Cook", "Lake"]})
    assert mean.values == approx(MEAN, abs=0.02)
    assert np.asarray(mean) == approx(MEAN, abs=0.02)
    assert mean.to_pandas()["Lake"] == approx(3, abs=0.02)
    assert float(mean.to_xarray().sel(county="Lake")) == approx(3, abs=0.02)
    assert fit.labelled("a", "mean").values == approx(MEAN, abs=0.02)
    assert fit.labelled("a", "sd").values == approx(SD, abs=0.02)
    draws = fit.labelled(name="a", what="draws", draws=7)
    assert (draws.dims, draws.values.shape) == (("draw", "county"), (7, 2))


def test_plots(fit):
    intervals, course = Figure().subplots(2)
    assert fit.plot("a", ax=intervals) is intervals
    assert [label.get_text() for label in intervals.get_yticklabels()] == ["a[Cook]", "a[Lake]"]
    assert fit.plot_elbo(ax=course) is course
    assert list(course.lines[0].get_ydata()) == fit.record["history"]["elbo"]
    assert fit.plot().has_data()
    assert fit.plot_elbo().has_data()


def test_arviz(fit):
    assert fit.to_arviz().posterior["a"].dims == ("chain", "draw", "county")
    assert fit.to_arviz(draws=7, predictive=True).posterior_predictive["y"].shape == (1, 7, 4)
    assert fit.to_arviz(7, log_likelihood=True).log_likelihood["y"].shape == (1, 7, 4)
    assert list(fit.predict().to_arviz().observed_data["y"]) == list(HOUSES.y)
    predicted = fit.predict().to_arviz(draws=7, log_likelihood=True)
    assert predicted.log_likelihood["y"].shape == (1, 7, 4)


def test_predictions(fit):
    prediction = fit.predict()
    assert isinstance(prediction, ppl.Prediction)
    assert prediction.variables == {"y": ("row",)}
    assert prediction.mean("y") == approx([2, 3, 2, 2], abs=0.2)
    assert prediction.log_likelihood("y").shape == (1000, 4)
    expected = stats.norm.logpdf(HOUSES.y, prediction.draws("a", 7)[:, [0, 1, 0, 0]])
    assert prediction.log_likelihood(name="y", draws=7) == approx(expected, abs=1e-4)

    new = pd.DataFrame({"county": ["Pine"], "y": [8.0]})
    with pytest.raises(ppl.InputError):
        fit.predict(new)
    from_prior = fit.predict(data=new, new_levels="prior", progress=False, draws=4000)
    assert from_prior.draws("y").shape == (4000, 1)
    assert from_prior.sd("y") == approx([math.sqrt(2)], abs=0.1)
    assert fit.predict(new, new_levels="fit").mean("y") == approx([4], abs=0.3)

    series = ppl.fit("mu ~ Normal(0, 1)\ny ~ Normal(mu, 1)", {"y": ([1, 2, 3], "time")})
    assert series.predict(plates={"time": 2}).mean("y") == approx([1.5, 1.5], abs=0.2)


def test_saving_and_loading(fit, tmp_path):
    fit.save(tmp_path / "fit")
    with pytest.raises(ppl.InputError):
        fit.save(tmp_path / "fit")
    fit.save(folder=str(tmp_path / "fit"), force=True)
    assert json.loads((tmp_path / "fit" / "run.json").read_text())["steps"] == fit.steps
    assert ppl.load(tmp_path / "fit").mean("a") == approx(MEAN, abs=0.02)
    loaded = ppl.load(folder=tmp_path / "fit", data=HOUSES, progress=False, draws=7)
    assert loaded.run(1).draws("a").shape == (7, 2)


def test_the_log_density():
    density = ppl.LogDensity(
        model="rate ~ Exponential(2)\nparam w[term] = 1\ntarget += -c * w^2",
        data={"c": 3},
        plates={"term": 2},
        progress=False,
        init={"rate": math.e},
    )
    assert (density.size, density.parts) == (3, {"rate": slice(0, 1), "w": slice(1, 3)})
    assert density.start() == approx([1, 1, 1])
    point = [math.log(3), 1, -2]
    value, gradient = density.value_and_gradient(point=point)
    assert density(point=point) == value == approx(math.log(6) - 6 - 15)
    assert gradient == approx([-5, -6, 12])
    assert density.constrain(point=point)["rate"] == approx(3)
