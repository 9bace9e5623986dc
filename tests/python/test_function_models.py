"""Whole fits of models that are Python functions."""

import gc
import runpy
import subprocess
import sys
import weakref
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import ppl_svi as ppl
import pytest
from ppl_svi import distributions as dist
from ppl_svi import nn
from scipy import sparse, stats

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"
HOUSES = pd.DataFrame({"county": ["Cook", "Lake", "Cook", "Cook"], "y": [1.0, 3.0, 2.0, 5.0]})


def counties(county, y):
    a = ppl.sample("a", dist.Normal(0, 1), ppl.plate("county", county))
    ppl.deterministic("gap", a[1] - a[0])
    ppl.observe("y", dist.Normal(a[county], 1), y, ppl.plate("row", len(y)))


@pytest.fixture(scope="module")
def houses():
    return ppl.fit(counties, HOUSES, method="nuts")


def test_the_posterior_has_its_closed_form_and_its_labels(houses):
    assert houses.reliability == "good"
    table = houses.summary("a")
    assert list(table.index) == ["Cook", "Lake"]
    np.testing.assert_allclose(table["mean"], [2, 1.5], atol=0.06)
    np.testing.assert_allclose(table["sd"], [0.5, 0.5**0.5], rtol=0.07)
    expected = stats.norm.cdf(0.5 / 0.75**0.5)
    assert houses.mean('a["Cook"] > a["Lake"]') == pytest.approx(expected, abs=0.04)
    groups = houses.to_arviz(log_likelihood=True)
    assert groups["log_likelihood"]["y"].shape[-1] == 4


def test_new_rows_keep_the_levels_of_the_fit(houses):
    new = houses.predict(pd.DataFrame({"county": ["Lake", "Lake", "Cook"]}))
    np.testing.assert_allclose(new.mean("y"), [1.5, 1.5, 2], atol=0.12)
    np.testing.assert_allclose(new.sd("y"), np.sqrt([1.5, 1.5, 1.25]), rtol=0.08)
    with pytest.raises(ppl.InputError, match='"Lane", which the fit never saw'):
        houses.predict(pd.DataFrame({"county": ["Lane"]}))


def test_a_saved_fit_has_its_results_without_the_function(houses, tmp_path, program):
    houses.save(tmp_path / "fit")
    loaded = ppl.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(loaded.summary(), houses.summary(), rtol=1e-5)
    np.testing.assert_array_equal(loaded.draws("gap", 9), houses.draws("gap", 9))
    assert loaded.to_arviz()["sample_stats"]["diverging"].shape[0] == 4
    assert loaded.reliability == "good"
    assert b"a[Lake]" in subprocess.check_output([program, "summary", tmp_path / "fit"])
    assert "ppl.deterministic" in loaded.record["spec"]
    for needs_it in (lambda: loaded.mean("a > 0"), loaded.predict, loaded.run):
        with pytest.raises(ppl.InputError, match="needs the function"):
            needs_it()

    whole = ppl.load(tmp_path / "fit", HOUSES, model=counties)
    np.testing.assert_array_equal(whole.mean("a > 1"), houses.mean("a > 1"))
    with pytest.raises(ppl.InputError, match="data have changed"):
        ppl.load(tmp_path / "fit", HOUSES.assign(y=0.0), model=counties)


def latent_rows(y, batch=None):
    row = ppl.plate("row", len(y), batch)
    mu = ppl.sample("mu", dist.Normal(0, 10))
    z = ppl.sample("z", dist.Normal(mu, 1), row)
    ppl.observe("y", dist.Normal(z, 1), row.take(y), row)


@pytest.mark.parametrize(
    "settings",
    [{}, {"guide": "full-rank"}, {"guide": "mean-field", "plates": {"row": {"batch": 7}}}],
)
def test_as_many_new_rows_as_were_fitted_get_latents_of_their_own(settings):
    y = np.linspace(-2, 2, 20)
    fit = ppl.fit(latent_rows, {"y": y}, **settings)
    np.testing.assert_allclose(fit.mean("z"), y / 2, atol=0.1)
    np.testing.assert_allclose(fit.predict({"y": -3 * y}).mean("z"), -1.5 * y, atol=0.12)


def test_missing_outcomes_add_nothing_and_new_rows_need_none():
    def model(x, y):
        ppl.observe("y", dist.Normal(ppl.sample("b", dist.Normal(0, 1)) * x, 1), y)

    data = {"x": np.array([1.0, 2, 3]), "y": np.array([1, np.nan, 4])}
    fit = ppl.fit(model, data, guide="mean-field")
    assert (fit.mean("b"), fit.sd("b")) == pytest.approx((13 / 11, 11**-0.5), rel=1e-3)
    new = fit.predict({"x": np.array([10.0, 20]), "y": None})
    np.testing.assert_allclose(new.mean("y"), [130 / 11, 260 / 11], rtol=0.03)


