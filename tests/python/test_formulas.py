"""Formulas, against design matrices from formulae and densities from SciPy."""

import io
import re

import formulae
import numpy as np
import pandas as pd
import ppl_svi
import pytest
from ppl_svi import Formula
from pytest import approx
from scipy import stats
from scipy.special import expit, gamma, softmax


def table(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 1, rows)
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.uniform(1, 5, rows),
            "a": np.resize(list("qrp"), rows),
            "b": np.resize(list("uuvv"), rows),
            "k": np.resize([10, 2, 2, 10, 7], rows),
            "y": 1 + x + rng.normal(size=rows),
            "size": rng.gamma(3, size=rows),
            "share": rng.beta(2, 3, rows),
            "count": rng.poisson(1.5, rows),
            "flag": rng.integers(2, size=rows),
            "side": rng.integers(-1, 2, rows),
        }
    ).assign(
        dose=lambda own: own["size"] * own.flag,
        upper=lambda own: (own.y + own.z).where(own.flag == 1),
    )


def slopes_of(fit):
    return [name for name in fit.variables if name.startswith("b_")]


def brms_name(column):
    """From formulae's name of a column."""
    plain = re.sub(r"poly\((.*)\)\[(\d)\]", lambda m: f"poly{m[1]}{int(m[2]) + 1}", column)
    return "b_" + re.sub(r"[ ()\[\],]", "", plain.replace("**", "E"))


@pytest.mark.parametrize(
    "terms",
    [
        "x * a + b",
        "0 + a + x",
        "a * b",
        "a / b",
        "0 + a:x",
        "log(z) + I(x ** 2) + center(x) + C(k)",
        "poly(x, 3) + b",
        "(x + z + b) ** 2 - x:z",
    ],
)
def test_designs_are_those_of_formulae_on_new_rows_too(terms):
    old, new = table(), table(12, seed=1).drop(columns="y")
    spelt_out = terms.replace("a / b", "a + a:b")  # formulae mislabels the columns of a nesting.
    design = formulae.design_matrices(
        f"y ~ {spelt_out}", old, extra_namespace={"log": np.log}
    ).common
    names = [brms_name(column) for column in design.as_dataframe()]
    priors = {"b": "Flat()", "Intercept": "Flat()"} if "0 +" not in terms else {"b": "Flat()"}
    fit = ppl_svi.fit(Formula(f"y ~ {terms}", priors={**priors, "sigma": 1e-3}), old, guide="map")
    assert sorted(slopes_of(fit)) == sorted(names)
    least_squares = np.linalg.lstsq(design.design_matrix, old.y, rcond=None)[0]
    assert [fit.mean(name) for name in names] == approx(least_squares, abs=1e-3)
    expected = design.evaluate_new_data(new).design_matrix @ least_squares
    assert fit.predict(new).mean("y") == approx(expected, abs=3e-3)


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("wet + x", ["Intercept", "wetTRUE", "x"]),
        ("0 + wet", ["wetFALSE", "wetTRUE"]),
        ("x:wet", ["Intercept", "x:wetFALSE", "x:wetTRUE"]),
        ("x:I(z > 3)", ["Intercept", "x:Iz>3FALSE", "x:Iz>3TRUE"]),
        ("0 + Intercept + wet", ["Intercept", "wetTRUE"]),
    ],
)
def test_truths_are_factors_as_in_r(terms, columns, tmp_path):
    """The columns are those that R's model.matrix gives, and for the last one brms."""
    rows = table().assign(wet=lambda own: own.z > 3)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    parts = {"Intercept": 1, "x": rows.x, "wetTRUE": rows.wet, "wetFALSE": ~rows.wet}
    design = np.ones((len(rows), len(columns)))
    for i, name in enumerate(columns):
        for part in name.replace("Iz>3", "wet").split(":"):
            design[:, i] *= parts[part]
    formula = Formula(f"y ~ {terms}", priors={"b": "Flat()", "sigma": 1e-3})
    for data in (rows, tmp_path / "rows.csv"):
        fit = ppl_svi.fit(formula, data, guide="map")
        found = {name: fit.mean(name) for name in slopes_of(fit)}
        least_squares = np.linalg.lstsq(design, rows.y, rcond=None)[0]
        assert found == approx(
            {f"b_{name}": b for name, b in zip(columns, least_squares, strict=True)}, abs=1e-3
        )


