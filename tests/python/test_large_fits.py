"""Models too large to sample: block Newton steps and the structured guide, against closed forms."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats
from specs import Results, code, measures_memory, table, write_h5ad

CASES = Path(__file__).parent / "cases"
STRUCTURED = ["--method", "svi", "--guide", "structured"]
FACTORS = """
data.counts = { file = "cells.h5ad", dims = ["cell", "gene"] }
plates = { cell.batch = 50, component = 3 }
model.code = '''
b[gene] ~ Normal(0, 3)
A[component, gene] ~ Normal(0, 1)
z[cell, component] ~ Normal(0, 1)
counts ~ Poisson(sum(counts, gene) * softmax(b + dot(z, A), gene))
'''
"""
GROUPS = """
a ~ Normal(0, 1000)
b ~ Normal(0, 10)
tau ~ HalfNormal(2)
s ~ HalfNormal(5)
u[g] ~ Normal(0, tau)
y ~ Normal(a + b * year + u[g], s)
"""


def check_shared(results, expected):
    assert (results.run["method"], results.run["status"]) == ("newton", "converged")
    for name, (mean, sd) in expected.items():
        assert results[name] == pytest.approx(mean, abs=0.3 * sd), name
        assert results.sd(name) == pytest.approx(sd, rel=0.15), name


def laplace(loss, start):
    """The mean and sd of each coordinate. With so many data, the posterior is normal."""
    mode = optimize.minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-6}).x
    steps = 1e-3 * np.eye(len(mode))
    hessian = [
        [
            (loss(mode + a + b) - loss(mode + a - b) - loss(mode - a + b) + loss(mode - a - b))
            / 4e-6
            for b in steps
        ]
        for a in steps
    ]
    return list(zip(mode, np.sqrt(np.diag(np.linalg.inv(hessian))), strict=True))


def write_groups(folder, groups, each=4):
    random = np.random.default_rng(2)
    year = random.integers(1990, 2021, (groups, each))
    y = -590 + 0.3 * year + random.normal(size=(groups, 1)) + random.normal(0, 2, year.shape)
    rows = {"g": np.repeat(np.arange(groups), each), "year": year.ravel(), "y": y.ravel()}
    pd.DataFrame(rows).to_csv(folder / "t.csv", index=False)
    return year, y


def test_an_uncentred_year_beside_50000_group_effects(fit, tmp_path):
    year, y = write_groups(tmp_path, 50_000)
    columns = np.stack([np.ones_like(y), year, y])

    def given(scales):
        """The coefficients' means and precision, and the loss of the scales."""
        covariance = scales[0] ** 2 + scales[1] ** 2 * np.eye(4)
        gram = np.einsum("agi,bgi", columns @ np.linalg.inv(covariance), columns, optimize=True)
        precision = gram[:2, :2] + np.diag([1e-6, 1e-2])
        mean = np.linalg.solve(precision, gram[:2, 2])
        volume = len(y) * np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(precision)[1]
        prior = (scales[0] / 2) ** 2 + (scales[1] / 5) ** 2
        return mean, precision, (gram[2, 2] - mean @ gram[:2, 2] + volume + prior) / 2

    tau, s = laplace(lambda scales: given(scales)[2], [1, 2])
    mean, precision, _ = given([tau[0], s[0]])
    a, b = zip(mean, np.sqrt(np.diag(np.linalg.inv(precision))), strict=True)
    results = Results(fit(table("t", "row") + code(GROUPS)))
    assert results.run["settings"]["guide"] == "structured"
    check_shared(results, {"a": a, "b": b, "tau": tau, "s": s})


def test_a_random_walk_of_100000_noisy_steps(fit, csv):
    random = np.random.default_rng(3)
    y = np.cumsum(random.normal(0, 0.3, 100_000)) + random.normal(size=100_000)
    csv("t", time=np.arange(len(y)), y=y)
    changes = np.diff(y, prepend=0)

    # The changes have a tridiagonal covariance, whose Cholesky factor is the Kalman filter.
    def loss(scales):
        step, noise = scales
        bands = np.tile([[step**2 + 2 * noise**2], [-(noise**2)]], len(y))
        bands[0, 0] -= noise**2
        factor = linalg.cholesky_banded(bands, lower=True)
        squares = changes @ linalg.cho_solve_banded((factor, True), changes)
        return np.log(factor[0]).sum() + (squares + step**2 + (noise / 2) ** 2) / 2

    step, noise = laplace(loss, [0.3, 1])
    model = """
    step ~ HalfNormal(1)
    noise ~ HalfNormal(2)
    level[time] ~ Normal(prev(level, time, 0), step)
    y ~ Normal(level, noise)"""
    results = Results(fit(table("t", "time") + code(model)))
    check_shared(results, {"step": step, "noise": noise})
    # Far from both ends, the smoother's variance is a constant.
    variance = step[0] * noise[0] ** 2 / np.hypot(step[0], 2 * noise[0])
    assert results.sd("level")[100:-100].mean() == pytest.approx(np.sqrt(variance), rel=0.05)


