"""Text is read by its keys and not by guesses, and other formats by their own rules."""

import gzip
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray
from pytest import approx
from specs import PATIENCE, reporting, table, write_h5ad


@pytest.fixture
def text(tmp_path):
    return lambda contents, encoding="utf-8": (tmp_path / "t.csv").write_text(contents, encoding)


def matrix(file, keys=""):
    return (
        f'data.X = {{ file = "{file}", dims = ["row", "column"]{keys and ", "}{keys} }}\n'
        + reporting("X")
    )


@pytest.mark.parametrize(
    ("contents", "remedy", "keys", "expected"),
    [
        ('y,notes\n"52,000","1,3"\n"29,350",x\n', "`thousands`", 'thousands = ","', [52000, 29350]),
        ('y,notes\n"52,000","1,3"\n"29,350",x\n', "`decimal`", 'decimal = ","', [52, 29.35]),
        ("x y\n1  2\n3 4\n", "`delimiter`", 'delimiter = " "', [2, 4]),
        ("x|y\n1|2\n3|4\n", "`delimiter`", 'delimiter = "|"', [2, 4]),
    ],
)
def test_what_is_ambiguous_names_the_key_that_settles_it(
    at_start, refusal, text, contents, remedy, keys, expected
):
    text(contents)
    assert remedy in refusal(table("t", "row") + reporting("y"))
    assert at_start(table("t", "row", keys) + reporting("y"))["r"] == approx(expected)


@pytest.mark.parametrize(
    ("contents", "keys", "expected"),
    [
        ("y\n" + "\n".join("01012011011019"), "", [0, 1, 0, 1, 2, 0, 1, 1, 0, 1, 1, 0, 1, 9]),
        ("y\n1\n-999.0\nn.d.\n", 'missing = ["-999", "n.d."]', [1, np.nan, np.nan]),
        ("made by,me\non,Monday\nx,y\n1,2\n", "skip = 2", [2]),
        ("1,2\n3,4\n", 'header = false, rename = { V2 = "y" }', [2, 4]),
    ],
)
def test_the_values_of_a_column(at_start, text, contents, keys, expected):
    text(contents)
    assert at_start(table("t", "row", keys) + reporting("y"))["r"] == approx(expected, nan_ok=True)


def test_another_encoding_must_be_named(at_start, refusal, text):
    text("city,y\nOslo,1\nЖитьё,2\n", "windows-1251")
    said = refusal(table("t", "city") + reporting("y"))
    assert "line 3" in said and "`encoding`" in said
    results = at_start(table("t", "city", 'encoding = "windows-1251"') + reporting("y"))
    assert results.labels("r") == ["Oslo", "Житьё"]


def test_a_quoted_na_among_texts_is_a_level(at_start, text):
    text('"region","y"\n"NA",1\n"EU",2\nNA,3\n')
    found = at_start(table("t", "row") + reporting('region == "NA"'))["r"]
    assert found == approx([1, 0, np.nan], nan_ok=True)


def test_what_r_writes(at_start, text, csv):
    text('"item"\t"y"\n"5\\" pipe"\t1\n"b"\t2\n')
    assert at_start(table("t", "item") + reporting("y")).summary.index[1] == 'r[5" pipe]'
    text("id,y\n1e+05,1\n99999,2\n")
    csv("u", id=[99999, 100000], x=[20, 10])
    assert at_start(table("t", "id") + table("u", "id") + reporting("x + y"))["r"] == approx(
        [11, 22]
    )


def test_a_column_of_ids_is_not_taken_for_counts(at_start, refusal, text):
    text("patient,a,b\n" + "".join(f"{70_001 + 13 * i},{i % 3},{i % 2}\n" for i in range(12)))
    assert '`labels` to "patient"' in refusal(matrix("t.csv"))
    assert at_start(matrix("t.csv", 'labels = "patient"')).labels("r")[0] == "70001,a"
    assert at_start(matrix("t.csv", 'labels = "none"'))["r"].shape == (12, 3)


@pytest.mark.parametrize(
    "contents", ["a,b,name\n1,2,p\n3,4,q\n", "name,a,b,remark\np,1,2,fine\nq,3,4,\n"]
)
def test_text_beside_a_matrix(at_start, text, contents):
    text(contents)
    results = at_start(matrix("t.csv"))
    assert results.labels("r") == ["p,a", "p,b", "q,a", "q,b"]
    assert results["r"].tolist() == [[1, 2], [3, 4]]