def test_a_plain_intercept_takes_the_prior_of_the_slopes():
    fit = ppl_svi.fit(
        Formula("y ~ 0 + Intercept + x", priors={"b": "Normal(0, 0.1)", "sigma": 1}),
        rows := table(),
        guide="map",
    )
    design = np.column_stack([rows.x**0, rows.x])
    ridge = np.linalg.solve(design.T @ design + 100 * np.eye(2), design.T @ rows.y)
    assert [fit.mean("b_Intercept"), fit.mean("b_x")] == approx(ridge, abs=1e-3)


def hurdle(base, y, gate):
    return np.where(y == 0, np.log(gate), np.log1p(-gate) + base)


D = table()
ETA = 0.3 + 0.2 * D.x
MEAN, CHANCE = np.exp(ETA), expit(ETA)
NORMAL, COUNTS = stats.norm(ETA, 1.5), stats.poisson(MEAN)
LIKELIHOODS = [
    ("y ~ x + offset(log(z))", "gaussian", stats.norm(ETA + np.log(D.z), 1.5).logpdf(D.y)),
    ("log(size) ~ x", "student", stats.t(4, ETA, 1.5).logpdf(np.log(D["size"]))),
    ("y | weights(k) ~ x", "gaussian", D.k * NORMAL.logpdf(D.y)),
    ("y | se(z) ~ x", "gaussian", stats.norm(ETA, D.z).logpdf(D.y)),
    ("y | trunc(lb = -1) ~ x", "gaussian", NORMAL.logpdf(D.y) - NORMAL.logsf(-1)),
    (
        "y | cens(side) ~ x",
        "gaussian",
        np.choose(D.side + 1, [NORMAL.logcdf(D.y), NORMAL.logpdf(D.y), NORMAL.logsf(D.y)]),
    ),
    (
        "y | cens(2 * flag, upper) ~ x",
        "gaussian",
        np.where(D.flag, np.log(NORMAL.sf(D.y) - NORMAL.sf(D.y + D.z)), NORMAL.logpdf(D.y)),
    ),
    ("y ~ x, sigma ~ 0 + z", "gaussian", stats.norm(ETA, np.exp(0.1 * D.z)).logpdf(D.y)),
    ("size ~ x", "lognormal", stats.lognorm(1.5, scale=MEAN).logpdf(D["size"])),
    ("size ~ x", "gamma", stats.gamma(2, scale=MEAN / 2).logpdf(D["size"])),
    ("size ~ x", "exponential", stats.expon(scale=MEAN).logpdf(D["size"])),
    ("size ~ x", "weibull", stats.weibull_min(2, scale=MEAN / gamma(1.5)).logpdf(D["size"])),
    ("share ~ x", "beta", stats.beta(5 * CHANCE, 5 * (1 - CHANCE)).logpdf(D.share)),
    ("b ~ x", "bernoulli", stats.bernoulli(CHANCE).logpmf(D.b == "v")),
    ("flag ~ x", "binomial(probit)", stats.bernoulli(stats.norm.cdf(ETA)).logpmf(D.flag)),
    ("flag ~ x", "bernoulli(cloglog)", stats.bernoulli(-np.expm1(-MEAN)).logpmf(D.flag)),
    ("flag | trials(k) ~ x", "binomial", stats.binom(D.k, CHANCE).logpmf(D.flag)),
    (
        "cbind(count, k) ~ x",
        "beta_binomial",
        stats.betabinom(D["count"] + D.k, 5 * CHANCE, 5 * (1 - CHANCE)).logpmf(D["count"]),
    ),
    ("count ~ x", "poisson", COUNTS.logpmf(D["count"])),
    ("count ~ x", "negbinomial", stats.nbinom(2, 2 / (2 + MEAN)).logpmf(D["count"])),
    (
        "count ~ x",
        "zero_inflated_poisson",
        np.log(0.3 * (D["count"] == 0) + 0.7 * COUNTS.pmf(D["count"])),
    ),
    (
        "count ~ x",
        "hurdle_poisson",
        hurdle(COUNTS.logpmf(D["count"]) - COUNTS.logsf(0), D["count"], 0.3),
    ),
    ("dose ~ x", "hurdle_gamma", hurdle(stats.gamma(2, 0, MEAN / 2).logpdf(D.dose), D.dose, 0.3)),
]


