"""Indexing columns, labels and classes in specs, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, logsumexp
from scipy.stats import norm
from specs import Results, close, code, init, reporting, table

USER = np.array([2, 0, 1, 2, 0, 0, 1])
ITEM = np.array([1, 1, 0, 0, 0, 1, 1])
Y = np.array([0.3, -1.2, 2.0, 0.7, 1.1, -0.4, 0.9])
U = np.array([[0.1, -0.7], [1.3, 0.4], [-0.6, 0.8]])
V = np.array([[0.5, 1.5], [-1.1, 0.2]])

# Three leaves a last batch of one.
each_batch = pytest.mark.parametrize("batch", ["", "plates.row.batch = 3\n"], ids=["all", "batch"])


@pytest.fixture
def ratings(csv):
    csv("ratings", user=np.array(["ann", "bob", "cy"])[USER], item=np.array([9, 10])[ITEM], y=Y)
    return table("ratings", "row") + "plates.k = ['p', 'q']\n"


@each_batch
def test_latents_reached_by_lookup_count_their_prior_once(at_start, ratings, batch):
    model = """
    u[user, k] ~ Normal(0, 1)
    v[k, item] ~ Normal(0, 2)
    y ~ Normal(dot(u[user], v[k, item], k), 1)"""
    results = at_start(ratings + batch + code(model) + init(u=U, v=V.T))
    likelihood = norm.logpdf(Y, (U[USER] * V[ITEM]).sum(1)).sum()
    prior = norm.logpdf(U).sum() + norm.logpdf(V, 0, 2).sum()
    assert results.log_density == close(likelihood + prior)
    assert results.labels("v") == ["p,9", "p,10", "q,9", "q,10"]


@each_batch
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("w[user, item]", U[USER, ITEM]),
        ("w[item, user]", U[USER, ITEM]),
        ("w[user][item]", U[USER, ITEM]),
        ("(w[user] * y)[item]", U[USER, ITEM] * Y),
        ("w['bob', item]", U[1, ITEM]),
        ("w[user, '10']", U[USER, 1]),
        ("g[city[user]]", np.array([7, 5, 7])[USER]),
        ("age[user] - mean(age[user], row)", np.array([3, 5, 8])[USER] - 5),
        ("city[user] == 'Rome'", USER != 1),
        ("city[user] != shop[item]", (USER != 1) != (ITEM == 0)),
        ("item + sum(w * (k == 'q'), k)['ann', '9']", ITEM + 9 + U[0, 0]),
    ],
)
def test_forms_of_lookup(at_start, csv, ratings, batch, expression, expected):
    csv("users", user=["ann", "bob", "cy"], age=[3, 5, 8], city=["Rome", "Oslo", "Rome"])
    csv("items", item=[9, 10], shop=["Rome", "Oslo"])
    expression = expression.replace("'", '"')
    model = reporting(expression, "w[user, item] ~ Flat()\ng[city] ~ Flat()")
    spec = ratings + table("users", "user") + table("items", "item") + batch
    assert at_start(spec + model + init(w=U, g=[5, 7]))["r"] == close(expected)


@each_batch
def test_two_columns_index_one_plate(at_start, csv, batch):
    csv("games", winner=["b", "c", "b", "a"], loser=["a", "b", "d", "c"])
    skill = np.array([0.1, 0.9, -0.3, 0.5])
    spec = table("games", "row") + "plates.team.from = ['winner', 'loser']\n" + batch
    model = "s[team] ~ Flat()\n1 ~ Bernoulli(logits = s[winner] - s[loser])"
    expected = np.log(expit(skill[[1, 2, 1, 0]] - skill[[0, 1, 3, 2]])).sum()
    assert at_start(spec + code(model) + init(s=skill)).log_density == close(expected)


def test_long_ids_are_compared_as_labels(fit, csv):
    csv("games", home=[123456789, 123456790], away=[123456790, 123456790])
    spec = table("games", "row") + "plates.team.from = ['home', 'away']\n"
    out = fit(spec + reporting("home == away"), "--steps", 1)
    assert Results(out)["r"] == close([0, 1])


@each_batch
def test_categorical_outcomes_match_by_label(at_start, csv, batch):
    csv("t", y=["b", "c", None, "a", "c"], x=[0.5, -1, 3, 2, 1])
    w = np.array([0.2, -0.4, 1.0])
    spec = table("t", "row") + "plates.k = ['c', 'a', 'b']\n" + batch
    model = "w[k] ~ Flat()\ny ~ Categorical(logits = w * x, k)"
    expected = log_softmax(np.outer([0.5, -1, 2, 1], w), 1)[range(4), [2, 0, 1, 0]].sum()
    assert at_start(spec + code(model) + init(w=w)).log_density == close(expected)


def test_transitions_between_labels_survive_a_filter(at_start, csv):
    csv("t", before=["a", "b", "c", "b", "c"], after=["b", "c", "c", "a", "b"])
    csv("states", k=["a", "b", "c"], open=[0, 1, 1])
    spec = table("t", "row") + table("states", "k")
    spec += "plates.k = { from = ['before'], keep = 'open' }\n"
    model = "T[k, k'] ~ Flat()\nafter ~ Categorical(logits = T[before], k')"
    expected = log_softmax(V, 1)[[0, 1, 1], [1, 1, 0]].sum()
    assert at_start(spec + code(model) + init(T=V)).log_density == close(expected)


@each_batch
@pytest.mark.parametrize(
    ("classes", "declared"),
    [(["low", "mid", "high"], "plates.y = ['low', 'mid', 'high']\n"), ([2, 10, 11], "")],
)
def test_ordinal_outcomes_follow_their_order(at_start, csv, batch, classes, declared):
    csv("t", y=np.array(classes)[USER], x=Y)
    model = "cut[level] ~ Ordered(Normal(0, 5), level)\ny ~ OrderedLogistic(x, cut, level)"
    spec = table("t", "row") + "plates.level = 2\n" + declared + batch
    cuts = np.array([-np.inf, -0.5, 1, np.inf])
    likelihood = np.log(expit(cuts[USER + 1] - Y) - expit(cuts[USER] - Y)).sum()
    expected = likelihood + norm.logpdf([-0.5, 1], 0, 5).sum() + np.log(2)
    assert at_start(spec + code(model) + init(cut=[-0.5, 1])).log_density == close(expected)


@each_batch
@pytest.mark.parametrize(
    ("mean", "means"),
    [
        ("mu[z]", V[0]),
        ('where(z == "p", 0.5, 1.5)', V[0]),
        ("u[user, z]", U[USER]),
        ("(mu * y)[z]", np.outer(Y, V[0])),
    ],
)
def test_a_categorical_latent_is_an_index_and_is_summed_out(at_start, ratings, batch, mean, means):
    model = f"""
    mu[k] ~ Flat()
    u[user, k] ~ Flat()
    z[row] ~ Categorical(logits = mu, k)
    y ~ Normal({mean}, 1)"""
    expected = logsumexp(log_softmax(V[0]) + norm.logpdf(Y[:, None], means), 1).sum()
    results = at_start(ratings + batch + code(model) + init(mu=V[0], u=U))
    assert results.log_density == close(expected)