def test_effects_in_large_units_do_not_collapse(fit, csv):
    random = np.random.default_rng(0)
    y = 3e4 * random.normal(size=(3000, 1)) + 2e4 * random.normal(size=(3000, 3))
    csv("t", g=np.repeat(np.arange(len(y)), 3), y=y.ravel())
    model = "s ~ Uniform(0, 1e5)\ne ~ HalfNormal(1e5)\nu[g] ~ Normal(0, s)\ny ~ Normal(u[g], e)"
    results = Results(fit(table("t", "row") + code(model), *STRUCTURED))

    def loss(scales):
        covariance = 1e8 * (scales[0] ** 2 + scales[1] ** 2 * np.eye(3))
        return -stats.multivariate_normal(cov=covariance).logpdf(y).sum()

    s, e = 1e4 * np.array(laplace(loss, [3, 2]))
    check_shared(results, {"s": s, "e": e})


def test_correlated_slopes_that_are_picked_by_label(fit, csv):
    random = np.random.default_rng(0)
    design = np.stack([np.ones((3000, 3)), random.normal(1, 1, (3000, 3))], -1)
    y = (design @ (random.normal(size=(3000, 2, 1)) * [[1], [0.5]]))[..., 0] + random.normal(
        size=(3000, 3)
    )
    csv("t", g=np.repeat(np.arange(len(y)), 3), x=design[..., 1].ravel(), y=y.ravel())
    model = """
    s[term] ~ Uniform(0, 10)
    u[g, term] ~ Normal(0, s)
    y ~ Normal(u[g, "level"] + u[g, "slope"] * x, 1)"""
    spec = table("t", "row") + 'plates.term = ["level", "slope"]\n' + code(model)
    results = Results(fit(spec, *STRUCTURED))

    def loss(scales):
        covariance = design * scales**2 @ design.transpose(0, 2, 1) + np.eye(3)
        squares = np.sum(y * np.linalg.solve(covariance, y[..., None])[..., 0])
        return (np.linalg.slogdet(covariance)[1].sum() + squares) / 2

    mean, sd = np.transpose(laplace(loss, [1, 0.5]))
    assert (results["s"] - mean) / sd == pytest.approx([0, 0], abs=0.3)
    assert results.sd("s") == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize("guide", ["structured", "mean-field"])
def test_a_scale_of_weakly_informed_effects_reaches_the_best_normal_guide(guide, fit, csv):
    random = np.random.default_rng(0)
    y = random.random((5000, 3)) < special.expit(random.normal(0, 1.5, (5000, 1)))
    csv("t", g=np.repeat(np.arange(len(y)), 3), y=y.ravel().astype(int))
    model = "s ~ HalfNormal(5)\nu[g] ~ Normal(0, s)\ny ~ Bernoulli(logits = u[g])"
    results = Results(fit(table("t", "row") + code(model), "--guide", guide))

    # Variational EM, with Gauss-Hermite quadrature.
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    weights /= weights.sum()
    mean, variance, s = np.zeros(len(y)), np.ones(len(y)), 1
    for _ in range(200):
        p = special.expit(mean[:, None] + np.sqrt(variance)[:, None] * nodes)
        variance = 1 / (3 * (p * (1 - p)) @ weights + s**-2)
        mean += variance * (y.sum(1) - 3 * p @ weights - mean / s**2)
        s = np.sqrt(np.mean(mean**2 + variance))
    assert (results.run["method"], results.run["status"]) == ("newton", "converged")
    assert results["s"] == pytest.approx(s, abs=0.02)


