"""The default fit where the posterior has several modes, a symmetry or a hard edge."""

import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from specs import Results, code, table

COPIES = "copies of each other"


@pytest.fixture
def asked(ppl):
    """The summary of an expression, from the fit in "out"."""
    return lambda text: pd.read_csv(io.StringIO(ppl("summary", "out", text, "--csv").stdout))


def moments(density, low, high):
    x = np.linspace(low, high, 200_001)
    weights = density(x) / integrate.trapezoid(density(x), x)
    mean = integrate.trapezoid(x * weights, x)
    return mean, np.sqrt(integrate.trapezoid((x - mean) ** 2 * weights, x))


def check_moments(results, name, mean, sd):
    assert results.reliability == "good"
    assert results[name] == approx(mean, abs=0.15 * sd)
    assert results.sd(name) == approx(sd, rel=0.12)


def advice(results):
    return " ".join(results.run["diagnostics"]["advice"])


@pytest.mark.parametrize("seed", range(4))
def test_alignment_keeps_each_draw_in_the_posterior(fit, asked, seed):
    fit(
        "plates.k = 5\n" + code("m[k] ~ Normal(0, 1)\n1.2 ~ Normal(max(m, k), 0.1)"), "--seed", seed
    )
    mean, sd = moments(
        lambda x: stats.norm.cdf(x) ** 4 * stats.norm.pdf(x) * stats.norm.pdf(1.2, x, 0.1), 0, 3
    )
    found = asked("max(m, k)")
    assert (found["mean"][0], found["sd"][0]) == approx((mean, sd), abs=0.012)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "model", ["m[k] ~ Cauchy(0, 1)", "m[k] ~ Normal(0, 1)\n1 ~ Normal(sd(m, k), 0.2)"]
)
def test_a_symmetric_posterior_in_one_piece_is_not_sorted(fit, asked, model, seed):
    fit("plates.k = 12\n" + code(model), "--seed", seed)
    assert asked("m > 0")["mean"].to_numpy() == approx(0.5, abs=0.08)


def test_elements_with_data_of_their_own_are_not_sorted(fit, asked):
    data = 'data.y = { values = [4, 4, 4], dims = ["k"] }\n'
    fit(data + code("m[k] ~ Normal(0, 2)\ny ~ Normal(m^2, 0.3)"))
    assert asked('m["1"]^2 > m["2"]^2')["mean"][0] == approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("weights", "means", "scales"),
    [([0.5, 0.5], [0, 6], [0.5, 0.5]), ([0.2, 0.8], [0, 6], [0.2, 0.8])],
)
def test_modes_of_equal_height_both_count(fit, weights, means, scales):
    data = "".join(
        f'data.{name} = {{ values = {values}, dims = ["k"] }}\n'
        for name, values in {"w": weights, "m": means, "s": scales}.items()
    )
    results = Results(fit(data + code("x ~ Mixture(w, Normal(m, s), k)")))
    truth = moments(lambda x: stats.norm.pdf(x[:, None], means, scales) @ weights, -6, 12)
    check_moments(results, "x", *truth)


def test_both_roots_of_a_square_count(fit):
    results = Results(fit(code("x ~ Normal(0, 3)\n4 ~ Normal(x^2, 0.3)")))
    truth = moments(lambda x: stats.norm.pdf(x, 0, 3) * stats.norm.pdf(4, x**2, 0.3), -4, 4)
    check_moments(results, "x", *truth)


def test_latents_that_change_sign_together_are_given_in_one_copy(fit):
    model = "a ~ Normal(0, 3)\nb ~ Normal(0, 3)\n4 ~ Normal(a * b, 0.3)\n0 ~ Normal(a - b, 0.2)"
    results = Results(fit(code(model)))
    assert abs(results["a"]) == approx(2, abs=0.05) and COPIES in advice(results)


def test_a_hard_edge_raises_no_alarm(fit, csv):
    y = np.array([0.4, 2.9, 1.7, 2.2, 0.9, 1.3, 2.5, 0.2])
    csv("t", y=y)
    results = Results(fit(table("t", "row") + code("top ~ HalfNormal(10)\ny ~ Uniform(0, top)")))
    check_moments(results, "top", *moments(lambda x: stats.norm.pdf(x, 0, 10) / x**8, 2.9, 30))
