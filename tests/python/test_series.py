"""`prev`, and what refers to itself through it, against loops in NumPy."""

import h5py
import numpy as np
import pytest
from scipy.stats import norm
from specs import Results, close, code, init, reporting, table

Y = np.array([0.3, -1.2, 2.0, 0.7])
X = np.random.default_rng(0).normal(size=(5, 4)).round(2)
PANEL = f"""
data.y = {{ values = {Y.tolist()}, dims = ["time"] }}
data.X = {{ values = {X.tolist()}, dims = ["unit", "time"] }}
"""

each_batch = pytest.mark.parametrize("batch", ["", "plates.unit.batch = 2\n"], ids=["all", "batch"])


def lagged(x, first):
    return np.concatenate([np.broadcast_to(first, x.shape[:-1])[..., None], x[..., :-1]], -1)


def loop(step, *first):
    """`step` takes the time and the values so far, of which there are `first` to begin with."""
    values = list(first)
    for t in range(len(Y)):
        values.append(step(t, values))
    return np.stack(np.broadcast_arrays(*values[len(first) :]), -1)


@each_batch
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("prev(X * a, time, mean(X, time))", lagged(X / 2, X.mean(1))),
        ("prev(prev(y, time, 1), time, 2)", [2, 1, *Y[:2]]),
        ("y + a * prev(r, time, 3)", loop(lambda t, r: Y[t] + r[-1] / 2, 3)),
        ("X + a * prev(r, time, 3)", loop(lambda t, r: X[:, t] + r[-1] / 2, 3)),
        ("y * prev(r, time, sum(X, time))", np.outer(X.sum(1), Y.cumprod())),
        (
            "prev(tanh(r) + X, time, a)",
            loop(lambda t, r: np.tanh(r[-1]) + X[:, t - 1] if t else 0.5, 0),
        ),
        (
            "X + a * prev(r, time, 1) - prev(prev(r, time, 1), time, 2)",
            loop(lambda t, r: X[:, t] + r[-1] / 2 - r[-2], 2, 1),
        ),
        ("prev(r, time, 0) + (y > 0)", [1, 1, 2, 3]),
        ("prev(r, time, 0) + cumsum(y, time)", Y.cumsum().cumsum()),
    ],
)
def test_definitions(at_start, batch, expression, expected):
    spec = PANEL + batch + reporting(expression, "param a = 0.5")
    assert at_start(spec)["r"] == close(expected)


def test_the_forward_filter_of_a_chain_of_states(at_start):
    transition = np.array([[0.9, 0.1], [0.3, 0.7]])
    model = """
    T[k, k'] ~ Flat()
    mu[k] ~ Normal(0, 1)
    a[time, k] = exp(-(y - mu)^2) * prev(dot(a, T)[k], time, 0.5)
    report a"""
    spec = PANEL + "plates.k = 2\n" + code(model) + init(T=transition, mu=[0, 1])
    emission = np.exp(-((Y[:, None] - [0, 1]) ** 2))
    expected = loop(lambda t, a: emission[t] * (a[-1] @ transition if t else 0.5), 0)
    assert at_start(spec)["a"] == close(expected.T)


@each_batch
@pytest.mark.parametrize("plates", ["unit, time", "time, unit"])
def test_the_density_of_a_latent_series(at_start, batch, plates):
    model = f"""
    s[unit] ~ Flat()
    x[{plates}] ~ Normal(y + prev(x, time, s) / 2 - prev(prev(x, time, 0), time, 1), 2)
    X ~ Normal(x, 1)"""
    x, s = np.sin(X), X[:, 0]
    expected = norm.logpdf(x, Y + lagged(x, s) / 2 - lagged(lagged(x, 0), 1), 2) + norm.logpdf(X, x)
    start = init(x=x if plates == "unit, time" else x.T, s=s)
    assert at_start(PANEL + batch + code(model) + start).log_density == close(expected.sum())


def test_a_random_walk_bridges_a_missing_day(fit, csv):
    csv("t", day=["30/1/2024", "31/1/2024", "1/2/2024", "2/2/2024"], y=[1, None, 4, 2])
    model = "x[day] ~ Normal(prev(x, day, 0), 1)\ny ~ Normal(x, 1)"
    steps = np.eye(4) - np.eye(4, k=-1)
    expected = np.linalg.solve(steps.T @ steps + np.diag([1, 0, 1, 1]), [1, 0, 4, 2])
    results = Results(fit(table("t", "day") + code(model), "--guide", "map"))
    assert results["x"] == close(expected, 1e-3)


def test_the_gradient_runs_through_a_definition(fit):
    model = "param a = 0\nr = a + prev(r, time, 0) / 2\ny ~ Normal(r, 1)"
    slope = loop(lambda t, r: 1 + r[-1] / 2, 0)
    results = Results(fit(PANEL + code(model), "--guide", "map"))
    assert results["a"] == close(slope @ Y / (slope @ slope), 1e-3)


def test_prior_draws_of_a_series_have_its_covariance(ppl, tmp_path):
    spec = "plates.unit = 4000\nplates.time = 3\ndata.y.dims = ['unit', 'time']\n"
    model = "x[unit, time] ~ Normal(prev(x, time, 4) / 2, 1)\ny ~ Normal(x, 0.001)"
    (tmp_path / "spec.toml").write_text(spec + code(model))
    ppl("simulate", "spec.toml", "--out", "drawn")
    with h5py.File(tmp_path / "drawn" / "truth.h5") as truth:
        x = truth["x"][()]
    root = np.array([[1, 0, 0], [0.5, 1, 0], [0.25, 0.5, 1]])
    assert x.mean(0) == close([2, 1, 0.5], 0.08)
    assert np.cov(x.T) == close(root @ root.T, 0.08)
