"""AnnData and MuData, as their own libraries write them to Zarr and to HDF5."""

import json
import shutil

import anndata
import h5py
import hdf5plugin
import mudata
import numcodecs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from specs import close, reporting

zarr = pytest.importorskip("zarr", "3.1")
pytestmark = pytest.mark.filterwarnings("ignore")

COUNTS = np.random.default_rng(0).poisson(0.7, (23, 9)).astype("float32")
COUNTS[5:10] = 0
CELLS = [f"célula {i}" for i in range(23)]
GENES = [f"g{i}" for i in range(9)]


def cells(matrix=None):
    obs = pd.DataFrame(
        {
            "kind": pd.Categorical(["t"] * 20 + ["b"] * 3, ["t", "b"]),
            "age": pd.array([None, *range(1, 23)], "Int64"),
        },
        CELLS,
    )
    values = sp.csr_matrix(COUNTS) if matrix is None else matrix
    return anndata.AnnData(values, obs, pd.DataFrame(index=GENES))


@pytest.fixture
def store(tmp_path):
    """Writes x.zarr, and then writes each of its arrays again in small chunks with these keys."""

    def write(adata, version=3, is_sharded=False, **keys):
        root = zarr.open_group(tmp_path / "x.zarr", mode="w", zarr_format=version)
        anndata.io.write_elem(root, "/", adata)
        # A plain list, which newer versions of anndata write with a mask.
        anndata.io.write_elem(root["obs"], "_index", np.array(adata.obs_names, object))
        for path, old in list(root.members(max_depth=None)):
            if not isinstance(old, zarr.Array) or old.ndim == 0:
                continue
            values, attributes, chunks = old[...], dict(old.attrs), (5, 4)[: old.ndim]
            shards = (15, 8)[: old.ndim] if is_sharded else None
            own = {"chunks": chunks, "shards": shards, "attributes": attributes, **keys}
            root.create_array(path, shape=old.shape, dtype=old.dtype, overwrite=True, **own)
            root[path][...] = values
        return tmp_path / "x.zarr"

    return write


def entry(file="x.zarr", keys=""):
    return f'data.X = {{ file = "{file}", dims = ["cell", "gene"]{keys and ", "}{keys} }}\n'


@pytest.fixture
def read(at_start):
    return lambda *arguments: at_start(entry(*arguments) + reporting("X"))


def check_counts(results):
    assert (results["r"] == COUNTS).all()
    assert results.labels("r") == [f"{cell},{gene}" for cell in CELLS for gene in GENES]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_matrix, np.asarray])
def test_as_anndata_writes_it(version, form, read, ppl, tmp_path):
    with anndata.settings.override(zarr_write_format=version):
        cells(form(COUNTS)).write_zarr(tmp_path / "x.zarr")
    check_counts(read())
    assert f"AnnData in Zarr {version}" in ppl("inspect", "x.zarr").stdout


