"""Functions, series, hidden states, ODEs, matrices, fields and layers in model code."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomllib
from scipy import integrate, interpolate, special, stats
from specs import Results, close, code, reporting, table


def array(name, values, *dims):
    return f"data.{name} = {{ values = {np.asarray(values).tolist()}, dims = {list(dims)} }}\n"


X = np.array([0.1, 0.35, 0.9, 0.6, 0.2])
ROWS = array("x", X, "row")


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("hard", "lotka_volterra"),
        ("hard", "gp_pois_regr"),
        ("hard", "bym2"),
        ("posteriors", "hmm_example"),
    ],
)
def test_reference_models_in_plain_statements(folder, name, real_data, ppl, tmp_path):
    for file in (real_data / folder / name).glob("*.csv"):
        shutil.copyfile(file, tmp_path / file.name)
    shutil.copy(Path(__file__).parent / f"rewritten/{name}.toml", tmp_path)
    assert ppl("fit", f"{name}.toml", "--out", "out", "-q").stderr == ""
    reference = pd.read_csv(tmp_path / "reference.csv", index_col="name")
    found = Results(tmp_path / "out").summary.loc[reference.index]
    assert ((found["mean"] - reference["mean"]).abs() / reference["sd"]).max() < 0.2
    assert (found["sd"] / reference["sd"] - 1).abs().max() < 0.15


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("pi * atan(x) + digamma(x)", np.pi * np.arctan(X) + special.digamma(X)),
        ("logit(x) + normal_cdf(x)", special.logit(X) + stats.norm.cdf(X)),
        ("log(1 - normal_cdf(100 * x))", stats.norm.logsf(100 * X)),
        ("relu(x - 0.5) + floor(5 * x)", np.maximum(X - 0.5, 0) + np.floor(5 * X)),
        ("minimum(x, 0.3) * maximum(x, 0.5)", np.minimum(X, 0.3) * np.maximum(X, 0.5)),
        ("log_softmax(x, row)", special.log_softmax(X)),
        ("layer_norm(x, row)", (X - X.mean()) / np.sqrt(X.var() + 1e-5)),
        ("position(row) * size(row) + (row == 2)", [5, 11, 15, 20, 25]),
        ("prev(x, row, 7, 3)", [7, 7, 7, *X[:2]]),
        ("where(k == 1, 3, k)", [3, 2]),
        ("prev(x, row, 7, k)", np.transpose([[7, *X[:4]], [7, 7, *X[:3]]])),
        ("stack(x, 1, k)", np.stack([X, np.ones(5)], 1)),
    ],
)
def test_functions(expression, expected, at_start):
    assert at_start(ROWS + "plates.k = 2\n" + reporting(expression))["r"] == close(expected)


def test_functions_of_ones_own(at_start, ppl):
    lines = """
    hill(dose, half, n) = dose^n / (half^n + dose^n)
    centred(v, plate) = v - mean(v, plate)
    prior(scale) = Normal(0, scale)
    a ~ prior(2)"""
    results = at_start(ROWS + reporting("centred(hill(x, n = 2, 0.5), row)", lines))
    expected = X**2 / (0.25 + X**2)
    assert results["r"] == close(expected - expected.mean())
    assert (
        ppl("summary", "out", "hill(1, 1, 3)", "--csv").stdout.splitlines()[1].split(",")[0]
        == "0.5"
    )


def test_an_argument_does_not_capture_a_name_in_another_function(at_start):
    lines = "b = 3\ng(v) = v * b\nf(b, x) = g(1) * b + x"
    assert at_start(ROWS + reporting("f(10, x)", lines))["r"] == close(30 + X)


A = np.array([[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("A[i, i']", A),
        ("A[i', i]", A.T),
        ("dot(A[i, i''], A[i', i''], i'')", A @ A.T),
        ("dot(A[i, i''], A[i'', i'], i'')", A @ A),
        ('A["2", i] + 0 * A', [[3, 3], [4, 4]]),
    ],
)
def test_the_order_of_indices_over_one_plate_counts(expression, expected, at_start):
    spec = array("A", A, "i", "i'") + code(
        f"spare ~ Normal(0, 1)\nr[i, i'] = {expression}\nreport r"
    )
    assert at_start(spec)["r"] == close(expected)


def test_cholesky_refuses_an_asymmetric_matrix(refusal):
    spec = array("A", np.array([[2.0, 1], [0, 2]]), "i", "i'") + reporting("cholesky(A, i)")
    assert "needs a symmetric matrix" in refusal(spec)


def test_a_latent_series_may_sum_its_lags(at_start):
    spec = ROWS + 'plates.lag = 3\nfit.init.s = "x"\n'
    results = at_start(spec + code("s[row] ~ Normal(-sum(prev(s, row, 0, lag), lag), 1)"))
    pull = -np.convolve(X, [0, 1, 1, 1])[:5]
    assert results.log_density == close(stats.norm.logpdf(X, pull).sum())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("f(a) = a\nb = f(1, 2)", "write f(a)"),
        ("f(a) = f(a)", "only below that"),
        ("f(a) = a\nf(b) = b", "already defined on line"),
        ("a(row) ~ Normal(0, 1)", "plates go in square brackets"),
        ("a = prev(x, row, 0, 1.5)", "a whole number"),
        ("a = 2 * ode(-a, x, 1)", "must be a whole right side"),
        ("a = ode(-a, 2 * x, 1)", "the time of an ODE is a name"),
        ("t = 2 * x\na = ode(-a * x, t, 1)", 'only "t" moves with time'),
        (
            "a[row] ~ Normal(prev(b, row, 0), 1)\nb[row] ~ Normal(a, 1)",
            "declare them as one latent",
        ),
        ("a = stack(1, 2, row)", "has 5 rows, but stack is given 2"),
        ("a ~ Hurdle(Gamma(1, 1), 0.5)", "is for outcomes"),
        ("x ~ Normal(0, 1)\na = state_probabilities(x)", "Normal has no states"),
        (
            "f(a) = a + a + a + a\n" + "b = " + "f(" * 12 + "x" + ")" * 12,
            "give a part of it a name",
        ),
    ],
)
def test_slips(lines, cause, refusal):
    assert cause in refusal(ROWS + code("spare ~ Normal(0, 1)\n" + lines))


def test_series_that_refer_to_each_other_forecast_together(fit, csv, ppl, tmp_path):
    y = [1, 3, 4, 7, 8, 11]
    csv("t", y=y)
    lines = """
    s ~ LogNormal(-9, 0.01)
    level = prev(level + trend + 0.5 * error, time, 0)
    trend = prev(trend + 0.2 * error, time, 1)
    error = y - level - trend
    y ~ Normal(level + trend, 0.01 + 0 * s)
    report level"""
    level, trend, levels = 0, 1, []
    for value in y:
        levels.append(level)
        error = value - level - trend
        level, trend = level + trend + 0.5 * error, trend + 0.2 * error
    spec = table("t", "time") + code(lines)
    assert Results(fit(spec, "--guide", "map"))["level"] == close(levels, 1e-6)
    ppl("predict", "out", "--out", "new", "--set", "plates.time=3")
    assert Results(tmp_path / "new")["y"] == close(level + trend * np.arange(1, 4), 1e-3)


def test_a_latent_series_with_definitions_in_its_loop(at_start):
    lines = """
    pull = 0.5 * prev(h, row, 0) - 0.2 * prev(h, row, 0, 2)
    h[row] ~ Normal(pull, 2)
    report pull"""
    results = at_start(ROWS + 'fit.init.h = "x"\n' + code(lines))
    pull = 0.5 * np.r_[0, X[:-1]] - 0.2 * np.r_[0, 0, X[:-2]]
    assert results["pull"] == close(pull)
    assert results.log_density == close(stats.norm.logpdf(X, pull, 2).sum())


@pytest.mark.parametrize("states", [2, 5])
def test_hidden_states_against_all_their_paths(states, at_start, csv):
    random = np.random.default_rng(0)
    start, moves = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    y = [0.2, None, 2.5, 1.0]
    csv("t", y=y)
    spec = table("t", "time") + array("start", start, "k") + array("moves", moves, "k", "k'")
    lines = (
        "spare ~ Normal(0, 1)\n"
        "target += -log_prob(Normal(0, 1), spare)\n"
        "y ~ HiddenMarkov(start, moves, Normal(position(k), 1), k, time)"
    )
    results = at_start(spec + code(lines + "\np = state_probabilities(y)\nreport p"))
    emitted = [
        np.ones(states) if v is None else stats.norm.pdf(v, np.arange(states) + 1) for v in y
    ]
    paths = np.einsum("a,ab,bc,cd,a,b,c,d->abcd", start, moves, moves, moves, *emitted)
    assert results.log_density == close(np.log(paths.sum()))
    marginals = [np.einsum(f"abcd->{step}", paths) / paths.sum() for step in "abcd"]
    assert results["p"] == close(marginals)


def test_hidden_states_are_simulated_as_a_chain(ppl, tmp_path):
    lines = """
    spare ~ Normal(0, 1)
    stay = stack(0.9, 0.6, k)
    y ~ HiddenMarkov(1, where(k == k', stay, 1 - stay), Bernoulli(k == 2), k, time)"""
    spec = 'data.y = { dims = ["time"] }\nplates = { time = 5000, k = 2 }\n' + code(lines)
    (tmp_path / "spec.toml").write_text(spec)
    ppl("simulate", "spec.toml", "--out", "out")
    y = np.array(tomllib.loads((tmp_path / "out/spec.toml").read_text())["data"]["y"]["values"])
    assert [y[1:][y[:-1] == 0].mean(), y[1:][y[:-1] == 1].mean()] == close([0.1, 0.6], 0.04)


def test_one_state_may_give_several_values(fit, csv, ppl, tmp_path):
    u, v = np.array([0.1, 1.9, 2.2]), np.array([1, 0.5, 4])
    lines = """
    s ~ LogNormal(0, 0.001)
    both = stack(u, v, channel)
    mu = position(k) * position(channel)
    both ~ HiddenMarkov(1, where(k == k', 0.8, 0.2), Independent(Normal(mu, s), channel), k, time)
    p = state_probabilities(both)
    report p"""
    csv("t", u=u, v=v)
    results = Results(fit(table("t", "time") + "plates = { k = 2, channel = 2 }\n" + code(lines)))
    emitted = stats.norm.pdf(u[:, None], [1, 2]) * stats.norm.pdf(v[:, None], [2, 4])
    moves = 0.2 + 0.6 * np.eye(2)
    paths = np.einsum("ab,bc,a,b,c->abc", moves, moves, *emitted)
    chances = np.array([np.einsum(f"abc->{step}", paths) / paths.sum() for step in "abc"])
    assert results["p"] == close(chances, 1e-3)
    ppl("predict", "out", "--out", "new")
    assert Results(tmp_path / "new")["both"] == close(chances @ [[1, 2], [2, 4]], 0.15)


def test_a_gap_is_predicted_from_the_states_around_it(fit, csv, ppl, tmp_path):
    csv("t", y=[10, 10, None, 10, 0])
    lines = """
    s ~ LogNormal(-2, 0.01)
    y ~ HiddenMarkov(1, where(k == k', 0.8, 0.2), Normal(10 * (k == 2), s), k, time)"""
    fit(table("t", "time") + "plates.k = 2\n" + code(lines))
    ppl("predict", "out", "--out", "new")
    assert Results(tmp_path / "new")["y"] == close([10, 10, 6.4 / 0.68, 10, 0], 0.25)


@pytest.mark.parametrize("solver", ["ode", "stiff_ode"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    ("dosing", "doses", "length"),
    [("t - 12 * floor(t / 12) < 0.5", [0, 12, 24], 0.5), ("abs(t - 10.01) < 0.01", [10], 0.02)],
)
def test_an_ode_misses_no_dose(solver, precision, dosing, doses, length, fit):
    t = np.array([6, 18, 30])
    model = reporting(f"{solver}(10 * ({dosing}) - 0.1 * r, t, 0)")
    results = Results(fit(array("t", t, "row") + model, "--guide", "map", "--precision", precision))
    since = np.subtract.outer(t, doses)
    expected = np.where(since > 0, 100 * np.expm1(0.1 * length) * np.exp(-0.1 * since), 0).sum(1)
    assert results["r"] == pytest.approx(expected, rel=3e-3)


def test_hidden_states_go_on_from_the_last_fitted_step(fit, csv, ppl, tmp_path):
    csv("t", y=[0, 0, 10])
    lines = """
    s ~ LogNormal(-4, 0.01)
    stay = stack(0.9, 0.6, k)
    y ~ HiddenMarkov(1, where(k == k', stay, 1 - stay), Normal(10 * (k == 2), s), k, time)
    p = state_probabilities(y)
    report p"""
    fit(table("t", "time") + "plates.k = 2\n" + code(lines))
    ppl("predict", "out", "--out", "new", "--set", "plates.time=3")
    chances = [np.linalg.matrix_power([[0.9, 0.1], [0.4, 0.6]], steps)[1] for steps in (1, 2, 3)]
    assert Results(tmp_path / "new")["p"] == close(chances, 1e-4)
    assert Results(tmp_path / "new")["y"] == close(10 * np.array(chances)[:, 1], 0.6)


@pytest.mark.parametrize("solver", ["ode", "stiff_ode"])
@pytest.mark.parametrize("start", ["1", "1 + 0 * t"])
def test_an_epidemic_with_a_season(solver, start, at_start):
    t = np.array([30, 0, 5, 12.5, 5])
    lines = f"""
    contact = 0.6 * (1 + 0.3 * sin(t))
    infection = contact * S * I
    S = {solver}(-infection, t, {start})
    I = {solver}(infection - 0.2 * I, t, 0.01)"""

    def slope(time, y):
        infection = 0.6 * (1 + 0.3 * np.sin(time)) * y[0] * y[1]
        return -infection, infection - 0.2 * y[1]

    path = integrate.solve_ivp(slope, (0, 30), [1, 0.01], rtol=1e-10, atol=1e-12, dense_output=True)
    found = at_start(array("t", t, "row") + reporting("I", lines))["r"]
    assert found == pytest.approx(path.sol(t)[1], rel=3e-4)


def test_robertsons_stiff_reactions(at_start):
    t = np.array([0.01, 1, 100, 1e4])
    lines = """
    a = stiff_ode(-0.04 * a + 1e4 * b * c, t, 1)
    b = stiff_ode(0.04 * a - 1e4 * b * c - 3e7 * b^2, t, 0)
    c = stiff_ode(3e7 * b^2, t, 0)"""

    def slope(_, y):
        back, on = 0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return -back, back - on, on

    path = integrate.solve_ivp(slope, (0, 1e4), [1, 0, 0], "Radau", t, rtol=1e-10, atol=1e-14)
    found = at_start(array("t", t, "row") + reporting("b", lines))["r"]
    assert found == pytest.approx(path.y[1], rel=1e-3)


@pytest.mark.parametrize("solver", ["ode", "stiff_ode"])
@pytest.mark.parametrize("form", ["ode(-rate[subject] * c, t, 5)", "ode(-rate * c, t, 5)"])
def test_an_ode_gives_the_posterior_of_its_solution(solver, form, fit, csv):
    t, subject = np.tile([0.5, 1, 2, 4], 2), np.repeat(["a", "b"], 4)
    csv("d", t=t, subject=subject, y=5 * np.exp(-np.repeat([0.5, 1.2], 4) * t) + 0.05 * np.cos(t))

    def fitted(curve, out):
        level = "c" if "[subject]" in curve else "c[subject]"
        model = f"rate[subject] ~ LogNormal(0, 1)\nc = {curve}\ny ~ Normal({level}, 0.1)"
        return Results(fit(table("d", "row") + code(model), "--guide", "laplace", out=out))

    solved, exact = (
        fitted(form.replace("ode", solver), "solved"),
        fitted("5 * exp(-rate[subject] * t)", "exact"),
    )
    assert solved["rate"] == close(exact["rate"], 1e-4)
    assert solved.sd("rate") == pytest.approx(exact.sd("rate"), rel=0.01)


@pytest.mark.parametrize("size", [3, 130])
def test_matrices(size, at_start):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(size, size)), random.normal(size=size)
    lines = """
    x = solve(A, b, i)
    d = log_det(A, i)
    report x
    report d"""
    spec = (
        array("A", a, "i", "i'")
        + array("S", a @ a.T + np.eye(size), "i", "i'")
        + array("b", b, "i")
    )
    results = at_start(spec + reporting("cholesky(S, i)", lines))
    assert results["x"] == close(np.linalg.solve(a, b))
    assert results["d"] == close(np.linalg.slogdet(a)[1])
    assert results["r"] == close(np.linalg.cholesky(a @ a.T + np.eye(size)))


def kernel(a, b):
    r = np.sqrt(3) * np.abs(np.subtract.outer(a, b)) / 0.4
    return (1 + r) * np.exp(-r)


@pytest.mark.parametrize(
    "lines",
    [
        "f[row] ~ GaussianProcess(0, K, row)\ny ~ Normal(f, 0.3)",
        "y ~ GaussianProcess(0, K + 0.09 * (row == row'), row)",
    ],
)
def test_a_gaussian_process_predicts_at_new_points(lines, fit, csv, ppl, tmp_path):
    y, new = np.sin(5 * X), np.array([0.35, 0.5, 1.4])
    csv("t", x=X, y=y)
    csv("new", x=new)
    head = "rho ~ LogNormal(log(0.4), 0.001)\nK = matern32(distance(x, row) / rho)\n"
    fit(table("t", "row") + code(head + lines))
    ppl("predict", "out", "--out", "new", "--set", "data.t.file=new.csv")
    weights = np.linalg.solve(kernel(X, X) + 0.09 * np.eye(5), kernel(X, new))
    assert Results(tmp_path / "new")["y"] == close(y @ weights, 0.1)
    variance = 1.09 - (weights * kernel(X, new)).sum(0)
    assert Results(tmp_path / "new").sd("y") == pytest.approx(np.sqrt(variance), rel=0.1)


@pytest.mark.parametrize(
    ("smoothness", "expected"),
    [("", np.exp(-(np.subtract.outer(X, X) ** 2) / 0.32)), (", 1.5", kernel(X, X))],
)
def test_basis_functions_add_up_to_their_kernel(smoothness, expected, at_start):
    results = at_start(
        ROWS + "plates.k = 60\n" + reporting(f"gp_basis(x, row, k, 0.4{smoothness})")
    )
    assert results["r"] @ results["r"].T == close(expected, 0.01)


@pytest.mark.parametrize("lengthscale", [0.1, 1, 3, 10])
def test_basis_functions_serve_every_lengthscale(lengthscale, at_start):
    basis = at_start(ROWS + "plates.k = 32\n" + reporting(f"gp_basis(x, row, k, {lengthscale})"))[
        "r"
    ]
    assert basis @ basis.T == close(
        np.exp(-0.5 * (np.subtract.outer(X, X) / lengthscale) ** 2), 0.015
    )


def test_a_kernel_may_compare_labels_at_new_points(fit, csv, ppl, tmp_path):
    csv("t", g=["b", "c"], y=[3, -3])
    csv("new", g=["a", "c"])
    lines = (
        "s ~ LogNormal(0, 0.001)\n"
        "y ~ GaussianProcess(0, s * (g == g[row']) + 0.5 * (row == row'), row)"
    )
    fit(table("t", "row") + code(lines))
    ppl("predict", "out", "--out", "new", "--set", "data.t.file=new.csv")
    assert Results(tmp_path / "new")["y"] == close([0, -2], 0.15)


def test_splines(at_start):
    knots = X.min() + np.ptp(X) / 4 * np.arange(-3, 8)
    expected = interpolate.BSpline.design_matrix(X, knots, 3, extrapolate=True).toarray()
    assert at_start(ROWS + "plates.k = 7\n" + reporting("splines(x, row, k)"))["r"] == close(
        expected
    )


def test_splines_go_on_straight_beyond_the_fitted_range(fit, ppl, csv, tmp_path):
    csv("t", x=np.arange(20), y=np.arange(20))
    csv("new", x=[-10, 25, 60])
    lines = "w[k] ~ Normal(0, 100)\ny ~ Normal(dot(splines(x, row, k), w), 0.01)"
    fit(table("t", "row") + "plates.k = 6\n" + code(lines))
    ppl("predict", "out", "--out", "new", "--set", "data.t.file=new.csv")
    assert Results(tmp_path / "new")["y"] == close([-10, 25, 60], 0.1)


@pytest.mark.parametrize(("dose", "warnings"), [([1, 1, 0, 0, 0, 0], 1), ([1, 1, 1, 2, 2, 2], 0)])
def test_a_column_that_changes_within_an_ode_is_pointed_out(dose, warnings, ppl, csv, tmp_path):
    csv("t", hours=[1, 2, 3, 1, 2, 3], dose=dose, y=[1] * 6)
    lines = "k ~ LogNormal(0, 1)\nx = ode(dose - k * x, hours, 0)\ny ~ Normal(x, 1)"
    (tmp_path / "spec.toml").write_text(table("t", "row") + code(lines))
    said = ppl("fit", "spec.toml", "--out", "out", "--steps", 1).stderr
    assert said.count('"dose" changes as "hours" runs on') == warnings


@pytest.mark.parametrize("prior", ["ZeroSumNormal(2, node)", "ICAR(a, b, node)"])
def test_effects_that_sum_to_zero(prior, fit, csv):
    y, a, b = np.array([3, 1, 0, -1]), [0, 1, 2, 0], [1, 2, 3, 2]
    csv("edges", a=np.add(a + b[:2], 1), b=np.add(b + a[:2], 1))
    csv("t", y=y)
    spec = table("t", "node") + table("edges", "edge") + 'plates.node.from = ["a", "b"]\n'
    results = Results(fit(spec + code(f"u[node] ~ {prior}\ny ~ Normal(u, 1)")))
    incidence, centring = np.eye(4)[a] - np.eye(4)[b], np.eye(4) - 0.25
    precision = incidence.T @ incidence if "ICAR" in prior else centring / 4
    covariance = np.linalg.pinv(precision + centring, hermitian=True, rcond=1e-9)
    assert results["u"] == close(covariance @ y, 0.07)
    assert results.sd("u") == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.1)


def test_a_graph_in_parts_is_refused(refusal, csv):
    csv("edges", a=["p", "r"], b=["q", "s"])
    spec = table("edges", "edge") + 'plates.node.from = ["a", "b"]\n'
    assert "falls into 2 parts" in refusal(spec + code("u[node] ~ ICAR(a, b, node)"))


@pytest.fixture
def network():
    x = np.random.default_rng(0).normal(size=(200, 2))
    data = array("x", x, "row", "input") + array("y", x[:, 0] * x[:, 1], "row")
    return (
        data
        + "plates = { hidden = 16, output = 1 }\nfit = { steps = 2000, learning_rate = 0.02 }\n",
        x,
    )


def test_dense_layers_learn_a_product(network, fit):
    spec, x = network
    lines = """
    h = tanh(dense(x, input, hidden))
    mu = sum(dense(h, hidden, output), output)
    y ~ Normal(mu, 0.1)
    report mu"""
    results = Results(fit(spec + code(lines)))
    assert np.std(results["mu"] - x[:, 0] * x[:, 1]) < 0.1
    assert results["h_weight"].shape == (2, 16) and results.warnings == ""


def test_layers_that_start_at_zero_are_said_never_to_have_moved(network, fit):
    lines = """
    param W[input, hidden] = 0
    param v[hidden] = 0
    y ~ Normal(dot(tanh(dot(x, W)), v), 1)"""
    assert 'the param "v" never moved' in Results(fit(network[0] + code(lines))).warnings