@pytest.mark.parametrize(
    "centre",
    [
        np.mean,
        np.median,
        np.linalg.norm,
        np.min,
        lambda x: x[1:].mean(),
        lambda x: np.quantile(x, np.linspace(0, 1, 20))[10],
    ],
)
@pytest.mark.parametrize("new", [[17.0, 18, 19], [30.0, 31], list(np.arange(20.0) + 5)])
def test_a_prediction_keeps_the_statistics_of_the_fitted_data(centre, new):
    def model(x, y):
        a, b = (ppl.sample(name, dist.Normal(0, 100)) for name in "ab")
        ppl.observe("y", dist.Normal(a + b * (x - centre(x)) / x.std(), 0.1), y)

    fit = ppl.fit(model, {"x": np.arange(20.0), "y": 2 * np.arange(20.0)})
    predicted = fit.predict({"x": np.array(new), "y": None}).mean("y")
    np.testing.assert_allclose(predicted, 2 * np.array(new), atol=0.05)


@pytest.mark.parametrize(
    ("predictor", "warning"),
    [
        (np.cumsum, "cumsum at .* starts afresh"),
        (lambda x: x + np.asarray(x).mean(), "an array of the data at .* starts afresh"),
        (
            lambda x: x / x.max(),
            "max at .* keeps its fitted value of 1, though the new rows reach 3",
        ),
    ],
)
def test_what_a_prediction_may_not_mean_is_pointed_out(predictor, warning):
    def model(x, y):
        ppl.observe("y", dist.Normal(ppl.sample("b", dist.Normal(0, 9)) * predictor(x), 1), y)

    fit = ppl.fit(model, {"x": np.ones(5), "y": np.arange(5.0)})
    with pytest.warns(match=warning):
        fit.predict({"x": np.full(2, 3.0), "y": None})


def test_large_data_are_held_to_their_support_too():
    def model(shares):
        size = ppl.sample("size", dist.LogNormal(0, 1))
        with ppl.plate("row", len(shares)):
            ppl.observe("shares", dist.Dirichlet(size * np.ones(3)), shares)

    with pytest.raises(ppl.InputError, match="do not sum to 1"):
        ppl.fit(model, {"shares": np.full((30000, 3), 0.3)})


def test_timestamps_keep_their_digits():
    def model(t, y):
        ppl.observe("y", dist.Normal(ppl.sample("b", dist.Normal(0, 9)) * (t - 1.7e9), 0.1), y)

    data = {"t": 1.7e9 + np.arange(20.0), "y": 2 * np.arange(20.0)}
    fit = ppl.fit(model, data, guide="map", learning_rate=0.01, steps=2000)
    assert fit.mean("b") == pytest.approx(2, abs=0.01)


def test_an_annotated_matrix_lends_its_labels_to_plates_of_any_name():
    counts = np.random.default_rng(0).poisson([1, 4, 9], (50, 3))
    adata = anndata.AnnData(sparse.csr_matrix(counts.astype("float32")))
    adata.var_names, adata.obs["depth"] = ["CD4", "CD8", "ACTB"], 2.0

    def model(x, depth):
        spot, feature = ppl.plate("spot", x.shape[0], batch=16), ppl.plate("feature", x.shape[1])
        rate = ppl.sample("rate", dist.Gamma(1, 1), feature)
        ppl.observe("x", dist.Poisson(rate * depth[spot, None]), x[spot], [spot, feature])

    fit = ppl.fit(model, adata)
    found = fit.labelled("rate").to_pandas()
    assert list(found.index) == ["CD4", "CD8", "ACTB"]
    np.testing.assert_allclose(found, (1 + counts.sum(0)) / 101, rtol=0.02)
    assert fit.labelled("rate * depth").dims == ("spot", "feature")


def test_a_written_guide_and_a_family_of_ones_own():
    class Rayleigh(dist.Distribution):
        support = ppl.constraints.positive()

        def __init__(self, variance):
            self.variance = variance

        def log_prob(self, x):
            return ppl.log(x / self.variance) - x**2 / (2 * self.variance)

    def model(speed):
        ppl.observe("speed", Rayleigh(1 / ppl.sample("precision", dist.Gamma(2, 1))), speed)

    def guide():
        positive = ppl.constraints.positive()
        shape, mean = (ppl.param(x, 2.0, constraint=positive) for x in ("shape", "mean"))
        ppl.sample("precision", dist.Gamma(shape, shape / mean))

    data = {"speed": np.array([1.0, 2, 3])}
    exact = stats.gamma(5, scale=1 / 8)
    adam = ppl.optim.Adam(0.05, schedule=ppl.optim.cosine_decay(2000))
    written = {"guide": guide, "optimizer": adam, "steps": 2000, "elbo": ppl.Elbo(8)}
    for fit in (ppl.fit(model, data), ppl.fit(model, data, **written)):
        found = (fit.mean("precision"), fit.sd("precision"))
        assert found == pytest.approx((exact.mean(), exact.std()), rel=0.08)
    with pytest.raises(ppl.InputError, match="Rayleigh has no way to sample"):
        fit.predict()


