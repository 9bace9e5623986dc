"""The same gene, level or row is the same by every route, and nothing is paired by position."""

import anndata
import numpy as np
import pandas as pd
import ppl_svi
import pytest
from pytest import approx
from specs import Results, code, reporting, table

RATES = "r[gene] ~ Gamma(1, 0.001)\ncounts ~ Poisson(r)"
IDS = ["ENSG01", "ENSG02", "ENSG03"]


def cells(order, prefix):
    """Two genes share a symbol."""
    var = pd.DataFrame({"gene_symbols": ["TBCE", "TBCE", "CD4"]}, IDS)
    obs = pd.DataFrame(index=[prefix + "1", prefix + "2"])
    return anndata.AnnData(np.array([[1000, 2, 50]] * 2, "float32"), obs, var)[:, order].copy()


@pytest.fixture
def files(tmp_path):
    cells([0, 1, 2], "a").write_h5ad(tmp_path / "a.h5ad")
    cells([2, 1, 0], "b").write_h5ad(tmp_path / "b.h5ad")


def matrix(name, file, rows="cell"):
    return f'data.{name} = {{ file = {file}, dims = ["{rows}", "gene"] }}\n'


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "spec",
    [
        matrix("counts", '["a.h5ad", "b.h5ad"]') + code(RATES),
        matrix("counts", '"a.h5ad"')
        + matrix("more", '"b.h5ad"', "spot")
        + code(RATES + "\nmore ~ Poisson(r)"),
    ],
)
def test_genes_of_one_symbol_are_matched_by_id(fit, spec):
    assert Results(fit(spec))["r"] == approx(np.array([4001, 9, 201]) / 4.001, rel=0.03)


@pytest.mark.usefixtures("files")
def test_and_so_they_are_in_a_prediction_from_a_file_or_from_memory(fit, tmp_path):
    loaded = ppl_svi.load(fit(matrix("counts", '"a.h5ad"') + code(RATES)))
    for query in (tmp_path / "b.h5ad", cells([2, 1, 0], "b")):
        assert loaded.predict({"counts": query}).log_likelihood("counts").mean() > -5
    in_memory = ppl_svi.fit(RATES, cells([0, 1, 2], "a"))
    assert in_memory.labelled("r").coords == loaded.labelled("r").coords
    by_id = ppl_svi.fit(RATES, {"counts": ppl_svi.Data(cells([0, 1, 2], "a"), labels="_index")})
    assert by_id.labelled("r").coords["gene"] == IDS


@pytest.fixture
def symbols_alone(tmp_path):
    (tmp_path / "a.csv").write_text("cell,TBCE,TBCE,CD4\na1,1000,2,50\n")
    (tmp_path / "same.csv").write_text("cell,TBCE,TBCE,CD4\nb1,1000,2,50\n")
    (tmp_path / "turned.csv").write_text("cell,CD4,TBCE,TBCE\nb1,50,2,1000\n")
    (tmp_path / "one.csv").write_text("cell,TBCE,CD4\nb1,2,50\n")


@pytest.mark.usefixtures("symbols_alone")
@pytest.mark.parametrize("other", ["turned.csv", "one.csv"])
def test_without_ids_they_are_paired_only_in_equal_lists(fit, tmp_path, ppl, other):
    folder = fit(matrix("counts", '["a.csv", "same.csv"]') + code(RATES))
    assert Results(folder)["r"] == approx(np.array([2001, 5, 101]) / 2.001, rel=0.05)
    refusal = 'which of the columns called "TBCE" is which'
    with pytest.raises(ppl_svi.Error, match=refusal):
        ppl_svi.load(folder).predict({"counts": tmp_path / other})
    joined = matrix("counts", '"a.csv"') + matrix("more", f'"{other}"', "spot")
    for data in (matrix("counts", f'["a.csv", "{other}"]'), joined):
        (tmp_path / "two.toml").write_text(data + 'plates.gene.join = "inner"\n' + code(RATES))
        assert refusal in ppl("plan", "two.toml", status=2).stderr


@pytest.mark.usefixtures("files")
def test_stacked_files_with_different_genes_keep_their_ids(fit, tmp_path):
    cells([1, 0], "c").write_h5ad(tmp_path / "c.h5ad")
    spec = matrix("counts", '["a.h5ad", "c.h5ad"]') + 'plates.gene.join = "inner"\n' + code(RATES)
    predicted = ppl_svi.load(fit(spec)).predict({"counts": tmp_path / "b.h5ad"})
    assert predicted.log_likelihood("counts").mean() > -5


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (
            np.array(["2024-01-01", "2024-01-02T12:30"], "datetime64[us]"),
            ["2024-01-01", "2024-01-02 12:30:00"],
        ),
        (pd.array([False, True], "boolean"), ["False", "True"]),
        (pd.Categorical(np.array([0.1, 0.3], "float32")), ["0.1", "0.3"]),
        (pd.array([0.1, 0.3], "Float32"), ["0.1", "0.3"]),
    ],
)
def test_labels_in_memory_are_spelt_as_in_a_file(column, labels):
    model = "a[g] ~ Normal(0, 1)\ny ~ Normal(a[g], 1)"
    columns = {"g": column, "y": [1.0, 2]}
    for data in (columns, pd.DataFrame(columns)):
        assert ppl_svi.fit(model, {"t": data}).labelled("a").coords["g"] == labels