@pytest.mark.parametrize(("text", "family", "expected"), LIKELIHOODS)
def test_each_family_has_the_parameters_of_brms(text, family, expected):
    values = {"b_x": 0.2, "b_sigma_z": 0.1, "sigma": 1.5, "nu": 4, "shape": 2, "phi": 5}
    values |= {"zi": 0.3, "hu": 0.3}
    code = ppl_svi.plan(Formula(text, family=family), D).code
    priors = {name: value for name, value in values.items() if f"\n{name} ~" in code}
    formula = Formula(text, family=family, priors={**priors, "b_Intercept": "Flat()"})
    value, _ = ppl_svi.LogDensity(formula, D).value_and_gradient([0.3])
    assert value == approx(expected.sum(), rel=1e-7)


def test_classes():
    grades = D.assign(a=pd.Categorical(D.a, list("rpq"), ordered=True))
    codes, rows = grades.a.cat.codes, np.arange(len(D))
    fit = ppl_svi.fit(Formula("a ~ x", family="ordinal"), grades, guide="map")
    below = expit(fit.mean("b_Intercept") - fit.mean("b_x") * D.x.to_numpy()[:, None])
    chances = np.diff(below, prepend=0, append=1)
    assert fit.predict().log_likelihood("a", 1)[0] == approx(np.log(chances[rows, codes]))
    assert fit.mean("expected") == approx(chances @ [1, 2, 3])

    fit = ppl_svi.fit(Formula("a ~ x", family="categorical"), grades, guide="map")
    logits = [fit.mean(f"b_mu{c}_Intercept") + fit.mean(f"b_mu{c}_x") * D.x for c in "pq"]
    chances = softmax(np.column_stack([0 * rows, *logits]), axis=1)
    assert fit.predict().log_likelihood("a", 1)[0] == approx(np.log(chances[rows, codes]))


def test_varying_effects_have_their_exact_posterior_given_the_scales():
    priors = {"b": "Normal(0, 2)", "b_Intercept": "Normal(0, 3)", "sigma": 1, "sd": 0.5}
    priors |= {"sd_a__x": 0.25, "cor": "LKJ(100000)"}
    text = "y ~ x + (1 + x | a) + (1 | a:k) + (0 + z || b)"
    fit = ppl_svi.fit(Formula(text, priors=priors), D)
    a, b = (pd.get_dummies(D[name]).to_numpy(float) for name in "ab")
    nested = pd.get_dummies(D.a + "_" + D.k.astype(str))
    blocks = [
        (["b_Intercept"], np.ones(len(D)), 3),
        (["b_x"], D.x, 2),
        ([f"r_a[{c},Intercept]" for c in "pqr"], a, 0.5),
        ([f"r_a[{c},x]" for c in "pqr"], a * D[["x"]].to_numpy(), 0.25),
        ([f"r_a:k[{c},Intercept]" for c in nested], nested.to_numpy(float), 0.5),
        ([f"r_b[{c},z]" for c in "uv"], b * D[["z"]].to_numpy(), 0.5),
    ]
    design = np.column_stack([columns for _, columns, _ in blocks])
    precisions = [sd**-2 for names, _, sd in blocks for _ in names]
    covariance = np.linalg.inv(design.T @ design + np.diag(precisions))
    sd = np.sqrt(covariance.diagonal())
    found = fit.summary().loc[[name for names, _, _ in blocks for name in names]]
    assert (found["mean"].to_numpy() - covariance @ design.T @ D.y) / sd == approx(0, abs=0.1)
    assert found["sd"].to_numpy() == approx(sd, rel=0.07)
    assert fit.mean("cor_a__Intercept__x") == approx(0, abs=0.01)


def test_correlations_are_named_after_their_pairs():
    rng = np.random.default_rng(0)
    effects = rng.multivariate_normal([0, 0, 0], [[1, 0, -0.8], [0, 1, 0], [-0.8, 0, 1]], 40)
    g, x, z = np.arange(480) % 40, *rng.normal(size=(2, 480))
    y = (effects[g] * np.column_stack([x**0, x, z])).sum(1) + rng.normal(0, 0.3, 480)
    fit = ppl_svi.fit(Formula("y ~ x + z + (x + z | g)"), {"g": g, "x": x, "z": z, "y": y})
    found = [fit.mean(f"cor_g__{pair}") for pair in ("Intercept__x", "Intercept__z", "x__z")]
    assert found == approx(np.corrcoef(effects.T)[np.triu_indices(3, 1)], abs=0.1)