@pytest.mark.parametrize(
    ("version", "keys"),
    [
        (2, {"compressors": numcodecs.Blosc("zstd", shuffle=2)}),
        (2, {"compressors": numcodecs.Zstd()}),
        (2, {"compressors": numcodecs.Zlib(), "order": "F"}),
        (2, {"compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "/"}}),
        (3, {"is_sharded": True}),
        (3, {"compressors": zarr.codecs.BloscCodec(cname="lz4"), "is_sharded": True}),
        (3, {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()]}),
        (3, {"chunk_key_encoding": {"name": "default", "separator": "."}}),
        (3, {"chunk_key_encoding": {"name": "v2", "separator": "."}}),
    ],
)
def test_chunks_shards_and_codecs(version, keys, store, at_start):
    adata = cells()
    adata.layers["dense"] = 2 * COUNTS
    store(adata, version, **keys)
    dense = entry(keys='layer = "dense"').replace("X", "Y")
    check_counts(at_start(entry() + dense + reporting("Y - X")))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", ">f8", ">i4"])
def test_types_of_numbers(dtype, store, read):
    values = (COUNTS * {"f": -0.25, "i": -3}.get(np.dtype(dtype).kind, 3)).astype(dtype)
    root = zarr.open_group(store(cells(COUNTS), version=2))
    root.create_array("X", data=values, chunks=(5, 4), overwrite=True)
    assert (read()["r"] == values).all()


def test_a_transposed_big_endian_shard_whose_index_comes_first(store, read):
    inner = [zarr.codecs.TransposeCodec(order=(1, 0)), zarr.codecs.BytesCodec(endian="big")]
    sharding = zarr.codecs.ShardingCodec(chunk_shape=(5, 4), codecs=inner, index_location="start")
    root = zarr.open_group(store(cells(COUNTS)))
    keys = {"serializer": sharding, "compressors": None, "overwrite": True}
    root.create_array("X", data=COUNTS, chunks=(10, 8), **keys)
    check_counts(read())


@pytest.mark.parametrize("version", [2, 3])
def test_names_of_fixed_length(version, store, read):
    root = zarr.open_group(store(cells(), version))
    root.create_array("obs/_index", data=np.array(CELLS, "U"), overwrite=True)
    root.create_array("var/_index", data=np.array(GENES, "S"), overwrite=True)
    check_counts(read())


def test_absent_chunks_have_the_fill_value(store, read):
    values = np.where(np.arange(23)[:, None] < 10, np.nan, COUNTS)
    root = zarr.open_group(store(cells(values)))
    root.create_array("X", data=values, chunks=(5, 9), fill_value=np.nan, overwrite=True)
    assert root["X"].nchunks_initialized == 3
    assert read()["r"] == close(values)


def test_chunks_that_are_taller_than_a_band_of_rows(store, at_start):
    values = sp.random(200, 70_000, 0.001, random_state=np.random.default_rng(0)) * 200
    adata = anndata.AnnData(values.astype("uint8").toarray())
    root = zarr.open_group(store(cells()))
    for name in ("obs", "var"):
        anndata.io.write_elem(root, name, getattr(adata, name))
    root.create_array("X", data=adata.X, chunks=(200, 4000), overwrite=True)
    for axis, plate in enumerate(["cell", "gene"]):
        found = at_start(entry() + reporting(f"sum(X, {plate})"))["r"]
        assert (found == adata.X.sum(axis)).all()


def test_columns_raw_and_exact_values(store, at_start):
    adata = cells()
    adata.raw = adata
    adata = adata[:, :2].copy()
    adata.obsm["place"] = 1e9 + np.arange(46.0).reshape(23, 2)
    store(adata, is_sharded=True)
    results = at_start(entry(keys='layer = "raw"') + reporting("age + 100 * (kind == 'b')"))
    assert results["r"] == close([np.nan, *range(1, 20), 120, 121, 122])
    check_counts(at_start(entry(keys='layer = "raw"') + reporting("X")))
    places = at_start(entry(keys='path = "obsm/place"') + reporting("X - 1e9"))
    assert places["r"].ravel() == close(range(46))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-3])


def flip_a_bit(path):
    contents = bytearray(path.read_bytes())
    contents[-9] ^= 1
    path.write_bytes(contents)


def change(**keys):
    return lambda path: path.write_text(json.dumps({**json.loads(path.read_text()), **keys}))


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture(scope="module")
def whole_stores():
    return {}


@pytest.mark.parametrize(
    ("kind", "file", "damage", "message"),
    [
        ("2", "X/data/1", cut_short, "X/data: its chunk 1 is damaged: its Blosc header"),
        ("3", "X/data/c/1", cut_short, "its chunk c/1 is damaged: its Zstandard frame is cut"),
        ("shards", "X/data/c/1", flip_a_bit, "its shard c/1 is damaged: its checksum is wrong"),
        ("shards", "X/data/c/1", lambda path: path.write_text("x"), "too short to hold its index"),
        ("3", "X/data/c/1", remove, "X/data: the chunks of 5 of its values are missing"),
        ("shards", "X/indices/c/1", remove, "X/indices: the chunks of 15 of its values"),
        ("2", "X/indptr/4", remove, "X/indptr: it is corrupt"),
        ("2", "obs/_index/1", remove, "obs/_index: the chunks of 5 of its values are missing"),
        ("3", "X/indices", remove, 'X: the array "indices" is missing'),
        ("3", "X/data/zarr.json", cut_short, "zarr.json: it is damaged"),
        ("3", "X/data/zarr.json", change(shape="long"), "X/data: its metadata is damaged"),
        ("3", "zarr.json", change(zarr_format=4), "its zarr_format is 4"),
        ("3", "zarr.json", remove, "lacks the zarr.json or .zgroup"),
        ("2", "X/data/.zarray", change(chunks=[0]), "its chunks are empty"),
        ("2", "X/data/.zarray", change(dtype="<f8"), "it holds 20 bytes, but should hold 40"),
        ("2", "X/data/.zarray", change(dtype="<c8"), "should hold numbers, but holds <c8"),
        ("2", "X/data/.zarray", change(compressor={"id": "bz2"}), 'the codec "bz2"'),
        ("2", "obs/_index/.zarray", change(shape=[10**14]), "it is damaged or unfinished"),
        ("2", "obs/_index/.zarray", change(chunks=[6]), "lengths of its strings do not add up"),
        ("2", "obs/.zattrs", change(_index="../var/_index"), 'no column "../var/_index"'),
        ("2", "var", remove, "ppl reads Zarr stores of AnnData"),
    ],
)
def test_damage_is_named(kind, file, damage, message, whole_stores, store, ppl, tmp_path):
    if kind not in whole_stores:
        keys = {"version": 2, "compressors": numcodecs.Blosc()} if kind == "2" else {}
        whole_stores[kind] = store(cells(), is_sharded=kind == "shards", **keys)
    damage(shutil.copytree(whole_stores[kind], tmp_path / "bad.zarr") / file)
    assert message in ppl("inspect", "bad.zarr", status=2).stderr