def test_shared_latents_of_blocks_that_are_far_from_normal(fit, csv):
    """At a draw, the Hessian of a mean and a scale that two rows inform may be indefinite."""
    random = np.random.default_rng(0)
    y = random.normal(random.normal(size=(6000, 1)), random.lognormal(0, 0.4, (6000, 1)), (6000, 2))
    csv("t", g=np.repeat(np.arange(len(y)), 2), y=y.ravel())
    model = """
    tau ~ HalfNormal(1)
    w ~ HalfNormal(1)
    m ~ Normal(0, 1)
    u[g] ~ Normal(0, tau)
    v[g] ~ Normal(0, w)
    y ~ Normal(u[g], exp(m + v[g]))"""
    spec = table("t", "row") + code(model)
    fits = [Results(fit(spec, "--seed", seed, out=f"seed{seed}")) for seed in range(5)]
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)

    def loss(shared):
        tau, w, m = shared
        noise = np.exp(m + w * nodes) / np.sqrt(2)
        within = stats.norm.pdf(np.diff(y) / 2, scale=noise)
        between = stats.norm.pdf(y.mean(1, keepdims=True), scale=np.hypot(tau, noise))
        return -np.log(within * between @ weights).sum()

    # The best normal guide is itself biased here, so the bounds are wide.
    converged = [results for results in fits if results.run["status"] == "converged"]
    assert len(converged) >= 3
    for name, (mean, sd) in zip(["tau", "w", "m"], laplace(loss, [1, 0.4, 0.1]), strict=True):
        for results in converged:
            assert results[name] == pytest.approx(mean, abs=0.25), name
            assert results.sd(name) > sd / 2, name


def test_a_ridge_between_shared_latents_and_those_of_each_row(ppl, tmp_path):
    ppl("fit", CASES / "ridge/spec.toml", "--out", "out", *STRUCTURED)
    reference = pd.read_csv(CASES / "ridge/reference.csv", index_col="name")
    check_shared(
        Results(tmp_path / "out"), {name: tuple(row) for name, row in reference.iterrows()}
    )


@pytest.mark.parametrize("guide", ["structured", "mean-field"])
def test_an_intercept_that_group_effects_share(guide, fit, csv):
    groups, each = 400, 30
    random = np.random.default_rng(0)
    g = np.repeat(np.arange(groups), each)
    y = random.normal(size=groups)[g] + random.normal(size=len(g))
    csv("t", g=[f"g{i}" for i in g], y=y)
    model = "a ~ Normal(0, 10)\nu[g] ~ Normal(0, 1)\ny ~ Normal(a + u[g], 1)"
    spec = table("t", "row") + "plates.row.batch = 256\n" + code(model)
    results = Results(fit(spec, "--method", "svi", "--guide", guide))
    information = groups / (1 + 1 / each)
    precision = 0.01 + information
    if guide == "structured":
        check_shared(results, {"a": (y.mean() * information / precision, precision**-0.5)})
    else:
        assert results["a"] == pytest.approx(y.mean(), abs=0.3 * precision**-0.5)
        assert results.reliability != "good"


def test_cell_abundance_never_explodes(ppl, real_data, tmp_path):
    case = real_data.parent / "cases/abundance"
    ppl("fit", case / "spec.toml", "--out", "out")
    run = Results(tmp_path / "out").run
    assert run["status"] == "converged" and run["elbo"] > -67_100
    assert min(run["history"]["elbo"]) > 2 * run["history"]["elbo"][0]


@measures_memory
@pytest.mark.parametrize("options", [[], ["--guide", "structured"], ["--steps", 3000]])
def test_crossing_ridges_stays_within_a_budget(options, fit, tmp_path):
    def run(groups):
        write_groups(tmp_path, groups, each=2)
        spec = table("t", "row") + code(GROUPS)
        return Results(
            fit(spec, "--memory", "4MiB", "--draws", 20, "--force", "--method", "svi", *options)
        ).run

    small, large = run(300), run(15_000)
    assert large["allocated_bytes"] <= large["planned_bytes"] <= 4 << 20
    assert large["peak_rss_bytes"] - small["peak_rss_bytes"] < 12 << 20


@pytest.fixture
def shares(tmp_path):
    """Writes cells.h5ad, and returns the true shares of its genes."""
    random = np.random.default_rng(0)
    logits = random.normal(size=60) + random.normal(size=(600, 3)) @ random.normal(0, 0.5, (3, 60))
    write_h5ad(tmp_path / "cells.h5ad", random.poisson(2000 * special.softmax(logits, 1)))
    return special.softmax(logits, 1)


@pytest.mark.parametrize("guide", ["map", "mean-field", "structured"])
def test_factors_reach_what_many_gradient_steps_do(guide, shares, fit):
    newton = Results(fit(FACTORS, "--guide", guide))
    assert (newton.run["method"], newton.run["status"]) == ("newton", "converged")
    found = special.softmax(newton["b"] + newton["z"] @ newton["A"], 1)
    assert np.corrcoef(np.log(found).ravel(), np.log(shares).ravel())[0, 1] > 0.995
    plain = "mean-field" if guide == "structured" else guide
    adam = Results(fit(FACTORS, "--guide", plain, "--steps", 10 * newton.run["steps"], out="adam"))
    assert adam.run["method"] == "stochastic"
    assert newton.run["elbo"] > adam.run["elbo"]