def test_smooths_find_each_curve():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.uniform(0, 6, 300), "g": np.resize(["sine", "square"], 300)})

    def curve(rows):
        return np.where(rows.g == "sine", np.sin(1.5 * rows.x), rows.x**2 / 10)

    rows["y"] = curve(rows) + rng.normal(0, 0.1, 300)
    fit = ppl_svi.fit(Formula("y ~ g + s(x, by = g)"), rows)
    new = pd.DataFrame({"x": np.linspace(1, 5.5, 10), "g": ["sine", "square"] * 5})
    assert fit.predict(new).mean("y") == approx(curve(new), abs=0.08)
    assert fit.effects({"x": [1, 3]}, "g")["mean"].to_numpy() == approx(
        [np.sin(1.5), 0.1, np.sin(4.5), 0.9], abs=0.08
    )


def test_default_priors_leave_correlated_columns_in_any_unit_to_the_data():
    year = np.arange(1990.0, 2030)
    y = 1e6 * ((year - 2005) ** 2 + np.random.default_rng(0).normal(0, 20, 40))
    fit = ppl_svi.fit(Formula("y ~ year + I(year^2)"), pd.DataFrame({"year": year, "y": y}))
    for name, value in zip(["b_IyearE2", "b_year"], np.polyfit(year, y, 2), strict=False):
        assert fit.mean(name) == approx(value, abs=0.1 * fit.sd(name))


def test_collinear_and_empty_columns_are_named():
    rows = D.assign(total=D.x + 2 * D.z, one=1)[(D.a != "r") | (D.b != "v")]
    with pytest.warns(ppl_svi.FitWarning) as caught:
        code = ppl_svi.plan(Formula("y ~ x + z + k + total + one + a * b"), rows).code
    assert [str(each.message) for each in caught] == [
        "the column of b_total is collinear with b_x and b_z, so it is left out",
        "the column of b_one is constant, like the intercept, so it is left out",
        "the column of b_ar:bv is empty, so it is left out",
    ]
    assert "b_total" not in code and "b_aq:bv" in code


@pytest.mark.parametrize(
    ("text", "family", "message"),
    [
        ("y ~ (1 | a) + (1 | a:z)", "gaussian", "each group of a:z has one row"),
        ("I(0 * y) ~ x", "gaussian", "the response is the same in every row"),
        ("cbind(gap, k) ~ x", "binomial", "loses 1 of its 60 rows"),
    ],
)
def test_doubtful_data_are_named(text, family, message):
    with pytest.warns(ppl_svi.FitWarning, match=message) as caught:
        ppl_svi.plan(Formula(text, family=family), D.assign(gap=D["count"].mask(D.index == 3)))
    assert len(caught) == 1


def test_a_column_named_like_a_parameter_is_not_observed():
    with pytest.warns(ppl_svi.FitWarning, match='call it "sigma_"'):
        fit = ppl_svi.fit(Formula("y ~ x"), D.assign(sigma=50.0, mu=0.0))
    assert fit.mean("sigma_") == approx(np.std(D.y - np.poly1d(np.polyfit(D.x, D.y, 1))(D.x)), 0.1)


def test_the_mean_before_truncation_is_not_passed_off_as_the_expected_response(ppl, tmp_path):
    D.to_csv(tmp_path / "rows.csv", index=False)
    done = ppl("fit", "--formula", "y | trunc(lb = -1) ~ x", "rows.csv", "--out", "out")
    assert "warning" not in done.stderr
    assert "--of" in ppl("effects", "out", "x=0,1", status=2).stderr
    table = ppl("effects", "out", "x=0,1", "--of", "untruncated_mean", "--csv").stdout
    slope = pd.read_csv(tmp_path / "out/summary.csv", index_col=0).loc["b_x", "mean"]
    assert np.diff(pd.read_csv(io.StringIO(table))["mean"]) == approx([slope], abs=0.02)


def test_many_rows_take_minibatches():
    x = np.arange(500_000.0) % 7
    plates = ppl_svi.plan(Formula("y ~ x"), pd.DataFrame({"x": x, "y": x % 2})).record["plates"]
    assert plates == [{"name": "row", "size": 500_000, "batch": 8192}]