def test_an_absent_chunk_of_a_dense_matrix_is_pointed_out(store, ppl):
    path = store(cells(COUNTS + 1))
    assert "X:" not in ppl("inspect", path).stderr
    remove(path / "X/c/1/0")
    assert "X: the chunks of 20 of its values are absent" in ppl("inspect", path).stderr


def test_a_damaged_column_matters_only_to_a_model_that_uses_it(store, read, refusal):
    remove(store(cells()) / "obs/kind/categories")
    check_counts(read())
    assert "obs/kind: its categories are missing" in refusal(entry() + reporting("kind"))


@pytest.mark.parametrize(
    ("compression", "cause"),
    [(hdf5plugin.Zstd(), "Zstandard"), (hdf5plugin.Blosc("lz4"), "Blosc")],
)
def test_hdf5_filters_need_no_plugin(compression, cause, read, ppl, tmp_path, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PRELOAD", "::")
    path = tmp_path / "x.h5ad"
    counts = np.tile(COUNTS, (4, 1))
    anndata.AnnData(counts).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        anndata.io.write_elem(file, "X", sp.csr_matrix(counts), dataset_kwargs=dict(compression))
    assert (read("x.h5ad")["r"] == counts).all()

    with h5py.File(path, "r+") as file:
        skipped, chunk = file["X/data"].id.read_direct_chunk((0,))
        assert not skipped
        file["X/data"].id.write_direct_chunk((0,), chunk[:-3])
    message = ppl("inspect", path, status=2).stderr
    assert "X/data" in message
    assert cause in message


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_matrix])
@pytest.mark.parametrize("file", ["x.h5ad", "x.zarr"])
def test_sparse_obsm_is_labelled_by_its_cells(form, file, read, tmp_path):
    adata = cells()
    adata.obsm["clones"] = form(COUNTS[:, :4])
    (adata.write_zarr if file == "x.zarr" else adata.write_h5ad)(tmp_path / file)
    results = read(file, 'path = "obsm/clones"')
    assert (results["r"] == COUNTS[:, :4]).all()
    assert results.labels("r")[-1] == "célula 22,4"
    assert (read(file, 'path = "obsm/clones", transpose = true')["r"] == COUNTS[:, :4].T).all()


@pytest.mark.parametrize("file", ["x.h5mu", "x.zarr"])
def test_modalities_of_mudata(file, read, ppl, tmp_path):
    proteins = anndata.AnnData(COUNTS[:3, :2] + 1, pd.DataFrame(index=CELLS[:3]))
    proteins.obsm["tags"] = sp.csr_matrix(np.eye(3))
    both = mudata.MuData({"rna": cells(), "protein": proteins})
    (both.write_zarr if file == "x.zarr" else both.write_h5mu)(tmp_path / file)
    check_counts(read(file, 'modality = "rna"'))
    assert (read(file, 'modality = "protein"')["r"] == proteins.X).all()
    assert (read(file, 'modality = "protein", path = "obsm/tags"')["r"] == np.eye(3)).all()
    assert "one of: protein or rna" in ppl("inspect", file, status=2).stderr


def test_stores_stack_with_files(store, at_start, tmp_path):
    store(cells())
    cells(2 * COUNTS).write_h5ad(tmp_path / "y.h5ad")
    stacked = entry().replace('"x.zarr"', '["x.zarr", "y.h5ad"]')
    assert (at_start(stacked + reporting("X"))["r"] == np.vstack([COUNTS, 2 * COUNTS])).all()
