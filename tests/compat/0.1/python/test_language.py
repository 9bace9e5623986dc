"""The keys of a spec, and the statements, functions and distributions of its model."""

import math

import numpy as np
import ppl_svi as ppl
import pytest
from pytest import approx
from scipy import special, stats

ARRAYS = """
[data]
x = { values = [0.5, 2], dims = ["k"] }
p = { values = [0.25, 0.75], dims = ["k"] }
n = { values = [2, 1], dims = ["k"] }
t = { values = [1, 2, 6], dims = ["day"] }
m = { values = [[1, 2, 3], [4, 5, 6]], dims = ["k", "day"] }
lower = { values = [[1, 0], [0.6, 0.8]], dims = ["k", "k'"] }
S = { values = [[4, 2], [2, 10]], dims = ["k", "k'"] }
W = { values = [[1], [2]], dims = ["k", "rank"] }

[plates]
k = ["u", "v"]
day = [10, 20, 30]

[model]
code = "spare ~ Normal(0, 1)"
"""
X, P, N, T = np.array([0.5, 2]), np.array([0.25, 0.75]), np.array([2, 1]), np.array([1, 2, 6])
S = np.array([[4, 2], [2, 10]])
QUARTER = -math.log(3)


def value_of(expression, spec):
    """`spec` has the model "spare ~ Normal(0, 1)", to which a reported definition is added."""
    return ppl.LogDensity(with_lines(spec, f"r = {expression}\nreport r")).constrain([0])["r"]


def with_lines(spec, lines):
    return spec.replace('"spare ~ Normal(0, 1)"', f"'''\nspare ~ Normal(0, 1)\n{lines}\n'''")


@pytest.fixture
def files(release, monkeypatch):
    """The text of a spec whose paths are relative to the working directory."""
    monkeypatch.chdir(release / "specs")
    return (release / "specs" / "data.toml").read_text()