def test_the_conventions_of_netcdf(at_start, tmp_path):
    values = [[280.5, np.nan], [281, 283.25]]
    packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 273, "_FillValue": -9999}
    xarray.Dataset({"heat": (("t", "s"), values)}).to_netcdf(
        tmp_path / "x.nc", encoding={"heat": packing}
    )
    assert at_start(matrix("x.nc"))["r"] == approx(np.array(values), nan_ok=True)


def test_the_missing_integer_of_r(at_start, tmp_path):
    na = np.iinfo("int32").min
    obs = {
        "age": np.array([30, na, 50], "int32"),
        "kind": (["a", "b"], np.array([0, 1, na], "int32")),
    }
    write_h5ad(tmp_path / "x.h5ad", np.ones((3, 2)), obs)
    data = 'data.X = { file = "x.h5ad", dims = ["cell", "gene"] }\n'
    found = at_start(data + reporting('mean(age, cell) + (kind == "b")'))["r"]
    assert found == approx([40, 41, np.nan], nan_ok=True)


def test_the_entities_of_loom(at_start, tmp_path):
    with h5py.File(tmp_path / "x.loom", "w") as file:
        file["matrix"] = np.ones((1, 1), "float32")
        file["row_attrs/Gene"], file["col_attrs/CellID"] = (
            np.array([b"TGF&#946;"]),
            np.array([b"c"]),
        )
    assert at_start(matrix("x.loom")).labels("r") == ["c,TGFβ"]


def test_one_modality_of_mudata(at_start, tmp_path):
    with h5py.File(tmp_path / "x.h5mu", "w") as file:
        file.attrs["encoding-type"] = "MuData"
        for name, value in {"rna": 1.0, "protein": 2.0}.items():
            anndata.io.write_elem(
                file.require_group("mod"), name, anndata.AnnData(np.full((1, 1), value))
            )
    assert at_start(matrix("x.h5mu", 'modality = "protein"'))["r"] == 2


@pytest.mark.parametrize(
    ("banner", "body", "expected"),
    [
        ("coordinate unsigned-integer general", "2 2 1\n1 2 3", [[0, 3], [0, 0]]),
        ("coordinate real symmetric", "2 2 2\n1 1 1\n2 1 3", [[1, 3], [3, 0]]),
        ("array real general", "2 2\n1\n2\n3\n4", [[1, 3], [2, 4]]),
    ],
)
def test_the_kinds_of_matrix_market(at_start, tmp_path, banner, body, expected):
    (tmp_path / "x.mtx").write_text(f"%%MatrixMarket matrix {banner}\n{body}\n")
    assert at_start(matrix("x.mtx"))["r"].tolist() == expected


def test_the_files_of_geo_and_a_list_that_is_cut_short(at_start, refusal, tmp_path):
    def write(name, contents):
        (tmp_path / f"GSM1_{name}.gz").write_bytes(gzip.compress(contents.encode()))

    write("counts.mtx", "%%MatrixMarket matrix coordinate integer general\n2 1 2\n1 1 5\n2 1 7\n")
    write("barcodes.tsv", "c\n")
    features = "E1\tp\tGene Expression\nE2\tq\tGene Expression\n"
    write("features.tsv", features)
    assert at_start(matrix("GSM1_counts.mtx.gz")).labels("r") == ["c,p", "c,q"]
    write("features.tsv", features[:-6])
    assert "GSM1_features.tsv.gz" in refusal(matrix("GSM1_counts.mtx.gz"))


@pytest.mark.parametrize("damage", ["zeroed heap", "wrong type"])
def test_a_file_that_stalls_or_crashes_hdf5_is_named(program, tmp_path, damage):
    var = pd.DataFrame({"gene_symbols": ["p", "q"]}, ["g1", "g2"])
    anndata.AnnData(np.ones((2, 2), "float32"), var=var).write_h5ad(tmp_path / "x.h5ad")
    contents = (tmp_path / "x.h5ad").read_bytes()
    if damage == "zeroed heap":
        start = contents.index(b"GCOL") + 16
        contents = contents[:start] + bytes(512) + contents[start + 512 :]
    else:
        # The message of a variable-length string, with a kind that the format does not have.
        contents = contents.replace(b"\x19\x01\x01\x00\x10\0\0\0", b"\x19\x05\x01\x00\x10\0\0\0")
    (tmp_path / "x.h5ad").write_bytes(contents)
    done = subprocess.run(
        [program, "inspect", "x.h5ad"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 2 and done.stderr.startswith("error: x.h5ad")