def test_nullable_truths_are_numbers_too():
    rows = pd.DataFrame({"y": pd.array([True, None, True, False], "boolean")})
    with pytest.warns(ppl_svi.FitWarning, match="missing"):
        fit = ppl_svi.fit("p ~ Beta(1, 1)\ny ~ Bernoulli(p)", rows)
    assert fit.mean("p") == approx(0.6, abs=0.02)


def test_labels_that_look_alike_are_one_level(at_start, csv):
    towns = ["Zürich", "Zu\u0308rich", "New York", "New\u00a0York", "New  York ", "Σάμος", "σάμος"]
    csv("t", g=towns, y=range(7))
    results = at_start(
        table("t", "row") + code('a[g] ~ Normal(0, 1)\ny ~ Normal(a[g] + a["Zu\u0308rich"], 1)')
    )
    assert sorted(results.labels("a")) == ["New York", "Zürich", "Σάμος", "σάμος"]
    assert '"σάμος"' in results.warnings and '"Σάμος"' in results.warnings


def test_series_whose_index_repeats_are_not_paired_by_position():
    part = pd.DataFrame({"x": [1.0, 2, 3], "y": [6.0, 4, 2]})
    both = pd.concat([part, part * 2])
    model = "b ~ Normal(0, 10)\ny ~ Normal(b * x, 1)"
    assert ppl_svi.fit(model, {"x": both.x, "y": both.y}).mean("b") == approx(100 / 70, abs=0.02)
    for data in (
        {"x": both.x, "y": both.y.sort_values()},
        {"t": {"x": both.x, "y": both.y.sort_values()}},
    ):
        with pytest.raises(ppl_svi.InputError, match="cannot be paired"):
            ppl_svi.fit(model, data)


def test_a_header_in_another_case_gives_the_same_fit(at_start, csv):
    model = code("a[town] ~ Normal(0, 1)\nb ~ Normal(0, 1)\ny ~ Normal(a[town] + b * age, 1)")
    columns = {"house": ["h1", "h2", "h3"], "town": list("pqp"), "age": [1, 2, 3], "y": [2, 4, 9]}
    csv("t", **columns)
    expected = at_start(table("t", "house") + model).log_density
    # "B" is not the latent `b`.
    csv("t", **{name.upper(): values for name, values in columns.items()}, B=[7, 8, 9])
    assert at_start(table("t", "house") + model).log_density == expected


def test_data_changed_between_two_steps_are_refused():
    counts = np.ones((4, 3), "float32")
    fit = ppl_svi.Fit(RATES, {"counts": (counts, ["cell", "gene"])}, {"cell": {"batch": 2}})
    fit.step()
    counts[0, 0] = 9
    with pytest.raises(ppl_svi.InputError, match="where they lie in memory"):
        fit.step()


@pytest.mark.parametrize("batch", ["", "plates.row.batch = 2\n"])
def test_shares_that_do_not_sum_to_one_are_refused(refusal, tmp_path, batch):
    (tmp_path / "p.csv").write_text("a,b\n0.5,0.5\n0.3,0.7\n0.2,0.8\n0.4,0.4\n")
    data = 'data.p = { file = "p.csv", dims = ["row", "k"] }\n'
    said = refusal(data + batch + code("c[k] ~ Exponential(1)\np ~ Dirichlet(c, k)"))
    assert 'at row "4"' in said and "sum to 1" in said


def test_tables_whose_ids_are_in_different_orders_are_not_paired_by_position(
    at_start, refusal, csv
):
    csv("t", id=["p", "q"], x=[1, 2])
    csv("u", id=["q", "p"], y=[20, 10])

    def spec(keys):
        return table("t", "row", keys) + table("u", "row", keys) + reporting("x + y")

    assert 'labels = "id"' in refusal(spec(""))
    assert list(at_start(spec('labels = "id"'))["r"]) == [11, 22]
    assert list(at_start(spec('labels = "none"'))["r"]) == [21, 12]


def test_a_name_that_may_be_a_latent_or_a_heading_in_another_case_is_refused(refusal, csv):
    csv("t", X=[1, 2], y=[2, 4])
    model = code("m ~ Normal(0, 1)\nx ~ Normal(m, 1)\ny ~ Normal(x, 1)")
    assert 'rename = { "X" = "x" }' in refusal(table("t", "row") + model)


@pytest.mark.parametrize("slip", ["Bern.", "\uff22ern"])
def test_a_level_that_may_be_a_slip_is_named(at_start, csv, slip):
    csv("t", g=["Bern", slip, "Bern"], y=range(3))
    results = at_start(table("t", "row") + code("a[g] ~ Normal(0, 1)\ny ~ Normal(a[g], 1)"))
    assert f'"Bern" and "{slip}"' in results.warnings