def test_a_discrete_latent_is_summed_out():
    def model(y):
        mu = ppl.sample("mu", dist.Normal(2, 1e-3))
        with ppl.plate("row", len(y)):
            ppl.observe("y", dist.Normal(mu * ppl.sample("on", dist.Bernoulli(0.5)), 1), y)

    y = np.array([0.0, 1, 3])
    chances = ppl.fit(model, {"y": y}).mean("on")[:, 1]
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(2 - 2 * y)), atol=1e-3)


def test_a_step_never_enters_python():
    calls = []

    def model(y):
        calls.append(1)
        latent_rows(y)

    fit = ppl.Fit(model, {"y": np.arange(5.0)}, steps=500)
    fit.step()
    traced = len(calls)
    for _ in range(50):
        fit.step()
    assert len(calls) == traced


def test_an_exception_comes_back_as_itself_and_leaks_nothing():
    class Broken(Exception):
        pass

    class Held:
        pass

    def attempt():
        held = Held()

        def step(carry, _):
            raise Broken(held)

        def model():
            ppl.handlers.prefix("never left").__enter__()
            ppl.scan(step, 0.0, length=3)

        with pytest.raises(Broken):
            ppl.fit(model)
        return weakref.ref(held)

    held = attempt()
    gc.collect()
    assert held() is None
    assert list(ppl.fit(counties, HOUSES, steps=1).variables) == ["a", "gap"]


def test_a_variable_that_has_changed_since_the_fit_is_noticed():
    factor = 2

    def model():
        ppl.deterministic("scaled", factor * ppl.sample("mu", dist.Normal(1, 0.01)))

    fit = ppl.fit(model, guide="mean-field")
    factor = 3
    assert fit.mean("mu") == pytest.approx(1, abs=0.01)
    with pytest.raises(ppl.InputError, match="no longer gives the model"):
        fit.mean("scaled")


def normal():
    return ppl.sample("mu", dist.Normal(0, 1))


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        (lambda y: y if normal() > 0 else -y, {}, "ppl.where"),
        (lambda y: np.arange(3)[normal()], {}, "ppl.tensor"),
        (lambda y, contry: None, {}, 'takes "contry".*did you mean "county"'),
        (lambda county: normal() * county, {}, "text or categories"),
        (lambda y: normal(), {"plates": {"rows": {"batch": 2}}}, 'declares no plate "rows"'),
        (lambda y: int(ppl.plate("row", 4, 3).axis), {}, "last minibatch is short"),
        (lambda y: nn.Linear("a", 3, 1)(y), {}, r"test_function_models.py:\d+"),
    ],
)
def test_a_mistake_is_named(model, more, message):
    with pytest.raises(ppl.InputError, match=message):
        ppl.fit(model, HOUSES, **more)


def test_a_fit_that_cannot_start_names_the_line():
    def model(y):
        ppl.observe("y", dist.Normal(0, ppl.sqrt(ppl.param("s", -1.0))), y)

    with pytest.raises(ppl.DivergenceError, match=f"py:{model.__code__.co_firstlineno + 1}"):
        ppl.fit(model, HOUSES)


def test_the_original_report_has_the_bits_of_cpp(program):
    def last_loss(*command):
        lines = subprocess.check_output(command, text=True).splitlines()
        return next(line for line in lines if "last loss" in line)

    in_cpp = last_loss(program.parent / "examples/original_report", "--device", "cpu")
    assert last_loss(sys.executable, EXAMPLES / "original_report.py") == in_cpp


def test_scvi_sets_batches_apart_and_maps_new_cells():
    random = np.random.default_rng(0)
    kind, batch = random.integers(2, size=(2, 300))
    effects = random.normal(size=(2, 2, 40))
    counts = random.poisson(5 * np.exp(effects[0, kind] + effects[1, batch] / 2))
    adata = anndata.AnnData(counts.astype("float32"))
    adata.obs["batch"] = pd.Categorical(batch)
    fit = runpy.run_path(str(EXAMPLES / "scvi_model.py"))["fit"](adata, epochs=150)
    z = fit.mean("z")
    distances = np.linalg.norm(z[:, None] - z, axis=-1) + 1e9 * np.eye(300)
    assert (kind[distances.argmin(1)] == kind).mean() > 0.98
    np.testing.assert_allclose(fit.predict(adata[100:140].copy()).mean("z"), z[100:140], atol=0.15)


