"""With no setting, the answer is the posterior, or says that it is not."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from specs import PATIENCE, Results, code, table

CASES = Path(__file__).parent / "cases"


def check_right(results, reference):
    found = results.summary.loc[reference.index]
    assert ((found["mean"] - reference["mean"]).abs() / reference["sd"]).max() < 0.2
    assert (found["sd"] / reference["sd"] - 1).abs().max() < 0.15


def reference_in(folder):
    return pd.read_csv(folder / "reference.csv", index_col="name")


@pytest.fixture
def case(ppl, tmp_path):
    def run(folder, *options):
        done = ppl("fit", folder / "spec.toml", "--out", "out", "--force", "-q", *options)
        return Results(tmp_path / "out"), done.stderr

    return run


@pytest.mark.parametrize("name", ["volatility", "random-walk", "ridge", "truncated-tail"])
def test_what_a_guide_gets_wrong(case, name):
    results, said = case(CASES / name)
    check_right(results, reference_in(CASES / name))
    assert (results.run["method"], results.reliability, said) == ("nuts", "good", "")


def test_the_ten_reference_posteriors(case, real_data):
    folders = sorted(spec.parent for spec in real_data.glob("posteriors/*/spec.toml"))
    assert len(folders) == 10
    for folder in folders:
        results, _ = case(folder)
        check_right(results, reference_in(folder))
        assert results.reliability == "good", folder


def test_an_intercept_that_group_effects_share(fit, csv):
    groups, each = 400, 30
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(groups), each)
    csv("t", g=[f"g{i}" for i in g], y=rng.normal(size=groups)[g] + rng.normal(size=len(g)))
    model = "a ~ Normal(0, 10)\nu[g] ~ Normal(0, 1)\ny ~ Normal(a + u[g], 1)"
    results = Results(fit(table("t", "row") + code(model)))
    assert results.sd("a") == pytest.approx((0.01 + groups / (1 + 1 / each)) ** -0.5, rel=0.1)


def test_hundreds_of_lines_on_an_uncentred_predictor_are_sampled_in_short_trees(fit, csv):
    groups, x = 300, np.arange(95.0, 105.0)
    y = np.random.default_rng(0).normal(size=(groups, len(x)))
    csv("t", g=np.repeat(np.arange(groups), len(x)), x=np.tile(x, groups), y=y.ravel())
    model = "a[g] ~ Normal(0, 100)\nb[g] ~ Normal(0, 1)\ny ~ Normal(a[g] + b[g] * x, 1)"
    results = Results(fit(table("t", "row") + code(model)))
    assert (results.run["method"], results.reliability) == ("nuts", "good")
    design = np.column_stack([np.ones_like(x), x])
    covariance = np.linalg.inv(design.T @ design + np.diag([1e-4, 1]))
    sd = np.sqrt(covariance[1, 1])
    assert results["b"] == pytest.approx((y @ design @ covariance)[:, 1], abs=0.2 * sd)
    assert results.sd("b") == pytest.approx(sd, rel=0.15)


def by_quadrature(y, covariance_at, grid):
    """The posterior mean and sd of a scale with a standard half-normal prior, given normal data."""
    logs = [
        stats.multivariate_normal(cov=covariance_at(s)).logpdf(y).sum() - s**2 / 2 for s in grid
    ]
    weights = np.exp(logs - np.max(logs))
    mean = np.average(grid, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    return pd.DataFrame({"mean": mean, "sd": sd}, ["s"])


def test_several_series_that_the_data_hardly_see(fit):
    y = np.random.default_rng(0).normal(size=(3, 60))
    model = "s ~ HalfNormal(1)\nh[unit, t] ~ Normal(0.9 * prev(h, t, 0), s)\ny ~ Normal(h, 1)"
    results = Results(
        fit(f'data.y = {{ values = {y.tolist()}, dims = ["unit", "t"] }}\n' + code(model))
    )
    root = np.linalg.inv(np.eye(60) - 0.9 * np.eye(60, k=-1))
    grid = np.linspace(0.001, 0.6, 300)
    check_right(results, by_quadrature(y, lambda s: s**2 * root @ root.T + np.eye(60), grid))
    # Centred, its funnel would take a hundred times as many.
    assert results.reliability == "good" and results.run["sampler"]["gradients"] < 300_000


def test_varying_coefficients_that_the_data_see_in_one_direction(fit):
    x = np.column_stack([np.ones(5), 100 + np.arange(5)])
    y = np.random.default_rng(0).normal(size=(6, 5)) + np.arange(6)[:, None] / 4
    data = (
        f'data.y = {{ values = {y.tolist()}, dims = ["unit", "t"] }}\n'
        f'data.X = {{ values = {x.tolist()}, dims = ["t", "coef"] }}\n'
        'data.C = { values = [[1, 0], [0, 1e-4]], dims = ["coef", "coef\'"] }\n'
    )
    model = """
