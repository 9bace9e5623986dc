"""Which rows a spec's model sees, and in what order, after joins and filters."""

import h5py
import numpy as np
import pytest
from numpy import nan
from scipy.stats import poisson
from specs import Results, close, code, reporting, table, write_h5ad

COUNTS = np.array([[3, 1, 0, 9], [0, 0, 0, 1], [0, 5, 1, 2], [4, 4, 0, 7], [1, 8, 0, 3]])
CELLS = 'data.counts = { file = "cells.h5ad", dims = ["cell", "gene"] }\n'

each_batch = pytest.mark.parametrize("batch", ["", "plates.cell.batch = 2\n"], ids=["all", "batch"])


@pytest.mark.parametrize(
    ("join", "labels", "expected"),
    [("inner", "ba", [122, 211]), ("outer", "bcad", [122, nan, 211, nan])],
)
def test_files_are_joined_in_the_order_of_the_first(at_start, csv, join, labels, expected):
    csv("one", site=list("bca"), x=[2, 3, 1])
    csv("two", name=list("adb"), x=[10, 40, 20])
    csv("unlabelled", z=[100, 300, 200])
    spec = table("one", "site") + table("two", "site", "labels = 'name', rename = { x = 'w' }")
    spec += table("unlabelled", "site") + f"plates.site.join = '{join}'\n"
    results = at_start(spec + reporting("x + w + z"))
    assert results.labels("r") == list(labels)
    assert results["r"] == close(expected)
    assert results.warnings.count("1 of the") == 2


@pytest.mark.parametrize("rows", [("b,", "a,"), ("", "")], ids=["named", "header alone"])
def test_both_axes_of_a_square_matrix_follow_their_plate(at_start, tmp_path, rows):
    corner = "," if rows[0] else ""
    (tmp_path / "m.csv").write_text(f"{corner}b,a\n{rows[0]}1,2\n{rows[1]}3,4\n")
    spec = """plates.k = ['a', 'b']\ndata.m = { file = "m.csv", dims = ["k", "k'"] }\n"""
    assert at_start(spec + reporting("m"))["r"] == close([[4, 3], [2, 1]])


@each_batch
def test_a_cell_that_one_modality_lacks_counts_in_the_other(at_start, tmp_path, batch):
    write_h5ad(tmp_path / "cells.h5ad", COUNTS)
    (tmp_path / "adt.csv").write_text(",p,q\nc9,2,5\nc3,1,0\nc1,4,4\n")
    spec = CELLS + 'data.adt = { file = "adt.csv", dims = ["cell", "protein"] }\n'
    spec += "plates.cell.join = 'outer'\n" + batch
    model = """
    param b[gene] = 0
    param c[protein] = 0
    counts ~ Poisson(sum(counts, gene) * softmax(b, gene))
    adt ~ Poisson(sum(adt, protein) * softmax(c, protein))"""
    expected = sum(
        poisson.logpmf(x, x.mean(1, keepdims=True)).sum()
        for x in (COUNTS, np.array([[2, 5], [1, 0], [4, 4]]))
    )
    assert at_start(spec + code(model)).log_density == close(expected, 1e-6)


@each_batch
def test_filters_keep_the_matrix_and_its_columns_together(at_start, tmp_path, batch):
    obs = {"donor": (["z", "y", "x"], [0, 1, 2, 0, 2]), "age": [10, 20, 30, 40, 50]}
    write_h5ad(tmp_path / "cells.h5ad", COUNTS, obs, {"length": [1, 2, 3, 4]})
    spec = CELLS + batch + "plates.gene.min_total = 5\n"
    spec += """plates.cell.keep = 'sum(counts, gene) > 1 and age != 40'\n"""
    model = "d[donor] ~ Normal(0, 1)\nr = counts * length + age + d[donor]\nreport r"
    results = at_start(spec + code(model) + "fit.init.d = [100, 200]")
    assert results.labels("d") == ["z", "x"]
    assert results.labels("r") == [f"c{c},g{g}" for c in (1, 3, 5) for g in (2, 4)]
    assert results["r"] == close(COUNTS[::2, 1::2] * [2, 4] + [[110], [230], [250]])


@pytest.mark.parametrize("keys", ["keep = 'u < 3'", "join = 'inner'"])
def test_rows_go_with_the_level_that_they_index(at_start, csv, keys):
    csv("houses", county=list("cabca"), y=[10, 20, 30, 40, 50])
    csv("counties", county=list("bca"), u=[3, 1, 2])
    if "join" in keys:
        csv("counties", county=list("ca"), u=[1, 2])
    spec = table("houses", "house") + table("counties", "county")
    results = at_start(spec + f"plates.county = {{ {keys} }}\n" + reporting("y + u[county]"))
    assert results.labels("r") == list("1245")
    assert results["r"] == close([11, 22, 41, 52])


def test_keep_sees_digits_that_float32_would_lose(fit, csv):
    csv("t", date=[20240099, 20240100, 20240101, 20240102], y=[1, 2, 3, 4])
    spec = table("t", "row") + "plates.row.keep = 'date >= 20240101'\n" + reporting("y")
    assert Results(fit(spec, "--steps", 1))["r"] == close([3, 4])


def test_top_variable_ranks_log_normalised_counts(at_start, tmp_path):
    counts = np.random.default_rng(1).poisson(np.geomspace(1, 200, 12), (30, 12))
    write_h5ad(tmp_path / "cells.h5ad", counts)
    depth = counts.sum(1, keepdims=True)
    top = np.sort(np.argsort(-np.log1p(counts * depth.mean() / depth).var(0))[:4])
    results = at_start(CELLS + "plates.gene.top_variable = 4\n" + reporting("counts"))
    assert results["r"] == close(counts[:, top])


def test_top_variable_does_not_take_gaps_for_zeros(at_start, csv, tmp_path):
    (tmp_path / "m.csv").write_text(",flat,gappy,varied\na,50,20.5,1\nb,50,NA,5\nc,50,20.5,3\n")
    csv("t", cell=list("abcd"))
    spec = 'data.m = { file = "m.csv", dims = ["cell", "gene"] }\n' + table("t", "cell")
    spec += "plates.cell.join = 'outer'\nplates.gene.top_variable = 1\n"
    assert at_start(spec + reporting("sum(m, cell)")).labels("r") == ["varied"]


def test_a_number_spelt_in_two_ways_is_not_two_levels(at_start, csv):
    csv("games", winner=["1", "2"], loser=["2.0", "1.0"])
    spec = table("games", "row") + "plates.team.from = ['winner', 'loser']\n"
    assert at_start(spec + code("s[team] ~ Normal(0, 1)")).labels("s") == ["1", "2"]


@each_batch
def test_an_array_of_three_axes(at_start, tmp_path, batch):
    cube = np.arange(30.0).reshape(2, 5, 3)
    cube[1, 4, 2] = nan
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["cube"] = cube
    spec = 'data.cube = { file = "a.h5", dims = ["x", "cell", "z"] }\n' + batch
    results = at_start(spec + reporting("mean(cube - mean(cube, cell), x)"))
    assert results["r"] == close(np.nanmean(cube - np.nanmean(cube, 1, keepdims=True), 0))