def test_the_command_keeps_the_code_that_it_prints(ppl, tmp_path):
    rows = D.assign(x=D.x.mask(D.index == 3), y=D.y.mask(D.index == 5))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = ["--formula", "y ~ scale(x) + b + (1 | a/k)", "--prior", "sd ~ Normal(0, 1)"]
    done = ppl("fit", *model, "rows.csv", "--out", "formula")
    assert "sd_a__Intercept ~ Truncated(Normal(0, 1), low = 0)" in done.stdout
    assert "loses 1 of its 60 rows" in done.stderr
    (tmp_path / "code.toml").write_text(ppl("expand", *model, "rows.csv").stdout)
    ppl("fit", "code.toml", "--out", "code")
    summary = pd.read_csv(tmp_path / "formula/summary.csv", index_col=0)
    assert summary.equals(pd.read_csv(tmp_path / "code/summary.csv", index_col=0))
    assert list(summary.index[:4]) == ["b_Intercept", "b_scalex", "b_bv", "sd_a__Intercept"]

    (tmp_path / "rows.csv").unlink()
    (tmp_path / "new.csv").write_text(f"x,a,k,b\n{rows.x.mean()},q,7,u\n")
    ppl("predict", "formula", "--data", "new.csv", "--out", "new")
    parts = ["b_Intercept", "r_a[q,Intercept]", "r_a:k[q_7,Intercept]"]
    predicted = pd.read_csv(tmp_path / "new/summary.csv")["mean"][0]
    assert predicted == approx(summary["mean"][parts].sum(), abs=0.08)

    again = ["predict", "formula", "--data", "new.csv", "--out", "new", "--force"]
    (tmp_path / "new.csv").write_text("x,a,k,b\n1,q,99,u\n")
    assert '"q_99"' in ppl(*again, status=2).stderr
    ppl(*again, "--new-levels", "prior")
    (tmp_path / "new.csv").write_text("x,a,k,b\n1,q,7,w\n")
    assert "no latent for a new level" in ppl(*again, "--new-levels", "prior", status=2).stderr


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (Formula("y ~ sizes"), 'no column "sizes"; did you mean "size"'),
        (Formula("y ~ x +"), "expected a column, a number or a function at the end"),
        (Formula("y ~ x | a"), "brackets of their own"),
        (Formula("y ~ x^2"), "write I(x^2)"),
        (Formula("y ~ bs(x)"), 'unknown function "bs"'),
        (Formula("y ~ log(count)"), 'log(count) is infinite at row "'),
        (Formula("y ~ slip"), '"slip" is mostly numbers'),
        (Formula("y ~ blank"), 'the column "blank" is empty'),
        (Formula("y ~ (1 | a) + (x | a)"), 'both be called "sd_a__Intercept"'),
        (Formula("y ~ x", "shape ~ x"), "gaussian has sigma"),
        (Formula("y ~ x", family="poison"), 'did you mean "poisson"'),
        (Formula("y ~ x", family="poisson"), "must be a count, but is"),
        (Formula("dose ~ x", family="gamma"), "hurdle_gamma allows zeros"),
        (Formula("count ~ x", family="binomial"), "needs the number of trials"),
        (Formula("flag | trials(z) ~ x", family="binomial"), "the trials must be a count"),
        (Formula("cbind(k, -k) ~ x", family="binomial"), "the failures must be a count"),
        (Formula("b ~ x"), "choose the family bernoulli"),
        (Formula("y ~ x + y"), "this is the response"),
        (Formula("y ~ relevel(a, 'q')"), "list them from the reference in [plates]"),
        (Formula("a ~ x", family="ordinal"), "the classes have no order"),
        (Formula("a ~ x", family="bernoulli"), "needs two levels"),
        (Formula("y | cens(k) ~ x"), "censoring must be left, none, right or interval"),
        (Formula("y ~ x", priors={"b_xx": "Normal(0, 1)"}), 'did you mean "b_x"'),
        (Formula("y ~ x", priors={"b_x": "normal(0, 1)"}), 'did you mean "Normal"'),
    ],
    ids=repr,
)
def test_mistakes_are_named(formula, message):
    rows = D.assign(slip=["4O", *map(str, D.x[1:])], blank=np.nan)
    with pytest.raises(ppl_svi.InputError, match=re.escape(message)):
        ppl_svi.plan(formula, rows)