s ~ HalfNormal(1)
b[unit, coef] ~ MultivariateNormal(0, s^2 * C, coef)
y ~ Normal(dot(X, b), 1)"""
    results = Results(fit(data + code(model)))
    spread = x @ np.diag([1, 1e-4]) @ x.T
    grid = np.linspace(0.002, 3, 300)
    check_right(results, by_quadrature(y, lambda s: s**2 * spread + np.eye(5), grid))
    assert results.reliability == "good"


@pytest.mark.parametrize("seed", range(3))
def test_a_product_of_flat_latents_is_called_improper(case, seed):
    results, said = case(CASES / "improper", "--seed", seed)
    assert results.reliability == "poor" and "improper" in said


@pytest.mark.parametrize("method", ["auto", "nuts", "svi"])
@pytest.mark.parametrize(
    ("prior", "reliability"),
    [
        ("nu ~ HalfFlat()", "poor"),
        ("log_nu ~ Flat()\nnu = exp(log_nu)", "poor"),
        ("nu ~ HalfCauchy(5)", "good"),
    ],
)
def test_and_so_is_a_plateau_far_below_the_mode(fit, csv, prior, reliability, method):
    csv("t", y=np.random.default_rng(0).standard_t(2, size=300))
    model = prior + "\nm ~ Flat()\ny ~ StudentT(nu, m, 1)"
    results = Results(fit(table("t", "row") + code(model), "--method", method))
    assert results.reliability == reliability


@pytest.mark.parametrize("batch", ["", "plates.row.batch = 1000\n"])
@pytest.mark.parametrize(
    ("priors", "mean", "is_proper"),
    [
        ("u[g] ~ Normal(0, 1)", "a + b + u[g]", False),
        ("u[g] ~ Normal(0, 1)", "a * x + b * 2 * x + u[g]", False),
        ("u[g] ~ Normal(0, 1)", "a * b * x + u[g]", False),
        ("u[g] ~ Normal(a, 1)", "b + u[g]", False),
        ("u[g] ~ Flat()", "a + b * x + u[g]", False),
        ("u[g] ~ Normal(0, 1)", "a + b * (2000 + x) + u[g]", True),
    ],
)
def test_a_large_guide_is_checked_for_propriety(fit, csv, priors, mean, is_proper, batch):
    rng = np.random.default_rng(0)
    g, x = np.repeat(np.arange(1000), 5), rng.normal(size=5000)
    csv("t", g=g, x=x, y=x + rng.normal(size=1000)[g] + rng.normal(size=5000))
    model = f"a ~ Flat()\nb ~ Flat()\n{priors}\ny ~ Normal({mean}, 1)"
    spec = table("t", "row") + batch + code(model)
    results = Results(fit(spec, "--method", "svi", "--guide", "structured"))
    assert results.reliability == ("approximate" if is_proper else "poor")


@pytest.mark.parametrize(
    "effects",
    [
        "z[school] ~ Normal(0, 1)\ny ~ Normal(mu + tau * z, s)",
        "theta[school] ~ Normal(mu, tau)\ny ~ Normal(theta, s)",
    ],
)
def test_eight_schools_with_flat_priors_is_proper(fit, csv, effects):
    y, s = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    csv("t", y=y, s=s)
    results = Results(fit(table("t", "school") + code("mu ~ Flat()\ntau ~ HalfFlat()\n" + effects)))
    tau = np.linspace(0.01, 300, 30000)
    precisions = 1 / (s**2 + tau[:, None] ** 2)
    total = precisions.sum(1)
    mu = precisions @ y / total
    squares = (precisions * (y - mu[:, None]) ** 2).sum(1)
    weights = np.sqrt(precisions.prod(1) / total) * np.exp(-squares / 2)
    assert results.reliability == "good"
    assert results["tau"] == pytest.approx(np.average(tau, weights=weights), abs=1)
    assert results["mu"] == pytest.approx(np.average(mu, weights=weights), abs=1)


@pytest.mark.parametrize("seed", range(10))
def test_flat_scales_of_data_far_from_the_start_are_proper(fit, csv, seed):
    rng = np.random.default_rng(0)
    y = rng.normal(1500, 75, (12, 1)) + rng.normal(0, 4, (12, 27))
    csv("t", lot=np.repeat(np.arange(12), 27), y=y.ravel())
    model = """
    mu ~ Flat()
    tau ~ HalfFlat()
    sigma ~ HalfFlat()
    theta[lot] ~ Normal(mu, tau)
    y ~ Normal(theta[lot], sigma)"""
    results = Results(fit(table("t", "row") + code(model), "--seed", seed))
    assert results.reliability == "good"
    assert results["sigma"] == pytest.approx(np.sqrt(y.var(1, ddof=1).mean()), rel=0.02)


def test_a_long_ridge_that_ends_is_not(fit, csv):
    x = 2000 + np.arange(20) / 1000
    csv("t", x=x, y=np.sin(np.arange(20)))
    results = Results(
        fit(table("t", "row") + code("a ~ Flat()\nb ~ Flat()\ny ~ Normal(a + b * x, 1)"))
    )
    assert results.reliability == "good"
    assert results.sd("b") == pytest.approx(1 / np.linalg.norm(x - x.mean()), rel=0.1)


def test_even_weights_raise_no_alarm(case):
    results, said = case(CASES / "truncated-tail", "--guide", "mean-field")
    check_right(results, reference_in(CASES / "truncated-tail"))
    assert results.reliability != "poor" and said == ""


@pytest.mark.parametrize("guide", ["mean-field", "full-rank"])
@pytest.mark.parametrize(
    "model",
    [
        "x ~ StudentT(2.5, 0, 1)",
        "s ~ Normal(0, 1.5)\nx ~ Normal(0, exp(s))",
        "a ~ Normal(0, 2)\nx ~ Normal(a^2, 0.3)",
    ],
)
def test_a_guide_that_misses_tails_or_curves_is_poor(ppl, tmp_path, guide, model):
    (tmp_path / "spec.toml").write_text(code(model))
    said = ppl("fit", "spec.toml", "--out", "out", "-q", "--guide", guide).stderr
    assert Results(tmp_path / "out").reliability == "poor"
    assert "warning: reliability is poor" in said
    for command in (["summary", "out"], ["predict", "out", "--out", "new"]):
        assert "reliability is poor" in ppl(*command, "-q").stderr


def test_a_mixture_is_reported_in_one_labelling(case):
    results, _ = case(CASES / "ten-components")
    assert results.reliability == "good"
    y = pd.read_csv(CASES / "ten-components/d.csv")["y"].to_numpy()
    assert results.sd("m").max() < 0.5
    assert np.abs(y[:, None] - results["m"]).min(axis=1).max() < 4 * results["s"]


def test_factors_do_not_average_to_zero(fit):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 8))
    y = truth + 0.3 * rng.normal(size=truth.shape)
    model = "A[k, column] ~ Normal(0, 1)\nz[row, k] ~ Normal(0, 1)\ny ~ Normal(dot(z, A), 0.3)"
    data = f'data.y = {{ values = {y.tolist()}, dims = ["row", "column"] }}\nplates.k = 2\n'
    results = Results(fit(data + code(model)))
    assert (results.run["method"], results.reliability) == ("nuts", "good")
    assert np.std(results["z"] @ results["A"] - truth) < 0.25


def test_discrete_latents_are_summed_out_and_params_are_held(fit):
    y = np.array([-2.1, 0.3, 1.9, 2.4, -1.2, 3.0])
    model = """