def test_factors_that_the_data_do_not_need_vanish(fit, csv):
    random = np.random.default_rng(0)
    user, item = random.integers(1500, size=(2, 60_000))
    y = random.normal(size=1500)[user] * random.normal(0, 0.5, 1500)[item]
    csv("t", user=user, item=item, y=random.normal(y, 0.7))
    model = """
    strength[factor] ~ HalfNormal(0.5)
    taste[user, factor] ~ Normal(0, 1)
    traits[item, factor] ~ Normal(0, strength)
    y ~ Normal(dot(taste[user], traits[item], factor), 0.7)"""
    spec = table("t", "row") + "plates = { row.batch = 1024, factor = 4 }\n" + code(model)
    *needless, needed = np.sort(Results(fit(spec))["strength"])
    assert needed == pytest.approx(0.5, abs=0.05)
    assert np.mean(needless) < 0.027


def test_the_draws_of_one_factor_do_not_hide_the_other(fit, tmp_path):
    random = np.random.default_rng(0)
    write_h5ad(tmp_path / "cells.h5ad", random.poisson(0.1, (4000, 1000)))
    run = Results(fit(FACTORS, "--set", "plates.component=16", "--guide", "mean-field")).run
    assert (run["method"], run["status"]) == ("newton", "converged")
    assert run["steps"] / (4000 / 50) <= 25


@pytest.mark.parametrize("guide", ["mean-field", "structured"])
def test_a_fit_cut_within_a_round_resumes_to_the_same_bits(guide, shares, fit):
    cut = ["--steps", 41] if guide == "structured" else ["--epochs", 10]
    whole = fit(FACTORS, "--guide", guide, out="whole")
    assert Results(fit(FACTORS, "--guide", guide, *cut)).run["status"] == "step-limit"
    resumed = fit(FACTORS, "--guide", guide, "--resume")
    assert (resumed / "summary.csv").read_text() == (whole / "summary.csv").read_text()


def test_new_rows_under_a_structured_fit_are_placed_like_the_old(shares, fit, ppl, tmp_path):
    fitted = Results(fit(FACTORS, "--guide", "structured"))
    with h5py.File(tmp_path / "cells.h5ad") as file:
        write_h5ad(tmp_path / "new.h5ad", file["X"][:300])
    ppl("predict", "out", "--out", "new", "--set", "data.counts.file=new.h5ad")
    new = Results(tmp_path / "new")
    assert np.abs((new["z"] - fitted["z"][:300]) / fitted.sd("z")[:300]).mean() < 0.2
    assert np.median(new.sd("z") / fitted.sd("z")[:300]) == pytest.approx(1, abs=0.1)


def test_a_kink_is_left_to_gradient_steps(fit):
    y = np.linspace(-4, 4, 300)
    spec = f'data.y = {{ values = {y.tolist()}, dims = ["row"] }}\n'
    results = Results(
        fit(spec + code("z[row] ~ Laplace(0, 1)\ny ~ Normal(z, 1)"), "--guide", "map")
    )
    assert results.run["method"] == "stochastic"
    assert results["z"] == pytest.approx(np.sign(y) * np.maximum(np.abs(y) - 1, 0), abs=0.1)


def test_blocks_of_many_donors_plan_as_their_sparsity(ppl, tmp_path):
    donors = [f"d{i}" for i in range(100)]
    obs = {"donor": donors * 2, "condition": ["control"] * 100 + ["treated"] * 100}
    write_h5ad(tmp_path / "cells.h5ad", np.ones((200, 10_000)), obs)
    (tmp_path / "donors.toml").write_text("""
        data.counts = { file = "cells.h5ad", dims = ["cell", "gene"] }
        plates = { cell = { batch = 256 }, arm = { from = ["condition"] } }
        fit.blocks = ["gene"]
        model.code = '''
        baseline[gene] ~ Normal(0, 2)
        lfc[gene] ~ Normal(0, 1)
        concentration[gene] ~ LogNormal(1, 1.5)
        donor_sd[gene] ~ LogNormal(log(0.25), 0.5)
        level[donor, arm, gene] ~ Normal(baseline + lfc * (arm == "treated"), donor_sd)
        expected = exp(level[donor, condition])
        counts ~ NegativeBinomial(mean = expected, concentration = concentration)
        '''""")
    plan = json.loads(ppl("plan", "donors.toml", "--json").stdout)
    assert plan["planned_bytes"] < 1 << 30