def vague(name, *plates):
    return ppl.sample(name, dist.Normal(0, 100), plates)


def test_a_guard_sees_missing_covariates_beside_missing_outcomes():
    def model(x, y):
        ppl.observe("y", dist.Normal(vague("a") * ppl.where(np.isnan(x), 0.0, x), 1), y)

    data = {"x": np.array([7, np.nan, np.nan, -2, -3]), "y": np.array([14, 0, 0, -4, np.nan])}
    assert ppl.fit(model, data, guide="map").mean("a") == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("pick", [lambda s, g: s[g], lambda s, g: ppl.one_hot(g) @ s])
def test_text_picks_by_the_labels_of_the_plate(pick):
    def model(g, y):
        s = vague("s", ppl.plate("level", ["lo", "mid", "hi"]))
        ppl.observe("y", dist.Normal(pick(s, g), 0.1), y)

    table = pd.DataFrame({"g": ["mid", "hi", "lo"], "y": [10.0, 20, 0]})
    np.testing.assert_allclose(ppl.fit(model, table, guide="map").mean("s"), [0, 10, 20], atol=0.01)
    with pytest.raises(ppl.InputError, match='plate "level" lacks the label "top"'):
        ppl.fit(model, table.replace("hi", "top"))


def test_a_series_may_have_gaps():
    def model(y):
        def step(before, outcome):
            z = ppl.sample("z", dist.Normal(before, 1))
            ppl.observe("y", dist.Normal(z, 1), outcome)
            return z, z

        ppl.scan(step, 0.0, y)

    y, seen = np.array([1, np.nan, 3, 2, 5]), [0, 2, 3, 4]
    walk = np.minimum.outer(np.arange(1, 6), np.arange(1, 6))
    exact = walk[:, seen] @ np.linalg.solve(walk[seen][:, seen] + np.eye(4), y[seen])
    np.testing.assert_allclose(ppl.fit(model, {"y": y}, guide="map").mean("z"), exact, atol=0.02)


def test_what_would_lose_rows_is_refused():
    def outside_the_plate(y):
        ppl.observe("y", dist.Normal(vague("a"), 1), y[ppl.plate("row", len(y), batch=2)])

    def centred(y):
        ppl.observe("y", dist.Normal(vague("a"), 1), y - y.mean())

    with pytest.raises(ppl.InputError, match='uses a minibatch of plate "row"'):
        ppl.fit(outside_the_plate, {"y": np.arange(4.0)})
    with pytest.raises(ppl.InputError, match="mean: the data have missing values"):
        ppl.fit(centred, {"y": np.array([1, np.nan, 3])})


def test_a_prediction_neither_loses_fitted_values_nor_lends_them_to_new_rows():
    def counted(g, y=None):
        a = vague("a", ppl.plate("group", len(np.unique(g))))
        ppl.sample("y", dist.Normal(a[g], 0.1), ppl.plate("row", len(g)), obs=y)

    def with_covariate(u, g, y=None):
        a = ppl.sample("a", dist.Normal(u, 100), ppl.plate("group", u.shape[0]))
        ppl.sample("y", dist.Normal(a[g], 0.1), ppl.plate("row", len(g)), obs=y)

    def without_plates(y):
        ppl.observe("y", dist.Normal(ppl.sample("z", dist.Normal(np.zeros(len(y)), 10)), 1), y)

    g, new = np.arange(9) % 3, {"g": np.array([0, 1, 1, 0])}
    with pytest.raises(ppl.InputError, match='"group" had 3 elements in the fit and has 2'):
        ppl.fit(counted, {"g": g, "y": 10.0 * g}, guide="map").predict(new)
    fit = ppl.fit(with_covariate, {"u": np.zeros(3), "g": g, "y": 10.0 * g}, guide="map")
    predicted = fit.predict({"u": np.zeros(3), "g": np.array([0, 1, 2, 0])})
    np.testing.assert_allclose(predicted.mean("y"), [0, 10, 20, 0], atol=0.1)
    with pytest.raises(ppl.InputError, match="nothing shows whether it lies along them"):
        ppl.fit(without_plates, {"y": np.arange(3.0)}, guide="map").predict({"y": np.ones(3)})


def test_what_could_be_read_two_ways_is_refused():
    def nested(y):
        with ppl.plate("group", 3):
            mean = vague("mean")
            with ppl.plate("row", 3):
                ppl.observe("y", dist.Normal(mean, 1), y)

    with pytest.raises(ppl.InputError, match="could lie along either"):
        ppl.fit(nested, {"y": np.eye(3)})
    with pytest.raises(TypeError, match="take truths"):
        ppl.tensor([2, 3]) & 1