m ~ Normal(2, 1)
z[row] ~ Bernoulli(0.5)
y ~ Normal(z * m, 1)
param c = 0
x ~ Normal(c, 1)"""
    data = f'data.y = {{ values = {y.tolist()}, dims = ["row"] }}\ndata.x = 4\n'
    results = Results(fit(data + code(model), "--method", "nuts"))
    grid = np.linspace(-4, 8, 2001)[:, None]
    on, off = stats.norm.pdf(y, grid), stats.norm.pdf(y)
    weights = stats.norm.pdf(grid[:, 0], 2) * (on + off).prod(axis=1)
    weights /= weights.sum()
    assert results["m"] == pytest.approx(weights @ grid[:, 0], abs=0.06)
    assert results["z"][:, 1] == pytest.approx(weights @ (on / (on + off)), abs=0.02)
    assert results["c"] == pytest.approx(4, abs=1e-3)


@pytest.mark.parametrize("options", [[], ["--guide", "full-rank"], ["--warmup", 10**7]])
def test_ctrl_c_is_heard_within_a_step(program, tmp_path, options):
    """Each of these would go on for far longer than the rest of the test takes."""
    y = np.random.default_rng(0).normal(np.arange(4000) % 20 * 4)
    pd.DataFrame({"y": y}).to_csv(tmp_path / "d.csv", index=False)
    spec = (CASES / "ten-components/spec.toml").read_text().replace("k = 10", "k = 20")
    (tmp_path / "spec.toml").write_text(spec)
    command = [program, "fit", "spec.toml", "--out", "out", "-v", *map(str, options)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while "fingerprints" not in process.stderr.readline():
            assert process.poll() is None
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    run = Results(tmp_path / "out").run
    assert run["status"] == "interrupted" and run["steps"] <= 1
