"""Users' text stays text in all that ppl writes."""

import io
import json
from html.parser import HTMLParser

import arviz
import h5py
import pandas as pd
import pytest

FORMULAS = ["=1+1", "'=1+1", "@SUM(A1)", "-2+cmd|'/c'!A0", "+A1"]
HARMLESS = [
    "</script>",
    "<img src=x>",
    'a,"b"',
    "a/b",
    "a;=1",
    "-1",
    "-/-",
    "'tis",
    "&amp;",
    "\u03b1",
]
LABELS = FORMULAS + HARMLESS


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def read_csv(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def test_labels(fit, ppl):
    out = fit(f"plates.k = {json.dumps(LABELS)}\nmodel.code = 'x[k] ~ Normal(0, 1)'", "--steps", 1)
    assert list(read_csv(out / "summary.csv")["name"]) == [f"x[{label}]" for label in LABELS]
    printed = read_csv(io.StringIO(ppl("summary", out, "x", "--csv").stdout))
    assert list(printed["k"]) == ["'" + label for label in FORMULAS] + HARMLESS
    with h5py.File(out / "moments.h5") as file:
        assert list(file["x/mean"].dims[0][0].asstr()) == LABELS
    assert list(arviz.from_netcdf(out / "posterior.nc").posterior["k"].values) == LABELS
    page = Page(out / "report.html")
    assert not page.tags & {"script", "img"}
    assert all(label in page.text for label in LABELS)


def test_a_simulated_table_gives_its_labels_back(ppl, tmp_path):
    pd.DataFrame({"k": LABELS, "y": 0}).replace("'=1+1", "''=1+1").to_csv(
        tmp_path / "t.csv", index=False
    )
    (tmp_path / "spec.toml").write_text(
        """
        data.t = { file = "t.csv", dims = ["k"] }
        model.code = "x[k] ~ Normal(0, 1)\\ny ~ Normal(x, 1)"
        """
    )
    ppl("simulate", "spec.toml", "--out", "drawn")
    assert list(read_csv(tmp_path / "drawn/t.csv")["k"])[:2] == ["'=1+1", "''=1+1"]
    ppl("fit", "drawn/spec.toml", "--out", "out", "--steps", 1)
    assert list(read_csv(tmp_path / "out/summary.csv")["name"]) == [f"x[{k}]" for k in LABELS]


def naming(name, plate):
    return f"""plates.{json.dumps(plate)} = 2
        model.code = '''
        a ~ Normal(-5, 1)
        `{name}`[`{plate}`] ~ Normal(5, 1)'''"""


@pytest.mark.parametrize("name", ["=1+1", "<script>", 'a,"b"', ".."])
def test_names_of_variables_and_plates(fit, ppl, name):
    out = fit(naming(name, name + name))
    summary = read_csv(out / "summary.csv")
    assert [each.lstrip("'") for each in summary["name"]] == ["a", f"{name}[1]", f"{name}[2]"]
    assert not any(each.startswith("=") for each in summary["name"])
    with h5py.File(out / "moments.h5") as file:
        assert file[f"{name}/mean"][()] == pytest.approx([5, 5], abs=0.1)
    posterior = arviz.from_netcdf(out / "posterior.nc").posterior
    assert {each.attrs.get("long_name", key) for key, each in posterior.items()} == {"a", name}
    page = Page(out / "report.html")
    assert "script" not in page.tags
    assert f"{name}[1]" in page.text
    printed = read_csv(io.StringIO(ppl("summary", out, f"`{name}`", "--csv").stdout))
    assert list(printed["mean"]) == list(summary["mean"][1:])


@pytest.mark.parametrize("names", [("a/b", "k"), (".", "k"), ("x", "a/b")])
def test_a_name_that_hdf5_would_take_for_a_path_is_refused_before_the_fit(refusal, names):
    assert "results cannot be stored under the name" in refusal(naming(*names))