EXPRESSIONS = {
    "exp(x)": np.exp(X),
    "expm1(x)": np.expm1(X),
    "log(x)": np.log(X),
    "log10(x)": np.log10(X),
    "log1p(x)": np.log1p(X),
    "sqrt(x)": np.sqrt(X),
    "abs(1 - x)": [0.5, 1],
    "sigmoid(x)": special.expit(X),
    "softplus(x)": np.logaddexp(0, X),
    "tanh(x)": np.tanh(X),
    "sin(x)": np.sin(X),
    "cos(x)": np.cos(X),
    "lgamma(x)": special.gammaln(X),
    "erf(x)": special.erf(X),
    "where(x > 1, x, 7)": [7, 2],
    "sum(m, k)": [5, 7, 9],
    "mean(t, day)": 3,
    "sd(t, day)": math.sqrt(7),
    "max(m, day)": [3, 6],
    "min(m, day)": [1, 4],
    "logsumexp(log(t), day)": math.log(9),
    "softmax(log(t), day)": T / 9,
    "cumsum(t, day)": [1, 3, 9],
    "dot(m, t)": [23, 50],
    "dot(m, m, k)": [17, 29, 45],
    "prev(t, day, 9)": [9, 1, 2],
    "t + prev(2 * r, day, 0)": [1, 4, 14],
    "t < 2": [1, 0, 0],
    "t <= 2": [1, 1, 0],
    "t > 2": [0, 0, 1],
    "t >= 2": [0, 1, 1],
    "t == 2": [0, 1, 0],
    "t != 2": [1, 0, 1],
    "t - 1 and t - 2": [0, 0, 1],
    "t == 1 or t == 2 and t == 6": [1, 0, 0],
    "not t == 1 and t < 6": [0, 1, 0],
    "1 + 2 * t - 6 / t / 2": [0, 3.5, 12.5],
    "+t - -t^2": [2, 6, 42],
    "2^t^2 / 2^(t * t)": [1, 1, 1],
    "1.5e1 * (x + 1)": [22.5, 45],
    "x * t": np.outer(X, T),
    'm["v"]': [4, 5, 6],
    'k == "v"': [0, 1],
    "day + t": [11, 22, 36],
    "x - x[k']": [[0, -1.5], [1.5, 0]],
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_functions_and_operators(expression):
    assert value_of(expression, ARRAYS) == approx(np.array(EXPRESSIONS[expression]), abs=1e-9)


FROM_FILES = {
    "number": 0.5,
    "inline": [[1, 2], [3, 4]],
    'age["cy"]': 45,
    "people.age": [30, 12, 45],
    '`home.town` == "Ely"': [0, 1, 1],
    "2 * score": [3, np.nan, 5],
    "mean(score, person)": 2,
    'counts["c3", "g3"]': 5,
    'counts.batch == "a"': [1, 1, 0, 0],
    'doubled["B"]': [0, 6, 0, 0],
    "sum(place, spot)": [16, 20],
    "sum(sum(cube, x), z)": [10, 18],
    "mouse": [[2], [5]],
    "proteins": [[3], [6]],
    "tall": [[1, 4], [2, 0], [3, 6]],
    "sum(listed, sample)": [24, 6, 10],
    "sum(matched, sample)": [6, 10, 24],
    'matched.file == "wider"': [0, 0, 1],
}


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
@pytest.mark.parametrize("expression", FROM_FILES)
def test_entries_of_data(expression, files):
    assert value_of(expression, files) == approx(np.array(FROM_FILES[expression]), nan_ok=True)


def forms(value, name, expected, **arguments):
    """A statement with its arguments by position, and one with them by keyword."""
    by_position = ", ".join(map(str, arguments.values()))
    by_keyword = ", ".join(f"{key} = {each}" for key, each in arguments.items())
    return {f"{value} ~ {name}({each})": expected for each in (by_position, by_keyword)}


def located(name, reference):
    return forms(2, name, reference.logpdf(2, 1, 4), loc=1, scale=4)


MIXED = math.log(P @ stats.norm.pdf(1, X))
JOINT = stats.multivariate_normal(P, S).logpdf(X)
LOG_DENSITIES = {
    **located("Normal", stats.norm),
    **located("Cauchy", stats.cauchy),
    **located("Laplace", stats.laplace),
    **located("Logistic", stats.logistic),
    **located("Gumbel", stats.gumbel_r),
    **forms(2, "StudentT", stats.t.logpdf(2, 3), df=3),
    **forms(2, "StudentT", stats.t.logpdf(2, 3, 1, 4), df=3, loc=1, scale=4),
    **forms(2, "Flat", 0),
    **forms(2, "HalfNormal", stats.halfnorm.logpdf(2, 0, 4), scale=4),
    **forms(2, "HalfCauchy", stats.halfcauchy.logpdf(2, 0, 4), scale=4),
    **forms(2, "HalfStudentT", math.log(2 * stats.t.pdf(2, 3)), df=3),
    **forms(2, "HalfStudentT", math.log(2 * stats.t.pdf(2, 3, 0, 4)), df=3, scale=4),
    **forms(2, "HalfFlat", 0),
    **forms(2, "LogNormal", stats.lognorm.logpdf(2, 4, 0, math.e), loc=1, scale=4),
    **forms(2, "Exponential", math.log(3) - 6, rate=3),
    **forms(2, "Gamma", stats.gamma.logpdf(2, 3, 0, 1 / 5), concentration=3, rate=5),
    **forms(2, "InverseGamma", stats.invgamma.logpdf(2, 3, 0, 5), concentration=3, rate=5),
    **forms(2, "Chi2", stats.chi2.logpdf(2, 3), df=3),
    **forms(2, "Weibull", stats.weibull_min.logpdf(2, 3, 0, 4), scale=4, concentration=3),
    **forms(2, "Uniform", -math.log(4), low=1, high=5),
    **forms(0.25, "Beta", stats.beta.logpdf(0.25, 2, 3), concentration1=2, concentration0=3),
    **forms(4, "Pareto", stats.pareto.logpdf(4, 3, 0, 2), scale=2, alpha=3),
    **forms(
        2, "TruncatedNormal", stats.truncnorm.logpdf(2, 0, 1, 1, 2), loc=1, scale=2, low=1, high=3
    ),
    "2 ~ TruncatedNormal(1, 2, high = 3)": stats.truncnorm.logpdf(2, -np.inf, 1, 1, 2),
    **forms(1, "Bernoulli", math.log(0.25), probs=0.25),
    f"1 ~ Bernoulli(logits = {QUARTER})": math.log(0.25),
    **forms(2, "Binomial", math.log(9 / 64), total_count=3, probs=0.25),
    f"2 ~ Binomial(3, logits = {QUARTER})": math.log(9 / 64),
    **forms(2, "Geometric", math.log(9 / 64), probs=0.25),
    f"2 ~ Geometric(logits = {QUARTER})": math.log(9 / 64),
    **forms(2, "NegativeBinomial", stats.nbinom.logpmf(2, 3, 0.75), total_count=3, probs=0.25),
    f"2 ~ NegativeBinomial(3, logits = {QUARTER})": stats.nbinom.logpmf(2, 3, 0.75),
    "2 ~ NegativeBinomial(mean = 1, concentration = 3)": stats.nbinom.logpmf(2, 3, 0.75),
    **forms(2, "Poisson", stats.poisson.logpmf(2, 3), rate=3),
    "2 ~ Poisson(log_rate = 1)": stats.poisson.logpmf(2, math.e),
    **forms(2, "BetaBinomial", math.log(0.3), concentration1=2, concentration0=1, total_count=3),
    **forms(30, "Categorical", math.log(6 / 9), probs="t", over="day"),
    "30 ~ Categorical(logits = log(t), day)": math.log(6 / 9),
    **forms("p", "Dirichlet", stats.dirichlet.logpdf(P, X), concentration="x", plate="k"),
    **forms("n", "Multinomial", math.log(9 / 64), total_count=3, probs="p", plate="k"),
    "n ~ Multinomial(3, logits = log(p), k)": math.log(9 / 64),
    **forms(
        "n",
        "DirichletMultinomial",
        stats.betabinom.logpmf(2, 3, *X),
        concentration="x",
        total_count=3,
        plate="k",
    ),
    **forms("x", "MultivariateNormal", JOINT, loc="p", covariance_matrix="S", plate="k"),
    "x ~ MultivariateNormal(p, precision_matrix = S, k)": stats.multivariate_normal.logpdf(
        X, P, np.linalg.inv(S)
    ),
    "x ~ MultivariateNormal(p, scale_tril = lower, k)": stats.multivariate_normal.logpdf(
        X, P, [[1, 0.6], [0.6, 1]]
    ),
    **forms(
        "x",
        "LowRankMultivariateNormal",
        JOINT,
        loc="p",
        cov_factor="W",
        cov_diag="6 / n",
        plate="k",
        over="rank",
    ),
    "lower ~ LKJCholesky(2, k, k')": math.log(0.75 * 0.64),
    "lower ~ LKJCholesky(concentration = 1, k, k')": math.log(0.5),
    **forms(1, "ZeroInflated", math.log(0.75) - 1, distribution="Poisson(1)", gate=0.25),
    f"0 ~ ZeroInflated(Poisson(1), gate_logits = {QUARTER})": math.log(0.25 + 0.75 / math.e),
    **forms(1, "Mixture", MIXED, weights="p", distribution="Normal(x, 1)", over="k"),
    "1 ~ Mixture(logits = log(p), Normal(x, 1), k)": MIXED,
    **forms(
        "x",
        "Censored",
        stats.norm.logcdf(0.5) + stats.norm.logsf(2),
        distribution="Normal(0, 1)",
        left="n == 2",
        right="n == 1",
    ),
    "x ~ Censored(Normal(0, 1), right = n == 1)": stats.norm.logpdf(0.5) + stats.norm.logsf(2),
    **forms(
        "x",
        "Ordered",
        math.log(2 * stats.norm.pdf(X).prod()),
        distribution="Normal(0, 1)",
        plate="k",
    ),
    # A discrete latent is summed out.
    "c ~ Categorical(p, k)\n1 ~ Normal(x[c], 1)": MIXED,
}


@pytest.mark.parametrize("statement", LOG_DENSITIES)
def test_distributions(statement):
    log_density = ppl.LogDensity(with_lines(ARRAYS, statement))([0]) - stats.norm.logpdf(0)
    assert log_density == approx(LOG_DENSITIES[statement], abs=1e-8)


@pytest.mark.parametrize("arguments", ["1, x, k", "predictor = 1, cutpoints = x, over = k"])
def test_ordered_classes_match_by_label(arguments):
    density = ppl.LogDensity(
        with_lines(ARRAYS, f"grade ~ OrderedLogistic({arguments})"),
        {"marks": {"grade": ["middle", "high"]}},
        {"grade": ["low", "middle", "high"]},
    )
    low, not_high = special.expit(X - 1)
    assert density([0]) - stats.norm.logpdf(0) == approx(np.log((not_high - low) * (1 - not_high)))


def test_statements(release):
    fit = ppl.fit(release / "specs" / "statements.toml")
    assert set(fit.variables) == {"mu", "the level", "w", "both"}
    assert fit.mean("mu") == approx(2, abs=1e-3)
    assert fit.mean("the level") == approx([5, 6, 7], abs=1e-3)
    assert fit.mean("both") == approx([3, 4], abs=1e-3)
    y = np.array([1, 2, 5])
    terms = [*stats.norm.logpdf([2, *(y - 2), 0, 0, 0]), *stats.norm.logpdf(3 * y, 0, 10)]
    assert fit.elbo == approx(sum(terms) + math.log(0.25), abs=1e-4)


def test_lookups_combine_and_nest():
    data = {
        "houses": ({"county": ["b", "a", "b"], "kind": ["v", "v", "u"]}, "house"),
        "counties": ({"county": ["a", "b"], "state": ["y", "x"]}, "county"),
        "w": ([[1, 2], [3, 4]], ["county", "kind"]),
        "g": ([10, 20], "state"),
    }
    code = "spare ~ Normal(0, 1)\nr = w[houses.county, kind] + g[state[houses.county]]\nreport r"
    assert ppl.LogDensity(code, data).constrain([0])["r"] == approx([14, 22, 13])


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
def test_plates(release):
    spec = release / "specs" / "plates.toml"
    fit = ppl.fit(spec, steps=1)
    labels = {}
    for name in fit.variables:
        labels |= fit.labelled(name).coords
    assert labels == {
        "component": [1, 2],
        "arm": ["placebo", "drug"],
        "row": [1, 2, 3, 4],
        "grade": ["low", "high"],
        "player": ["ann", "bob", "cy"],
        "person": ["ann", "bob", "cy", "dee"],
        "cell": ["c3", "c4"],
        "gene": ["g1"],
    }
    assert fit.mean("total") == approx([61.5, np.nan, 72.5, np.nan], nan_ok=True)
    assert ppl.plan(spec).record["steps_per_epoch"] == 2

    plates = {"person": {"join": "inner"}, "gene": {"top_variable": 3}}
    changed = ppl.fit(spec, plates=plates, steps=1)
    assert changed.mean("total") == approx([61.5, 72.5])
    assert changed.mean("kept") == approx(np.array([[4, 5], [0, 6]]))


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
def test_settings(release):
    spec = release / "specs" / "settings.toml"
    fit = ppl.fit(spec)
    settings = {
        "guide": "mean-field",
        "blocks": ["term"],
        "particles": 2,
        "restarts": 2,
        "steps": 3,
        "learning_rate": 1e-9,
        "threads": 1,
        "precision": "float32",
    }
    assert {key: fit.record["settings"][key] for key in settings} == settings
    assert (fit.steps, fit.record["seed"], fit.record["device"]) == (3, 5, "cpu")
    assert fit.draws("one").shape == (11,)
    starts = [fit.mean("one"), *fit.mean("listed"), *fit.mean("named")]
    assert starts == approx([1, 3, 5, 7, 9], abs=1e-4)

    by_epochs = spec.read_text().replace("steps = 3", "epochs = 4")
    assert ppl.plan(by_epochs).record["steps"] == 8
    single = {"blocks": "term", "amortize": "z", "threads": "auto", "precision": "auto"}
    assert ppl.plan(spec, device="auto", memory="2GB", **single).record["steps"] == 3


@pytest.mark.parametrize(
    ("settings", "variance"),
    [
        ({"guide": "mean-field"}, 1 / 2),
        ({"blocks": "one"}, 2 / 3),
        ({"guide": "low-rank"}, 2 / 3),
        ({"guide": "full-rank"}, 2 / 3),
        ({"guide": "laplace"}, 2 / 3),
        ({"guide": "map"}, np.nan),
    ],
)
def test_guides(settings, variance):
    code = "a[one] ~ Normal(0, 1)\nb[one] ~ Normal(0, 1)\ny ~ Normal(a + b, 1)"
    fit = ppl.fit(code, {"y": ([3], "one")}, **settings)
    assert fit.mean("a") == approx([1], abs=0.02)
    assert fit.sd("a") ** 2 == approx([variance], abs=0.02, nan_ok=True)
