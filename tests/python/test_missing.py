"""Missing values, and rows or values that a likelihood cannot use."""

import numpy as np
import pytest
from numpy import nan
from scipy.special import logsumexp
from scipy.stats import multinomial, norm, poisson
from specs import Results, close, code, init, reporting, table, write_h5ad

CELLS = 'data.counts = { file = "cells.h5ad", dims = ["row", "gene"] }\n'

each_batch = pytest.mark.parametrize("batch", ["", "plates.row.batch = 2\n"], ids=["all", "batch"])


@each_batch
@pytest.mark.parametrize("mean", ["mu", "mu * x"])
def test_w6_a_missing_observation_is_left_out(at_start, fit, csv, batch, mean):
    csv("t", y=[1, None, 3], x=[1, None, 1])
    spec = table("t", "row") + batch + code(f"mu ~ Normal(0, 1)\ny ~ Normal({mean}, 1)")
    results = at_start(spec + init(mu=0))
    assert results.log_density == close(-6.8378771 + norm.logpdf(0), 1e-7)
    assert '1 of the 3 values of "y" are missing' in results.warnings
    posterior = Results(fit(spec, "--particles", 64, "--force"))
    assert [posterior["mu"], posterior.sd("mu")] == close([1.3333333, 0.5773503], 0.1)


@pytest.mark.parametrize(
    ("statement", "x"),
    [
        ("y ~ Normal(sqrt(b - x), 1)", None),
        ("y ~ Normal((b - x)^b, 1)", None),
        ("y ~ Normal(log(2 * b - x), 1)", None),
        ("y ~ Normal(b * log(-x), 1)", None),
        ("y ~ Normal(0, 2 * b - x)", None),
        ("y ~ Uniform(b * x, -9 * b * x / 2)", None),
        ("y ~ Gamma(2 * b - x, 2 * b - x)", None),
        ("y ~ LogNormal(b, -x)", None),
        ("target += -sqrt(b - x) + b - b^2", None),
        ("y ~ Poisson(-b * x)", 0),
        ("y ~ Normal(b, -b * x)", 0),
    ],
)
def test_a_row_that_is_left_out_does_not_reach_the_gradient(fit, csv, statement, x):
    spec = table("t", "row") + code("param b = 0.5\n" + statement)
    options = ["--guide", "map", "--steps", 5, "--learning-rate", 0.01, "--force"]
    csv("t", y=[1, 3], x=[-2, -3])
    expected = Results(fit(spec, *options))["b"]
    csv("t", y=[1, None, 3], x=[-2, x, -3])
    assert Results(fit(spec, *options))["b"] == close(expected, 1e-6)


@each_batch
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sum(x, row)", 7),
        ("mean(x, row)", 7 / 3),
        ("sd(x, row)", np.std([1, 2, 4], ddof=1)),
        ("max(-x, row)", -1),
        ("min(x, row)", 1),
        ("logsumexp(x, row)", logsumexp([1, 2, 4])),
        ("dot(x, w)", nan),
        ("dot(where(w > 0, w, x), w)", 55),
        ("where(w == 2, 9, x)", [1, 9, 2, nan, 4]),
        ('kind == "a"', [1, 0, nan, 1, 0]),
    ],
)
def test_where_gaps_in_the_data_go(at_start, csv, batch, expression, expected):
    csv("t", x=[1, None, 2, None, 4], w=[1, 2, 3, 4, 5], kind=["a", "b", None, "a", "b"])
    spec = table("t", "row") + batch + reporting(expression)
    assert at_start(spec)["r"] == close(expected)


@each_batch
def test_a_vector_with_a_gap_is_left_out_whole(at_start, tmp_path, batch):
    (tmp_path / "m.csv").write_text("a,b\n3,1\n2,NA\n0,5\n")
    spec = 'data.m = { file = "m.csv", dims = ["row", "k"] }\n' + batch
    model = "w[k] ~ Flat()\nm ~ Multinomial(sum(m, k), w, k)"
    expected = multinomial.logpmf([[3, 1], [0, 5]], [4, 5], [0.3, 0.7]).sum()
    assert at_start(spec + code(model) + init(w=[0.3, 0.7])).log_density == close(expected, 1e-6)


def test_d1_scaled_values_are_refused_and_the_layers_listed(refusal, at_start, tmp_path):
    counts = np.array([[3, 0, 1], [0, 2, 1]])
    write_h5ad(tmp_path / "cells.h5ad", [[3, 0, 1], [0, 2, 0.6931]], layers={"umi": counts})
    model = code("param rate = 2\ncounts ~ Poisson(rate)")
    message = refusal(CELLS + model)
    for part in ["cells.h5ad: X", 'is 0.6931 at row "c2", gene "g3"', 'layer = "umi"']:
        assert part in message
    results = at_start(CELLS.replace(" }", ', layer = "umi" }') + model)
    assert results.log_density == close(poisson.logpmf(counts, 2).sum(), 1e-6)


def test_d5_code_minus_one_is_missing_and_never_an_index(refusal, at_start, tmp_path):
    def write(code):
        write_h5ad(tmp_path / "cells.h5ad", np.ones((3, 2)), {"kind": (["a", "b"], [0, code, 1])})

    lookup = "e[kind] ~ Normal(0, 1)\nr = e[kind]\nreport r\n"
    write(-1)
    assert at_start(CELLS + code(lookup) + init(e=[5, 7]))["r"] == close([5, nan, 7])
    message = refusal(CELLS + code(lookup + "counts ~ Poisson(exp(r))"))
    assert 'at row "c2", gene "g1" needs "counts.kind", which is missing' in message
    write(-2)
    message = refusal(CELLS + code(lookup))
    assert "kind" in message and "row 1" in message and "code -2" in message


@each_batch
def test_n10_a_row_of_zeros_keeps_its_prior(at_start, fit, tmp_path, batch):
    write_h5ad(tmp_path / "cells.h5ad", [[3, 1], [0, 0], [0, 5]])
    model = "z[row, gene] ~ Normal(0, 1)\ncounts ~ Poisson(sum(counts, gene) * softmax(z, gene))"
    spec = CELLS + batch + code(model)
    results = at_start(spec + init(z=0))
    likelihood = poisson.logpmf([3, 1, 0, 5], [2, 2, 2.5, 2.5]).sum()
    assert results.log_density == close(likelihood + 6 * norm.logpdf(0), 1e-6)
    assert results.labels("z")[::2] == ["c1,g1", "c2,g1", "c3,g1"]
    assert [each for each in results.run["warnings"] if '"c2"' in each] == results.run["warnings"][
        :1
    ]
    posterior = Results(fit(spec, "--particles", 64, "--force"))
    assert [posterior["z"][1], posterior.sd("z")[1]] == close([[0, 0], [1, 1]], 0.05)
